"""A character's skin at rest, and how much of it each bone carries."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat

_LEAST_WEIGHT = 0.02
"""Smaller weights are what painting leaves behind, and say nothing of where a bone's skin is."""
_MOSTLY = 0.35
_FURTHEST_FROM_BONE = 0.3
"""As a share of the skeleton's size."""


@dataclass(frozen=True, eq=False)
class Skin:
    vertices: ndarray
    """(vertices, 3), in the scene's axes and units."""
    triangles: ndarray
    nodes: ndarray
    weights: ndarray
    """(vertices, influences) each. The strongest is first, and a vertex's weights add up to one."""
    node_count: int

    @cached_property
    def areas(self) -> ndarray:
        """(vertices,): the share of the surface that each stands for, so that a dense face outweighs no torso."""
        first, second, third = self.vertices[self.triangles.T]
        sizes = quat.length(quat.cross(second - first, third - first)) / 6
        return np.bincount(self.triangles.ravel(), sizes.repeat(3), len(self.vertices))

    def _summed(self, values: ndarray) -> ndarray:
        """(vertices,) to (nodes,), weighted by area and by each node's influence."""
        shares = np.where(self.weights > _LEAST_WEIGHT, self.weights, 0) * (self.areas * values)[:, None]
        return np.bincount(self.nodes.ravel(), shares.ravel(), self.node_count)

    @cached_property
    def node_areas(self) -> ndarray:
        return self._summed(np.ones(len(self.vertices)))

    @cached_property
    def skinned(self) -> ndarray:
        """(nodes,) bool."""
        return self.node_areas > 0

    def _means(self, columns: ndarray) -> ndarray:
        totals = np.stack([self._summed(column) for column in columns.T], -1)
        return totals / np.where(self.skinned, self.node_areas, 1)[:, None]

    @cached_property
    def centres(self) -> ndarray:
        """(nodes, 3): the middle of each node's skin, or zero."""
        return self._means(self.vertices)

    def spreads(self, direction: ndarray) -> ndarray:
        """(nodes,): the standard deviation of each node's skin along a unit direction."""
        squares = self._means((self.vertices @ direction)[:, None] ** 2)[:, 0]
        return np.sqrt(np.maximum(squares - (self.centres @ direction) ** 2, 0))

    def extents(self, direction: ndarray) -> ndarray:
        """(nodes,): how far the skin that each node mostly carries reaches along a unit direction."""
        vertices, columns = np.nonzero(self.weights > _MOSTLY)
        along = self.vertices[vertices] @ direction
        lowest, highest = np.full((2, self.node_count), [[np.inf], [-np.inf]])
        np.minimum.at(lowest, self.nodes[vertices, columns], along)
        np.maximum.at(highest, self.nodes[vertices, columns], along)
        return np.maximum(highest - lowest, 0)

    def lies_on(self, positions: ndarray) -> bool:
        """Whether it is where its (nodes, 3) bones are. One that is bound wrongly says nothing about them."""
        if not self.skinned.any():
            return False
        gaps = quat.length(self.centres - positions)[self.skinned]
        return bool(np.median(gaps) <= _FURTHEST_FROM_BONE * np.ptp(positions[self.skinned], axis=0).max())

    def pooled(self, owners: ndarray) -> "Skin":
        """With each node's skin given to its (nodes,) owner."""
        return replace(self, nodes=owners[self.nodes])

    def posed(self, moves: ndarray) -> ndarray:
        """The vertices, once each node has made its (nodes, 4, 4) move from rest."""
        return transformed(blended(moves, self.nodes, self.weights), self.vertices)


def blended(matrices: ndarray, nodes: ndarray, weights: ndarray) -> ndarray:
    """Linear blend skinning's (vertices, 3, 4) matrix for each vertex."""
    total = np.zeros((len(nodes), 3, 4))
    for column in range(nodes.shape[1]):
        total += weights[:, column, None, None] * matrices[nodes[:, column], :3]
    return total


def transformed(matrices: ndarray, points: ndarray) -> ndarray:
    """Apply (..., 3 or 4, 4) matrices to (..., 3) points."""
    return np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]


def nearest_on_segments(points: ndarray, starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray]:
    """(points, segments) each: the distance, and how far along the segment's line the point lies, with its end as 1."""
    along = ends - starts
    from_starts = points[:, None] - starts
    shares = quat.dot(from_starts, along) / np.maximum(quat.dot(along, along), 1e-18)
    return quat.length(from_starts - shares.clip(0, 1)[..., None] * along), shares
