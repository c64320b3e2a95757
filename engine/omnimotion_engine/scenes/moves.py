"""The parts of a timeline's entry, and the goals that each gives the model, as the model was taught them."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_engine.blocking import Blocking, Flight, Sitting
from omnimotion_engine.plan import Segment
from omnimotion_engine.scenes import flights
from omnimotion_engine.scenes.courses import lasting
from omnimotion_engine.scenes.flights import Stance
from omnimotion_engine.scenes.paces import STANDING, turning
from omnimotion_engine.stick import Course
from omnimotion_motion import aims
from omnimotion_motion import quaternions as quat
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.seating import Seat
from omnimotion_motion.timing import FPS

SITTING_DOWN_FRAMES = 54
STANDING_UP_FRAMES = 45
_COURSE_GOAL_FRAMES = 10
"""Near enough to keep a body on a bend, and far enough apart to leave the pelvis its sway."""
_FINDING_ITS_WAY_FRAMES = 20
"""A body whose heading is not known has so long to turn to its route."""
_STOPPING_FRAMES = 15
"""Told to walk to its last frame, a body would end in mid-stride."""
_TURNING_FRAMES = 52
_WIDE_TURN_RADIANS = 1.3
_LAST_STEP_METRES = 0.9
_STANDING_PELVIS = 0.92
_CLIMBING_LEAD = 0.15
"""On the way up, the pelvis is ahead of the middle of a step by this share of it."""
_BEFORE_STEPPING_FRAMES = 6
_AFTER_STEPPING_FRAMES = 12
"""The next clip begins with these, so they show a body that stands on one level."""
_STEPS_IN_A_CLIP = 5
"""A model has seen no body much higher above its floor than these take it."""
_NEVER = 10**8


@dataclass
class Draft:
    """A blocking, as its moves are laid one after another."""

    frame: int = 0
    entry: int = 0
    segments: list[Segment] = field(default_factory=list)
    levels: list[tuple[int, float]] = field(default_factory=list)
    sittings: list[Sitting] = field(default_factory=list)
    flights: list[Flight] = field(default_factory=list)
    _aims: list[ndarray] = field(default_factory=list)

    def aim(self, frames: ndarray | int, places: ndarray, headings: ndarray | float = math.nan, joint: int = 0) -> None:
        """``frames`` count from the present one."""
        frames = self.frame + np.atleast_1d(frames)
        self._aims.append(aims.over(frames, joint, places, headings=headings, field="timeline", number=self.entry))

    def play(self, text: str, frames: int) -> None:
        waited = self.segments.pop().frames if self.segments and self.segments[-1].text == text == STANDING else 0
        self.segments.append(Segment(text, waited + frames))
        self.frame += frames

    def blocking(self) -> Blocking:
        merged = aims.merged(Blocking().aims, *self._aims)
        return Blocking(merged, tuple(self.levels), tuple(self.sittings), tuple(self.flights))


def _at_any_height(places: ndarray) -> ndarray:
    return places * np.array([1, np.nan, 1])


@dataclass(frozen=True, eq=False)
class Move:
    text: str
    frames: int
    """How long it takes at its own pace."""

    def lay(self, draft: Draft, frames: int) -> None:
        """With no goals, unless it is of a kind below."""
        draft.play(self.text, frames)


@dataclass(frozen=True, eq=False)
class Walk(Move):
    course: Course
    knows_heading: bool
    on_arrival: str

    def lay(self, draft: Draft, frames: int) -> None:
        course = lasting(self.course, frames)
        goal_frames = np.arange(frames - 1, _COURSE_GOAL_FRAMES // 2, -_COURSE_GOAL_FRAMES)[::-1]
        is_faced = self.knows_heading | (goal_frames >= min(_FINDING_ITS_WAY_FRAMES, frames - 1))
        headings = np.where(is_faced, course.headings[goal_frames], np.nan)
        draft.aim(goal_frames, _at_any_height(course.places[goal_frames]), headings)
        ending, ending_frames = self._ending(course)
        draft.play(self.text, frames - ending_frames)
        if ending_frames:
            draft.play(ending, ending_frames)

    def _ending(self, course: Course) -> tuple[str, int]:
        """The prompt for its last frames, and how many they are. Told to walk round a turn, a body crosses its legs."""
        frames = len(course.places)
        if self.on_arrival == STANDING and frames >= _TURNING_FRAMES + _STOPPING_FRAMES:
            turn = course.headings[-1] - course.headings[-_TURNING_FRAMES]
            metres_left = quat.length(course.places[-1] - course.places[-_TURNING_FRAMES])
            if abs(turn) > _WIDE_TURN_RADIANS and metres_left < _LAST_STEP_METRES:
                return turning(turn), _TURNING_FRAMES
        return self.on_arrival, _STOPPING_FRAMES * (frames >= 2 * _STOPPING_FRAMES)


@dataclass(frozen=True, eq=False)
class Stay(Move):
    """Anything that ends where it is told to. With a heading, it keeps its place and that heading throughout."""

    place: ndarray
    heading: float | None = None

    def lay(self, draft: Draft, frames: int) -> None:
        if self.heading is None:
            draft.aim(frames - 1, _at_any_height(self.place))
        else:
            draft.aim(np.arange(frames - 1, 0, -FPS)[::-1], _at_any_height(self.place), self.heading)
        draft.play(self.text, frames)


@dataclass(frozen=True, eq=False)
class SitDown(Move):
    seat: Seat

    def lay(self, draft: Draft, frames: int) -> None:
        thing = self.seat.thing
        if not draft.frame:
            draft.aim(0, self.seat.before + _STANDING_PELVIS * quat.Y, thing.heading)
        sat = frames - _COURSE_GOAL_FRAMES
        draft.aim(np.arange(sat, frames), thing.to_world(self.seat.root), thing.heading)
        draft.sittings.append(Sitting(self.seat, draft.frame, draft.frame + sat, _NEVER, 2 * _NEVER))
        draft.play(self.text, frames)


@dataclass(frozen=True, eq=False)
class Sit(Move):
    seat: Seat

    def lay(self, draft: Draft, frames: int) -> None:
        _begin_seated(draft, self.seat)
        draft.aim(np.arange(frames), self.seat.thing.to_world(self.seat.root), self.seat.thing.heading)
        draft.play(self.text, frames)


@dataclass(frozen=True, eq=False)
class StandUp(Move):
    seat: Seat

    def lay(self, draft: Draft, frames: int) -> None:
        thing = self.seat.thing
        _begin_seated(draft, self.seat)
        leaning = min(_COURSE_GOAL_FRAMES, frames // 4)
        draft.aim(np.arange(leaning), thing.to_world(self.seat.root), thing.heading)
        draft.aim(frames - 1, self.seat.before + _STANDING_PELVIS * quat.Y, thing.heading)
        draft.sittings[-1] = replace(draft.sittings[-1], rises=draft.frame + leaning, end=draft.frame + frames)
        draft.play(self.text, frames)


def _begin_seated(draft: Draft, seat: Seat) -> None:
    if not draft.frame:
        draft.sittings.append(Sitting(seat, 0, -_NEVER, _NEVER, 2 * _NEVER))


@dataclass(frozen=True, eq=False)
class Climb(Move):
    start: Stance
    stances: list[Stance]

    @classmethod
    def of(cls, text: str, start: Stance, stances: list[Stance], step_seconds: float) -> "Climb":
        frames = _BEFORE_STEPPING_FRAMES + round(len(stances) * step_seconds * FPS) + _AFTER_STEPPING_FRAMES
        return cls(text, frames, start, stances)

    def lay(self, draft: Draft, frames: int) -> None:
        first = draft.frame
        count = len(self.stances)
        landings = np.linspace(_BEFORE_STEPPING_FRAMES, frames - _AFTER_STEPPING_FRAMES, count + 1).round().astype(int)
        falls = flights.footfalls(self.start, self.stances, first + landings, first + frames)
        for footfall in falls[2:]:
            middle = (footfall.lands + min(footfall.lifts, first + frames - 1)) // 2
            draft.aim(middle - first, footfall.ankle, joint=ANKLES[footfall.side])
        # As a foot lands, the pelvis is between the two, and as high as the lower leg lets it be.
        places = np.array([stance.place for stance in (self.start, *self.stances)])
        pelvis = (places[1:] + places[:-1]) / 2
        pelvis[:, 1] = np.minimum(places[1:, 1], places[:-1, 1]) + _STANDING_PELVIS
        pelvis[:, ::2] += _CLIMBING_LEAD * np.diff(places[:, ::2], axis=0) * (np.diff(places[:, 1:2], axis=0) > 0)
        draft.aim(landings[1:], pelvis, np.array([stance.heading for stance in self.stances]))
        draft.aim(frames - 1, pelvis[-1], self.stances[-1].heading)
        if not first:
            draft.aim(0, self.start.place + _STANDING_PELVIS * quat.Y, self.start.heading)
        draft.levels += zip((first + landings[1:]).tolist(), places[1:, 1].tolist(), strict=True)
        draft.flights.append(Flight(first, first + frames, tuple(falls)))
        clips = math.ceil((count - 1) / _STEPS_IN_A_CLIP)
        cuts = landings[np.arange(1, clips) * count // clips] + 2
        for begins, ends in pairwise([0, *cuts.tolist(), frames]):
            draft.play(self.text, ends - begins)


@dataclass(frozen=True, eq=False)
class StayOnSteps(Stay):
    """The feet keep to the treads on which the last climb left them."""

    def lay(self, draft: Draft, frames: int) -> None:
        if draft.flights and draft.flights[-1].end == draft.frame:
            flight = draft.flights[-1]
            last = [replace(footfall, lifts=_NEVER) for footfall in flight.footfalls[-2:]]
            draft.flights[-1] = Flight(flight.first, flight.end + frames, (*flight.footfalls[:-2], *last))
        super().lay(draft, frames)
