"""A motion with no end, which is planned again from its last frame whenever something changes."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from itertools import accumulate

import numpy as np

from omnimotion_characters.formats.limits import check_fps
from omnimotion_engine import planning, requests
from omnimotion_engine.acting import Script
from omnimotion_engine.assets import Assets
from omnimotion_engine.clip_inputs import ClipInputs
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.driving import Driver
from omnimotion_engine.handover import FADE_FRAMES, handed_over
from omnimotion_engine.homing import Home
from omnimotion_engine.instructions import Instructions
from omnimotion_engine.live_delivery import LiveDelivery
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.playback import check_stick
from omnimotion_engine.stick import Stick
from omnimotion_motion import transforms
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Miss, Motion, joined
from omnimotion_motion.own_body import with_arms_outside
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest

LEAD_SECONDS = 0.2
CHANGEABLE = ("text", "music", "speech", "reference", "path", "targets", "moods")
_UNSTEERABLE = ("keep", "edit", "loop", "speed", "direction", "cycle", "rest", "turn", "scene", "look", "hands")
_LONGEST_STEP_SECONDS = 10
_MOST_FPS = 240
"""Together these keep a reply under 4 MiB."""
_RESERVE_FRAMES = 60
"""With fewer than this made and not yet sent, the next clip is begun."""
_SHORTEST_PLAN_FRAMES = 6
"""A plan is followed for so long at least. Changes that come sooner wait, and are made together."""
_HURRIED_FRAMES = 20
"""While changes come less than this apart, a path is chased as a stick is. To meet each point exactly, a body needs
to keep one plan for a step or two."""


def _next_piece(pieces: Iterator[Motion]) -> Motion | None:
    return next(pieces, None)


class Steering:
    def __init__(self, pipeline: Pipeline, request: GenerateRequest, assets: Assets) -> None:
        output = request.output
        self._pipeline = pipeline
        self.assets = assets
        given = [field.name for field, value in request.ListFields() if value is not False]
        if refused := [name for name in _UNSTEERABLE if name in given] + ["output.in_place"] * output.in_place:
            raise OmniMotionError(f"a steered motion takes no {refused[0]}")
        check_fps(fps := output.fps if output.HasField("fps") else FPS)
        if fps > _MOST_FPS:
            raise OmniMotionError(f"output.fps: a steered motion has at most {_MOST_FPS}, not {fps:g}")
        self._fps = fps
        self._seed = planning.seed_of(request)
        self._delivery = LiveDelivery(self._seed, fps)
        self._opening = request
        self._frame = 0
        self._sent: Motion | None = None
        self._ahead: Motion | None = None
        self._misses: list[Miss] = []

        self._instructions = Instructions().changed(request, (), 0, assets)
        self._is_outdated = False
        self._last_change = -_HURRIED_FRAMES
        self._hurried_until = 0
        self._plans = 0
        self._began = 0
        self._timeline: tuple[Segment, ...] = ()
        self._goals = Constraints()
        self._home = Home(pipeline.checkpoint, pipeline.encode_text, None)
        self._coming: Future[Motion | None] | None = None
        self._maker = ThreadPoolExecutor(1)

        self._stick: Stick | None = None
        self._driver: Driver | None = None
        self._driving_inputs: tuple[ClipInputs, int] | None = None
        self._follow_plan()

    def close(self) -> None:
        self._maker.shutdown(wait=False, cancel_futures=True)

    def change(self, change: GenerateRequest, clear: Sequence[str] = ()) -> float:
        """Return the second from which it holds. If it is refused, the motion goes on as before."""
        for name in [*(name for name in clear if name != "drive"), *(field.name for field, _ in change.ListFields())]:
            if name not in (*CHANGEABLE, "timeline"):
                raise OmniMotionError(f"{requests.shown(name)} cannot change; there are {', '.join(CHANGEABLE)}")
        prompts = [text for text, _ in self._instructions.prompts]
        if not clear and [change.text] == prompts and len(change.ListFields()) == 1:
            return (self._next_chance() if self._is_outdated else self._frame) / FPS
        self.assets.forget_files()
        frame = self._next_chance()
        instructions = self._instructions.changed(change, clear, frame, self.assets)
        self._pipeline.check(instructions.plan(self._opening, frame, self._sent, self.assets))
        self._instructions = instructions
        self._is_outdated = True
        self._driving_inputs = None
        if 0 < frame - self._last_change < _HURRIED_FRAMES:
            self._hurried_until = frame + _HURRIED_FRAMES
        self._last_change = frame
        if change.path or change.targets or "drive" in clear:
            self._stick = None
        return frame / FPS

    def drive(self, x: float, z: float, facing: float | None) -> None:
        """Follow a velocity in the world, at the rig's size, and a heading in degrees, in place of any goals."""
        size = self.assets.rig(self._opening.output.rig).size if self._opening.output.rig else 1
        check_stick(x, z, facing, size)
        stick = Stick(np.array([x, 0, z]) / size, None if facing is None else math.radians(facing % 360))
        if self._stick is None:
            self._pipeline.checkpoint.require("control")
            self._instructions = self._instructions.changed(GenerateRequest(), ("path", "targets"), 0, self.assets)
        elif stick.same_as(self._stick):
            return
        self._stick = stick
        self._is_outdated = True

    def _next_chance(self) -> int:
        """The first frame that can be planned anew."""
        return self._frame if self._frame == self._began else max(self._frame, self._began + _SHORTEST_PLAN_FRAMES)

    def _plan(self) -> Plan:
        plan = self._instructions.plan(self._opening, self._frame, self._sent, self.assets)
        carries_on = plan.timeline[0].text == self._playing()
        return replace(plan, seed=(self._seed + self._plans) % 2**64, carries_on=carries_on, home=self._home.place)

    def _playing(self) -> str | None:
        """The prompt of the last frame that was given."""
        ends = accumulate(segment.frames for segment in self._timeline)
        into = self._frame - self._began
        return next((segment.text for segment, end in zip(self._timeline, ends, strict=True) if 0 < into <= end), None)

    def _follow_plan(self) -> None:
        plan = self._plan()
        self._pieces: Iterator[Motion] = self._pipeline.stream(plan)
        self._coming = None
        self._driver = None
        self._began = self._frame
        self._timeline = plan.timeline
        self._goals = plan.constraints
        self._plans += 1

    def _begin_next(self) -> "Future[Motion | None]":
        # The thread works on behalf of whoever asked, and so inherits a server's deadline and cancellation.
        self._coming = self._coming or self._maker.submit(copy_context().run, _next_piece, self._pieces)
        return self._coming

    def _planned_piece(self) -> Motion | None:
        piece = self._begin_next().result()
        self._coming = None
        if piece:
            self._misses += [replace(miss, time=miss.time + self._began / FPS) for miss in piece.misses]
        return piece and replace(piece, misses=())

    def _driven_piece(self, stick: Stick, targets: Constraints) -> Motion:
        history_frames = self._pipeline.checkpoint.lengths.history_frames
        before = self._sent or self._ahead or self._planned_piece()
        assert before, "a plan has frames"
        # A motion that has only begun is taken to have stood in its first pose.
        shown = before.frames if self._sent else 1
        self._sent = before[np.arange(shown - history_frames, shown).clip(0)]
        self._driver = self._driver or Driver(self._pipeline.denoiser, self._seed)
        if self._driving_inputs is None:
            self._driving_inputs = self._pipeline.inputs([self._plan()])[0], self._frame
        inputs, first = self._driving_inputs
        text = self._instructions.text_at(self._frame)
        piece = self._driver.clip(stick, text, self._sent, self._frame, inputs, self._frame - first, targets)
        self._began = self._frame
        self._timeline = ()
        return piece if self._opening.output.raw else with_arms_outside(piece, targets.goals(0, piece.frames))

    def _chasing_piece(self) -> Motion | None:
        if self._frame >= self._hurried_until or self._sent is None:
            return None
        aims = self._plan().constraints.aims
        of_course = (aims["joint"] == 0) & ~np.isnan(aims["position"][:, 0])
        if not of_course.any():
            return None
        stick = Stick.chasing(aims[of_course], self._sent.root_position[-1])
        return self._driven_piece(stick, Constraints(aims[~aims["of_path"]]))

    def _plan_anew(self) -> None:
        new = self._driven_piece(self._stick, Constraints()) if self._stick else self._chasing_piece()
        if new is None:
            self._follow_plan()
            new = self._planned_piece()
        assert new, "a plan has frames"
        self._ahead = handed_over(self._sent, self._ahead, new, raw=self._opening.output.raw) if self._sent else new
        self._is_outdated = False

    def _frames_until(self, due: int) -> Motion:
        """The next frames that the present plan still has a say in."""
        # Some frames are always in hand, for the next plan to fade in from.
        is_short = self._ahead is None or self._ahead.frames <= FADE_FRAMES
        if (self._is_outdated and self._frame == self._next_chance()) or (is_short and self._driver):
            self._plan_anew()
        elif is_short and (piece := self._planned_piece()):
            self._ahead = joined([self._ahead, piece]) if self._ahead else piece
        elif is_short:
            self._plan_anew()
        assert self._ahead
        last = min(due, self._next_chance()) if self._is_outdated else due
        count = max(min(last - self._frame, self._ahead.frames - FADE_FRAMES), 1)
        part = self._ahead[:count]
        self._ahead = self._ahead[count:] if self._ahead.frames > count else None
        self._frame += count
        history_frames = self._pipeline.checkpoint.lengths.history_frames
        self._sent = joined([self._sent, part] if self._sent else [part])[-history_frames:]
        self._note_home(part)
        return part

    def _note_home(self, given: Motion) -> None:
        """A dancer's home outlasts the plan in which the dance began."""
        is_free = self._instructions.music and self._goals.are_over(self._frame - self._began)
        self._home.note(self._playing() if is_free else None, lambda: transforms.placement_at(given, 0))

    def advance(self, playhead: float) -> Motion | None:
        """The frames that are due and were not yet given, if any."""
        if not (0 <= playhead <= self._frame / FPS + _LONGEST_STEP_SECONDS):
            raise OmniMotionError(
                f"playhead: must be from 0 to {_LONGEST_STEP_SECONDS} s past the last frame, not {playhead:g}"
            )
        due = math.floor((playhead + LEAD_SECONDS) * FPS + 1e-6) + 1
        given = []
        while self._frame < due:
            given.append(self._frames_until(due))
        if not (self._driver or self._is_outdated) and (self._ahead is None or self._ahead.frames < _RESERVE_FRAMES):
            self._begin_next()
        now = self._instructions
        script = Script(self._seed, now.speech, now.moods, now.prompted_moods)
        if not given or (ready := self._delivery.add(joined(given), self._ahead, script)) is None:
            return None
        misses, self._misses = tuple(self._misses), []
        return replace(ready, misses=misses) if misses else ready

    def foreseen(self) -> Motion | None:
        """The frames that would be given next if nothing changed, for a filter that looks ahead."""
        if not (self._sent and self._ahead):
            return None
        known = joined([self._sent, self._ahead[:FADE_FRAMES]])
        first = self._delivery.delivered_frames * FPS / self._fps - (self._frame - self._sent.frames)
        times = np.arange(first, known.frames - 1, FPS / self._fps)
        return replace(transforms.at_frames(known, times), fps=self._fps) if len(times) else None
