"""Frames in which a tracker lost its person. A short gap is bridged, and a long one ends a take."""

from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.limits import check_timing
from omnimotion_motion import signals, transforms
from omnimotion_motion.motion import Motion

LONGEST_GAP_SECONDS = 1
"""What a person did while they were hidden for longer cannot be told from the poses on both sides."""
_SPARSE_STEPS = 3
"""In a file that keeps only every so many frames, a gap is longer than this many of its usual steps."""


def stretches(frame_numbers: ndarray, fps: float) -> list[slice]:
    """The runs of rows that no long gap parts. A stray frame or two beside a real run is dropped."""
    steps = np.diff(frame_numbers)
    longest = max(LONGEST_GAP_SECONDS * fps + 1, _SPARSE_STEPS * np.median(steps) if len(steps) else 0)
    edges = [0, *(np.flatnonzero(steps > longest) + 1).tolist(), len(frame_numbers)]
    runs = [slice(start, end) for start, end in pairwise(edges)]
    return [run for run in runs if run.stop - run.start > 2] or [slice(0, len(frame_numbers))]


def stretch_name(frame_numbers: ndarray) -> str:
    return f"frames {frame_numbers[0]:.0f}-{frame_numbers[-1]:.0f}"


def bridged(motion: Motion, frame_numbers: ndarray) -> Motion:
    """A motion with a pose for every frame from its first number to its last."""
    if frame_numbers[-1] - frame_numbers[0] + 1 == motion.frames:
        return motion
    check_timing(frame_numbers[-1] - frame_numbers[0], motion.fps)
    wanted = np.arange(frame_numbers[0], frame_numbers[-1] + 1)
    return transforms.at_frames(motion, np.interp(wanted, frame_numbers, np.arange(motion.frames)))


def bridged_points(points: ndarray, fps: float) -> ndarray:
    """(frames, points, 3) with each point's short runs of NaN filled in. A frame of zeros alone is lost too."""
    points = np.where((points == 0).all((1, 2), keepdims=True), np.nan, points)
    for track in points.swapaxes(0, 1):
        for start, end in signals.runs(np.isnan(track).any(1)):
            if start and end < len(track) and end - start <= LONGEST_GAP_SECONDS * fps:
                track[start:end] = np.linspace(track[start - 1], track[end], end - start + 2)[1:-1]
    return points
