import re

import numpy as np
import pytest

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import features
from omnimotion_motion.skeleton import both
from omnimotion_training import config
from omnimotion_training.actions import labels
from omnimotion_training.actions.building import Builder
from omnimotion_training.data import built_clips
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.evaluation import physics


@pytest.fixture
def corpus(toy_catalogue):
    builder, dataset = Builder(toy_catalogue, 7), Dataset("actions")
    builder.store_origin(dataset)
    for name in ("stand", "walk", "point"):
        builder.store(dataset, name)
    recipe = config.load("next-starter")
    return Corpus({"actions": 1}, "train", 300, recipe.data, TextCache(recipe.text_encoder))


def test_clips_show_their_action_at_once_whatever_came_before(corpus):
    random = np.random.default_rng(0)
    pointing = [example for example in corpus.examples if example.label.subject.action == "point"]
    assert {example.label.subject.over for example in pointing} == {None, "walk"}
    assert {example.label.follows for example in pointing} == {False, True}
    for example in pointing:
        for mirrored in (False, True):
            history_frames = 10 * example.label.follows
            motion = features.decode(built_clips.cut(example, 160, mirrored, history_frames, random))
            wrists = motion.joint_positions()[:, both("wrist"), 1]
            assert wrists[15:45, int(not mirrored)].max() > 1.1
            assert physics.slides(motion).mean() < 0.05
            assert (motion.root_position[-1, 2] > 3) == bool(example.label.subject.over)

    batch = corpus.draw(40, 40, random, conditions=["control"])
    for example, continues in zip(batch.examples, batch.continues, strict=True):
        assert continues or example.label.sustained, "a single action of two seconds does not fit"


def test_the_other_hand_is_shown_only_with_words_that_ask_for_it(toy_catalogue):
    subject = labels.Subject(action="point")
    assert all(re.search(r"\b(left|l)\b", text) for text in labels.wordings(toy_catalogue, subject, mirrored=True))
    usual = labels.wordings(toy_catalogue, subject, mirrored=False)
    assert "point" in usual
    assert not any("left" in text for text in usual)
