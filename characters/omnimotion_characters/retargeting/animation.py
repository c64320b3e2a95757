"""Motion on somebody else's skeleton, as a file holds it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT_COUNT, both

_BLOCK_FRAMES = 2000


@dataclass(frozen=True)
class Poses:
    """World space, in the file's own axes and units."""

    rotations: ndarray
    """(frames, joints, 4)."""
    positions: ndarray
    """(frames, joints, 3)."""

    @classmethod
    def of_matrices(cls, matrices: ndarray) -> "Poses":
        """From (frames, joints, 4, 4) transforms, whose scale is dropped even where it mirrors."""
        return cls(
            quat.from_6d(matrices[..., :3, :2].swapaxes(-1, -2).reshape(*matrices.shape[:2], 6)), matrices[..., :3, 3]
        )

    @classmethod
    def in_blocks(cls, pose: Callable[[slice], "Poses"], frames: int) -> "Poses":
        """Pose a long take a few frames at a time and keep it in single precision, to bound the memory it needs."""
        if frames <= _BLOCK_FRAMES:
            return pose(slice(None))
        rotations, positions = [], []
        for start in range(0, frames, _BLOCK_FRAMES):
            block = pose(slice(start, start + _BLOCK_FRAMES))
            rotations.append(block.rotations.astype(np.float32))
            positions.append(block.positions.astype(np.float32))
        return cls(np.concatenate(rotations), np.concatenate(positions))

    def __getitem__(self, frames: slice) -> "Poses":
        return Poses(self.rotations[frames], self.positions[frames])

    def thinned(self, most_frames: int) -> "Poses":
        return self[:: -(-len(self.positions) // most_frames)]

    def in_our_order(self, found: dict[int, int]) -> "Poses":
        """``found`` maps our joints to these. The ones that it lacks are left at the origin."""
        frames = len(self.positions)
        rotations = quat.identity(frames, JOINT_COUNT)
        positions = np.zeros((frames, JOINT_COUNT, 3), np.float32)
        rotations[:, list(found)] = self.rotations[:, list(found.values())]
        positions[:, list(found)] = self.positions[:, list(found.values())]
        return Poses(rotations, positions)

    def mirrored(self) -> "Poses":
        return Poses(
            self.rotations * np.array([1, -1, -1, 1], np.float32), self.positions * np.array([-1, 1, 1], np.float32)
        )


@dataclass(frozen=True)
class Skeleton:
    names: tuple[str, ...]
    """A bone's bare end, such as a BVH End Site, is a joint with an empty name."""
    parents: tuple[int, ...]
    """Each comes before its children; a root's is -1."""
    rest: Poses
    """One frame."""
    roles: dict[str, int] = field(default_factory=dict)
    """The joints that the file itself says are ours, by our names."""

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(joint)
        return children

    def ancestry(self, joint: int) -> list[int]:
        """The joints from the root down to this one."""
        chain = [joint]
        while self.parents[chain[-1]] >= 0:
            chain.append(self.parents[chain[-1]])
        return chain[::-1]

    def below(self, top: int) -> list[int]:
        found = list(self.children[top])
        for joint in found:
            found += self.children[joint]
        return sorted(found)


@dataclass(frozen=True)
class Animation:
    skeleton: Skeleton
    poses: Poses
    fps: float
    up: ndarray | None = None
    """The up axis, if the file declares one."""


@dataclass(frozen=True)
class Recording:
    """One person's motion from a file, which may hold several."""

    motion: Motion
    from_file: ndarray = field(default_factory=lambda: np.eye(4))
    """The (4, 4) transform from the file's space to the motion's, which places a partner or an object beside it."""
    take: str = ""
    person: str = ""
    first_frame: int = 0
    """The frame of the file's take at which the motion begins, after any T-pose."""
    ours: bool = False
    """OmniMotion wrote it, perhaps among a character's own clips."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.take, self.person)))


def similarity(rotation: ndarray, scale: float = 1, shift: ndarray | float = 0) -> ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = scale * quat.to_matrix(rotation)
    matrix[:3, 3] = shift
    return matrix


def leg_length(positions: ndarray) -> float:
    """Thigh plus shin, for (..., joints, 3) positions in our joints' order."""
    chain = positions[..., [both("hip"), both("knee"), both("ankle")], :]
    return float(np.median(quat.length(np.diff(chain, axis=-3)).sum(-2).mean(-1)))
