"""Euler angles that carry on from a file's own. Each rotation has two sets of them, and any number of whole turns.

Angles here are (frames, 3) degrees, in their order's own sequence of axes.
"""

import numpy as np
from numpy import ndarray

from omnimotion_motion import euler


def _nearest_sets(degrees: ndarray, at: ndarray, wanted: ndarray) -> tuple[ndarray, ndarray]:
    """Both sets, with the whole turns that bring the rows ``at`` nearest to those wanted, and how far each is then."""
    sets = np.stack([degrees, degrees * [1, -1, 1] + 180])
    sets += 360 * np.round((wanted - sets[:, at]) / 360)
    return sets, np.abs(sets[:, at] - wanted).sum(-1)


def nearest_to(rotations: ndarray, order: str, rough_degrees: ndarray) -> ndarray:
    """In each frame, the angles that are nearest to a guess."""
    frames = np.arange(len(rotations))
    sets, distances = _nearest_sets(euler.angles(rotations, order), frames, rough_degrees)
    return sets[distances.argmin(0), frames]


def continuing(rotations: ndarray, order: str, old_degrees: ndarray, span: slice) -> ndarray:
    """The span's angles, from a whole take's rotations. They go on from the key before it, or else the key after."""
    anchor = span.stop if span.start == 0 and span.stop < len(rotations) else max(span.start - 1, 0)
    first = min(anchor, span.start)
    degrees = euler.angles(rotations[first : max(anchor + 1, span.stop)], order)
    sets, distances = _nearest_sets(degrees, np.array([anchor - first]), old_degrees[anchor])
    return sets[distances.argmin(), span.start - first : span.stop - first]
