"""Bring a take from any source to the form that models learn from."""

from dataclasses import replace

import numpy as np

from omnimotion_backend.stores.takes import Flag
from omnimotion_characters.retargeting.animation import Recording, similarity
from omnimotion_characters.retargeting.placing import on_the_floor
from omnimotion_characters.retargeting.support import travelling
from omnimotion_dataset import faults
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals, transforms
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, PARTS, RELAXED, both
from omnimotion_motion.timing import FPS

_FROZEN_DEGREES = 1.0
_JITTER = 0.75
"""Jerk over acceleration, in frames. Smooth capture stays well under this; white noise scores 1.8."""
_LONGEST_LEAP_FRAMES = 30
_SMOOTHING_SECONDS = 0.04
_LYING_JOINT_METRES = 0.03
"""The height of the lowest joint of a body that lies on the floor."""
_IN_THE_AIR_METRES = 0.02
_LEVEL_SPINE_RISE = 0.5
"""A spine within 30 degrees of the horizontal is level."""
_LYING_SHARE = 0.6


def normalise(recording: Recording) -> tuple[Recording, list[Flag]]:
    """Resample to 30 fps, smooth if it jitters, start at the origin facing +Z, and plant the feet.

    The flags are the faults that it had before its feet were planted.
    """
    motion = _mark_frozen(transforms.resample(recording.motion, FPS))
    flags = faults.pops(motion)
    if _jitters(motion):
        motion = transforms.smooth(motion, _SMOOTHING_SECONDS)
    grounded = on_the_floor(motion, recording.from_file)
    motion, back = transforms.to_origin(_lay_down(travelling(grounded.motion)))
    from_file = np.linalg.inv(similarity(quat.about(quat.Y, back.radians), shift=back.shift)) @ grounded.from_file
    return replace(recording, motion=plant_feet(motion), from_file=from_file), flags + faults.of_feet(motion)


def _mark_frozen(motion: Motion) -> Motion:
    """Treat as not captured the extremities that never move, and relax them."""
    spread = np.degrees(quat.length(2 * quat.continuous(motion.local_rotations).std(0)))
    rotations = motion.local_rotations.copy()
    captured = motion.captured.copy()
    for joints in (PARTS["left_hand"], PARTS["right_hand"], PARTS["face"]):
        if spread[joints].max() < _FROZEN_DEGREES:
            rotations[:, joints] = RELAXED[joints]
            captured[joints] = False
    for joints in (both("wrist"), both("ankle"), both("foot")):
        captured[joints] &= spread[joints].max() >= _FROZEN_DEGREES
    return replace(motion, local_rotations=rotations, captured=captured)


def _lay_down(motion: Motion) -> Motion:
    """Lower to the floor a body that lies in mid-air for longer than any leap lasts."""
    positions = motion.world_pose(BODY_JOINT_COUNT)[1]
    gaps = positions[..., 1].min(1) - _LYING_JOINT_METRES
    level = np.abs(quat.unit(positions[:, JOINT["neck"]] - positions[:, 0])[:, 1]) < _LEVEL_SPINE_RISE
    drop = np.zeros(motion.frames, np.float32)
    for start, end in signals.runs(gaps > _IN_THE_AIR_METRES, _LONGEST_LEAP_FRAMES):
        if level[start:end].mean() > _LYING_SHARE:
            drop[start:end] = gaps[start:end]
    return replace(motion, root_position=motion.root_position - signals.smooth(drop, 2)[:, None] * quat.Y)


def _jitters(motion: Motion) -> bool:
    if motion.frames < 8:
        return False
    acceleration = np.diff(motion.world_pose(BODY_JOINT_COUNT)[1], 2, axis=0)
    return bool(quat.length(np.diff(acceleration, axis=0)).mean() > _JITTER * quat.length(acceleration).mean())
