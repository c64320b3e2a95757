"""One arm of a paired action: where its keys have the hand, for any trunks of the two partners."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_engine.staging import curves
from omnimotion_engine.staging.pairs import HandKey, Role, way
from omnimotion_engine.staging.physique import MANNEQUIN, Physique, Pose, Spot
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.skeleton import JOINT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_CHEST = JOINT["spine3"]
_TALLER_SAY = 0.75
"""In the height at which two hands meet. The shorter need only raise an arm, where the taller would have to stoop."""
_STRETCH_METRES = 0.06
"""The shorter reaches at most so much higher than its shoulder, or than is keyed."""
_EASY_RISE, _EASY_FALL = 0.65, 0.5
_LOOSE_REACH = 0.92
_STRAIGHTEST = 0.995
"""In lengths of the arm: how far above or below its shoulder a hand touches, and how far an elbow opens when the hand
does not touch and at most."""
_FOLLOWING_SHARE = 0.8
"""If a touch is higher or lower than between equals, the hand's way to it and from it moves by so much of that."""
_STRAIGHTENINGS = 3


class Standing(NamedTuple):
    """How one partner and the other are in each frame of an action."""

    own: Pose
    other: Pose
    middle: ndarray
    """(frames, 3), on the ground."""
    facing: ndarray
    """(frames, 4), the turn from +Z to the way towards the other."""


def _arm_scale(body: Physique) -> float:
    return body.arm_length / MANNEQUIN.arm_length


def _own_height(body: Physique, keyed: float) -> float:
    return body.shoulder_height + (keyed - MANNEQUIN.shoulder_height) * _arm_scale(body)


def between(at: ndarray, bodies: tuple[Physique, Physique]) -> ndarray:
    """A keyed place from the middle of a pair, where it suits these two."""
    shorter, taller = sorted(bodies, key=lambda body: body.shoulder_height)
    height = _TALLER_SAY * _own_height(taller, at[1]) + (1 - _TALLER_SAY) * _own_height(shorter, at[1])
    highest = _own_height(shorter, max(at[1], MANNEQUIN.shoulder_height) + _STRETCH_METRES)
    return at * GROUND * min(map(_arm_scale, bodies)) + min(height, highest) * quat.Y


class Arm:
    """In the stage's metres."""

    def __init__(self, role: Role, side: str, body: Physique, partner: Physique, frames: int) -> None:
        self.side = side
        self.keys = role.hand(side)
        self.span = curves.span_of([key.t for key in self.keys])
        self.hand = Spot(JOINT[f"{side}_wrist"], body.hand_spot(side, role.touches_with), quat.Y)
        """The part of it that touches."""
        self._body = body
        self._partner = partner
        self._frames = frames
        self._is_fist = role.touches_with == "knuckles"
        self.spots = {part: self._reachable(part) for part in {key.on for key in self.keys} if part}
        """Where it touches each part of the partner's body."""
        self._rise = _FOLLOWING_SHARE * next(map(self._rise_at, (key for key in self.keys if key.touches)), 0)
        self._poles = curves.through([(key.t, way(key.elbow, side)) for key in self.keys], frames)

    def _reachable(self, part: str) -> Spot:
        def strain(spot: Spot) -> float:
            rise = self._partner.height_of(spot) - self._body.shoulder_height
            return max(rise - _EASY_RISE * self._body.arm_length, -rise - _EASY_FALL * self._body.arm_length, 0)

        return min(self._partner.spots(part), key=strain)

    def _rise_at(self, key: HandKey) -> float:
        """How much higher a touch is than it would be on a partner of its own size."""
        if key.on:
            return self._partner.height_of(self.spots[key.on]) - self._body.height_of(self._body.spots(key.on)[0])
        assert key.at
        return float(between(np.array(key.at), (self._body, self._partner))[1]) - _own_height(self._body, key.at[1])

    def touches(self) -> Iterator[tuple[str, range]]:
        """The part and the frames of each run of keys that touch the same one."""
        parts = [key.touches for key in self.keys]
        changes = [0, *(place for place in range(1, len(parts)) if parts[place] != parts[place - 1]), len(parts)]
        for first, end in pairwise(changes):
            if part := parts[first]:
                yield part, range(self._frames)[curves.span_of([key.t for key in self.keys[first:end]])]

    def _anchor(self, key: HandKey, standing: Standing) -> tuple[ndarray, ndarray | None]:
        """Where a key would have the hand in each frame, and the normal of the skin if it is on the partner's."""
        body = self._body
        if key.on:
            places, normals = self.spots[key.on].on(standing.other)
            return places + key.off * _arm_scale(body) * normals, normals
        at = np.array(key.at)
        if key.meets:
            return standing.middle + quat.rotate(standing.facing, between(at, (body, self._partner))), None
        positions = standing.own[1]
        height = positions[:, _CHEST, 1:2] - body.rest[_CHEST, 1] + _own_height(body, at[1]) + self._rise
        places = (
            positions[:, 0] * GROUND + height * quat.Y + quat.rotate(standing.facing, at * GROUND * _arm_scale(body))
        )
        # Only a touch is worth leaning for.
        reaches = places - self.shoulder(standing)
        longest = _LOOSE_REACH * body.arm_length + quat.length(self.hand.offset)
        return places - quat.unit(reaches) * (quat.length(reaches) - longest).clip(0)[:, None], None

    def _at_key(self, key: HandKey, standing: Standing) -> Pose:
        places, normals = self._anchor(key, standing)
        fingers = quat.rotate(standing.facing, way(key.fingers, self.side)) * (1 if self.side == "left" else -1)
        if normals is None or self._is_fist:
            normals = -quat.rotate(standing.facing, way(key.palm, self.side))
        if not self._is_fist:  # A palm lies flat, wherever its fingers then point.
            fingers = fingers - quat.dot(fingers, normals)[:, None] * normals
        return quat.frame(fingers, normals), places

    def _hand(self, standing: Standing) -> Pose:
        """(frames, 4) rotations for the hand, and (frames, 3) places for the part of it that touches."""
        times = np.array([round(key.t * FPS) for key in self.keys]).clip(0, self._frames - 1)
        frames = np.arange(self._frames).clip(times[0], times[-1])
        before = (np.searchsorted(times, frames, "right") - 1).clip(0, len(times) - 2)
        shares = signals.smoothstep((frames - times[before]) / (times[before + 1] - times[before]))
        # Keys that are repeated differ only in their times.
        alike = [key.model_copy(update={"t": 0}) for key in self.keys]
        distinct = list(dict.fromkeys(alike))
        kinds = np.array([distinct.index(key) for key in alike])
        rotations, places = map(np.stack, zip(*(self._at_key(key, standing) for key in distinct), strict=True))
        earlier, later = ((kinds[before + step], np.arange(self._frames)) for step in range(2))
        blended = places[earlier] + shares[:, None] * (places[later] - places[earlier])

        # The hand stops at a key only if it touches there.
        slopes = scipy.interpolate.PchipInterpolator(times, places[kinds, times])(times, 1)
        slopes *= np.array([[not key.touches] for key in self.keys])
        swing = scipy.interpolate.CubicHermiteSpline(times, 0 * slopes, slopes)(frames)
        return quat.slerp(rotations[earlier], rotations[later], shares), blended + swing

    def wrist(self, standing: Standing) -> Pose:
        """Its (frames, 4) rotations and (frames, 3) places."""
        rotations, places = self._hand(standing)
        # A fist is in line with its forearm, however high or low it has to go.
        for _ in range(_STRAIGHTENINGS * self._is_fist):
            elbows = self.elbow(standing, places - quat.rotate(rotations, self.hand.offset))
            bends = quat.between(quat.rotate(rotations, self.hand.offset * GROUND), places - elbows)
            rotations = quat.multiply(quat.slerp(quat.IDENTITY, bends, 0.6), rotations)
        return rotations, places - quat.rotate(rotations, self.hand.offset)

    def shoulder(self, standing: Standing) -> ndarray:
        return standing.own[1][:, JOINT[f"{self.side}_shoulder"]]

    def elbow(self, standing: Standing, wrists: ndarray) -> ndarray:
        upper, lower = self._body.arm_bones(self.side)
        reaches = wrists - self.shoulder(standing)
        along = quat.unit(reaches)
        lengths = quat.length(reaches).clip(abs(upper - lower) + 1e-3, _STRAIGHTEST * (upper + lower))
        from_wrist = (lengths**2 + lower**2 - upper**2) / (2 * lengths)
        poles = quat.rotate(standing.facing, self._poles)
        aside = quat.unit(poles - quat.dot(poles, along)[:, None] * along)
        return wrists - from_wrist[:, None] * along + np.sqrt((lower**2 - from_wrist**2).clip(0))[:, None] * aside
