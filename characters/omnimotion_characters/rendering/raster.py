"""Turn triangles into pixels, with a depth buffer, in whole-array steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

_MOST_FRAGMENTS = 4_000_000
"""At once. Layers of hair and clothes in a large picture would otherwise take gigabytes."""
_DEPTH_LEVELS = 2**30
_NOTHING = np.iinfo(np.int64).max


class Spans(NamedTuple):
    """Runs of pixels, each within one row and one triangle."""

    triangles: ndarray
    rows: ndarray
    starts: ndarray
    lengths: ndarray


def spans(x: ndarray, y: ndarray, width: int, height: int) -> Spans:
    """The pixels whose centres are in triangles with these (3, triangles) corners. Centres are at whole numbers."""
    top = np.minimum(np.minimum(y[0], y[1]), y[2])
    bottom = np.maximum(np.maximum(y[0], y[1]), y[2])
    first_rows = np.ceil(top).clip(0, height).astype(np.int32)
    counts = np.ceil(bottom).clip(0, height).astype(np.int32) - first_rows
    triangles = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    rows = _counted_from(first_rows, counts)
    levels = rows.astype(np.float32)
    x, y = x.take(triangles, 1), y.take(triangles, 1)
    below = y > levels
    # A row crosses two of the three edges. The corner that those share is alone on its side of the row.
    second_alone, third_alone = below[0] == below[2], below[0] == below[1]

    def turned(values: ndarray, step: int) -> ndarray:
        first, second, third = (values[(corner + step) % 3] for corner in range(3))
        return np.where(second_alone, second, np.where(third_alone, third, first))

    apex_x, apex_y = turned(x, 0), turned(y, 0)
    drop = levels - apex_y
    one, other = (apex_x + (turned(x, step) - apex_x) * (drop / (turned(y, step) - apex_y)) for step in (1, 2))
    starts = np.ceil(np.minimum(one, other)).clip(0, width).astype(np.int32)
    ends = np.ceil(np.maximum(one, other)).clip(0, width).astype(np.int32)
    return Spans(triangles, rows, starts, ends - starts)


def _counted_from(firsts: ndarray, counts: ndarray) -> ndarray:
    """Ranges of whole numbers, one after another."""
    ends = np.cumsum(counts, dtype=np.int32)
    return np.arange(ends[-1] if len(ends) else 0, dtype=np.int32) + np.repeat(firsts - ends + counts, counts)


def coverage(runs: Spans, width: int, height: int) -> ndarray:
    """(height, width) bool: the pixels that any span covers."""
    covered = np.zeros(height * width, bool)
    covered[_counted_from(runs.rows * width + runs.starts, runs.lengths)] = True
    return covered.reshape(height, width)


class Planes:
    """Values that change evenly across each of some triangles, from their (3, triangles) corners."""

    def __init__(self, x: ndarray, y: ndarray) -> None:
        self.x, self.y = x[0], y[0]
        sides_x, sides_y = x[1:] - x[0], y[1:] - y[0]
        doubled_areas = sides_x[0] * sides_y[1] - sides_x[1] * sides_y[0]
        doubled_areas[doubled_areas == 0] = 1
        self._sides_x, self._sides_y = sides_x / doubled_areas, sides_y / doubled_areas

    def shares(self, triangles: ndarray, columns: ndarray, rows: ndarray) -> tuple[ndarray, ndarray]:
        """How much of the second corner and of the third there is at each of some pixels."""
        across = columns.astype(np.float32) - self.x.take(triangles)
        down = rows.astype(np.float32) - self.y.take(triangles)
        sides_x, sides_y = self._sides_x.take(triangles, 1), self._sides_y.take(triangles, 1)
        return across * sides_y[1] - down * sides_x[1], down * sides_x[0] - across * sides_y[0]

    def slopes(self, values: ndarray) -> tuple[ndarray, ndarray]:
        """The change in (3, triangles) values for each column, and for each row."""
        second, third = values[1:] - values[0]
        return second * self._sides_y[1] - third * self._sides_y[0], third * self._sides_x[0] - second * self._sides_x[
            1
        ]


def mixed(values: ndarray, triangles: ndarray, shares: tuple[ndarray, ndarray]) -> ndarray:
    """(3, triangles) values at some pixels."""
    first = values[0].take(triangles)
    return first + shares[0] * (values[1].take(triangles) - first) + shares[1] * (values[2].take(triangles) - first)


def nearest(
    runs: Spans,
    planes: Planes,
    depths: ndarray,
    width: int,
    height: int,
    is_solid: Callable[[ndarray, ndarray, ndarray], ndarray] | None,
) -> tuple[ndarray, ndarray]:
    """The pixels that are covered, by their places in the flattened picture, and the triangle that shows at each.

    Args:
        depths: (3, triangles), from 0 for the nearest to 1.
        is_solid: Tells which fragments show, from their triangles, columns and rows.
    """
    per_column, per_row = planes.slopes(depths)
    buffer = np.full(width * height, _NOTHING)
    parts = 1 + int(runs.lengths.sum()) // _MOST_FRAGMENTS
    for part in range(parts):
        triangles, rows, starts, lengths = (values[part::parts] for values in runs)
        steps = per_column.take(triangles)
        at_starts = depths[0].take(triangles) + steps * (starts.astype(np.float32) - planes.x.take(triangles))
        at_starts += per_row.take(triangles) * (rows.astype(np.float32) - planes.y.take(triangles))
        along = _counted_from(np.zeros_like(lengths), lengths)
        fragment_depths = np.repeat(at_starts, lengths) + np.repeat(steps, lengths) * along.astype(np.float32)
        pixels = np.repeat(rows * width + starts, lengths) + along
        owners = np.repeat(triangles, lengths)
        # With the depth above the triangle in one number, the least of a pixel's numbers names its nearest triangle.
        keys = (fragment_depths.clip(0, 1) * _DEPTH_LEVELS).astype(np.int64) << 32 | owners
        shown = slice(None) if is_solid is None else is_solid(owners, pixels % width, pixels // width)
        np.minimum.at(buffer, pixels[shown], keys[shown])
    covered = np.flatnonzero(buffer != _NOTHING)
    return covered.astype(np.int32), buffer[covered] & 0xFFFFFFFF
