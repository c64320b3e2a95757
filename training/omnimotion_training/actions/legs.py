"""Pose the legs from keys of the feet."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, OFFSETS, REST, both
from omnimotion_training.actions import limbs, warping
from omnimotion_training.actions.keys import Score
from omnimotion_training.actions.schema import FootKey, direction

_BALLS = both("foot")
_LOOSE_ABOVE_CM = 15
_SHORTEST_STEP, _STEP_HEIGHT = 0.05, 0.07
"""A foot that moves further than this between two keys on the floor is lifted on the way, by up to so much."""
_KNEE_FOLLOWS_FOOT = 0.7


def keyed(posed: Motion, body: Motion, score: Score, clock: ndarray) -> Motion:
    """A body whose trunk is ``posed``, with its feet where the underlying ``body`` has them or where they are keyed."""
    ankles, feet = limbs.feet_of(body)
    heading, place = warping.course(body)
    facing = quat.about(quat.Y, heading)
    moments = np.searchsorted(clock, score.seconds).clip(max=len(clock) - 1)
    heels, looseness, knees_out = np.zeros((3, len(clock), 2))
    for side, outwards in enumerate(limbs.OUTWARDS):
        keys = [pose.feet[side] or FootKey() for pose in score.poses]
        standing = quat.rotate(quat.inverse(facing), ankles[:, side] - place) - REST[limbs.ANKLES[side]] * quat.Y
        shifts = np.array([key.at or key.by for key in keys]) / 100 * (outwards, 1, 1)
        shifts -= standing[moments] * np.array([[key.at is not None] for key in keys])
        path = score.curve(shifts, clock)
        path[:, 1] += _steps(score, clock, shifts, standing[moments, 1] + shifts[:, 1])
        ankles[:, side] += quat.rotate(facing, path)

        angles = [(key.turn, key.heel, key.knee + _KNEE_FOLLOWS_FOOT * key.turn) for key in keys]
        turn, heels[:, side], knees_out[:, side] = np.radians(score.curve(angles, clock)).T
        looseness[:, side] = score.curve([_is_loose(key) for key in keys], clock)
        turned = quat.multiply(quat.about(quat.Y, outwards * turn), feet[:, side])
        pitched = quat.multiply(turned, quat.about(quat.X, heels[:, side]))
        # A foot on the floor pivots on its ball, unless its toes are up.
        pivot = quat.rotate(feet[:, side], OFFSETS[_BALLS[side]])
        pivot -= quat.rotate(quat.slerp(turned, pitched, heels[:, side] > 0), OFFSETS[_BALLS[side]])
        ankles[:, side] += pivot * (1 - looseness[:, side, None])
        feet[:, side] = pitched

    lowered = limbs.within_reach(posed, ankles)
    if any(key and key.kneecap for pose in score.poses for key in pose.feet):
        knees_out = _aimed_knees(limbs.with_feet(lowered, ankles, feet), knees_out, facing, score, clock)
    result = limbs.with_feet(lowered, ankles, feet, knees_out)
    rotations = result.local_rotations.copy()
    rotations[:, limbs.ANKLES] = quat.slerp(rotations[:, limbs.ANKLES], quat.about(quat.X, heels), looseness)
    bent_toes = quat.about(quat.X, -np.clip(heels, 0, 1) * (1 - looseness))
    rotations[:, _BALLS] = quat.multiply(rotations[:, _BALLS], bent_toes)
    return result.posed(rotations, result.root_position)


def _aimed_knees(unswung: Motion, knees_out: ndarray, facing: ndarray, score: Score, clock: ndarray) -> ndarray:
    """Each knee's swing (frames, 2), changed to point it the way of its ``kneecap`` where that is keyed."""
    words = [[key and key.kneecap for key in pose.feet] for pose in score.poses]
    aims = score.curve([[direction(each) if each else np.zeros(3) for each in pair] for pair in words], clock)
    aims[..., 0] *= limbs.OUTWARDS
    aims = quat.rotate(facing[:, None], aims)
    shares = score.curve([[bool(each) for each in pair] for pair in words], clock)
    world, positions = unswung.world_pose(BODY_JOINT_COUNT)
    legs = quat.unit(positions[:, limbs.ANKLES] - positions[:, limbs.HIPS])
    kneecaps = quat.cross(legs, quat.rotate(world[:, limbs.HIPS], quat.X))
    swings = -limbs.OUTWARDS * np.arctan2(quat.dot(quat.cross(kneecaps, aims), legs), quat.dot(kneecaps, aims))
    return knees_out + shares * (swings - knees_out)


def _is_loose(key: FootKey) -> bool:
    return (key.at or key.by)[1] > _LOOSE_ABOVE_CM if key.loose is None else key.loose


def _steps(score: Score, clock: ndarray, shifts: ndarray, heights: ndarray) -> ndarray:
    """How high a foot is lifted in each frame, so that it steps and does not slide."""
    strides = quat.length(np.diff(shifts[:, ::2], axis=0))
    on_floor = np.maximum(heights[:-1], heights[1:]) < _SHORTEST_STEP
    # The lift begins a little short of the shortest step, and is full at about five times that.
    lifts = np.pad(_STEP_HEIGHT * on_floor * smoothstep(strides / _SHORTEST_STEP / 4 - 0.2), (0, 1))
    progress = np.interp(clock, score.seconds, np.arange(len(shifts)))
    return lifts[progress.astype(int)] * np.sin(np.pi * (progress % 1))
