"""What a body can reach from where it is, and a free spot there on which to put a prop down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes import routes
from omnimotion_engine.scenes.floors import Floor
from omnimotion_motion import grips
from omnimotion_motion import quaternions as quat
from omnimotion_motion.ground import SAME_LEVEL, level_faces
from omnimotion_motion.things import Thing

FURTHEST = 0.9
HIGHEST = 1.9
"""Metres from the pelvis over the ground, and above the feet, at which a prop can be taken at all."""
_NEAREST = 0.28
_EASY_STANDING = 0.7
"""Further than this, a body that stands would rather step nearer."""
_WIDEST_SEATED_RADIANS = math.radians(110)
_WIDEST_STANDING_RADIANS = math.radians(55)
_WIDEST_WITH_TWO_HANDS_RADIANS = math.radians(35)
_HIGHEST_SURFACE = 1.6
_EDGE_MARGIN = 0.03
_UNEVENNESS = 0.02
_DISTANCES = np.arange(0.35, FURTHEST, 0.025)
_BEARINGS = np.radians(np.arange(-105, 106, 15))
_HANDY = np.array([0.12, 0, 0.45])
_HANDY_WHEN_SEATED = np.array([0.4, 0, 0.3])
"""The best spot for the left hand of a body that faces +Z. A sitter's knees are in front."""
_FLOOR_COST = 2
"""Any table in reach is better than the floor."""
_REACHING_COST = 15
"""How many metres of walking it is worth to reach a metre less far."""
_KNEES_WIDTH = 0.3
_KNEES_HEIGHT = 0.35
"""A sitter's legs take up so much room to each side, unless a surface is higher than the second."""
_PROBES = np.array([np.zeros(3), quat.X, -quat.X, quat.Z, -quat.Z])


@dataclass(frozen=True, eq=False)
class Post:
    """Where a body stands or sits to handle a prop."""

    place: ndarray
    """(3,), the ground under its pelvis."""
    heading: float
    seated: bool

    def seen(self, points: ndarray) -> ndarray:
        """(..., 3) points, as a body at the origin that faces +Z would have them."""
        return quat.rotate(quat.about(quat.Y, -self.heading), points - self.place)

    def bearing(self, points: ndarray) -> ndarray:
        """Radians to its left."""
        own = self.seen(points)
        return np.arctan2(own[..., 0], own[..., 2])

    def reaches(self, points: ndarray, hands: int) -> ndarray:
        """Which points it can put a prop on or take one from, without a step."""
        own = self.seen(points)
        distances = quat.length(own[..., ::2])
        widest = _WIDEST_SEATED_RADIANS if self.seated else _WIDEST_STANDING_RADIANS
        is_ahead = np.abs(self.bearing(points)) <= (widest if hands == 1 else _WIDEST_WITH_TWO_HANDS_RADIANS)
        is_near = (distances >= _NEAREST) & (distances <= (FURTHEST if self.seated else _EASY_STANDING))
        return is_ahead & is_near & (own[..., 1] > -SAME_LEVEL) & (own[..., 1] < HIGHEST)


def is_square(post: Post, prop: Thing) -> bool:
    """Two hands can lie flat on its sides from there."""
    facing = post.heading + float(post.bearing(prop.position)) - prop.heading
    return abs(math.remainder(facing, math.pi / 2)) <= grips.SQUARING_RADIANS


def square_places(prop: Thing, things: Sequence[Thing], start: ndarray) -> list[ndarray]:
    """Where there is room to stand square to a side of a prop, from the best on."""
    floor = Floor(things, float(start[1]), prop.position - 2 * FURTHEST, prop.position + 2 * FURTHEST)
    found = []
    for way, depth, width in ((quat.Z, *prop.size[::-2]), (quat.X, *prop.size[::2])):
        for sign in (1, -1) if width <= grips.WIDEST_IN_TWO_HANDS else ():
            places = prop.to_world(sign * way * (depth / 2 + _DISTANCES[:, None]))
            places[:, 1] = start[1]
            has_room = floor.clearance_at(places) >= routes.LEAST_CLEARANCE + floor.cell / 2
            if has_room.any():
                place = places[has_room.argmax()]
                found.append((_REACHING_COST * _DISTANCES[has_room.argmax()] + quat.length(place - start), place))
    return [place for _, place in sorted(found, key=lambda option: option[0])]


def free_spot(
    post: Post, extents: ndarray, sides: Sequence[str], things: Sequence[Thing], onto: Thing | None, *, stretching: bool
) -> ndarray | None:
    """The handiest (3,) place with room for a prop: ``onto`` one thing, or else on any obstacle or on the floor.

    Args:
        extents: (3,), the prop's as its holder has it: across, up and away.
        stretching: Whether it may be further than a body that stands would choose to reach.
    """
    turns = quat.about(quat.Y, post.heading + _BEARINGS)[:, None]
    footprint = _PROBES * (extents / 2 + _EDGE_MARGIN)
    probes = post.place + quat.rotate(turns, _DISTANCES[:, None, None, None] * quat.Z + footprint)
    probes = probes.reshape(-1, len(_PROBES), 3)
    places = probes[:, 0].copy()
    near = [thing for thing in things if thing.distances(post.place) < FURTHEST + extents.max()]
    heights = np.array([np.full(probes.shape[:2], post.place[1]), *(_tops(thing, probes) for thing in near)])
    tops = heights.max(0)
    places[:, 1] = tops[:, 0]
    own = post.seen(places)
    bears = np.array([onto is None, *(thing is onto if onto else thing.kind == "obstacle" for thing in near)])
    usable = (heights[bears, :, 0] >= tops[:, 0]).any(0) & (np.ptp(tops, axis=1) < _UNEVENNESS)
    usable &= own[:, 1] < _HIGHEST_SURFACE
    usable &= Post(post.place, post.heading, post.seated or stretching).reaches(places, len(sides))
    leftwards = ("left" in sides) - ("right" in sides)
    if post.seated:
        usable &= (np.abs(own[:, 0]) > _KNEES_WIDTH + extents.max() / 2) | (own[:, 1] > _KNEES_HEIGHT)
    handy = (_HANDY_WHEN_SEATED if post.seated else _HANDY) * [leftwards, 0, 1]
    costs = quat.length((own - handy)[:, ::2]) + _FLOOR_COST * (own[:, 1] < SAME_LEVEL)
    return places[np.where(usable, costs, np.inf).argmin()] if usable.any() else None


def _tops(thing: Thing, points: ndarray) -> ndarray:
    """The height of a thing over each of (..., 3) points on the ground, or minus infinity beside it."""
    ceiling = points[..., 1].max() + _HIGHEST_SURFACE
    faces = level_faces(thing.triangles)
    # A box is solid, so a tall one leaves no room. A file's mesh may be a whole room, or shelves.
    faces = faces[(faces[:, 0, 1] if thing.mesh is not None else np.full(len(faces), thing.position[1])) < ceiling]
    flat = points.reshape(-1, 3)
    faces = faces[((faces.max(1) >= flat.min(0)) & (faces.min(1) <= flat.max(0)))[:, ::2].all(1)]
    tops = np.full(len(flat), -np.inf)
    for face in faces:
        to_corners = face - flat[:, None]
        is_under = (quat.cross(to_corners, np.roll(to_corners, -1, 1))[..., 1] >= -1e-9).all(1)
        tops[is_under] = np.maximum(tops[is_under], face[0, 1])
    return tops.reshape(points.shape[:-1])
