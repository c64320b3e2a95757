import built
import numpy as np
import pytest

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT
from omnimotion_training.evaluation import flesh, physics


def moved(motion, shift):
    return motion.posed(motion.local_rotations, motion.root_position + shift)


def test_a_planted_walk_does_not_slide_and_a_drifting_stance_does():
    assert np.median(flesh.foot_slides(built.walk())) < 0.01
    drifting = moved(built.stand(), np.arange(90)[:, None] / 30 * [0.1, 0, 0])
    assert flesh.foot_slides(drifting) == pytest.approx(np.full(2 * 89, 0.1), abs=0.002)
    assert len(flesh.foot_slides(moved(drifting, 0.05 * quat.Y))) == 0


def test_one_sliding_foot_counts_though_the_other_is_still():
    motion = built.stand(30)
    swing = quat.about(quat.Z, np.linspace(0, 0.08, 30))
    motion.local_rotations[:, JOINT["left_hip"]] = quat.multiply(swing, motion.local_rotations[:, JOINT["left_hip"]])
    assert physics.slides(motion).mean() < 0.001
    assert flesh.foot_slides(motion).mean() == pytest.approx(0.035, abs=0.01)


def test_sinking_is_the_depth_of_the_soles():
    assert flesh.sinking(moved(built.stand(), -0.04 * quat.Y)) == pytest.approx(0.04, abs=0.005)
    assert flesh.sinking(moved(built.stand(), 0.04 * quat.Y)) == 0


def test_an_arm_is_inside_only_when_it_goes_through_the_trunk():
    motion = built.stand(2)
    motion.local_rotations[1, JOINT["left_shoulder"]] = quat.about(quat.Z, np.radians(-100))
    assert flesh.arm_inside(motion).tolist() == [False, True]
