"""The sets of features that a model may work in.

Everything outside a model speaks the compact set of ``features``. A model that works in another translates at its edge.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy import ndarray

from omnimotion_motion import features, published
from omnimotion_motion.features import Layout

FeatureSet = Literal["compact", "published-55", "published-127"]
LAYOUTS: dict[FeatureSet, Layout] = {
    "compact": features.LAYOUT,
    "published-55": published.layout(landmarks=False),
    "published-127": published.layout(landmarks=True),
}
TRANSLATION = -1
"""Stands for a joint, in columns that tell where the whole body goes."""
_PLACING = ("track", "heading")
_TRAVELLING = (*_PLACING, "turn_rate", "velocity")


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """The first so many columns of a set, standardised: what one model reads and writes."""

    name: FeatureSet
    mean: ndarray
    scale: ndarray

    @classmethod
    def unscaled(cls, name: FeatureSet, columns: int) -> "FeatureSpace":
        return cls(name, np.zeros(columns, np.float32), np.ones(columns, np.float32))

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.name]

    @cached_property
    def joints(self) -> ndarray:
        """The joint that each column describes."""
        return self.layout.column_joints[: len(self.mean)]

    def _within(self, blocks: tuple[str, ...]) -> ndarray:
        names = [block.name for block in self.layout.blocks for _ in range(block.width)]
        return np.array([name.endswith(blocks) for name in names[: len(self.mean)]])

    @cached_property
    def placing(self) -> ndarray:
        """(columns,) bool: those that say where the clip has got to."""
        return self._within(_PLACING)

    @cached_property
    def travelling(self) -> ndarray:
        """(columns,) bool: those that say where the clip has got to, or how fast it goes on."""
        return self._within(_TRAVELLING)

    @cached_property
    def joints_or_translation(self) -> ndarray:
        """Like ``joints``, with ``TRANSLATION`` for the columns that tell where the whole body goes."""
        return np.where(self.travelling, TRANSLATION, self.joints)

    @cached_property
    def _timeless(self) -> ndarray:
        return ~self._within((*_TRAVELLING, "velocities", "contacts"))

    def standardised(self, compact: ndarray) -> ndarray:
        """(..., frames, compact columns) as the model sees them."""
        if self.name != "compact":
            compact = published.from_compact(compact, landmarks=self.name == "published-127")
        centred = compact[..., : len(self.mean)] - self.mean
        return np.divide(centred, self.scale, out=centred)

    def standardised_poses(self, compact: ndarray) -> ndarray:
        """Like ``standardised``, for poses with gaps. What a lone pose cannot tell, such as a speed, is a gap too."""
        gaps = np.isnan(compact)
        if gaps.all():
            return np.full((len(compact), len(self.mean)), np.nan, np.float32)
        known = self._timeless & ~gaps[:, features.FIRST_COLUMNS[self.joints]]
        return np.where(known, self.standardised(np.where(gaps, features.AT_REST, compact)), np.nan)

    def compact(self, standardised: ndarray) -> ndarray:
        """The inverse of ``standardised``."""
        values = standardised * self.scale + self.mean
        return values if self.name == "compact" else published.to_compact(values, self.layout)
