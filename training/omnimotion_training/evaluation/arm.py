"""Plain readings of one arm and its hand, for the action checks."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import FINGERS, JOINT, REST, both
from omnimotion_motion.timing import FPS

_STRAIGHT_DEGREES = 32
_CLOSED_DEGREES = 95
"""A relaxed finger is curled by about 45 degrees, and one round a haft by 135."""
_THUMB_OUT_COSINE = 0.7
_LANDMARKS = {"mouth": (0, -0.03, 0.08), "brow": (0, 0.07, 0.07), "ear": (0.08, 0.02, 0), "crown": (0, 0.16, 0)}
"""From the head's joint, in the head's frame, on the left side."""


class Direction:
    """A unit vector at each frame, in an arm's axes."""

    def __init__(self, vectors: ndarray) -> None:
        self.out, self.up, self.ahead = vectors.T


class Arm:
    """Every reading has a value for each frame, in metres, seconds and degrees.

    ``out``, ``up`` and ``ahead`` place the knuckles from between the shoulders. They turn with the shoulders but stay
    level, so they read alike whether the body stands, walks or sits. ``out`` is towards the arm's own side.
    """

    def __init__(self, side: str, world_rotations: ndarray, joint_positions: ndarray) -> None:
        self._side = side
        self._sign = 1 if side == "left" else -1
        self._rotations = world_rotations
        self._positions = joint_positions
        shoulders = joint_positions[:, both("shoulder")]
        leftward = quat.unit((shoulders[:, 0] - shoulders[:, 1]) * [1, 0, 1])
        upward = np.broadcast_to(quat.Y, leftward.shape)
        self._axes = np.stack([self._sign * leftward, upward, quat.cross(leftward, upward)], 1)
        self.knuckles = self._joint("middle1")
        """In world space."""
        self._from_chest = self.knuckles - shoulders.mean(1)
        self.out, self.up, self.ahead = self._in_own_axes(self._from_chest).T
        self.height = self.knuckles[:, 1]
        self.reach = quat.length(self._joint("wrist") - self._joint("shoulder"))
        """From the shoulder to the wrist: 0.51 when the arm is straight."""
        self.elbow_up = (self._joint("elbow") - self._joint("shoulder"))[:, 1]
        self.hanging = (self.up < -0.4) & (self.reach > 0.42)

    def _joint(self, name: str) -> ndarray:
        return self._positions[:, JOINT[f"{self._side}_{name}"]]

    def _in_own_axes(self, vectors: ndarray) -> ndarray:
        return np.einsum("fij,fj->fi", self._axes, vectors)

    def _of_hand(self, axis: ndarray) -> ndarray:
        return quat.rotate(self._rotations[:, JOINT[f"{self._side}_wrist"]], axis)

    @cached_property
    def speed(self) -> ndarray:
        """Of the hand, apart from the body's travel."""
        return quat.length(np.gradient(self._from_chest, axis=0)) * FPS

    @cached_property
    def palm(self) -> Direction:
        return Direction(self._in_own_axes(self._of_hand(-quat.Y)))

    @cached_property
    def fingers(self) -> Direction:
        """From the wrist to the knuckles."""
        return Direction(self._in_own_axes(self._of_hand(self._sign * quat.X)))

    @cached_property
    def blade(self) -> Direction:
        """The way that a sword, or a raised thumb, points from the fist."""
        return Direction(self._in_own_axes(self._of_hand(quat.Z)))

    @cached_property
    def _curls(self) -> ndarray:
        """(4, frames): how far each finger's middle bone is turned from straight, the index first."""
        cosines = []
        for finger in FINGERS[1:]:
            start, end = (JOINT[f"{self._side}_{finger}{bone}"] for bone in (2, 3))
            straight = self._of_hand(quat.unit(REST[end] - REST[start]))
            cosines.append(quat.dot(straight, quat.unit(self._positions[:, end] - self._positions[:, start])))
        return np.degrees(np.arccos(np.clip(cosines, -1, 1)))

    @cached_property
    def curl(self) -> ndarray:
        """The four fingers' mean."""
        return self._curls.mean(0)

    @property
    def index_curl(self) -> ndarray:
        return self._curls[0]

    @cached_property
    def closed(self) -> ndarray:
        """A fist or a grip. The index finger is free to lie on a trigger."""
        return self._curls[1:].min(0) > _CLOSED_DEGREES

    @cached_property
    def fist(self) -> ndarray:
        return self._curls.min(0) > _CLOSED_DEGREES

    @cached_property
    def open(self) -> ndarray:
        return self.curl < _STRAIGHT_DEGREES

    def shows(self, *straight: str) -> ndarray:
        """Whether just these of the four fingers are straight, and the others closed."""
        wanted = np.isin(FINGERS[1:], straight)[:, None]
        as_wanted = np.where(wanted, self._curls < _STRAIGHT_DEGREES, self._curls > _CLOSED_DEGREES)
        return np.logical_and.reduce(as_wanted)

    @cached_property
    def thumb_out(self) -> ndarray:
        thumb = quat.unit(self._joint("thumb3") - self._joint("thumb2"))
        return quat.dot(thumb, self._of_hand(quat.Z)) > _THUMB_OUT_COSINE

    @cached_property
    def _from_head(self) -> ndarray:
        head = JOINT["head"]
        local = quat.rotate(quat.inverse(self._rotations[:, head]), self.knuckles - self._positions[:, head])
        return local * [self._sign, 1, 1]

    def to(self, landmark: str) -> ndarray:
        """The distance to the mouth, the brow, the crown, or the ear on its own side."""
        return quat.length(self._from_head - _LANDMARKS[landmark])

    @cached_property
    def to_hip(self) -> ndarray:
        return quat.length(self.knuckles - self._joint("hip"))
