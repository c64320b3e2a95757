"""Fit a body of other proportions to the seats of a motion's scene, with its own skin."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Poses
from omnimotion_characters.retargeting.bulk import Flesh
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.motion import Motion
from omnimotion_motion.seating import Seat, Sitter
from omnimotion_motion.skeleton import PARTS

Mannequin = Callable[[ndarray], Sitter]
"""Our own body's skin, on (55, 3) joints at rest."""
_PERCHED_METRES = 0.1
"""A pelvis may be so far before the seat that it rests on."""


def sitter_of(
    flesh: Flesh | None, rest: ndarray, placed: Poses, to_our_pose: ndarray, scale: float, mannequin: Mannequin
) -> Sitter:
    """One with no skin gets the mannequin's.

    Args:
        flesh: Where its scene has it, as ``placed`` has its joints.
        to_our_pose: (55, 4), how each joint turns from there to our rest pose.
    """
    if flesh is None or flesh.influences is None or flesh.weights is None:
        return mannequin(rest)
    own = np.isin(flesh.joints, PARTS["legs"]) & (flesh.areas > 0)
    joints = flesh.influences[own]
    from_joints = (flesh.vertices[own, None] - placed.positions[0, joints]) / scale
    return Sitter(rest, quat.rotate(to_our_pose[joints], from_joints), joints, flesh.weights[own])


def seated(
    motion: Motion, rotations: ndarray, root: ndarray, sitter: Sitter, our_body: Sitter
) -> tuple[ndarray, ndarray]:
    """Its world rotations and root, on each seat on which the motion has our own body."""
    root = root.copy()
    for thing in motion.scene:
        if thing.kind != "seat" or thing.distances(motion.root_position).min() > _PERCHED_METRES:
            continue
        ours = Seat(thing, motion.scene, our_body)
        shares = ours.shares(motion.root_position)
        seat = Seat(thing, motion.scene, sitter)
        for first, end in signals.runs(ours.is_near(motion.root_position)):
            if shares[first:end].any():
                frames = slice(first, end)
                rotations[frames], root[frames] = seat.fitted(rotations[frames], root[frames], shares[frames])
    return rotations, root
