"""Euler angle curves that do not jump from one frame to the next."""

from itertools import permutations

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat

_TOLERATED_DEGREES = 25
"""How much further than the joint itself turns an angle may move in a frame."""
_KEYS_AT_ONCE = 200_000
"""Frames times joints. Working out their angles takes some tens of megabytes."""


def angles(rotations: ndarray, order: str) -> ndarray:
    """(frames, ..., 4) to (frames, ..., 3) degrees. ``"zxy"`` means the matrix product Rz Rx Ry, as BVH lists it."""
    i, j, k = map("xyz".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1
    rows = np.moveaxis(quat.to_matrix(quat.unit(rotations.astype(np.float64))), (-2, -1), (0, 1))
    first = np.arctan2(-sign * rows[j, k], rows[k, k])
    middle = np.arctan2(sign * rows[i, k], np.hypot(rows[j, k], rows[k, k]))
    # The last is what is left once the first is undone, which stays right in gimbal lock, where the first is arbitrary.
    undone = np.cos(first) * rows[j] + sign * np.sin(first) * rows[k]
    last = np.arctan2(sign * undone[i], undone[j])
    # Every rotation has a second set of angles. Changing sets turns both the first and the last by half a turn.
    changes = sum(np.cos(np.diff(outer, axis=0, prepend=outer[:1])) for outer in (first, last)) < 0
    other = np.cumsum(changes, 0) % 2
    chosen = np.stack([first + np.pi * other, np.where(other, np.pi - middle, middle), last + np.pi * other], -1)
    return np.degrees(np.unwrap(chosen, axis=0))


def joint_groups(frames: int, joints: int) -> list[slice]:
    """Few enough joints at a time that a long motion does not take gigabytes."""
    size = max(_KEYS_AT_ONCE // frames, 1)
    return [slice(first, first + size) for first in range(0, joints, size)]


def curves(rotations: ndarray, usual: str) -> tuple[list[str], ndarray]:
    """Each joint's order and (frames, joints, 3) degrees. One that passes near gimbal lock gets another order."""
    orders: list[str] = []
    degrees = np.empty((*rotations.shape[:2], 3))
    for joints in joint_groups(*rotations.shape[:2]):
        group_orders, degrees[:, joints] = _group_curves(rotations[:, joints], usual)
        orders += group_orders
    return orders, degrees


def _group_curves(rotations: ndarray, usual: str) -> tuple[list[str], ndarray]:
    degrees = angles(rotations, usual)
    orders = [usual] * rotations.shape[1]
    turned = np.degrees(2 * np.arccos(np.abs(quat.dot(rotations[1:], rotations[:-1])).clip(0, 1)))

    def excess(values: ndarray, joints: slice | int) -> ndarray:
        return (np.abs(np.diff(values, axis=0)).max(-1) - turned[:, joints]).max(0, initial=0)

    for joint in np.flatnonzero(excess(degrees, slice(None)) > _TOLERATED_DEGREES).tolist():
        tried = {order: angles(rotations[:, joint], order) for order in map("".join, permutations("xyz"))}
        orders[joint] = min(tried, key=lambda order: float(excess(tried[order], joint)))
        degrees[:, joint] = tried[orders[joint]]
    return orders, degrees
