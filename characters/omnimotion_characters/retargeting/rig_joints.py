"""Choose which of a rig's bones stand for our joints, among those that its skin depends on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import flat_hands, joint_finder, rig_tree
from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_characters.retargeting.skin import Skin
from omnimotion_characters.retargeting.standing import Stance
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, MIRROR, NAMES, both, joints

_ENDS = ("left_wrist", "right_wrist", "left_ankle", "right_ankle")
_TRUNK = joints("pelvis", "spine1", "spine2", "spine3", "neck", "head")
_FLAT = 0.6
"""If this share of the skinned bones hang from no other, the file's tree is of no use."""
_SAME_PLACE = 0.002
_MOST_UNEVEN_LIMB = 3.0
"""The longer bone of a limb over its shorter, or a limb over its twin."""
_LEAST_FOOT = 0.02
"""How far, as a share of the leg's length, a foot must point forward to show which way the body faces."""


@dataclass(frozen=True)
class Choice:
    found: dict[int, int]
    """Our joints, each with the rig's node."""
    parents: list[int]
    """The tree in which they were found."""


def choose(
    skeleton: Skeleton, positions: ndarray, skin: Skin | None, up: ndarray | None, mapped: Mapping[str, str | None]
) -> Choice:
    """The file's own tree and names are tried first, and then what the skin shows.

    Args:
        skeleton: At rest in its scene, as the skin is.
        positions: (frames, nodes, 3), at rest and in any motion of its own.
        up: The direction in which it stands at rest.
    """
    if skin is None or up is None:
        found = {JOINT[name]: node for name, node in joint_finder.find_joints(skeleton, positions, mapped).items()}
        return Choice(_by_true_side(found, skeleton, None), list(skeleton.parents))
    skeleton = replace(skeleton, roles=joint_finder.given_joints(skeleton, mapped))
    left_out = {name: None for name, theirs in mapped.items() if theirs is None}

    def find(parents: list[int], kept: set[int], carried: Skin, by_name: bool) -> tuple[dict[int, int], bool]:
        """Our joints with their nodes in one tree, and whether it has a back."""
        part, nodes = rig_tree.part_of(skeleton, parents, kept, carried)
        part = replace(part, roles=_landmarks(part, Stance(part, nodes, carried, up), by_name))
        named = joint_finder.find_joints(part, positions[:, nodes], left_out, carried.skinned[nodes])
        in_part = {JOINT[name]: joint for name, joint in named.items()}
        if not {*_ENDS, "head"} <= skeleton.roles.keys():
            _check_plausible(in_part, part, up)
        return {ours: nodes[joint] for ours, joint in in_part.items()}, _has_back(in_part, part)

    def chosen(found: dict[int, int], parents: list[int], carried: Skin) -> Choice:
        flat_hands.check(skeleton, parents, found, carried)
        return Choice(_by_true_side(found, skeleton, skin), parents)

    failures = []
    doubtful = []
    for by_name in (True, False):
        for parents, kept, carried in _trees(skeleton, skin, up):
            try:
                found, has_back = find(parents, kept, carried, by_name)
                chained = flat_hands.with_fingers_chained(skeleton, parents, found, carried)
                if chained != parents:
                    found, has_back = find(chained, kept, carried, by_name)
            except OmniMotionError as error:
                failures.append(error)
                continue
            skinned_trunk = [joint for joint in _TRUNK if joint in found and skin.skinned[found[joint]]]
            if has_back and JOINT["head"] in skinned_trunk and len(skinned_trunk) > 1:
                return chosen(found, chained, carried)
            doubtful.append(((has_back, len(skinned_trunk)), (found, chained, carried)))
    if doubtful:  # Some characters have one bone for the whole trunk, or no skin on their heads' bones.
        return chosen(*max(doubtful, key=lambda scored: scored[0])[1])
    raise failures[0]


def _trees(skeleton: Skeleton, skin: Skin, up: ndarray) -> Iterator[tuple[list[int], set[int], Skin]]:
    """Parents for all the nodes, the nodes to look among, and the skin as those carry it."""
    parents = list(skeleton.parents)
    skinned = set(np.flatnonzero(skin.skinned).tolist())
    needed = skinned | set(skeleton.roles.values())
    hosts = rig_tree.nearest_ancestors(parents, needed)
    under_skinned = needed | {node for node, host in enumerate(hosts) if host >= 0}
    above_skinned = np.flatnonzero(rig_tree.summed_below(parents, np.isin(range(len(parents)), list(needed))))
    yield list(parents), under_skinned | set(above_skinned.tolist()), skin

    # Bones that followed constraints hang from controls or from the root.
    positions = skeleton.rest.positions[0]
    everything = list(range(len(parents)))
    owners = rig_tree.originals(parents, positions, skin)
    owners[list(skeleton.roles.values())] = list(skeleton.roles.values())
    pooled = skin.pooled(owners)
    stance = Stance(skeleton, everything, pooled, up)
    pelvis = skeleton.roles.get("pelvis", stance.pelvis(joint_finder.central_named(skeleton, "hip|pelvis")))
    spine = stance.spine(pelvis)
    tops = [node for node in sorted(needed) if hosts[node] < 0]
    trunk = next(node for node in skeleton.ancestry(pelvis) if node in tops)
    if 1 < len(tops) < _FLAT * len(needed):
        parents[trunk] = -1
        tops.remove(trunk)
        yield (
            rig_tree.hung(parents, tops, positions, skin, sorted(skinned | {*spine}), spine, stance.sides),
            under_skinned,
            skin,
        )

    # Some exporters flatten every bone.
    spine = stance.with_bare_back(spine)
    distinct = {int(owners[node]) for node in needed} | set(spine)
    parents = [own if own != node else skeleton.parents[node] for node, own in enumerate(owners.tolist())]
    for parent, node in pairwise([-1, *spine]):
        parents[node] = parent
    bones = sorted({*np.flatnonzero(pooled.skinned).tolist(), *spine})
    yield (
        rig_tree.hung(parents, sorted(distinct - set(spine)), positions, pooled, bones, spine, stance.sides),
        distinct,
        pooled,
    )
    yield list(skeleton.parents), set(everything), skin


def _landmarks(skeleton: Skeleton, stance: Stance, by_name: bool) -> dict[str, int]:
    """The head, wrists and ankles that can be told, with whatever the file or the user says."""
    found = (joint_finder.named_landmarks(skeleton) if by_name else {}) | skeleton.roles
    if not set(_ENDS) <= found.keys() and (shaped := stance.limb_ends()):
        positions = skeleton.rest.positions[0]
        known = [name for name in _ENDS if name in found]
        as_shaped, as_mirrored = (
            sum(quat.length(positions[found[name]] - positions[ends[name]]) for name in known)
            for ends in (shaped, _other_sides(shaped))
        )
        found = (_other_sides(shaped) if as_mirrored < as_shaped else shaped) | found
    if "head" not in found and set(_ENDS) <= found.keys():
        head = stance.head([found["left_wrist"], found["right_wrist"]])
        found |= {} if head is None else {"head": head}
    return {name: _first_copy(skeleton, joint) for name, joint in found.items()} | skeleton.roles


def _first_copy(skeleton: Skeleton, joint: int) -> int:
    """Of the bones that end the same chain of places as this one, the first, so that all are of one skeleton."""
    positions = skeleton.rest.positions[0]
    line = skeleton.ancestry(joint)
    together = quat.length(positions[:, None] - positions[line]) < _SAME_PLACE * np.ptp(positions)
    for other in np.flatnonzero(together[:joint, -1]).tolist():
        own_line = skeleton.ancestry(other)
        if other not in line and len(own_line) > 3 and together[own_line].any(0)[-3:].all():
            return other
    return joint


def _other_sides(found: dict[str, int]) -> dict[str, int]:
    return {NAMES[MIRROR[JOINT[name]]]: node for name, node in found.items()}


def _has_back(found: dict[int, int], skeleton: Skeleton) -> bool:
    """In a tree whose pieces all hang from a root on the floor, no bone carries just the head and the arms."""
    head, left_arm, right_arm, leg = (
        set(skeleton.ancestry(found[JOINT[name]])) for name in ("head", "left_wrist", "right_wrist", "left_ankle")
    )
    return bool((head & left_arm & right_arm) - leg)


def _check_plausible(found: dict[int, int], skeleton: Skeleton, up: ndarray) -> None:
    def at(ours: list[int]) -> ndarray:
        return skeleton.rest.positions[0, [found[joint] for joint in ours]]

    def refuse(joint: int, cause: str) -> OmniMotionError:
        return OmniMotionError(
            f'cannot tell which bones are its limbs: "{skeleton.names[found[joint]][:60]}" was taken for '
            f"{NAMES[joint]}, but {cause}; name its head, wrists and ankles in a mapping file"
        )

    head = JOINT["head"]
    hips, shoulders = at(both("hip")), at(both("shoulder"))
    trunk = shoulders.mean(0) - hips.mean(0)
    if trunk @ up < -0.5 * quat.length(trunk):
        raise refuse(head, "it is below the hips")
    to_head = at([head])[0] - shoulders.mean(0)
    sideways = abs(to_head @ quat.unit(shoulders[0] - shoulders[1]))
    if to_head @ trunk < -0.1 * (trunk @ trunk) or sideways > 0.25 * quat.length(shoulders[0] - shoulders[1]):
        raise refuse(head, "it is not above and between the shoulders")
    for upper in both("hip") + both("shoulder"):
        limb = [upper, LIMB_BONES[upper], LIMB_BONES[LIMB_BONES[upper]]]
        lengths = [quat.length(np.diff(at(side), axis=0)) for side in (limb, [MIRROR[joint] for joint in limb])]
        if np.max(lengths) > _MOST_UNEVEN_LIMB * np.min(lengths):
            raise refuse(limb[1], "its limb's bones are too unlike in length")
        if {found[joint] for joint in limb} & {found[MIRROR[joint]] for joint in limb}:
            raise refuse(limb[1], "both sides share that limb")
    for wrist in both("wrist"):
        if found[head] in skeleton.ancestry(found[wrist]):
            raise refuse(wrist, "it hangs from the head")


def _by_true_side(found: dict[int, int], skeleton: Skeleton, skin: Skin | None) -> dict[int, int]:
    """A mirrored rig's left bones are on its right, as its feet show."""
    positions = skeleton.rest.positions[0]
    hips, ankles = (positions[[found[joint] for joint in both(name)]] for name in ("hip", "ankle"))
    legs = (hips - ankles).mean(0)
    named_forward = quat.unit(quat.cross(hips[0] - hips[1], legs))
    if set(both("foot")) <= found.keys():
        feet = positions[[found[joint] for joint in both("foot")]]
    elif skin is not None and skin.skinned[nodes := [found[joint] for joint in both("ankle")]].all():
        feet = skin.centres[nodes]
    else:
        return found
    if (feet - ankles).mean(0) @ named_forward > -_LEAST_FOOT * quat.length(legs):
        return found
    return {MIRROR[joint]: node for joint, node in found.items()}
