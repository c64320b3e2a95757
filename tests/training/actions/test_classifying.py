from pathlib import Path

import numpy as np
import pytest
import torch

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_denoiser.classifier import ActionClassifier
from omnimotion_denoiser.conditions import Condition
from omnimotion_engine import checkpoints
from omnimotion_motion.errors import OmniMotionError
from omnimotion_training import classifying, config
from omnimotion_training.actions.building import Builder
from omnimotion_training.data.built_clips import BuiltExamples
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache

CLASSES = {"action": 6, "over": 3, "limb": 2}
(RELEASED,) = (Path(__file__).parents[2] / "stored/backup-1/store/models").iterdir()
GAINING = """base = "next-starter"
network = { classes = { action = 8, over = 3, limb = 2 }, detectors = 16 }
data = { frames_per_batch = 640 }
run = { compile = false, validation_batches = 1, preview_texts = [] }
"""


def test_new_wordings_find_their_class_and_keep_their_embedding_when_the_catalogue_grows(toy_catalogue):
    builder, dataset = Builder(toy_catalogue, 7), Dataset("actions")
    builder.store_origin(dataset)
    for name in ("jump", "walk", "point"):
        builder.store(dataset, name)
    recipe = config.load("next-starter")
    texts = TextCache(recipe.text_encoder)
    whole = Corpus({"actions": 1}, "train", 300, recipe.data, texts).built
    fewer = BuiltExamples([example for example in whole.examples if example.label.subject.action != "jump"])
    classifier = ActionClassifier(texts.width, 96, CLASSES, 32)

    def encoded(*prompts):
        return Condition.stack(texts.encode(prompts), texts.width)

    classifying.fit(classifier, fewer, texts, 0)
    with torch.no_grad():
        classifier.embeddings.normal_()
    known = encoded("walk", "point", "point while walking")
    before = classifier(known)
    classifying.fit(classifier, whole, texts, 0)
    assert (classifier(known) - before).norm() < 0.15 * before.norm()

    def classes(prompt):
        return [int(own.argmax()) for own in classifier.by_question(classifier.chances(encoded(prompt))).values()]

    jump, walk, point = classes("jump"), classes("walk"), classes("point")
    assert len({jump[0], walk[0], point[0]}) == 3
    assert classes("an old sailor jumps for joy") == jump
    assert classes("the tourist points with her left hand") == [*point[:2], 1 - point[2]]
    layered = classes("she points at the hills while walking")
    assert (layered[0], layered[1] == point[1]) == (point[0], False)
    assert classes("npc walk point 02") == classes("she points, mid walk") == layered
    assert classes("the sailor walks toward us") == classes("a nurse walks up to the door") == walk
    assert classes("at the starting point of the guided walk, an old sailor jumps")[0] == jump[0]
    assert classes("the sailor walks along")[1] == jump[1] == point[1] == 0
    hidden = Condition(known.features, torch.zeros_like(known.given))
    assert not classifier(hidden).any()

    with pytest.raises(OmniMotionError, match=r"network\.classes\.action is 2; the catalogue has 3"):
        classifying.fit(ActionClassifier(texts.width, 96, CLASSES | {"action": 2}, 32), whole, texts, 0)


def test_a_trained_model_gains_a_classifier_and_a_list_of_actions(toy_catalogue, command, refusal, folder):
    builder, dataset = Builder(toy_catalogue, 3), Dataset("actions")
    builder.store_origin(dataset)
    for name in toy_catalogue.actions:
        builder.store(dataset, name)
    (folder / "recipe.toml").write_text(GAINING)
    learning = "--dataset", "actions", "--steps", "2"
    command("train", "--from", RELEASED, "--config", "recipe.toml", *learning, "-o", "taught")

    before, after = (checkpoints.load_record(model, "denoiser") for model in (RELEASED, folder / "taught"))
    assert (before.vocabulary, before.takes_hints) == (None, False)
    assert {action.name for action in after.vocabulary.actions} == set(toy_catalogue.actions)
    assert after.config["network"]["width"] == before.config["network"]["width"]
    assert after.takes_hints
    assert after.model_copy(update={"training": {"started_from": after.training}}).takes_hints

    (folder / "recipe.toml").write_text(GAINING + 'finish = { favoured = ["jmup"] }')
    assert "finish.favoured names 'jmup'" in refusal("train", "--config", "recipe.toml", *learning, "-o", "other")


def test_the_finish_draws_favoured_actions_by_a_power_of_their_weight(toy_catalogue):
    builder, dataset = Builder(toy_catalogue, 3), Dataset("actions")
    builder.store_origin(dataset)
    for name in ("stand", "walk"):
        builder.store(dataset, name)
    recipe = config.load("next-starter")
    built = Corpus({"actions": 1}, "train", 300, recipe.data, TextCache(recipe.text_encoder)).built
    random = np.random.default_rng(0)

    def share_of_walks(finish):
        return np.mean([built.draw(160, False, random, finish).label.subject.action == "walk" for _ in range(2000)])

    assert share_of_walks(None) == pytest.approx(0.5, abs=0.04)
    favouring = config.FinishConfig(weight_power=2, favoured=["walk"], favoured_weight=3)
    assert share_of_walks(favouring) == pytest.approx(0.9, abs=0.03)
