from types import SimpleNamespace

import numpy as np
import pytest

from omnimotion_engine.homing import Home
from omnimotion_engine.plan import WAITING
from omnimotion_engine.vocabulary import KnownAction, Vocabulary
from omnimotion_motion.transforms import ORIGIN, Placement

MEANINGS = {"bachata": 0, "Billie Jean": 1, "swims": 2}
ACTIONS = [("salsa", "dance"), ("moonwalk", "dance"), ("swim", "sport")]


def home(vocabulary=None):
    model = SimpleNamespace(vocabulary=vocabulary, conditions=["control"])
    return Home(model, lambda prompt: np.eye(3)[[MEANINGS[prompt]]], None)


@pytest.mark.parametrize(
    "text", ["a person dances", "Salsa", "shuffle dance", "dances along to the song", "pirouettes"]
)
def test_a_dance_stays_home(text):
    assert home().holds(text)


@pytest.mark.parametrize("text", ["walks", "swims", "dances across the room", "dances while running", "waltzes away"])
def test_other_actions_and_dances_that_go_somewhere_do_not(text):
    assert not home().holds(text)


def test_a_model_knows_its_own_dances():
    actions = [
        KnownAction(name=name, family=family, origins=[], prompts=[name], meaning=KnownAction.packed(meaning))
        for (name, family), meaning in zip(ACTIONS, np.eye(3), strict=True)
    ]
    knowing = home(Vocabulary(actions=actions, words=""))
    assert [knowing.holds(text) for text in MEANINGS] == [True, False, False]


def test_a_home_outlasts_a_silence_but_not_a_walk():
    elsewhere = Placement(1.0, np.ones(3))
    kept = home()
    kept.note("dances", lambda: ORIGIN)
    for between, expected in ((WAITING, ORIGIN), ("walks", elsewhere)):
        kept.note(between, lambda: elsewhere)
        kept.note("dances", lambda: elsewhere)
        assert kept.place is expected
