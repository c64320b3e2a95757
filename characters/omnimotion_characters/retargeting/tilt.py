"""Find gravity in a take that a tilted camera saw, from how the body balances and where it treads."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import leg_length
from omnimotion_characters.retargeting.up_axis import nearest_axis, up_axis
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both

CAMERA_UP = -quat.Y
"""Trackers of video have X to the right, Y down and Z into the picture."""
_STRAIGHT_LEG, _STRAIGHT_BODY = 0.9, np.cos(np.radians(30))
"""A body stands when one leg has this share of its length, and its trunk is in line with its legs."""
_STEADY_COSINE = np.cos(np.radians(15))
"""Someone who stands keeps this near to one direction. Someone who rolls about the floor does not."""
_STEEPEST_COSINE = np.cos(np.radians(60))
"""A body further than this from a camera's up lies down."""
_POSTURE_COSINE, _LEANING_COSINE = np.cos(np.radians(5)), np.cos(np.radians(10))
"""How far from upright an easy posture, and a hurried one, put the line from the feet to the trunk."""
_EASY_LEAN = np.radians(2.5)
"""That line leans forward by this much in captures of standing and walking."""
_MOSTLY = 0.8
_LEVEL_COSINE = np.cos(np.radians(1))
_HALF_TURN_ABOUT_X = np.array([1, 0, 0, 0], np.float32)
_STRIDE = 0.5
"""In leg lengths. Footprints that spread less say little about the floor's slope."""


def up_direction(positions: ndarray, soles: ndarray | None = None, *, centred: bool, filmed: bool = False) -> ndarray:
    """Which way is up, for a file that does not say.

    Args:
        positions: (frames, joints, 3), in our joints' order.
        soles: (frames, 2, 3), the directions that are up for each foot, if they are known.
        centred: The hips never move, so there is no floor to go by.
        filmed: It is known to be in a camera's space.
    """
    axis = CAMERA_UP if filmed else _axis(positions, centred=centred)
    standing, balance = _balance(positions)
    if balance is None or balance @ axis < _STEEPEST_COSINE:
        return axis
    up = axis if balance @ axis > _POSTURE_COSINE else balance
    if not centred:
        normal = _floor_normal(positions[standing], up)
        # A plane that is far from square with the body is a stair, unless the camera is square with it.
        up = normal if normal @ up > _LEANING_COSINE or normal @ axis > up @ axis else up
    if up @ axis > _LEVEL_COSINE or (axis[1] >= 0 and not _cannot_be_level(positions, soles, standing, axis, up)):
        return axis
    return up


def _axis(positions: ndarray, *, centred: bool) -> ndarray:
    """The axis nearest to up. A tilted floor is level along no axis, so the body decides where it is clear."""
    head = positions[:, JOINT["head"]]
    usual = quat.unit(head - positions[:, both("ankle")].mean(1)).mean(0)
    nearest = CAMERA_UP if usual @ CAMERA_UP > _STEEPEST_COSINE else nearest_axis(usual)
    on_hands = np.mean((positions[:, both("wrist")].mean(1) - head) @ nearest > 0) > _MOSTLY
    clear = usual @ nearest > _STEEPEST_COSINE and not on_hands
    if clear and (nearest[1] or (centred and usual[2] > _MOSTLY)):
        return nearest
    return up_axis(positions, quat.Y, trusted=False)


def _cannot_be_level(positions: ndarray, soles: ndarray | None, standing: ndarray, axis: ndarray, up: ndarray) -> bool:
    """Whether to doubt an axis that is usual for a world. Runners and dancers lean, so it takes more than a lean."""
    if up @ axis > _LEANING_COSINE:
        return False
    ankles = positions[:, both("ankle")] / leg_length(positions)
    rise, remaining = (np.ptp(np.percentile((ankles @ way).min(1), [5, 80])) for way in (axis, up))
    if rise > max(_STRIDE / 2, 3 * remaining):
        return True
    if standing.mean() < 0.5:
        return False
    return soles is None or bool(quat.unit(_lower_soles(positions, soles, up)[standing].mean(0)) @ up > _LEANING_COSINE)


def upright(up: ndarray) -> ndarray:
    """The rotation that makes a direction Y. Someone who faced a camera then faces +Z."""
    turn = _HALF_TURN_ABOUT_X if up @ CAMERA_UP > _STEEPEST_COSINE else quat.IDENTITY
    return quat.multiply(quat.between(quat.rotate(turn, up), quat.Y), turn)


def _balance(positions: ndarray) -> tuple[ndarray, ndarray | None]:
    """The frames in which the body stands, and the usual line in them from its feet to its weight, if there is one."""
    hips, ankles = positions[:, both("hip")], positions[:, both("ankle")]
    trunk = positions[:, both("shoulder")].mean(1) - hips.mean(1)
    legs = (hips - ankles).mean(1)
    standing = quat.length(hips - ankles).max(1) > _STRAIGHT_LEG * leg_length(positions)
    standing &= quat.dot(quat.unit(trunk), quat.unit(legs)) > _STRAIGHT_BODY
    if standing.mean() < 1 - _MOSTLY:
        return standing, None
    lines = quat.rotate(quat.about(quat.unit(hips[:, 0] - hips[:, 1]), -_EASY_LEAN), quat.unit(legs + trunk))[standing]
    usual = quat.unit(np.median(lines, 0))
    steady = lines @ usual > _STEADY_COSINE
    return standing, quat.unit(lines[steady].mean(0)) if steady.mean() > 0.7 else None


def _lower_soles(positions: ndarray, soles: ndarray, up: ndarray) -> ndarray:
    return soles[np.arange(len(soles)), (positions[:, both("ankle")] @ up).argmin(1)]


def _floor_normal(positions: ndarray, up: ndarray) -> ndarray:
    """Level the plane of the footprints. Along a line that they do not spread on, ``up`` is kept."""
    ankles = positions[:, both("ankle")] / leg_length(positions)
    normal = up
    for _ in range(3):
        prints = ankles[np.arange(len(ankles)), (ankles @ normal).argmin(1)]
        prints = prints - prints.mean(0)
        heights = prints @ normal
        across = prints - heights[:, None] * normal
        spread = across.T @ across / len(prints) + (_STRIDE / 2) ** 2 * np.eye(3)
        normal = quat.unit(normal - np.linalg.solve(spread, across.T @ heights / len(prints)))
    return normal.astype(np.float32)
