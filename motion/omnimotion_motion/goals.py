"""What a stretch of motion must pass through."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import WIDTH
from omnimotion_motion.skeleton import JOINT_COUNT
from omnimotion_motion.transforms import Placement

ARRAYS = ("positions", "rotations", "headings", "poses", "features")


@dataclass(frozen=True, eq=False)
class Goals:
    """Frame by frame. Whatever is not a number is free."""

    positions: ndarray
    """(frames, 55, 3). A path gives the pelvis an x and a z, and no y."""
    rotations: ndarray
    """(frames, 55, 4), in world space."""
    headings: ndarray
    """(frames,) radians."""
    poses: ndarray
    """(frames, 55, 4): local rotations that are to come back unchanged."""
    features: ndarray
    """(frames, columns): kept poses as a model sees them, which needs no place in the world."""
    onward: tuple[int, ndarray] | None = None
    """The frame and the place of the first goal after these."""

    @classmethod
    def free(cls, frames: int) -> Goals:
        shapes = ((JOINT_COUNT, 3), (JOINT_COUNT, 4), (), (JOINT_COUNT, 4), (WIDTH,))
        positions, rotations, headings, poses, features = (
            np.full((frames, *shape), np.nan, np.float32) for shape in shapes
        )
        return cls(positions, rotations, headings, poses, features)

    @property
    def frames(self) -> int:
        return len(self.headings)

    @property
    def placed(self) -> ndarray:
        """(frames, 55) bool: which joints have a place over the ground."""
        return ~np.isnan(self.positions[..., 0])

    @property
    def kept(self) -> ndarray:
        """(frames, 55) bool."""
        return ~np.isnan(self.poses[..., 0])

    @property
    def binding(self) -> bool:
        """Something here can be missed."""
        return not all(np.isnan(values).all() for values in (self.positions, self.rotations, self.headings, self.poses))

    def __bool__(self) -> bool:
        return self.onward is not None or self.binding or not np.isnan(self.features).all()

    def __getitem__(self, frames: slice) -> Goals:
        return replace(self, **{name: getattr(self, name)[frames] for name in ARRAYS}, onward=None)

    def after(self, frames: int) -> Goals:
        """With its first frames free."""
        free = Goals.free(frames)
        rest = self[frames:]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in (free, rest)]) for name in ARRAYS
        }
        return replace(self, **arrays)

    def moved(self, placement: Placement) -> Goals:
        """Still in single precision, as on the wire, so that a seed gives one motion embedded and deployed."""
        turn = quat.about(quat.Y, placement.radians)
        poses = self.poses.copy()
        poses[:, 0] = quat.multiply(turn, poses[:, 0])
        return replace(
            self,
            positions=placement.points(self.positions),
            rotations=quat.multiply(turn, self.rotations).astype(np.float32),
            headings=self.headings + float(placement.radians),
            poses=poses,
            onward=self.onward and (self.onward[0], placement.points(self.onward[1])),
        )
