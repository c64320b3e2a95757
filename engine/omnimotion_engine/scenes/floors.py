"""A map of the room that a body has at one level of a scene."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion.ground import SAME_LEVEL, level_faces
from omnimotion_motion.things import Thing, boxes_under

_HEADROOM = 1.75
_FINEST_CELL = 0.05
_MOST_CELLS = 400_000
"""A larger floor gets larger cells, so that a search takes a fraction of a second."""
_OVERHANG = 0.1
"""A body keeps so many metres less from a drop than from a wall, since only its feet need the ground."""


def is_in_the_way(thing: Thing, level: float) -> bool:
    """Whether its box reaches between the ankles and the head of a body on ground of this height."""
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
                treads = thing.to_world(level_faces(boxes_under(thing.tops)))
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
