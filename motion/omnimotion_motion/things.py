"""The named things of a scene: obstacles, seats, steps and props."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

KINDS = ("obstacle", "seat", "steps", "prop")
_USUAL_RISE = 0.17
"""Metres, as in a house. A box of steps that does not say how many it has is divided into rises near this."""
_MOST_NAMES_SHOWN = 20
_BOX_CORNERS = np.array(list(product((0, 1), repeat=3)))
_BOX_FACES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_BOX_TRIANGLES = _BOX_CORNERS[_BOX_FACES[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)]


@dataclass(frozen=True)
class Top:
    """A level rectangle to sit or to stand on, in its thing's own frame."""

    height: float
    x: tuple[float, float]
    z: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Thing:
    """In metres. Its own frame has the middle of its base at the origin."""

    name: str
    kind: str
    """One of ``KINDS``."""
    position: ndarray
    """(3,), the middle of its base."""
    size: ndarray
    """(3,), along its own x, y and z."""
    heading: float = 0.0
    """Radians from +Z towards +X to its own +Z, which is the way that a sitter faces or that steps rise."""
    tops: tuple[Top, ...] = ()
    """Its seat, or its treads from the lowest. With none given, they are those of its box."""
    mesh: ndarray | None = None
    """(triangles, 3, 3) corners in its own frame, if it came from a file."""
    finish: Any = None
    """The materials that the file gave those triangles. Only the readers and writers of files look inside."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", np.asarray(self.position, float))
        object.__setattr__(self, "size", np.asarray(self.size, float))
        if not self.tops:
            count = max(round(self.size[1] / _USUAL_RISE), 1) if self.kind == "steps" else 1
            object.__setattr__(self, "tops", even_treads(self.size, count))

    def to_world(self, points: ndarray) -> ndarray:
        """(..., 3) points, from its own frame."""
        return quat.rotate(quat.about(quat.Y, self.heading), points) + self.position

    def to_own(self, points: ndarray) -> ndarray:
        return quat.rotate(quat.about(quat.Y, -self.heading), points - self.position)

    def distances(self, points: ndarray) -> ndarray:
        """How far (..., 3) points are from its box, over the ground."""
        return quat.length(np.maximum(np.abs(self.to_own(points)) - self.size / 2, 0)[..., ::2])

    @property
    def centre(self) -> ndarray:
        return self.position + np.array([0, self.size[1] / 2, 0])

    @cached_property
    def own_triangles(self) -> ndarray:
        """(triangles, 3, 3) corners of its surface in its own frame, anticlockwise from outside."""
        return boxes_under(self.tops) if self.mesh is None else self.mesh

    @cached_property
    def triangles(self) -> ndarray:
        """The same in the world."""
        return self.to_world(self.own_triangles)

    def scaled(self, factor: float) -> Thing:
        """In a world that is so many times as large."""
        tops = tuple(
            Top(top.height * factor, (top.x[0] * factor, top.x[1] * factor), (top.z[0] * factor, top.z[1] * factor))
            for top in self.tops
        )
        mesh = None if self.mesh is None else self.mesh * factor
        return replace(self, position=self.position * factor, size=self.size * factor, tops=tops, mesh=mesh)


def boxes_under(tops: tuple[Top, ...]) -> ndarray:
    """The (triangles, 3, 3) of a solid from the base up to each."""
    lows = np.array([[top.x[0], 0, top.z[0]] for top in tops])[:, None, None]
    highs = np.array([[top.x[1], top.height, top.z[1]] for top in tops])[:, None, None]
    return np.where(_BOX_TRIANGLES, highs, lows).reshape(-1, 3, 3)


def even_treads(size: ndarray, count: int) -> tuple[Top, ...]:
    """The treads of a box that rises along its z in so many equal steps."""
    (width, height, depth) = size.tolist()
    edges = np.linspace(-depth / 2, depth / 2, count + 1).tolist()
    return tuple(
        Top(height * (number + 1) / count, (-width / 2, width / 2), (edges[number], edges[number + 1]))
        for number in range(count)
    )


@dataclass(frozen=True, eq=False)
class Scene:
    things: tuple[Thing, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.things)

    def __iter__(self) -> Iterator[Thing]:
        return iter(self.things)

    def named(self, name: str, where: str) -> Thing:
        """``where`` is the field of the request that names it."""
        by_name = {thing.name: thing for thing in self.things}
        if name in by_name:
            return by_name[name]
        if not by_name:
            raise OmniMotionError(f"{where}: there is no thing {name[:100]!r}, since the request has no scene")
        near = difflib.get_close_matches(name, by_name, 1)
        advice = f'did you mean "{near[0]}"?' if near else f"there are {', '.join(list(by_name)[:_MOST_NAMES_SHOWN])}"
        raise OmniMotionError(f"{where}: the scene has no thing {name[:100]!r}; {advice}")

    def scaled(self, factor: float) -> Scene:
        return self if factor == 1 else Scene(tuple(thing.scaled(factor) for thing in self.things))
