"""A model's weights with the changes of its fast form."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_engine import checkpoints

UP = ":up"
DOWN = ":down"
"""After a matrix's name: the two thin factors whose product is added to it. Any other change replaces its array."""


class AdaptedWeights(Mapping[str, ndarray]):
    """Each matrix is worked out when it is asked for, so that they are never all in memory."""

    def __init__(self, weights: Mapping[str, ndarray], changes: Mapping[str, ndarray], folder: Path) -> None:
        self._weights = weights
        self._changes = changes
        self._folder = folder

    def __getitem__(self, name: str) -> ndarray:
        if name + UP not in self._changes:
            return self._changes[name] if name in self._changes else self._weights[name]
        try:
            change = self._changes[name + UP].astype(np.float32) @ self._changes[name + DOWN].astype(np.float32)
            return np.add(change, self._weights[name], out=change)
        except (KeyError, ValueError) as error:
            raise checkpoints.damaged(self._folder, f"its fast form and its weights disagree about {name}") from error

    def __iter__(self) -> Iterator[str]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)
