"""The tree of a rig's bones as its skin shows it, which need not be the tree in its file."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Poses, Skeleton
from omnimotion_characters.retargeting.skin import Skin, nearest_on_segments
from omnimotion_motion import quaternions as quat

_TAIL_COST = 0.5
"""A bone usually starts at its parent's far end, but may start anywhere along it."""
_HEAD_COST = 0.2
"""Of two bones that it lies along, its parent is the one that starts nearer."""
_ABREAST_COST = 2.0
_ABREAST_SHARE, _ABREAST_COSINE, _ABREAST_AREAS = 0.4, 0.8, 2.5
"""Neighbours start level to within this share of their length, go this nearly one way, and have about as much skin."""
_SAME_PLACE, _SAME_WAY = 0.002, 0.13
"""As shares of the skeleton's size: how near two bones start, and how near the middles of their skin are."""
_CHOICES = 12
"""How many of its nearest bones are tried as a loose bone's parent before any other."""


def nearest_ancestors(parents: Sequence[int], among: Collection[int]) -> list[int]:
    """For each node, the first above it that is among these, or -1. Parents must come before their children."""
    found: list[int] = []
    for parent in parents:
        found.append(parent if parent < 0 or parent in among else found[parent])
    return found


def summed_below(parents: Sequence[int], values: ndarray) -> ndarray:
    """Each node's value plus those of all below it."""
    totals = values.astype(float)
    for node in reversed(top_down(parents)):
        if parents[node] >= 0:
            totals[parents[node]] += totals[node]
    return totals


def top_down(parents: Sequence[int], priorities: ndarray | None = None) -> list[int]:
    """The nodes, depth first. Of siblings, the one of the highest priority comes first."""
    children: dict[int, list[int]] = {}
    for node in range(len(parents)) if priorities is None else np.argsort(-priorities, kind="stable").tolist():
        children.setdefault(parents[node], []).append(node)
    order = []
    pending = children.get(-1, [])[::-1]
    while pending:
        order.append(pending.pop())
        pending += children.get(order[-1], [])[::-1]
    return order


def gaps(positions: ndarray, skin: Skin, nodes: list[int], bones: list[int]) -> tuple[ndarray, ndarray]:
    """(nodes, bones) each: how far a node is from a skinned bone, and from that bone's far end.

    Files do not say how long a bone is, so it is taken to reach as far beyond the middle of its skin as before it.
    """
    tails = 2 * skin.centres[bones] - positions[bones]
    distances, _ = nearest_on_segments(positions[nodes], positions[bones], tails)
    return distances, quat.length(positions[nodes, None] - tails)


def _abreast(positions: ndarray, skin: Skin, nodes: list[int], bones: list[int]) -> ndarray:
    """(nodes, bones) bool: which lie side by side, as fingers do. They are nearer to each other than to the wrist."""
    _, shares = nearest_on_segments(positions[nodes], positions[bones], 2 * skin.centres[bones] - positions[bones])
    ways = quat.unit(skin.centres - positions)
    alike = skin.node_areas[bones] < _ABREAST_AREAS * skin.node_areas[nodes, None]
    return (np.abs(shares) < _ABREAST_SHARE) & (ways[nodes] @ ways[bones].T > _ABREAST_COSINE) & alike


def originals(parents: Sequence[int], positions: ndarray, skin: Skin) -> ndarray:
    """For each node, the one with most skin below it of those that start where it does and go the same way."""
    bones = np.flatnonzero(skin.skinned)
    bones = bones[np.argsort(-summed_below(parents, skin.node_areas)[bones], kind="stable")]
    size = np.ptp(positions[bones], axis=0).max()
    together = quat.length(positions[bones, None] - positions[bones]) <= _SAME_PLACE * size
    firsts = (together & (quat.length(skin.centres[bones, None] - skin.centres[bones]) <= _SAME_WAY * size)).argmax(1)
    owners = np.arange(len(positions))
    owners[bones] = bones[firsts[firsts]]
    return owners


def hung(
    parents: Sequence[int],
    loose: list[int],
    positions: ndarray,
    skin: Skin,
    hosts: list[int],
    spine: Sequence[int] = (),
    sides: ndarray | None = None,
) -> list[int]:
    """The parents, with each loose node hung from the nearest of the hosts that does not itself hang from it.

    Args:
        spine: A chain of hosts whose ends are known, and along which limbs may start anywhere.
        sides: (nodes,) -1, 0 or 1. One collar bone may start nearer to the other than to the spine.
    """
    parents = list(parents)
    for node in loose:
        parents[node] = -1
    if not (loose and hosts):
        return parents
    distances, from_tails = gaps(positions, skin, loose, hosts)
    costs = distances + _TAIL_COST * from_tails
    from_heads = quat.length(positions[loose, None] - positions[hosts])
    if len(spine) > 1:
        costs += _ABREAST_COST * from_heads * _abreast(positions, skin, loose, hosts)
        from_spine, _ = nearest_on_segments(positions[loose], positions[list(spine[:-1])], positions[list(spine[1:])])
        costs[:, [hosts.index(joint) for joint in spine[:-1]]] = (1 + _TAIL_COST) * from_spine
    costs += _HEAD_COST * from_heads
    if sides is not None:
        costs[np.outer(sides[loose], sides[hosts]) < 0] = np.inf

    def top_of(node: int) -> int:
        while parents[node] >= 0:
            node = parents[node]
        return node

    ranked = np.argsort(costs, 1, kind="stable").tolist()
    links = sorted((costs[row, column], row, column) for row, best in enumerate(ranked) for column in best[:_CHOICES])
    for _, row, column in links:
        if parents[loose[row]] < 0 and top_of(hosts[column]) != loose[row]:
            parents[loose[row]] = hosts[column]
    for node, best in zip(loose, ranked, strict=True):
        if parents[node] < 0:
            parents[node] = next((hosts[column] for column in best if top_of(hosts[column]) != node), -1)
    return parents


def part_of(
    skeleton: Skeleton, parents: Sequence[int], kept: Collection[int], skin: Skin
) -> tuple[Skeleton, list[int]]:
    """Some of a skeleton's nodes under other parents, and their places in it.

    Where a limb or the whole skeleton is there twice, the copy that carries more of the skin comes first.
    """
    priorities = summed_below(parents, skin.skinned + skin.node_areas / (2 * skin.node_areas.sum()))
    order = [node for node in top_down(parents, priorities) if node in kept]
    places = {node: place for place, node in enumerate(order)}
    part = Skeleton(
        names=tuple(skeleton.names[node] for node in order),
        parents=tuple(places.get(parents[node], -1) for node in order),
        rest=Poses(skeleton.rest.rotations[:, order], skeleton.rest.positions[:, order]),
        roles={name: places[node] for name, node in skeleton.roles.items() if node in places},
    )
    return part, order
