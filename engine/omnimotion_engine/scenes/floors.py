"""Where a body can stand: the height of the ground, and a map of the room that it has at one level."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.things import Thing

SAME_LEVEL = 0.06
"""Metres. A rug or a sill that is lower is walked over."""
_HEADROOM = 1.75
_FINEST_CELL = 0.05
_MOST_CELLS = 400_000
"""A larger floor gets larger cells, so that a search takes a fraction of a second."""
_OVERHANG = 0.1
"""A body keeps so many metres less from a drop than from a wall, since only its feet need the ground."""
_LEVEL_COSINE = 0.99


def level_faces(triangles: ndarray) -> ndarray:
    """Those of (triangles, 3, 3) that face up."""
    normals = quat.unit(quat.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
    return triangles[normals[:, 1] > _LEVEL_COSINE]


def heights_at(faces: ndarray, place: ndarray) -> ndarray:
    """The heights of the level faces that lie over or under a place."""
    to_corners = faces - place
    sides = quat.cross(to_corners, np.roll(to_corners, -1, 1))[..., 1]
    return faces[(sides >= -1e-9).all(1), :, 1].mean(1)


def ground_under(things: Iterable[Thing], place: ndarray) -> float:
    """The highest surface that is not above a place, or else the floor. Over steps, it is always their tread."""
    heights = []
    for thing in things:
        if thing.kind in ("obstacle", "steps") and not thing.distances(place):
            found = heights_at(level_faces(thing.triangles), place)
            if thing.kind == "steps" and len(found) and abs(place[1]) < SAME_LEVEL:
                return float(found.max())
            heights += found[found <= place[1] + SAME_LEVEL].tolist()
    height = max(heights, default=min(float(place[1]), 0.0))
    return 0.0 if abs(height) < SAME_LEVEL else height


def is_in_the_way(thing: Thing, level: float) -> bool:
    return bool(level + SAME_LEVEL < thing.position[1] + thing.size[1] and thing.position[1] < level + _HEADROOM)


class Floor:
    """A grid over the ground between two corners, with each cell's distance from the nearest thing in the way.

    At a level above zero, there is ground only on the things whose tops are at that level.
    """

    def __init__(self, things: Sequence[Thing], level: float, low: ndarray, high: ndarray) -> None:
        self.level = level
        self.cell = max(_FINEST_CELL, float(np.sqrt(np.prod((high - low)[::2]) / _MOST_CELLS)))
        self._low = low[::2]
        self.shape = tuple(np.ceil((high - low)[::2] / self.cell).astype(int) + 1)
        triangles = np.concatenate([np.zeros((0, 3, 3)), *(thing.triangles for thing in things)])
        heights = triangles[..., 1] - level
        blocked = self._covered(triangles[(heights.max(1) > SAME_LEVEL) & (heights.min(1) < _HEADROOM)])
        for thing in things:
            if thing.kind == "steps" and thing.position[1] + thing.size[1] > level - SAME_LEVEL:
                treads = level_faces(thing.triangles)
                blocked |= self._covered(treads[treads[:, 0, 1] < level - SAME_LEVEL])
        self.clearances = self._distances_from(blocked)
        """Metres, for each cell."""
        if level > SAME_LEVEL:
            faces = level_faces(triangles)
            ground = self._covered(faces[np.abs(faces[:, 0, 1] - level) < SAME_LEVEL])
            self.clearances = np.minimum(self.clearances, self._distances_from(~ground) + _OVERHANG * ground)

    def _distances_from(self, blocked: ndarray) -> ndarray:
        if not blocked.any():
            return np.full(self.shape, sum(self.shape) * self.cell)
        return scipy.ndimage.distance_transform_edt(~blocked, self.cell)

    def _covered(self, triangles: ndarray) -> ndarray:
        """The cells that (triangles, 3, 3) touch, from above. A wall is a line there, so outlines count."""
        from PIL import Image, ImageDraw

        corners = np.rint(self.cells_of(triangles)).astype(int)
        corners = corners[(corners.max(1) >= 0).all(1) & (corners.min(1) < self.shape).all(1)]
        image = Image.new("1", self.shape)
        pen = ImageDraw.Draw(image)
        for outline in np.unique(corners.reshape(-1, 6), axis=0).tolist():
            pen.polygon(outline, fill=1)
            pen.line(outline + outline[:2], fill=1)
        return np.array(image).T

    def cells_of(self, points: ndarray) -> ndarray:
        """(..., 3) to (..., 2), with fractions."""
        return (points[..., ::2] - self._low) / self.cell

    def places(self) -> ndarray:
        """The (rows, columns, 3) middles of the cells."""
        places = np.full((*self.shape, 3), self.level)
        places[..., ::2] = np.moveaxis(np.indices(self.shape), 0, -1) * self.cell + self._low
        return places

    def clearance_at(self, points: ndarray) -> ndarray:
        """For (points, 3)."""
        return scipy.ndimage.map_coordinates(self.clearances, self.cells_of(points).T, order=1, mode="nearest")
