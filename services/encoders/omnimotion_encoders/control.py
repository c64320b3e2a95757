"""Spell out a clip's goals as a row of numbers for each frame.

A goal also shows, fading, in the frames around its own, and a guide runs straight from each goal's place to the next.
So a frame knows where it is bound without having to find a lone token, even if the goal lies beyond the clip.
"""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.feature_sets import TRANSLATION
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT, REST, both, nearest_among
from omnimotion_motion.timing import FPS

_FADE_FRAMES = 12
"""A goal shows for about as long on each side of its frame as a reach takes."""
_UNIT_METRES = 0.25
"""A joint's offset is given in this unit, so that a usual one is near 1."""
_FURTHEST_UNITS = 8
_MOST_METRES = 20
_MOST_METRES_A_SECOND = 8
_MOST_RADIANS_A_SECOND = 6
_MOST_WAIT_FRAMES = 150
"""These limits keep a wild request within the values that training has shown."""
_VELOCITY_SMOOTHING_FRAMES = 1.5
_GUIDE_GAIN = 5
_JOINT_GAIN = 2
"""These few columns are among hundreds that are mostly zero, and at their natural size are learned very slowly."""
_GUIDE_COLUMNS = 16
_JOINT_COLUMNS = 12
_BODY = set(range(BODY_JOINT_COUNT))
_STAND_INS = [nearest_among(joint, _BODY) for joint in range(JOINT_COUNT)]
"""A goal for a finger or an eye shows as one for the wrist or the head."""


def column_joints(pose_joints: ndarray) -> ndarray:
    """The joint that each column of ``rows`` describes, given those of a pose's."""
    body = np.repeat(np.arange(BODY_JOINT_COUNT), _JOINT_COLUMNS)
    return np.concatenate([np.arange(JOINT_COUNT), body, np.full(_GUIDE_COLUMNS, TRANSLATION), pose_joints])


def rows(goals: Goals, poses: ndarray, pose_joints: ndarray) -> ndarray:
    """(frames, columns), from goals in the clip's own frame.

    Args:
        poses: (frames, pose columns), the kept poses as the model's standardised features, not numbers where free.
        pose_joints: The joint that each of those columns describes.
    """
    ground, heading, guide = _guide(goals)
    kept_joints, kept_poses = _kept_columns(poses, pose_joints)
    body = _joint_columns(goals, ground, heading).reshape(goals.frames, -1)
    return np.hstack([kept_joints, _JOINT_GAIN * body, _GUIDE_GAIN * guide, kept_poses], dtype=np.float32)


def _kept_columns(poses: ndarray, pose_joints: ndarray) -> tuple[ndarray, ndarray]:
    """How near each joint is to a frame that keeps it (frames, 55), and the nearest kept pose, faded."""
    kept_joints = np.zeros((len(poses), JOINT_COUNT), np.float32)
    kept_poses = np.zeros(poses.shape, np.float32)
    known = ~np.isnan(poses)
    if not known.any():
        return kept_joints, kept_poses
    # Columns that are known in the same frames get the same hash, and are filled in together.
    hashes = (np.random.default_rng(0).random(len(poses)) @ known).round(9)
    for shared_hash in np.unique(hashes[hashes > 0]):
        columns = np.flatnonzero(hashes == shared_hash)
        nearest, closeness = _nearest(known[:, columns[0]])
        kept_poses[:, columns] = poses[:, columns][nearest] * closeness
        kept_joints[:, pose_joints[columns]] = closeness * (1 + known[:, columns[:1]]) / 2
    return kept_joints, kept_poses


def _joint_columns(goals: Goals, ground: ndarray, heading: ndarray) -> ndarray:
    """(frames, body joints, ``_JOINT_COLUMNS``): each one's nearest position and rotation, relative to the guide."""
    columns = np.zeros((goals.frames, BODY_JOINT_COUNT, _JOINT_COLUMNS), np.float32)
    unturn = quat.about(quat.Y, -heading)
    positioned = ~np.isnan(goals.positions[..., 0] + goals.positions[..., 1])
    # Last to first, so that a wrist's own goal overwrites one that it only stands in for.
    if len(joints := np.flatnonzero(positioned.any(0))[::-1]):
        local = quat.rotate(unturn[:, None], goals.positions[:, joints] - ground[:, None]) - REST[joints] * quat.Y
        in_units = np.clip(local / _UNIT_METRES, -_FURTHEST_UNITS, _FURTHEST_UNITS)
        for joint, offsets in zip(joints, in_units.swapaxes(0, 1), strict=True):
            nearest, closeness = _nearest(positioned[:, joint])
            described = [offsets[nearest] * closeness, closeness, positioned[:, joint, None]]
            columns[:, _STAND_INS[joint], :5] = np.hstack(described)
    rotated = ~np.isnan(goals.rotations[:, :BODY_JOINT_COUNT, 0])
    for joint in np.flatnonzero(rotated.any(0)):
        nearest, closeness = _nearest(rotated[:, joint])
        axes = quat.to_6d(quat.multiply(unturn, goals.rotations[:, joint]))
        columns[:, joint, 5:] = np.hstack([2 * axes[nearest] * closeness, closeness])
    return columns


def _nearest(given: ndarray) -> tuple[ndarray, ndarray]:
    """For each frame, the nearest that is given (frames,), and how close that is, from 0 to 1 (frames, 1)."""
    frames = np.arange(len(given))
    at = np.flatnonzero(given)
    nearest = at[np.searchsorted((at[1:] + at[:-1]) / 2, frames)]
    return nearest, np.exp(-np.square((frames - nearest) / _FADE_FRAMES), dtype=np.float32)[:, None]


def _waypoints(goals: Goals) -> tuple[ndarray, ndarray, list[float]]:
    """The frames that the guide passes through, their (x, z), and whether each is the pelvis's own place."""
    placed = goals.placed
    on_pelvis = placed[:, 0]
    times = np.flatnonzero(placed.any(1))
    counted = np.where(on_pelvis[times, None], np.arange(JOINT_COUNT) == 0, placed[times])
    shares = counted / counted.sum(1, keepdims=True)
    places = np.stack([(np.where(counted, goals.positions[times, :, axis], 0) * shares).sum(1) for axis in (0, 2)], 1)
    exact = on_pelvis[times].tolist()
    if goals.onward:
        times = np.append(times, goals.onward[0])
        places = np.vstack([places, goals.onward[1][::2]])
        exact = [*exact, 0]
    if not len(times) or times[0]:
        times = np.append(0, times)
        places = np.vstack([[0, 0], places])
        exact = [1, *exact]
    return times, places, exact


def _guide(goals: Goals) -> tuple[ndarray, ndarray, ndarray]:
    """The guide's place (frames, 3) and heading (frames,), and the columns that describe it, each scaled to about 1."""
    frames = np.arange(goals.frames)
    times, places, exact = _waypoints(goals)
    ground = np.zeros((goals.frames, 3), np.float32)
    ground[:, ::2] = np.stack([np.interp(frames, times, axis) for axis in places.T], 1)
    guided = (frames <= times[-1]) & (times[-1] > 0)
    velocity = signals.smooth(signals.steps(ground), _VELOCITY_SMOOTHING_FRAMES) * FPS
    velocity = np.clip(velocity, -_MOST_METRES_A_SECOND, _MOST_METRES_A_SECOND)
    placed = np.asarray(goals.placed.any(1))
    wait_frames = times[np.searchsorted(times, frames).clip(max=len(times) - 1)] - frames

    across = np.subtract(*goals.positions[:, both("hip")].swapaxes(0, 1))
    headings = np.where(np.isnan(goals.headings), np.arctan2(-across[:, 2], across[:, 0]), goals.headings)
    faced = np.flatnonzero(~np.isnan(headings))
    heading = np.interp(frames, np.append(-1, faced), np.unwrap(np.pad(headings[faced], (1, 0))))
    turned = frames <= (faced[-1] if len(faced) else -1)
    columns = [
        *(np.clip(ground[:, ::2].T, -_MOST_METRES, _MOST_METRES) / 2 * guided),
        *(2 * velocity[:, ::2].T),
        *(2 * quat.rotate(quat.about(quat.Y, -heading), velocity)[:, ::2].T * turned),
        2 * quat.length(velocity),
        guided,
        np.interp(frames, times, exact) * guided,
        _nearest(placed)[1][:, 0] if placed.any() else np.zeros(goals.frames),
        2 * np.minimum(wait_frames, _MOST_WAIT_FRAMES) / _MOST_WAIT_FRAMES * guided,
        2 * np.sin(heading) * turned,
        2 * (np.cos(heading) - 1) * turned,
        np.clip(signals.steps(heading) * FPS, -_MOST_RADIANS_A_SECOND, _MOST_RADIANS_A_SECOND),
        turned,
        _nearest(~np.isnan(headings))[1][:, 0] if len(faced) else np.zeros(goals.frames),
    ]
    return ground, heading, np.stack(columns, 1)
