"""What (frames, 55, 3) joint positions tell about a body."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, NAMES, both

_STARTS, _ENDS = list(LIMB_BONES), list(LIMB_BONES.values())


def check_human(positions: ndarray, *, stands_at_rest: bool) -> None:
    bones = np.median(quat.length(positions[:, _ENDS] - positions[:, _STARTS]), 0)
    if not bones.min() > 0.02 * bones.max():
        raise OmniMotionError(
            f"not a humanoid skeleton: the bone below its {NAMES[_STARTS[bones.argmin()]]} has no length"
        )
    hips, shoulders = (positions[:, both(name)].mean(1) for name in ("hip", "shoulder"))
    trunk = quat.unit(shoulders - hips)
    legs = quat.unit(positions[:, both("ankle")].mean(1) - hips)
    arms = quat.unit(positions[:, both("wrist")].mean(1) - shoulders)
    on_all_fours = (np.abs(quat.dot(trunk, legs)) < 0.75) & (quat.dot(arms, legs) > 0.4)
    # A person's back is about two thirds as long as their legs, even when they crawl.
    if (
        not stands_at_rest
        and on_all_fours.mean() > 0.8
        and np.median(quat.length(shoulders - hips)) > 0.85 * leg_length(positions)
    ):
        raise OmniMotionError("not a humanoid: it goes on four legs, and its back is as long as they are")


def left_handed(positions: ndarray, found: set[int]) -> bool:
    """In a mirrored space, as Unity's is, the joints named left and right make the knees and toes point backwards."""
    hips, knees, ankles = (positions[:, both(name)] for name in ("hip", "knee", "ankle"))
    left = quat.unit(hips[:, :1] - hips[:, 1:])
    bend = quat.dot(quat.cross(quat.unit(knees - hips), quat.unit(ankles - knees)), left).mean()
    if not set(both("foot")) <= found:
        return bool(bend < -0.25)
    toes = quat.dot(quat.cross(quat.unit(positions[:, both("foot")] - ankles), quat.unit(ankles - knees)), left).mean()
    return bool(toes < -0.3 and bend < 0.05)


def squareness(world_rotations: ndarray, positions: ndarray) -> float:
    """How well the pelvis and the chest lie along the lines of the hips and the shoulders, as the lesser cosine."""
    pairs = ((JOINT["pelvis"], both("hip")), (JOINT["spine3"], both("shoulder")))
    lines = [
        (quat.rotate(world_rotations[:, joint], quat.X), positions[:, left] - positions[:, right])
        for joint, (left, right) in pairs
    ]
    return min(float(quat.dot(axis, quat.unit(line)).mean()) for axis, line in lines)
