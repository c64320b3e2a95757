"""Walk through one character's timeline a step at a time, so that it can be broken off and taken up again."""

import copy
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from omnimotion_engine.planning import DEFAULT_SECONDS
from omnimotion_engine.scenes import paces
from omnimotion_engine.scenes.directing import MOST_HURRY, SHORTEST_FRAMES, goes_somewhere
from omnimotion_engine.scenes.handling import PropDirector, prop_of
from omnimotion_engine.scenes.moves import Move
from omnimotion_engine.scenes.reaches import Handling
from omnimotion_engine.staging.meeting import Whereabouts
from omnimotion_motion import aims
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import TimelineEntry

_WAITING = re.compile(r"\b(wait|idl|listen|stands? still|stand(s|ing)?$|greet|meet)", re.IGNORECASE)
HURRY_WHEN_LATE = 1.25
ACTION_FRAMES = round(2.5 * FPS)
"""A prompt that was put off keeps this many of its own."""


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
    is_resumed: bool = False


class Itinerary(PropDirector):
    """It is at our size, as its director is. Steps keep their times, and those that are late make up the delay."""

    _queue: tuple[Step, ...] = ()
    _clock = 0
    _share = DEFAULT_SECONDS * FPS
    """The frames of an action that has no length. A walk with none has the usual, or it would go out of the room."""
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
        is_open = [not (step.frames or paces.travels(step.text) or paces.sits_down(step.text)) for step in steps[:-1]]
        if frames is not None and any(is_open):
            self._share = self._even_share(frames)

    def _even_share(self, frames: int) -> int:
        fork = self._fork()
        fork._share = SHORTEST_FRAMES
        sharers = 0
        while fork._queue:
            step, own, lasts = fork._next()
            assert step.due
            sharers += lasts and not step.frames and not paces.travels(step.text)
            fork._play(step, own, lasts, max(step.due[1] - step.due[0], frames_of(own) + SHORTEST_FRAMES * lasts))
        return SHORTEST_FRAMES + max(frames - fork._clock, 0) // max(sharers, 1)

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

    def _start_at(self, thing: Thing, text: str) -> None:
        """Only at the very start, and not when the first step is taken up again."""
        if not self.draft.frame:
            super()._start_at(thing, text)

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
            action = DEFAULT_SECONDS * FPS if paces.travels(step.text) else self._share
            frames = step.frames or max(frames_of(own) + action * lasts, SHORTEST_FRAMES)
            step = replace(step, due=(self._clock, self._clock + frames))
            self._clock += frames
        return step, own, lasts

    def _last_wait(self) -> Step:
        """For after the last step."""
        text = paces.SITTING if self._seat else paces.STANDING
        return Step(self.draft.entry, TimelineEntry(), text, None, (self._clock, self._clock))

    def _is_endless(self, step: Step) -> bool:
        return not self._queue and step.frames is None

    def _frames_for(self, step: Step, own: list[Move], lasts: bool) -> int:
        """Up to its own end, or if it is late, as many more as it needs."""
        assert step.due
        left = step.due[1] - self.draft.frame
        if self.draft.frame <= step.due[0] and not step.is_resumed:
            return left
        action = min(step.due[1] - step.due[0], ACTION_FRAMES)
        if step.is_resumed or _WAITING.search(step.text):
            action = SHORTEST_FRAMES * bool(own)
        frames = max(left, math.ceil(frames_of(own) / HURRY_WHEN_LATE) + lasts * action)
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
        least = math.ceil(frames_of(own) / MOST_HURRY) + SHORTEST_FRAMES * bool(own and lasts)
        if frames < least:
            needed = (self.draft.frame + frames_of(own) + SHORTEST_FRAMES * bool(own and lasts)) / FPS
            raise OmniMotionError(f"timeline: it lasts until {needed:.1f} s, past the stage's {end / FPS:g} seconds")
        self._play(step, own, lasts, frames, is_bound=self._speed is not None)


def frames_of(own: Sequence[Move]) -> int:
    return sum(move.frames for move in own)
