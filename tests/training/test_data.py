import shutil

import built
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Caption, Take
from omnimotion_motion import features
from omnimotion_motion.transforms import mirror
from omnimotion_training.data import feature_cache, spans
from omnimotion_training.data.examples import examples_of
from omnimotion_training.data.feature_cache import TakeFeatures
from omnimotion_training.evaluation import physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

seeds = st.integers(0, 10**6)


def examples(motion, *facts, text=None):
    captions = [Caption(text=fact, fact=fact, start=0, end=motion.seconds, source="measured") for fact in facts]
    captions += [Caption(text=text, start=0, end=motion.seconds, source="source")] if text else []
    take = Take(key="key", file="take", origin="here", frames=motion.frames, split="train", captions=captions)
    values = np.stack([features.encode(motion), features.encode(mirror(motion))]).astype(np.float16)
    return {
        example.text: example
        for example in examples_of(TakeFeatures(take, values, np.ones((2, features.WIDTH), bool)), 1)
    }


def clip(example, seed, mirrored=False):
    return features.decode(spans.cut(example.span, 150, mirrored, 0, np.random.default_rng(seed)))


@given(seeds)
def test_a_short_walk_walks_on_for_a_whole_clip(seed):
    motion = clip(examples(built.walk(frames=45), "walk way=forward")["walk way=forward"], seed)
    assert motion.root_position[-1, 2] == pytest.approx(5, rel=0.12)
    assert physics.slides(motion).mean() < 0.03


@given(seeds)
def test_a_short_jump_happens_once(seed):
    (example,) = examples(built.jump(travel=(0, 0, 0.8)), "jump way=forward times=1").values()
    motion = clip(example, seed)
    assert motion.root_position[-1, 2] == pytest.approx(0.8, abs=0.03)
    assert CHECKS["jump-forward"](Figure(motion))


def test_a_caption_that_names_the_wrong_side_is_put_right():
    assert "kicks with the right foot" in examples(
        built.kick("right"), "kick side=right", text="kicks with the left foot"
    )


def test_workers_cache_the_same_features_as_one_process(command, capture_folder, monkeypatch):
    command("dataset", "add", "mine", capture_folder)
    dataset = Dataset("mine")

    def cached():
        shutil.rmtree(dataset.folder / "cache", ignore_errors=True)
        return np.hstack([take.values for take in feature_cache.load(dataset, "test", 300)])

    alone = cached()
    monkeypatch.setattr(feature_cache, "_FRAMES_FOR_A_WORKER", 1)
    monkeypatch.setattr(feature_cache, "usable_cores", lambda: 2)
    assert np.array_equal(cached(), alone)
