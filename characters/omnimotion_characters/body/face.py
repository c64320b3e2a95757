"""The built-in body with a face that moves: ARKit's shapes, eyes, teeth and colours, from ``scripts/bake_face.py``."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_motion.skeleton import JOINT, PARTS

FILE = Path(__file__).with_name("face.npz")
OFFSET_METRES = 2e-5
"""The step in which shapes are stored."""


@dataclass(frozen=True)
class Shape:
    vertices: ndarray
    """Those that it moves, in rising order."""
    offsets: ndarray
    """(those vertices, 3) metres."""


@dataclass(frozen=True)
class FacedBody:
    mesh: mesh.Mesh
    """Its jaw and eyes are moved by the shapes, so no vertex follows their joints."""
    colours: ndarray
    """(vertices, 3) bytes, linear."""
    shapes: list[Shape]
    """In the order of ``FACE_SHAPES``."""

    def shaped(self, weights: ndarray) -> ndarray:
        """The vertices at rest, for one frame's (52,) weights."""
        positions = self.mesh.positions.copy()
        for column in np.flatnonzero(weights):
            positions[self.shapes[column].vertices] += weights[column] * self.shapes[column].offsets
        return positions


def _on_the_head(joints: ndarray, weights: ndarray) -> tuple[ndarray, ndarray]:
    """Give the head what the jaw and eyes carried. A vertex may name a joint only once."""
    of_head = np.isin(joints, [JOINT["head"], *PARTS["face"]])
    first = of_head & (of_head.cumsum(1) == 1)
    total = (weights * of_head).sum(1, keepdims=True)
    merged_joints = joints * ~of_head + JOINT["head"] * first
    merged_weights = weights * ~of_head + total * first
    return merged_joints.astype(np.uint8), merged_weights.astype(np.uint8)


@cache
def load() -> FacedBody:
    body = mesh.load("full")
    with np.load(FILE) as stored:
        added = stored["added_positions"]
        joints, weights = _on_the_head(body.joints, body.weights)
        first_slot = np.tile(np.array([1, 0, 0, 0], np.uint8), (len(added), 1))
        whole = mesh.Mesh(
            positions=np.concatenate([body.positions, added]),
            triangles=np.concatenate([body.triangles, stored["added_triangles"]]),
            joints=np.concatenate([joints, first_slot * JOINT["head"]]),
            weights=np.concatenate([weights, first_slot * 255]),
        )
        vertices = np.split(stored["shape_vertices"], stored["shape_starts"])
        offsets = np.split(stored["shape_offsets"] * np.float32(OFFSET_METRES), stored["shape_starts"])
        return FacedBody(whole, stored["colours"], list(map(Shape, vertices, offsets)))
