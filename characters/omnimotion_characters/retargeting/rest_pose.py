"""Calibrate a source from a pose in which it stands: a T, an A, or with its arms down."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Poses, leg_length
from omnimotion_characters.retargeting.up_axis import nearest_axis
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both

_HIPS, _KNEES, _ANKLES = both("hip"), both("knee"), both("ankle")
_PAIRS = np.array([both(name) for name in ("knee", "ankle", "elbow", "wrist")])


@dataclass(frozen=True)
class Calibration:
    """A source as it stands along +Y and faces +Z, in our joints' order and its own units."""

    axes: ndarray
    """(55, 4): from our axes to each joint's own, when it stands so."""
    rest: ndarray
    """(55, 3): where its joints are then."""
    up: ndarray | None
    """The axis of the file along which that pose stood, if the file had one."""


def calibrate(pose: Poses) -> Calibration | None:
    """From one frame in our joints' order; nothing if it is not an upright, even stance."""
    positions = pose.positions[0]
    trunk, across = positions[JOINT["head"]] - positions[_HIPS].mean(0), np.subtract(*positions[_HIPS])
    up = nearest_axis(trunk)
    left = quat.unit(across - up * (across @ up))
    left = nearest_axis(left) if nearest_axis(left) @ left > 0.99 else left
    thighs, shins = quat.unit(positions[_HIPS] - positions[_KNEES]), quat.unit(positions[_KNEES] - positions[_ANKLES])
    if min(quat.unit(trunk) @ up - 0.2, *(thighs @ up), *(shins @ up), *(quat.dot(thighs, shins) - 0.15)) < 0.7:
        return None
    if quat.length(left) < 0.5:
        return None
    to_ours = quat.from_matrix(np.stack([left, up, quat.cross(left, up)]))
    rest = quat.rotate(to_ours, positions)
    pairs = rest[_PAIRS] - rest[_HIPS].mean(0)
    if quat.length(pairs[:, 0] * [-1, 1, 1] - pairs[:, 1]).max() > 0.12 * leg_length(rest):
        return None
    return Calibration(quat.inverse(quat.multiply(to_ours, pose.rotations[0])), rest, up)


def added_frames(poses: Poses, fps: float) -> int:
    """How many frames an exporter put before the motion: a T-pose, and any that blend out of it.

    They show as a stance that the body leaves faster than a person can, and far faster than it moves afterwards.
    """
    if len(poses.positions) < 4 or calibrate(poses[:1]) is None:
        return 0
    limbs = poses.positions[:40, _PAIRS.ravel()] / leg_length(poses.positions[:1])
    steps = quat.length(np.diff(limbs, axis=0)).max(1)
    usual = np.median(steps[1:])
    if steps[0] < max(0.15, 9 / fps, 5 * usual):
        return 0
    return 1 + int(np.argmax(steps[1:] <= max(1.3 * steps[len(steps) // 3 :].max(), steps[0] / 20)))
