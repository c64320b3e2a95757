from random import Random

import built
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_motion import quaternions as quat
from omnimotion_motion.captions.measure import measure
from omnimotion_motion.captions.wording import describe, mirror_words, random_fact
from omnimotion_motion.transforms import Placement, mirror

sides, turns = st.sampled_from(["left", "right"]), st.floats(-3, 3)


def facts(motion, turn=0.0):
    return [event.fact for event in measure(Placement(turn, np.array([2, 0, -1])).apply(motion))]


@given(st.floats(0.5, 1.3), turns)
def test_a_walk_goes_forward_and_played_backwards_goes_backward(speed, turn):
    walk = built.walk(speed)
    assert [fact.split()[:2] for fact in facts(walk, turn)] == [["walk", "way=forward"]]
    assert [fact.split()[:2] for fact in facts(walk[::-1], turn)] == [["walk", "way=backward"]]


@given(sides, turns)
def test_the_side_is_the_bodys_own_and_swaps_in_a_mirror(side, turn):
    sideways = built.walk(0.4, direction=quat.X if side == "left" else -quat.X)
    for motion, start in (
        (built.wave(side), f"wave side={side}"),
        (built.kick(side), f"kick side={side}"),
        (sideways, f"walk way={side}"),
    ):
        assert facts(motion, turn)[0].startswith(start)
        assert facts(mirror(motion), turn)[0].startswith(mirror_words(start))


@given(
    st.floats(0.1, 0.45),
    st.sampled_from([("up", 0, 0), ("forward", 0, 0.7), ("backward", 0, -0.7), ("left", 0.6, 0)]),
    turns,
)
def test_a_jump_is_counted_once_with_its_direction(height, way, turn):
    (fact,) = facts(built.jump(height, (way[1], 0, way[2])), turn)
    assert fact.startswith(f"jump way={way[0]}")
    assert fact.endswith("times=1")


def test_standing_and_squatting_are_not_jumps():
    assert facts(built.stand()) == ["stand"]
    assert facts(built.stand(lift=-0.4 * np.sin(np.linspace(0, np.pi, 90)) ** 4)) == ["squat"]


@given(st.integers(0, 10**6))
def test_every_fact_can_be_said_and_never_names_the_other_side(seed):
    random = Random(seed)
    for _ in range(30):
        fact = random_fact(random)
        for text in (describe(fact), describe(fact, random)):
            assert not set(text) & set("*$()|+=")
            if "side=left" in fact:
                assert "right" not in text.split()


@pytest.mark.parametrize(
    ("text", "mirrored"),
    [
        ("Left foot, right hand", "right foot, left hand"),
        ("turns anti-clockwise right away", "turns clockwise right away"),
    ],
)
def test_mirroring_swaps_sides_but_not_other_senses_of_right(text, mirrored):
    assert mirror_words(text) == mirrored
