"""Between local rotations and world space, for any tree whose parents come before their children."""

from functools import lru_cache

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import OFFSETS, PARENTS


@lru_cache(maxsize=64)
def _levels(parents: tuple[int, ...]) -> list[tuple[ndarray, ndarray]]:
    """The joints at each depth below the root, with their parents."""
    depths = np.zeros(len(parents), int)
    for joint, parent in enumerate(parents):
        depths[joint] = depths[parent] + 1 if parent >= 0 else 0
    levels = [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]
    return [(level, np.array(parents)[level]) for level in levels]


def to_world(local_rotations: ndarray, parents: tuple[int, ...] = PARENTS) -> ndarray:
    """Accumulate (frames, joints, 4) rotations down the tree. The first joints alone will do."""
    # Joint by joint in memory, a level is a few whole rows to pick, and not a few numbers of every frame.
    world = local_rotations.swapaxes(0, 1).copy()
    for level, above in _levels(parents[: len(world)]):
        world[level] = quat.multiply(world[above], world[level])
    return np.ascontiguousarray(world.swapaxes(0, 1))


def to_local(world_rotations: ndarray, parents: tuple[int, ...] = PARENTS) -> ndarray:
    """The inverse of ``to_world``."""
    local = world_rotations.copy()
    local[:, 1:] = quat.multiply(quat.inverse(world_rotations[:, parents[1 : local.shape[1]]]), local[:, 1:])
    return local


def positions(
    world_rotations: ndarray, root_position: ndarray, offsets: ndarray = OFFSETS, parents: tuple[int, ...] = PARENTS
) -> ndarray:
    """Place the joints.

    Args:
        world_rotations: (frames, joints, 4).
        root_position: (frames, 3).
        offsets: (joints, 3) or (frames, joints, 3), each in its parent's frame.

    Returns:
        (frames, joints, 3), world space.
    """
    count = world_rotations.shape[1]
    placed = np.empty((count, len(world_rotations), 3), world_rotations.dtype)
    placed[0] = root_position
    placed[1:] = quat.rotate(world_rotations[:, parents[1:count]], offsets[..., 1:count, :]).swapaxes(0, 1)
    for level, above in _levels(parents[:count]):
        placed[level] += placed[above]
    return np.ascontiguousarray(placed.swapaxes(0, 1))


def reach(chain_positions: ndarray, target: ndarray, hinge: ndarray) -> tuple[ndarray, ndarray]:
    """Bend and swing a two-bone limb so that its end comes as near to a target as it can.

    Args:
        chain_positions: (3, ..., 3), the limb's root, middle and end, in world space.
        target: (..., 3).
        hinge: (..., 3), the unit axis about which a positive rotation bends the middle joint further.

    Returns:
        The world-space rotations to apply on top of the upper bone's and of the lower bone's.
    """
    root, middle, end = chain_positions
    upper = middle - root
    lower = end - middle
    wanted = target - root
    # Turning the lower bone by t about the hinge makes upper . lower equal fixed + radius * cos(bend + t).
    fixed = quat.dot(upper, hinge) * quat.dot(lower, hinge)
    cosine = quat.dot(upper, lower) - fixed
    sine = quat.dot(quat.cross(upper, lower), hinge)
    needed = (quat.dot(wanted, wanted) - quat.dot(upper, upper) - quat.dot(lower, lower)) / 2 - fixed
    bend = np.arctan2(sine, cosine)
    new_bend = np.arccos(np.clip(needed / np.maximum(np.hypot(cosine, sine), 1e-9), -1, 1))
    bending = quat.about(hinge, new_bend - bend)
    swing = quat.between(upper + quat.rotate(bending, lower), wanted)
    return swing, quat.multiply(swing, bending)
