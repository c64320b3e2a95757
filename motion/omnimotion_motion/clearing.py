"""Keep the hands and the feet out of the things that a body passes, comes up to or sits on."""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES, BALLS
from omnimotion_motion.ground import SAME_LEVEL
from omnimotion_motion.seating import Sitter
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, PARTS, SIDES, both, offsets
from omnimotion_motion.things import Thing

_WRISTS = both("wrist")
_HANDS = [[wrist, *PARTS[f"{side}_hand"]] for side, wrist in zip(SIDES, _WRISTS, strict=True)]
ARMS = [PARTS[f"{side}_arm"] + PARTS[f"{side}_hand"] for side in SIDES]
_HAND_MARGIN = 0.035
_FOOT_MARGIN = 0.05
_RISER_MARGIN = 0.01
"""Metres of flesh beyond the points that are tested."""
_REACH = 1.0
_STANDING_BACK = 0.15
"""A pelvis that is nearer to a thing is on it, and its feet are placed by other means."""
_EASING_FRAMES = 5
_ROUNDS = 3
_PLANTED_WEIGHT = 1e4
_WAYS_OUT = np.array([quat.X, -quat.X, quat.Z, -quat.Z, quat.Y])


def _solids(things: Iterable[Thing], root: ndarray) -> list[Thing]:
    """A file's obstacle may be a whole room, so its box says nothing."""
    solids = (thing for thing in things if thing.kind != "prop" and (thing.mesh is None or thing.kind != "obstacle"))
    return [thing for thing in solids if thing.distances(root).min() < _REACH]


def clear_hands(rotations: ndarray, root: ndarray, rest: ndarray, things: Iterable[Thing], freedom: ndarray) -> None:
    """Bend the arms, in place. ``freedom`` is (frames, 2), from 0 to 1: how far each hand may be moved."""
    solids = [thing for thing in _solids(things, root) if thing.kind != "steps"]
    for _ in range(_ROUNDS if solids else 0):
        positions = kinematics.positions(rotations, root, offsets(rest))
        ways = np.sum([_ways_out(thing, positions[:, _HANDS], root, _HAND_MARGIN, upwards=True) for thing in solids], 0)
        if not (ways * freedom[..., None]).any():
            return
        targets = positions[:, _WRISTS] + eased(ways) * freedom[..., None]
        cleanup.place_wrists(rotations, positions[:, :BODY_JOINT_COUNT], targets)


def clear_feet(rotations: ndarray, root: ndarray, body: Sitter, things: Iterable[Thing], down: ndarray) -> None:
    """Shorten, in place, the steps that would end in a thing. ``down`` is (frames, 2) bool: which feet are planted."""
    if not (solids := _solids(things, root)):
        return
    positions = body.joint_positions(rotations[:, :BODY_JOINT_COUNT], root)
    heels = positions[:, ANKLES] - quat.rotate(rotations[:, ANKLES], body.heel_metres * quat.Z)
    toes = positions[:, BALLS] + quat.rotate(rotations[:, BALLS], body.toe_metres * quat.Z)
    points = np.stack([heels, positions[:, BALLS], toes], 2)
    ways = np.zeros((len(root), 2, 3))
    for thing in solids:
        is_beside = thing.distances(root) > _STANDING_BACK
        is_beside &= points[..., 1].min((1, 2)) < thing.position[1] + thing.tops[0].height - SAME_LEVEL
        beside = _ways_out(thing, points, root, _FOOT_MARGIN, upwards=False)
        on_it = _back_from_risers(thing, points) * down[..., None] if thing.kind == "steps" else 0
        ways += np.where(is_beside[:, None, None], beside, on_it)
    if ways.any() and len(root) > 2:
        shifts = np.stack([_steady(eased(ways[:, side]), down[:, side]) for side in range(2)], 1)
        cleanup.place_ankles(rotations, positions, positions[:, ANKLES] + shifts)


def _back_from_risers(steps: Thing, points: ndarray) -> ndarray:
    """(frames, 2, 3): what takes each of (frames, 2, points, 3) feet out of the step above the one that it is on."""
    own = steps.to_own(points)
    above = np.searchsorted([top.height for top in steps.tops], own[..., 1].min(-1) + SAME_LEVEL / 2)
    risers = np.array([*(top.z[0] for top in steps.tops), np.inf])
    depths = (own[..., 2].max(-1) + _RISER_MARGIN - risers[above]).clip(0)
    depths *= (steps.distances(points).min(-1) == 0) & (depths < _STANDING_BACK)
    return depths[..., None] * quat.rotate(quat.about(quat.Y, steps.heading), -quat.Z)


def eased(ways: ndarray) -> ndarray:
    """Shifts that come and go smoothly, and are nowhere shorter than they were."""
    return signals.envelope(ways.clip(0), _EASING_FRAMES) - signals.envelope((-ways).clip(0), _EASING_FRAMES)


def _steady(ways: ndarray, down: ndarray) -> ndarray:
    """One foot's (frames, 3) shifts, the same throughout each stance, so that it does not slide."""
    ways = ways.copy()
    for first, end in signals.runs(down):
        ways[first:end] = ways[first + quat.length(ways[first:end]).argmax()]
    return signals.smoothest(np.zeros(1), 0.0, ways, np.where(down, _PLANTED_WEIGHT, 1.0))


def _ways_out(thing: Thing, points: ndarray, root: ndarray, margin: float, *, upwards: bool) -> ndarray:
    """(frames, 2, 3): the least shift that takes two limbs' (frames, 2, points, 3) out of a thing's first top."""
    top = thing.tops[0]
    own = thing.to_own(points)
    faces = np.array([top.x[1], -top.x[0], top.z[1], -top.z[0], top.height])
    depths = faces + margin - own @ _WAYS_OUT.T
    inside = (depths > 0).all(-1) & (own[..., 1] > -margin)
    needed = (depths * inside[..., None]).max(2)
    # A limb must not leave by the far side of a thin wall, so only the faces that its body is outside count.
    is_open = thing.to_own(root) @ _WAYS_OUT.T > faces
    is_seated = is_open[:, -1] & (thing.distances(root) < _STANDING_BACK)
    is_open[:, :2] |= is_seated[:, None]
    is_open[:, -1] &= upwards
    best = np.where(is_open[:, None], needed, np.inf).argmin(-1)
    ways = _WAYS_OUT[best] * np.take_along_axis(needed, best[..., None], -1) * is_open.any(1)[:, None, None]
    return quat.rotate(quat.about(quat.Y, thing.heading), ways)
