"""Put feet where they are wanted, and let collars follow their arms."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, OFFSETS, both

HIPS, KNEES, ANKLES = both("hip"), both("knee"), both("ankle")
OUTWARDS = np.array([1, -1])
"""The sign of X on the left side, and on the right."""
_LEG_LENGTHS = 0.997 * (quat.length(OFFSETS[KNEES]) + quat.length(OFFSETS[ANKLES]))
"""With a knee that is not quite locked."""
_MOST_SINKING = 0.25
_SINKING_FRAMES = 4
"""A body sinks and rises again over about so many frames, so that it does not jolt."""
_BEARING_HEIGHT = 0.16
"""An ankle lower than this, in metres, may be standing on the floor."""
_COLLAR_DROOP = np.radians(13)
_COLLAR_RISE = 0.27
_COLLAR_REACH = np.radians(13)
_COLLAR_IDLE_BELOW = np.radians(40)
"""The shoulder girdle hangs still until the arm is this far up, and then takes a share of its rise."""
_COLLAR_ONSET = 6
"""How sharply it starts to rise there, for each radian."""


def collar_rotations(upper_arms: ndarray, outwards: int) -> ndarray:
    """A collar's local rotations (..., 4), for its upper arm's unit directions (..., 3) in the chest's frame."""
    elevation = np.arccos(np.clip(-upper_arms[..., 1], -1, 1))
    rise = np.logaddexp(0, _COLLAR_ONSET * (elevation - _COLLAR_IDLE_BELOW))
    raised = _COLLAR_RISE * rise / _COLLAR_ONSET - _COLLAR_DROOP
    across = np.maximum(-outwards * upper_arms[..., 0], 0)
    forward = _COLLAR_REACH * (upper_arms[..., 2] + across)
    return quat.multiply(quat.about(quat.Y, -outwards * forward), quat.about(quat.Z, outwards * raised))


def within_reach(motion: Motion, ankles: ndarray) -> Motion:
    """Lower a body until its legs reach those of its ankles' places (frames, 2, 3) that are on the floor."""
    legs = motion.world_pose(BODY_JOINT_COUNT)[1][:, HIPS] - ankles
    level = quat.length(legs[..., ::2])
    excess = legs[..., 1] - np.sqrt(np.maximum(_LEG_LENGTHS**2 - level**2, 0.01))
    # A leg bears weight if its foot is low, and its hip is from 0.3 to 0.5 m or more above that.
    bearing = smoothstep(2 - ankles[..., 1] / _BEARING_HEIGHT) * smoothstep(legs[..., 1] / 0.2 - 1.5)
    sinking = signals.envelope(np.clip(excess * bearing, 0, _MOST_SINKING).max(1), _SINKING_FRAMES)
    return motion.posed(motion.local_rotations, motion.root_position - sinking[:, None] * quat.Y)


def with_feet(motion: Motion, ankles: ndarray, feet: ndarray, knees_out: ndarray | float = 0) -> Motion:
    """Bend the legs to ankles' places (frames, 2, 3), and give the feet world rotations (frames, 2, 4).

    ``knees_out`` swings each knee outwards by so many radians, about the line from its hip to its ankle.
    """
    world, positions = motion.world_pose(BODY_JOINT_COUNT)
    legs = ankles - positions[:, HIPS]
    reachable = positions[:, HIPS] + quat.unit(legs) * np.minimum(quat.length(legs), _LEG_LENGTHS)[..., None]
    chain = np.stack([positions[:, pair] for pair in (HIPS, KNEES, ANKLES)])
    turns = kinematics.reach(chain, reachable, quat.rotate(world[:, HIPS], quat.X))
    swivel = quat.about(quat.unit(legs), -OUTWARDS * np.broadcast_to(knees_out, legs.shape[:2]))
    for pair, turn in zip((HIPS, KNEES), turns, strict=True):
        world[:, pair] = quat.multiply(swivel, quat.multiply(turn, world[:, pair]))
    world[:, ANKLES] = feet
    rotations = motion.local_rotations.copy()
    changed = [*HIPS, *KNEES, *ANKLES]
    rotations[:, changed] = kinematics.to_local(world)[:, changed]
    return motion.posed(rotations, motion.root_position)


def feet_of(motion: Motion) -> tuple[ndarray, ndarray]:
    """The ankles' places and the feet's world rotations, as ``with_feet`` takes them."""
    world, positions = motion.world_pose(BODY_JOINT_COUNT)
    return positions[:, ANKLES], world[:, ANKLES]
