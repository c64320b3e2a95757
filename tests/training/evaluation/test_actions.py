import re
import tomllib
from fnmatch import filter as matching
from pathlib import Path
from types import SimpleNamespace

import built
import pytest

from omnimotion_motion.errors import OmniMotionError
from omnimotion_training.actions import catalogue, labels
from omnimotion_training.evaluation import actions
from omnimotion_training.evaluation.checks import CHECKS


@pytest.fixture(scope="module")
def entries():
    return catalogue.load()


def plain(text):
    return " ".join(re.findall("[a-z0-9]+", text.lower()))


def test_no_wording_is_in_two_splits():
    texts = [prompt.text for split in ("train", "val", "test") for prompt in actions.single_prompts(split)]
    assert len({*map(plain, texts)}) == len(texts) == 7 * len(CHECKS)


def test_the_catalogue_teaches_no_wording_that_is_scored(entries):
    taught = {
        plain(text)
        for name in entries.actions
        for mirrored in (False, True)
        for text in labels.wordings(entries, labels.Subject(action=name), mirrored)
    }
    scored = [
        prompt
        for split in ("val", "test")
        for prompt in actions.single_prompts(split) + actions.combined_prompts(split)
    ]
    assert [prompt.text for prompt in scored if plain(prompt.text) in taught] == []


def test_training_shows_none_of_the_thirty_combinations(entries):
    pairs = {prompt.actions for prompt in actions.combined_prompts("val")}
    assert pairs == {prompt.actions for prompt in actions.combined_prompts("test")}
    with pytest.raises(OmniMotionError, match="no train split"):
        actions.combined_prompts("train")
    assert len(pairs) == 30
    for action, over in pairs:
        assert {action, over} <= {*CHECKS}
        assert entries.actions[action].layer and entries.actions[over].carries
        assert labels.is_held_out(action, over)


def test_every_check_has_examples_in_the_catalogue(entries):
    table = tomllib.loads(Path(actions.__file__).with_name("kin.toml").read_text("utf-8"))
    assert {*table} <= {*CHECKS}
    for name in CHECKS:
        kin = table.get(name, {})
        for pattern in (kin.get("mirror_of") or kin.get("shown_by") or name, *kin.get("alike", [])):
            assert matching(entries.actions, pattern), name


def test_a_combination_must_do_both_things_and_a_refusal_fails():
    def check(plan):
        if plan.prompts == ["gibberish"]:
            raise OmniMotionError("no such action")

    only_walks = SimpleNamespace(check=check, run=lambda plans: [built.walk() for _ in plans])
    prompts = [actions.Prompt("walk", ("walk",)), actions.Prompt("both", ("wave", "walk"))]
    trials = actions.try_prompts(only_walks, [*prompts, actions.Prompt("gibberish", ("walk-brisk",))], 2)
    assert actions.by_action(trials) == {"walk": 1, "wave + walk": 0, "walk-brisk": 0}
    assert actions.by_family(trials) == {"gaits": 0.5, "gestures": 0}
    assert {trial.prompt.text for trial in trials if trial.refused} == {"gibberish"}
