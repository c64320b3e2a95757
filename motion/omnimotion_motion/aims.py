"""Points of a path and targets, as a list in order of time."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss
from omnimotion_motion.skeleton import NAMES
from omnimotion_motion.timing import FPS

AIM = np.dtype(
    [
        ("frame", int),
        ("joint", int),
        ("position", np.float32, 3),
        ("rotation", np.float32, 4),
        ("heading", np.float32),
        ("of_path", bool),
        ("number", int),
    ]
)
"""A point of the path or a target, with its number in the request. What it leaves free is not a number."""
_NOTICED_METRES = 0.03
_NOTICED_DEGREES = 15


def along(frames: ndarray, places: ndarray, headings: ndarray | float) -> ndarray:
    """A path through (frames, 3) places, or at one place."""
    aims = np.zeros(len(frames), AIM)
    aims["frame"] = frames
    aims["position"] = places + np.array([0, np.nan, 0])
    aims["rotation"] = np.nan
    aims["heading"] = headings
    aims["of_path"] = True
    return aims


def between(aims: ndarray, first: int, end: int) -> ndarray:
    return aims[slice(*np.searchsorted(aims["frame"], [first, end]))]


def goals_of(aims: ndarray, first: int, end: int) -> Goals:
    goals = Goals.free(end - first)
    aims = between(aims, first, end)
    # A target comes after a point of the path, and says more about the pelvis.
    for group in (aims[aims["of_path"]], aims[~aims["of_path"]]):
        for values, name in ((goals.positions, "position"), (goals.rotations, "rotation")):
            given = group[~np.isnan(group[name][:, 0])]
            values[given["frame"] - first, given["joint"]] = given[name]
    path = aims[aims["of_path"]]
    goals.headings[path["frame"] - first] = path["heading"]
    return goals


def field_of(aim: np.void) -> str:
    return f"{'path' if aim['of_path'] else 'targets'}[{aim['number']}]"


def misses(
    aims: ndarray, first: int, pose: tuple[ndarray, ndarray], headings: ndarray, size: float = 1
) -> tuple[Miss, ...]:
    """What world rotations and positions from frame ``first`` clearly fail to meet, on a body of this size."""
    (rotations, positions) = pose
    aims = between(aims, first, first + len(headings))
    at = (aims["frame"] - first, aims["joint"])
    metres = size * quat.length(np.nan_to_num(aims["position"] - positions[at]))
    twists = quat.length(quat.to_axis_angle(quat.multiply(aims["rotation"], quat.inverse(rotations[at]))))
    turns = np.abs(np.angle(np.exp(1j * (aims["heading"] - headings[at[0]]))))
    degrees = np.degrees(np.nan_to_num(np.fmax(twists, turns)))
    return tuple(
        Miss(
            field_of(aims[index]),
            NAMES[at[1][index]],
            int(aims["frame"][index]) / FPS,
            float(metres[index]),
            float(degrees[index]),
        )
        for index in np.flatnonzero((metres > _NOTICED_METRES) | (degrees > _NOTICED_DEGREES))
    )
