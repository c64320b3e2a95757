"""A user's character, and our motion as keys on its own nodes."""

import re

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import (
    ROTATION,
    SCALE,
    TRANSLATION,
    Graph,
    local_matrices,
    world_matrices,
)
from omnimotion_characters.formats.tracks import Tracks, jaw_opening
from omnimotion_characters.retargeting.animation import Poses
from omnimotion_characters.retargeting.onto_rig import Humanoid, Planting
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.skeleton import JOINT
from omnimotion_motion.transforms import headings

_ROOT_BONE = re.compile(r"(^|[^a-z])root(bone|joint)?$", re.IGNORECASE)


class Rig:
    def __init__(self, file: Input, graph: Graph, example: Poses | None) -> None:
        self.file, self._graph, self._rest = file, graph, graph.rest_transforms()
        skeleton = graph.skeleton()
        self.placed = world_matrices(self._rest[None], graph.parents, {})[0]
        """(nodes, 4, 4): at rest, in its scene."""
        self._at_rest = Poses.of_matrices(self.placed[None])
        self.humanoid = Humanoid(skeleton, self._at_rest, example, graph.up, file.hints)
        self._ours = {node: joint for joint, node in self.humanoid.found.items()}
        for node in self._ours:
            if not np.linalg.cond(self.placed[node, :3, :3]) < 1e9:
                raise OmniMotionError(f'its joint "{graph.names[node][:60]}" is scaled flat, so it cannot be turned')
        # An FBX file's own root is no node of the character's, and neither are its cameras and lights.
        above = [node for node in skeleton.ancestry(self.humanoid.found[0]) if graph.names[node]]
        self._nodes = [above[0], *skeleton.below(above[0])]
        self._root = next((node for node in above[-2::-1] if _ROOT_BONE.search(graph.names[node])), None)
        self.size = float(self.humanoid.scale * graph.metres) if graph.metres else 1.0
        """How many times as long as ours its legs are. A file with no unit is taken to be our size."""
        self.joints = {graph.names[node]: joint for node, joint in self._ours.items()}
        """Our joints, by its names for them."""

    @property
    def joints_at_rest(self) -> Poses:
        return self._at_rest.in_our_order(self.humanoid.found)

    @property
    def drivers(self) -> ndarray:
        """For each node, the joint of ours that carries it."""
        drivers = np.zeros(len(self.placed), int)
        for node, parent in enumerate(self._graph.parents):
            drivers[node] = self._ours.get(node, drivers[max(parent, 0)])
        return drivers

    def misses(self, motion: Motion) -> tuple[Miss, ...]:
        """The goals that a motion does not meet on this body."""
        return self.humanoid.misses(motion, self.size)

    def tracks(self, motion: Motion, name: str, planting: Planting = "whole") -> Tracks:
        graph, humanoid = self._graph, self.humanoid
        poses, at_rest = humanoid.pose(motion, planting), self._at_rest
        turns = {
            node: quat.multiply(poses.rotations[:, joint], quat.inverse(at_rest.rotations[0, node]))
            for node, joint in self._ours.items()
        }
        places = {node: poses.positions[:, joint] for node, joint in self._ours.items()}
        if self._root is not None:
            # Engines take a character's travel from its root bone, and want it smooth and on the ground.
            track = signals.smooth(poses.positions[:, 0], 0.15 * motion.fps)
            places[self._root] = (
                track + ((at_rest.positions[0, self._root] - track) @ humanoid.up)[:, None] * humanoid.up
            )
            turns[self._root] = quat.about(humanoid.up, signals.smooth(headings(motion), 0.15 * motion.fps))

        keys, local = np.tile(self._rest, (motion.frames, 1, 1)), local_matrices(self._rest)
        world, moved = {-1: np.eye(4)[None]}, []
        for node, parent in enumerate(graph.parents):
            world[node] = world[parent] @ local[node]
            if node not in turns:
                continue
            world[node] = np.broadcast_to(world[node], (motion.frames, 4, 4)).copy()
            undo = np.linalg.inv(world[parent][:, :3, :3])
            world[node][:, :3, :3] = quat.to_matrix(turns[node]) @ self.placed[node, :3, :3]
            keys[:, node, ROTATION] = quat.from_matrix(undo @ world[node][:, :3, :3] / self._rest[node, SCALE])
            # Only a joint that its parent does not carry to its place gets translation keys: a root, an IK foot.
            if (
                node in (self._root, humanoid.found[0])
                or quat.length(world[node][:, :3, 3] - places[node]).max() > 2e-3 * humanoid.scale
            ):
                world[node][:, :3, 3] = places[node]
                keys[:, node, TRANSLATION] = np.einsum(
                    "fij,fj->fi", np.broadcast_to(undo, (motion.frames, 3, 3)), places[node] - world[parent][:, :3, 3]
                )
                moved.append(node)
        order = {node: place for place, node in enumerate(self._nodes)}
        return Tracks(
            name=name,
            fps=motion.fps,
            names=[graph.names[node] for node in order],
            parents=[order.get(graph.parents[node], -1) for node in order],
            rest=self._rest[self._nodes],
            keys=keys[:, self._nodes],
            moved=[order[node] for node in moved if node in order],
            up=humanoid.up,
            metres=graph.metres or 1 / humanoid.scale,
            groups=[order[node] for node in graph.groups if node in order and node not in self._ours],
            rig=self.file,
            places=self._nodes,
            contacts=motion.contacts,
            jaw_open=None if JOINT["jaw"] in humanoid.found else jaw_opening(motion),
        )
