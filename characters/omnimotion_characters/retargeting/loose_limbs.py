"""Join up a rig whose limbs hang from its root, as IK feet and Rigify's deform bones do."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_motion import quaternions as quat

_MOST_PIECES = 64
_LOOSE_SHARE_OF_SIZE = 0.01
"""A child whose distance from its parent varies by more than this is not carried by it."""
_LIMB_BONE = 0.15
"""A thigh is longer than this share of the body."""
_STRETCH_COST = 10
"""Keeping a steady distance from a joint says far more than being near it."""
_TRUNK_DISCOUNT = 0.7
"""One thigh is about as near to the other as to the pelvis."""


def reconnected(skeleton: Skeleton, positions: ndarray, trunk: list[int]) -> Skeleton:
    """Hang each loose piece from the nearest joint that it keeps its distance to.

    Args:
        positions: (frames, joints, 3).
        trunk: Joints that belong to the piece that the others hang from.
    """
    parents = list(skeleton.parents)
    size = np.ptp(positions[0], axis=0).max()

    lengths = quat.length(positions[0] - positions[0, parents])

    def gaps(joint: int, others: list[int]) -> ndarray:
        return quat.length(positions[:, others] - positions[:, [joint]])

    def joining_costs(top: int, joined: list[int]) -> ndarray:
        distances = gaps(top, joined)
        # A shin that ends in nothing is stretched to reach the foot's control.
        open_ends = [not skeleton.children[joint] and lengths[joint] > _LIMB_BONE * size for joint in joined]
        costs = distances.mean(0) + np.where(open_ends, 1, _STRETCH_COST) * np.ptp(distances, axis=0)
        return costs * np.where(np.isin(joined, trunk), _TRUNK_DISCOUNT, 1)

    for root, children in enumerate(skeleton.children):
        if not 1 < len(children) <= _MOST_PIECES or set(skeleton.ancestry(root)[1:]) & set(trunk) or root in trunk:
            continue
        tops = [
            child
            for child, slack in zip(children, np.ptp(gaps(root, children), axis=0), strict=True)
            if slack > _LOOSE_SHARE_OF_SIZE * size
        ]
        pieces = {top: [top, *skeleton.below(top)] for top in tops}
        main = max(tops, key=lambda top: len(set(pieces[top]) & set(trunk)), default=root)
        joined = pieces.pop(main, [])
        while pieces and set(joined) & set(trunk):
            costs = {top: joining_costs(top, joined) for top in pieces}
            top = min(costs, key=lambda top: costs[top].min())
            parents[top] = joined[int(costs[top].argmin())]
            joined += pieces.pop(top)
    return replace(skeleton, parents=tuple(parents))
