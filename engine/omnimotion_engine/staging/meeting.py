"""Choose where two partners meet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes.floors import Floor
from omnimotion_engine.staging.casting import Booking
from omnimotion_engine.staging.duet import Duet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.ground import SAME_LEVEL
from omnimotion_motion.things import Thing
from omnimotion_motion.transforms import GROUND, Placement

_ROOM_METRES = 0.38
"""From a partner's pelvis to any thing."""
_BYSTANDER_METRES = 0.7
_FURTHEST_METRES = 3.0
_SHIFTS = np.arange(-_FURTHEST_METRES, _FURTHEST_METRES + 0.01, 0.2)
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90])
_METRES_A_RADIAN = 1.0
_FOOTPRINT_METRES = 0.05


@dataclass(frozen=True)
class Whereabouts:
    """Of a character at some time, if it had nobody to meet."""

    place: ndarray
    """(3,), the ground under it."""
    coming_from: ndarray
    """Where its present prompt began."""


@dataclass(frozen=True, eq=False)
class Meeting:
    booking: Booking
    duet: Duet
    offer: list[tuple[Thing, tuple[str, ...]]] = field(default_factory=list)
    """In a hand-over, the giver adds the prop as it is held out, and the hands that hold it."""


def floor_for(
    booking: Booking,
    duet: Duet,
    partners: Sequence[Whereabouts],
    bystanders: Sequence[ndarray],
    things: Sequence[Thing],
) -> Placement:
    """Halfway between them, or the nearest place to that with room for a ``duet`` that is at the origin."""
    first, second = partners
    level = float(first.place[1])
    if abs(second.place[1] - level) > SAME_LEVEL:
        raise OmniMotionError(f"{booking.where}: the two are then on different levels")
    wished = (first.place + second.place) / 2 if booking.position is None else booking.position
    wished = wished * GROUND + level * quat.Y
    way = second.coming_from - first.coming_from
    heading = math.atan2(way[0], way[2])

    pelvises = [positions[:, 0] * GROUND for _, positions in duet.poses]
    footprint = np.concatenate([*pelvises, (pelvises[0] + pelvises[1]) / 2])
    footprint = np.unique((footprint / _FOOTPRINT_METRES).round(), axis=0) * _FOOTPRINT_METRES
    shifts = np.array([(x, 0, z) for x, z in product(_SHIFTS, repeat=2)]).round(3)
    shifts = shifts if booking.position is None else np.zeros((1, 3))
    spots = quat.rotate(quat.about(quat.Y, heading + _TURNS)[:, None], footprint) + (wished + shifts)[:, None, None]
    has_room = np.ones(spots.shape[:2], bool)
    for place in bystanders:
        has_room &= quat.length(spots - place).min(-1) > _BYSTANDER_METRES
    if things := [thing for thing in things if thing.name != booking.prop]:
        floor = Floor(things, level, spots.min((0, 1, 2)) - 1, spots.max((0, 1, 2)) + 1)
        clearances = floor.clearance_at(spots.reshape(-1, 3)).reshape(spots.shape[:3])
        has_room &= clearances.min(-1) > _ROOM_METRES * max(body.size for body in duet.bodies)
    if not has_room.any():
        near = "at its position" if booking.position is not None else f"within {_FURTHEST_METRES:g} m of their middle"
        raise OmniMotionError(f"{booking.where}: there is no room for it {near}")
    costs = np.where(has_room, quat.length(shifts)[:, None] + _METRES_A_RADIAN * np.abs(_TURNS), np.inf)
    shift, turn = np.unravel_index(costs.argmin(), costs.shape)
    return Placement(heading + float(_TURNS[turn]), wished + shifts[shift])
