"""Bend a motion towards its goals.

What a goal is missed by is spread smoothly over the frames around it before any joint is turned, so nothing jumps.
"""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FOOT_JOINTS, JOINT_COUNT, NAMES, OFFSETS, PARENTS, PARTS
from omnimotion_motion.transforms import GROUND, headings

_FADE_FRAMES = 6
"""A correction dies away over about so many frames, which is too slow to read as a jerk."""
_EXACT = 1e7
"""The weight of a frame that must be met."""
_MET_METRES = 3e-4
_ARMS_REACH = 0.15
"""Of a limb's miss over the ground, this many metres are left to the limb, and the rest to the body's travel."""
_METRES_A_RADIAN = 0.3
"""A missed rotation counts as the miss of a point a forearm away."""
_FEET_WEIGHT = 2
_EASE = {"pelvis": 0.04, "spine": 0.12, "neck": 0.3, "head": 0.3, "collar": 0.15, "wrist": 0.3, "ankle": 0.5, "foot": 0}
_MOBILITY = np.array(
    [next((ease for word, ease in _EASE.items() if word in name), 1) for name in NAMES[:BODY_JOINT_COUNT]]
)
"""How readily each joint turns. Elbows, knees, shoulders and hips do most, as they would in a person."""
_ROOT_MOBILITY = 0.02
_MOVES = np.eye(JOINT_COUNT, BODY_JOINT_COUNT, dtype=np.float32)
"""Whether a joint is, or hangs from, a body joint."""
for _joint in range(1, JOINT_COUNT):
    _MOVES[_joint] += _MOVES[PARENTS[_joint]]


def faded(values: ndarray, known: ndarray) -> ndarray:
    """(frames, axes) through the values in the known frames, which dies away on either side of them."""
    pull = _FADE_FRAMES**-4
    return _through(values, known, 2 * pull**0.5, pull)


def held(values: ndarray, known: ndarray, speeds: ndarray) -> ndarray:
    """Like ``faded``, but it keeps its value, and changes most where a body with these speeds is under way."""
    return _through(values, known, 0.02 / (0.03 + signals.smooth(speeds, 4) ** 2), 0.0)


def _through(values: ndarray, known: ndarray, stiffness: ndarray | float, pull: float) -> ndarray:
    if known.all() or len(known) < 3:
        return np.where(known[:, None], values, 0)
    weights = np.where(known, _EXACT, pull + 1e-12)
    return signals.smoothest(np.zeros(1), stiffness, np.where(known[:, None], values, 0), weights)


def _limited(vectors: ndarray, most: float) -> ndarray:
    return vectors * np.minimum(most / (quat.length(vectors)[..., None] + 1e-9), 1)


def with_course_corrected(motion: Motion, goals: Goals, settled: int, most: float = np.inf) -> Motion:
    """Turn and shift the whole body's course, by at most so many metres. Its first ``settled`` frames stay."""
    start = np.arange(motion.frames) < settled
    steps = signals.steps(motion.root_position) * GROUND
    speeds = quat.length(steps) * motion.fps
    rotations = motion.local_rotations.copy()
    root = motion.root_position
    if (faced := ~np.isnan(goals.headings) & ~start).any():
        misses = np.zeros(motion.frames)
        misses[faced] = np.unwrap(np.angle(np.exp(1j * (goals.headings - headings(motion))[faced])))
        turns = quat.about(quat.Y, held(_limited(misses[:, None], 2 * most), faced | start, speeds + 0.3)[:, 0])
        rotations[:, 0] = quat.multiply(turns, rotations[:, 0])
        veer = quat.rotate(turns, steps) - steps
        motion = motion.posed(rotations, root + (np.cumsum(veer, 0) - veer) * np.isinf(most))
    placed = goals.placed & ~start[:, None]
    if not placed.any():
        return motion
    misses = np.nan_to_num(goals.positions[:, 0] - motion.root_position) * GROUND
    if (by_limbs := placed.any(1) & ~placed[:, 0]).any():
        limbs = np.nan_to_num(goals.positions[by_limbs] - motion[by_limbs].joint_positions()) * GROUND
        limbs = limbs.sum(1) / placed[by_limbs].sum(1, keepdims=True)
        misses[by_limbs] = limbs - _limited(limbs, _ARMS_REACH)
    # Between a limb's goals and the pelvis's, the course follows the pelvis's.
    near_pelvis = signals.envelope(placed[:, 0].astype(float), 10) > 0.05
    known = placed[:, 0] | by_limbs & ~near_pelvis
    shift = held(_limited(misses, most) * known[:, None], known | start, speeds)
    return motion.posed(motion.local_rotations, motion.root_position + shift)


def with_kept(motion: Motion, goals: Goals, joint_count: int = JOINT_COUNT) -> Motion:
    """Give those of the first joints that are kept their poses, and the pelvis, if it is one, its place."""
    kept = goals.kept & (np.arange(JOINT_COUNT) < joint_count)
    if not kept.any():
        return motion
    rotations = motion.local_rotations.copy()
    root = motion.root_position
    patterns = [pattern.tobytes() for pattern in kept.T]
    for pattern in {patterns[joint] for joint in np.flatnonzero(kept.any(0))}:
        joints = [joint for joint, own in enumerate(patterns) if own == pattern]
        known = kept[:, joints[0]]
        misses = np.zeros((len(kept), len(joints), 3), np.float32)
        given = np.ix_(known, joints)
        misses[known] = quat.to_axis_angle(quat.multiply(goals.poses[given], quat.inverse(rotations[given])))
        turns = faded(misses.reshape(len(kept), -1), known).reshape(misses.shape).astype(np.float32)
        rotations[:, joints] = quat.multiply(quat.from_axis_angle(turns), rotations[:, joints])
    if kept[:, 0].any():
        root = np.where(kept[:, :1], goals.positions[:, 0], root + faded(goals.positions[:, 0] - root, kept[:, 0]))
    rotations[kept] = goals.poses[kept]
    return replace(motion, local_rotations=rotations, root_position=root.astype(np.float32))


def reached(
    motion: Motion, goals: Goals, iterations: int, most: float, bones: ndarray = OFFSETS, *, with_legs: bool = True
) -> Motion:
    """Inverse kinematics of the whole body, by damped least squares, with the feet where they were.

    No joint is moved by more than ``most`` metres. ``bones`` are the joints' offsets, and a joint with none is
    one that the body lacks. Without ``with_legs``, as on a seat, the pelvis and the legs stay as they are.
    """
    free = ~goals.kept[:, :1]
    given = ~np.isnan(goals.positions) & free[..., None]
    turned = ~np.isnan(goals.rotations[..., 0]) & free
    aimed = np.flatnonzero(given.any(0).any(1))
    oriented = np.flatnonzero(turned.any(0))
    on_course = np.abs(goals.positions[:, 0] - motion.root_position)[given[:, 0]].max(initial=0) < _MET_METRES
    if on_course and not (aimed.any() or len(oriented)):
        return motion
    feet = [joint for foot in (FOOT_JOINTS[:2], FOOT_JOINTS[2:]) if {*foot}.isdisjoint(aimed) for joint in foot]
    joints = np.array([*aimed, *feet], int)
    count = BODY_JOINT_COUNT if max([*joints, *oriented]) < BODY_JOINT_COUNT else JOINT_COUNT
    world = kinematics.to_world(motion.local_rotations[:, :count])
    positions = kinematics.positions(world, motion.root_position, bones)
    places = positions[:, joints]
    facings = world[:, oriented]
    for number, joint in enumerate(aimed):
        misses = _limited(np.nan_to_num(goals.positions[:, joint] - positions[:, joint]), most)
        places[:, number, ::2] += faded(misses[:, ::2], given[:, joint, 0])
        places[:, number, 1:2] += faded(misses[:, 1:2], given[:, joint, 1])
    for number, joint in enumerate(oriented):
        misses = quat.to_axis_angle(quat.multiply(goals.rotations[:, joint], quat.inverse(world[:, joint])))
        turns = faded(_limited(misses, most / _METRES_A_RADIAN * 2), turned[:, joint])
        facings[:, number] = quat.multiply(quat.from_axis_angle(turns), facings[:, number])

    weights = np.array([1] * len(aimed) + [_FEET_WEIGHT] * len(feet), np.float32)[:, None]
    lengths = np.insert(quat.length(bones[1:BODY_JOINT_COUNT]), 0, 1)
    movers = np.flatnonzero(_MOVES[[*joints, *oriented]].sum(0) * lengths)
    mobility = _mobility(goals, movers)
    if not with_legs:
        mobility *= np.repeat(~np.isin([*movers, 0], PARTS["legs"]), 3)
    rotations = motion.local_rotations.copy()
    root = motion.root_position.copy()
    missing = np.arange(motion.frames)
    for iteration in range(iterations):
        if iteration:
            world = kinematics.to_world(rotations[missing, :count])
            positions = kinematics.positions(world, root[missing], bones)
        misses = (places[missing] - positions[:, joints]) * weights
        if len(oriented):
            twists = quat.to_axis_angle(quat.multiply(facings[missing], quat.inverse(world[:, oriented])))
            misses = np.concatenate([misses, twists * _METRES_A_RADIAN], 1)
        if not (unmet := np.abs(misses).max((1, 2)) >= _MET_METRES).any():
            break
        missing = missing[unmet]
        world = world[unmet]
        misses = misses[unmet].reshape(unmet.sum(), -1, 1)
        slopes = _jacobian(positions[unmet], joints, weights, oriented, movers)
        eased = slopes * mobility[missing, None]
        damping = 1e-4 + np.square(misses).sum(1, keepdims=True) / len(joints) * 4
        forces = np.linalg.solve(eased @ slopes.mT + damping * np.eye(misses.shape[1], dtype=np.float32), misses)
        change = (eased.mT @ forces.astype(np.float32)).reshape(len(missing), -1, 3)
        root[missing] += change[:, -1]
        # A turn in world space, applied after the joint's own.
        own = quat.rotate(quat.inverse(world[:, movers]), change[:, :-1])
        turning = np.ix_(missing, movers)
        rotations[turning] = quat.multiply(rotations[turning], quat.from_axis_angle(own))
    return motion.posed(rotations, root)


def _mobility(goals: Goals, movers: ndarray) -> ndarray:
    """How readily each turning joint, then the root's position, gives way: (frames, 3 for each)."""
    kept = goals.kept[:, [*movers, 0]]
    free = 1 - signals.envelope(kept.astype(np.float32), _FADE_FRAMES) if kept.any() else np.ones(kept.shape)
    return np.repeat(free.clip(0) * [*_MOBILITY[movers], _ROOT_MOBILITY], 3, 1).astype(np.float32)


def _jacobian(positions: ndarray, joints: ndarray, weights: ndarray, oriented: ndarray, movers: ndarray) -> ndarray:
    """How the joints' places and the oriented joints' rotations follow the movers' turns and the root's shift."""
    slopes = np.zeros((len(positions), len(joints) + len(oriented), 3, len(movers) + 1, 3), np.float32)
    placing = slopes[:, : len(joints)]
    turning = slopes[:, len(joints) :]
    levers = (positions[:, joints, None] - positions[:, None, movers]) * (_MOVES[joints][:, movers] * weights)[
        ..., None
    ]
    for axis, after, last in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        placing[:, :, axis, :-1, after] = levers[..., last]
        placing[:, :, axis, :-1, last] = -levers[..., after]
        placing[:, :, axis, -1, axis] = weights[:, 0]
        turning[:, :, axis, :-1, axis] = _MOVES[oriented][:, movers] * _METRES_A_RADIAN
    return slopes.reshape(len(positions), -1, 3 * len(movers) + 3)
