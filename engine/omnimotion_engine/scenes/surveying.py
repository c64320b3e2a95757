"""Make a thing of a mesh: its box, the way that it faces, and its seat or its treads."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.ground import level_faces
from omnimotion_motion.things import Thing, Top

_TIGHTER_SHARE = 0.95
"""A box is turned from its node's own axes only if that takes it to less than this share of its area."""
_CUSHION_COSINE = 0.9
_CUSHION_METRES = 0.04
"""A seat's surface may slope and bulge by so much."""
_HIGHEST_SEAT = 1.2
_BACK_METRES = 0.12
"""What stands so far above a seat is its back or its arms."""
_OFF_CENTRE_METRES = 0.05
_TREAD_METRES = 0.015
_SMALLEST_TREAD = 0.06
"""Square metres. A smaller level is the top of a rail or a post."""
_THINNEST = 1e-3


def thing_of(name: str, kind: str, triangles: ndarray, forward: ndarray, heading: float | None = None) -> Thing:
    """From its (triangles, 3, 3) in the world. With no ``heading``, its shape decides, or else its node's +Z."""
    thing = _boxed(name, kind, triangles, _squared_heading(triangles, forward) if heading is None else heading)
    if kind not in ("seat", "steps"):
        return thing
    if heading is None and (way := _facing(thing) if kind == "seat" else _rising(thing)) is not None:
        quarters = round(math.atan2(way[0], way[2]) / (math.pi / 2))
        thing = _boxed(name, kind, triangles, thing.heading + quarters * math.pi / 2)
    return replace(thing, tops=_seat(thing) if kind == "seat" else _treads(thing))


def _boxed(name: str, kind: str, triangles: ndarray, heading: float) -> Thing:
    turn = quat.about(quat.Y, heading)
    own = quat.rotate(quat.inverse(turn), triangles)
    low, high = own.min((0, 1)), own.max((0, 1))
    base = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
    return Thing(name, kind, quat.rotate(turn, base), np.maximum(high - low, _THINNEST), heading, mesh=own - base)


def _squared_heading(triangles: ndarray, forward: ndarray) -> float:
    """That of the smallest box round it, since a file may have its things' turns in their vertices."""
    own = math.atan2(forward[0], forward[2]) if quat.length(forward[::2]) > abs(forward[1]) else 0.0
    points = np.unique(triangles[..., ::2].reshape(-1, 2), axis=0)
    try:
        outline = points[scipy.spatial.ConvexHull(points).vertices]
    except scipy.spatial.QhullError:  # From above it is a line.
        outline = points[[0, -1]]
    sides = np.diff(outline, axis=0, append=outline[:1])
    turns = np.unique(((np.arctan2(*sides.T) - own + math.pi / 4) % (math.pi / 2) - math.pi / 4).round(4))
    headings = own + np.pad(turns, (1, 0))
    along = np.ptp(outline @ np.array([np.sin(headings), np.cos(headings)]), axis=0)
    across = np.ptp(outline @ np.array([np.cos(headings), -np.sin(headings)]), axis=0)
    areas = along * across
    return float(headings[areas.argmin()]) if areas.min() < _TIGHTER_SHARE * areas[0] else own


def _areas(triangles: ndarray) -> ndarray:
    return quat.length(quat.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])) / 2


def _top_of(faces: ndarray) -> Top:
    (low, high) = faces.min((0, 1)).tolist(), faces.max((0, 1)).tolist()
    return Top(high[1], (low[0], high[0]), (low[2], high[2]))


def _seat_faces(thing: Thing) -> ndarray:
    """The highest of its large level surfaces, since a cushion lies on a frame that is as large."""
    faces = level_faces(thing.own_triangles, _CUSHION_COSINE)
    faces = faces[faces[..., 1].mean(1) < _HIGHEST_SEAT]
    if not len(faces):
        return faces
    heights = faces[..., 1].mean(1)
    levels = np.unique(heights.round(2))
    areas = np.array([_areas(faces[np.abs(heights - level) < _CUSHION_METRES / 2]).sum() for level in levels])
    return faces[np.abs(heights - levels[areas > 0.6 * areas.max()].max()) < _CUSHION_METRES]


def _facing(thing: Thing) -> ndarray | None:
    """Away from its back, if it has one."""
    if not len(faces := _seat_faces(thing)):
        return None
    above = thing.own_triangles[thing.own_triangles[..., 1].max(1) > faces[..., 1].max() + _BACK_METRES]
    if not _areas(above).sum():
        return None
    way = -np.average(above.mean(1), 0, _areas(above))
    return way if quat.length(way[::2]) > _OFF_CENTRE_METRES else None


def _seat(thing: Thing) -> tuple[Top, ...]:
    if not len(faces := _seat_faces(thing)):
        return ()
    top = _top_of(faces)
    triangles = thing.own_triangles
    # Its back is whatever stands above it, behind its middle and across the sitter's place.
    crosses = (triangles[..., 0].min(1) < np.mean(top.x) + 0.1) & (triangles[..., 0].max(1) > np.mean(top.x) - 0.1)
    back = triangles[crosses & (triangles[..., 1].max(1) > top.height + _BACK_METRES), :, 2].max(1, initial=-np.inf)
    rear = back[back < np.mean(top.z)].max(initial=top.z[0])
    return (replace(top, z=(float(rear), float(triangles[crosses, :, 2].max(initial=top.z[1])))),)


def _levels(thing: Thing) -> list[Top]:
    """Its level surfaces above its base, from the lowest."""
    faces = level_faces(thing.own_triangles)
    faces = faces[np.argsort(faces[:, 0, 1])]
    groups = np.split(faces, np.flatnonzero(np.diff(faces[:, 0, 1]) > _TREAD_METRES) + 1)
    return [_top_of(group) for group in groups if _areas(group).sum() > _SMALLEST_TREAD and group[0, 0, 1] > 0.05]


def _rising(thing: Thing) -> ndarray | None:
    if len(levels := _levels(thing)) < 2:
        return None
    (lowest, highest) = (np.array([np.mean(top.x), 0, np.mean(top.z)]) for top in (levels[0], levels[-1]))
    return highest - lowest


def _treads(thing: Thing) -> tuple[Top, ...]:
    """Each ends where the next begins, though it may run on under that. A ramp has none, and so is one high step."""
    levels = _levels(thing)
    ends = [min(top.z[1], following.z[0]) for top, following in pairwise(levels)]
    treads = [replace(top, z=(top.z[0], end)) for top, end in zip(levels, ends, strict=False)] + levels[-1:]
    return tuple(treads) or (_top_of(thing.own_triangles),)


def has_treads(triangles: ndarray, forward: ndarray) -> bool:
    """Whether it is a flight of steps by its shape."""
    treads = thing_of("", "steps", triangles, forward).tops
    return len(treads) > 2 and all(top.z[1] - top.z[0] > 0.15 for top in treads)
