import built
import numpy as np
import pytest

from omnimotion_characters.body import mesh
from omnimotion_motion import cleanup, kinematics
from omnimotion_motion.goals import Goals
from omnimotion_motion.own_body import with_arms_outside
from omnimotion_motion.skeleton import JOINT, PARTS, both
from omnimotion_training.evaluation import flesh

FRAMES = 90
WRISTS = both("wrist")
SUNK = {"belly": [0.05, 1.08, 0.05], "hip": [0.1, 1.0, 0], "chest": [0.03, 1.3, 0.04], "face": [0.02, 1.62, 0.07]}
"""Places for the left wrist."""


def reaching(place):
    """The left wrist goes there, stays for a second, and comes back."""
    body = built.stand(FRAMES)
    rotations, positions = body.world_pose()
    shares = np.sin(np.interp(np.arange(FRAMES), [5, 30, 60, 85], [0, 1, 1, 0]) * np.pi / 2)[:, None] ** 2
    targets = positions[:, WRISTS].copy()
    targets[:, 0] += shares * (place - targets[:, 0]) + np.sin(np.pi * shares) * [0.1, 0, 0.2]
    cleanup.place_wrists(rotations, positions, targets)
    return body.posed(kinematics.to_local(rotations), body.root_position)


def sharpest(motion):
    return np.linalg.norm(np.diff(motion.joint_positions(), 2, axis=0), axis=-1).max()


@pytest.mark.parametrize("part", SUNK)
def test_a_hand_that_is_sunk_in_the_body_comes_to_rest_on_it_with_no_pop(part):
    sunk = reaching(SUNK[part])
    mended = with_arms_outside(sunk)
    assert flesh.arm_inside(sunk).mean() > 0.3
    assert not flesh.arm_inside(mended).any()
    assert sharpest(mended) < sharpest(sunk) + 0.005

    skin = mesh.load("full").positions
    trunk = skin[np.abs(skin[:, 0]) < 0.19]
    joints = mended.joint_positions()[FRAMES // 2]
    forearm = np.linspace(joints[JOINT["left_elbow"]], joints[WRISTS[0]], 8)
    arm = np.concatenate([joints[PARTS["left_hand"]], forearm])
    assert np.linalg.norm(arm[:, None] - trunk, axis=-1).min() < 0.04


def test_arms_that_are_outside_are_left_exactly_as_they_are():
    for motion in (built.walk(), built.wave(), reaching([0.3, 1.1, 0.25])):
        assert with_arms_outside(motion) is motion


def test_a_goal_inside_the_body_is_kept():
    sunk = reaching(SUNK["belly"])
    goals = Goals.free(FRAMES)
    goals.positions[45, WRISTS[0]] = SUNK["belly"]
    mended = with_arms_outside(sunk, goals)
    assert built.apart(mended[45:46], sunk[45:46]) < 1e-5
    assert not flesh.arm_inside(mended)[:32].any()
