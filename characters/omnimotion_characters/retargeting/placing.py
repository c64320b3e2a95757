"""Stand a motion on the floor, and keep track of how it was moved."""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Recording, leg_length, similarity
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.support import carried_by_its_feet
from omnimotion_characters.retargeting.tilt import up_direction, upright
from omnimotion_motion import feet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, both

SAMPLED_FRAMES = 400
"""Enough of a take to judge it by."""
_STILL, _AT_ORIGIN, _CENTRED = 0.005, 0.5, 0.15
"""In leg lengths: how little centred hips move, and how near the origin they are if they are still, or if they sway."""


def sampled(frames: int) -> slice:
    """At most ``SAMPLED_FRAMES``, evenly spread."""
    return slice(None, None, -(-frames // SAMPLED_FRAMES))


def is_centred(positions: ndarray) -> bool:
    """Each frame of (frames, joints, 3) positions, in our joints' order, is given about its own hips or pelvis."""
    hips = positions[:, both("hip")].mean(1)
    size = leg_length(positions)
    still = min(np.ptp(point, axis=0).max() for point in (hips, positions[:, 0])) < _STILL * size
    near = np.abs(hips).max()
    return bool(near < (_AT_ORIGIN if still else _CENTRED) * size)


def stood_up(motion: Motion, hints: Hints, *, centred: bool = False, filmed: bool = False) -> Recording:
    """Turn a motion that is already on our skeleton until Y is up, and put it on the floor.

    Args:
        centred: Its file holds no travel.
        filmed: It is known to be in a camera's space.
    """
    up = hints.up_axis
    if up is None:
        world, positions = motion[sampled(motion.frames)].world_pose(BODY_JOINT_COUNT)
        up = up_direction(positions, quat.rotate(world[:, both("ankle")], quat.Y), centred=centred, filmed=filmed)
    turn = upright(up)
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    return on_the_floor(
        motion.posed(rotations, quat.rotate(turn, motion.root_position)), similarity(turn), centred=centred
    )


def on_the_floor(motion: Motion, from_file: ndarray, *, centred: bool = False) -> Recording:
    grounded = feet.grounded(carried_by_its_feet(motion) if centred else motion)
    moved = similarity(quat.IDENTITY, shift=grounded.root_position[0] - motion.root_position[0])
    return Recording(feet.with_contacts(grounded), moved @ from_file)
