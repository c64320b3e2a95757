"""Generating without torch, from a checkpoint's graphs."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import built
import numpy as np
import pytest
import sounds
import torch

from omnimotion import Generator, models
from omnimotion.cli import run
from omnimotion.loading import OpenedModel
from omnimotion_backend.graphs import archive
from omnimotion_backend.stores import weights
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_denoiser.batching import Batcher
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.torch_runtime import torch_denoiser
from omnimotion_encoders.learned import Encoders
from omnimotion_engine import checkpoints
from omnimotion_engine.clips import ClipRequest
from omnimotion_motion import audio, features
from omnimotion_motion.goals import Goals
from omnimotion_training import exporting
from omnimotion_training.model import Model, build_model

STARTER = models.find("starter")
VERSION_1 = Path(__file__).parents[1] / "stored" / "checkpoint-1"
WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

class Plain(PathFinder):
    @classmethod
    def find_spec(cls, name, *place):
        hidden = name in ("torch", "onnx", "librosa", "tensorboard", "transformers", "smplx", "ufbx")
        return None if hidden else super().find_spec(name, *place)

sys.meta_path[sys.meta_path.index(PathFinder)] = Plain
from omnimotion.cli import run
import omnimotion.studio.app
for command in sys.argv[1:]:
    print(run(command.split()))
"""


@pytest.fixture(scope="module")
def in_torch():
    checkpoint, model = Model.load(STARTER)
    sampling = OpenedModel(STARTER).denoiser("cpu").config.sampling
    return Encoders(model.encoders), torch_denoiser(checkpoint, model, sampling, torch.device("cpu"))


@pytest.fixture(scope="module")
def inputs():
    random = np.random.default_rng(0)
    goals = Goals.free(60)
    goals.positions[50, 0, ::2] = (0.3, 1)
    return {
        "reference": features.encode(built.walk())[:70],
        "control": goals,
        "music": sounds.drums(120, 2, rate=audio.MUSIC_SAMPLES * 30).reshape(60, -1),
        "speech": 0.1 * random.standard_normal((60, audio.SPEECH_SAMPLES), np.float32),
    }


@pytest.fixture(scope="module")
def clip_requests(generator, in_torch, inputs):
    short, long = generator._pipeline.text_encoder.encode(["jump", "a person walks forward and then turns left"])
    rows = {name: in_torch[0].encode(name, value) for name, value in inputs.items()}
    everything = ClipRequest(60, (2,), long, inputs["reference"][:10], rows, ("text", "music"), inputs["control"], True)
    return [ClipRequest(60, (1,), short), everything, replace(everything, new_prompt=False), ClipRequest(150, (3,))]


def test_float32_graphs_give_what_torch_does(tmp_path, in_torch, inputs, clip_requests):
    assert run(["model", "export", str(shutil.copytree(STARTER, tmp_path / "exact")), "--float32"]) == 0
    exact = OpenedModel(tmp_path / "exact")
    for name, value in inputs.items():
        assert np.allclose(exact.encoders().encode(name, value), in_torch[0].encode(name, value), atol=1e-3)
    for ours, theirs in zip(
        exact.denoiser("cpu").sample(clip_requests), in_torch[1].sample(clip_requests), strict=True
    ):
        assert np.abs(ours - theirs).max() < 5e-3


@pytest.mark.parametrize("plain", [False, True])
def test_graphs_of_the_other_architectures_give_what_torch_does_at_any_length(tmp_path, inputs, plain):
    conditions = {"text": {"width": 8}, "history": {"width": 20}, "speech": {"width": 8, "encoder": "residual"}}
    sizes = {"layers": 2, "width": 16, "heads": 2, "feed_forward": 24, "frames_per_token": 1 if plain else 2}
    record = checkpoints.load_record(STARTER, "denoiser")
    parts = dict.fromkeys(record.parts, 3)
    network = NetworkConfig(**sizes, plain=plain, cached_prefix=False, parts=parts, conditions=conditions)
    torch.manual_seed(0)
    model = build_model(network, record.space)
    for tensor in model.state_dict().values():
        tensor.uniform_(0.1 if tensor.ndim == 1 else -0.3, 0.3)
    changes = {
        "format_version": 3,
        "conditions": list(conditions),
        "config": record.config | {"network": network.model_dump()},
    }
    checkpoints.save(tmp_path, record.model_copy(update=changes), weights.stored(model))
    exporting.export(tmp_path, int8=False)
    record, model = Model.load(tmp_path)
    opened = OpenedModel(tmp_path)
    speech = opened.encoders().encode("speech", inputs["speech"])
    assert np.allclose(speech, Encoders(model.encoders).encode("speech", inputs["speech"]), atol=1e-4)
    text = np.random.default_rng(0).standard_normal((11, 8), np.float32)
    history = inputs["reference"][:10]
    asked = [ClipRequest(30, (0,), text[:2]), ClipRequest(60, (1,), text, history, {"speech": speech}, new_prompt=True)]
    graphs = opened.denoiser("cpu")
    expected = torch_denoiser(record, model, graphs.config.sampling, torch.device("cpu")).sample(asked)
    assert all(
        np.allclose(ours, theirs, atol=1e-3) for ours, theirs in zip(graphs.sample(asked), expected, strict=True)
    )


def test_the_shipped_graphs_are_the_starters_and_keep_poses_within_a_centimetre(generator, in_torch, clip_requests):
    """If this fails, run ``omnimotion model export starter``."""
    assert archive.read(STARTER / checkpoints.GRAPHS, generator._pipeline.checkpoint)
    made = zip(generator._pipeline.denoiser.sample(clip_requests), in_torch[1].sample(clip_requests), strict=True)
    for ours, theirs in made:
        assert np.abs(ours - theirs)[:, features.COLUMNS["positions"]].mean() < 0.01


def test_a_seed_gives_the_same_bits_whatever_else_is_being_made(generator, clip_requests):
    denoiser = generator._pipeline.denoiser
    alone = [denoiser.sample([request])[0] for request in clip_requests]
    batcher = Batcher.of(denoiser)
    with ThreadPoolExecutor(3) as pool:
        for crowded in pool.map(batcher.sample, [clip_requests] * 3):
            assert all(map(np.array_equal, alone, crowded))


def test_a_plain_install_generates_and_converts_and_names_the_extra_for_the_rest(folder):
    sounds.write(folder / "song.wav", sounds.drums(120, 2))
    commands = {
        "generate walk --seconds 1 -o a.glb": None,
        "generate --music song.wav --speech song.wav --reference a.glb --loop -o b.fbx": None,
        "convert a.glb -o a.bvh": None,
        "convert b.fbx -o b.bvh": "ufbx",
        "generate walk --device cuda -o c.glb": "extra train",
        f"generate walk --model {VERSION_1} -o c.glb": "extra train",
        "model export starter": "extra train",
    }
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, *commands], capture_output=True, text=True)
    statuses = [line for line in done.stdout.splitlines() if line in "01"]
    assert statuses == ["1" if advice else "0" for advice in commands.values()], done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("error")]
    assert all(advice in error for advice, error in zip(filter(None, commands.values()), errors, strict=True))


def test_an_old_checkpoint_is_exported_once_into_the_cache_and_left_as_it_is(home, monkeypatch):
    before = sorted(VERSION_1.iterdir())
    first = Generator(VERSION_1).generate("walk", seconds=1, seed=0)
    assert (sorted(VERSION_1.iterdir()), len(list(home.glob("cache/graphs/*.zip")))) == (before, 1)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert built.apart(Generator(VERSION_1).generate("walk", seconds=1, seed=0), first) == 0


def test_a_published_model_keeps_its_graphs(command):
    command("model", "publish", STARTER, "mine")
    copy = Catalogue().model_folder(checkpoints.load_record(STARTER, "denoiser").id)
    assert (copy / checkpoints.GRAPHS).read_bytes() == (STARTER / checkpoints.GRAPHS).read_bytes()


@pytest.mark.parametrize("damage", [lambda content: content[:999], lambda content: content[:99] + b"?" + content[100:]])
def test_damaged_graphs_are_named(refusal, folder, damage):
    graphs = shutil.copytree(STARTER, folder / "mine") / checkpoints.GRAPHS
    graphs.write_bytes(damage(graphs.read_bytes()))
    assert "graphs.zip is damaged" in refusal("generate", "walk", "-o", "a.glb", "--model", "mine")
