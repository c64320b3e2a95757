"""The captured takes that examples are cut from."""

from functools import cache
from pathlib import PurePath

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Take
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion


class Library:
    """Only training splits are offered, so that no example can leak a held-out take."""

    def __init__(self) -> None:
        self._index = cache(self._read_index)
        self.motion = cache(self._read_motion)

    def _read_index(self, dataset: str) -> dict[str, Take]:
        return {PurePath(take.file).stem: take for take in Dataset.existing(dataset)}

    def take(self, name: str) -> Take:
        """``name`` is a data set and the stem of a file, as in ``cmu/13_26``."""
        dataset, _, stem = name.partition("/")
        take = self._index(dataset).get(stem)
        if take is None:
            raise OmniMotionError(f"the data set {dataset} has no take {stem}")
        if take.split != "train":
            raise OmniMotionError(f"{name} is in the {take.split} split")
        return take

    def _read_motion(self, name: str) -> Motion:
        return Dataset(name.partition("/")[0]).motion(self.take(name))
