"""An animation as keys on a tree of nodes, which is what GLB, FBX and BVH files are written from."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import face_rigs
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION, Graph
from omnimotion_characters.formats.surfaces import Surface
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.props import PropTrack
from omnimotion_motion.skeleton import JOINT_COUNT, NAMES, PARENTS, REST, offsets

if TYPE_CHECKING:
    from omnimotion_characters.body.smplx_body import ShapedBody

CONTACTS = ("left_heel", "left_toes", "right_heel", "right_toes")
_Prepared = TypeVar("_Prepared")


@dataclass(frozen=True)
class Tracks:
    name: str
    fps: float
    names: list[str]
    """A bone's bare end has an empty name."""
    parents: list[int]
    """Each node comes after its parent. The first is the root that the hips hang from; a rig may have others."""
    rest: ndarray
    """(nodes, 10) local transforms."""
    keys: ndarray
    """(frames, keyed nodes, 10)."""
    moved: list[int]
    """The nodes whose translations change."""
    up: ndarray
    metres: float
    """The length of its unit."""
    groups: Collection[int] = ()
    """The nodes that are not bones."""
    rig: Input | None = None
    places: list[int] = field(default_factory=list)
    graph: Graph | None = None
    """The rig's file, each node's place in that file's graph, and the graph."""
    keyed: list[int] | None = None
    """The nodes that ``keys`` is for, if not all. The others stay at rest."""
    with_mesh: bool = True
    """Whether the character is written along with the clip."""
    prepared: dict[Any, Any] = field(default_factory=dict)
    """What ``once`` has made."""
    contacts: ndarray | None = None
    """(frames, 4) bool, in the order of ``CONTACTS``."""
    face: ndarray | None = None
    """(frames, 52) weights of ARKit's shapes."""
    props: dict[str, PropTrack] = field(default_factory=dict)
    """Those in this body's hands, by name: in metres at its size, and in our axes."""
    body: "ShapedBody | None" = None
    expressions: ndarray | None = None
    """The SMPL-X body that it is for, and that body's (frames, 100) weights."""
    to_scene: ndarray = field(default_factory=quat.identity)
    """The turn from our axes to its own."""
    pieces: Sequence[SetPiece] = ()
    """The things around it, in its own axes and unit."""

    @property
    def columns(self) -> dict[int, int]:
        """Each keyed node's place in ``keys``."""
        keyed = range(len(self.names)) if self.keyed is None else self.keyed
        return {node: column for column, node in enumerate(keyed)}

    def filled(self, frames: slice = slice(None)) -> "Tracks":
        """With keys for every node, in some frames."""
        keys = np.tile(self.rest.astype(self.keys.dtype), (len(self.keys[frames]), 1, 1))
        keys[:, list(self.columns)] = self.keys[frames]
        return replace(self, keys=keys, keyed=None)

    def once(self, prepare: "Callable[[Tracks], _Prepared]") -> _Prepared:
        """A part of a file that is the same for every clip on a rig, and so is made only for the first."""
        if (prepare, self.with_mesh) not in self.prepared:
            self.prepared[prepare, self.with_mesh] = prepare(self)
        return self.prepared[prepare, self.with_mesh]

    def surfaces(self) -> Sequence[Surface]:
        """The rig's meshes, for a format that is not its own."""
        if not (self.graph and self.with_mesh):
            return ()
        if self.graph.unread_surfaces:
            raise OmniMotionError(
                f"cannot convert the character: {self.graph.unread_surfaces}; --no-mesh gives the clip alone"
            )
        return self.graph.surfaces

    def shape_curves(self, names: Sequence[str]) -> dict[int, ndarray]:
        """The (frames,) weights of those of a mesh's blend shapes that move, by their places among its names."""
        if self.face is None or not names:
            return {}
        return face_rigs.curves(self.face, names, self.graph)

    def labels(self) -> list[str]:
        """Names for formats in which a bare end needs one."""
        return [name or f"{self.names[parent]}_end" for name, parent in zip(self.names, self.parents, strict=True)]

    def in_centimetres(self) -> "Tracks":
        """Our own skeleton in the unit that FBX and BVH are expected in. A rig keeps its own."""
        if self.rig:
            return self
        factors = np.where(np.arange(10) < TRANSLATION.stop, 100, 1).astype(self.keys.dtype)
        pieces = [piece.in_space(quat.IDENTITY, 100) for piece in self.pieces]
        return replace(self, rest=self.rest * factors, keys=self.keys * factors, metres=0.01, pieces=pieces)

    def among(self, pieces: Sequence[SetPiece], scale: float) -> "Tracks":
        """With things that are in our axes and at our size, where one of our metres is ``scale`` of its units."""
        return replace(self, pieces=[piece.in_space(self.to_scene, scale) for piece in pieces])


def unused_name(name: str, taken: Collection[object]) -> str:
    """The name itself, or else the first of NAME-2, NAME-3 and so on that is free."""
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([name], numbered) if candidate not in taken)


def _at_rest(joints: ndarray) -> ndarray:
    rest = np.concatenate([offsets(joints), quat.identity(JOINT_COUNT), np.ones((JOINT_COUNT, 3), np.float32)], 1)
    rest[0, TRANSLATION] = joints[0]
    return rest


_OWN_REST = _at_rest(REST)


def own_tracks(motion: Motion, name: str, body: "ShapedBody | None" = None) -> Tracks:
    motion = body.fitted(motion) if body else motion
    rest = _at_rest(body.joints) if body else _OWN_REST.copy()
    keys = rest[None].repeat(motion.frames, 0)
    keys[:, 0, TRANSLATION] = motion.root_position
    keys[..., ROTATION] = motion.local_rotations
    return Tracks(
        name,
        motion.fps,
        list(NAMES),
        list(PARENTS),
        rest,
        keys,
        moved=[0],
        up=quat.Y,
        metres=1,
        contacts=motion.contacts,
        body=body,
        expressions=motion.expressions,
        face=motion.shown_face(),
        props=motion.props,
    )
