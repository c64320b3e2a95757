"""Turn triangles into pixels, with a depth buffer, in whole-array steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

_MOST_FRAGMENTS = 4_000_000
"""At once. Layers of hair and clothes in a large picture would otherwise take gigabytes."""
_FLATTEST_EDGE = 1e-9
"""In rows. No row crosses an edge that is level."""
_DEPTH_LEVELS = 2**30
_TRIANGLE_BITS = 32
_TRIANGLE_MASK = 2**_TRIANGLE_BITS - 1
_NOTHING = np.iinfo(np.int64).max

Sampler = Callable[[ndarray], ndarray]
"""From values at the (3, triangles) corners to those at some pixels."""


class Spans(NamedTuple):
    """Runs of pixels, each within one row and one triangle."""

    triangles: ndarray
    rows: ndarray
    starts: ndarray
    lengths: ndarray


def spans(x: ndarray, y: ndarray, width: int, height: int) -> Spans:
    """The pixels whose centres are in triangles with these (3, triangles) corners. Centres are at whole numbers."""
    x, y = _from_the_top(x, y)
    first_rows, end_rows = np.ceil(y[::2]).clip(0, height).astype(np.intp)
    counts = end_rows - first_rows
    triangles = np.arange(len(counts)).repeat(counts)
    rows = _counted_from(first_rows, counts)
    levels = rows.astype(np.float32)
    # A row crosses the edge from the top corner to the bottom one, and one of the two edges at the middle corner.
    crossed = 2 * triangles + (levels >= y[1].take(triangles))
    long_edges, short_edges = _edges(x[0], y[0], x[2], y[2]), _edges(x[:2].T, y[:2].T, x[1:].T, y[1:].T)
    one, other = _crossings(long_edges, triangles, levels), _crossings(short_edges, crossed, levels)
    starts = np.ceil(np.minimum(one, other)).clip(0, width).astype(np.intp)
    ends = np.ceil(np.maximum(one, other)).clip(0, width).astype(np.intp)
    return Spans(triangles, rows, starts, ends - starts)


def _from_the_top(x: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    """Each triangle's corners, in order of their rows."""
    count = y.shape[1]
    order = y.argsort(0) * count + np.arange(count)
    return x.take(order), y.take(order)


def _edges(x: ndarray, y: ndarray, end_x: ndarray, end_y: ndarray) -> tuple[ndarray, ...]:
    """Their starts, and their columns for each row. Two triangles get the very same numbers for an edge they share."""
    slopes = (end_x - x) / np.maximum(end_y - y, _FLATTEST_EDGE)
    return x.ravel(), y.ravel(), slopes.ravel()


def _crossings(edges: tuple[ndarray, ...], chosen: ndarray, rows: ndarray) -> ndarray:
    x, y, slopes = (values.take(chosen) for values in edges)
    return x + slopes * (rows - y)


def _counted_from(firsts: ndarray, counts: ndarray) -> ndarray:
    """Ranges of whole numbers, one after another."""
    ends = counts.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (firsts - ends + counts).repeat(counts)


def coverage(runs: Spans, width: int, height: int) -> ndarray:
    """(height, width) bool: the pixels that any span covers."""
    covered = np.zeros(height * width, bool)
    covered[_counted_from(runs.rows * width + runs.starts, runs.lengths)] = True
    return covered.reshape(height, width)


class Planes:
    """Values that change evenly across each of some triangles, from their (3, triangles) corners."""

    def __init__(self, x: ndarray, y: ndarray) -> None:
        self._x, self._y = x[0], y[0]
        sides_x, sides_y = x[1:] - x[0], y[1:] - y[0]
        doubled_areas = sides_x[0] * sides_y[1] - sides_x[1] * sides_y[0]
        doubled_areas[doubled_areas == 0] = 1
        self._sides_x, self._sides_y = sides_x / doubled_areas, sides_y / doubled_areas

    def sampler(self, triangles: ndarray, columns: ndarray, rows: ndarray) -> Sampler:
        """For some pixels, each in one of the triangles."""
        across = columns.astype(np.float32) - self._x.take(triangles)
        down = rows.astype(np.float32) - self._y.take(triangles)

        def at_pixels(values: ndarray) -> ndarray:
            per_column, per_row = self._slopes(values)
            return values[0].take(triangles) + across * per_column.take(triangles) + down * per_row.take(triangles)

        return at_pixels

    def _slopes(self, values: ndarray) -> tuple[ndarray, ndarray]:
        """The change in (3, triangles) values for each column, and for each row."""
        second, third = values[1:] - values[0]
        per_column = second * self._sides_y[1] - third * self._sides_y[0]
        return per_column, third * self._sides_x[0] - second * self._sides_x[1]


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
    buffer = np.full(width * height, _NOTHING)
    parts = 1 + int(runs.lengths.sum()) // _MOST_FRAGMENTS
    filled = np.flatnonzero(runs.lengths)
    for part in range(parts):
        own = Spans(*(values.take(filled[part::parts]) for values in runs))
        pixels = _counted_from(own.rows * width + own.starts, own.lengths)
        keys = _keys(own, planes, depths)
        if is_solid:
            rows = pixels // width
            shown = is_solid(keys & _TRIANGLE_MASK, pixels - rows * width, rows)
            pixels, keys = pixels[shown], keys[shown]
        np.minimum.at(buffer, pixels, keys)
    covered = np.flatnonzero(buffer != _NOTHING)
    return covered, buffer.take(covered) & _TRIANGLE_MASK


def _keys(runs: Spans, planes: Planes, depths: ndarray) -> ndarray:
    """Each fragment's depth above its triangle, in one number. The least at a pixel names its nearest triangle."""
    ends = np.stack([runs.starts, runs.starts + runs.lengths - 1])
    first, last = (planes.sampler(runs.triangles, ends, runs.rows)(depths).clip(0, 1) * _DEPTH_LEVELS).astype(np.int64)
    steps = (last - first) // np.maximum(runs.lengths - 1, 1) << _TRIANGLE_BITS
    first_keys = first << _TRIANGLE_BITS | runs.triangles
    last_keys = first_keys + steps * (runs.lengths - 1)
    # Along a span the keys go in even steps, so all of them are one running sum.
    changes = steps.repeat(runs.lengths)
    first_keys[1:] -= last_keys[:-1]
    changes[runs.lengths.cumsum() - runs.lengths] = first_keys
    return changes.cumsum(out=changes)
