"""Plant the feet and keep the body above the floor, by inverse kinematics.

The root moves first, so that the feet that bear weight stand nearly still and the stride decides the speed. The legs
then take up what is left.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet, kinematics, reaching, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES, BALLS
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import FOOT_JOINTS, JOINT, PARTS, REST, both, offsets
from omnimotion_motion.transforms import GROUND

_HIPS = both("hip")
_KNEES = both("knee")
_SHOULDERS = both("shoulder")
_ELBOWS = both("elbow")
_WRISTS = both("wrist")
_HANDS = [PARTS["left_hand"], PARTS["right_hand"]]
_FIRST_FINGER = min(PARTS["left_hand"])

_NEAR_FLOOR = 0.06
"""A sole lower than this, in metres, may bear weight."""
_RESTING_SPEED = 0.3
"""A low foot slower than this, in metres a second, is planted even when the other one is too."""
_TOLERATED_DEPTH = 0.003
_TOUCHING = 0.03
_FLIGHT_CLEARANCE = 0.04
_FASTEST_SLIDE = 2.5
"""A foot faster than this is in flight, however low."""
_TOES_UP = 0.03
"""Metres by which the ball must be above the heel for the heel to be the pivot."""
_HOLDING_WEIGHT = 4e3
_PINNED_FIRMNESS = 30
_FOOT_FIRMNESS = 0.03
"""Least-squares weights: a held foot must not slide, a pinned one should stay put, and a free one drifts back."""
_DRIFT_WEIGHT = 0.03
_FLOOR_WEIGHT = 0.003
"""How closely the root follows the feet, over the ground and in height. Both are low, so that it stays smooth."""
_SEATED_PELVIS = 0.6
_RISING_RANGE = 0.15
"""Metres. Above the first, and over the second, the feet come to bear the body's weight."""
_MOST_DROP = 0.06
"""Metres. Lowered further to reach the floor, a body would look as if it crouched."""
_TOE_LENGTH = 0.065
_STRAIGHTEST_KNEE = np.radians(8)
"""Nearer to straight than this, a millimetre of reach costs degrees of knee, which shows as a pop."""
_DROP_FRAMES = 2
"""The body comes down only around the frames that need it. Any longer, and a walker never straightens a knee."""
_KNEE_SLACK = np.radians(12)
"""How much straighter than it was a knee is made, before the body comes down instead."""
_HAND_CLEARANCE = 0.025
_HIGH_WRIST = 0.5
"""Metres. From higher, a finger cannot reach the floor, even once the body has been lowered."""
_CLEARANCES = {"pelvis": 0.1, "spine1": 0.09, "spine2": 0.09, "spine3": 0.1, "neck": 0.06, "head": 0.1}
_PAIR_CLEARANCES = {"hip": 0.085, "knee": 0.05, "shoulder": 0.055, "elbow": 0.04, "eye_smplhf": 0.045}
_TRUNK = {JOINT[name]: radius for name, radius in _CLEARANCES.items()} | {
    joint: radius for name, radius in _PAIR_CLEARANCES.items() for joint in both(name)
}
"""How far above the floor each joint's flesh holds it."""


@dataclass(frozen=True)
class Pins:
    """Frames in which planting must leave something where it is over the ground."""

    body: ndarray
    """(frames,) bool."""
    feet: ndarray
    """(frames, 2) bool."""

    @classmethod
    def of(cls, goals: Goals, settled: int) -> "Pins":
        """What has a goal, is kept, or is in the first ``settled`` frames."""
        fixed = (np.arange(goals.frames) < settled) | goals.kept[:, 0]
        return cls(fixed | goals.placed.any(1), fixed[:, None] | goals.placed[:, FOOT_JOINTS].reshape(-1, 2, 2).any(2))


def plant_feet(motion: Motion, pins: Pins | None = None) -> Motion:
    """Stop weight-bearing feet from sliding, floating or sinking. Meant for about 30 frames a second."""
    # Fingers are over half of the joints, and matter only near the floor.
    rotations, positions = motion.world_pose(_FIRST_FINGER)
    if positions[:, _WRISTS, 1].min() < _HIGH_WRIST:
        rotations, positions = motion.world_pose()
    root = _plant(rotations, positions, motion.fps, REST, pins)
    local = motion.local_rotations.copy()
    local[:, : rotations.shape[1]] = kinematics.to_local(rotations)
    return feet.with_contacts(motion.posed(local, root))


def planted(
    rotations: ndarray, root: ndarray, fps: float, rest: ndarray, pins: Pins | None = None
) -> tuple[ndarray, ndarray]:
    """Plant a body of any proportions whose legs are as long as ours. Its world rotations are changed in place."""
    return rotations, _plant(rotations, kinematics.positions(rotations, root, offsets(rest)), fps, rest, pins)


def _plant(rotations: ndarray, positions: ndarray, fps: float, rest: ndarray, pins: Pins | None) -> ndarray:
    """Turn the world rotations in place, and give the root's new positions."""
    root = positions[:, 0].copy()
    if len(root) < 3:
        return root
    soles = feet.sole_heights(rotations, positions, rest)
    heights = soles.min(-1)
    # A foot rolls over its heel only while the toes are clearly up; otherwise the ball is its pivot.
    on_heel = soles[..., 1] > soles[..., 0] + _TOES_UP
    foot_steps = feet.foot_steps(positions)
    slides = np.where(on_heel[..., None], foot_steps[:, :, 0], foot_steps[:, :, 1])
    shift = _root_shift(slides, heights, positions[:, 0, 1], fps)
    if pins:
        pinned = pins.body | (np.arange(len(root)) == 0)
        shift -= reaching.held(shift * GROUND, pinned, quat.length(signals.steps(root)) * fps)
    slides = slides + signals.steps(shift * GROUND)[:, None]
    heights = heights + shift[:, None, 1]
    positions += shift[:, None]

    held = _held_steps(heights, quat.length(slides) * fps)
    targets = positions[:, ANKLES].copy()
    for side in range(2):
        firmness = _FOOT_FIRMNESS + (_PINNED_FIRMNESS * pins.feet[:, side] if pins else 0)
        targets[:, side] += signals.smoothest(-slides[:, side], held[:, side] * _HOLDING_WEIGHT, np.zeros(3), firmness)
    targets[..., 1] += _foot_rise(heights, held)

    positions[..., 1] += _body_rise(positions, targets, rest)[:, None]
    place_ankles(rotations, positions, targets)
    _bend_toes(rotations, positions[:, BALLS, 1] + targets[..., 1] - positions[:, ANKLES, 1] - rest[BALLS, 1])
    if rotations.shape[1] > _FIRST_FINGER:
        _lift_hands(rotations, positions)
    # On the floor, freeing a foot or a hand can push a knee or an elbow under.
    positions = kinematics.positions(rotations, positions[:, 0], offsets(rest))
    sunk = -np.minimum(feet.sole_heights(rotations, positions, rest).min((1, 2)), positions[..., 1].min(1))
    return positions[:, 0] + signals.envelope(np.maximum(sunk - _TOLERATED_DEPTH, 0), 5)[:, None] * quat.Y


def _root_shift(slides: ndarray, heights: ndarray, pelvis_heights: ndarray, fps: float) -> ndarray:
    """Move the whole body against its supporting foot's slide, and down or up to the floor: (frames, 3)."""
    stillness = (1 + (quat.length(slides) * fps / _RESTING_SPEED) ** 2) ** -2
    support = stillness * np.clip(2 - heights / _NEAR_FLOOR, 0, 1)
    shares = support**2 / np.maximum((support**2).sum(1, keepdims=True), 1e-20)
    trust = support.max(1) + 1e-4
    # The feet of someone who sits or kneels say nothing about where the body is.
    on_feet = np.clip((pelvis_heights - _SEATED_PELVIS) / _RISING_RANGE, 0, 1)
    # A foot at rest on a stair or a rung ends the drift, which would otherwise coast on as it does through a jump.
    perched = stillness.max(1) * (support.max(1) == 0)
    slide = (slides * (shares * on_feet[:, None])[..., None]).sum(1)
    drift = signals.smoothest(np.zeros(3), 0.0, -slide, _DRIFT_WEIGHT * (trust + perched))
    shift = np.cumsum(drift, 0) - drift
    gap = np.minimum(heights.min(1), 2 * _NEAR_FLOOR) * (support.max(1) > 0)
    shift[:, 1] = signals.smoothest(np.zeros(1), 0.0, -gap[:, None], _FLOOR_WEIGHT * trust)[:, 0]
    return shift


def _held_steps(heights: ndarray, speeds: ndarray) -> ndarray:
    """Which feet must not move over the ground between each frame and the next: (frames, 2) bool."""
    following = heights + signals.steps(heights)
    low = np.minimum(heights, following) < _NEAR_FLOOR
    cost = np.where(low, speeds, np.inf)
    stiller = cost <= cost[:, ::-1]
    touching = np.minimum(heights, following) < _TOUCHING
    held = low & (speeds < _RESTING_SPEED) | stiller & (speeds < np.where(touching, _FASTEST_SLIDE, low * 1.0))
    held[1:-1] |= held[:-2] & held[2:]
    return held


def _foot_rise(heights: ndarray, held: ndarray) -> ndarray:
    """Settle held feet on the floor, and lift the others clear of it: (frames, 2)."""
    before = np.concatenate([held[:1], held[:-1]])
    settled = heights * np.clip(heights / _NEAR_FLOOR * 2 - 1, 0, 1)
    weights = np.where(held & before, 30.0, 0.3)
    rise = np.stack(
        [
            signals.smoothest(
                np.zeros(1), 0.0, ((settled - heights) * (held & before))[:, side, None], weights[:, side]
            )[:, 0]
            for side in range(2)
        ],
        -1,
    )
    in_flight = ~(held & before).any(1, keepdims=True) & ~(held | before)
    return rise + signals.envelope(np.maximum(in_flight * _FLIGHT_CLEARANCE - heights - rise, 0), 1)


def _leg_lengths(rest: ndarray, knee_radians: ndarray | float) -> ndarray:
    """From hip to ankle: (..., 2)."""
    thighs = rest[_KNEES] - rest[_HIPS]
    shins = rest[ANKLES] - rest[_KNEES]
    in_plane = quat.length(thighs[:, 1:]) * quat.length(shins[:, 1:]) * np.cos(knee_radians)
    return np.sqrt(quat.dot(thighs, thighs) + quat.dot(shins, shins) + 2 * (thighs * shins)[:, 0] + 2 * in_plane)


def _body_rise(positions: ndarray, ankle_targets: ndarray, rest: ndarray) -> ndarray:
    """Lower the body until the legs reach without locking, then raise it until the trunk clears the floor."""
    # A leg that was already straighter than that may stay so.
    present = quat.length(positions[:, _HIPS] - positions[:, ANKLES])
    comfortable = np.maximum(_leg_lengths(rest, _STRAIGHTEST_KNEE), present)
    thighs, shins = (
        quat.unit(positions[:, low] - positions[:, high]) for high, low in ((_HIPS, _KNEES), (_KNEES, ANKLES))
    )
    bends = np.arccos(np.clip(quat.dot(thighs, shins), -1, 1))
    legs = positions[:, _HIPS] - ankle_targets
    downwards = legs[..., 1] / np.maximum(quat.length(legs), 1e-6)
    longest = np.maximum(_leg_lengths(rest, np.maximum(bends - _KNEE_SLACK, _STRAIGHTEST_KNEE)), present)
    excess = np.maximum(quat.length(legs) - longest, 0)
    near_floor = np.clip(2 - ankle_targets[..., 1] / 0.2, 0, 1)
    drop = np.minimum(excess * near_floor * (downwards > 0.5) / np.maximum(downwards, 0.5), _MOST_DROP).max(1)
    rise = -signals.envelope(drop, _DROP_FRAMES)
    sunk = (np.array(list(_TRUNK.values())) - positions[:, list(_TRUNK), 1]).max(1) - rise
    rise += signals.envelope(np.maximum(sunk, 0), 5)
    # What the drop does not cover, the feet give up.
    legs[..., 1] += rise[:, None]
    ankle_targets += quat.unit(legs) * np.maximum(quat.length(legs) - comfortable, 0)[..., None]
    return rise


def place_ankles(rotations: ndarray, positions: ndarray, targets: ndarray) -> None:
    """Bend the legs, in place, to (frames, 2, 3) targets."""
    _place_limbs(rotations, positions, (_HIPS, _KNEES, ANKLES), targets, quat.rotate(rotations[:, _HIPS], quat.X))


def _place_limbs(
    rotations: ndarray, positions: ndarray, chain: tuple[list[int], ...], targets: ndarray, hinges: ndarray
) -> None:
    """Turn a pair of limbs to their targets, in place. What hangs from their ends keeps its world rotation."""
    turns = kinematics.reach(np.stack([positions[:, pair] for pair in chain]), targets, hinges)
    for pair, turn in zip(chain, turns, strict=False):
        rotations[:, pair] = quat.multiply(turn, rotations[:, pair])


def _bend_toes(rotations: ndarray, sole_heights: ndarray) -> None:
    """Bend the toes up, in place, where they would point into the floor."""
    toes = quat.rotate(rotations[:, BALLS], quat.Z)
    lowest_slope = np.clip(-sole_heights / _TOE_LENGTH, -1, 0)
    angles = np.maximum(np.arcsin(lowest_slope) - np.arcsin(np.clip(toes[..., 1], -1, 1)), 0)
    # Toes bend about their own hinge, which on an upturned foot points them the other way.
    upright = quat.rotate(rotations[:, BALLS], quat.Y)[..., 1]
    angles = signals.envelope(angles, 1) * np.clip(upright * 5 + 1, -1, 1)
    rotations[:, BALLS] = quat.multiply(rotations[:, BALLS], quat.about(quat.X, -angles))


def _lift_hands(rotations: ndarray, positions: ndarray) -> None:
    """Bend the arms, in place, where a hand would go through the floor."""
    lowest = np.minimum(positions[:, _HANDS, 1].min(-1), positions[:, _WRISTS, 1])
    sunk = np.maximum(_HAND_CLEARANCE - lowest, 0)
    if not sunk.any():
        return
    targets = positions[:, _WRISTS] + signals.envelope(sunk, 4)[..., None] * quat.Y
    place_wrists(rotations, positions, targets)


def place_wrists(rotations: ndarray, positions: ndarray, targets: ndarray) -> None:
    """Bend the arms, in place, to (frames, 2, 3) targets."""
    bent = quat.cross(positions[:, _ELBOWS] - positions[:, _SHOULDERS], positions[:, _WRISTS] - positions[:, _ELBOWS])
    natural = quat.rotate(rotations[:, _SHOULDERS], np.array([-quat.Y, quat.Y]))
    _place_limbs(rotations, positions, (_SHOULDERS, _ELBOWS, _WRISTS), targets, quat.unit(bent + 0.01 * natural))
