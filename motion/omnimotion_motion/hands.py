"""The hand: its named shapes, and where its palm is."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import FINGERS, JOINT, JOINT_COUNT, PARTS, REST, both
from omnimotion_motion.spans import Span

WRISTS = both("wrist")
_KNUCKLES = both("middle1")
_PALM_SHARE = 0.85
"""Of the way from the wrist to the middle knuckle: where a thing lies in the hand."""
_PALM_DEPTH = 0.21
"""From the bones to the palm's skin, as a share of that way, on the mannequin."""
_SHAPING_SECONDS = 0.25

_Curl = tuple[float, float, float]
_STRAIGHT, _EASY, _CUPPED, _HOOKED = (0, 3, 2), (16, 26, 13), (25, 30, 15), (5, 65, 50)
_ROUND, _GRIPPING, _CLOSED, _PINCHING = (28, 42, 25), (58, 78, 42), (85, 100, 60), (48, 52, 25)
_THUMBS = {
    "easy": ((0.6, -0.3, 0.75), (0.8, -0.35, 0.45), (0.85, -0.4, 0.25)),
    "along": ((0.75, -0.15, 0.62), (0.97, -0.05, 0.22), (1, 0, 0.1)),
    "out": ((0.4, -0.05, 0.9), (0.3, 0.05, 0.95), (0.05, 0.1, 1)),
    "across": ((0.65, -0.62, 0.42), (0.8, -0.5, -0.25), (0.45, -0.2, -0.85)),
    "opposed": ((0.45, -0.72, 0.5), (0.65, -0.75, 0.1), (0.8, -0.55, -0.2)),
    "pinching": ((0.65, -0.6, 0.45), (0.8, -0.6, 0.05), (0.85, -0.45, -0.25)),
    "round": ((0.15, -0.85, 0.5), (0.2, -0.97, 0.1), (0.6, -0.8, -0.05)),
    "tucked": ((0.6, -0.65, 0.3), (0.55, -0.3, -0.8), (0.2, 0, -1)),
}
"""Where the left thumb's three bones point, with the fingers along X, the palm facing -Y and the thumb's side at Z."""
_FAN = (1, 0.1, -0.3, -0.6)
"""Each finger's share of the spread, towards the thumb."""
_CONVERGENCE = (-4, 3, 12, 28)
"""Degrees that bring the rest pose's fanned fingers together."""


@dataclass(frozen=True)
class _Shape:
    thumb: str
    curls: tuple[_Curl, _Curl, _Curl, _Curl]
    """In degrees at each joint, from the index to the little finger."""
    spread: float = 0


def _alike(thumb: str, curl: _Curl, spread: float = 0) -> _Shape:
    return _Shape(thumb, (curl, curl, curl, curl), spread)


SHAPES = {
    "relaxed": _Shape("easy", ((12, 20, 10), _EASY, (20, 30, 15), (22, 32, 17)), 6),
    "flat": _alike("along", _STRAIGHT),
    "open": _alike("easy", (5, 8, 5), 10),
    "spread": _alike("out", (-5, 0, 0), 22),
    "cup": _alike("along", _CUPPED),
    "claw": _alike("opposed", _HOOKED, 18),
    "hold": _alike("opposed", _ROUND, 5),
    "grip": _alike("across", _GRIPPING),
    "fist": _alike("across", _CLOSED),
    "point": _Shape("across", (_STRAIGHT, _CLOSED, _CLOSED, _CLOSED)),
    "beckon": _Shape("across", ((35, 90, 55), _CLOSED, _CLOSED, _CLOSED)),
    "thumb": _alike("out", _CLOSED),
    "trigger": _Shape("pinching", ((15, 45, 30), _GRIPPING, _GRIPPING, _GRIPPING)),
    "finger-gun": _Shape("out", (_STRAIGHT, _CLOSED, _CLOSED, _CLOSED)),
    "two": _Shape("across", (_STRAIGHT, _STRAIGHT, _CLOSED, _CLOSED)),
    "peace": _Shape("across", (_STRAIGHT, _STRAIGHT, _CLOSED, _CLOSED), 24),
    "three": _Shape("tucked", (_STRAIGHT, _STRAIGHT, _STRAIGHT, _CLOSED), 16),
    "four": _alike("tucked", _STRAIGHT, 16),
    "pinch": _Shape("pinching", (_PINCHING, (50, 60, 30), _GRIPPING, _GRIPPING)),
    "ok": _Shape("pinching", (_PINCHING, (10, 12, 6), (3, 8, 5), (-3, 5, 3)), 14),
    "horns": _Shape("across", (_STRAIGHT, _CLOSED, _CLOSED, _STRAIGHT), 10),
    "phone": _Shape("out", (_CLOSED, _CLOSED, _CLOSED, _STRAIGHT), 16),
    "hook": _Shape("tucked", (_HOOKED, _HOOKED, _HOOKED, _CLOSED)),
}


AROUND = "around"
"""A shape that only grips are made from, with the thumb far round a thick prop."""


@cache
def rotations(shape: str, side: str) -> ndarray:
    """The local rotations (15, 4) of one hand's joints, in the order of its ``PARTS``."""
    pose = _left_hand(_alike("round", _ROUND) if shape == AROUND else SHAPES[shape])[PARTS["left_hand"]]
    return pose if side == "left" else pose * np.array([1, -1, -1, 1], np.float32)


def _left_hand(shape: _Shape) -> ndarray:
    pose = quat.identity(JOINT_COUNT)
    thumb, *fingers = ([JOINT[f"left_{finger}{bone}"] for bone in (1, 2, 3)] for finger in FINGERS)
    for chain, curl, fan, convergence in zip(fingers, shape.curls, _FAN, _CONVERGENCE, strict=True):
        towards_palm = quat.unit(quat.cross(REST[chain[2]] - REST[chain[0]], -quat.Y))
        pose[chain] = quat.about(towards_palm, np.radians(curl))
        towards_thumb = quat.about(-quat.Y, np.radians(convergence + fan * shape.spread))
        pose[chain[0]] = quat.multiply(towards_thumb, pose[chain[0]])
    bones = np.diff(REST[thumb], axis=0)
    above = quat.IDENTITY
    # The last bone has no joint at its end, and goes on as the one before it.
    for joint, bone, wanted in zip(thumb, bones[[0, 1, 1]], _THUMBS[shape.thumb], strict=True):
        pose[joint] = quat.between(bone, quat.rotate(quat.inverse(above), np.array(wanted)))
        above = quat.multiply(above, pose[joint])
    return pose


def palms(rest: ndarray) -> ndarray:
    """(2, 3): the middle of each palm's skin, from its wrist at rest. A hand with no fingers is taken to be as ours."""
    ways = rest[_KNUCKLES] - rest[WRISTS]
    ways = np.where(ways.any(1, keepdims=True), ways, REST[_KNUCKLES] - REST[WRISTS])
    return _PALM_SHARE * ways - _PALM_DEPTH * quat.length(ways)[:, None] * quat.Y


PALMS = palms(REST)


def oriented(side: str, fingers: ndarray, palm: ndarray) -> ndarray:
    """The wrist's world rotation in which straight fingers point one way, and the palm faces another."""
    return quat.frame(fingers if side == "left" else -fingers, -palm)


@dataclass(frozen=True, eq=False)
class HeldShape(Span):
    """A shape that a hand has from ``start`` to ``end``. Of two at once, the later in a list wins."""

    side: str
    fingers: ndarray
    """(15, 4), as ``rotations`` gives them."""
    easing_seconds: float = _SHAPING_SECONDS

    def apply(self, local_rotations: ndarray, seconds: ndarray, freedom: ndarray) -> None:
        """Shape the hand of (frames, 55, 4) poses at these times, in place, as far as each frame is free."""
        shares = self.shares(seconds, self.easing_seconds, self.easing_seconds) * freedom
        shaped = np.ix_(np.flatnonzero(shares), np.array(PARTS[f"{self.side}_hand"]))
        local_rotations[shaped] = quat.slerp(local_rotations[shaped], self.fingers, shares[shaped[0]])
