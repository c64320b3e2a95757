"""Decide which of our joints carries each of a rig's other bones.

Files do not hold constraints, so a bone that followed another in its author's program comes to us hanging from
something else. It follows the limb that it lies along. A bone that lies along none, as hair does, goes with its parent.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import rig_tree
from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_characters.retargeting.hints import nearest
from omnimotion_characters.retargeting.joint_finder import parse_name
from omnimotion_characters.retargeting.rig_joints import Choice
from omnimotion_characters.retargeting.skin import Skin, nearest_on_segments
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, PARENTS, both, nearest_among

NONE = -1
# Lengths are in metres on a body of our size.
_ON_THE_BONE, _ON_THE_BONE_SHARE = 0.012, 0.08
"""How far beside a limb's axis a bone may start, or that share of the limb's length if it is more."""
_AT_THE_JOINT, _NEAR_THE_JOINT = 0.004, 0.04
"""How far from a joint its copy may be: in the same skeleton, and in another that was fitted to the same body."""
_THICKEST_LIMB = 0.2
_CLEARLY_NEARER = 0.1
"""By this share of its length must another limb be nearer to a bone's skin than its parent's limb is."""
_COPY_MARGIN = 0.1
"""Likewise, in metres, for a copy's skin to belong to another limb than the one that starts where it does."""
_HEAD_LENGTH, _TIP_SHARE = 0.5, 0.4
_FURTHEST_ATTACHMENT, _FURTHEST_LARGE_ATTACHMENT = 0.4, 0.15
_FAR_FROM_SKIN = 0.4
"""As a share of the character's size."""
_BONES_OF_A_BODY = 12
_WHOLE_LIMB = 0.8
"""A bone whose skin covers this much of a limb's length is the limb, or a copy of it."""
_NEXT_PART = 0.1
"""Bones whose skin is nearer together than this share of a limb carry the same part of it."""
_UNREAL_IK = {"ik foot": "ankle", "ik hand": "wrist", "ik hand gun": "wrist"}


@dataclass(frozen=True)
class Following:
    drivers: ndarray
    """(nodes,): the joint of ours that carries each, or ``NONE``."""
    twists: dict[int, float]
    """Twist bones. One on a forearm or a shin takes this share of the roll at its far end, and one on an upper arm or
    a thigh gives back this share of the limb's own."""
    snapped: Collection[int]
    """The nodes that go to their joint's very place, wherever they are at rest."""
    dangling: ndarray
    """(nodes,) bool: those that lie along no limb."""


def _segments(found: dict[int, int], positions: ndarray, metre: float) -> tuple[ndarray, ndarray, ndarray]:
    """The lines that make up the body: each one's joint of ours, its start and its end."""
    at = {joint: positions[node] for joint, node in found.items()}
    above = {joint: nearest_among(PARENTS[joint], set(found)) for joint in found if joint}
    lines = [(parent, at[parent], at[joint]) for joint, parent in above.items()]
    up = quat.unit(at[JOINT["head"]] - at[JOINT["pelvis"]])
    ahead = quat.unit(quat.cross(np.subtract(*(at[joint] for joint in both("hip"))), up))
    for joint in (found.keys() - above.values()) | {JOINT["head"]}:
        bone = at[joint] - at[above[joint]]
        if joint == JOINT["head"]:
            bone = up * _HEAD_LENGTH * metre / _TIP_SHARE
        elif joint in both("ankle") + both("foot"):
            bone = ahead * max(quat.length(bone), 0.3 * metre)
        lines.append((joint, at[joint], at[joint] + _TIP_SHARE * bone))
    joints, starts, ends = map(np.array, zip(*lines, strict=True))
    return joints, starts, ends


class _Lines:
    """How each node lies against the lines that make up the body. The arrays are (nodes, lines).

    Args:
        in_body: (nodes,) bool: which hang from one of the chosen joints.
    """

    def __init__(
        self, skeleton: Skeleton, found: dict[int, int], skin: Skin | None, in_body: ndarray, metre: float
    ) -> None:
        positions = skeleton.rest.positions[0]
        self.joints, starts, ends = _segments(found, positions, metre)
        self._lengths = quat.length(ends - starts)
        self._metre = metre
        head_gaps, _ = nearest_on_segments(positions, starts, ends)
        start_gaps = quat.length(positions[:, None] - starts)
        near_joint = np.minimum(_NEAR_THE_JOINT * metre, self._lengths / 3)
        self.at_joint = start_gaps < np.where(in_body[:, None], _AT_THE_JOINT * metre, near_joint)
        along = head_gaps < np.maximum(_ON_THE_BONE * metre, _ON_THE_BONE_SHARE * self._lengths)
        # A bone with no skin of its own is taken to go the way of the line that starts where it does.
        self._costs = head_gaps - self.at_joint * (
            2 * _CLEARLY_NEARER * self._lengths + _ON_THE_BONE * metre - start_gaps
        )
        if skin:
            skin_gaps, _ = nearest_on_segments(skin.centres, starts, ends)
            self._costs[skin.skinned] = (skin_gaps + head_gaps)[skin.skinned]
            along[skin.skinned] &= (skin_gaps < _THICKEST_LIMB * metre)[skin.skinned]
        else:
            along[in_body] = False
        self.on_line = self.at_joint | along

        # A lone bone at a joint may be a pad on its parent. One in a chain of bones at joints is a copy of the limb.
        at_a_joint = self.at_joint.sum(1) > 0
        leads_to_joint = rig_tree.summed_below(skeleton.parents, at_a_joint) > 1
        self.is_copy = at_a_joint & (leads_to_joint | ~np.isin(skeleton.parents, list(found.values())))
        if skin:
            # So is one beside a limb's bone that has no skin of its own.
            parents = np.array(skeleton.parents)
            bones = [found[joint] for joint in self.joints]
            beside_bare = self.at_joint & (parents[:, None] == parents[bones]) & ~skin.skinned[bones]
            self.is_copy |= skin.skinned & beside_bare[:, np.isin(self.joints, list(LIMB_BONES))].any(1)

    def nearest(self, node: int, lines: ndarray, inherited: int) -> int:
        """The joint of the best of these lines. A copy is presumed to be its joint's, and any other its parent's."""
        if self.is_copy[node]:
            margins = ~np.isin(self.joints, self.joints[self.at_joint[node]]) * _COPY_MARGIN * self._metre
        else:
            margins = (self.joints != inherited) * _CLEARLY_NEARER * self._lengths
        return int(self.joints[lines[(self._costs[node] + margins)[lines].argmin()]])


def follow(
    skeleton: Skeleton,
    choice: Choice,
    skin: Skin | None,
    groups: Collection[int],
    metre: float,
    told: Mapping[str, str | None],
) -> Following:
    """Give every node its joint.

    Args:
        skeleton: At rest in its scene, as the skin is.
        groups: The nodes that only ever go with their parents.
        metre: How many of its units stand for one of our metres.
        told: A mapping file's ``follow``.
    """
    positions = skeleton.rest.positions[0]
    ours = {node: joint for joint, node in choice.found.items()}
    given = _given(skeleton, choice.found, told)
    snapped = _unreal_ik_bones(skeleton, skin, ours.keys() | given.keys())
    above_pelvis = set(skeleton.ancestry(choice.found[0])[:-1]) - ours.keys()
    skinned = skin.skinned if skin else np.zeros(len(positions), bool)
    parents = _parents(skeleton, choice, skin, above_pelvis, given.keys(), metre)
    # With no skin to go by, any bone may carry some.
    bears_skin = rig_tree.summed_below(parents, skin.skinned) > 0 if skin else np.ones(len(positions), bool)
    in_body = np.array(rig_tree.nearest_ancestors(skeleton.parents, ours)) >= 0

    body = _Lines(skeleton, choice.found, skin, in_body, metre)

    drivers = np.full(len(positions), NONE)
    dangles = np.zeros(len(positions), bool)
    for node in rig_tree.top_down(parents):
        parent = parents[node]
        inherited = drivers[parent] if parent >= 0 else NONE
        # A lock of hair that happens to cross an arm stays with its own chain.
        lines = np.flatnonzero(body.at_joint[node] if parent >= 0 and dangles[parent] else body.on_line[node])
        dangles[node] = node not in ours and not len(lines) and (skinned[node] or (parent >= 0 and dangles[parent]))
        drivers[node] = inherited
        if node in ours:
            drivers[node] = ours[node]
        elif node in given or node in snapped:
            drivers[node] = (snapped | given)[node] if given.get(node) != NONE else inherited
        elif node in above_pelvis:
            in_trunk = quat.length(positions[node] - positions[choice.found[0]]) < _THICKEST_LIMB * metre
            drivers[node] = 0 if skinned[node] and in_trunk else inherited
        elif len(lines) and node not in groups and (bears_skin[node] or not in_body[node]):
            drivers[node] = body.nearest(node, lines, inherited)
    if skin:
        copies = set(np.flatnonzero(body.at_joint.any(1) & (drivers != NONE)).tolist()) - ours.keys() - above_pelvis
        hosts = rig_tree.nearest_ancestors(skeleton.parents, copies)
        under_copies = {node: host for node, host in enumerate(hosts) if host >= 0}
        _attach_by_touch(drivers, dangles, parents, skeleton, choice.found, skin, given.keys(), under_copies)
    # A copy of a limb that carries only some of its skin is no twist bone.
    starts_a_limb = body.is_copy & (drivers != drivers[list(skeleton.parents)])
    twists = (
        _twists(choice.found, positions, drivers, body.on_line & ~starts_a_limb[:, None], body.joints, skin)
        if skin
        else {}
    )
    return Following(drivers, twists, snapped.keys(), dangles)


def _given(skeleton: Skeleton, found: dict[int, int], told: Mapping[str, str | None]) -> dict[int, int]:
    for name in told:
        if name not in skeleton.names:
            raise OmniMotionError(f'follow: there is no bone "{name}"{nearest(name, skeleton.names)}')
    joints = {name: NONE if ours is None else nearest_among(JOINT[ours], set(found)) for name, ours in told.items()}
    return {node: joints[name] for node, name in enumerate(skeleton.names) if name in joints}


def _unreal_ik_bones(skeleton: Skeleton, skin: Skin | None, taken: Collection[int]) -> dict[int, int]:
    """Unreal's ``ik_foot_l`` and its kind, each with our joint. ``ik_hand_gun`` goes with the right hand."""
    found = {}
    for node, name in enumerate(skeleton.names):
        side, words = parse_name(name)
        sided = side or words.endswith("gun")
        if words in _UNREAL_IK and sided and node not in taken and not (skin and skin.skinned[node]):
            found[node] = JOINT[f"{side or 'right'}_{_UNREAL_IK[words]}"]
    return found


def _parents(
    skeleton: Skeleton, choice: Choice, skin: Skin | None, above_pelvis: set[int], given: Collection[int], metre: float
) -> list[int]:
    """The chosen tree, with each skinned piece that nothing in it carries hung from the bone that it is nearest."""
    if skin is None:
        return choice.parents
    positions = skeleton.rest.positions[0]
    bones = [node for node in np.flatnonzero(skin.skinned).tolist() if node not in above_pelvis]
    settled = {*choice.found.values(), *given}
    carriers = rig_tree.nearest_ancestors(skeleton.parents, settled | set(bones))
    tops = [node for node in bones if node not in settled and carriers[node] < 0]
    loose = [node for node in tops if choice.parents[node] == skeleton.parents[node]]
    positions = _starts(positions, skin)
    parents = rig_tree.hung(choice.parents, loose, positions, skin, bones)
    bone_counts = rig_tree.summed_below(parents, skin.skinned)
    areas = rig_tree.summed_below(parents, skin.node_areas)
    for node in tops:
        is_a_body = bone_counts[node] >= _BONES_OF_A_BODY and areas[node] > 0.3 * skin.node_areas.sum()
        furthest = (_FURTHEST_LARGE_ATTACHMENT if is_a_body else _FURTHEST_ATTACHMENT) * metre
        if parents[node] >= 0 and rig_tree.gaps(positions, skin, [node], [parents[node]])[0] > furthest:
            parents[node] = -1
    for node in given:
        parents[node] = skeleton.parents[node] if node in tops else parents[node]
    return parents


def _attach_by_touch(
    drivers: ndarray,
    dangles: ndarray,
    parents: list[int],
    skeleton: Skeleton,
    found: dict[int, int],
    skin: Skin,
    given: Collection[int],
    under_copies: dict[int, int],
) -> None:
    """Give each dangling chain whose parent was only guessed to the part of the body whose skin it starts at.

    Args:
        under_copies: The nodes that hang, in the file, from a bone at one of the body's joints, each with that bone.
    """
    positions = _starts(skeleton.rest.positions[0], skin)
    owners = skin.nodes[:, 0]
    body = np.flatnonzero(~dangles[owners] & (drivers[owners] != NONE))
    hips = positions[[found[hip] for hip in both("hip")]].mean(0)
    up = positions[found[JOINT["head"]]] - hips
    for node in rig_tree.top_down(parents):
        parent = parents[node]
        if not dangles[node] or parent < 0 or node in given:
            continue
        if dangles[parent] or parent == skeleton.parents[node] or not len(body):
            drivers[node] = drivers[parent] if dangles[parent] else drivers[node]
            continue
        start = positions[node]
        joint = drivers[owners[body[quat.length(skin.vertices[body] - start).argmin()]]]
        # A cape starts at the shoulder blades and a skirt at the tops of the thighs, but both hang from the trunk.
        if joint in both("collar") or (joint in both("hip") and (start - hips) @ up > 0):
            joint = nearest_among(PARENTS[joint], set(found))
        if joint == JOINT["neck"] and (start - positions[found[JOINT["neck"]]]) @ up > 0:
            joint = JOINT["head"]  # A chin is as near to the throat as to the skull.
        drivers[node] = joint if node not in under_copies else drivers[under_copies[node]]


def _starts(positions: ndarray, skin: Skin) -> ndarray:
    """Blender gives unweighted vertices to a bone at the origin, which says nothing of where they are."""
    far_from_skin = skin.skinned & (
        quat.length(skin.centres - positions) > _FAR_FROM_SKIN * np.ptp(skin.vertices, axis=0).max()
    )
    return np.where(far_from_skin[:, None], skin.centres, positions)


def _twists(
    found: dict[int, int], positions: ndarray, drivers: ndarray, on_line: ndarray, joints: ndarray, skin: Skin
) -> dict[int, float]:
    """A bone that carries only a part of a limb's length takes a share of its roll, by where that part is."""
    twists = {}
    for joint, end in LIMB_BONES.items():
        bone = positions[found[end]] - positions[found[joint]]
        along = (skin.centres - positions[found[joint]]) @ bone / (bone @ bone)
        is_upper = end in LIMB_BONES
        # From the end of the limb that does not roll against its own bone.
        from_fixed_end = 1 - along if is_upper else along
        own = max(from_fixed_end[found[joint]], 0) if skin.skinned[found[joint]] else 0
        partial = skin.extents(quat.unit(bone)) < _WHOLE_LIMB * quat.length(bone)
        if skin.skinned[found[joint]] and not partial[found[joint]]:
            own = min(own, 0.5)
        candidates = (drivers == joint) & skin.skinned & partial & on_line[:, joints == joint].any(1)
        for node in np.flatnonzero(candidates & (from_fixed_end > own + _NEXT_PART) & (from_fixed_end < 1.05)).tolist():
            share = (from_fixed_end[node] - own) / (1 - min(own, 0.9))
            # Engines give a bone that starts partway along the limb the share of the way that it starts at.
            start = (positions[node] - positions[found[joint]]) @ bone / (bone @ bone)
            twists[node] = float(min(share, start if start > _NEXT_PART and not is_upper else 1))
    return twists
