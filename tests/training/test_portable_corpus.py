import subprocess
import sys

import built
import numpy as np
import portable_corpus
import pytest
import sounds
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_backend.stores import datasets
from omnimotion_training import config
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache

RECIPE = config.load("next-starter")


def script(*arguments):
    return subprocess.run([sys.executable, portable_corpus.__file__, *arguments], capture_output=True, text=True)


def drawn():
    network = RECIPE.network
    data = RECIPE.data.model_copy(update={"music_share": 0.3, "speech_share": 0.3})
    corpus = Corpus({"mine": 1}, "train", network.columns, data, TextCache(RECIPE.text_encoder), network.conditions)
    return corpus, corpus.draw(20, 40, np.random.default_rng(0), conditions=["music", "speech"])


@given(st.integers(0, 10**6), st.integers(1, 300), st.floats(1e-3, 1e3))
def test_rounding_is_within_half_a_step_at_any_size(seed, samples, size):
    signals = np.random.default_rng(seed).normal(0, size, (3, samples))
    back = portable_corpus.restored(portable_corpus.rounded(signals, 0.01), 0.01)
    assert np.sqrt(np.mean((back - signals) ** 2)) <= 0.0051


def test_an_unpacked_corpus_gives_the_same_batches_without_its_audio_files(paired, command, folder, monkeypatch):
    # Nothing but its sound tells that this take has music.
    (folder / "more").mkdir()
    built.jump().save("more/hop.npz")
    sounds.write(folder / "more/hop.wav", sounds.drums(110, 4))
    command("dataset", "add", "mine", "more", "--audio", "more")
    assert script("pack", "corpus.zip", "mine").returncode == 0
    corpus, batch = drawn()
    motions = list(map(datasets.Dataset("mine").motion, datasets.Dataset("mine")))
    assert "is here already" in script("unpack", "corpus.zip").stderr

    monkeypatch.setenv("OMNIMOTION_HOME", str(folder / "elsewhere"))
    whole = (folder / "corpus.zip").read_bytes()
    (folder / "short.zip").write_bytes(whole[: len(whole) // 2])
    assert "a part of it is missing" in script("unpack", "short.zip").stderr
    assert not datasets.names()
    monkeypatch.setenv(*script("unpack", "corpus.zip").stdout.strip().removeprefix("export ").split("="))
    copy = datasets.Dataset("mine")
    assert not (copy.folder / "assets").exists()
    assert max(map(built.apart, motions, map(copy.motion, copy))) < 0.01
    copied_corpus, copied = drawn()
    assert copied_corpus.fingerprint == corpus.fingerprint
    assert sum(map(len, copied_corpus.pairs.values())) == 5
    assert copied.text.features.numpy() == pytest.approx(batch.text.features.numpy(), abs=0.02)
    assert {kind for inputs in batch.inputs for kind in inputs} == {"music", "speech"}
    for ours, theirs in zip(batch.inputs, copied.inputs, strict=True):
        assert ours.keys() == theirs.keys()
        assert all(np.nanstd(ours[kind] - theirs[kind]) < 0.01 for kind in ours)
