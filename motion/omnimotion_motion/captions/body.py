"""What a body is doing in each frame: the measurements from which events are found."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy import ndarray

from omnimotion_motion import feet, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, both
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, headings

SIDEWAYS = 0
UP = 1
FORWARD = 2
OUTWARDS = np.array([1, -1])
"""The sign of X away from the spine, for the left and the right side."""
_HAND_LENGTH = 0.15
_HANGING_WRIST = -0.34
"""A wrist this far below its shoulder, on average, belongs to an arm that hangs."""
_SWINGING_FOOT_SPEED = 0.55
"""Metres a second. A planted ankle rolls more slowly than this."""
_VELOCITY_SMOOTHING_FRAMES = 5
"""Enough to take out the pelvis's surge within a step."""


@dataclass(frozen=True)
class Event:
    """Something that happens over the frames ``[start, end)``."""

    fact: str
    """An action, then its details: ``kick side=left way=side``."""
    start: int
    end: int

    @property
    def action(self) -> str:
        return self.fact.partition(" ")[0]


def fact(action: str, **details: object) -> str:
    """Write a fact, leaving out the details that are ``None``."""
    return " ".join([action, *(f"{name}={value}" for name, value in details.items() if value is not None)])


class Posture(Enum):
    STANDING = auto()
    CROUCHING = auto()
    SEATED = auto()
    ON_FLOOR = auto()
    KNEELING = auto()
    ALL_FOURS = auto()
    LYING = auto()
    UPSIDE_DOWN = auto()
    OTHER = auto()


class Body:
    """Measurements of a motion at 30 fps. Pairs have the left side first; lengths are metres, angles degrees."""

    def __init__(self, motion: Motion) -> None:
        self.frames = motion.frames
        self.rotations, self.world = motion.world_pose(BODY_JOINT_COUNT)
        heading = headings(motion)
        unturn = quat.about(quat.Y, -heading)
        self.heading = np.degrees(heading)
        self.local = quat.rotate(unturn[:, None], self.world - self.world[:, :1] * GROUND)
        """Positions from the ground under the pelvis, facing +Z."""
        self.track = self.world[:, 0] * GROUND
        self.velocity = signals.smooth(quat.rotate(unturn, signals.steps(self.track)) * FPS, _VELOCITY_SMOOTHING_FRAMES)
        self.speed = quat.length(self.velocity)
        self.pelvis = self.world[:, 0, UP]
        self.head = self.local[:, JOINT["head"]]
        self.wrists = self.pair("wrist")
        self.elbows = self.pair("elbow")
        self.shoulders = self.pair("shoulder")
        self.ankles = self.pair("ankle")
        self.knees = self.pair("knee")
        self.hips = self.pair("hip")
        self.arms = self.wrists - self.shoulders
        hands = quat.multiply(unturn[:, None], self.rotations[:, both("wrist")])
        self.fingertips = self.wrists + quat.rotate(hands, _HAND_LENGTH * OUTWARDS[:, None] * quat.X)
        self.soles = feet.sole_heights(self.rotations, self.world).min(-1)
        self.foot_speeds = quat.length(signals.steps(self.world[:, both("ankle")])) * FPS
        self.hand_speeds = quat.length(signals.steps(self.arms)) * FPS
        self.spine = quat.unit(self.local[:, JOINT["neck"]] - self.local[:, 0])
        self.lean = np.degrees(np.arccos(np.clip(self.spine[:, UP], -1, 1)))
        self.postures = self._postures()

    def pair(self, name: str) -> ndarray:
        return self.local[:, both(name)]

    def holds(self, posture: Posture) -> ndarray:
        return self.postures == posture.value

    def event(self, stated: str, start: int, end: int, margin: int = 0) -> Event:
        return Event(stated, max(0, int(start) - margin), min(self.frames, int(end) + margin))

    def turn(self, start: int, end: int) -> float:
        """Degrees turned to the left."""
        return float(self.heading[min(end, self.frames) - 1] - self.heading[max(start, 0)])

    def travel(self, start: int, end: int) -> ndarray:
        """How far the pelvis gets over the ground, as seen by the body at the start."""
        start = max(start, 0)
        end = min(end, self.frames)
        return quat.rotate(
            quat.about(quat.Y, -np.radians(self.heading[start])), self.track[end - 1] - self.track[start]
        )

    def arms_hang(self, span: slice) -> bool:
        return bool(self.arms[span, :, UP].mean(0).max() < _HANGING_WRIST)

    def footfalls(self, start: int, end: int) -> int:
        """How many times a foot swings and comes down again."""
        swings = [
            span
            for side in range(2)
            for span in signals.runs(self.foot_speeds[start:end, side] > _SWINGING_FOOT_SPEED, 4, 2)
        ]
        return len(swings)

    def _postures(self) -> ndarray:
        knees = self.knees[..., UP]
        hands = self.wrists[..., UP]
        feet_ahead = self.ankles[..., FORWARD].mean(1)
        thighs_level = (self.hips[..., UP] - knees).max(1) < 0.26
        rules = {
            Posture.UPSIDE_DOWN: (self.lean > 125) & (self.ankles[..., UP].max(1) > self.pelvis),
            Posture.LYING: (self.pelvis < 0.3) & (self.head[:, UP] < 0.45),
            Posture.ON_FLOOR: self.pelvis < 0.26,
            Posture.ALL_FOURS: (hands.min(1) < 0.25) & (hands.max(1) < 0.42) & (self.lean > 55) & (self.pelvis < 0.72),
            Posture.KNEELING: (knees.min(1) < 0.15) & (self.lean < 55),
            Posture.SEATED: thighs_level & (feet_ahead > 0.24) & (self.pelvis < 0.75) & (self.lean < 45),
            Posture.CROUCHING: (self.pelvis < 0.7) & (self.soles.min(1) < 0.08) & (feet_ahead < 0.24),
            Posture.STANDING: (self.pelvis - self.soles.min(1) > 0.79) & (self.lean < 35),
        }
        return np.select(list(rules.values()), [posture.value for posture in rules], Posture.OTHER.value)


def way_of(direction: ndarray) -> str:
    """Name a direction over the ground, as the body sees it."""
    if abs(direction[FORWARD]) >= abs(direction[SIDEWAYS]):
        return "forward" if direction[FORWARD] > 0 else "backward"
    return side_of(direction[SIDEWAYS])


def side_of(leftwards: float) -> str:
    return "left" if leftwards > 0 else "right"


def swings(values: ndarray, at_least: float) -> list[int]:
    """The frames at which a signal turns back, having moved ``at_least`` this far before and after."""
    turns: list[int] = []
    low = high = 0
    rising: bool | None = None
    series = values.tolist()
    for frame, value in enumerate(series):
        low = frame if value < series[low] else low
        high = frame if value > series[high] else high
        if rising is not True and value - series[low] >= at_least:
            turns += [low] * (rising is not None)
            rising = True
            high = frame
        elif rising is not False and series[high] - value >= at_least:
            turns += [high] * (rising is not None)
            rising = False
            low = frame
    return turns


def bursts(frames: list[int], gap: int) -> list[list[int]]:
    """Group ascending frames that follow one another within a gap."""
    groups: list[list[int]] = []
    for frame in frames:
        if not groups or frame - groups[-1][-1] > gap:
            groups.append([])
        groups[-1].append(frame)
    return groups
