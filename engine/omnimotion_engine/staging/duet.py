"""A paired action for two particular bodies: where each stands, and where its hands must be to touch the other."""

import copy
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_engine.staging.pairs import HandKey, PairedAction, way
from omnimotion_engine.staging.physique import MANNEQUIN, Physique, Pose, Spot
from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, PARTS, REST, SIDES, offsets
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

CHEST, HEAD = JOINT["spine3"], JOINT["head"]
_SHORTER_SAY = 0.6
"""In the height at which two hands meet. It is easier to reach down than up."""
_STRETCH_METRES = 0.1
"""The shorter reaches at most so much higher than its shoulder, or than is keyed."""
_EASY_HEIGHT = 0.65
_EASY_REACH = 0.93
_STRAIGHTEST_ARM = 0.995
"""In lengths of the arm: above or below the shoulder, from it, and as far as an elbow opens."""
_USUAL_DROP = 0.005
_STANCE_METRES = 0.12
"""From the pelvis to the side of an ankle."""
_HANGING_WRIST = np.array([0.1, -0.5, 0.05])
"""From the left shoulder."""
_IDLE_GOAL_FRAMES = 10
_FITTING_ROUNDS = 3
_CELL_METRES = 0.04
_CLEARANCE_METRES = 0.012
_EASING_FRAMES = 10
_MOST_SINK = 0.3
"""Of the height of the pelvis."""


@dataclass(frozen=True)
class Touch:
    role: int
    side: str
    part: str
    """The partner's, such as ``right_hand`` or ``left_shoulder``."""
    frames: range


class Duet:
    """Its frames count from the start of the action, and it is in the stage's metres."""

    def __init__(self, action: PairedAction, bodies: tuple[Physique, Physique]) -> None:
        """The middle of the pair is at the origin, and the first partner faces +Z."""
        self.level = 0.0
        """The height of its ground."""
        self.action = action
        self.bodies = bodies
        self.frames = round(action.seconds * FPS)
        self._keys = {(role, side): own.hand(side) for role, own in enumerate(action.roles) for side in SIDES}
        self._keys = {hand: keys for hand, keys in self._keys.items() if keys}
        self.touches = [touch for hand, keys in self._keys.items() for touch in _touches(*hand, keys)]
        self._hand_spots = {
            (role, side): bodies[role].hand_spot(side, action.roles[role].touches_with) for role, side in self._keys
        }
        self._spots = {
            (role, key.on): self._reachable(role, key.on)
            for (role, _), keys in self._keys.items()
            for key in keys
            if key.on
        }
        self._arms = [body.arm_length / MANNEQUIN.arm_length for body in bodies]
        self._statures = [body.shoulder_height / MANNEQUIN.shoulder_height for body in bodies]
        travel = self._keyed([(key.t, (key.at[0], 0, key.at[1], key.turn)) for key in action.travel] or [(0, [0] * 4)])
        self._middle = travel[:, :3] * min(self._statures)
        self._angles = [np.radians(travel[:, 3]) + np.pi * role for role in range(2)]
        self._facings = [quat.about(quat.Y, angles) for angles in self._angles]
        self.poses = self._fitted([self._as_keyed(role) for role in range(2)])
        """Their trunks and heads, as they would be if they did nothing but what is keyed."""

    def on(self, floor: Placement) -> "Duet":
        """The same, moved from the origin."""
        turn = quat.about(quat.Y, floor.radians)
        moved = copy.copy(self)
        moved.level = float(floor.shift[1])
        moved._middle = floor.points(self._middle)
        moved._angles = [angles + floor.radians for angles in self._angles]
        moved._facings = [quat.multiply(turn, facings) for facings in self._facings]
        moved.poses = [(quat.multiply(turn, rotations), floor.points(positions)) for rotations, positions in self.poses]
        return moved

    def _reachable(self, role: int, part: str) -> Spot:
        own, partner = self.bodies[role], self.bodies[1 - role]

        def strain(spot: Spot) -> float:
            height = partner.rest[spot.joint, 1] + spot.offset[1]
            return max(abs(height - own.shoulder_height) - _EASY_HEIGHT * own.arm_length, 0)

        return min(partner.spots(part), key=strain)

    def _keyed(self, keys: list[tuple[float, Any]]) -> ndarray:
        """(frames, columns) through some keys, and level before and after them."""
        times = np.array([round(time * FPS) for time, _ in keys])
        values = np.array([value for _, value in keys], float).reshape(len(keys), -1)
        if len(keys) == 1:
            return values.repeat(self.frames, 0)
        return scipy.interpolate.PchipInterpolator(times, values)(np.arange(self.frames).clip(times[0], times[-1]))

    def _body_keys(self, role: int, name: str) -> list[tuple[float, Any]]:
        return [(key.t, getattr(key, name)) for key in self.action.roles[role].body if getattr(key, name) is not None]

    def headings(self, role: int) -> ndarray:
        return self._angles[role] + np.radians(self._keyed(self._body_keys(role, "turn") or [(0, 0)])[:, 0])

    def _as_keyed(self, role: int) -> Pose:
        body = self.bodies[role]
        pelvis = quat.about(quat.Y, self.headings(role))
        chest, head = (self._leaning(role, name) for name in ("chest", "head"))
        chest = pelvis if chest is None else chest
        rotations = np.tile(chest[:, None], (1, JOINT_COUNT, 1))
        rotations[:, PARTS["legs"]] = pelvis[:, None]
        for share, joint in zip((0.4, 0.75), PARTS["torso"], strict=False):
            rotations[:, joint] = quat.slerp(pelvis, chest, share)
        if head is not None:
            rotations[:, JOINT["neck"]] = quat.slerp(chest, head, 0.5)
            rotations[:, HEAD] = head
        stance = np.insert(self._keyed(self._body_keys(role, "at")), 1, 0, 1) * self._arms[role]
        root = self._middle + quat.rotate(self._facings[role], stance) + body.rest[0, 1] * quat.Y
        root[:, 1] -= self._keyed(self._body_keys(role, "drop") or [(0, _USUAL_DROP)])[:, 0] * body.size
        return rotations, kinematics.positions(rotations, root, offsets(body.rest))

    def _leaning(self, role: int, name: str) -> ndarray | None:
        if not (keys := self._body_keys(role, name)):
            return None
        pitch, yaw, roll = np.radians(self._keyed(keys)).T
        turned = quat.multiply(quat.about(quat.Y, self._angles[role] + yaw), quat.about(quat.X, pitch))
        return quat.multiply(turned, quat.about(quat.Z, roll))

    def _fitted(self, poses: list[Pose]) -> list[Pose]:
        """They stand as much closer as a short arm needs and their bulk allows. Then one who is too tall sinks."""
        for _ in range(_FITTING_ROUNDS):
            shortfall = max(float(self._shortfalls(role, poses)[0].max()) for role in range(2))
            poses = self._moved_apart(poses, np.full(self.frames, -shortfall))
        poses = self.parted(poses)
        for role, (_, positions) in enumerate(poses):
            sink = signals.envelope(self._shortfalls(role, poses)[1], 2 * _EASING_FRAMES)
            positions[..., 1] -= np.minimum(sink, _MOST_SINK * self.bodies[role].rest[0, 1])[:, None]
        return poses

    def _shortfalls(self, role: int, poses: list[Pose]) -> ndarray:
        """(2, frames): by how much the hands that touch are out of easy reach, and how far they are too low for it."""
        shortfalls = np.zeros((2, self.frames))
        reach = _EASY_REACH * self.bodies[role].arm_length
        for touch in (touch for touch in self.touches if touch.role == role):
            frames = np.array(touch.frames)
            arms = (self._wrist(role, touch.side, poses)[0] - poses[role][1][:, JOINT[f"{touch.side}_shoulder"]])[
                frames
            ]
            too_low = -arms[:, 1] - np.sqrt((reach**2 - quat.length(arms * GROUND) ** 2).clip(0))
            too_far = quat.length(arms) - reach
            shortfalls[:, frames] = np.maximum(shortfalls[:, frames], [too_far, np.where(arms[:, 1] < 0, too_low, 0)])
        return shortfalls

    def _moved_apart(self, poses: list[Pose], metres: ndarray) -> list[Pose]:
        steps = (quat.rotate(facing, -quat.Z) * metres[:, None] / 2 for facing in self._facings)
        return [
            (rotations, positions + step[:, None]) for (rotations, positions), step in zip(poses, steps, strict=True)
        ]

    def parted(self, poses: list[Pose]) -> list[Pose]:
        """Each moved back, wherever their trunks or their heads would overlap."""
        to_pair = quat.to_matrix(self._facings[0])
        first, second = (
            (body.bulk(pose) - self._middle[:, None]) @ to_pair for body, pose in zip(self.bodies, poses, strict=True)
        )
        near = np.flatnonzero(first[..., 2].max(1) + _CLEARANCE_METRES > second[..., 2].min(1))
        overlaps = np.zeros(self.frames)
        if len(near):
            overlaps[near] = _overlaps(first[near], second[near]) + _CLEARANCE_METRES
        return self._moved_apart(poses, signals.envelope(overlaps.clip(0), _EASING_FRAMES))

    def _span(self, times: list[float]) -> slice:
        return slice(round(times[0] * FPS), round(times[-1] * FPS) + 1)

    def between(self, role: int, at: ndarray) -> ndarray:
        """(frames, 3): a place from the middle of the pair, as one of them faces, at a height that suits both."""
        stature = _SHORTER_SAY * min(self._statures) + (1 - _SHORTER_SAY) * max(self._statures)
        stretch = max(at[1] - MANNEQUIN.shoulder_height, 0) + _STRETCH_METRES
        highest = min(body.shoulder_height + stretch * arm for body, arm in zip(self.bodies, self._arms, strict=True))
        scaled = np.array([at[0] * min(self._arms), min(at[1] * stature, highest), at[2] * min(self._arms)])
        return self._middle + quat.rotate(self._facings[role], scaled)

    def _anchor(self, role: int, key: HandKey, poses: list[Pose]) -> tuple[ndarray, ndarray | None]:
        """Where a key would have the hand in each frame, and the normal of the skin if it is on the partner's."""
        if key.on:
            places, normals = self._spots[role, key.on].on(poses[1 - role])
            return places + key.off * self._arms[role] * normals, normals
        at = np.array(key.at)
        if key.meets:
            return self.between(role, at), None
        from_shoulders = (at - MANNEQUIN.shoulder_height * quat.Y) * self._arms[role]
        _, positions = poses[role]
        height = positions[:, CHEST, 1:2] - self.bodies[role].rest[CHEST, 1] + self.bodies[role].shoulder_height
        return positions[:, 0] * GROUND + height * quat.Y + quat.rotate(self._facings[role], from_shoulders), None

    def hand_places(self, role: int, side: str, poses: list[Pose]) -> tuple[ndarray, ndarray]:
        """(frames, 3) places for the part of a hand that touches, and (frames, 4) rotations for the hand."""
        keys = self._keys[role, side]
        times = np.array([round(key.t * FPS) for key in keys]).clip(0, self.frames - 1)
        frames = np.arange(self.frames).clip(times[0], times[-1])
        before = (np.searchsorted(times, frames, "right") - 1).clip(0, len(keys) - 2)
        shares = signals.smoothstep((frames - times[before]) / (times[before + 1] - times[before]))
        # Keys that are repeated differ only in their times.
        alike = [key.model_copy(update={"t": 0}) for key in keys]
        distinct = list(dict.fromkeys(alike))
        kinds = np.array([distinct.index(key) for key in alike])
        places, rotations = map(np.stack, zip(*(self._at_key(role, side, key, poses) for key in distinct), strict=True))
        earlier, later = ((kinds[before + step], np.arange(self.frames)) for step in range(2))
        blended = places[earlier] + shares[:, None] * (places[later] - places[earlier])

        # The hand stops at a key only if it touches there.
        slopes = scipy.interpolate.PchipInterpolator(times, places[kinds, times])(times, 1)
        slopes *= np.array([[not key.touches] for key in keys])
        swing = scipy.interpolate.CubicHermiteSpline(times, 0 * slopes, slopes)(frames)
        return blended + swing, quat.slerp(rotations[earlier], rotations[later], shares)

    def _at_key(self, role: int, side: str, key: HandKey, poses: list[Pose]) -> tuple[ndarray, ndarray]:
        places, normals = self._anchor(role, key, poses)
        fingers = quat.rotate(self._facings[role], way(key.fingers, side)) * (1 if side == "left" else -1)
        with_palm = self.action.roles[role].touches_with == "palm"
        if normals is None or not with_palm:
            normals = -quat.rotate(self._facings[role], way(key.palm, side))
        if with_palm:  # A palm lies flat, wherever its fingers then point.
            fingers = fingers - quat.dot(fingers, normals)[:, None] * normals
        return places, quat.frame(fingers, normals)

    def _wrist(self, role: int, side: str, poses: list[Pose]) -> tuple[ndarray, ndarray]:
        places, rotations = self.hand_places(role, side, poses)
        spot = self._hand_spots[role, side]
        # A fist is in line with its forearm, however high or low it has to go.
        for _ in range(_FITTING_ROUNDS if self.action.roles[role].touches_with == "knuckles" else 0):
            elbows = self._elbow(role, side, poses, places - quat.rotate(rotations, spot))
            bends = quat.between(quat.rotate(rotations, spot * [1, 0, 1]), places - elbows)
            rotations = quat.multiply(quat.slerp(quat.IDENTITY, bends, 0.5), rotations)
        return places - quat.rotate(rotations, spot), rotations

    def _elbow(self, role: int, side: str, poses: list[Pose], wrists: ndarray) -> ndarray:
        shoulders = poses[role][1][:, JOINT[f"{side}_shoulder"]]
        upper, lower = self.bodies[role].arm_bones(side)
        poles = self._keyed([(key.t, way(key.elbow, side)) for key in self._keys[role, side]])
        poles = quat.rotate(self._facings[role], poles)
        along = quat.unit(wrists - shoulders)
        lengths = quat.length(wrists - shoulders).clip(abs(upper - lower) + 1e-3, _STRAIGHTEST_ARM * (upper + lower))
        from_wrist = (lengths**2 + lower**2 - upper**2) / (2 * lengths)
        aside = quat.unit(poles - quat.dot(poles, along)[:, None] * along)
        return wrists - from_wrist[:, None] * along + np.sqrt((lower**2 - from_wrist**2).clip(0))[:, None] * aside

    def first_goals(self, role: int, carrying: Collection[str]) -> Goals:
        """For the model, and so for our own body at a partner's size. ``carrying`` has the hands that are full."""
        body = self.bodies[role]
        goals = self.goals(role, self.poses)
        rotations, positions = self.poses[role]
        pelvis = positions[:, 0] + (REST[0, 1] * body.size - body.rest[0, 1]) * quat.Y
        keyed = self._body_keys(role, "drop") or [(0, _USUAL_DROP), (self.action.seconds, _USUAL_DROP)]
        span = self._span([time for time, _ in keyed])
        goals.positions[span, 0, 1] = pelvis[span, 1]
        for time, leads in self._body_keys(role, "feet"):
            frame = min(round(time * FPS), self.frames - 1)
            stance = np.stack([[_STANCE_METRES, -_STANCE_METRES], REST[ANKLES, 1], REST[ANKLES, 2] + leads], 1)
            ground = pelvis[frame] * GROUND + self.level * quat.Y
            goals.positions[frame, ANKLES] = ground + quat.rotate(rotations[frame, 0], stance) * body.size
        # A model that is given one hand's goal is apt to raise the other too.
        busy = {side for own, side in self._keys if own == role} | set(carrying)
        for side in set(SIDES) - busy if busy else ():
            frames = np.arange(_IDLE_GOAL_FRAMES, self.frames, _IDLE_GOAL_FRAMES)
            from_pelvis = quat.rotate(rotations[frames, CHEST], REST[JOINT[f"{side}_shoulder"]] - REST[0])
            hanging = quat.rotate(rotations[frames, 0], _HANGING_WRIST * [1 if side == "left" else -1, 1, 1])
            goals.positions[frames, JOINT[f"{side}_wrist"]] = pelvis[frames] + (from_pelvis + hanging) * body.size
        return goals

    def goals(self, role: int, poses: list[Pose], *, with_elbows: bool = False) -> Goals:
        """What one partner must meet, when the two have these trunks."""
        goals = Goals.free(self.frames)
        rotations, positions = poses[role]
        goals.positions[:, 0, ::2] = positions[:, 0, ::2]
        goals.headings[:] = self.headings(role)
        for name, joint in (("chest", CHEST), ("head", HEAD)):
            if keys := self._body_keys(role, name):
                span = self._span([time for time, _ in keys])
                goals.rotations[span, joint] = rotations[span, joint]
        for side in (side for own, side in self._keys if own == role):
            span = self._span([key.t for key in self._keys[role, side]])
            wrists, turns = self._wrist(role, side, poses)
            goals.positions[span, JOINT[f"{side}_wrist"]] = wrists[span]
            goals.rotations[span, JOINT[f"{side}_wrist"]] = turns[span]
            if with_elbows:
                goals.positions[span, JOINT[f"{side}_elbow"]] = self._elbow(role, side, poses, wrists)[span]
        return goals

    def touched_joints(self, role: int) -> set[int]:
        """Those of one partner that carry what the other touches."""
        return {spot.joint for (toucher, _), spot in self._spots.items() if toucher != role}

    def gaps(self, touch: Touch, poses: list[Pose]) -> ndarray:
        """Metres between a hand and what it should touch, in the frames of a touch."""

        def hand(role: int, side: str) -> ndarray:
            return Spot(JOINT[f"{side}_wrist"], self._hand_spots[role, side], quat.Y).on(poses[role])[0]

        partner = 1 - touch.role
        side, _, name = touch.part.partition("_")
        other = hand(partner, side) if name == "hand" else self._spots[touch.role, touch.part].on(poses[partner])[0]
        return quat.length(hand(touch.role, touch.side) - other)[np.array(touch.frames)]


def _touches(role: int, side: str, keys: list[HandKey]) -> list[Touch]:
    """One for each run of keys that touch the same part."""
    changes = [
        0,
        *(place for place in range(1, len(keys)) if keys[place].touches != keys[place - 1].touches),
        len(keys),
    ]
    return [
        Touch(role, side, part, range(round(keys[first].t * FPS), round(keys[end - 1].t * FPS) + 1))
        for first, end in pairwise(changes)
        if (part := keys[first].touches)
    ]


def _overlaps(behind: ndarray, ahead: ndarray) -> ndarray:
    """(frames,): how far one set of (frames, points, 3) points reaches past another along z, where they are in line."""
    low = np.minimum(behind[..., :2].min((0, 1)), ahead[..., :2].min((0, 1)))
    cells = [((points[..., :2] - low) / _CELL_METRES).astype(int) for points in (behind, ahead)]
    shape = len(behind), *(np.maximum(*(own.max((0, 1)) for own in cells)) + 1)
    fronts = np.full((2, np.prod(shape)), -np.inf, np.float32)
    for front, own, depths in zip(fronts, cells, (behind[..., 2], -ahead[..., 2]), strict=True):
        places = (np.arange(len(own))[:, None] * shape[1] + own[..., 0]) * shape[2] + own[..., 1]
        np.maximum.at(front, places.ravel(), depths.ravel().astype(np.float32))
    return fronts.sum(0).reshape(len(behind), -1).max(1)
