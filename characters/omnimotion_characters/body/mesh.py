"""Load and pose the built-in body, which ``scripts/bake_body.py`` made."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.seating import Sitter
from omnimotion_motion.skeleton import REST


@dataclass(frozen=True)
class Mesh:
    positions: ndarray
    """(vertices, 3), at rest."""
    triangles: ndarray
    joints: ndarray
    weights: ndarray
    """(vertices, 4) each, as bytes; a vertex's weights add up to 255."""

    @cached_property
    def normals(self) -> ndarray:
        return vertex_normals(self.positions, self.triangles)

    def posed(self, world_rotations: ndarray, joint_positions: ndarray) -> ndarray:
        """The vertices for one frame's (55, 4) rotations and (55, 3) positions."""
        carried = quat.rotate(world_rotations[self.joints], self.positions[:, None] - REST[self.joints])
        return np.einsum("vj,vji->vi", self.weights / np.float32(255), carried + joint_positions[self.joints])


def vertex_normals(positions: ndarray, triangles: ndarray) -> ndarray:
    summed = np.zeros_like(positions)
    np.add.at(summed, triangles, face_normals(positions[triangles])[:, None])
    return quat.unit(summed)


def face_normals(corners: ndarray) -> ndarray:
    """(triangles, 3, 3) to (triangles, 3), each twice as long as its triangle is large."""
    return quat.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


@cache
def load(detail: Literal["full", "coarse"]) -> Mesh:
    with np.load(Path(__file__).with_name(f"{detail}.npz")) as stored:
        return Mesh(**stored)


def sitter_on(rest: ndarray) -> Sitter:
    """The mannequin's skin, on joints of any proportions."""
    mesh = load("full")
    strongest = np.argsort(-mesh.weights.astype(int), 1)
    joints, weights = (np.take_along_axis(values, strongest, 1) for values in (mesh.joints.astype(int), mesh.weights))
    return Sitter(rest, mesh.positions[:, None] - REST[joints], joints, weights / 255)


@cache
def sitter() -> Sitter:
    return sitter_on(REST)
