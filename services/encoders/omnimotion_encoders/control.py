"""Spell out a clip's goals as a row of numbers for each frame.

A goal also shows, fading, in the frames around its own, and a guide runs straight from each goal's place to the next.
So a frame knows where it is bound without having to find a lone token, even if the goal lies beyond the clip.
"""

import numpy as np
from numpy import ndarray

from omnimotion_encoders.motion import TRANSLATION
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT, REST, both, nearest_among
from omnimotion_motion.timing import FPS

_FADE_FRAMES = 12
_METRES = 0.25
_GUIDE_GAIN, _JOINT_GAIN = 5, 2
"""These few columns are among hundreds that are mostly zero, and at their natural size are learned very slowly."""
_GUIDE_COLUMNS, _JOINT_COLUMNS = 16, 12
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
    frames = goals.frames
    ground, heading, guide = _guide(goals)
    shown, kept = np.zeros(poses.shape, np.float32), np.zeros((frames, JOINT_COUNT), np.float32)
    if (known := ~np.isnan(poses)).any():
        # Columns that are known in the same frames are filled in together.
        patterns = np.random.default_rng(0).random(frames) @ known
        for pattern in np.unique(patterns[patterns > 0].round(9)):
            columns = np.flatnonzero(patterns.round(9) == pattern)
            nearest, closeness = _nearest(known[:, columns[0]])
            shown[:, columns] = poses[:, columns][nearest] * closeness
            kept[:, pose_joints[columns]] = closeness * (1 + known[:, columns[:1]]) / 2
    body, unturn = np.zeros((frames, BODY_JOINT_COUNT, _JOINT_COLUMNS), np.float32), quat.about(quat.Y, -heading)
    given = ~np.isnan(goals.positions[..., 0] + goals.positions[..., 1])
    if len(chosen := np.flatnonzero(given.any(0))[::-1]):
        local = quat.rotate(unturn[:, None], goals.positions[:, chosen] - ground[:, None]) - REST[chosen] * quat.Y
        for joint, its in zip(chosen, np.clip(local / _METRES, -8, 8).swapaxes(0, 1), strict=True):
            nearest, closeness = _nearest(given[:, joint])
            body[:, _STAND_INS[joint], :5] = np.hstack([its[nearest] * closeness, closeness, given[:, joint, None]])
    given = ~np.isnan(goals.rotations[:, :BODY_JOINT_COUNT, 0])
    for joint in np.flatnonzero(given.any(0)):
        nearest, closeness = _nearest(given[:, joint])
        axes = quat.to_6d(quat.multiply(unturn, goals.rotations[:, joint]))
        body[:, joint, 5:] = np.hstack([2 * axes[nearest] * closeness, closeness])
    return np.hstack([kept, _JOINT_GAIN * body.reshape(frames, -1), _GUIDE_GAIN * guide, shown], dtype=np.float32)


def _nearest(given: ndarray) -> tuple[ndarray, ndarray]:
    """For each frame, the nearest that is given (frames,), and how close that is, from 0 to 1 (frames, 1)."""
    frames, at = np.arange(len(given)), np.flatnonzero(given)
    nearest = at[np.searchsorted((at[1:] + at[:-1]) / 2, frames)]
    return nearest, np.exp(-np.square((frames - nearest) / _FADE_FRAMES), dtype=np.float32)[:, None]


def _guide(goals: Goals) -> tuple[ndarray, ndarray, ndarray]:
    """The guide's place (frames, 3) and heading (frames,), and the columns that describe it."""
    frames, placed = np.arange(goals.frames), goals.placed
    on_pelvis = placed[:, 0]
    at = np.flatnonzero(placed.any(1))
    counted = np.where(on_pelvis[at, None], np.arange(JOINT_COUNT) == 0, placed[at])
    shares = counted / counted.sum(1, keepdims=True)
    places = np.stack([(np.where(counted, goals.positions[at, :, axis], 0) * shares).sum(1) for axis in (0, 2)], 1)
    times, exact = at, on_pelvis[at].tolist()
    if goals.onward:
        times, places, exact = np.append(at, goals.onward[0]), np.vstack([places, goals.onward[1][::2]]), [*exact, 0]
    if not len(times) or times[0]:
        times, places, exact = np.append(0, times), np.vstack([[0, 0], places]), [1, *exact]
    ground = np.zeros((goals.frames, 3), np.float32)
    ground[:, ::2] = np.stack([np.interp(frames, times, axis) for axis in places.T], 1)
    guided = (frames <= times[-1]) & (times[-1] > 0)
    velocity = np.clip(signals.smooth(signals.steps(ground), 1.5) * FPS, -8, 8)

    across = np.subtract(*goals.positions[:, both("hip")].swapaxes(0, 1))
    headings = np.where(np.isnan(goals.headings), np.arctan2(-across[:, 2], across[:, 0]), goals.headings)
    faced = np.flatnonzero(~np.isnan(headings))
    heading = np.interp(frames, np.append(-1, faced), np.unwrap(np.append(0, headings[faced])))
    turned = frames <= (faced[-1] if len(faced) else -1)
    columns = [
        *(np.clip(ground[:, ::2].T, -20, 20) / 2 * guided),
        *(2 * velocity[:, ::2].T),
        *(2 * quat.rotate(quat.about(quat.Y, -heading), velocity)[:, ::2].T * turned),
        2 * quat.length(velocity),
        guided,
        np.interp(frames, times, exact) * guided,
        _nearest(np.any(placed, 1))[1][:, 0] if len(at) else np.zeros(goals.frames),
        np.minimum(times[np.searchsorted(times, frames).clip(max=len(times) - 1)] - frames, 150) / 75 * guided,
        2 * np.sin(heading) * turned,
        2 * (np.cos(heading) - 1) * turned,
        np.clip(signals.steps(heading) * FPS, -6, 6),
        turned,
        _nearest(~np.isnan(headings))[1][:, 0] if len(faced) else np.zeros(goals.frames),
    ]
    return ground, heading, np.stack(columns, 1)
