"""Plain readings of a motion's joint positions and rotations, for the action checks.

They share nothing with the measured captions that the model learned from, so a fault there cannot hide itself here.
"""

from functools import cached_property

import numpy as np
from numpy import ndarray
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, REST, both
from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.arm import Arm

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
        self._motion = motion
        self._rotations, world = motion.world_pose()
        self._world = world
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

    @cached_property
    def mirrored(self) -> "Figure":
        return Figure(transforms.mirror(self._motion))

    @cached_property
    def left(self) -> Arm:
        return Arm("left", self._rotations, self._world)

    @cached_property
    def right(self) -> Arm:
        return Arm("right", self._rotations, self._world)

    @cached_property
    def gap(self) -> ndarray:
        """Between the two hands' knuckles."""
        return quat.length(self.left.knuckles - self.right.knuckles)

    def _axis(self, joint: str, axis: ndarray) -> ndarray:
        return quat.rotate(self._rotations[:, JOINT[joint]], axis)

    @cached_property
    def nod(self) -> ndarray:
        """Degrees that the face points below the horizon."""
        return -_elevation(self._axis("head", quat.Z))

    @cached_property
    def look(self) -> ndarray:
        """Degrees that the face is turned to the left of the hips."""
        face = quat.rotate(quat.inverse(self._rotations[:, 0]), self._axis("head", quat.Z))
        return np.degrees(np.arctan2(face[:, X], face[:, Z]))

    @cached_property
    def glance(self) -> ndarray:
        """Degrees that the face is turned to the left of its mean, in the world. A gait's swaying hips do not count."""
        face = self._axis("head", quat.Z)
        headings = np.degrees(np.unwrap(np.arctan2(face[:, X], face[:, Z])))
        return headings - headings.mean()

    @cached_property
    def head_tilt(self) -> ndarray:
        """Degrees towards the left shoulder."""
        return -_elevation(self._axis("head", quat.X))

    @cached_property
    def chest_up(self) -> ndarray:
        """1 on its back, -1 on its front, and 0 upright or on its side."""
        return self._axis("spine3", quat.Z)[:, Y]

    @cached_property
    def knee_bends(self) -> ndarray:
        """(frames, 2), in degrees from straight."""
        thighs = quat.unit(self.knees - self.pair("hip"))
        shins = quat.unit(self.ankles - self.knees)
        return np.degrees(np.arccos(quat.dot(thighs, shins).clip(-1, 1)))

    @cached_property
    def stance(self) -> ndarray:
        """Between the ankles, over the ground."""
        return quat.length((self.ankles[:, LEFT] - self.ankles[:, RIGHT]) * [1, 0, 1])

    @cached_property
    def airborne(self) -> ndarray:
        return (self.feet.min(1) > 0.06) & (self.pelvis > 0.96)

    @cached_property
    def lying(self) -> ndarray:
        return (self.pelvis < 0.32) & (self.head[:, Y] < 0.55)

    @cached_property
    def inverted(self) -> ndarray:
        return (self.ankles[..., Y].max(1) > 1) & (self.head[:, Y] < self.pelvis)

    @cached_property
    def seated(self) -> ndarray:
        """As on a chair: the thighs forward, and the feet down and in front."""
        thighs_forward = self.knees[..., Z].min(1) > 0.22
        feet_in_front = (self.ankles[..., Z].mean(1) > 0.13) & (self.knees[..., Y].min(1) > 0.3)
        return (self.pelvis > 0.38) & (self.pelvis < 0.8) & thighs_forward & feet_in_front & (self.lean < 55)

    @cached_property
    def somersault(self) -> float:
        """Degrees that the hips have pitched forward by the end."""
        turns = quat.multiply(quat.inverse(self._rotations[:-1, 0]), self._rotations[1:, 0])
        return float(np.degrees(quat.to_axis_angle(turns)[:, X].sum()))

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


def _elevation(directions: ndarray) -> ndarray:
    return np.degrees(np.arcsin(directions[:, Y].clip(-1, 1)))


def _seen_from(vectors: ndarray, facing: ndarray) -> ndarray:
    cosine = np.cos(facing)
    sine = np.sin(facing)
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([cosine * x - sine * z, y, sine * x + cosine * z], -1)
