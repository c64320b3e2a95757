"""Blinks and glances. Time is cut into slots, each with its own random numbers, so any moment can be made alone."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from omnimotion_motion.signals import smoothstep

_BLINKS, _GLANCES = 101, 102
"""Keep these random numbers apart from each other, and from a clip's noise."""
_BLINK_SLOT_SECONDS = 3.4
"""About 20 blinks a minute, as in conversation."""
_CLOSING_SECONDS, _SHUT_SECONDS, _OPENING_SECONDS = 0.08, 0.045, 0.17
_BLINK_SECONDS = _CLOSING_SECONDS + _SHUT_SECONDS + _OPENING_SECONDS
_DOUBLE_BLINK_SHARE = 0.12
_EYES_OPEN_SECONDS = 0.15
"""At each end of a slot. So a motion never begins or loops in mid-blink."""
_SHORTEST_BLINKING_LOOP_SECONDS = 2
"""A blink in every lap of a shorter loop would be a tic."""
_GLANCE_SLOT_SECONDS = 0.9
_SACCADE_SECONDS = 0.05
_FIXATION_RADIANS = np.radians([1.2, 2.2])
"""The spread of where the eyes rest: down, and sideways."""
_LOOKING_AWAY_SHARE, _LOOKING_AWAY_SCALE = 0.12, 3
_LEAD_SECONDS = 0.22
_TURNING_RADIANS_A_SECOND = (0.3, 0.9)
"""A slower head is only swaying with the stride, which the eyes do not follow."""
_WIDEST_LEAD_RADIANS = np.radians([10, 22])


def _slots(seconds: ndarray, length: float, period: float | None) -> Iterator[tuple[int, float, float]]:
    """The slots that some times touch, and the one before: each one's number, start and length."""
    count = max(round(period / length), 1) if period else 2**32
    length = period / count if period else length
    for slot in range(int(seconds[0] // length) - 1, int(seconds[-1] // length) + 1):
        yield slot % count, slot * length, length


def blinks(seed: int, seconds: ndarray, period: float | None = None) -> ndarray:
    """How far the lids are shut at rising times. With a ``period`` it repeats."""
    shut = np.zeros(len(seconds))
    if period and period < _SHORTEST_BLINKING_LOOP_SECONDS:
        return shut
    for slot, start, length in _slots(seconds, _BLINK_SLOT_SECONDS, period):
        place, chance = np.random.default_rng([seed, _BLINKS, slot]).random(2)
        count = 2 if chance < _DOUBLE_BLINK_SHARE else 1
        first = start + _EYES_OPEN_SECONDS + place * (length - count * _BLINK_SECONDS - 2 * _EYES_OPEN_SECONDS)
        for blink in range(count):
            since = seconds - first - blink * _BLINK_SECONDS
            closed = smoothstep(since, 0, _CLOSING_SECONDS)
            shut += closed - smoothstep(since, _CLOSING_SECONDS + _SHUT_SECONDS, _BLINK_SECONDS)
    return shut


def glances(seed: int, seconds: ndarray, period: float | None = None) -> ndarray:
    """(times, 2) radians down and to the left: the eyes rest on a point, then jump to another."""
    angles = np.zeros((len(seconds), 2))
    for slot, start, length in _slots(seconds, _GLANCE_SLOT_SECONDS, period):
        random = np.random.default_rng([seed, _GLANCES, slot])
        place, chance = random.random(2)
        scale = _LOOKING_AWAY_SCALE if chance < _LOOKING_AWAY_SHARE else 1
        point = random.standard_normal(2).clip(-2, 2) * _FIXATION_RADIANS * scale
        jumped = smoothstep(seconds - start - place * (length - _SACCADE_SECONDS), 0, _SACCADE_SECONDS)
        angles += jumped[:, None] * (point - angles)
    return angles


def lead(head_velocity: ndarray) -> ndarray:
    """The eyes look where a turning head is about to face. Both are (times, 2): down, and to the left."""
    turning = smoothstep(np.abs(head_velocity), *_TURNING_RADIANS_A_SECOND)
    return _WIDEST_LEAD_RADIANS * np.tanh(turning * head_velocity * _LEAD_SECONDS / _WIDEST_LEAD_RADIANS)
