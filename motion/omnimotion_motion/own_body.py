"""Keep the hands and the forearms out of the body's own trunk and head.

Each part is a rounded box that follows one joint. Only the bones of an arm are kept out of them, so a hand whose
flesh rests on a hip or a face is left as it is.
"""

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, clearing, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, OFFSETS, REST, both

_SOLIDS = {
    "pelvis": ((0, 0.95, -0.022), (0.152, 0.15, 0.11)),
    "spine1": ((0, 1.1, -0.008), (0.138, 0.14, 0.093)),
    "spine2": ((0, 1.26, -0.014), (0.165, 0.16, 0.105)),
    "spine3": ((0, 1.36, -0.033), (0.16, 0.11, 0.094)),
    "head": ((0, 1.605, 0.012), (0.078, 0.115, 0.1)),
}
"""The middle and half the size of each, in metres, just under the mannequin's skin at rest."""
_OWNERS = [JOINT[name] for name in _SOLIDS]
_CENTRES = np.array([centre for centre, _ in _SOLIDS.values()], np.float32) - REST[_OWNERS]
_RADII = np.array([radii for _, radii in _SOLIDS.values()], np.float32)
_WAYS_OUT = np.array([(1, 1 if name == "head" else 0, 1) for name in _SOLIDS], np.float32)
"""The trunk is one tube, so the way out of a part of it is never up or down into the next."""
_SHOULDERS = both("shoulder")
_ELBOWS = both("elbow")
_WRISTS = both("wrist")
_HAND_JOINTS = np.array([both(name) for name in ("index1", "pinky1", "middle3")])
_FOREARM_SHARES = np.array([0.2, 0.45, 0.7, 1], np.float32)[:, None, None]
_NEAR_THE_ELBOW = 2
"""So many of those points are moved by swinging the whole arm, and the rest by bending it."""
_GLANCE_FRAMES = 2
_GLANCE_POINTS = np.array([[0.08, 0, 0.025], [0.07, 0, -0.04], [0.16, -0.025, 0], [0.09, -0.06, 0]], np.float32)
"""From the left wrist: two knuckles, and the fingers' ends when open and when closed."""
_GLANCE_HANDS = np.stack([_GLANCE_POINTS, _GLANCE_POINTS * np.array([-1, 1, 1], np.float32)], 1)
_TOLERATED_METRES = 0.002
_LOWEST_HAND_METRES = 0.025
_ROUNDS = 5
_RELEASE_FRAMES = 6
_SMOOTHING_FRAMES = 1.5


def with_arms_outside(motion: Motion, goals: Goals | None = None) -> Motion:
    """An arm is left as it is where it has a goal or is kept."""
    if not _may_touch(motion):
        return motion
    free = _freedom(goals or Goals.free(motion.frames))[..., None]
    given, positions = motion.world_pose()
    hands = positions[:, _HAND_JOINTS] - positions[:, None, _WRISTS]
    given = given[:, :BODY_JOINT_COUNT]
    positions = positions[:, :BODY_JOINT_COUNT]
    rotations = given.copy()
    arms = _SHOULDERS + _ELBOWS
    for _ in range(_ROUNDS):
        ways = _ways_out(_arm_points(positions, hands), rotations, positions)
        if quat.length(ways * free[:, None]).max() < _TOLERATED_METRES:
            break
        _push(rotations, positions, hands, ways * free[:, None])
        # A hand that would pass through the middle of a part is pushed out of one side and then of the other.
        turns = quat.continuous(quat.multiply(rotations[:, arms], quat.inverse(given[:, arms])))
        turns = quat.slerp(quat.IDENTITY, quat.unit(signals.smooth(turns, _SMOOTHING_FRAMES)), np.tile(free[..., 0], 2))
        rotations[:, arms] = quat.multiply(turns, given[:, arms])
        positions = kinematics.positions(rotations, motion.root_position)
    if np.array_equal(rotations, given):
        return motion
    moved = arms + _WRISTS
    local = motion.local_rotations.copy()
    is_free = np.tile(free > 0, (1, 3, 1))
    local[:, moved] = np.where(is_free, kinematics.to_local(rotations)[:, moved], local[:, moved])
    return motion.posed(local, motion.root_position)


def _freedom(goals: Goals) -> ndarray:
    """(frames, 2), from 0 to 1: how far each arm may be moved."""
    bound = goals.placed | goals.kept | ~np.isnan(goals.rotations[..., 0])
    by_arm = np.stack([bound[:, arm].any(1) for arm in clearing.ARMS], 1)
    return (1 - signals.envelope(by_arm.astype(np.float32), _RELEASE_FRAMES)).clip(0) * ~by_arm


def _may_touch(motion: Motion) -> bool:
    """A quick look at some of the frames, with no fingers."""
    rotations = kinematics.to_world(motion.local_rotations[::_GLANCE_FRAMES, :BODY_JOINT_COUNT])
    positions = kinematics.positions(rotations, np.zeros(3), OFFSETS)
    hands = quat.rotate(rotations[:, None, _WRISTS], _GLANCE_HANDS)
    _, in_radii = _in_solids(_arm_points(positions, hands), rotations, positions)
    return bool(_cubed(in_radii).min() < 1)


def _arm_points(positions: ndarray, hands: ndarray) -> ndarray:
    """(frames, points, 2, 3), from the elbows on. ``hands`` are points from the wrists."""
    elbows = positions[:, None, _ELBOWS]
    wrists = positions[:, None, _WRISTS]
    return np.concatenate([elbows + _FOREARM_SHARES * (wrists - elbows), wrists + hands], 1)


def _in_solids(points: ndarray, rotations: ndarray, positions: ndarray) -> tuple[ndarray, ndarray]:
    """Each part's (frames, parts, 3, 3) axes, and the (frames, parts, 3, points) places in it, in its radii."""
    axes = quat.to_matrix(rotations[:, _OWNERS])
    from_joints = points.reshape(len(points), 1, -1, 3).mT - positions[:, _OWNERS, :, None]
    return axes, (axes.mT @ from_joints - _CENTRES[..., None]) / _RADII[..., None]


def _cubed(in_radii: ndarray) -> ndarray:
    """Under 1 inside a part. A trunk is squarer than an ellipsoid, whose power would be 2."""
    return (np.abs(in_radii) * in_radii * in_radii).sum(2)


def _ways_out(points: ndarray, rotations: ndarray, positions: ndarray) -> ndarray:
    """For each point, the way out of the part that it is deepest in, or zero."""
    axes, in_radii = _in_solids(points, rotations, positions)
    outwards = in_radii * _WAYS_OUT[..., None]
    room = np.maximum(1 - _cubed(in_radii - outwards), 0)
    growth = np.maximum(np.cbrt(room / np.maximum(_cubed(outwards), 1e-9)) - 1, 0)
    ways = (axes @ (outwards * _RADII[..., None] * growth[:, :, None])).mT
    return _longest(ways).reshape(points.shape)


def _longest(ways: ndarray) -> ndarray:
    """Along the second axis of (frames, choices, any, 3)."""
    return np.take_along_axis(ways, quat.dot(ways, ways).argmax(1)[:, None, :, None], 1)[:, 0]


def _push(rotations: ndarray, positions: ndarray, hands: ndarray, ways: ndarray) -> None:
    """Turn the arms' world rotations, in place. A hand keeps its own, so that a palm stays flat on what it touches."""
    elbow_ways = clearing.eased(_longest(ways[:, :_NEAR_THE_ELBOW]))
    hand_ways = clearing.eased(_longest(ways[:, _NEAR_THE_ELBOW - 1 :]))
    # A body that lies on its hand does not press it into the floor.
    lowest = positions[:, _WRISTS, 1] + hands[..., 1].min(1, initial=0)
    for shifts, heights in ((elbow_ways, positions[:, _ELBOWS, 1]), (hand_ways, lowest)):
        shifts[..., 1] = np.maximum(shifts[..., 1], np.minimum(_LOWEST_HAND_METRES - heights, 0))
    targets = positions[:, _WRISTS] + hand_ways
    shoulders = positions[:, _SHOULDERS]
    upper_arms = positions[:, _ELBOWS] - shoulders
    swings = quat.between(upper_arms, upper_arms + elbow_ways)
    for start, end in ((_SHOULDERS, _ELBOWS), (_ELBOWS, _WRISTS)):
        rotations[:, start] = quat.multiply(swings, rotations[:, start])
        positions[:, end] = shoulders + quat.rotate(swings, positions[:, end] - shoulders)
    cleanup.place_wrists(rotations, positions, targets)
