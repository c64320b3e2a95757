"""Walk through one character's timeline, and break off for each meeting.

Prompts keep their times. A meeting, with the way to it, takes the place of what it covers, but nothing that goes
somewhere or comes after it is lost: that is put off, and the prompts that follow make up the delay.
"""

import copy
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy import ndarray

from omnimotion_engine.planning import DEFAULT_SECONDS
from omnimotion_engine.scenes import moves, paces
from omnimotion_engine.scenes.directing import MOST_HURRY, SHORTEST_FRAMES, goes_somewhere
from omnimotion_engine.scenes.flights import Stance
from omnimotion_engine.scenes.handling import PropDirector, prop_of
from omnimotion_engine.scenes.moves import Move
from omnimotion_engine.scenes.reaches import Handling
from omnimotion_engine.scenes.routes import NoWayError
from omnimotion_engine.scenes.spots import Post
from omnimotion_engine.staging.meeting import Meeting, Whereabouts
from omnimotion_motion import aims
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND
from omnimotion_proto.v1.request_pb2 import TimelineEntry

_WAITING = re.compile(r"\b(wait|idl|listen|stands? still|stand(s|ing)?$|greet|meet)", re.IGNORECASE)
_HURRY_WHEN_LATE = 1.25
_ACTION_FRAMES = round(2.5 * FPS)
"""A prompt that was put off keeps this many of its own."""
_GOAL_FRAMES = 10
_THERE_METRES = 0.25
_PASSING_FRAMES = 2
"""Both hold a prop for so many frames on each side of the moment at which it changes hands."""


@dataclass(frozen=True)
class Step:
    """An entry of the timeline."""

    number: int
    entry: TimelineEntry
    text: str
    frames: int | None
    """With none, it takes as long as its moves do, and its action then lasts the usual time."""
    due: tuple[int, int] | None = None
    """Its first frame and its end on the timeline's own clock, once it has come up."""


class Itinerary(PropDirector):
    """It is at our size, as its director is. The meetings that it is given are in the stage's metres."""

    _queue: tuple[Step, ...] = ()
    _clock = 0
    _usual = 0
    _passing = ""
    """The prop that is to be handed over at the next meeting."""
    _found: Mapping[int, Thing] = {}
    _last: tuple[Step, list[Move], bool] | None = None

    def begin(self, steps: Sequence[Step], found: Mapping[int, Thing], frames: int | None) -> None:
        """Steps that have no length share what the others leave of ``frames``.

        Args:
            found: Each prop that someone else has moved, by the number of the entry that picks it up.
        """
        self._queue = tuple(steps)
        self._entries = [step.entry for step in steps]
        self._found = found
        usual = DEFAULT_SECONDS * FPS
        is_open = [not (step.frames or step.entry.HasField("to") or paces.sits_down(step.text)) for step in steps[:-1]]
        if frames is not None and any(is_open):
            fork = self._fork()
            tried = [fork._next() for _ in steps]
            sharers = sum(lasts and not step.frames for step, _, lasts in tried)
            usual = max((frames - fork._clock) // max(sharers, 1), SHORTEST_FRAMES)
        self._usual = usual

    @property
    def handlings(self) -> tuple[Handling, ...]:
        return self._handlings

    def _fork(self) -> Self:
        fork = copy.copy(self)
        fork.draft = copy.copy(self.draft)
        vars(fork.draft).update({name: copy.copy(value) for name, value in vars(self.draft).items()})
        return fork

    def _become(self, fork: Self) -> None:
        vars(self).update(vars(fork))

    def _ends_hold(self, number: int) -> bool:
        return prop_of(self._entries[number]) != self._passing and super()._ends_hold(number)

    def _next(self) -> tuple[Step, list[Move], bool]:
        """The next step with its times, its moves, and whether its action lasts after those."""
        if not self._queue:
            return self._last_wait(), [], True
        step, *others = self._queue
        self._queue = tuple(others)
        self.draft.entry = step.number
        where = f"timeline[{step.number}]"
        if self._held and prop_of(step.entry) not in ("", self._held.prop.name):
            raise OmniMotionError(f"{where}.with: the hands still hold {self._held.prop.name!r}; put that down first")
        if (prop := self._found.get(step.number)) and not self._held:
            self._scene = Scene(tuple(prop if thing.name == prop.name else thing for thing in self._scene))
        own, lasts = self._moves(step.entry, step.text, where)
        if not self.draft.levels:
            self.draft.levels.append((0, float(self.start.shift[1])))
        if step.due is None:
            frames = step.frames or max(_frames_of(own) + self._usual * lasts, SHORTEST_FRAMES)
            step = replace(step, due=(self._clock, self._clock + frames))
            self._clock += frames
        return step, own, lasts

    def _last_wait(self) -> Step:
        """For after the last step."""
        return Step(self.draft.entry, TimelineEntry(), paces.STANDING, None, (self._clock, self._clock))

    def _is_endless(self, step: Step) -> bool:
        return not self._queue and step.frames is None

    def _frames_for(self, step: Step, own: list[Move], lasts: bool) -> int:
        """Up to its own end, or if it is late, as many more as it needs."""
        assert step.due
        left = step.due[1] - self.draft.frame
        if self.draft.frame <= step.due[0]:
            return left
        action = 0 if _WAITING.search(step.text) and not own else min(step.due[1] - step.due[0], _ACTION_FRAMES)
        frames = max(left, math.ceil(_frames_of(own) / _HURRY_WHEN_LATE) + lasts * action)
        return frames if own or frames >= SHORTEST_FRAMES else 0

    def _play(self, step: Step, own: list[Move], lasts: bool, frames: int, *, is_bound: bool = True) -> None:
        asked = aims.between(self._asked, self.draft.frame + 1, self.draft.frame + frames - 1)
        if own and goes_somewhere(step.entry) and len(asked):
            raise OmniMotionError(f"{aims.field_of(asked[0])}: timeline[{step.number}] already says where the body is")
        if own or frames >= SHORTEST_FRAMES:
            self._lay(own, frames, step.text, lasts=lasts, is_bound=is_bound)
        elif frames:
            for move in self._remaining(step.text, frames, lasts=lasts, is_bound=is_bound):
                move.lay(self.draft, move.frames)

    def whereabouts(self, frame: int) -> Whereabouts:
        """If it went on with its timeline until then."""
        fork = self._fork()
        began = self.draft.frame
        while fork.draft.frame < frame or not fork.draft.levels:
            began = fork.draft.frame
            step, own, lasts = fork._next()
            frames = fork._frames_for(step, own, lasts)
            if fork._is_endless(step):
                frames = max(frame - began, frames if own else 1)
            fork._play(step, own, lasts, frames)
            began = began if paces.travels(step.text) or own else frame
        blocking = fork.draft.blocking()
        known = aims.merged(aims.along(np.zeros(1), fork.start.shift, np.nan), blocking.aims, self._asked)
        known = known[known["joint"] == 0]

        def place_at(moment: int) -> ndarray:
            x, z = (np.interp(moment, known["frame"], known["position"][:, axis]) for axis in (0, 2))
            return np.array([x, blocking.level(moment, moment), z]) * self._size

        return Whereabouts(place_at(frame), place_at(began))

    def meet(self, meeting: Meeting, role: int) -> None:
        """Go on with the timeline for as long as there is time, then go to the meeting and play a role in it."""
        booking = meeting.booking
        self._passing = booking.prop if role == 0 else ""
        gait = "walk"
        while True:
            trial = self._fork()
            step, own, lasts = trial._next()
            frames = trial._frames_for(step, own, lasts)
            is_endless = trial._is_endless(step)
            if not is_endless and self.draft.frame + frames <= booking.first:
                whole = trial._fork()
                whole._play(step, own, lasts, frames)
                if whole.draft.frame <= whole._setting_off(meeting, role):
                    self._become(whole)
                    continue
            break

        assert step.due
        is_walk = paces.travels(step.text) and not (step.entry.HasField("on") or step.entry.HasField("with"))
        spare = trial._setting_off(meeting, role) - self.draft.frame
        is_done = not is_walk and spare >= _frames_of(own) / _HURRY_WHEN_LATE + SHORTEST_FRAMES * (lasts or not own)
        if is_done:
            trial._play(step, own, lasts, spare)
            self._become(trial)
        else:
            self._queue, self._clock, self.start = trial._queue, trial._clock, trial.start
            self.draft.entry = step.number
            self.draft.levels = self.draft.levels or trial.draft.levels
            if not self.draft.frame and not self._is_placed:
                raise OmniMotionError(f"{booking.where}.time: it leaves no time to get there")
            gait = step.text if is_walk else gait
        self._go_to(meeting, role, gait)
        self._act(meeting, role)
        self._resume(step, meeting, is_done=is_done or (is_walk and step.due[1] <= booking.end), lasts=lasts or is_walk)
        self._passing = ""

    def _resume(self, step: Step, meeting: Meeting, *, is_done: bool, lasts: bool) -> None:
        """Put back what is left of the step that a meeting broke off, and pass over those that it stood for."""
        assert step.due
        first, end = step.due
        entry = TimelineEntry()
        entry.CopyFrom(step.entry)
        for name in ("with", "hand", "onto", "place") if prop_of(entry) == self._passing else ():
            entry.ClearField(name)
        if is_done and not (lasts and not entry.HasField("to")):
            step = replace(step, entry=TimelineEntry(), text=paces.STANDING)
        else:
            step = replace(step, entry=entry)
        if is_done or not (goes_somewhere(entry) or entry.HasField("with") or first >= meeting.booking.first):
            step = replace(step, due=(self.draft.frame, max(end, self.draft.frame)))
            is_over = end - self.draft.frame < SHORTEST_FRAMES and not self._is_endless(step)
            self._queue = (step, *self._queue)[is_over:]
        else:
            self._queue = (step, *self._queue)
        names = "|".join(words.replace("-", " ?-?") for words in (meeting.booking.name, *meeting.booking.action.called))
        if self._queue and re.search(rf"\b({names})", (following := self._queue[0]).text, re.IGNORECASE):
            began = following.due[0] if following.due else self._clock
            if began < meeting.booking.end - SHORTEST_FRAMES and meeting.booking.first - _ACTION_FRAMES < began:
                self._queue = (replace(following, text=paces.STANDING), *self._queue[1:])

    def _stance(self, meeting: Meeting, role: int, frame: int) -> Stance:
        place = meeting.duet.poses[role][1][frame, 0] * GROUND + meeting.duet.level * quat.Y
        return Stance(place / self._size, float(meeting.duet.headings(role)[frame]))

    def _way_to(self, meeting: Meeting, role: int, gait: str) -> list[Move]:
        own: list[Move] = []
        where = meeting.booking.where
        try:
            if self._passing and not self._held:
                prop = self._scene.named(self._passing, f"{where}.with")
                own += [*self._go_within_reach(prop, None, "walk"), self._take(prop, None)]
            if self._seat:
                own.append(moves.StandUp("stand up", moves.STANDING_UP_FRAMES, self._seat))
                self._seat = None
            return own + self._walk_to_stance(self._stance(meeting, role, 0), gait)
        except NoWayError as error:
            raise NoWayError(f"{where}: there is no way to the meeting: {error}") from error

    def _setting_off(self, meeting: Meeting, role: int) -> int:
        """The last frame at which it can, from where it is now, and still walk at its ease."""
        return meeting.booking.first - _frames_of(self._fork()._way_to(meeting, role, "walk"))

    def _go_to(self, meeting: Meeting, role: int, gait: str) -> None:
        booking = meeting.booking
        frames = booking.first - self.draft.frame
        for asked in aims.between(self._asked, self.draft.frame + 1, booking.end)[:1]:
            span = f"from {self.draft.frame / FPS:.3g} to {booking.end / FPS:.3g} s"
            raise OmniMotionError(f"{aims.field_of(asked)}: {booking.where} says where the body is {span}")
        gap = quat.length(self._stance(meeting, role, 0).place - self._place)
        if frames < SHORTEST_FRAMES and gap < _THERE_METRES and not self._seat and (self._held or not self._passing):
            self._lay([], frames, paces.STANDING, lasts=False, is_bound=True)
            return
        for text in (gait, "walk", "run"):
            trial = self._fork()
            own = trial._way_to(meeting, role, text)
            if _frames_of(own) <= frames * MOST_HURRY:
                trial._lay(own, frames, "walk", lasts=False, is_bound=True)
                self._become(trial)
                return
        soonest = (booking.first + self.draft.frame - self._setting_off(meeting, role)) / FPS
        raise OmniMotionError(f"{booking.where}.time: it is too soon, as the walk there lasts until {soonest:.1f} s")

    def _act(self, meeting: Meeting, role: int) -> None:
        duet = meeting.duet
        if meeting.booking.prop:
            self._pass_prop(meeting, role)
        elif self._held and (busy := [side for side in self._held.sides if duet.action.roles[role].hand(side)]):
            others = [side for side in SIDES if not duet.action.roles[role].hand(side)]
            advice = f'put it down first, or give its prompts "hand": "{others[0]}"' if others else "put it down first"
            raise OmniMotionError(
                f"{meeting.booking.where}: the {busy[0]} hand holds {self._held.prop.name!r}; {advice}"
            )
        frames = np.arange(duet.frames - 1, -1, -_GOAL_FRAMES)
        places = duet.poses[role][1][frames, 0] * [1, np.nan, 1] / self._size
        self.draft.aim(frames, places, duet.headings(role)[frames])
        prompts = duet.action.roles[role].prompts
        starts = [*(round(prompt.t * FPS) for prompt in prompts), duet.frames]
        for prompt, (first, end) in zip(prompts, pairwise(starts), strict=True):
            self.draft.play(prompt.text, end - first)
        last = self._stance(meeting, role, -1)
        self._place, self._heading = last.place, last.heading

    def _pass_prop(self, meeting: Meeting, role: int) -> None:
        """The giver comes first, and tells the meeting how it offers the prop."""
        booking = meeting.booking
        assert booking.action.passing
        frame = round(booking.action.passing.t * FPS)
        stance = self._stance(meeting, role, frame)
        post = Post(stance.place, stance.heading, seated=False)
        if role == 0:
            assert self._held
            if (held := self._held).prop.name != booking.prop:
                raise OmniMotionError(f"{booking.where}.with: the giver then holds {held.prop.name!r}")
            position = meeting.duet.place_between(np.array(booking.action.passing.at), frame) / self._size
            position -= held.prop.size * quat.Y / 2
            prop = replace(held.prop, position=position, heading=stance.heading - held.facing)
            meeting.offer.append((prop.scaled(self._size), held.sides))
            moment = booking.first + frame + _PASSING_FRAMES
            handling = Handling(prop, held.sides, post, self.draft.entry, False, (moment, moment))
            self._scene = Scene((*(thing for thing in self._scene if thing.name != prop.name), prop))
            self._held = None
        else:
            if self._held:
                raise OmniMotionError(f"{booking.where}.with: the taker then holds {self._held.prop.name!r}")
            offered, sides = meeting.offer[-1]
            moment = booking.first + frame - _PASSING_FRAMES
            handling = Handling(offered.scaled(1 / self._size), sides, post, self.draft.entry, True, (moment, moment))
            self._scene = Scene((*(thing for thing in self._scene if thing.name != offered.name), handling.prop))
            self._held = handling
        self._handlings = (*self._handlings, handling)

    def go_on(self) -> int:
        """Through the rest of the timeline. Returns the frame at which it would end, if the stage let it choose."""
        while True:
            step, own, lasts = self._next()
            frames = self._frames_for(step, own, lasts)
            if self._is_endless(step):
                self._last = (step, own, lasts)
                fills_any_stage = len(self._entries) == 1 and not own
                return self.draft.frame + (0 if fills_any_stage else max(frames, 0))
            is_bound = any(goes_somewhere(later.entry) or later.entry.HasField("with") for later in self._queue)
            self._play(step, own, lasts, frames, is_bound=is_bound or self._speed is not None)

    def end_at(self, end: int) -> None:
        """After ``go_on``. A last prompt with no length lasts until then, and after any other the body waits."""
        assert self._last
        step, own, lasts = self._last
        frames = end - self.draft.frame
        least = math.ceil(_frames_of(own) / MOST_HURRY) + SHORTEST_FRAMES * bool(own and lasts)
        if frames < least:
            needed = (self.draft.frame + _frames_of(own) + SHORTEST_FRAMES * bool(own and lasts)) / FPS
            raise OmniMotionError(f"timeline: it lasts until {needed:.1f} s, past the stage's {end / FPS:g} seconds")
        self._play(step, own, lasts, frames, is_bound=self._speed is not None)


def _frames_of(own: Sequence[Move]) -> int:
    return sum(move.frames for move in own)
