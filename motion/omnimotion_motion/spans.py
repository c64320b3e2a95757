"""Stretches of time over which something holds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from omnimotion_motion.signals import smoothstep


@dataclass(frozen=True, eq=False)
class Span:
    start: float
    end: float
    """Seconds on a motion's clock. Either may be infinite."""

    def delayed(self, seconds: float) -> Self:
        return replace(self, start=self.start + seconds, end=self.end + seconds)

    def holds_at(self, seconds: ndarray) -> ndarray:
        return (self.start <= seconds) & (seconds <= self.end)

    def shares(self, seconds: ndarray, before: float, after: float) -> ndarray:
        """1 within it, easing from 0 so many seconds before it, and to 0 so many after."""
        return smoothstep(np.minimum(1 + (seconds - self.start) / before, 1 + (self.end - seconds) / after))

    def is_near(self, seconds: ndarray, margin: float) -> bool:
        """Whether it comes within a margin of some rising times."""
        return bool(len(seconds) and self.start - margin <= seconds[-1] and seconds[0] <= self.end + margin)
