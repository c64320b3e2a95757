"""Bend the characters' courses so that nobody walks through anybody."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes.floors import Floor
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
_SQUEEZED_SHARE = 0.8
"""Of two bodies' widths: how near they pass where there is no more room."""
_HIPS_SHARE = 0.65
"""Of half a body's width: the least room that its hips need."""
_BRUSHING_COST, _PRESSING_COST, _THING_COST = 3, 60, 20
"""How many metres of detour are as bad as a metre within another's margin, into its side, and into a thing."""
_ROOM_METRES = 2.0


@dataclass(frozen=True, eq=False)
class Walker:
    """In the stage's metres."""

    places: ndarray
    """(frames, 3): its pelvis, or not a number where that is not known."""
    levels: ndarray
    """(frames,): the height of its ground."""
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
    """How much further apart they would have to be."""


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
    return replace(walker, places=walker.places + offsets * GROUND)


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
    width = pair[0].radius + pair[1].radius
    # A body is where it starts, and cannot leave what binds it.
    bound = np.stack([own.bound | (np.arange(frames) == 0) for own in pair], 1)
    freedom = 1 - signals.envelope(bound.astype(float), _NOTICE_FRAMES // 4).T
    affected = slice(max(near.start - 2 * _NOTICE_FRAMES, 0), near.stop + 2 * _NOTICE_FRAMES)
    room = _Room(things, pair, affected)

    def tried(way: ndarray, shares: ndarray, wanted: float) -> ndarray:
        along = between @ way
        needed = np.zeros(frames)
        needed[near] = np.sqrt((wanted**2 - quat.dot(between, between) + along**2).clip(0)) - along
        needed[near] *= quat.dot(between, between) - along**2 < wanted**2
        sizes = signals.envelope(needed.clip(0), _NOTICE_FRAMES) * freedom * (shares * [1, -1])[:, None]
        return sizes[..., None] * way

    def cost(offsets: ndarray) -> float:
        intrusion = max(
            (np.minimum(room.clearances(own), own.radius) - room.clearances(_moved(own, moves))).max(initial=0)
            for own, moves in zip(pair, offsets, strict=True)
        )
        distance = quat.length(between + (offsets[0] - offsets[1])[near]).min()
        brushing = max(width + _MARGIN_METRES - distance, 0)
        pressing = max(_SQUEEZED_SHARE * width - distance, 0)
        detour = quat.length(offsets).max()
        return float(detour + _BRUSHING_COST * brushing + _PRESSING_COST * pressing + _THING_COST * intrusion)

    sharings = [travels / travels.sum(), *np.eye(2)[travels > 0]]
    best = np.zeros((2, frames, 3))
    least = cost(best)
    for way, shares, wanted in product(ways, sharings, (width + _MARGIN_METRES, _SQUEEZED_SHARE * width)):
        offsets = tried(way, shares, wanted)
        if (own_cost := cost(offsets) - _KEEPING_RIGHT_METRES * (way is ways[0])) < least:
            best = offsets
            least = own_cost
    return best


class _Room:
    """How far from any thing some walkers are, in some frames."""

    def __init__(self, things: Sequence[Thing], walkers: Sequence[Walker], frames: slice) -> None:
        self._frames = frames
        places = np.concatenate([walker.places[frames] for walker in walkers])
        level = float(np.median(walkers[0].levels[frames]))
        low, high = np.nanmin(places, 0) - _ROOM_METRES, np.nanmax(places, 0) + _ROOM_METRES
        fixed = [thing for thing in things if thing.kind != "prop"]
        self._floor = Floor(fixed, level, low, high) if fixed else None

    def clearances(self, walker: Walker) -> ndarray:
        """Wherever it is bound, or its place is not known, it has all the room that it needs."""
        places = walker.places[self._frames]
        is_free = ~(np.isnan(places[:, 0]) | walker.bound[self._frames])
        clearances = np.full(len(places), _ROOM_METRES)
        if self._floor:
            clearances[is_free] = self._floor.clearance_at(places[is_free])
        return clearances


def squeezes(walkers: Sequence[Walker], things: Sequence[Thing]) -> Iterator[Collision]:
    """The worst moment of each walker who had no room to pass another, and so is pressed into a thing."""
    for (first, one), (second, other) in permutations(enumerate(walkers), 2):
        passing = _distances(one, other, second) < one.radius + other.radius + 2 * _MARGIN_METRES
        for start, end in signals.runs(passing & ~one.bound) if things else ():
            depths = _HIPS_SHARE * one.radius - _Room(things, [one], slice(start, end)).clearances(one)
            if depths.max() > 0:
                yield Collision(first, second, start + int(depths.argmax()), float(depths.max()))
                break
