import re

import built
import numpy as np
import pytest
from scipy.linalg import sqrtm

from omnimotion_motion import quaternions as quat
from omnimotion_motion.transforms import Placement
from omnimotion_training.evaluation import actions, metrics, physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure


def passes(motion):
    return {action for action, check in CHECKS.items() if check(Figure(motion))} - {"dance"}


def test_fid_matches_the_textbook_formula():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(200, 6)), 1 + random.normal(size=(150, 6)) @ random.normal(size=(6, 6))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert metrics.frechet_distance(first, second) == pytest.approx(expected)


def test_r_precision_is_one_for_a_match_and_chance_for_noise():
    texts, noise = np.random.default_rng(0).normal(size=(2, 3200, 8))
    assert metrics.r_precision(texts, texts, np.arange(3200)) == [1, 1, 1]
    assert metrics.r_precision(texts, noise, np.arange(3200)) == pytest.approx([1 / 32, 2 / 32, 3 / 32], abs=0.02)


def test_skate_speed_and_stride_read_true():
    walk = built.walk(speed=1.1, frames=300)
    sliding = walk.posed(walk.local_rotations, walk.root_position + np.arange(300)[:, None] / 30 * [0.1, 0, 0])
    assert physics.measure([sliding], ["slides"])["skate_cm_per_s"] == pytest.approx(10, abs=0.5)
    figures = physics.measure([walk], ["walks"])
    assert (figures["walk_speed_m_per_s"], figures["walk_stride_m"]) == pytest.approx((1.1, 1.1), rel=0.07)


@pytest.mark.parametrize(
    ("motion", "expected"),
    [
        (built.stand(), {"stand-still"}),
        (built.walk(1.0), {"walk-forward"}),
        (built.walk(0.5), {"walk-forward", "walk-slowly"}),
        (built.walk(-0.8), {"walk-backward"}),
        (built.walk(0.4, direction=quat.X), {"sidestep-left"}),
        (built.jump(), {"jump"}),
        (built.jump(travel=(0, 0, -0.6)), {"jump", "jump-backward"}),
        (built.kick("left"), {"kick-left"}),
    ],
)
def test_a_known_motion_passes_its_own_checks_and_no_others(motion, expected):
    assert passes(Placement(2.0, np.array([3, 0, 1])).apply(motion)) == expected


def test_a_held_pose_is_not_the_action():
    assert {"wave", "wave-left"} <= passes(built.wave("left"))
    for motion, frame in ((built.wave("left"), 60), (built.jump(), 43), (built.stand(lift=-0.4), 0), (built.walk(), 7)):
        assert passes(motion[np.full(150, frame)]) <= {"stand-still"}


def test_no_wording_is_in_two_splits():
    texts = [text for split in ("train", "val", "test") for its in actions.wordings(split).values() for text in its]
    assert len({re.sub(r"\W", " ", text) for text in texts}) == len(texts)
