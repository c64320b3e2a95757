"""How a motion keeps time with sound."""

import numpy as np
from numpy import ndarray
from scipy.signal import argrelmin

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT
from omnimotion_motion.timing import FPS

_TOLERANCE_FRAMES = 1.5
"""50 ms: AIST++'s three frames at 60 a second."""


def kinetic_speed(motion: Motion) -> ndarray:
    """The joints' mean speed at each frame, in metres a second."""
    joints = motion.world_pose(BODY_JOINT_COUNT)[1]
    return quat.length(np.gradient(joints, axis=0) if motion.frames > 1 else joints * 0).mean(1) * motion.fps


def beat_alignment(speed: ndarray, beats: ndarray) -> float:
    """How near each of the music's beats, in frames, is to a moment at which the body is stillest: from 0 to 1."""
    stills = argrelmin(signals.smooth(speed, 1.25))[0]
    beats = beats[(beats >= 0) & (beats < len(speed))]
    if not (len(stills) and len(beats)):
        return 0.0
    return float(np.exp(-np.square(np.abs(beats[:, None] - stills).min(1) / _TOLERANCE_FRAMES) / 2).mean())


def tempo(speed: ndarray) -> float:
    """The rate, from 75 to 150 a minute, at which the speed pulses most, once or twice in a beat."""
    pulses = speed - signals.smooth(speed, 10)
    rates = np.arange(75, 150, 0.25)
    turns = np.exp(2j * np.pi * rates[:, None] * np.arange(len(speed)) / (60 * FPS))
    return float(rates[(np.abs(turns @ pulses) ** 2 + np.abs(turns**2 @ pulses) ** 2).argmax()])


def jaw_opening(motion: Motion) -> ndarray:
    """Radians."""
    return quat.to_axis_angle(motion.local_rotations[:, JOINT["jaw"]])[:, 0]


def correlation(first: ndarray, second: ndarray) -> float:
    """Pearson's, over the frames that both have. It is 0 if either is constant."""
    first, second = (values[: min(len(first), len(second))] for values in (first, second))
    first = first - first.mean()
    second = second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
