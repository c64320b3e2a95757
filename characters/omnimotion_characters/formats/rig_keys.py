"""Turn poses of our joints into keys on the nodes of a rig."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.scene_graph import (
    ROTATION,
    TRANSLATION,
    Graph,
    local_matrices,
    nearest_orthogonal,
)
from omnimotion_characters.retargeting.followers import NONE, Following
from omnimotion_characters.retargeting.rig_tree import nearest_ancestors
from omnimotion_characters.retargeting.skin import transformed
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT_COUNT, LIMB_BONES, PARENTS, nearest_among

ROOT = JOINT_COUNT
"""The root bone is driven as one more joint, after ours."""
_STILL = JOINT_COUNT + 1
_OUT_OF_PLACE = 2e-3
"""In our metres. A node that its parent carries this near to its place gets no translation keys."""
_KEYS_AT_ONCE = 200_000
_SHARED_ROLL_RADIANS = 2.4
"""A larger roll is shared less and less, since at half a turn it could as well be the other way round."""
_LEAST_ROLL_SIZE = 0.3
"""Likewise for a limb that points nearly opposite to its rest, whose roll is undefined."""


class Keyer:
    """
    Args:
        found: Our joints, each with its node.
        root: The node that carries the travel, if one does.
        metre: How many of the rig's units stand for one of our metres.
    """

    def __init__(
        self, graph: Graph, found: dict[int, int], following: Following, root: int | None, metre: float
    ) -> None:
        self._graph = graph
        self._found = found
        self._metre = metre
        self._twists = following.twists
        drivers = following.drivers.copy()
        if root is not None:
            drivers[root] = ROOT
        own = {*found.values(), *following.twists, *following.snapped, root}
        carried_by = {-1: _STILL}
        self.nodes: list[int] = []
        """Those that get keys: the ones that their parents do not already carry in the right way."""
        for node, parent in enumerate(graph.parents):
            carried_by[node] = carried_by[parent] if drivers[node] == NONE else drivers[node]
            if node in own or carried_by[node] != carried_by[parent]:
                self.nodes.append(node)
        self._drivers = drivers[self.nodes]
        self._columns = {node: column for column, node in enumerate(self.nodes)}
        keyed_above = nearest_ancestors(graph.parents, self._columns)
        self._carriers = np.array([self._columns.get(keyed_above[node], -1) for node in self.nodes])
        self._always_moved = np.isin(self.nodes, [found[0], -1 if root is None else root])

        rest = graph.placed[:, :3, 3]
        pivots = found | ({} if root is None else {ROOT: root})
        self._from_joints = rest[self.nodes] - rest[[pivots[driver] for driver in self._drivers]]
        self._from_joints[np.isin(self.nodes, list(following.snapped))] = 0
        parents = np.concatenate([graph.placed, np.eye(4)[None]])[[graph.parents[node] for node in self.nodes]]
        carriers = np.concatenate([rest[self.nodes], np.zeros((1, 3))])[self._carriers]
        self._to_parents = parents[:, :3, 3] - carriers
        self._into_parents = np.linalg.pinv(parents[:, :3, :3])
        axes = nearest_orthogonal(parents[:, :3, :3])
        # A rotation's axis is not turned round by a mirror, as a direction is.
        self._parent_axes = axes * np.linalg.det(axes)[:, None, None]
        stretches = np.linalg.svd(parents[:, :3, :3], compute_uv=False)
        self._sheared = bool((stretches[:, 0] > 1.001 * stretches[:, 2]).any())
        self._parent_sizes = stretches.mean(1)

    def keys(self, turns: ndarray, places: ndarray) -> tuple[ndarray, list[int]]:
        """(frames, nodes, 10) local transforms, and the nodes whose translations change.

        Args:
            turns: (frames, 56, 4), the world rotations from rest of our joints and of ``ROOT``.
            places: (frames, 56, 3).
        """
        rest = self._graph.rest[self.nodes]
        keys = np.tile(rest.astype(np.float32), (len(turns), 1, 1))
        strays = np.zeros(len(self.nodes))
        step = max(_KEYS_AT_ONCE // len(self.nodes), 1)
        for first in range(0, len(turns), step):
            frames = slice(first, first + step)
            self._fill(keys[frames], turns[frames], places[frames])
            strays = np.maximum(strays, quat.length(keys[frames, :, TRANSLATION] - rest[:, TRANSLATION]).max(0))
        moved = self._always_moved | (strays * self._parent_sizes > _OUT_OF_PLACE * self._metre)
        keys[:, ~moved, TRANSLATION] = rest[~moved, TRANSLATION]
        return keys, [node for node, moves in zip(self.nodes, moved, strict=True) if moves]

    def _fill(self, keys: ndarray, turns: ndarray, places: ndarray) -> None:
        # The last column stands for the scene, which carries the nodes that no other does.
        node_turns = np.concatenate([turns[:, self._drivers], quat.identity(len(turns), 1)], 1)
        node_places = np.zeros((*node_turns.shape[:2], 3))
        node_places[:, :-1] = places[:, self._drivers]
        aside = np.flatnonzero(self._from_joints.any(1))
        node_places[:, aside] += quat.rotate(node_turns[:, aside], self._from_joints[aside])
        self._add_twists(node_turns, turns)

        undo = quat.inverse(node_turns[:, self._carriers])
        relative = quat.multiply(undo, node_turns[:, :-1])
        relative[..., :3] = (relative[..., :3].swapaxes(0, 1) @ self._parent_axes).swapaxes(0, 1)
        keys[..., ROTATION] = quat.multiply(relative, self._graph.rest[self.nodes, ROTATION])
        from_parents = quat.rotate(undo, node_places[:, :-1] - node_places[:, self._carriers]) - self._to_parents
        keys[..., TRANSLATION] = (from_parents.swapaxes(0, 1) @ self._into_parents.mT).swapaxes(0, 1)
        if self._sheared:
            self._place_under_shear(keys, node_places)

    def _add_twists(self, node_turns: ndarray, turns: ndarray) -> None:
        rest = self._graph.placed[:, :3, 3]
        for node, share in self._twists.items():
            column = self._columns[node]
            joint = int(self._drivers[column])
            end = LIMB_BONES[joint]
            axis = quat.unit(rest[self._found[end]] - rest[self._found[joint]])
            if end in LIMB_BONES:
                radians = -_roll(turns[:, nearest_among(PARENTS[joint], set(self._found))], turns[:, joint], axis)
            else:
                radians = _roll(turns[:, joint], turns[:, end], axis)
            node_turns[:, column] = quat.multiply(node_turns[:, column], quat.about(axis, share * radians))

    def _place_under_shear(self, keys: ndarray, node_places: ndarray) -> None:
        """Under an uneven scale a parent does not turn rigidly, so a joint is placed from where its parent is."""
        graph = self._graph
        needed = set(self.nodes)
        for node in reversed(range(len(graph.parents))):
            needed |= {graph.parents[node]} if node in needed else set()
        world = {-1: np.eye(4)}
        for node in sorted(needed - {-1}):
            above = world[graph.parents[node]]
            column = self._columns.get(node)
            if column is not None:
                keys[:, column, TRANSLATION] = transformed(np.linalg.pinv(above), node_places[:, column])
            world[node] = above @ local_matrices(graph.rest[node] if column is None else keys[:, column])


def _roll(above: ndarray, below: ndarray, axis: ndarray) -> ndarray:
    """The (frames,) radians by which one turn goes further than another about an axis of the rest pose."""
    relative = quat.multiply(quat.inverse(above), below)
    sine = relative[:, :3] @ axis * np.where(relative[:, 3] < 0, -1, 1)
    cosine = np.abs(relative[:, 3])
    radians = 2 * np.arctan2(sine, cosine)
    fading = np.minimum(
        (np.pi - np.abs(radians)) / (np.pi - _SHARED_ROLL_RADIANS), np.hypot(sine, cosine) / _LEAST_ROLL_SIZE
    )
    return radians * np.minimum(fading, 1)
