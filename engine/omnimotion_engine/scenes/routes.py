"""Find a way round what is in the way: Dijkstra's search over a floor, then pulled taut and rounded."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_engine.scenes.floors import Floor, is_in_the_way
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.ground import SAME_LEVEL
from omnimotion_motion.things import Thing

LEAST_CLEARANCE = 0.3
"""Metres from the pelvis to the nearest thing: shoulders and hanging hands, which pass a door of 70 cm."""
_EASY_CLEARANCE = 0.6
"""What a body keeps where it has the room."""
_CROWDING_COST = 3
"""A metre at the least clearance is worth a detour of so many more."""
_END_METRES = 0.9
TIGHTEST_END = 0.17
"""So near to its ends, a route may be as tight as they are, down to the second, as between a chair and its table."""
_SEARCH_MARGINS = (3, 12, 48)
"""Metres round the two ends. Most ways are found in the first, on a small grid."""
_SPACING = 0.1
_ROUNDING_SIGMA_POINTS = 1.5
_ROUNDINGS = 10
_ARMS_LENGTH = 0.4
"""Metres between the pelvis and the edge of a thing that it has come to."""
_FURTHEST_REACH = 1.5
_NEARNESS_COST = 8
_CENTRING_COST = 3
"""How many metres of walking it is worth to stand a metre nearer to a thing's edge, and to its middle."""
_MOVES = ((1, 0), (0, 1), (1, 1), (1, -1))

Wish = Callable[[Floor], ndarray]
"""For each cell, what it costs to end there, in metres of walking. It is infinite where a route may not end."""


class NoWayError(OmniMotionError):
    pass


def route(things: Sequence[Thing], start: ndarray, goal: ndarray) -> ndarray:
    """(points, 3) places, about 10 cm apart, from one place to another. The start's y is the level of its ground.

    Anything that is to be avoided, another body included, is one of ``things``. Raises ``NoWayError``.
    """
    goal = np.array([goal[0], start[1], goal[2]], float)

    def at_goal(floor: Floor) -> ndarray:
        costs = np.full(floor.shape, np.inf)
        costs[_cell(floor, goal)] = 0
        return costs

    return _found(things, start, goal, 0, at_goal, exact=True)


def route_up_to(things: Sequence[Thing], start: ndarray, thing: Thing) -> ndarray:
    """The same, to an arm's length from a thing, or from whatever it stands on."""
    holders = [thing, *(other for other in things if _holds(other, thing))]

    def beside(floor: Floor) -> ndarray:
        places = floor.places()
        gaps = thing.distances(places)
        # Where something else is nearer, that may be a wall between the two.
        adjoins = np.min([holder.distances(places) for holder in holders], 0) <= floor.clearances + 2 * floor.cell
        is_near = gaps <= max(_FURTHEST_REACH, 2 * floor.cell)
        has_room = floor.clearances >= LEAST_CLEARANCE + floor.cell / 2
        to_middle = quat.length((places - thing.position)[..., ::2])
        costs = _NEARNESS_COST * np.abs(gaps - _ARMS_LENGTH) + _CENTRING_COST * to_middle
        return np.where(adjoins & is_near & has_room & (gaps >= LEAST_CLEARANCE), costs, np.inf)

    return _found(things, start, thing.position, float(thing.size[::2].max()) / 2, beside, exact=False)


def clear_run(things: Sequence[Thing], start: ndarray, way: ndarray) -> ndarray:
    """The same, for as much of a straight (3,) way as is free."""
    points = _evenly(np.array([start, start + way]))
    clearances = Floor(things, start[1], points.min(0) - 1, points.max(0) + 1).clearance_at(points)
    blocked = clearances < min(_ARMS_LENGTH, clearances[0]) - 1e-6
    return points[: blocked.argmax()] if blocked.any() else points


def length_of(points: ndarray) -> float:
    return float(quat.length(np.diff(points, axis=0)).sum())


def _holds(holder: Thing, thing: Thing) -> bool:
    top = holder.position[1] + holder.size[1]
    is_under = holder.position[1] + SAME_LEVEL < thing.position[1] < top + SAME_LEVEL
    return bool(is_under and not holder.distances(thing.position))


def _floors(things: Sequence[Thing], start: ndarray, goal: ndarray, radius: float) -> Iterator[Floor]:
    """Ever larger ones, until one holds everything."""
    ends = np.array([start, goal - radius, goal + radius])
    corners = np.concatenate([ends, *(thing.triangles.reshape(-1, 3) for thing in things)])
    lowest = corners.min(0) - 2 * _EASY_CLEARANCE
    highest = corners.max(0) + 2 * _EASY_CLEARANCE
    for margin in _SEARCH_MARGINS:
        low = np.maximum(ends.min(0) - margin, lowest)
        high = np.minimum(ends.max(0) + margin, highest)
        yield Floor(things, float(start[1]), low, high)
        if (low == lowest)[::2].all() and (high == highest)[::2].all():
            return


def _cell(floor: Floor, place: ndarray) -> tuple[int, ...]:
    return tuple(np.rint(floor.cells_of(place)).astype(int))


def _crowding(clearances: ndarray) -> ndarray:
    """The cost of a metre."""
    lacking = np.maximum(_EASY_CLEARANCE - clearances, 0) / (_EASY_CLEARANCE - LEAST_CLEARANCE)
    return 1 + _CROWDING_COST * lacking**2


def _found(
    things: Sequence[Thing], start: ndarray, goal: ndarray, radius: float, wish: Wish, *, exact: bool
) -> ndarray:
    start = np.asarray(start, float)
    for floor in _floors(things, start, goal, radius):
        if exact and floor.clearance_at(straight := _evenly(np.array([start, goal]))).min() >= _EASY_CLEARANCE:
            return straight
        places = floor.places()
        passable = floor.clearances >= LEAST_CLEARANCE
        for end, name in ((start, "starts"), (goal, "would have to stand"))[: 1 + exact]:
            if (room := floor.clearances[_cell(floor, end)]) < TIGHTEST_END:
                raise NoWayError(f"it {name} {_cramped_by(things, end)}")
            passable |= (quat.length(places - end) < _END_METRES) & (floor.clearances >= room - floor.cell)
        first = int(np.ravel_multi_index(_cell(floor, start), floor.shape))
        costs, previous = scipy.sparse.csgraph.dijkstra(_graph(floor, passable), False, first, True)
        costs += wish(floor).ravel()
        if np.isfinite(costs.min()):
            cells = [int(costs.argmin())]
            while cells[-1] != first:
                cells.append(previous[cells[-1]])
            points = places.reshape(-1, 3)[cells[::-1]]
            points = np.array([start, *points[1:-1], goal if exact else points[-1]])
            return _rounded(floor, _evenly(_taut(floor, points)))
    raise NoWayError(f"every way is blocked, or narrower than the {2 * LEAST_CLEARANCE + 0.1:g} m that a body needs")


def _cramped_by(things: Sequence[Thing], place: ndarray) -> str:
    """What leaves no room at a place, in words."""
    near = (thing for thing in things if is_in_the_way(thing, place[1]) and thing.distances(place) < LEAST_CLEARANCE)
    rooms = {
        thing.name: Floor([thing], float(place[1]), place - 1, place + 1).clearance_at(place[None])[0] for thing in near
    }
    nearest = min(rooms, key=rooms.__getitem__, default="")
    if rooms.get(nearest, np.inf) < LEAST_CLEARANCE:
        return f"in or against {nearest[:100]!r}"
    return "where there is too little ground"


def _graph(floor: Floor, passable: ndarray) -> "scipy.sparse.csr_array":
    numbers = np.arange(passable.size, dtype=np.int32).reshape(passable.shape)
    crowding = np.where(passable, _crowding(floor.clearances), np.inf).ravel()
    (rows, columns) = passable.shape
    edges = []
    for down, across in _MOVES:
        sources = numbers[: rows - down, max(-across, 0) : columns - max(across, 0)].ravel()
        targets = sources + np.int32(down * columns + across)
        costs = (crowding[sources] + crowding[targets]) / 2 * np.hypot(down, across) * floor.cell
        edges.append([values[np.isfinite(costs)] for values in (costs, sources, targets)])
    costs, sources, targets = (np.concatenate(values) for values in zip(*edges, strict=True))
    return scipy.sparse.csr_array((costs, (sources, targets)), (passable.size, passable.size))


def _evenly(points: ndarray, spacing: float = _SPACING) -> ndarray:
    along = np.pad(np.cumsum(quat.length(np.diff(points, axis=0))), (1, 0))
    stops = np.linspace(0, along[-1], max(round(along[-1] / spacing), 1) + 1)
    return np.stack([np.interp(stops, along, axis) for axis in points.T], 1)


def _taut(floor: Floor, points: ndarray) -> ndarray:
    """Without the corners that only the grid made: a stretch is a straight line if that is no tighter."""
    line = _evenly(points[[0, -1]], floor.cell)
    on_line = floor.clearance_at(line)
    own = floor.clearance_at(points)
    line_cost = _crowding(on_line).mean() * length_of(line)
    is_better = line_cost <= _crowding(own).mean() * length_of(points) + 1e-6
    if len(points) < 3 or (is_better and on_line.min() >= min(own.min(), _EASY_CLEARANCE) - floor.cell / 4):
        return points[[0, -1]]
    chord = quat.unit(points[-1] - points[0])
    corner = 1 + int(quat.length(quat.cross(points[1:-1] - points[0], chord)).argmax())
    if quat.length(quat.cross(points[corner] - points[0], chord)) < floor.cell / 2:
        return points
    return np.concatenate([_taut(floor, points[: corner + 1])[:-1], _taut(floor, points[corner:])])


def _rounded(floor: Floor, points: ndarray) -> ndarray:
    """Smooth its corners, and give back the room that each smoothing takes, like an elastic band."""
    if len(points) < 4:
        return points
    needed = np.minimum(floor.clearance_at(points), _EASY_CLEARANCE)
    probes = np.array([quat.X, quat.Z]) * floor.cell
    for _ in range(_ROUNDINGS):
        smoothed = signals.smooth(points, _ROUNDING_SIGMA_POINTS)
        slopes = [floor.clearance_at(smoothed + probe) - floor.clearance_at(smoothed - probe) for probe in probes]
        outwards = np.stack(slopes, 1) @ probes / (2 * floor.cell**2)
        lacking = np.maximum(needed - floor.clearance_at(smoothed), 0)
        smoothed[1:-1] += signals.smooth(outwards * lacking[:, None], 1)[1:-1]
        if (floor.clearance_at(smoothed) < np.minimum(needed, LEAST_CLEARANCE + floor.cell) - floor.cell).any():
            break
        points = smoothed
    return _evenly(points)
