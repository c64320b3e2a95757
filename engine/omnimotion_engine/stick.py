"""A game's stick: the course that it asks of the pelvis, and the words for that way of moving."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

STANDING_SPEED = 0.15
"""Metres a second. A slower body stands, and keeps the way that it faces."""
_RUNNING_SPEED = 2.1
_SPRINTING_SPEED = 5.0
_SAME_SPEED = 0.05
_SAME_RADIANS = 0.03
"""A stick that trembles by less has not moved."""
_ACCELERATION = 8.0
_TURN_RATE = 6.0
_TURN_ACCELERATION = 35.0
"""What an athlete manages, in metres and radians and seconds."""
_CATCHING_UP = 9.0
"""A second. The last of a change of speed or heading is closed at this rate, so that the course has no corner."""
_CHASED_FRAMES = 18
"""A path is followed by making for where it will be in about a step."""
_FASTEST_CHASE = 7
_WALKS = ("walk", "walk forward left", "strafe left", "walk backward left", "walk backward")
_RUNS = ("run", "run forward left", "strafe left at a run", "run backward left", "run backward")
"""By eighths of a turn from the way that the body faces."""
_PLAIN_WORDS = re.compile(
    r"\b((an?|the) (person|man|woman|character)( is)?|someone|stand(s|ing)?( still)?|idl(e|es|ing)|wait(s|ing)?"
    r"|(walk|run|runn|jog|jogg|sprint)(s|ing)?( forwards?)?)\b[,.]?",
    re.IGNORECASE,
)
"""The stick says these, and a prompt that said otherwise would fight it."""


@dataclass(frozen=True, eq=False)
class Stick:
    velocity: ndarray
    """(3,) metres a second in the world, at our own size."""
    facing: float | None = None
    """Radians. With none, the body faces the way it goes."""

    @classmethod
    def chasing(cls, path: ndarray, pelvis: ndarray) -> "Stick":
        """What keeps up with a path's aims, whose frames count from the one after that of ``pelvis``."""
        frame = min(max(_CHASED_FRAMES, path["frame"][0]), path["frame"][-1])
        place = np.array([np.interp(frame, path["frame"], axis) for axis in np.nan_to_num(path["position"]).T])
        velocity = (place - pelvis) * GROUND * FPS / (max(frame, _CHASED_FRAMES) + 1)
        velocity *= min(_FASTEST_CHASE / (quat.length(velocity) + 1e-9), 1) * (quat.length(velocity) > STANDING_SPEED)
        faced = path[~np.isnan(path["heading"])]
        facing = float(np.interp(frame, faced["frame"], np.unwrap(faced["heading"]))) if len(faced) else None
        return cls(velocity, facing)

    def same_as(self, other: "Stick") -> bool:
        if self.facing is None or other.facing is None:
            same_facing = self.facing is other.facing
        else:
            same_facing = abs(math.remainder(self.facing - other.facing, math.tau)) < _SAME_RADIANS
        stops = self.velocity.any() != other.velocity.any()
        return same_facing and not stops and bool(quat.length(self.velocity - other.velocity) < _SAME_SPEED)

    def heading(self, present: float) -> float:
        """The way to face, as the angle nearest to the present one."""
        moves = quat.length(self.velocity) > STANDING_SPEED
        way = math.atan2(self.velocity[0], self.velocity[2]) if moves else present
        return present + math.remainder((way if self.facing is None else self.facing) - present, math.tau)

    def prompt(self, text: str) -> str:
        """Its gait, with a user's words on top."""
        speed = float(quat.length(self.velocity))
        aside = math.remainder(math.atan2(self.velocity[0], self.velocity[2]) - self.heading(0), math.tau)
        eighths = round(abs(aside) / math.tau * 8)
        gait = (_WALKS if speed < _RUNNING_SPEED else _RUNS)[eighths]
        gait = gait if aside > 0 else gait.replace("left", "right")
        if speed < STANDING_SPEED:
            gait = "stand still"
        elif speed > _SPRINTING_SPEED and not eighths:
            gait = "sprint"
        if not (words := _PLAIN_WORDS.sub("", text).split()):
            return gait
        link = ["while"] if words[0].endswith("ing") else ["and"] if words[0].endswith("s") else []
        return " ".join([gait.removesuffix(" still"), *link, *words])


@dataclass(frozen=True, eq=False)
class Course:
    """Where a pelvis is meant to be in each frame, less the sway of its steps."""

    places: ndarray
    headings: ndarray

    @classmethod
    def of(cls, motion: Motion) -> "Course":
        """The even course through a few frames, which ends where they do."""
        ground = motion.root_position.astype(float) * GROUND
        steps_back = np.arange(1 - motion.frames, 1)[:, None]
        step = (ground[-1] - ground[0]) / max(motion.frames - 1, 1)
        return cls(ground[-1] + steps_back * step, transforms.headings(motion).astype(float))

    def __getitem__(self, frames: slice) -> "Course":
        return Course(self.places[frames], self.headings[frames])

    def following(self, stick: Stick, frames: int) -> "Course":
        """This course, and so many frames more in which it obeys a stick as fast as a body can."""
        places = list(self.places)
        headings = list(self.headings)
        velocity = (places[-1] - places[-2]) * FPS
        turn_rate = (headings[-1] - headings[-2]) * FPS
        facing = stick.heading(headings[-1])
        for _ in range(frames):
            acceleration = (stick.velocity - velocity) * _CATCHING_UP
            velocity = velocity + acceleration * min(_ACCELERATION / (math.hypot(*acceleration) + 1e-9), 1) / FPS
            places.append(places[-1] + velocity / FPS)
            wanted_rate = _within((facing - headings[-1]) * _CATCHING_UP, _TURN_RATE)
            turn_rate += _within(wanted_rate - turn_rate, _TURN_ACCELERATION / FPS)
            headings.append(headings[-1] + turn_rate / FPS)
        return Course(np.array(places), np.array(headings))


def _within(value: float, most: float) -> float:
    return min(max(value, -most), most)
