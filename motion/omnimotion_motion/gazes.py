"""What a character looks at."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from omnimotion_motion.spans import Span
from omnimotion_motion.timing import FPS

TURNING_SECONDS = 0.55
"""The head takes so long to turn to something, and to turn away again."""


@dataclass(frozen=True, eq=False)
class Gaze(Span):
    """The eyes and the head are on a point from ``start`` to ``end``. Of two at once, the later in a list wins."""

    points: ndarray
    """(3,) in world space, or (frames, 3) for a point that moves."""
    points_start: float = 0
    """The second of the first of those frames. Before it and after the last, the point stands still."""
    fps: float = FPS
    prop: str = ""
    """If it is at a prop that this character handles, the name of the prop, which it then follows."""
    goal: str = ""
    """What a miss is reported as, such as ``look[0]``. With no name, none is reported."""

    def delayed(self, seconds: float) -> Self:
        return replace(super().delayed(seconds), points_start=self.points_start + seconds)

    def points_at(self, seconds: ndarray) -> ndarray:
        """(times, 3)."""
        points = np.atleast_2d(self.points)
        frames = (seconds - self.points_start) * self.fps
        return np.stack([np.interp(frames, np.arange(len(points)), axis) for axis in points.T], 1)

    def head_shares(self, seconds: ndarray) -> ndarray:
        return self.shares(seconds, TURNING_SECONDS, TURNING_SECONDS)
