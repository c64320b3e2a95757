"""Keep a character's hands and head out of its own bulk, and its body out of the floor.

A motion is made on our body. On one with a wide belly, a large head or long feet, the same rotations bury a hand or
sink a cheek. Everything here is in our axes and at our size.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy import ndarray

from omnimotion_motion import cleanup, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, PARENTS, PARTS, both, joints, nearest_among, offsets

_SHOULDERS, _ELBOWS, _WRISTS = both("shoulder"), both("elbow"), both("wrist")
_HIPS, _KNEES, _ANKLES, _BALLS = both("hip"), both("knee"), both("ankle"), both("foot")
_NECK, _HEAD = joints("neck", "head")
_TRUNK = joints("pelvis", "spine1", "spine2", "spine3")
_FROM_THE_NECK = [_NECK, _HEAD, *PARTS["face"]]
_BENDING_FROM_THE_FLOOR = (_FROM_THE_NECK, _TRUNK[1:] + both("collar") + _FROM_THE_NECK)
_MOST_BEND_RADIANS = 0.4
_DIRECTIONS = quat.unit(np.array([way for way in product((-1, -0.5, 0, 0.5, 1), repeat=3) if max(map(abs, way)) == 1]))
"""A part's outline is its furthest vertex in each of these."""
_LEAST_VERTICES = 4
_SLICE_OVERLAP = 1.6
"""The trunk's parts are slices of one tube. Ellipsoids no taller than they are would leave waists between them."""
_TOUCHING = 0.015
"""How deep, in metres, skin may press into skin. Clothes and flesh give that much."""
_IN_THE_FLOOR = 0.008
_EASING_FRAMES = 4
_KNEELING = 0.1
"""A knee this little above its ankle may be what is on the floor."""
_ARM_SMOOTHING_FRAMES = 2
_CLEAR_ENOUGH = 0.004
_PUSHES = 3
_FINGERS_BEYOND_PALM = 0.6
_HEAD_SHARES = np.linspace(0, 1, 6)
_LOWEST_TRUNK = 0.25
"""Skin of the trunk that hangs further below the hips at rest is a skirt or a coat, and holds nothing up."""


@dataclass(frozen=True)
class Flesh:
    """The vertices that make up a body's bulk."""

    vertices: ndarray
    joints: ndarray
    """(vertices,): the joint of ours that carries each."""
    areas: ndarray
    influences: ndarray | None = None
    weights: ndarray | None = None
    """(vertices, influences) each: all the joints that move each, the strongest first."""


class Bulk:
    """
    Args:
        flesh: With each vertex measured from its joint, as they are in our rest pose.
        rest: (55, 3), the body's joints in that pose.
        drivers: For each joint, itself, or the one that it turns with if the body lacks it.
    """

    def __init__(self, flesh: Flesh, rest: ndarray, drivers: list[int]) -> None:
        self._drivers = drivers
        self._offsets = offsets(rest)[:BODY_JOINT_COUNT]
        body = set(range(BODY_JOINT_COUNT))
        owners = np.array([nearest_among(joint, body) for joint in range(len(rest))])[flesh.joints]
        places = flesh.vertices + rest[flesh.joints]
        holds_up = ~np.isin(owners, _TRUNK) | (places[:, 1] > rest[_HIPS, 1].mean() - _LOWEST_TRUNK)
        self._outlines = np.zeros((BODY_JOINT_COUNT, len(_DIRECTIONS), 3), np.float32)
        boxes = {}
        thigh_tops = {}
        for joint in range(BODY_JOINT_COUNT):
            own = (owners == joint) & holds_up & (flesh.areas > 0)
            if own.sum() >= _LEAST_VERTICES:
                points = places[own] - rest[joint]
                self._outlines[joint] = points[(points @ _DIRECTIONS.T).argmax(0)]
                boxes[joint] = _box(points, flesh.areas[own])
                if joint in _HIPS:
                    thigh_tops[joint] = _top_of(points, flesh.areas[own])
        solids = [*thigh_tops.items(), *((joint, boxes[joint]) for joint in (*_HIPS, *_TRUNK, _HEAD) if joint in boxes)]
        self._solids = [joint for joint, _ in solids]
        self._centres = np.array([centre for _, (centre, _) in solids], np.float32).reshape(-1, 3)
        self._radii = np.array([radii for _, (_, radii) in solids], np.float32).reshape(-1, 3)
        in_trunk = np.isin(self._solids, _TRUNK)
        if in_trunk.sum() > 1:
            self._radii[in_trunk, 1] *= _SLICE_OVERLAP
        nothing = np.zeros(3), np.zeros(3)
        self._hand_centres = np.array([boxes.get(wrist, nothing)[0] for wrist in _WRISTS], np.float32)
        self._hand_radius = float(np.mean([boxes.get(wrist, nothing)[1].min() for wrist in _WRISTS]))
        self._under_head = np.unique(self._outlines[_HEAD, _DIRECTIONS[:, 1] <= -0.5], axis=0)
        standing = quat.identity(1, BODY_JOINT_COUNT), rest[None, :BODY_JOINT_COUNT]
        self._head_depth_at_rest = float(self._head_depths(*standing)[0])

    def cleared(
        self, rotations: ndarray, root: ndarray, freedom: ndarray, arms_freedom: ndarray
    ) -> tuple[ndarray, ndarray]:
        """Correct (frames, 55, 4) world rotations in place, and return them with the root.

        Args:
            freedom: (frames,) from 0 to 1: how much of its correction each frame may take.
            arms_freedom: (frames, 2): the same for each arm.
        """
        self._raise_head(rotations, self._positions(rotations, root), freedom)
        for chain in _BENDING_FROM_THE_FLOOR:
            self._bend_up(rotations, root, chain, freedom)
        root = self._off_the_floor(rotations, root, freedom)
        arms = _SHOULDERS + _ELBOWS
        as_given = rotations[:, arms]
        self._free_arms(rotations, root, arms_freedom[..., None])
        # A hand that would pass through the middle of a solid is pushed out of one side and then of the other.
        turns = quat.multiply(rotations[:, arms], quat.inverse(as_given))
        turns = quat.unit(signals.smooth(quat.continuous(turns), _ARM_SMOOTHING_FRAMES))
        rotations[:, arms] = quat.multiply(quat.slerp(quat.IDENTITY, turns, np.tile(arms_freedom, 2)), as_given)
        return rotations, root

    def _positions(self, rotations: ndarray, root: ndarray) -> ndarray:
        return kinematics.positions(rotations[:, :BODY_JOINT_COUNT], root, self._offsets)

    def _escapes(
        self, points: ndarray, rotations: ndarray, positions: ndarray, margin: float, solids: slice
    ) -> ndarray:
        """The (frames, points, 3) way out of the solid that each point is deepest in, or zero."""
        owners = self._solids[solids]
        if not owners:
            return np.zeros_like(points)
        axes = quat.to_matrix(rotations[:, owners])
        radii = np.maximum(self._radii[solids] + margin, 1e-3)[:, None]
        local = (points[:, None] - positions[:, owners, None]) @ axes - self._centres[solids, None]
        sizes = np.maximum(quat.length(local / radii), 1e-3)
        ways = local * np.maximum(1 / sizes - 1, 0)[..., None]
        deepest = quat.dot(ways, ways).argmax(1)[:, None, :, None]
        return np.take_along_axis(ways @ axes.mT, deepest, 1)[:, 0]

    def _head_depths(self, rotations: ndarray, positions: ndarray) -> ndarray:
        if _HEAD not in self._solids:
            return np.zeros(len(rotations))
        points = positions[:, _HEAD, None] + self._under_head @ quat.to_matrix(rotations[:, _HEAD]).mT
        return quat.length(self._escapes(points, rotations, positions, -_TOUCHING, slice(-3, -1))).max(1)

    def _raise_head(self, rotations: ndarray, positions: ndarray, freedom: ndarray) -> None:
        """Take back as much of the neck's and the head's bend as sinks the head into the chest."""
        allowed = self._head_depth_at_rest + _TOUCHING
        sunk = np.flatnonzero(self._head_depths(rotations, positions) > allowed)
        if not len(sunk):
            return
        chest = rotations[:, PARENTS[_NECK], None]
        shares = np.zeros(len(rotations))
        for share in _HEAD_SHARES[1:]:
            shares[sunk] = share
            tried = rotations[sunk]
            tried[:, [_NECK, _HEAD]] = quat.slerp(tried[:, [_NECK, _HEAD]], chest[sunk], share)
            sunk = sunk[self._head_depths(tried, self._positions(tried, positions[sunk, 0])) > allowed]
            if not len(sunk):
                break
        shares = signals.envelope(shares, 2 * _EASING_FRAMES) * freedom
        eased = quat.slerp(rotations[:, [_NECK, _HEAD]], chest, shares[:, None])
        face = PARTS["face"]
        rotations[:, face] = quat.multiply(
            quat.multiply(eased[:, 1:], quat.inverse(rotations[:, [_HEAD]])), rotations[:, face]
        )
        rotations[:, [_NECK, _HEAD]] = eased
        rotations[:] = rotations[:, self._drivers]

    def _depths(self, rotations: ndarray, positions: ndarray, parts: list[int]) -> ndarray:
        """(frames, parts): how far each is under the floor, or less than zero."""
        up = quat.rotate(quat.inverse(rotations[:, parts]), quat.Y)
        lowest = (up.swapaxes(0, 1) @ self._outlines[parts].mT).min(-1).T
        return -(positions[:, parts, 1] + lowest) - _IN_THE_FLOOR

    def _bend_up(self, rotations: ndarray, root: ndarray, chain: list[int], freedom: ndarray) -> None:
        """Turn a chain up to the head about its first joint, so that a lying body need not hang from its head."""
        positions = self._positions(rotations, root)
        depths = np.maximum(self._depths(rotations, positions, [_HEAD])[:, 0], 0)
        if _HEAD not in self._solids or not depths.any():
            return
        to_head = positions[:, _HEAD] + quat.rotate(rotations[:, _HEAD], self._centres[-1]) - positions[:, chain[0]]
        hinges = quat.cross(to_head, quat.Y)
        levers = quat.length(hinges)
        # Someone who stands on their head is not helped by bending.
        lying = np.clip(4 * levers / quat.length(to_head) - 2, 0, 1)
        radians = np.minimum(depths / np.maximum(levers, 1e-3), _MOST_BEND_RADIANS) * lying
        turns = quat.about(quat.unit(hinges), signals.envelope(radians, _EASING_FRAMES) * freedom)
        rotations[:, chain] = quat.multiply(turns[:, None], rotations[:, chain])
        rotations[:] = rotations[:, self._drivers]

    def _off_the_floor(self, rotations: ndarray, root: ndarray, freedom: ndarray) -> ndarray:
        """Raise the body by what the floor holds up, and leave the feet where they are unless they are in it too."""
        positions = self._positions(rotations, root)
        held_up = [joint for joint in range(BODY_JOINT_COUNT) if joint not in _ANKLES + _BALLS + _ELBOWS + _WRISTS]
        body_depths = self._depths(rotations, positions, held_up)
        # An upright shin's skin reaches down to the foot, and it is the foot that should rise.
        body_depths[:, [held_up.index(knee) for knee in _KNEES]] *= (
            positions[:, _KNEES, 1] < positions[:, _ANKLES, 1] + _KNEELING
        )
        foot_depths = self._depths(rotations, positions, _ANKLES + _BALLS).reshape(-1, 2, 2).max(1)
        if max(body_depths.max(), foot_depths.max()) <= 0:
            return root
        rise = signals.envelope(np.maximum(body_depths.max(1), 0), _EASING_FRAMES) * freedom
        lifts = signals.envelope(np.maximum(foot_depths, 0), 1) * freedom[:, None]
        targets = positions[:, _ANKLES] + lifts[..., None] * quat.Y
        positions[..., 1] += rise[:, None]
        cleanup.place_ankles(rotations, positions, targets)
        # Legs that reach down for the floor may bring a knee back into it.
        knee_depths = self._depths(rotations, self._positions(rotations, positions[:, 0]), _HIPS).max(1)
        return (
            positions[:, 0] + (signals.envelope(np.maximum(knee_depths, 0), _EASING_FRAMES) * freedom)[:, None] * quat.Y
        )

    def _free_arms(self, rotations: ndarray, root: ndarray, freedom: ndarray) -> None:
        """Swing each arm out until its elbow is clear, then bend it until its hand is."""
        everything = slice(None)
        margin = self._hand_radius - _TOUCHING
        for _ in range(_PUSHES):
            positions = self._positions(rotations, root)
            hands = positions[:, _WRISTS] + quat.rotate(rotations[:, _WRISTS], self._hand_centres)
            fingertips = hands + _FINGERS_BEYOND_PALM * (hands - positions[:, _WRISTS])
            points = np.concatenate([positions[:, _ELBOWS], positions[:, _WRISTS], hands, fingertips], 1)
            ways = self._escapes(points, rotations, positions, margin, everything).reshape(-1, 4, 2, 3)
            sunk = self._depths(rotations, positions, _ELBOWS + _WRISTS).reshape(-1, 2, 2)[:, 1]
            if max(quat.length(ways).max(), sunk.max()) < _CLEAR_ENOUGH:
                return
            deepest = quat.length(ways[:, 1:]).argmax(1)
            hand_ways = np.take_along_axis(ways[:, 1:], deepest[:, None, :, None], 1)[:, 0]
            hand_ways[..., 1] = np.where(sunk > 0, np.maximum(hand_ways[..., 1], sunk), hand_ways[..., 1])
            targets = positions[:, _WRISTS] + _eased(hand_ways) * freedom

            upper_arms = positions[:, _ELBOWS] - positions[:, _SHOULDERS]
            swings = quat.between(upper_arms, upper_arms + _eased(ways[:, 0]) * freedom)
            for pair in (_SHOULDERS, _ELBOWS):
                rotations[:, pair] = quat.multiply(swings, rotations[:, pair])
            for pair in (_ELBOWS, _WRISTS):
                positions[:, pair] = positions[:, _SHOULDERS] + quat.rotate(
                    swings, positions[:, pair] - positions[:, _SHOULDERS]
                )
            # A hand that is clear goes out with its elbow, if that takes it no nearer to the body.
            carried = positions[:, _WRISTS] - targets
            outwards = quat.unit(_eased(ways[:, 0]))
            targets += outwards * np.clip(quat.dot(carried, outwards), 0, quat.length(_eased(ways[:, 0])))[..., None]
            cleanup.place_wrists(rotations, positions, targets)


def _box(points: ndarray, areas: ndarray) -> tuple[ndarray, ndarray]:
    """The middle and half the size of the box that holds a part, without the ears and buckles that stick out of it."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0, weights=areas, method="inverted_cdf")
    return (low + high) / 2, (high - low) / 2


def _top_of(thigh: ndarray, areas: ndarray) -> tuple[ndarray, ndarray]:
    """A solid for a thigh's upper half, which is widest just where that of the whole thigh has tapered."""
    upper = thigh[:, 1] >= (thigh[:, 1].min() + thigh[:, 1].max()) / 2
    centre, radii = _box(thigh[upper], areas[upper])
    return centre, radii * [1, _SLICE_OVERLAP, 1]


def _eased(ways: ndarray) -> ndarray:
    """(frames, ..., 3) pushes that come and go smoothly, and are nowhere shorter than they were."""
    positive, negative = signals.envelope(np.maximum(np.stack([ways, -ways], 1), 0), _EASING_FRAMES).swapaxes(0, 1)
    return positive - negative
