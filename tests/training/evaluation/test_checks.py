import built
import numpy as np
import pytest

from omnimotion_motion import hands, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, PARTS
from omnimotion_motion.transforms import Placement
from omnimotion_training.evaluation.checks import CHECKS, FAMILIES
from omnimotion_training.evaluation.figure import Figure


def passes(motion):
    body = Figure(motion)
    return {action for action, check in CHECKS.items() if check(body)} - {"dance"}


def turned(motion, joint, axis, degrees):
    rotations = motion.local_rotations.copy()
    rotations[:, JOINT[joint]] = quat.about(axis, np.radians(degrees))
    return motion.posed(rotations, motion.root_position)


def holding_out(shape, roll):
    """The right arm straight ahead, with its thumb up if ``roll`` is -90."""
    motion = turned(turned(built.stand(), "right_shoulder", quat.Y, 90), "right_elbow", quat.X, roll)
    motion.local_rotations[:, PARTS["right_hand"]] = hands.rotations(shape, "right")
    return motion


@pytest.mark.parametrize(
    ("motion", "expected"),
    [
        (built.stand(), {"idle"}),
        (built.walk(1.0), {"walk"}),
        (built.walk(0.5), {"walk", "walk-slow"}),
        (built.walk(-0.8), {"walk-backward"}),
        (built.walk(0.4, direction=quat.X), {"walk-left"}),
        (built.jump(), {"jump"}),
        (built.jump(travel=(0, 0, -0.6)), {"jump", "jump-backward"}),
        (built.kick("left"), {"kick-left", "front-kick"}),
    ],
)
def test_a_known_motion_passes_its_own_checks_and_no_others(motion, expected):
    assert passes(Placement(2.0, np.array([3, 0, 1])).apply(motion)) == expected


def test_a_held_pose_is_not_the_action():
    assert {"wave", "wave-left"} <= passes(built.wave("left"))
    for motion, frame in ((built.wave("left"), 60), (built.jump(), 43), (built.stand(lift=-0.4), 0), (built.walk(), 7)):
        assert not passes(motion[np.full(150, frame)]) & {"wave", "jump", "squats", "crouch-down", "walk"}


@pytest.mark.parametrize(
    ("shape", "roll", "expected"),
    [
        ("thumb", -90, {"thumbs-up"}),
        ("thumb", 90, {"thumbs-down"}),
        ("point", 0, {"point"}),
        ("horns", 0, {"rock-on"}),
        ("fist", -90, set()),
        ("relaxed", -90, set()),
    ],
)
def test_signs_are_told_apart_by_the_fingers_of_either_hand(shape, roll, expected):
    signs = {"thumbs-up", "thumbs-down", "point", "rock-on", "peace-sign", "ok-sign"}
    motion = holding_out(shape, roll)
    assert passes(motion) & signs == passes(transforms.mirror(motion)) & signs == expected


def test_the_heads_gestures_are_told_apart_standing_or_walking():
    of_the_head = {action for action, family in FAMILIES.items() if family == "head"}
    to_and_fro = 15 * np.sin(np.arange(90) / 3)
    for body in (built.stand(), built.walk(frames=90)):
        assert passes(turned(body, "head", quat.X, to_and_fro)) & of_the_head == {"nod"}
        assert passes(turned(body, "head", quat.Y, to_and_fro)) & of_the_head == {"shake-head"}
        assert passes(turned(body, "head", quat.Y, 50)) & of_the_head == {"look-left"}
        assert not passes(turned(body, "head", quat.Y, -50)) & of_the_head
