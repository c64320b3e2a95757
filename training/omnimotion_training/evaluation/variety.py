"""How unlike one another takes, passages and dances are."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy import ndarray
from scipy.spatial.distance import cdist

from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, both
from omnimotion_motion.timing import FPS
from omnimotion_training.evaluation.figure import Figure, Y, Z

_EXTREMITIES = [JOINT["head"], *both("elbow"), *both("wrist"), *both("knee"), *both("ankle")]
_PASSAGE_FRAMES = 4 * FPS
"""Two bars at 120 beats a minute. A dancer does repeat a shorter step."""
_UNUSUAL_PERCENTILE = 90
"""Most frames of a single action are spent at rest, where all takes are alike."""
_LEAST_SPREAD = 0.02
"""Keeps a reading that hardly varies from deciding."""
_SHRINKAGE = 0.3
"""Of the covariance towards the identity, since a genre has few takes."""


def _poses(motion: Motion) -> ndarray:
    """(frames, values), whose distances are the extremities' root mean square, whichever way the body faces."""
    return Figure(motion).joints[:, _EXTREMITIES].reshape(motion.frames, -1) / np.sqrt(len(_EXTREMITIES))


def between_takes(motions: Sequence[Motion]) -> ndarray:
    """For each pair, in metres, how far one's more unusual poses are from any pose of the other.

    Timing counts for nothing, so one take that is delayed or played faster is not a second take.
    """
    apart = []
    for first, second in combinations(map(_poses, motions), 2):
        distances = cdist(first, second)
        apart.append(np.percentile(np.r_[distances.min(0), distances.min(1)], _UNUSUAL_PERCENTILE))
    return np.array(apart)


def between_passages(motion: Motion) -> ndarray:
    """From each passage of 4 seconds to the most alike that does not overlap it, in metres. It needs 12 seconds."""
    squares = cdist(poses := _poses(motion), poses, "sqeuclidean")
    count = motion.frames - _PASSAGE_FRAMES + 1
    summed = sum(squares[frame : frame + count, frame : frame + count] for frame in range(_PASSAGE_FRAMES))
    overlapping = np.abs(np.arange(count)[:, None] - np.arange(count)) < _PASSAGE_FRAMES
    return np.sqrt(np.where(overlapping, np.inf, summed).min(1) / _PASSAGE_FRAMES)


def _manner(motion: Motion) -> ndarray:
    """How a dancer carries and moves the body, whichever side leads."""
    body = Figure(motion)
    pairs = [body.arms[..., Y], body.hands[..., Z], body.feet, body.knee_bends]
    pairs += [np.stack([body.left.reach, body.right.reach], 1)]
    readings = [body.pelvis, body.lean, body.nod, body.stance, body.gap, np.gradient(body.turned)]
    readings += [extreme(pair, 1) for pair in pairs for extreme in (np.min, np.max)]
    values = np.stack(readings, 1)
    changes = np.abs(np.diff(values, axis=0)).mean(0)
    return np.r_[np.abs(values).mean(0), np.log(values.std(0) + 1e-3), np.log(changes + 1e-4)]


class Genres:
    """Tells genres apart by linear discriminants, fitted to real clips of each."""

    def __init__(self, clips: Mapping[str, Sequence[Motion]]) -> None:
        self._names = list(clips)
        manners = [np.array([_manner(clip) for clip in genre]) for genre in clips.values()]
        self._scale = np.concatenate(manners).std(0) + _LEAST_SPREAD
        self._centres = np.array([genre.mean(0) for genre in manners]) / self._scale
        within = np.mean([np.cov((genre / self._scale).T) for genre in manners], 0)
        self._precision = np.linalg.inv((1 - _SHRINKAGE) * within + _SHRINKAGE * np.eye(len(within)))

    def of(self, clip: Motion) -> str:
        distances = cdist([_manner(clip) / self._scale], self._centres, "mahalanobis", VI=self._precision)
        return self._names[int(distances.argmin())]
