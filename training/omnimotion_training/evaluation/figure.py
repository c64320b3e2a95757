"""Plain readings of a motion's joint positions, for the action checks.

They share nothing with the measured captions that the model learned from, so a fault there cannot hide itself here.
"""

import numpy as np
from numpy import ndarray
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, REST, both
from omnimotion_motion.timing import FPS

LEFT = 0
RIGHT = 1
X = 0
Y = 1
Z = 2


def peaks(values: ndarray, prominence: float) -> int:
    return len(find_peaks(values, prominence=prominence)[0])


def gain(values: ndarray) -> float:
    """The most that a value rises from any earlier one."""
    return float((values - np.minimum.accumulate(values)).max())


class Figure:
    """A motion at 30 fps. ``X`` is to the body's left and ``Z`` ahead of it; pairs have the left side first."""

    def __init__(self, motion: Motion) -> None:
        world = motion.joint_positions()
        across = uniform_filter1d(np.subtract(*world[:, both("hip")].swapaxes(0, 1)), 5, 0, mode="nearest")
        facing = np.unwrap(np.arctan2(-across[:, Z], across[:, X]))
        self.turned = np.degrees(facing - facing[0])
        """To the left, since the first frame."""
        self.track = _seen_from(world[:, 0] - world[0, 0], facing[:1]) * [1, 0, 1]
        self.pelvis = world[:, 0, Y]
        self.joints = _seen_from(world - world[:, :1] * [1, 0, 1], facing[:, None])
        steps = _seen_from(np.diff(self.track, axis=0), facing[1:] - facing[0])
        self.velocity = uniform_filter1d(steps * FPS, 15, 0, mode="nearest")
        self.speed = np.linalg.norm(self.velocity, axis=1)
        self.head = self.joints[:, JOINT["head"]]
        self.hands = self.pair("wrist")
        self.ankles = self.pair("ankle")
        self.knees = self.pair("knee")
        self.arms = self.hands - self.pair("shoulder")
        self.feet = np.minimum(*(self.pair(name)[..., Y] - REST[both(name), Y] for name in ("ankle", "foot")))
        """Each foot's height over the floor."""
        spine = self.joints[:, JOINT["neck"]] - self.joints[:, 0]
        self.lean = np.degrees(np.arctan2(np.hypot(spine[:, X], spine[:, Z]), spine[:, Y]))
        self.standing = (self.pelvis > 0.8) & (self.lean < 30)

    def pair(self, name: str) -> ndarray:
        return self.joints[:, both(name)]

    def pace(self) -> float:
        """Its speed while it travels."""
        return float(np.median(self.speed[self.speed >= 0.5 * self.speed.max()]))

    def _widest_stances(self, axis: int) -> ndarray:
        apart = np.subtract(*self.ankles[..., axis].T)
        return np.sort(np.concatenate([find_peaks(sign * apart, prominence=0.12)[0] for sign in (1, -1)]))

    def footsteps(self, axis: int = Z) -> int:
        return len(self._widest_stances(axis))

    def stride(self) -> float:
        """The ground that two steps cover. It must have taken two."""
        return 2 * float(np.median(np.linalg.norm(np.diff(self.track[self._widest_stances(Z)], axis=0), axis=1)))

    def stays_put(self, metres: float = 0.7) -> bool:
        return bool(np.linalg.norm(self.track, axis=1).max() < metres)

    def starts_standing(self) -> bool:
        return bool(self.standing[:5].all())


def _seen_from(vectors: ndarray, facing: ndarray) -> ndarray:
    cosine = np.cos(facing)
    sine = np.sin(facing)
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([cosine * x - sine * z, y, sine * x + cosine * z], -1)
