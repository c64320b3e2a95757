"""Points of a path and targets, as a list in order of time."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.hands import PALMS, WRISTS
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.skeleton import NAMES
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import resample

AIM = np.dtype(
    [
        ("frame", int),
        ("joint", int),
        ("position", np.float32, 3),
        ("rotation", np.float32, 4),
        ("heading", np.float32),
        ("of_path", bool),
        ("number", int),
        ("field", "S12"),
        ("of_palm", bool),
        ("in_place", bool),
    ]
)
"""A point of the path or a target, with its number in the request. What it leaves free is not a number.

One that planning makes has the ``field`` of the request that it comes from, such as ``timeline``. With ``of_palm``, the
position is that of a wrist's palm, whatever the size of the hand that meets it. One that is ``in_place`` is for a
motion whose travel was taken out.
"""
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


def over(
    frames: ndarray,
    joint: int,
    positions: ndarray | float = np.nan,
    rotations: ndarray | float = np.nan,
    *,
    headings: ndarray | float = np.nan,
    of_palm: bool = False,
    field: str = "",
    number: int = 0,
) -> ndarray:
    """A joint's goal in each of some frames: one value that holds throughout, or a value for each frame.

    The model is shown them, and clean-up eases into them and closes the gap, as it does again on a rig.

    Args:
        positions: (3,) or (frames, 3), in world space.
        rotations: (4,) or (frames, 4), likewise. A goal ``of_palm`` needs them, and ``hands.oriented`` makes them.
        headings: For the pelvis, the way that it faces.
        field: With ``number``, what a miss is reported as.
    """
    aims = np.zeros(len(frames), AIM)
    aims["frame"] = frames
    aims["joint"] = joint
    aims["position"] = positions
    aims["rotation"] = rotations
    aims["heading"] = headings
    aims["of_palm"] = of_palm
    aims["field"] = field
    aims["number"] = number
    return aims


def merged(*lists: ndarray) -> ndarray:
    """In order of time. Where two are for one joint and frame, the one from the later list counts."""
    aims = np.concatenate(lists)
    return aims[np.argsort(aims["frame"], kind="stable")]


def in_place(aims: ndarray, motion: Motion) -> ndarray:
    """The targets of a motion whose travel was taken out, over the ground to which that has moved their joints."""
    targets = aims[~aims["of_path"]].copy()
    targets["in_place"] = True
    if len(targets):
        motion = resample(motion, FPS)
        frames, rows = np.unique(targets["frame"].clip(0, motion.frames - 1), return_inverse=True)
        places = motion[frames].joint_positions()[rows, targets["joint"], ::2]
        targets["position"][:, ::2] = np.where(np.isnan(targets["position"][:, ::2]), np.nan, places)
    return targets


def _joint_places(aims: ndarray, palms: ndarray) -> ndarray:
    """(aims, 3), for a body with these palms."""
    places = aims["position"].copy()
    by_palm = aims[aims["of_palm"]]
    places[aims["of_palm"]] -= quat.rotate(by_palm["rotation"], palms[np.searchsorted(WRISTS, by_palm["joint"])])
    return places


def between(aims: ndarray, first: int, end: int) -> ndarray:
    return aims[slice(*np.searchsorted(aims["frame"], [first, end]))]


def goals_of(aims: ndarray, first: int, end: int, palms: ndarray = PALMS) -> Goals:
    goals = Goals.free(end - first)
    aims = between(aims, first, end).copy()
    aims["position"] = _joint_places(aims, palms)
    # A target comes after a point of the path, and says more about the pelvis.
    for group in (aims[aims["of_path"]], aims[~aims["of_path"]]):
        for values, name in ((goals.positions, "position"), (goals.rotations, "rotation")):
            given = group[~np.isnan(group[name][:, 0])]
            values[given["frame"] - first, given["joint"]] = given[name]
        faced = group[~np.isnan(group["heading"])]
        goals.headings[faced["frame"] - first] = faced["heading"]
    return goals


def field_of(aim: np.void) -> str:
    field = aim["field"].decode() or ("path" if aim["of_path"] else "targets")
    return f"{field}[{aim['number']}]"


def names(aims: ndarray) -> set[tuple[str, str]]:
    """The goals and the joints that their misses would name."""
    return {(field_of(aim), NAMES[aim["joint"]]) for aim in np.unique(aims[["field", "of_path", "number", "joint"]])}


def misses(
    aims: ndarray,
    first: int,
    pose: tuple[ndarray, ndarray],
    headings: ndarray,
    size: float = 1,
    palms: ndarray = PALMS,
) -> tuple[Miss, ...]:
    """What world rotations and positions from frame ``first`` clearly fail to meet, on a body of this size.

    Of a goal that holds over a span, only its worst moment is given.
    """
    (rotations, positions) = pose
    aims = between(aims, first, first + len(headings))
    at = (aims["frame"] - first, aims["joint"])
    metres = size * quat.length(np.nan_to_num(_joint_places(aims, palms) - positions[at]))
    twists = quat.length(quat.to_axis_angle(quat.multiply(aims["rotation"], quat.inverse(rotations[at]))))
    turns = np.abs(np.angle(np.exp(1j * (aims["heading"] - headings[at[0]]))))
    degrees = np.degrees(np.nan_to_num(np.fmax(twists, turns)))
    excess = np.maximum(metres / _NOTICED_METRES, degrees / _NOTICED_DEGREES)
    missed = np.flatnonzero(excess > 1)
    worst = {(field_of(aims[index]), at[1][index]): index for index in missed[np.argsort(excess[missed])]}
    return tuple(
        Miss(
            field_of(aims[index]),
            NAMES[at[1][index]],
            int(aims["frame"][index]) / FPS,
            float(metres[index]),
            float(degrees[index]),
        )
        for index in sorted(worst.values())
    )
