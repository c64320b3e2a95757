"""Keep the hands out of the things that a body passes or sits on."""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, PARTS, SIDES, both, offsets
from omnimotion_motion.things import Thing, Top

_WRISTS = both("wrist")
_HANDS = [[wrist, *PARTS[f"{side}_hand"]] for side, wrist in zip(SIDES, _WRISTS, strict=True)]
ARMS = [PARTS[f"{side}_arm"] + PARTS[f"{side}_hand"] for side in SIDES]
_MARGIN = 0.035
"""Metres of flesh and fingertip beyond a hand's joints."""
_ARMS_REACH = 1.0
_EASING_FRAMES = 5
_ROUNDS = 3
_WAYS_OUT = np.array([quat.X, -quat.X, quat.Y, quat.Z, -quat.Z])


def clear_hands(rotations: ndarray, root: ndarray, rest: ndarray, things: Iterable[Thing], freedom: ndarray) -> None:
    """Bend the arms, in place. A file's mesh is no box, so of its things only the seats count.

    Args:
        freedom: (frames, 2), from 0 to 1: how far each hand may be moved.
    """
    solids = [thing for thing in things if thing.kind == "seat" or (thing.kind == "obstacle" and thing.mesh is None)]
    solids = [thing for thing in solids if thing.distances(root).min() < _ARMS_REACH]
    for _ in range(_ROUNDS if solids else 0):
        positions = kinematics.positions(rotations, root, offsets(rest))
        ways = np.sum([_ways_out(thing, thing.tops[0], positions[:, _HANDS], root) for thing in solids], 0)
        if not (ways * freedom[..., None]).any():
            return
        forwards, backwards = (signals.envelope(np.maximum(sign * ways, 0), _EASING_FRAMES) for sign in (1, -1))
        targets = positions[:, _WRISTS] + (forwards - backwards) * freedom[..., None]
        cleanup.place_wrists(rotations, positions[:, :BODY_JOINT_COUNT], targets)


def _ways_out(thing: Thing, top: Top, hands: ndarray, root: ndarray) -> ndarray:
    """(frames, 2, 3): the shortest shift that takes each of (frames, 2, joints, 3) hands out of a box."""
    own = thing.to_own(hands)
    bounds = np.array([top.x[1], -top.x[0], top.height, top.z[1], -top.z[0]]) + _MARGIN
    depths = bounds - own @ _WAYS_OUT.T
    inside = (depths > 0).all(-1) & (own[..., 1] > -_MARGIN)
    needed = (depths * inside[..., None]).max(2)
    # A hand must not leave by the far side of a thin wall, so only the faces that its body is outside count.
    is_open = thing.to_own(root) @ _WAYS_OUT.T > bounds - _MARGIN
    is_open |= is_open[:, 2:3] & (is_open.sum(1, keepdims=True) == 1)
    best = np.where(is_open[:, None], needed, np.inf).argmin(-1)
    ways = _WAYS_OUT[best] * np.take_along_axis(needed, best[..., None], -1) * is_open.any(1)[:, None, None]
    return quat.rotate(quat.about(quat.Y, thing.heading), ways)
