"""Curves through an action's keys, with a value for each of its frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion.timing import FPS

Keys = Sequence[tuple[float, Any]]
"""Seconds, each with a number or with several."""


def through(keys: Keys, frames: int) -> ndarray:
    """(frames, columns). It never overshoots, and is level before the first key and after the last."""
    times = np.array([round(time * FPS) for time, _ in keys])
    values = np.array([value for _, value in keys], float).reshape(len(keys), -1)
    if len(keys) == 1:
        return values.repeat(frames, 0)
    return scipy.interpolate.PchipInterpolator(times, values)(np.arange(frames).clip(times[0], times[-1]))


def span_of(times: Sequence[float]) -> slice:
    """The frames from the first of some seconds to the last."""
    return slice(round(times[0] * FPS), round(times[-1] * FPS) + 1)
