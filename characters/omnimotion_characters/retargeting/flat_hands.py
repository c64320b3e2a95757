"""Put together the fingers of a rig whose file does not say which bone hangs from which."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import rig_tree
from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_characters.retargeting.skin import Skin
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, PARTS, SIDES

_AHEAD_COSINE = 0.65
"""A finger's next bone starts about the way that the last one's skin goes."""
_ASIDE_COST = 2
_MOST_STRAYS = 4
"""Twist bones and a prop or two. More bones than this on a forearm are fingers that were not recognised."""


def _below(parents: Sequence[int], top: int, skin: Skin) -> list[int]:
    """The skinned nodes that hang from one."""
    inside = {top}
    for node in rig_tree.top_down(parents):
        if parents[node] in inside:
            inside.add(node)
    return [node for node in sorted(inside - {top}) if skin.skinned[node]]


def _flat_sides(skeleton: Skeleton, found: dict[int, int]) -> list[str]:
    """The sides on which the file hangs neither the wrist from the elbow, nor anything from the wrist."""
    ends = {side: (found[JOINT[f"{side}_elbow"]], found[JOINT[f"{side}_wrist"]]) for side in SIDES}
    return [
        side
        for side, (elbow, wrist) in ends.items()
        if elbow not in skeleton.ancestry(wrist) and not skeleton.children[wrist]
    ]


def with_fingers_chained(skeleton: Skeleton, parents: list[int], found: dict[int, int], skin: Skin) -> list[int]:
    """The parents, with the bones beyond each wrist in chains that hang from it."""
    positions = skeleton.rest.positions[0]
    chained = list(parents)
    for side in _flat_sides(skeleton, found):
        elbow, wrist = (found[JOINT[f"{side}_{name}"]] for name in ("elbow", "wrist"))
        is_beyond = (skin.centres - positions[wrist]) @ (positions[wrist] - positions[elbow]) > 0
        arm = {wrist}
        while above := {parents[node] for node in arm} - arm - {-1}:
            arm |= above
        bones = [node for node in _below(parents, elbow, skin) if is_beyond[node] and node not in arm]
        links = _links(positions[bones], skin.centres[bones])
        for place, bone in enumerate(bones):
            chained[bone] = bones[links[place]] if place in links else wrist
    return chained


def _links(starts: ndarray, centres: ndarray) -> dict[int, int]:
    """Each bone that follows another, with that one. Fingers do not fork, and the likeliest links are made first."""
    steps = starts - starts[:, None]
    lengths = quat.length(steps)
    ahead = quat.dot(steps, quat.unit(centres - starts)[:, None])
    aside = np.sqrt(np.maximum(lengths**2 - ahead**2, 0))
    costs = lengths + _ASIDE_COST * aside
    links: dict[int, int] = {}
    for parent, child in sorted(np.argwhere(ahead > _AHEAD_COSINE * lengths).tolist(), key=lambda pair: costs[*pair]):
        top = parent
        while top in links:
            top = links[top]
        if child not in links and parent not in links.values() and top != child:
            links[child] = parent
    return links


def check(skeleton: Skeleton, parents: list[int], found: dict[int, int], skin: Skin) -> None:
    """Refuse a hand whose fingers would be left stiff, unless the file or the user has named its wrist."""
    for side in _flat_sides(skeleton, found):
        if f"{side}_wrist" in skeleton.roles:
            continue
        elbow, wrist = (found[JOINT[f"{side}_{name}"]] for name in ("elbow", "wrist"))
        fingers = {found[joint] for joint in PARTS[f"{side}_hand"] if joint in found}
        tips = {node for node, parent in enumerate(parents) if parent in fingers}
        known = {wrist} | fingers | tips | {parents[node] for node in fingers}
        strays = [node for node in _below(parents, elbow, skin) if node not in known]
        if len(strays) > _MOST_STRAYS:
            raise OmniMotionError(
                f'cannot tell which bones are its fingers: "{skeleton.names[strays[0]][:60]}" and {len(strays) - 1} '
                "others hang from no hand in the file; export it with its hierarchy, "
                "or name its wrists and fingers in a mapping file"
            )
