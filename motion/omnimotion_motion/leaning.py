"""Lean a sitter's trunk forwards: away from what is behind the seat, and over the feet to stand up.

Everything is in the seat's own frame, in which the sitter faces +Z, and world rotations are changed in place.
"""

from collections.abc import Iterable

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT, PARTS, SIDES, both, offsets
from omnimotion_motion.things import Thing

_HIPS = both("hip")
_SHOULDERS = both("shoulder")
_WRISTS = both("wrist")
_SPINE = JOINT["spine1"]
_NECK = JOINT["neck"]
_TRUNK = [*PARTS["torso"], *both("collar")]
_ARMS = [
    [*(JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist")), *PARTS[f"{side}_hand"]] for side in SIDES
]
_HEAD = [*PARTS["head"], *PARTS["face"]]
_HEAD_SHARE = 0.6
"""Of the trunk's lean as it stands up. People keep their eyes on what is ahead."""
_PELVIS_SHARE = 0.6
_HANDS_SHARE = 0.5
"""As a body leans to stand up, its hands go forward by so much of its shoulders' way, along the thighs."""
_SEAT_HEIGHTS = (0.3, 0.45, 0.62)
_RISING_LEANS = np.radians([42, 35, 20])
"""From a seat of each height, the lean that brings the weight over the feet."""
_LEANING_FRAMES = 16
_LEAVES_THE_SEAT = 0.1
_STRAIGHTENING = (0.2, 1.0)
"""Shares of the pelvis's rise."""
_BACK = (
    ("spine2", (0, 0, -0.085)),
    ("spine3", (0, 0.05, -0.125)),
    ("left_collar", (0.07, -0.02, -0.11)),
    ("right_collar", (-0.07, -0.02, -0.11)),
    ("neck", (0, -0.05, -0.1)),
    ("head", (0, 0.05, -0.08)),
)
"""From each joint to the skin behind it."""
_BACK_JOINTS = [JOINT[name] for name, _ in _BACK]
_BACK_POINTS = np.array([point for _, point in _BACK], np.float32)
_ARM_JOINTS = np.array([both("elbow"), _WRISTS, both("middle1")])
_ARM_RADIUS = 0.045
_SHORTEST_LEVER = 0.12
_SLICES = np.arange(0.05, 1, 0.025)
"""Metres above the seat."""
_HALF_WIDTH = 0.15
_ARMS_HALF_WIDTH = 0.4
_FURTHEST_BEHIND = 0.6
_EASING_FRAMES = 6
_ROUNDS = 3
_TOLERATED_RADIANS = 0.005


def _pitch(rotations: ndarray, moved: list[int], radians: ndarray) -> None:
    rotations[:, moved] = quat.multiply(quat.about(quat.X, radians)[:, None], rotations[:, moved])


class Backrest:
    """What stands behind a sitter: the seat's own back, a wall or a box."""

    def __init__(self, seat: Thing, things: Iterable[Thing]) -> None:
        top = seat.tops[0]
        self._heights = top.height + _SLICES
        self._middle = float(np.mean(top.x))
        rear = seat.to_world(np.array([self._middle, 0, top.z[0]]))
        near = [thing for thing in things if thing.kind != "prop" and thing.distances(rear) < _FURTHEST_BEHIND]
        triangles = seat.to_own(np.concatenate([thing.triangles for thing in (seat, *near)]))
        (low, high) = triangles.min(1), triangles.max(1)
        is_behind = (high[:, 2] < np.mean(top.z)) & (high[:, 2] > top.z[0] - _FURTHEST_BEHIND)
        is_behind &= (low[:, 0] < self._middle + _HALF_WIDTH) & (high[:, 0] > self._middle - _HALF_WIDTH)
        is_behind &= (high[:, 1] > self._heights[0]) & (low[:, 1] < self._heights[-1])
        self._fronts = _fronts(triangles[is_behind], self._heights)

    def __bool__(self) -> bool:
        return bool(np.isfinite(self._fronts).any())

    def front_at(self, heights: ndarray) -> ndarray:
        """The z of its face, or minus infinity where there is nothing."""
        return np.pad(self._fronts, (0, 1), constant_values=-np.inf)[np.searchsorted(self._heights, heights)]

    def keep_off(self, rotations: ndarray, root: ndarray, rest: ndarray) -> None:
        """The spine bends, and then the arms swing forwards."""
        for _ in range(_ROUNDS if self else 0):
            positions = kinematics.positions(rotations, root, offsets(rest))
            skin = positions[:, _BACK_JOINTS] + quat.rotate(rotations[:, _BACK_JOINTS], _BACK_POINTS)
            radians = self._clearing_radians(skin, positions[:, [_SPINE]], 0)
            _pitch(rotations, _TRUNK + _HEAD, radians)
            if radians.max() > _TOLERATED_RADIANS:
                positions = kinematics.positions(rotations, root, offsets(rest))
            for side, arm in enumerate(_ARMS):
                points = positions[:, _ARM_JOINTS[:, side]]
                shoulders = positions[:, [_SHOULDERS[side]]]
                # An arm that hangs swings forwards by turning the other way from a trunk, which stands.
                hanging = np.tanh((shoulders - points)[:, 0, 1] / _SHORTEST_LEVER)
                swings = -hanging * self._clearing_radians(points, shoulders, _ARM_RADIUS)
                _pitch(rotations, arm, swings)
        if self:
            self._lean_off_the_arms(rotations, root, rest)

    def _lean_off_the_arms(self, rotations: ndarray, root: ndarray, rest: ndarray) -> None:
        """An elbow that points straight back cannot swing clear, so the whole upper body makes room for it."""
        positions = kinematics.positions(rotations, root, offsets(rest))
        radians = self._clearing_radians(positions[:, _ARM_JOINTS.ravel()], positions[:, [_SPINE]], _ARM_RADIUS)
        _pitch(rotations, _TRUNK + _HEAD + _ARMS[0] + _ARMS[1], radians)

    def _clearing_radians(self, points: ndarray, pivots: ndarray, margin: float) -> ndarray:
        """(frames,): the eased turn about (frames, 1, 3) pivots that takes (frames, points, 3) to its face."""
        depths = np.maximum(self.front_at(points[..., 1]) + margin - points[..., 2], 0)
        depths *= np.abs(points[..., 0] - self._middle) < _ARMS_HALF_WIDTH
        levers = np.maximum(quat.length((points - pivots)[..., 1:]), _SHORTEST_LEVER)
        return signals.envelope(np.arctan2(depths, levers).max(1), _EASING_FRAMES)


def _fronts(triangles: ndarray, heights: ndarray) -> ndarray:
    """The greatest z of some triangles at about each height. The gaps between thin rails are closed."""
    starts = triangles.reshape(-1, 3)
    ends = np.roll(triangles, 1, 1).reshape(-1, 3)
    rises = ends[:, 1] - starts[:, 1]
    shares = (heights[:, None] - starts[:, 1]) / np.where(rises, rises, np.nan)
    crossings = np.where((shares >= 0) & (shares <= 1), starts[:, 2] + shares * (ends - starts)[:, 2], -np.inf)
    return scipy.ndimage.maximum_filter1d(crossings.max(1, initial=-np.inf), 3)


def lean_to_rise(rotations: ndarray, root: ndarray, rest: ndarray, first: int, seat_height: float) -> ndarray:
    """The root of a body that stands up between frame ``first`` and its last. It gets only the lean that it lacks."""
    frames = np.arange(len(root))
    risen = (root[:, 1] - root[first, 1]) / max(root[-1, 1] - root[first, 1], _SHORTEST_LEVER)
    leaves = first + int(np.argmax(risen[first:] > _LEAVES_THE_SEAT))
    if leaves == first:
        return root
    shares = smoothstep(frames, max(leaves - _LEANING_FRAMES, first), leaves) * (1 - smoothstep(risen, *_STRAIGHTENING))
    before = kinematics.positions(rotations, root, offsets(rest))
    trunks = before[:, _NECK] - before[:, 0]
    lacking = np.interp(seat_height, _SEAT_HEIGHTS, _RISING_LEANS) - np.arctan2(trunks[:, 2], trunks[:, 1])
    radians = signals.smooth(shares * np.maximum(lacking, 0), _EASING_FRAMES / 3)
    _pitch(rotations, [0], _PELVIS_SHARE * radians)
    _pitch(rotations, _TRUNK, radians)
    _pitch(rotations, _HEAD, _HEAD_SHARE * radians)
    # The pelvis tips on its hips, so the legs stay as they are.
    after = kinematics.positions(rotations, root, offsets(rest))
    after += (before - after)[:, _HIPS].mean(1, keepdims=True)
    forwards = _HANDS_SHARE * (after - before)[:, _SHOULDERS] * quat.Z
    cleanup.place_wrists(rotations, after, before[:, _WRISTS] + forwards)
    return after[:, 0]
