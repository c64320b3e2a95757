"""What (frames, 55, 3) joint positions tell about a body."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, NAMES, both

_STARTS, _ENDS = list(LIMB_BONES), list(LIMB_BONES.values())
_SHORTEST_BONE = 0.02
"""As a share of the longest bone of the limbs."""
_LEVEL_BACK_COSINE, _ARMS_WITH_LEGS_COSINE = 0.75, 0.4
_MOST_FRAMES_ON_ALL_FOURS, _LONGEST_BACK = 0.8, 0.85
_KNEES_BACKWARD, _KNEES_STRAIGHT, _TOES_BACKWARD = -0.25, 0.05, -0.3
"""The sines of their bends, averaged over a take."""


def check_human(positions: ndarray, *, stands_at_rest: bool) -> None:
    bones = np.median(quat.length(positions[:, _ENDS] - positions[:, _STARTS]), 0)
    if not bones.min() > _SHORTEST_BONE * bones.max():
        raise OmniMotionError(
            f"not a humanoid skeleton: the bone below its {NAMES[_STARTS[bones.argmin()]]} has no length"
        )
    hips, shoulders = (positions[:, both(name)].mean(1) for name in ("hip", "shoulder"))
    trunk = quat.unit(shoulders - hips)
    legs = quat.unit(positions[:, both("ankle")].mean(1) - hips)
    arms = quat.unit(positions[:, both("wrist")].mean(1) - shoulders)
    on_all_fours = (np.abs(quat.dot(trunk, legs)) < _LEVEL_BACK_COSINE) & (
        quat.dot(arms, legs) > _ARMS_WITH_LEGS_COSINE
    )
    # A person's back is about two thirds as long as their legs, even when they crawl.
    if (
        not stands_at_rest
        and on_all_fours.mean() > _MOST_FRAMES_ON_ALL_FOURS
        and np.median(quat.length(shoulders - hips)) > _LONGEST_BACK * leg_length(positions)
    ):
        raise OmniMotionError("not a humanoid: it goes on four legs, and its back is as long as they are")


def left_handed(positions: ndarray, found: set[int]) -> bool:
    """In a mirrored space, as Unity's is, the joints named left and right make the knees and toes point backwards."""
    hips, knees, ankles = (positions[:, both(name)] for name in ("hip", "knee", "ankle"))
    left = quat.unit(hips[:, :1] - hips[:, 1:])
    bend = quat.dot(quat.cross(quat.unit(knees - hips), quat.unit(ankles - knees)), left).mean()
    if not set(both("foot")) <= found:
        return bool(bend < _KNEES_BACKWARD)
    toes = quat.dot(quat.cross(quat.unit(positions[:, both("foot")] - ankles), quat.unit(ankles - knees)), left).mean()
    return bool(toes < _TOES_BACKWARD and bend < _KNEES_STRAIGHT)


def squareness(world_rotations: ndarray, positions: ndarray) -> float:
    """How well the pelvis and the chest lie along the lines of the hips and the shoulders, as the lesser cosine."""
    pairs = ((JOINT["pelvis"], both("hip")), (JOINT["spine3"], both("shoulder")))
    lines = [
        (quat.rotate(world_rotations[:, joint], quat.X), positions[:, left] - positions[:, right])
        for joint, (left, right) in pairs
    ]
    return min(float(quat.dot(axis, quat.unit(line)).mean()) for axis, line in lines)
