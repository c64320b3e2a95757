"""A paired action for two particular bodies: where each stands, and the goals that bring them to touch."""

import copy
from collections.abc import Collection, Iterator

import numpy as np
from numpy import ndarray

from omnimotion_engine.staging import curves
from omnimotion_engine.staging.arms import Arm, Standing, between
from omnimotion_engine.staging.pairs import PairedAction
from omnimotion_engine.staging.physique import HANGING, MANNEQUIN, Physique, Pose
from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import JOINT, OFFSETS, PARTS, REST, SIDES, offsets
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_CHEST, _HEAD = JOINT["spine3"], JOINT["head"]
_SPINE_SHARES = (0.4, 0.75)
"""Of the chest's lean, at the two joints below it."""
_EASY_REACH = 0.95
_REACH_AHEAD = 0.8
"""In lengths of the arm."""
_MOST_CLOSER_METRES = 0.25
_BREATHING_METRES = 0.08
"""Two who are keyed to stand apart are not brought so close that their trunks touch."""
_LEANED_METRES = 0.05
"""A body leans and brings its shoulder forward by so much, to make up for a short arm."""
_USUAL_DROP = 0.006
_STANCE_METRES = 0.12
"""From the pelvis to the side of an ankle."""
_HANGING_WRIST = np.array([0.1, -0.5, 0.05])
"""From the left shoulder."""
_LOOSE_GOAL_FRAMES = 12
_FITTING_ROUNDS = 3
_CELL_METRES = 0.04
_CLEARANCE_METRES = 0.012
_EASING_FRAMES = 10
_JUDGED_EVERY = 3
"""Frames. Bodies are moved apart for longer than this on each side of an overlap."""
_FRAMES_AT_ONCE = 100
_MOST_SINK = 0.3
"""Of the height of the pelvis."""


class Duet:
    """Its frames count from the start of the action, and it is in the stage's metres.

    Attributes:
        poses: Their trunks and heads, as they would be if they did nothing but what is keyed.
        level: The height of its ground.
    """

    def __init__(self, action: PairedAction, bodies: tuple[Physique, Physique]) -> None:
        """The middle of the pair is at the origin, and the first partner faces +Z."""
        shorter = min(bodies, key=lambda body: body.shoulder_height)
        gap = (bodies[1].shoulder_height - bodies[0].shoulder_height) / shorter.arm_length
        self.action = action = action.for_gap(gap)
        self.bodies = bodies
        self.frames = round(action.seconds * FPS)
        self.level = 0.0
        self._arms = [
            {side: Arm(own, side, bodies[role], bodies[1 - role], self.frames) for side in SIDES if own.hand(side)}
            for role, own in enumerate(action.roles)
        ]
        keys = [(key.t, (key.at[0], 0, key.at[1], key.turn)) for key in action.travel]
        travel = curves.through(keys or [(0, [0] * 4)], self.frames)
        self._middle = travel[:, :3] * min(body.size for body in bodies)
        self._angles = [np.radians(travel[:, 3]) + np.pi * role for role in range(2)]
        self.poses = self._fitted([self._as_keyed(role) for role in range(2)])

    def on(self, floor: Placement) -> "Duet":
        """The same, moved from the origin."""
        turn = quat.about(quat.Y, floor.radians)
        moved = copy.copy(self)
        moved.level = float(floor.shift[1])
        moved._middle = floor.points(self._middle)
        moved._angles = [angles + floor.radians for angles in self._angles]
        moved.poses = [(quat.multiply(turn, rotations), floor.points(positions)) for rotations, positions in self.poses]
        return moved

    def _facing(self, role: int) -> ndarray:
        return quat.about(quat.Y, self._angles[role])

    def _standing(self, role: int, poses: list[Pose]) -> Standing:
        return Standing(poses[role], poses[1 - role], self._middle, self._facing(role))

    def _keys(self, role: int, name: str) -> curves.Keys:
        return [(key.t, getattr(key, name)) for key in self.action.roles[role].body if getattr(key, name) is not None]

    def headings(self, role: int) -> ndarray:
        return self._angles[role] + np.radians(curves.through(self._keys(role, "turn") or [(0, 0)], self.frames)[:, 0])

    def place_between(self, at: ndarray, frame: int) -> ndarray:
        """A place that is keyed from the middle of the pair, as the first partner faces."""
        return self._middle[frame] + quat.rotate(self._facing(0)[frame], between(at, self.bodies))

    def _as_keyed(self, role: int) -> Pose:
        body = self.bodies[role]
        pelvis = quat.about(quat.Y, self.headings(role))
        chest, head = (self._leaning(role, name) for name in ("chest", "head"))
        chest = pelvis if chest is None else chest
        rotations = quat.multiply(chest[:, None], HANGING)
        rotations[:, PARTS["legs"]] = pelvis[:, None]
        for share, joint in zip(_SPINE_SHARES, PARTS["torso"], strict=False):
            rotations[:, joint] = quat.slerp(pelvis, chest, share)
        if head is not None:
            rotations[:, JOINT["neck"]] = quat.slerp(chest, head, 0.5)
            rotations[:, _HEAD] = head
        stance = np.insert(curves.through(self._keys(role, "at"), self.frames), 1, 0, 1)
        scale = body.arm_length / MANNEQUIN.arm_length
        stance *= scale
        if self._is_close:  # A deep chest stands further back.
            stance[:, 2] -= body.chest_depth - MANNEQUIN.chest_depth * scale
        root = self._middle + quat.rotate(self._facing(role), stance)
        drops = curves.through(self._keys(role, "drop") or [(0, _USUAL_DROP)], self.frames)[:, 0]
        root[:, 1] = body.rest[0, 1] - drops * body.size
        return rotations, kinematics.positions(rotations, root, offsets(body.rest))

    def _leaning(self, role: int, name: str) -> ndarray | None:
        if not (keys := self._keys(role, name)):
            return None
        pitch, yaw, roll = np.radians(curves.through(keys, self.frames)).T
        turned = quat.multiply(quat.about(quat.Y, self._angles[role] + yaw), quat.about(quat.X, pitch))
        return quat.multiply(turned, quat.about(quat.Z, roll))

    def _fitted(self, keyed: list[Pose]) -> list[Pose]:
        """An arm that cannot get round the partner holds its side instead. Then one who is too tall sinks."""
        poses = self._within_reach(keyed)
        too_short = [
            (role, side)
            for role, arms in enumerate(self._arms)
            for side, arm in arms.items()
            if arm.spots and self._shortfalls(role, arm, poses)[0].max() > _LEANED_METRES
        ]
        for role, side in too_short:
            own = self.action.roles[role].holding_sides(side)
            self._arms[role][side] = Arm(own, side, self.bodies[role], self.bodies[1 - role], self.frames)
        poses = self._within_reach(keyed) if too_short else poses
        for role, (_, positions) in enumerate(poses):
            too_low = [self._shortfalls(role, arm, poses)[1] for arm in self._arms[role].values()]
            sink = signals.envelope(np.max([np.zeros(self.frames), *too_low], 0), 2 * _EASING_FRAMES)
            positions[..., 1] -= np.minimum(sink, _MOST_SINK * self.bodies[role].rest[0, 1])[:, None]
        return self.parted(poses)

    def _within_reach(self, keyed: list[Pose]) -> list[Pose]:
        """They stand as much closer as a short arm needs, and as their bulk allows."""
        closer = 0.0
        for _ in range(_FITTING_ROUNDS):
            poses = self._moved_apart(keyed, np.full(self.frames, -closer))
            arms = ((role, arm) for role, own in enumerate(self._arms) for arm in own.values())
            shortfall = max((self._shortfalls(role, arm, poses)[0].max() for role, arm in arms), default=0)
            if not shortfall:
                break
            closer = min(closer + shortfall, _MOST_CLOSER_METRES)
        if closer and (overlap := self._overlaps(self._moved_apart(keyed, np.full(self.frames, -closer))).max()):
            closer = max(closer - overlap - _BREATHING_METRES, 0)
        return self.parted(self._moved_apart(keyed, np.full(self.frames, -closer)))

    def _shortfalls(self, role: int, arm: Arm, poses: list[Pose]) -> ndarray:
        """(2, frames): by how much a hand's touches are out of easy reach, and by how much they are too low."""
        reach = _EASY_REACH * self.bodies[role].arm_length
        standing = self._standing(role, poses)
        frames = [frame for _, touching in arm.touches() for frame in touching]
        ways = (arm.wrist(standing)[1] - arm.shoulder(standing))[frames]
        # What is too far ahead is for leaning to make up, and not for the knees.
        ahead = np.minimum(quat.length(ways * GROUND), _REACH_AHEAD * reach)
        shortfalls = np.zeros((2, self.frames))
        shortfalls[:, frames] = [quat.length(ways) - reach, -ways[:, 1] - np.sqrt(reach**2 - ahead**2)]
        return shortfalls.clip(0)

    def _moved_apart(self, poses: list[Pose], metres: ndarray) -> list[Pose]:
        steps = [quat.rotate(self._facing(role), -quat.Z) * metres[:, None] / 2 for role in range(2)]
        return [(pose[0], pose[1] + step[:, None]) for pose, step in zip(poses, steps, strict=True)]

    def parted(self, poses: list[Pose]) -> list[Pose]:
        """Each moved back, wherever their trunks or their heads would overlap."""
        return self._moved_apart(poses, signals.envelope(self._overlaps(poses), _EASING_FRAMES))

    def _overlaps(self, poses: list[Pose]) -> ndarray:
        """(frames,) metres."""
        overlaps = np.zeros(self.frames)
        joints = [pose[1][:, [0, _CHEST, _HEAD]] for pose in poses]
        distances = quat.length(joints[0][:, :, None] - joints[1][:, None]).min((1, 2))
        if not len(near := np.flatnonzero(distances < sum(body.thickness for body in self.bodies))):
            return overlaps
        near = near[::_JUDGED_EVERY]
        for frames in np.array_split(near, len(near) // _FRAMES_AT_ONCE + 1):
            to_pair = quat.to_matrix(self._facing(0)[frames])
            first, second = (
                (body.bulk((rotations[frames], positions[frames])) - self._middle[frames, None]) @ to_pair
                for body, (rotations, positions) in zip(self.bodies, poses, strict=True)
            )
            overlaps[frames] = (_reach_past(first, second) + _CLEARANCE_METRES).clip(0)
        return overlaps

    def first_goals(self, role: int, carrying: Collection[str]) -> Goals:
        """For the model, and so for our own body at a partner's size. ``carrying`` has the hands that are full."""
        body = self.bodies[role]
        goals = self.goals(role, self.poses)
        rotations, positions = self.poses[role]
        pelvis = positions[:, 0] + (REST[0, 1] * body.size - body.rest[0, 1]) * quat.Y
        # Held to a height in every frame, a body could not bob as it steps, and its knees would snap straight.
        frames = np.arange(0, self.frames, _LOOSE_GOAL_FRAMES)
        goals.positions[frames, 0, 1] = pelvis[frames, 1]
        for time, leads in self._keys(role, "feet"):
            frame = min(round(time * FPS), self.frames - 1)
            stance = np.stack([[_STANCE_METRES, -_STANCE_METRES], REST[ANKLES, 1], REST[ANKLES, 2] + leads], 1)
            ground = pelvis[frame] * GROUND + self.level * quat.Y
            goals.positions[frame, ANKLES] = ground + quat.rotate(rotations[frame, 0], stance) * body.size
        ours = kinematics.positions(rotations, pelvis, OFFSETS * body.size)
        busy = {*self._arms[role], *carrying}
        for side in SIDES:
            shoulder, wrist = JOINT[f"{side}_shoulder"], JOINT[f"{side}_wrist"]
            # Our arm takes the pose that the partner's own will have, however their lengths differ.
            reaches = (goals.positions[:, wrist] - positions[:, shoulder]) * MANNEQUIN.arm_length / body.arm_length
            # A model that is given one hand's goal is apt to raise the other too.
            if busy and side not in busy:
                reaches[frames] = quat.rotate(
                    rotations[frames, 0], _HANGING_WRIST * [1 if side == "left" else -1, 1, 1]
                )
            goals.positions[:, wrist] = ours[:, shoulder] + reaches * body.size
        return goals

    def goals(self, role: int, poses: list[Pose], *, with_elbows: bool = False) -> Goals:
        """What one partner must meet, when the two have these trunks."""
        goals = Goals.free(self.frames)
        rotations, positions = poses[role]
        goals.positions[:, 0, ::2] = positions[:, 0, ::2]
        goals.headings[:] = self.headings(role)
        for name, joint in (("chest", _CHEST), ("head", _HEAD)):
            if keys := self._keys(role, name):
                span = curves.span_of([time for time, _ in keys])
                goals.rotations[span, joint] = rotations[span, joint]
        standing = self._standing(role, poses)
        for side, arm in self._arms[role].items():
            turns, wrists = arm.wrist(standing)
            goals.positions[arm.span, arm.hand.joint] = wrists[arm.span]
            goals.rotations[arm.span, arm.hand.joint] = turns[arm.span]
            if with_elbows:
                goals.positions[arm.span, JOINT[f"{side}_elbow"]] = arm.elbow(standing, wrists)[arm.span]
        return goals

    def held_joints(self, role: int) -> set[int]:
        """Those of one partner that must stay put: what carries the other's hands, and its chest if they are close."""
        touched = {spot.joint for arm in self._arms[1 - role].values() for spot in arm.spots.values()}
        return touched | ({_CHEST} if self._is_close else set())

    @property
    def _is_close(self) -> bool:
        return any(arm.spots for arms in self._arms for arm in arms.values())

    def gaps(self, poses: list[Pose]) -> Iterator[tuple[str, int, float]]:
        """The worst of each touch, and of any overlap: a joint's name, the frame, and how many metres it is out."""
        overlaps = self._overlaps(poses) - _CLEARANCE_METRES
        yield "spine3", int(overlaps.argmax()), float(overlaps.max())
        for role, arms in enumerate(self._arms):
            for side, arm in arms.items():
                for part, frames in arm.touches():
                    touched = arm.spots.get(part) or self._arms[1 - role][part.partition("_")[0]].hand
                    gaps = quat.length(arm.hand.on(poses[role])[0] - touched.on(poses[1 - role])[0])[list(frames)]
                    yield f"{side}_wrist", frames[gaps.argmax()], float(gaps.max())


def _reach_past(behind: ndarray, ahead: ndarray) -> ndarray:
    """(frames,): how far one set of (frames, points, 3) points reaches past another along z, where they are in line."""
    low = np.minimum(behind[..., :2].min((0, 1)), ahead[..., :2].min((0, 1)))
    cells = [((points[..., :2] - low) / _CELL_METRES).astype(int) for points in (behind, ahead)]
    shape = len(behind), *(np.maximum(*(own.max((0, 1)) for own in cells)) + 1)
    fronts = np.full((2, np.prod(shape)), -np.inf, np.float32)
    for front, own, depths in zip(fronts, cells, (behind[..., 2], -ahead[..., 2]), strict=True):
        places = (np.arange(len(own))[:, None] * shape[1] + own[..., 0]) * shape[2] + own[..., 1]
        np.maximum.at(front, places.ravel(), depths.ravel().astype(np.float32))
    return fronts.sum(0).reshape(len(behind), -1).max(1)
