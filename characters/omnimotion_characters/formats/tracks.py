"""An animation as keys on a tree of nodes, which is what GLB, FBX and BVH files are written from."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, NAMES, PARENTS, REST, offsets

if TYPE_CHECKING:
    from omnimotion_characters.body.smplx_body import ShapedBody

CONTACTS = ("left_heel", "left_toes", "right_heel", "right_toes")
_WIDEST_JAW_RADIANS = 0.4


def jaw_opening(motion: Motion) -> ndarray:
    """As the weight of ARKit's shape ``jawOpen``."""
    return (quat.to_axis_angle(motion.local_rotations[:, JOINT["jaw"]])[:, 0] / _WIDEST_JAW_RADIANS).clip(0, 1)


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
    contacts: ndarray | None = None
    """(frames, 4) bool, in the order of ``CONTACTS``."""
    jaw_open: ndarray | None = None
    """(frames,) from 0 to 1, for a rig with no bone for its jaw."""
    body: "ShapedBody | None" = None
    expressions: ndarray | None = None
    """The SMPL-X body that it is for, and that body's (frames, 100) weights."""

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


def own_tracks(motion: Motion, name: str, body: "ShapedBody | None" = None) -> Tracks:
    joints = body.joints if body else REST
    motion = body.fitted(motion) if body else motion
    rest = np.concatenate([offsets(joints), quat.identity(JOINT_COUNT), np.ones((JOINT_COUNT, 3), np.float32)], 1)
    rest[0, TRANSLATION] = joints[0]
    keys = np.tile(rest, (motion.frames, 1, 1))
    keys[:, 0, TRANSLATION] = motion.root_position
    keys[..., ROTATION] = motion.local_rotations
    tracks = Tracks(name, motion.fps, list(NAMES), list(PARENTS), rest, keys, [0], quat.Y, 1)
    return replace(tracks, contacts=motion.contacts, body=body, expressions=motion.expressions)
