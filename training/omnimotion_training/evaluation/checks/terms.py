"""The words that checks are written in. A condition is a bool for each frame."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.signal import find_peaks

from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.figure import Figure

Verdict = bool | np.bool_
Check = Callable[[Figure], Verdict]


def mirrored(check: Check) -> Check:
    return lambda body: check(body.mirrored)


def between(values: ndarray, least: float, most: float) -> ndarray:
    return (values > least) & (values < most)


def for_seconds(seconds: float, *conditions: ndarray) -> bool:
    """Whether the conditions hold together for so long in all."""
    return bool(together(*conditions).sum() >= max(seconds * FPS, 1))


def ever(*conditions: ndarray) -> bool:
    return bool(together(*conditions).any())


def mostly(*conditions: ndarray) -> bool:
    """For over half of the time, which leaves a model time to get there from rest."""
    return bool(together(*conditions).mean() > 0.5)


def together(*conditions: ndarray) -> ndarray:
    return np.logical_and.reduce(conditions)


def at_first(*conditions: ndarray) -> bool:
    return bool(together(*conditions)[:3].all())


def at_last(*conditions: ndarray) -> bool:
    return bool(together(*conditions)[-5:].all())


def in_order(*steps: ndarray, within: float = 5) -> bool:
    """Whether each condition holds at some frame after the one before it, at most ``within`` seconds later."""
    reached = steps[0]
    recent = np.r_[0, np.ones(round(within * FPS))]
    for step in steps[1:]:
        reached = step & (np.convolve(reached, recent)[: len(step)] > 0)
    return bool(reached.any())


def swings(values: ndarray, size: float, *conditions: ndarray) -> int:
    """How often a value turns back, after going at least ``size``, while the conditions hold."""
    kept = values[together(*conditions)] if conditions else values
    return sum(len(find_peaks(sign * kept, prominence=size)[0]) for sign in (1, -1))


def rate(values: ndarray) -> ndarray:
    """Change in a second."""
    return np.gradient(values, axis=0) * FPS
