import json
import re
import tomllib
from collections import Counter
from pathlib import Path, PurePath

from omnimotion_training import evaluation
from omnimotion_training.actions import catalogue


def test_no_wording_asks_for_two_actions():
    actions = catalogue.load().actions
    counts = Counter(text for action in actions.values() for text in {*action.commands, *action.wordings})
    assert [text for text, count in counts.items() if count > 1] == []


def test_every_example_comes_from_a_training_split(shared):
    examples = [example for action in catalogue.load().actions.values() for example in action.examples]
    named = {inner.take for example in examples for inner in example.within() if inner.take}
    training = {
        f"{split.parent.name}/{PurePath(file).stem}"
        for split in shared.glob("*/split.json")
        for file in json.loads(split.read_text())["train"]
    }
    assert named
    assert named <= training


def test_no_held_out_prompt_is_a_wording():
    def words(text):
        return tuple(re.findall("[a-z]+", text.lower()))

    families = tomllib.loads(Path(evaluation.__file__).with_name("held_out_prompts.toml").read_text())
    held_out = {words(prompt) for prompts in families.values() for prompt in prompts}
    taught = {words(text) for action in catalogue.load().actions.values() for text in action.commands + action.wordings}
    # Counted outside the assertion, so that a failure does not show the prompts to whoever writes the wordings.
    counts = len(held_out), len(held_out & taught)
    assert counts == (120, 0)
