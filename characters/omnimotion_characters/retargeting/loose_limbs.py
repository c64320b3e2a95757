"""Join up a rig whose limbs hang from its root, as IK feet and Rigify's deform bones do."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Skeleton
from omnimotion_motion import quaternions as quat

_MOST_PIECES = 64


def reconnected(skeleton: Skeleton, positions: ndarray, trunk: list[int]) -> Skeleton:
    """Hang each loose piece from the nearest joint that it keeps its distance to.

    Args:
        positions: (frames, joints, 3).
        trunk: Joints that belong to the piece that the others hang from.
    """
    parents, size = list(skeleton.parents), np.ptp(positions[0], axis=0).max()

    def gaps(joint: int, others: list[int]) -> ndarray:
        return quat.length(positions[:, others] - positions[:, [joint]])

    for root, children in enumerate(skeleton.children):
        if not 1 < len(children) <= _MOST_PIECES or set(skeleton.ancestry(root)[1:]) & set(trunk) or root in trunk:
            continue
        tops = [
            child
            for child, slack in zip(children, np.ptp(gaps(root, children), axis=0), strict=True)
            if slack > 0.01 * size
        ]
        pieces = {top: [top, *skeleton.below(top)] for top in tops}
        main = max(tops, key=lambda top: len(set(pieces[top]) & set(trunk)), default=root)
        joined = pieces.pop(main, [])
        while pieces and set(joined) & set(trunk):
            costs = {top: (its := gaps(top, joined)).mean(0) + 10 * np.ptp(its, axis=0) for top in pieces}
            # One thigh is about as near to the other as to the pelvis.
            costs = {top: its * np.where(np.isin(joined, trunk), 0.7, 1) for top, its in costs.items()}
            top = min(costs, key=lambda top: costs[top].min())
            parents[top] = joined[int(costs[top].argmin())]
            joined += pieces.pop(top)
    return replace(skeleton, parents=tuple(parents))
