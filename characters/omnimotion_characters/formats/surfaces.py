"""A character's meshes and materials, in one form for every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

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


@dataclass(frozen=True, eq=False)
class Finish:
    """How a thing's triangles look, apart from where they are. The last three have a row for each corner."""

    materials: Sequence[Material]
    triangle_materials: ndarray
    normals: ndarray
    uvs: ndarray | None = None
    colours: ndarray | None = None

    @classmethod
    def of(cls, surfaces: Sequence[Surface]) -> "Finish":
        """For their triangles, one surface after another."""

        def at_corners(layers: list[ndarray | None], default: tuple[int, ...]) -> ndarray | None:
            if all(layer is None for layer in layers):
                return None
            rows = [
                np.tile(default, (surface.triangles.size, 1)) if layer is None else layer[surface.triangles.ravel()]
                for surface, layer in zip(surfaces, layers, strict=True)
            ]
            return np.concatenate(rows).astype(np.float32)

        materials, triangle_materials = materials_of(surfaces)
        normals = [
            _flat_normals(own.positions[own.triangles]) if own.normals is None else own.normals[own.triangles.ravel()]
            for own in surfaces
        ]
        uvs = at_corners([surface.uvs for surface in surfaces], (0, 0))
        colours = at_corners([surface.colours for surface in surfaces], (1, 1, 1, 1))
        return cls(materials, triangle_materials, np.concatenate(normals), uvs, colours)

    def turned(self, rotation: ndarray) -> "Finish":
        return replace(self, normals=quat.rotate(rotation, self.normals))


def materials_of(surfaces: Sequence[Surface]) -> tuple[list[Material], ndarray]:
    """Each once, and which of them each triangle has."""
    materials = list(dict.fromkeys(material for surface in surfaces for material in surface.materials))
    numbers = [np.array([*map(materials.index, surface.materials)])[surface.triangle_materials] for surface in surfaces]
    return materials, np.concatenate(numbers)


def _flat_normals(corners: ndarray) -> ndarray:
    return quat.unit(face_normals(corners)).repeat(3, 0)


@cache
def _plain_material(kind: str, colour: tuple[int, int, int]) -> Material:
    return Material(kind, (*((channel / 255) ** _GAMMA for channel in colour), 1))


def surface_of(piece: SetPiece) -> Surface:
    """In its own frame. With no finish, it has flat faces and the colour of its kind."""
    count = len(piece.corners)
    plain = [_plain_material(piece.kind, piece.colour)]
    finish = piece.finish or Finish(plain, np.zeros(count, int), _flat_normals(piece.corners))
    return Surface(
        name=piece.name,
        positions=piece.corners.reshape(-1, 3),
        triangles=np.arange(3 * count).reshape(-1, 3),
        materials=finish.materials,
        triangle_materials=finish.triangle_materials,
        nodes=np.full((3 * count, 1), -1),
        weights=np.ones((3 * count, 1)),
        skinned=False,
        normals=finish.normals,
        uvs=finish.uvs,
        colours=finish.colours,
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
