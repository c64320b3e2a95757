"""Cut, loop, hold and join captured motion, as an animator would in a clip editor."""

from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.spatial.distance import cdist

from omnimotion_motion import features, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMNS, RATES
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, PARTS, both
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement
from omnimotion_training.actions import limbs

_POSE = slice(COLUMNS["height"].start, COLUMNS["positions"].stop)
_SHORTEST_CYCLE = 14
_POSE_CHANGE_WEIGHT = 2
_VELOCITY_WEIGHT = 0.3
"""Beside the pose itself, when two frames are compared."""
_LEAST_GAP = 0.02
"""Added to a cycle's gap, so that of two that both close, the larger movement wins."""
_LENGTH_EXPONENT = 0.5
"""How much a longer cycle is preferred, since it repeats less."""
_REVERSAL_SIGMA_FRAMES = 2
_LIVELY = 0.8
"""A cycle must have so much of its span's activity, or a pause would pass for one."""
_STRAIGHT_RADIANS_A_SECOND = 0.45
"""A cycle that turns slower than this was meant to go straight."""
_FASTEST_JOINT = 12
"""Metres a second."""
_SETTLING_FRAMES = 2.5
_SWAYING = [*PARTS["torso"], *PARTS["head"], *both("shoulder"), *both("elbow")]
_SWAY_DEGREES = np.array([0.7] * 3 + [1.2] * 2 + [1.0] * 4)
_SWAY_FRAMES = 14
_BREATHING_HEIGHT = 0.2
"""A held body sways once its pelvis is this many metres up, and fully at twice that."""
_STANDING_HEIGHT = 0.7
"""A body whose pelvis is lower is not taken to stand on one foot in a join."""
_FOOT_STEP_WEIGHT = 5
"""How much a foot's movement in a frame counts against its bearing the weight, beside its height."""
_STEP_METRES, _STEP_HEIGHT = 0.06, 0.05
"""A foot that has further than this to go in a join is lifted, by up to so much."""


def at_speed(motion: Motion, speed: float) -> Motion:
    frames = max(round((motion.frames - 1) / speed), 2)
    return transforms.at_frames(motion, np.linspace(0, motion.frames - 1, frames + 1))


def within_human_speed(motion: Motion) -> Motion:
    """Slow down the frames in which a game clip's limbs whip round faster than a person's can."""
    speeds = quat.length(np.diff(motion.world_pose(BODY_JOINT_COUNT)[1], axis=0)).max(1) * FPS
    if speeds.max() < _FASTEST_JOINT:
        return motion
    clock = np.pad(np.cumsum(signals.envelope(np.maximum(speeds / _FASTEST_JOINT, 1), 1)), (1, 0))
    return transforms.at_frames(motion, np.interp(np.arange(int(clock[-1]) + 1), clock, np.arange(motion.frames)))


def to_and_fro(motion: Motion, frames: int, random: np.random.Generator) -> Motion:
    """Someone at rest looks the same backwards."""
    last = motion.frames - 1
    times = (np.arange(frames) + random.integers(2 * last)) % (2 * last)
    return transforms.at_frames(
        motion, signals.smooth(np.abs(times - float(last)), _REVERSAL_SIGMA_FRAMES).clip(0, last)
    )


def _states(values: ndarray) -> ndarray:
    """What must agree for one frame to lead on as another does."""
    poses = values[:, _POSE]
    changes = _POSE_CHANGE_WEIGHT * np.gradient(poses, axis=0)
    return np.concatenate([poses, changes, _VELOCITY_WEIGHT * values[:, COLUMNS["velocity"]]], 1)


def best_cycle(values: ndarray, activity: ndarray) -> tuple[int, int, float]:
    """Two frames so alike, with so much between them, that playing from one to the other can go on for ever.

    Returns:
        The two frames, and their gap as a share of the furthest that the body gets from the first.
    """
    gaps = cdist(*[_states(values)] * 2)
    first, last = np.triu_indices(len(values), min(_SHORTEST_CYCLE, len(values) - 1))
    furthest = np.maximum.accumulate(np.triu(gaps), 1)[first, last]
    done = np.cumsum(activity)
    lively = (done[last] - done[first]) / (last - first) > _LIVELY * done[-1] / len(done)
    costs = np.where(lively, (gaps[first, last] + _LEAST_GAP) / (furthest + 1e-6), np.inf)
    best = int((costs / (last - first) ** _LENGTH_EXPONENT).argmin())
    return int(first[best]), int(last[best]), float(costs[best])


def looped(motion: Motion, frames: int, whole: bool, random: np.random.Generator) -> Motion:
    """A motion's cycle, or the whole of it, played again and again from any point."""
    values = features.encode(motion)
    activity = np.abs(signals.steps(values[:, _POSE])).mean(1)
    first, last = (0, motion.frames - 1) if whole else best_cycle(values, activity)[:2]
    mismatch = values[last] - values[first]
    mismatch[RATES] = mismatch[COLUMNS["contacts"]] = 0
    cycle = values[first:last] - np.linspace(0, 1, last - first, endpoint=False)[:, None] * mismatch
    turn_rate = cycle[:, COLUMNS["turn_rate"]].mean()
    if abs(turn_rate) < _STRAIGHT_RADIANS_A_SECOND:
        cycle[:, COLUMNS["turn_rate"]] -= turn_rate
    played = cycle[(np.arange(frames) + random.integers(len(cycle))) % len(cycle)]
    return replace(features.decode(played), captured=motion.captured)


def held(motion: Motion, frames: int, random: np.random.Generator) -> Motion:
    """A motion that comes to rest in its last pose for so many more frames, and goes on breathing if it is upright."""
    if frames <= 0:
        return motion
    last = motion[np.full(frames, -1)]
    coasted = _SETTLING_FRAMES * (1 - np.exp(-np.arange(1, frames + 1) / _SETTLING_FRAMES))
    turns = coasted[:, None, None] * _spin(motion[-2:])
    turns[:, _SWAYING] += _sway(frames, random) * smoothstep(last.root_position[0, 1] / _BREATHING_HEIGHT - 1)
    root = last.root_position + coasted[:, None] * np.diff(motion.root_position[-2:], axis=0)
    settling = last.posed(quat.multiply(last.local_rotations, quat.from_axis_angle(turns)), root)
    return joined([motion, limbs.with_feet(settling, *limbs.feet_of(last))])


def _spin(pair: Motion) -> ndarray:
    """Each joint's turn (55, 3) from one frame to the next, about its own axes."""
    return quat.to_axis_angle(quat.multiply(quat.inverse(pair.local_rotations[0]), pair.local_rotations[1]))


def _sway(frames: int, random: np.random.Generator) -> ndarray:
    margin = 4 * _SWAY_FRAMES
    noise = signals.smooth(random.standard_normal((frames + 2 * margin, len(_SWAYING), 3)), _SWAY_FRAMES)
    rising = smoothstep(np.arange(frames) / FPS)[:, None, None]
    return noise[margin:-margin] / noise[margin:-margin].std() * rising * np.radians(_SWAY_DEGREES)[:, None]


def nearest_frame(before: Motion, after: Motion, among: int) -> int:
    """Which of a motion's first frames best carries on from another's last."""
    ending = _states(features.encode(before[-6:], body_only=True))[-1]
    openings = _states(features.encode(after[: among + 2], body_only=True))[:among]
    return int(quat.length(openings - ending).argmin())


def followed(before: Motion, after: Motion, blend_frames: int) -> Motion:
    """One motion and then another, which takes over the first's pose and momentum and lets them die away.

    The foot that bears the weight stays where it is, and the other steps to its new place.
    """
    after = _placed_after(before, after)
    shares = np.minimum(np.arange(after.frames) / min(blend_frames, after.frames - 1), 1)
    fading = 1 - smoothstep(shares)
    coasting = blend_frames * shares * (1 - shares) ** 3

    def carried(old: ndarray, new: ndarray) -> ndarray:
        momentum = (old[-1] - old[-2]) - (new[1] - new[0])
        return new + np.multiply.outer(fading, old[-1] - new[0]) + np.multiply.outer(coasting, momentum)

    gap = quat.to_axis_angle(quat.multiply(quat.inverse(after.local_rotations[0]), before.local_rotations[-1]))
    turns = np.multiply.outer(fading, gap) + np.multiply.outer(coasting, _spin(before[-2:]) - _spin(after[:2]))
    rotations = quat.multiply(after.local_rotations, quat.from_axis_angle(turns))
    blended = after.posed(rotations, carried(before.root_position, after.root_position))

    old_ankles, old_feet = limbs.feet_of(before[-2:])
    new_ankles, new_feet = limbs.feet_of(after)
    ankles = carried(old_ankles, new_ankles)
    strides = quat.length((old_ankles[-1] - new_ankles[0]) * GROUND)
    lifts = _STEP_HEIGHT * smoothstep(strides / _STEP_METRES / 2 - 0.5)
    ankles[..., 1] += np.multiply.outer(np.sin(np.pi * shares) ** 2, lifts)
    turned_back = quat.multiply(quat.multiply(old_feet[-1], quat.inverse(new_feet[0])), new_feet)
    feet = quat.slerp(new_feet, turned_back, fading[:, None])
    blended = limbs.with_feet(limbs.within_reach(blended, ankles), ankles, feet)
    return replace(joined([before, blended[1:]]), captured=after.captured)


def _placed_after(before: Motion, after: Motion) -> Motion:
    ending = before[-8:]
    after = transforms.placement_at(ending, -1).apply(transforms.to_origin(after)[0])
    old_ankles, new_ankles = limbs.feet_of(ending[-2:])[0], limbs.feet_of(after[:2])[0]
    if min(ending.root_position[-1, 1], after.root_position[0, 1]) < _STANDING_HEIGHT:
        return after
    unrest = sum(
        ankles[0, :, 1] + _FOOT_STEP_WEIGHT * quat.length(ankles[1] - ankles[0]) for ankles in (old_ankles, new_ankles)
    )
    support = int(np.argmin(unrest))
    return Placement(0, (old_ankles[-1, support] - new_ankles[0, support]) * GROUND).apply(after)
