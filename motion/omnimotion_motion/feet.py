"""Where the soles are, and when they rest on the ground."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FOOT_JOINTS, REST, both
from omnimotion_motion.transforms import GROUND

ANKLES = both("ankle")
BALLS = both("foot")
_HEEL_BEHIND_ANKLE = 0.045
_CONTACT_HEIGHT = 0.025
_CONTACT_SPEED = 0.25


def sole_heights(world_rotations: ndarray, joint_positions: ndarray, rest: ndarray = REST) -> ndarray:
    """The height of the sole under each heel and ball: (frames, 2 feet, 2), zero when standing flat."""
    to_heels = -rest[ANKLES] * quat.Y - _HEEL_BEHIND_ANKLE * quat.Z
    heels = joint_positions[:, ANKLES, 1] + quat.rotate(world_rotations[:, ANKLES], to_heels)[..., 1]
    return np.stack([heels, joint_positions[:, BALLS, 1] - rest[BALLS, 1]], -1)


def foot_steps(joint_positions: ndarray) -> ndarray:
    """How far each ankle and ball moves over the ground by the next frame: (frames, 2 feet, 2, 3)."""
    return (signals.steps(joint_positions[:, FOOT_JOINTS]) * GROUND).reshape(-1, 2, 2, 3)


def with_contacts(motion: Motion) -> Motion:
    """Mark the heels and toes that are on the floor and still."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    still = quat.length(foot_steps(positions)) * motion.fps < _CONTACT_SPEED
    still[1:] |= still[:-1].copy()
    return replace(motion, contacts=(still & (sole_heights(rotations, positions) < _CONTACT_HEIGHT)).reshape(-1, 4))


def are_down(motion: Motion) -> ndarray:
    """(frames, 2) bool: whether each foot has its heel or its toes in contact."""
    return np.asarray(motion.contacts.reshape(-1, 2, 2).any(2))


def grounded(motion: Motion) -> Motion:
    """Shift a whole motion up or down so that the lowest level it rests on is y = 0."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    lowest = np.minimum(sole_heights(rotations, positions).min((1, 2)), positions[..., 1].min(1) - 0.01)
    # The median of the frames near the bottom: neither a glitch below the floor nor time on a ladder moves it.
    floor = np.median(lowest[lowest <= np.percentile(lowest, 5) + 0.05])
    return replace(motion, root_position=motion.root_position - np.float32(floor) * quat.Y)
