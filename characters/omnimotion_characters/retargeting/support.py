"""Tell a body's travel from what it stands on, where its file does not hold that travel.

A game's cycle walks in place, and trackers of video often give each pose about its own hips.
"""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FOOT_JOINTS, both
from omnimotion_motion.transforms import GROUND

_CRAWLING_JOINTS = both("knee") + both("wrist")
_FLESH_METRES = 0.04
"""How far above the floor a knee or a wrist is when it bears weight."""
_BEARING_METRES = 0.02
"""A point this much higher than the lowest is a third as likely to bear weight."""
_BELT_WINDOW_SECONDS = 1.5
"""Longer than any stride, and short enough to follow a turn."""
_SLOWEST_GAIT = 0.12
"""In metres a second. Feet that drift more slowly only shuffle."""
_STEADY_SHARE = 0.6
"""How much of the supporting feet's movement must go one way. A dance's goes to and fro."""
_IN_PLACE_SHARE = 0.35
"""A pelvis that covers less than this share of what the feet do is not travelling."""
_STRAY_SPEED = 0.5
_WRIST_POINTS = slice(-2, None)
_MOST_ON_HANDS = 0.6
_PINNED_METRES = 0.25
_UPRIGHT_PELVIS_METRES = 0.7
_SLOWEST_TREADMILL = 0.5
_JITTER_SECONDS = 0.03
_FEWEST_FRAMES = 4


def _supports(motion: Motion) -> tuple[ndarray, ndarray]:
    """The (frames, points) heights and (frames, points, 3) velocities over the ground of whatever may bear weight."""
    rotations, positions = motion.world_pose(BODY_JOINT_COUNT)
    soles = feet.sole_heights(rotations, positions).reshape(motion.frames, -1)
    heights = np.concatenate([soles, positions[:, _CRAWLING_JOINTS, 1] - _FLESH_METRES], 1)
    velocities = signals.steps(positions[:, FOOT_JOINTS + _CRAWLING_JOINTS]) * GROUND * motion.fps
    return heights, velocities


def _medoid(velocities: ndarray, weights: ndarray) -> ndarray:
    """Of (count, 3) velocities, the one nearest to the rest. A foot that skims the floor would spoil a mean."""
    distances = quat.length(velocities[:, None] - velocities)
    return velocities[(distances @ weights).argmin()]


def _belt(velocities: ndarray, weights: ndarray, fps: float) -> ndarray:
    """The (frames, 3) steady velocity of the treadmill that such (frames, points) supports would stand on."""
    frames = len(velocities)
    window = min(round(_BELT_WINDOW_SECONDS * fps), frames)
    starts = np.linspace(0, frames - window, 1 + 4 * (frames - window) // window).astype(int)
    belts = []
    for start in starts:
        likelihoods = weights[start : start + window].ravel()
        likeliest = np.argsort(-likelihoods)[: 2 * window]
        belts.append(_medoid(velocities[start : start + window].reshape(-1, 3)[likeliest], likelihoods[likeliest]))
    belt = np.stack([np.interp(np.arange(frames), starts + window / 2, axis) for axis in np.array(belts).T], 1)
    return signals.smooth(belt, window / 6)


def _track(velocities: ndarray, fps: float) -> ndarray:
    return ((np.cumsum(velocities, 0) - velocities) / fps).astype(np.float32)


def travelling(motion: Motion) -> Motion:
    """A gait in place, moved at the speed of its feet. Any other motion is unchanged."""
    if motion.frames < _FEWEST_FRAMES:
        return motion
    heights, velocities = _supports(motion)
    weights = np.exp((np.percentile(heights.min(1), 10) - heights).clip(max=0) / _BEARING_METRES)
    belt = _belt(velocities, weights, motion.fps)
    speed = quat.length(belt).mean()
    lag = min(round(_BELT_WINDOW_SECONDS * motion.fps), motion.frames - 1)
    pelvis_speed = quat.length((motion.root_position[lag:] - motion.root_position[:-lag]) * GROUND) * motion.fps / lag
    if speed < _SLOWEST_GAIT or pelvis_speed.mean() > _IN_PLACE_SHARE * speed or _swims(weights):
        return motion
    if not _keeps_its_place(motion, speed):
        return motion
    as_faced = quat.rotate(quat.about(quat.Y, -transforms.headings(motion)), belt)
    if quat.length(as_faced.mean(0)) < _STEADY_SHARE * speed or not _each_foot_rides(velocities, weights, belt):
        return motion
    return feet.with_contacts(replace(motion, root_position=motion.root_position - _track(belt, motion.fps)))


def _swims(weights: ndarray) -> bool:
    """A swimmer's hands are the lowest points, and would be taken for a crawler's."""
    return bool(weights[:, _WRIST_POINTS].sum() > _MOST_ON_HANDS * weights.sum())


def _keeps_its_place(motion: Motion, speed: float) -> bool:
    """A game's cycle is pinned to one spot. Only a clear, upright gait may wander, as on a treadmill.

    A dancer's shuffle, or footwork on the floor, also drives the feet one way while the body stays about where it is.
    """
    pinned = np.ptp(motion.root_position * GROUND, axis=0).max() < _PINNED_METRES
    upright = np.median(motion.root_position[:, 1]) > _UPRIGHT_PELVIS_METRES
    return bool(pinned or (upright and speed > _SLOWEST_TREADMILL))


def _each_foot_rides(velocities: ndarray, weights: ndarray, belt: ndarray) -> bool:
    """Both sides go with the belt while they are down. In a lunge or a kick, one foot slides and the other stays."""
    along = quat.dot(velocities, belt[:, None]) / np.mean(quat.dot(belt, belt))
    riding = (weights * (along > 0.5)).sum(0)
    left, right = riding[[0, 1, 4, 6]].sum(), riding[[2, 3, 5, 7]].sum()
    return bool(min(left, right) > 0.1 * max(left, right) and left + right > weights.sum() / 2)


def resting(motion: Motion) -> Motion:
    """A body whose hips never move, raised and lowered so that its lowest point stays on the floor."""
    if motion.frames < _FEWEST_FRAMES:
        return motion
    lowest = np.minimum(_supports(motion)[0].min(1), motion.world_pose(BODY_JOINT_COUNT)[1][..., 1].min(1))
    return _shifted_back(motion, lowest[:, None] * quat.Y)


def carried_by_its_feet(motion: Motion) -> Motion:
    """A body whose hips never move, put where its feet take it: what it rests on stays put."""
    if motion.frames < _FEWEST_FRAMES:
        return motion
    motion = resting(motion)
    heights, velocities = _supports(motion)
    weights = np.exp(-heights.clip(0) / _BEARING_METRES)
    # Of two low feet, the one that swings goes against the steady run of the ground.
    strays = quat.length(velocities - _belt(velocities, weights, motion.fps)[:, None])
    weights = weights / (1 + (strays / _STRAY_SPEED) ** 4)
    ground = (velocities * weights[..., None]).sum(1) / (weights.sum(1)[:, None] + 1e-4)
    return _shifted_back(motion, _track(ground, motion.fps))


def _shifted_back(motion: Motion, shifts: ndarray) -> Motion:
    root = motion.root_position - signals.smooth(shifts, _JITTER_SECONDS * motion.fps)
    return replace(motion, root_position=root.astype(np.float32))
