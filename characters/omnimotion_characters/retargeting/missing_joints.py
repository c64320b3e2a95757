"""Pose the joints that a source lacks."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, LIMB_BONES, OFFSETS, PARENTS, RELAXED, both

_COLLAR_SHARE = 0.27
"""How much of the arm's swing a collar takes on, where the source's never moves."""
_SPINE = [JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3", "neck", "head")]


def following_collar(chest: ndarray, shoulder: int, arm: ndarray) -> ndarray:
    """The world rotations of a collar that goes part of the way with its (frames, 3) upper arm."""
    at_rest = quat.unit(OFFSETS[LIMB_BONES[shoulder]])
    raised = quat.unit(quat.rotate(quat.inverse(chest), arm))
    return quat.multiply(chest, quat.between(at_rest, at_rest + _COLLAR_SHARE * raised))


def fill_in(world: ndarray, found: set[int]) -> None:
    """Set their (frames, 55, 4) world rotations, in place."""
    for place, joint in enumerate(_SPINE):
        if joint not in found:
            above = next(index for index in range(place, len(_SPINE)) if _SPINE[index] in found)
            world[:, joint] = quat.slerp(world[:, _SPINE[place - 1]], world[:, _SPINE[above]], 1 / (above - place + 1))
    chest = world[:, JOINT["spine3"]]
    for collar, shoulder in zip(both("collar"), both("shoulder"), strict=True):
        if collar not in found or np.abs(quat.dot(world[:, collar], chest)).min() > 1 - 1e-6:
            arm = quat.rotate(world[:, shoulder], OFFSETS[LIMB_BONES[shoulder]])
            world[:, collar] = following_collar(chest, shoulder, arm)
    for joint in sorted(set(range(JOINT_COUNT)) - found - {*_SPINE, *both("collar")}):
        world[:, joint] = quat.multiply(world[:, PARENTS[joint]], RELAXED[joint])
