"""Stand a motion on the floor, and keep track of how it was moved."""

from numpy import ndarray

from omnimotion_characters.retargeting.animation import Recording, similarity
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.up_axis import up_axis
from omnimotion_motion import feet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT

SAMPLED_FRAMES = 400
"""Enough of a take to judge it by."""


def sampled(frames: int) -> slice:
    """At most ``SAMPLED_FRAMES``, evenly spread."""
    return slice(None, None, -(-frames // SAMPLED_FRAMES))


def stood_up(motion: Motion, hints: Hints) -> Recording:
    """Turn a motion that is already on our skeleton until Y is up, and put it on the floor."""
    up = hints.up_axis
    if up is None:
        positions = motion[sampled(motion.frames)].world_pose(BODY_JOINT_COUNT)[1]
        up = up_axis(positions, quat.Y, trusted=False)
    turn = quat.between(up, quat.Y)
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    return on_the_floor(motion.posed(rotations, quat.rotate(turn, motion.root_position)), similarity(turn))


def on_the_floor(motion: Motion, from_file: ndarray) -> Recording:
    grounded = feet.grounded(motion)
    moved = similarity(quat.IDENTITY, shift=grounded.root_position[0] - motion.root_position[0])
    return Recording(feet.with_contacts(grounded), moved @ from_file)
