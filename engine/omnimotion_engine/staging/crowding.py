"""Bend the characters' courses so that nobody walks through anybody."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.things import Thing
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_MARGIN_METRES = 0.15
"""Two who give way leave so much between their arms."""
_NOTICE_FRAMES = round(0.8 * FPS)
"""A body is well aside so long before it passes another, and begins to swerve twice as long before."""
_OTHER_FLOOR_METRES = 1.2
"""Bodies whose pelvises differ so much in height are above each other."""
_TRUNK_SHARE = 0.65
"""Of two bodies' widths. Any nearer, and it is their trunks that touch, and not only their arms."""
_LEAST_TRAVEL_METRES = 0.15
_KEEPING_RIGHT_METRES = 0.05
_THING_COST = 20
"""A metre into a thing is as bad as so many metres of detour."""
_WALKED_OVER_METRES = 0.1
_LEG_METRES = 0.6


@dataclass(frozen=True, eq=False)
class Walker:
    """In the stage's metres."""

    places: ndarray
    """(frames, 3): its pelvis, or not a number where that is not known."""
    radius: float
    bound: ndarray
    """(frames,) bool: when it cannot give way, as on a seat."""
    partners: ndarray
    """(frames,): the number of the character that it is doing something with, or -1."""


@dataclass(frozen=True)
class Collision:
    first: int
    second: int
    frame: int
    metres: float
    """How much further apart their trunks would have to be."""


def _distances(first: Walker, second: Walker, second_number: int) -> ndarray:
    """Infinite wherever they cannot collide, or are meant to touch."""
    between = first.places - second.places
    apart = (np.abs(between[:, 1]) > _OTHER_FLOOR_METRES) | (first.partners == second_number)
    return np.where(apart | np.isnan(between[:, 0]), np.inf, quat.length(between[:, ::2]))


def collisions(walkers: Sequence[Walker]) -> Iterator[Collision]:
    """The worst moment of each pair whose trunks overlap."""
    for (first, one), (second, other) in combinations(enumerate(walkers), 2):
        overlaps = _TRUNK_SHARE * (one.radius + other.radius) - _distances(one, other, second)
        if overlaps.max() > 0:
            yield Collision(first, second, int(overlaps.argmax()), float(overlaps.max()))


def detours(walkers: Sequence[Walker], things: Sequence[Thing]) -> ndarray:
    """(walkers, frames, 3): how far each is to go out of its way."""
    offsets = np.zeros((len(walkers), *walkers[0].places.shape))
    for first, second in combinations(range(len(walkers)), 2):
        width = walkers[first].radius + walkers[second].radius
        pair = [_moved(walkers[number], offsets[number]) for number in (first, second)]
        distances = _distances(pair[0], pair[1], second)
        for start, end in signals.runs(distances < width + _MARGIN_METRES):
            if distances[start:end].min() < width:
                offsets[[first, second]] += _giving_way(pair, slice(start, end), things)
    return offsets


def _moved(walker: Walker, offsets: ndarray) -> Walker:
    return Walker(walker.places + offsets * GROUND, walker.radius, walker.bound, walker.partners)


def _giving_way(pair: list[Walker], near: slice, things: Sequence[Thing]) -> ndarray:
    """(2, frames, 3). Whoever is under way gives way, to whichever side is nearer and has the room."""
    frames = len(pair[0].places)
    lead_up = slice(max(near.start - _NOTICE_FRAMES, 0), near.stop)
    travels = np.array([np.nansum(quat.length(np.diff(own.places[lead_up, ::2], axis=0))) for own in pair])
    travels *= (travels > _LEAST_TRAVEL_METRES) & (travels > travels.max() / 4)
    travels *= [not own.bound[near].all() for own in pair]
    if not travels.any():
        return np.zeros((2, frames, 3))
    between = np.nan_to_num(pair[0].places - pair[1].places)[near] * GROUND
    leftwards = quat.unit(quat.cross(quat.Y, between[-1] - between[0]))
    ways = [-leftwards, leftwards, quat.unit(between[quat.length(between).argmin()])]
    wanted = pair[0].radius + pair[1].radius + _MARGIN_METRES
    # A body is where it starts, and cannot leave what binds it.
    bound = np.stack([own.bound | (np.arange(frames) == 0) for own in pair], 1)
    freedom = 1 - signals.envelope(bound.astype(float), _NOTICE_FRAMES // 4).T

    def tried(way: ndarray, shares: ndarray) -> ndarray:
        along = between @ way
        needed = np.zeros(frames)
        needed[near] = np.sqrt((wanted**2 - quat.dot(between, between) + along**2).clip(0)) - along
        sizes = signals.envelope(needed.clip(0), _NOTICE_FRAMES) * freedom * (shares * [1, -1])[:, None]
        return sizes[..., None] * way

    def cost(offsets: ndarray) -> float:
        intrusions = [
            _intrusion(_moved(own, moves), moves, things) - _intrusion(own, moves, things)
            for own, moves in zip(pair, offsets, strict=True)
        ]
        lacking = wanted - quat.length(between + (offsets[0] - offsets[1])[near]).min()
        return float(quat.length(offsets).max() + _THING_COST * (max(*intrusions, 0) + max(lacking, 0) / 2))

    sharings = [travels / travels.sum(), *np.eye(2)[travels > 0]]
    options = [(tried(way, shares), way is ways[0]) for way in ways if way.any() for shares in sharings]
    best = min(options, key=lambda option: cost(option[0]) - _KEEPING_RIGHT_METRES * option[1], default=None)
    return np.zeros((2, frames, 3)) if best is None else best[0]


def _intrusion(walker: Walker, offsets: ndarray, things: Sequence[Thing]) -> float:
    """How far it is inside any thing, in the frames that have an offset."""
    places = walker.places[offsets.any(1) & ~np.isnan(walker.places[:, 0])]
    if not len(places):
        return 0.0
    lowest = np.nan_to_num(places[:, 1], nan=_LEG_METRES).min()
    solids = [thing for thing in things if thing.position[1] + thing.size[1] > max(lowest - 1, 0) + _WALKED_OVER_METRES]
    gaps = [thing.distances(np.nan_to_num(places)) for thing in solids if thing.position[1] < lowest + 1]
    return float(sum((walker.radius - own).clip(0).max() for own in gaps))
