"""Mend the posture of takes whose collars never move and whose knees never straighten, as in CMU's copy."""

from dataclasses import replace

import numpy as np

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, OFFSETS, both
from omnimotion_training.actions import limbs

_COLLARS, _SHOULDERS, _ELBOWS, _WRISTS = (both(name) for name in ("collar", "shoulder", "elbow", "wrist"))
_BENDS, _MENDED_BENDS = np.radians([[0, 12, 28, 45, 75, 180], [0, 8, 15, 34, 75, 180]])
"""A knee's bend as captured and as mended. A walk then matches ACCAD's, and a crouch stays as it is."""
_ARM_SIGMA_FRAMES = 1.5
_RISE_SIGMA_FRAMES = 2
_STRAIGHT_REACH, _STRAIGHT_RAMP = 0.8, 0.15
"""An arm counts as straight from this share of its length on, and fully so when it reaches that much further."""
_UPRIGHT_METRES, _UPRIGHT_RAMP = 0.6, 0.15
"""Likewise a body counts as upright, by its pelvis's height over the lower ankle."""
_LIFTED_METRES = 0.1
"""An ankle starts to count as in the air at this height."""


def with_moving_collars(motion: Motion) -> Motion:
    """Let the collars follow the arms. The hands stay where they were, so that what they touch is still touched."""
    world, positions = motion.world_pose(BODY_JOINT_COUNT)
    chest = world[:, JOINT["spine3"]]
    upper_arms = quat.unit(quat.rotate(quat.inverse(chest)[:, None], positions[:, _ELBOWS] - positions[:, _SHOULDERS]))
    for side, outwards in enumerate(limbs.OUTWARDS):
        following = limbs.collar_rotations(signals.smooth(upper_arms[:, side], _ARM_SIGMA_FRAMES), outwards)
        world[:, _COLLARS[side]] = quat.multiply(chest, following)
    moved = kinematics.positions(world, motion.root_position)
    # A straight arm goes along with its shoulder, since holding its hand back would snap the elbow.
    reach = quat.length(positions[:, _WRISTS] - positions[:, _SHOULDERS])
    arm_lengths = quat.length(OFFSETS[[_ELBOWS, _WRISTS]]).sum(0)
    straight = smoothstep((reach / arm_lengths - _STRAIGHT_REACH) / _STRAIGHT_RAMP)[..., None]
    wrists = positions[:, _WRISTS] + straight * (moved - positions)[:, _WRISTS]
    chain = np.stack([moved[:, pair] for pair in (_SHOULDERS, _ELBOWS, _WRISTS)])
    hinges = quat.unit(quat.cross(chain[1] - chain[0], chain[2] - chain[1]))
    for pair, turn in zip((_SHOULDERS, _ELBOWS), kinematics.reach(chain, wrists, hinges), strict=True):
        world[:, pair] = quat.multiply(turn, world[:, pair])
    rotations = motion.local_rotations.copy()
    captured = motion.captured.copy()
    rotations[:, :BODY_JOINT_COUNT] = kinematics.to_local(world)
    captured[_COLLARS] = True
    return replace(motion.posed(rotations, motion.root_position), captured=captured)


def with_straighter_knees(motion: Motion) -> Motion:
    """Raise the body over its feet, by as much as its straighter standing leg allows."""
    positions = motion.world_pose(BODY_JOINT_COUNT)[1]
    thighs = positions[:, limbs.KNEES] - positions[:, limbs.HIPS]
    shins = positions[:, limbs.ANKLES] - positions[:, limbs.KNEES]
    bends = np.arccos(np.clip(quat.dot(quat.unit(thighs), quat.unit(shins)), -1, 1))
    lengths = quat.length(thighs) + quat.length(shins)
    gains = lengths * (np.cos(np.interp(bends, _BENDS, _MENDED_BENDS) / 2) - np.cos(bends / 2))
    straighter = np.take_along_axis(gains, bends.argmin(1)[:, None], 1)[:, 0]
    upright = smoothstep((positions[:, 0, 1] - positions[:, limbs.ANKLES, 1].min(1) - _UPRIGHT_METRES) / _UPRIGHT_RAMP)
    rise = signals.smooth(straighter * upright, _RISE_SIGMA_FRAMES)
    ankles, feet = limbs.feet_of(motion)
    # A foot in the air goes up with the body.
    ankles[..., 1] += rise[:, None] * smoothstep(ankles[..., 1] / _LIFTED_METRES - 1)
    raised = motion.posed(motion.local_rotations, motion.root_position + rise[:, None] * quat.Y)
    return limbs.with_feet(raised, ankles, feet)
