"""Break off a timeline for a meeting: go there, play a role in it, and take the timeline up again.

A meeting, with the way to it, takes the place of the prompts that it covers. But a prompt that goes somewhere, or that
was to begin after the meeting does, is put off rather than lost.
"""

import re
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Self

import numpy as np
from numpy import ndarray

from omnimotion_engine.scenes import moves, paces, routes
from omnimotion_engine.scenes.directing import MOST_HURRY, SHORTEST_FRAMES, goes_somewhere
from omnimotion_engine.scenes.flights import Stance
from omnimotion_engine.scenes.handling import prop_of
from omnimotion_engine.scenes.moves import Move
from omnimotion_engine.scenes.reaches import Handling
from omnimotion_engine.scenes.routes import NoWayError
from omnimotion_engine.scenes.spots import Post
from omnimotion_engine.staging.casting import Booking
from omnimotion_engine.staging.itinerary import ACTION_FRAMES, HURRY_WHEN_LATE, Itinerary, Step, frames_of
from omnimotion_engine.staging.meeting import Meeting
from omnimotion_motion import aims
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND
from omnimotion_proto.v1.request_pb2 import TimelineEntry

_LEAVING = re.compile(r"\b(away|off|out|leav|exit)", re.IGNORECASE)
_TURNING_ROUND_FRAMES = round(1.8 * FPS)
"""To turn, speed up and stop, a walk takes about so many more than its length asks."""
_GOAL_FRAMES = 10
_THERE_METRES = 0.35
"""A body that has no time to walk so short a way takes the steps as its action begins."""
_PASSING_FRAMES = 2
"""Both hold a prop for so many frames on each side of the moment at which it changes hands."""


class Attendant(Itinerary):
    """The meetings that it is given are in the stage's metres."""

    _passing = ""
    """The prop that is to be handed over at the next meeting."""
    _partner: tuple[ndarray, ndarray] | None = None
    """Where it stood as its last meeting ended, and the way to its partner from there."""

    def _ends_hold(self, number: int) -> bool:
        is_kept_for_another = self._passing and prop_of(self._entries[number]) == self._passing
        return not is_kept_for_another and super()._ends_hold(number)

    def _remaining(self, text: str, frames: int, *, lasts: bool, is_bound: bool) -> list[Move]:
        """One who walks away from a partner turns round first."""
        leaves = lasts and paces.travels(text) and _LEAVING.search(text) and not self._seat
        is_free = not len(aims.between(self._asked, self.draft.frame, self.draft.frame + frames + 1))
        if leaves and is_free and self._partner and np.array_equal(self._partner[0], self._place):
            metres = self._pace(text).speed * (frames - _TURNING_ROUND_FRAMES) / FPS
            points = routes.clear_run(self._obstacles(), self._place, -self._partner[1] * max(metres, 0))
            if routes.length_of(points) >= paces.SHUFFLE_METRES:
                (walk,) = self._walk(points, None, text)
                if (left := frames - walk.frames) < SHORTEST_FRAMES:
                    return [replace(walk, frames=frames)]
                return [walk, *super()._remaining(text, left, lasts=False, is_bound=is_bound)]
        return super()._remaining(text, frames, lasts=lasts, is_bound=is_bound)

    def meet(self, meeting: Meeting, role: int) -> None:
        """Go on with the timeline for as long as there is time, then go to the meeting and play a role in it."""
        booking = meeting.booking
        self._passing = booking.prop if role == 0 else ""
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
        is_done = not is_walk and spare >= frames_of(own) / HURRY_WHEN_LATE + SHORTEST_FRAMES * (lasts or not own)
        if is_done:
            trial._play(step, own, lasts, spare)
        if is_done or not own:
            self._become(trial)
        else:
            self._pass_over(trial)
        self._go_to(meeting, role, step.text if is_walk else "walk")
        self._act(meeting, role)
        self._resume(step, meeting, is_done=is_done or (is_walk and step.due[1] <= booking.end), lasts=lasts or is_walk)
        self._pass_over_stand_in(booking)
        self._passing = ""

    def _pass_over(self, trial: Self) -> None:
        """Take a step from the queue as a trial has, but make none of its moves."""
        self._queue = trial._queue
        self._clock = trial._clock
        self.draft.entry = trial.draft.entry
        self.draft.levels = trial.draft.levels
        if trial.start is not self.start:
            self.start = trial.start
            self._place = trial.start.shift
            self._heading = trial.start.radians

    def _resume(self, step: Step, meeting: Meeting, *, is_done: bool, lasts: bool) -> None:
        """Put back what is left of the step that a meeting broke off."""
        assert step.due
        first, end = step.due
        if self._passing:
            named = len(list(takewhile(lambda own: prop_of(own.entry) == self._passing, (step, *self._queue))))
            step, *others = (*map(_without_prop, (step, *self._queue)[:named]), *(step, *self._queue)[named:])
            self._queue = tuple(others)
        is_owed = goes_somewhere(step.entry) or step.entry.HasField("with") or first >= meeting.booking.first
        if is_done and (step.entry.HasField("to") or not lasts):
            step = replace(step, entry=TimelineEntry(), text=paces.STANDING)
        if is_owed and not is_done:
            self._queue = (step, *self._queue)
        elif self._is_endless(step) or end - self.draft.frame >= SHORTEST_FRAMES:
            self._queue = (replace(step, is_resumed=True), *self._queue)

    def _pass_over_stand_in(self, booking: Booking) -> None:
        """A prompt such as "shakes hands" at the time of a handshake is not done again alone."""
        if not self._queue:
            return
        following, *others = self._queue
        began = following.due[0] if following.due else self._clock
        is_at_its_time = booking.first - ACTION_FRAMES < began < booking.end - SHORTEST_FRAMES
        names = (booking.name, *booking.action.called)
        # Each word may have any ending.
        stems = (re.sub(r"e?( |-|$)", r"\\w*\\W?", name) for name in names)
        if is_at_its_time and re.search(rf"\b({'|'.join(stems)})", following.text, re.IGNORECASE):
            self._queue = (replace(following, text=paces.STANDING), *others)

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
        return meeting.booking.first - frames_of(self._fork()._way_to(meeting, role, "walk"))

    def _go_to(self, meeting: Meeting, role: int, gait: str) -> None:
        booking = meeting.booking
        frames = booking.first - self.draft.frame
        for asked in aims.between(self._asked, self.draft.frame + 1, booking.end)[:1]:
            span = f"from {self.draft.frame / FPS:.3g} to {booking.end / FPS:.3g} s"
            raise OmniMotionError(f"{aims.field_of(asked)}: {booking.where} says where the body is {span}")
        gap = quat.length(self._stance(meeting, role, 0).place - self._place)
        if (
            frames < 2 * SHORTEST_FRAMES
            and gap < _THERE_METRES
            and not self._seat
            and (self._held or not self._passing)
        ):
            self._lay([], frames, paces.STANDING, lasts=False, is_bound=True)
            return
        for text in (gait, "walk", "run"):
            trial = self._fork()
            own = trial._way_to(meeting, role, text)
            if frames_of(own) <= frames * MOST_HURRY:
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
        self._place = last.place
        self._heading = last.heading
        self._partner = last.place, quat.unit(self._stance(meeting, 1 - role, -1).place - last.place)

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


def _without_prop(step: Step) -> Step:
    entry = TimelineEntry()
    entry.CopyFrom(step.entry)
    for name in ("with", "hand", "onto", "place"):
        entry.ClearField(name)
    return replace(step, entry=entry)
