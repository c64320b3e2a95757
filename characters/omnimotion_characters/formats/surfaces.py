"""A character's meshes and materials, in one form for every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import face_normals
from omnimotion_characters.retargeting.skin import Skin, blended, transformed
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

MOST_VERTICES = 2_000_000
_MOST_INFLUENCES = 8
_FURTHEST_VERTEX = 1e12
_GAMMA = 2.2


@dataclass(frozen=True, eq=False)
class Material:
    name: str = "material"
    colour: tuple[float, ...] = (0.8, 0.8, 0.8, 1)
    """Linear RGBA, which multiplies the colour's texture."""
    emission: tuple[float, ...] = (0, 0, 0)
    metallic: float = 0
    roughness: float = 0.7
    textures: Mapping[str, bytes] = field(default_factory=dict)
    """Image files, for any of ``colour``, ``normal`` and ``emission``."""
    transparent: bool = False
    two_sided: bool = False


@dataclass(frozen=True, eq=False)
class Surface:
    """One mesh."""

    name: str
    positions: ndarray
    triangles: ndarray
    materials: Sequence[Material]
    triangle_materials: ndarray
    nodes: ndarray
    weights: ndarray
    """(vertices, influences) each."""
    skinned: bool
    """If not, it hangs rigidly from its one node, or from none if that is -1."""
    normals: ndarray | None = None
    uvs: ndarray | None = None
    """From the top left of the image, as in glTF."""
    colours: ndarray | None = None
    """(vertices, 4), linear."""
    shapes: Mapping[str, tuple[ndarray, ndarray]] = field(default_factory=dict)
    """Each blend shape's vertices and their (vertices, 3) offsets."""
    shape_weights: Sequence[float] = ()
    expressions: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """A VRM's: the weights that each gives some of the shapes."""

    def bound(self, bones: ndarray, matrices: ndarray) -> "Surface":
        """At rest in the scene, from a surface whose ``nodes`` count a skin's own list of bones.

        Args:
            bones: That list, as nodes of the graph.
            matrices: (bones, 4, 4), from the mesh's space to the scene's as each bone at rest has it.
        """
        strongest = np.argsort(-self.weights, 1, kind="stable")[:, :_MOST_INFLUENCES]
        weights = np.take_along_axis(self.weights, strongest, 1).clip(0)
        weights[:, 0] += weights[:, 0] == 0
        used = weights.any(0)
        weights = weights[:, used] / weights.sum(1, keepdims=True)
        places = np.take_along_axis(self.nodes, strongest, 1)[:, used]
        places = np.where(weights > 0, places, places[:, :1])
        at_rest = self.moved(blended(matrices, places, weights))
        if not (np.abs(at_rest.positions) < _FURTHEST_VERTEX).all():
            raise OmniMotionError("it has vertices that are not usable numbers")
        return replace(at_rest, nodes=bones[places], weights=weights)

    def moved(self, matrices: ndarray) -> "Surface":
        """Under one affine matrix, or one for each vertex."""
        linear = np.broadcast_to(matrices[..., :3, :3], (len(self.positions), 3, 3))
        columns = linear.swapaxes(1, 2)
        # Normals go by the cofactors, which need no inverse and so survive a matrix that flattens.
        cofactors = quat.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
        handedness = np.sign(quat.dot(cofactors[:, 0], columns[:, 0]))
        normals = None
        if self.normals is not None:
            normals = quat.unit(np.einsum("vji,vj->vi", cofactors, self.normals)) * handedness[:, None]
        mirrored = handedness[self.triangles[:, :1]] < 0
        return replace(
            self,
            positions=transformed(matrices, self.positions),
            normals=normals,
            triangles=np.where(mirrored, self.triangles[:, ::-1], self.triangles),
            shapes={
                name: (vertices, np.einsum("vij,vj->vi", linear[vertices], offsets))
                for name, (vertices, offsets) in self.shapes.items()
            },
        )


def surface_of(piece: SetPiece) -> Surface:
    """In its own frame, with flat faces."""
    count = len(piece.corners)
    colour = (*((channel / 255) ** _GAMMA for channel in piece.colour), 1)
    return Surface(
        name=piece.name,
        positions=piece.corners.reshape(-1, 3),
        triangles=np.arange(3 * count).reshape(-1, 3),
        materials=[Material(piece.kind, colour)],
        triangle_materials=np.zeros(count, int),
        nodes=np.full((3 * count, 1), -1),
        weights=np.ones((3 * count, 1)),
        skinned=False,
        normals=quat.unit(face_normals(piece.corners)).repeat(3, 0),
    )


def merged(surfaces: Sequence[Surface], node_count: int) -> Skin | None:
    """Surfaces as one skin, with their vertices and triangles in the same order."""
    if not surfaces:
        return None
    influences = max(surface.nodes.shape[1] for surface in surfaces)
    paddings = [((0, 0), (0, influences - surface.nodes.shape[1])) for surface in surfaces]
    firsts = np.cumsum([0, *(len(surface.positions) for surface in surfaces[:-1])])
    return Skin(
        np.concatenate([surface.positions for surface in surfaces]),
        np.concatenate([surface.triangles + first for surface, first in zip(surfaces, firsts, strict=True)]),
        np.concatenate([np.pad(surface.nodes, pad, "edge") for surface, pad in zip(surfaces, paddings, strict=True)]),
        np.concatenate([np.pad(surface.weights, pad) for surface, pad in zip(surfaces, paddings, strict=True)]),
        node_count,
    )
