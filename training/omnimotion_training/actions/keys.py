"""From an example's keys to the poses of one take, and curves through them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy import ndarray
from scipy.interpolate import PchipInterpolator
from scipy.signal import lfilter

from omnimotion_motion.timing import FPS
from omnimotion_training.actions.schema import ArmKey, Example, FootKey, Key, Rest, Vector

_TEMPO_SPREAD, _BEAT_SPREAD = 0.11, 0.07
"""How much a take's whole tempo varies, and each of its moves beside that."""
_SPRING_DECAY, _SPRING_RADIANS = 0.5, 0.85
"""Each frame, of the filter that makes a part overshoot a sudden stop and settle back."""
_SPRING_LAG_FRAMES = 0.7
"""That filter delays a curve, which is read this much ahead to make up for it."""
_FILL_MARGIN = 1.5
"""Repeats must fill their time even at the fastest tempo that is drawn."""
_HAND_PLACE = {"at", "haft"}
_HAND_TURN = {"fingers", "palm", "thumb"}
_FORGOTTEN: dict[type, list[tuple[set[str], set[str]]]] = {
    ArmKey: [(_HAND_PLACE, _HAND_PLACE), (_HAND_TURN, _HAND_TURN)],
    FootKey: [({"by"}, {"at"})],
}
"""A key that gives any of the first fields does not inherit the second from the key before."""
_LimbKey = TypeVar("_LimbKey", ArmKey, FootKey)


@dataclass(frozen=True)
class Pose:
    """A key with nothing left out. A limb that is ``None`` is the underlying body's."""

    seconds: float = 0
    hips: Vector = (0, 0, 0)
    pelvis: Vector = (0, 0, 0)
    spine: Vector = (0, 0, 0)
    head: Vector = (0, 0, 0)
    shrug: float = 0
    arms: tuple[ArmKey | None, ArmKey | None] = (None, None)
    feet: tuple[FootKey | None, FootKey | None] = (None, None)


@dataclass(frozen=True)
class Score:
    """The poses of one take, on its own clock."""

    poses: list[Pose]
    steady_from: float
    """The second from which a sustained action is under way."""
    times: int | None
    """How often its repeated keys are played."""

    @property
    def seconds(self) -> ndarray:
        return np.array([pose.seconds for pose in self.poses])

    def curve(self, values: Sequence | ndarray, clock: ndarray, springy: bool = False) -> ndarray:
        """A value for each pose, at the clock's seconds. It eases where it turns round, and runs on where not."""
        padded = np.asarray(values, float)[[0, *range(len(values)), -1]]
        seconds = np.concatenate([[-1], self.seconds, self.seconds[-1:] + 1])
        moments = np.clip(clock + springy * _SPRING_LAG_FRAMES / FPS, 0, self.seconds[-1])
        curve = PchipInterpolator(seconds, padded)(moments)
        if not springy:
            return curve
        feedback = np.array([1, -2 * _SPRING_DECAY * np.cos(_SPRING_RADIANS), _SPRING_DECAY**2])
        return curve[0] + lfilter([feedback.sum()], feedback, curve - curve[0], axis=0)


def score(example: Example, fill_seconds: float | None, free_time: bool, random: np.random.Generator) -> Score:
    """Lay out an example's keys.

    Args:
        fill_seconds: For a sustained action, how long it must go on once it is under way.
        free_time: Whether the keys' times may vary. They may not if they are timed to a captured action.
    """
    poses = [Pose()]
    for key in example.keys:
        poses.append(_completed(key, poses[-1]))
    gaps = np.diff([pose.seconds for pose in poses], prepend=0)
    order = list(range(len(poses)))
    steady = order[-1]
    times = None
    if example.repeat:
        steady, last = ([pose.seconds for pose in poses].index(second) for second in example.repeat)
        period = example.repeat[1] - example.repeat[0]
        times = int(random.integers(*example.times, endpoint=True))
        if fill_seconds:
            times = int(_FILL_MARGIN * fill_seconds / period) + 2
        order = order[: steady + 1] + order[steady + 1 : last + 1] * times + order[last + 1 :]
    gaps = gaps[order]
    if free_time:
        gaps = gaps * np.exp(random.normal(0, _TEMPO_SPREAD) + random.normal(0, _BEAT_SPREAD, len(gaps)))
    seconds = np.cumsum(gaps)
    played = [replace(poses[index], seconds=second) for index, second in zip(order, seconds, strict=True)]
    return Score(played, seconds[steady], None if fill_seconds else times)


def _completed(key: Key, before: Pose) -> Pose:
    before = Pose() if key.rest else before
    trunk = key.model_dump(include={"hips", "pelvis", "spine", "head", "shrug"}, exclude_none=True)
    arms = _limb(key.left or key.both, before.arms[0]), _limb(key.right or key.both, before.arms[1])
    feet = _limb(key.left_foot or key.feet, before.feet[0]), _limb(key.right_foot or key.feet, before.feet[1])
    return replace(before, seconds=key.t, arms=arms, feet=feet, **trunk)


def _limb(key: _LimbKey | Rest | None, before: _LimbKey | None) -> _LimbKey | None:
    if isinstance(key, str):
        return None
    if key is None or before is None:
        return key or before
    changes = key.model_dump(exclude_unset=True)
    for given, forgotten in _FORGOTTEN[type(key)]:
        if changes.keys() & given:
            changes = dict.fromkeys(forgotten) | changes
    return before.model_copy(update=changes)
