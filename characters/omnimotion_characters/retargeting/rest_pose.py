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
_UPRIGHT_TRUNK, _UPRIGHT_LEGS, _STRAIGHT_KNEES = 0.9, 0.7, 0.85
"""The least cosines of a stance. Legs may be well apart, as they are in CMU's zero pose."""
_UNEVENNESS = 0.12
"""How far, in leg lengths, a joint of a stance may be from its twin's mirror image."""
_LEAP, _LEAP_A_SECOND = 0.15, 9
"""In leg lengths: a limb that goes further in one frame, and faster, was not moved by a person."""
_OPENING_FRAMES = 40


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
    trunk = positions[JOINT["head"]] - positions[_HIPS].mean(0)
    across = np.subtract(*positions[_HIPS])
    up = nearest_axis(trunk)
    left = quat.unit(across - up * (across @ up))
    left = nearest_axis(left) if nearest_axis(left) @ left > 0.99 else left
    thighs, shins = quat.unit(positions[_HIPS] - positions[_KNEES]), quat.unit(positions[_KNEES] - positions[_ANKLES])
    if quat.unit(trunk) @ up < _UPRIGHT_TRUNK or min(*(thighs @ up), *(shins @ up)) < _UPRIGHT_LEGS:
        return None
    if quat.dot(thighs, shins).min() < _STRAIGHT_KNEES:
        return None
    if quat.length(left) < 0.5:
        return None
    to_ours = quat.from_matrix(np.stack([left, up, quat.cross(left, up)]))
    rest = quat.rotate(to_ours, positions)
    pairs = rest[_PAIRS] - rest[_HIPS].mean(0)
    if quat.length(pairs[:, 0] * [-1, 1, 1] - pairs[:, 1]).max() > _UNEVENNESS * leg_length(rest):
        return None
    return Calibration(quat.inverse(quat.multiply(to_ours, pose.rotations[0])), rest, up)


def added_frames(poses: Poses, fps: float) -> int:
    """How many frames an exporter put before the motion: a T-pose, and any that blend out of it.

    They show as a stance that the body leaves faster than a person can, and far faster than it moves afterwards.
    """
    if len(poses.positions) < 4 or calibrate(poses[:1]) is None:
        return 0
    limbs = poses.positions[:_OPENING_FRAMES, _PAIRS.ravel()] / leg_length(poses.positions[:1])
    steps = quat.length(np.diff(limbs, axis=0)).max(1)
    usual = np.median(steps[1:])
    if steps[0] < max(_LEAP, _LEAP_A_SECOND / fps, 5 * usual):
        return 0
    return 1 + int(np.argmax(steps[1:] <= max(1.3 * steps[len(steps) // 3 :].max(), steps[0] / 20)))
