import json
from collections import Counter
from pathlib import PurePath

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
