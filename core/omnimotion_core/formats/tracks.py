"""An animation as keys on a tree of nodes, which is what GLB, FBX and BVH files are written from."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from omnimotion_core.formats.inputs import Input
from omnimotion_core.formats.scene_graph import ROTATION, TRANSLATION
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.skeleton import JOINT_COUNT, NAMES, OFFSETS, PARENTS, REST


@dataclass(frozen=True)
class Tracks:
    name: str
    fps: float
    names: list[str]
    """A bone's bare end has an empty name."""
    parents: list[int]
    """There is one root, and each node comes after its parent."""
    rest: ndarray
    """(nodes, 10) local transforms."""
    keys: ndarray
    """(frames, nodes, 10)."""
    moved: list[int]
    """The nodes whose translations change."""
    up: ndarray
    metres: float
    """The length of its unit."""
    groups: Collection[int] = ()
    """The nodes that are not bones."""
    rig: Input | None = None
    places: list[int] = field(default_factory=list)
    """The rig's file, and each node's place in that file's graph."""

    def children(self, node: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == node]

    def labels(self) -> list[str]:
        """Names for formats in which a bare end needs one."""
        return [name or f"{self.names[parent]}_end" for name, parent in zip(self.names, self.parents, strict=True)]

    def in_centimetres(self) -> "Tracks":
        """Our own skeleton in the unit that FBX and BVH are expected in. A rig keeps its own."""
        if self.rig:
            return self
        factors = np.where(np.arange(10) < TRANSLATION.stop, 100, 1)
        return replace(self, rest=self.rest * factors, keys=self.keys * factors, metres=0.01)


def own_tracks(motion: Motion, name: str) -> Tracks:
    rest = np.concatenate([OFFSETS, quat.identity(JOINT_COUNT), np.ones((JOINT_COUNT, 3), np.float32)], 1)
    rest[0, TRANSLATION] = REST[0]
    keys = np.tile(rest, (motion.frames, 1, 1))
    keys[:, 0, TRANSLATION], keys[..., ROTATION] = motion.root_position, motion.local_rotations
    return Tracks(name, motion.fps, list(NAMES), list(PARENTS), rest, keys, [0], quat.Y, 1)
