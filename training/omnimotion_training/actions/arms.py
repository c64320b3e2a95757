"""Pose an arm from keys of its hand's place and turn."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, OFFSETS, PARTS, REST, SIDES
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import limbs, warping
from omnimotion_training.actions.keys import Score
from omnimotion_training.actions.schema import ArmKey, direction

_CHEST, _HEAD = JOINT["spine3"], JOINT["head"]
_BETWEEN_SHOULDERS = np.array([0, 1.385, -0.017]) - REST[_CHEST]
_BETWEEN_EYES = np.array([0, 1.615, 0.05]) - REST[_HEAD]
_WRIST_TO_PALM = np.array([0.07, -0.02, 0])
_NATURAL_ELBOW = np.array([0.45, -0.8, -0.35])
_FOREARM_LEAD = 0.55
"""How much the elbow moves to line the forearm up with the fingers, which spares the wrist."""
_FOREARM_TWIST_SHARE = 0.6
_MOST_WRIST = np.radians([110, 38, 75])
"""Its twist, its bend towards either edge of the hand, and its bend towards the palm or the back."""
_STRAIGHTEST = 0.996
"""The share of its length that an arm reaches, so that the elbow never locks."""
_NEAREST_REACH_METRES = 0.12
_SOLVER_PASSES = 3
"""A collar depends on its arm, and a wrist's place on its hand's turn, so each pair is solved in turns."""
_EASING_POWERS = np.array([1.3, 1.3, 0.75, 1])
"""From the collar to the wrist. An elbow bends before its arm is raised, and straightens after it is lowered."""
_WRIST_LAG_SECONDS = 1.2 / FPS
_PLACE_SPREAD = {"chest": 0.016, "hips": 0.006, "head": 0.003, "ground": 0.008, "haft": 0.0}
"""Metres by which takes differ. A hand that touches the body has less leeway."""


@dataclass(frozen=True)
class _Frame:
    """Axes (frames, 4) and an origin (frames, 3) that move with the body."""

    turns: ndarray
    origins: ndarray

    def __getitem__(self, frames: ndarray) -> "_Frame":
        return _Frame(self.turns[frames], self.origins[frames])

    def to_world(self, points: ndarray) -> ndarray:
        return self.origins + quat.rotate(self.turns, points)

    def from_world(self, points: ndarray) -> ndarray:
        return quat.rotate(quat.inverse(self.turns), points - self.origins)


class Arm:
    def __init__(self, body: Motion, side: int) -> None:
        self._body = body
        self._outwards = int(limbs.OUTWARDS[side])
        self._side = side
        self._joints = PARTS[f"{SIDES[side]}_arm"]
        self._own_axes = np.array([self._outwards, 1, 1])
        self._frames = _anchors(body)

    def keyed(self, score: Score, clock: ndarray, scatter: ndarray) -> Motion:
        """The body with this arm keyed. ``scatter`` (poses, 3) moves each key a little, in units of its leeway."""
        keys = [pose.arms[self._side] for pose in score.poses]
        placed = {number: key for number, key in enumerate(keys) if key and (key.at or key.haft is not None)}
        if not placed:
            return self._body
        # While the arm eases in from the underlying body's, or back, it already holds the nearest key.
        nearest = [min(placed, key=lambda other: abs(other - number)) for number in range(len(keys))]
        moments = np.searchsorted(clock, score.seconds[nearest]).clip(max=len(clock) - 1)
        held = [placed[number] for number in nearest]
        anchors = ["haft" if key.haft is not None else key.on for key in held]
        wrists, elbows, bends = self._solved(held, anchors, moments, scatter[nearest])

        places = np.zeros((len(clock), 3))
        shares = {name: score.curve([anchor == name for anchor in anchors], clock) for name in dict.fromkeys(anchors)}
        for name, share in shares.items():
            places += share[:, None] * self._path(name, score, clock, wrists, moments)
        places /= np.sum(list(shares.values()), 0)[:, None]
        rotations, _ = self._reaching(self._frames["chest"].from_world(places), score.curve(elbows, clock))
        self._turn_wrists(rotations, score.curve(bends, clock - _WRIST_LAG_SECONDS, springy=True))
        shrug = np.radians(score.curve([pose.shrug for pose in score.poses], clock))
        rotations[:, 0] = quat.multiply(quat.about(quat.Z, self._outwards * shrug), rotations[:, 0])
        rotations[:, 1] = quat.multiply(quat.about(quat.Z, -self._outwards * shrug), rotations[:, 1])

        weights = score.curve([number in placed for number in range(len(keys))], clock)
        local = self._body.local_rotations.copy()
        local[:, self._joints] = quat.slerp(
            local[:, self._joints], rotations, weights.clip(0)[:, None] ** _EASING_POWERS
        )
        return self._body.posed(local, self._body.root_position)

    def _path(self, anchor: str, score: Score, clock: ndarray, wrists: ndarray, moments: ndarray) -> ndarray:
        """The wrist's way through the world, if it moves from key to key in one anchor's frame."""
        frame = self._frames[anchor]
        points = frame[moments].from_world(wrists)
        if anchor != "chest":
            return frame.to_world(score.curve(points, clock))
        # A swing keeps its distance from the shoulder, and does not cut the corner.
        shoulder = REST[self._joints[1]] - REST[_CHEST] - _BETWEEN_SHOULDERS
        reach = score.curve(quat.length(points - shoulder), clock, springy=True)
        return frame.to_world(
            shoulder + quat.unit(score.curve(points - shoulder, clock, springy=True)) * reach[:, None]
        )

    def _solved(
        self, keys: list[ArmKey], anchors: list[str], moments: ndarray, scatter: ndarray
    ) -> tuple[ndarray, ndarray, ndarray]:
        """At each key: the wrist's place in the world, the way its elbow points, and its twist and bends."""
        chest = self._frames["chest"][moments]
        at_keys = [self._frames[anchor][moment] for anchor, moment in zip(anchors, moments, strict=True)]
        own = _Frame(np.stack([frame.turns for frame in at_keys]), np.stack([frame.origins for frame in at_keys]))
        leeway = np.array([_PLACE_SPREAD[anchor] for anchor in anchors])[:, None]
        given = np.array([key.at or (0, 0, key.haft) for key in keys]) / 100 + scatter * leeway
        palms = chest.from_world(own.to_world(given * self._own_axes))
        to_chest = quat.multiply(quat.inverse(chest.turns), own.turns)

        def aimed(words: str | None) -> ndarray:
            return direction(words) * self._own_axes if words else np.zeros(3)

        fingers = quat.rotate(to_chest, np.array([aimed(key.fingers) for key in keys]))
        facings = quat.rotate(to_chest, np.array([aimed(key.palm) for key in keys]))
        thumbs = [aimed(key.thumb) if key.haft is None else quat.Z for key in keys]
        thumbs_in_chest = quat.rotate(to_chest, np.array(thumbs))
        fingers += (quat.length(fingers) == 0)[:, None] * self._outwards * quat.cross(thumbs_in_chest, facings)
        natural = _NATURAL_ELBOW * self._own_axes - _FOREARM_LEAD * fingers
        elbows = np.array([aimed(key.elbow) if key.elbow else usual for key, usual in zip(keys, natural, strict=True)])

        wrists = palms
        for _ in range(_SOLVER_PASSES):
            forearms = self._reaching(wrists, elbows)[1]
            wanted = self._hand(forearms, fingers, facings, thumbs_in_chest)
            bends = _wrist_angles(quat.multiply(quat.inverse(forearms), wanted))
            hands = quat.multiply(forearms, _wrist_rotation(bends))
            wrists = palms - quat.rotate(hands, _WRIST_TO_PALM * self._own_axes)
        return chest.to_world(wrists), elbows, bends

    def _hand(self, forearms: ndarray, fingers: ndarray, palms: ndarray, thumbs: ndarray) -> ndarray:
        """Hands' rotations from those of their directions that are not zero. What is left open follows the forearm."""
        has_fingers, has_palm, has_thumb = (quat.length(given)[:, None] > 0 for given in (fingers, palms, thumbs))
        fixed = np.where(has_palm, palms, thumbs)
        along = quat.rotate(forearms, self._outwards * quat.X)
        fingers = np.where(has_fingers, fingers, along - 0.999 * fixed * quat.dot(along, fixed)[:, None])
        by_thumb = self._outwards * quat.cross(thumbs, fingers)
        backs = np.where(has_palm, -palms, np.where(has_thumb, by_thumb, quat.rotate(forearms, quat.Y)))
        return quat.frame(self._outwards * fingers, backs + 1e-4)

    def _reaching(self, wrists: ndarray, elbows: ndarray) -> tuple[ndarray, ndarray]:
        """The arm's local rotations (..., 4 joints, 4) and its forearm's, from points in the chest's frame."""
        collar, shoulder, elbow, wrist = self._joints
        upper_length, lower_length = quat.length(OFFSETS[[elbow, wrist]])
        upper = np.broadcast_to(-quat.Y, wrists.shape)
        for _ in range(_SOLVER_PASSES):
            collars = limbs.collar_rotations(upper, self._outwards)
            way = wrists + _BETWEEN_SHOULDERS - OFFSETS[collar] - quat.rotate(collars, OFFSETS[shoulder])
            along = quat.unit(way)
            distance = np.clip(quat.length(way), _NEAREST_REACH_METRES, _STRAIGHTEST * (upper_length + lower_length))[
                :, None
            ]
            aside = quat.unit(elbows - along * quat.dot(elbows, along)[:, None])
            cosine = (upper_length**2 + distance**2 - lower_length**2) / (2 * upper_length * distance)
            upper = along * cosine + aside * np.sqrt(1 - cosine**2)
        hinge = quat.cross(aside, along)
        uppers = _bone_rotation(OFFSETS[elbow], upper, hinge)
        forearms = _bone_rotation(OFFSETS[wrist], along * distance - upper * upper_length, hinge)
        world = np.stack([collars, uppers, forearms, forearms], 1)
        world[:, 1:] = quat.multiply(quat.inverse(world[:, :-1]), world[:, 1:])
        return world, forearms

    def _turn_wrists(self, rotations: ndarray, bends: ndarray) -> None:
        """Give an arm's local rotations their wrists, in place. The forearm takes its share of the twist."""
        twist = quat.about(self._outwards * quat.unit(OFFSETS[self._joints[3]]), _FOREARM_TWIST_SHARE * bends[:, 0])
        rotations[:, 2] = quat.multiply(rotations[:, 2], twist)
        rotations[:, 3] = quat.multiply(quat.inverse(twist), _wrist_rotation(bends))


def _anchors(body: Motion) -> dict[str, _Frame]:
    world, positions = body.world_pose(BODY_JOINT_COUNT)
    heading, place = warping.course(body)

    def on(joint: int, offset: ndarray) -> _Frame:
        return _Frame(world[:, joint], positions[:, joint] + quat.rotate(world[:, joint], offset))

    return {
        "chest": on(_CHEST, _BETWEEN_SHOULDERS),
        "head": on(_HEAD, _BETWEEN_EYES),
        "hips": on(0, np.zeros(3)),
        "haft": on(JOINT["right_wrist"], _WRIST_TO_PALM * (-1, 1, 1)),
        "ground": _Frame(quat.about(quat.Y, heading), place),
    }


def _bone_rotation(rest: ndarray, along: ndarray, hinge: ndarray) -> ndarray:
    """Takes a bone from rest, where the elbow bends forward, to a direction and a hinge."""
    return quat.multiply(quat.frame(along, hinge), quat.inverse(quat.frame(rest, quat.cross(rest, quat.Z))))


def _wrist_angles(rotations: ndarray) -> ndarray:
    """The twist about the forearm and the two bends (..., 3), within what a wrist can do."""
    twist = np.angle(np.exp(2j * np.arctan2(rotations[..., 0], rotations[..., 3])))
    angles = quat.to_axis_angle(quat.multiply(quat.about(quat.X, -twist), rotations))
    angles[..., 0] = twist
    return angles.clip(-_MOST_WRIST, _MOST_WRIST)


def _wrist_rotation(angles: ndarray) -> ndarray:
    return quat.multiply(quat.about(quat.X, angles[..., 0]), quat.from_axis_angle(angles * (0, 1, 1)))
