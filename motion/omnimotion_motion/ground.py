"""The height of the ground among a scene's things, and under a motion's feet."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.things import Thing

SAME_LEVEL = 0.06
"""Metres. A rug or a sill that is lower is walked over."""
_LEVEL_COSINE = 0.99
_OPENING_FRAMES = 10
"""A runner or a jumper touches the ground within so many."""


def level_faces(triangles: ndarray, least_cosine: float = _LEVEL_COSINE) -> ndarray:
    """Those of (triangles, 3, 3) that face up."""
    normals = quat.unit(quat.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
    return triangles[normals[:, 1] > least_cosine]


def _heights_at(faces: ndarray, place: ndarray) -> ndarray:
    """The heights of the level faces that lie over or under a place."""
    to_corners = faces - place
    sides = quat.cross(to_corners, np.roll(to_corners, -1, 1))[..., 1]
    return faces[(sides >= -1e-9).all(1), :, 1].mean(1)


def ground_under(things: Iterable[Thing], place: ndarray) -> float:
    """The highest surface that is not above a place, or else the floor. A place at y = 0 over steps is on them."""
    heights = []
    for thing in things:
        if thing.kind in ("obstacle", "steps") and not thing.distances(place):
            found = _heights_at(level_faces(thing.triangles), place)
            if thing.kind == "steps" and len(found) and not place[1]:
                return float(found.max())
            heights += found[found <= place[1] + SAME_LEVEL].tolist()
    height = max(heights, default=min(float(place[1]), 0.0))
    return 0.0 if abs(height) < SAME_LEVEL else height


def under_feet(motion: Motion) -> ndarray:
    """(frames, 2): the height of what each foot stands on, as its contacts tell, and evenly from one to the next."""
    soles = feet.sole_heights(*motion.world_pose(BODY_JOINT_COUNT)).min(-1)
    down = feet.are_down(motion)
    heights = np.zeros((motion.frames, 2))
    for side in np.flatnonzero(down.any(0)):
        frames = np.flatnonzero(down[:, side])
        heights[:, side] = np.interp(np.arange(motion.frames), frames, soles[frames, side])
    return np.where(np.abs(heights) < SAME_LEVEL, 0, heights)


def _lowest(motion: Motion) -> ndarray:
    """(frames,): the height of its underside."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    return np.minimum(feet.sole_heights(rotations, positions).min((1, 2)), positions[..., 1].min(1) - SAME_LEVEL)


def opening_height(motion: Motion) -> float:
    """How far above the floor it starts, as on a stair or a rung that is not there. One on the floor gives 0."""
    height = float(_lowest(motion[:_OPENING_FRAMES]).min())
    return height if height > SAME_LEVEL else 0.0


def lowered(motion: Motion, most: float, down_to: float) -> Motion:
    """By up to so many metres, and never so far that its underside goes below a height."""
    drop = -signals.envelope(-(_lowest(motion) - down_to).clip(0, most), _OPENING_FRAMES // 2)
    return replace(motion, root_position=motion.root_position - drop[:, None].astype(np.float32) * quat.Y)
