"""A user's character, and our motion as keys on its own nodes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import sitter_on
from omnimotion_characters.formats import face_rigs, surfaces
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.rig_keys import Keyer
from omnimotion_characters.formats.scene_graph import Graph, nearest_orthogonal, world_matrices
from omnimotion_characters.formats.surfaces import Surface
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.retargeting import followers, rig_joints, skin_check
from omnimotion_characters.retargeting.animation import Poses, Skeleton, leg_length
from omnimotion_characters.retargeting.bulk import Flesh
from omnimotion_characters.retargeting.followers import NONE
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.onto_rig import Humanoid, Planting
from omnimotion_characters.retargeting.placing import SAMPLED_FRAMES
from omnimotion_characters.retargeting.rig_tree import nearest_ancestors
from omnimotion_characters.retargeting.root_motion import root_course
from omnimotion_characters.retargeting.skin import Skin
from omnimotion_motion import overlays
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Miss, Motion, worst_of_each
from omnimotion_motion.skeleton import JOINT, REST

_ROOT_BONE = re.compile(r"(^|[^a-z])root(bone|joint)?$", re.IGNORECASE)
_FRAMES_TO_FIND_JOINTS = SAMPLED_FRAMES // 8


class Rig:
    """A character, measured once.

    Args:
        example: Some motion of its own.
    """

    def __init__(self, file: Input, graph: Graph, example: Poses | None) -> None:
        self.file = file
        self.graph = graph
        graph.check_present()
        self._at_rest = Poses.of_matrices(graph.placed[None])
        skeleton = Skeleton(tuple(graph.names), tuple(graph.parents), self._at_rest, graph.roles)
        skin = surfaces.merged([surface for surface in graph.surfaces if surface.skinned], len(graph.names))
        is_misbound = skin is not None and not skin.lies_on(self._at_rest.positions[0])
        skin = None if is_misbound else skin
        choice = _choose_joints(skeleton, example, skin, graph.up, file.hints)
        found = choice.found
        for node in found.values():
            if not np.linalg.cond(graph.placed[node, :3, :3]) < 1e9:
                raise OmniMotionError(f'its joint "{graph.names[node][:60]}" is scaled flat, so it cannot be turned')
        metre = leg_length(self._at_rest.in_our_order(found).positions) / leg_length(REST)
        # A BVH file and a character of rigid pieces had no constraints, so their own trees are right.
        is_literal = graph.metres is None or (bool(graph.surfaces) and skin is None)
        groups = range(len(graph.names)) if is_literal else graph.groups
        self.following = followers.follow(skeleton, choice, skin, groups, metre, file.hints.follow)
        flesh = None if is_misbound else self._flesh()
        self.humanoid = Humanoid(
            found, _as_bound(graph), self._at_rest, example, graph.up, file.hints, flesh, sitter_on
        )
        self.size = float(metre * graph.metres) if graph.metres else 1.0
        """How many times as long as ours its legs are. A file with no unit is taken to be our size."""
        self.joints = {graph.names[node]: joint for joint, node in found.items()}
        """Our joints, by its names for them."""
        self._root = self._root_bone(skeleton, skin)
        self._keyer = Keyer(graph, found, self.following, self._root, metre)
        self._nodes = self._written_nodes(skeleton)
        self._groups = self._group_nodes(skeleton, skin)
        self.joints_done_by_shapes = face_rigs.joints_done_by_shapes(graph, found)
        self._prepared: dict[Any, Any] = {}
        self.skin = skin
        """Its skinned meshes as one, if they can be read."""

    def check_skin(self) -> None:
        """Refuse a character whose skin would be torn or left behind."""
        if self.skin is None:
            return
        names = self.graph.names
        (moves,) = self.moves(self.clip(skin_check.trial_motion(), "", "none"), slice(1))
        left_alone = {node for node, name in enumerate(names) if self.file.hints.follow.get(name, "") is None}
        below = np.flatnonzero(np.array(nearest_ancestors(self.graph.parents, left_alone)) >= 0)
        staying = left_alone | set(below.tolist())
        trial = skin_check.Trial(moves, self._at_rest.positions[0], self.humanoid.found)
        skin_check.check(self.skin, trial, names, self.humanoid.scale, staying)

    @property
    def keyed_nodes(self) -> list[int]:
        return self._keyer.nodes

    def _root_bone(self, skeleton: Skeleton, skin: Skin | None) -> int | None:
        """The node above the hips that is named as a root, or else one that has skin, which must not stay behind."""
        above = skeleton.ancestry(self.humanoid.found[0])[-2::-1]
        free = [node for node in above if self.following.drivers[node] == NONE]
        named = [node for node in free if _ROOT_BONE.search(skeleton.names[node])]
        skinned = [
            node for node in free if skin and skin.skinned[node] and skeleton.names[node] not in self.file.hints.follow
        ]
        return min([*named[:1], *skinned], default=None)

    def _written_nodes(self, skeleton: Skeleton) -> list[int]:
        """Each tree of nodes that moves or has skin, the hips' first. An FBX file's own root is none of them."""
        skinned = (np.unique(surface.nodes).tolist() for surface in self.graph.surfaces if surface.skinned)
        needed = set(self._keyer.nodes).union(*skinned)
        has_own_root = bool(self.graph.fbx_nodes)
        tops = dict.fromkeys(
            skeleton.ancestry(node)[has_own_root]
            for node in (self.humanoid.found[0], *sorted(needed))
            if node or not has_own_root
        )
        return [node for top in tops for node in (top, *skeleton.below(top))]

    def _group_nodes(self, skeleton: Skeleton, skin: Skin | None) -> set[int]:
        """The nodes that are not bones. A glTF skin may list its armature, which as a bone could not mirror."""
        groups = set(self.graph.groups)
        if skin and not self.graph.fbx_nodes:
            for node in skeleton.ancestry(self.humanoid.found[0]):
                if skin.skinned[node] or node in self._keyer.nodes:
                    break
                groups.add(node)
                if len(skeleton.children[node]) > 1:  # Below a fork, another would part the bones into two armatures.
                    break
        return groups - {*self.humanoid.found.values()}

    def _flesh(self) -> Flesh | None:
        skin = surfaces.merged(self.surfaces, len(self.graph.names))
        if skin is None:
            return None
        owners = skin.nodes[:, 0]
        rigid = np.concatenate([np.full(len(surface.positions), not surface.skinned) for surface in self.surfaces])
        joints = self.following.drivers[owners]
        # Hair, skirts and tails are for an engine's physics to move, and a held thing is not the hand.
        own = (joints != NONE) & ~self.following.dangling[owners] & ~(rigid & ~rigid.all() & (joints != JOINT["head"]))
        influences = self.following.drivers[skin.nodes[own]]
        influences = np.where(influences == NONE, influences[:, :1], influences)
        return Flesh(skin.vertices[own], joints[own], skin.areas[own], influences, skin.weights[own])

    @property
    def surfaces(self) -> Sequence[Surface]:
        """Its meshes, without any scenery in its file."""
        drivers = np.append(self.following.drivers, NONE)
        return [surface for surface in self.graph.surfaces if (drivers[surface.nodes[:, 0]] != NONE).any()]

    @property
    def joints_at_rest(self) -> Poses:
        return self._at_rest.in_our_order(self.humanoid.found)

    def misses(self, motion: Motion) -> tuple[Miss, ...]:
        """The goals that a motion does not meet on this body."""
        return self.with_missed_gazes(self.humanoid.misses(motion, self.size), motion)

    def with_missed_gazes(self, missed: tuple[Miss, ...], motion: Motion) -> tuple[Miss, ...]:
        """If its eyes cannot move, its head alone must hold each gaze."""
        if not motion.gazes or face_rigs.moves_its_eyes(self.graph, self.humanoid.found):
            return missed
        return worst_of_each([*missed, *overlays.misses_without_eyes(motion)])

    def tracks(self, motion: Motion, name: str, planting: Planting = "whole") -> Tracks:
        """With keys for every node."""
        return self.clip(motion, name, planting).filled()

    def clip(self, motion: Motion, name: str, planting: Planting = "whole", with_shapes: bool = True) -> Tracks:
        """With keys only for the nodes that move against their parents.

        Args:
            with_shapes: Whether its shapes will be driven too. If not, its bones do all that they can of the face.
        """
        graph = self.graph
        humanoid = self.humanoid
        poses = humanoid.pose(face_rigs.at_rest(motion, self.joints_done_by_shapes if with_shapes else []), planting)
        turns = quat.multiply(poses.rotations, quat.inverse(self.joints_at_rest.rotations))
        root_turns, root_places = self._root_track(
            motion, poses.positions[:, 0], whole=planting in ("whole", "matching")
        )
        keys, moved = self._keyer.keys(
            np.concatenate([turns, root_turns[:, None]], 1), np.concatenate([poses.positions, root_places[:, None]], 1)
        )
        order = {node: place for place, node in enumerate(self._nodes)}
        return Tracks(
            name=name,
            fps=motion.fps,
            names=[graph.names[node] for node in order],
            parents=[order.get(graph.parents[node], -1) for node in order],
            rest=graph.rest[self._nodes],
            keys=keys,
            keyed=[order[node] for node in self._keyer.nodes],
            moved=[order[node] for node in moved],
            up=humanoid.up,
            metres=graph.metres or 1 / humanoid.scale,
            groups={order[node] for node in self._groups if node in order},
            rig=self.file,
            places=self._nodes,
            graph=graph,
            contacts=motion.contacts,
            face=motion.shown_face(),
            props={name: track.scaled(self.size) for name, track in humanoid.props(motion, poses).items()},
            prepared=self._prepared,
            to_scene=humanoid.to_scene,
        )

    def moves(self, clip: Tracks, frames: slice) -> ndarray:
        """(frames, nodes, 4, 4): how each node of the graph goes from rest when a clip's keys are played."""
        played = world_matrices(clip.filled(frames).keys, clip.parents, {})
        from_rest = clip.once(lambda _: np.linalg.pinv(world_matrices(clip.rest[None], clip.parents, {})[0]))
        moves = np.tile(np.eye(4), (len(played), len(self.graph.names), 1, 1))
        moves[:, clip.places] = played @ from_rest
        return moves

    def _root_track(self, motion: Motion, hips: ndarray, *, whole: bool) -> tuple[ndarray, ndarray]:
        """Engines take a character's travel from its root bone, and want it smooth and on the ground."""
        if self._root is None:
            return quat.identity(motion.frames), np.zeros_like(hips)
        up = self.humanoid.up
        headings, track = root_course(motion, hips, whole=whole)
        places = track + ((self._at_rest.positions[0, self._root] - track) @ up)[:, None] * up
        return quat.about(up, headings), places


def _choose_joints(
    skeleton: Skeleton, example: Poses | None, skin: Skin | None, up: ndarray | None, hints: Hints
) -> rig_joints.Choice:
    positions = skeleton.rest.positions
    if example is not None:
        positions = np.concatenate([positions, example.thinned(_FRAMES_TO_FIND_JOINTS).positions])
    return rig_joints.choose(skeleton, positions, skin, up if hints.up_axis is None else hints.up_axis, hints.joints)


def _as_bound(graph: Graph) -> Poses:
    """The rest pose where its skin was bound, which is upright even if it was saved lying down."""
    axes = nearest_orthogonal(graph.bind_to_scene[:3, :3])
    axes[:, 0] *= np.linalg.det(axes)  # The scene's handedness is kept.
    to_bind = np.eye(4)
    to_bind[:3, :3] = axes.T
    to_bind[:3, 3] = -axes.T @ graph.bind_to_scene[:3, 3]
    return Poses.of_matrices((to_bind @ graph.placed)[None])
