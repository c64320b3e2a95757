import json

import built
import numpy as np
import pytest

from omnimotion import Generator
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_encoders.text import open_text_encoder
from omnimotion_engine.prompts import PromptReader
from omnimotion_engine.vocabulary import KnownAction, Vocabulary, meaning_of
from omnimotion_training import config
from omnimotion_training.actions.building import Builder

TINY = """
base = "next-starter"
[data]
frames_per_batch = 640
[run]
compile = false
preview_texts = []
validation_batches = 1
[network]
layers = 1
width = 32
heads = 2
feed_forward = 32
parts = { body = 24, hands = 4, jaw = 1 }
"""
BRIEF = "[data]\nframes_per_batch = 640\n[rehearsal]\nclips = 4\n[run]\npreview_texts = []\n"


def test_a_model_lists_its_actions_reads_typos_and_refuses_what_it_cannot_do(toy_catalogue, command, refusal, folder):
    builder, dataset = Builder(toy_catalogue, 2), Dataset("actions")
    builder.store_origin(dataset)
    for name in ("walk", "jump", "point"):
        builder.store(dataset, name)
    (folder / "tiny.toml").write_text(TINY)
    command("train", "--dataset", "actions", "--config", "tiny.toml", "--steps", 2, "--device", "cpu", "-o", "model")

    listed = json.loads(command("actions", "--model", "model", "--json"))
    assert {action["name"]: action["origins"] for action in listed} == {
        "walk": ["captured"],
        "jump": ["captured"],
        "point": ["keyed"],
    }
    assert [line.split()[0] for line in command("actions", "JUMP", "--model", "model").splitlines()] == [
        "action",
        "jump",
    ]
    assert command("actions", "leap", "--model", "model").splitlines()[1].startswith("jump")

    generator = Generator("model", "cpu")
    plain = generator.generate("jump now", seconds=1, seed=0)
    for typed in ("JUMP NOW", "jmup now", "jumpp now"):
        assert np.array_equal(generator.generate(typed, seconds=1, seed=0).local_rotations, plain.local_rotations)
    assert generator.generate("jump 1000 times", seconds=1).frames == 30
    for wordy in ("an old friend walks home from the bank after work", "the xenobotanist points", "Ximena walks"):
        assert generator.generate(wordy, seconds=1).frames == 30
    for text, cause in [
        ("человек идёт", "reads English"),
        ("blorp fnord glibble", "does not know 'blorp fnord glibble'"),
        ("what is the capital of France", "names no movement"),
        ("the number of banks fell once more", "names no movement"),
    ]:
        line = refusal("generate", text, "--model", "model", "-o", "a.glb")
        assert cause in line
        assert "the nearest actions are" in line

    assert "flimber" in refusal("generate", "flimber", "--model", "model", "-o", "a.glb")
    (folder / "more").mkdir()
    built.wave("left").save("more/flimber.npz")
    (folder / "brief.toml").write_text(BRIEF)
    command("dataset", "add", "more", "more")
    command("train", "--from", "model", "--dataset", "more", "--config", "brief.toml", "--steps", 1, "-o", "tuned")
    command("generate", "flimber", "--model", "tuned", "--seconds", 1, "-o", "a.glb")
    assert "names no movement" in refusal("generate", "the number of banks fell", "--model", "tuned", "-o", "a.glb")
    assert [action["name"] for action in json.loads(command("actions", "--model", "tuned", "--json"))] == [
        *("walk", "jump", "point", "flimber")
    ]


@pytest.mark.parametrize(
    ("typed", "read"),
    [("she hgus", "she hugs"), ("she hums", "she hums"), ("she sews", "she sews"), ("the limbo", "the limbo")],
)
def test_only_what_is_no_english_word_is_taken_for_a_typo(typed, read):
    encoder = open_text_encoder(config.load("next-starter").text_encoder)
    (features,) = encoder.encode([read])
    meaning = KnownAction.packed(meaning_of(features))
    action = KnownAction(name="it", family="all", origins=["keyed"], prompts=[read], meaning=meaning)
    reader = PromptReader(encoder, Vocabulary(actions=[action], words="the she hugs sets limbs"))
    assert np.array_equal(reader.encode([typed])[0], features)


def test_a_stored_model_with_no_list_refuses_nothing(command, refusal, request):
    model = request.config.rootpath / "tests/stored/checkpoint-1"
    command("generate", "blorp fnord", "--model", model, "--seconds", 1, "-o", "a.glb")
    assert "no list of actions" in refusal("actions", "--model", model)
