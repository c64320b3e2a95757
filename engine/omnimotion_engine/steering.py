"""A motion with no end, which is planned again from its last frame whenever something changes."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from itertools import accumulate

from omnimotion_characters.formats.limits import check_fps
from omnimotion_engine import faces, planning, requests
from omnimotion_engine.assets import Assets
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.finishing import Delivery
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.audio import Cue
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import moods
from omnimotion_motion.face.acting import Actor, Script
from omnimotion_motion.face.moods import MoodSpan
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import ORIGIN
from omnimotion_proto.v1.request_pb2 import GenerateRequest

LEAD_SECONDS = 0.2
CHANGEABLE = ("text", "music", "speech", "reference", "path", "targets", "moods")
_LONGEST_STEP_SECONDS = 10
_MOST_FPS = 240
"""Together these keep a reply under 4 MiB."""
_RESERVE_FRAMES = 60
"""With fewer than this made and not yet sent, the next clip is begun."""
_HORIZON_FRAMES = planning.MAX_SECONDS * FPS


@dataclass(frozen=True)
class _Instructions:
    """What is in force, on the motion's own clock."""

    request: GenerateRequest = field(default_factory=GenerateRequest)
    """Its reference and its goals."""
    prompts: tuple[tuple[str, int], ...] = ()
    """Each with the frame at which the next takes over. The last holds."""
    music: tuple[Cue, ...] = ()
    speech: tuple[Cue, ...] = ()
    moods: tuple[MoodSpan, ...] = ()
    prompted_moods: tuple[MoodSpan, ...] = ()


def _next_piece(pieces: Iterator[Motion]) -> Motion | None:
    return next(pieces, None)


class Steering:
    def __init__(self, pipeline: Pipeline, request: GenerateRequest, assets: Assets) -> None:
        output = request.output
        self._pipeline = pipeline
        self.assets = assets
        if request.keep or request.HasField("edit") or request.loop or output.in_place:
            raise OmniMotionError("a steered motion takes no keep, edit, loop or output.in_place")
        check_fps(fps := output.fps if output.HasField("fps") else FPS)
        if fps > _MOST_FPS:
            raise OmniMotionError(f"output.fps: a steered motion has at most {_MOST_FPS}, not {fps:g}")
        self._seed = planning.seed_of(request)
        self._delivery = Delivery(Plan((Segment("", 2**62),), self._seed, fps=fps))
        self._actor = Actor()
        self._first = request
        self._instructions = _Instructions()
        self._frame = 0
        self._changes = 0
        self._timeline: tuple[Segment, ...] = ()
        self._began = 0
        self._sent: Motion | None = None
        self._ahead: list[Motion] = []
        self._coming: Future[Motion | None] | None = None
        self._maker = ThreadPoolExecutor(1)
        self._follow(self._changed(request, ()))

    def close(self) -> None:
        self._maker.shutdown(wait=False, cancel_futures=True)

    def change(self, change: GenerateRequest, clear: Sequence[str] = ()) -> float:
        """Return the second from which it holds. If it is refused, the motion goes on as before."""
        for name in [*clear, *(changed.name for changed, _ in change.ListFields())]:
            if name not in (*CHANGEABLE, "timeline"):
                raise OmniMotionError(f"{requests.shown(name)} cannot change; there are {', '.join(CHANGEABLE)}")
        self.assets.forget_files()
        self._follow(self._changed(change, clear))
        return self._frame / FPS

    def _changed(self, change: GenerateRequest, clear: Sequence[str]) -> _Instructions:
        old = self._instructions
        kept = GenerateRequest()
        now = self._frame / FPS
        kept.CopyFrom(old.request)
        for name in {*clear} & {"reference", "path", "targets"}:
            kept.ClearField(name)
        goals = GenerateRequest(path=change.path, targets=change.targets, reference=change.reference or None)
        prompts = () if {*clear} & {"text", "timeline"} else old.prompts
        prompted = old.prompted_moods if prompts else moods.succeeded(old.prompted_moods, (), now)
        if change.HasField("text") or change.timeline:
            words = GenerateRequest(timeline=change.timeline, text=change.text if change.HasField("text") else None)
            timeline = planning.plan(words).timeline
            ends = accumulate(segment.frames for segment in timeline)
            prompts = tuple((segment.text, self._frame + end) for segment, end in zip(timeline, ends, strict=True))
            prompted = moods.succeeded(old.prompted_moods, faces.prompted_moods(timeline, self._frame), now)
        asked = old.moods
        if change.moods or "moods" in clear:
            asked = moods.succeeded(asked, faces.asked_moods(change.moods), now)
        heard = {}
        music, speech = planning.cues(change, self.assets, None)
        for kind, given, playing in (("music", music, old.music), ("speech", speech, old.speech)):
            new = tuple(replace(cue, at=cue.at or now) for cue in given)
            heard[kind] = new or (() if kind in clear else playing)
        return _Instructions(
            requests.overridden(kept, goals), prompts, heard["music"], heard["speech"], asked, prompted
        )

    def _plan(self, instructions: _Instructions) -> Plan:
        now = self._frame / FPS
        request = GenerateRequest(seconds=planning.MAX_SECONDS, text="wait")
        request.MergeFrom(instructions.request)
        request.output.rig = self._first.output.rig
        for goals in (request.path, request.targets):
            for number in reversed(range(len(goals))):
                if 0 <= goals[number].time < now:
                    del goals[number]
                elif goals[number].HasField("time"):
                    goals[number].time -= now
        if self._sent is None:
            request.start.CopyFrom(self._first.start)
        else:
            request.start.motion = self.assets.name_for(self._sent, "the frames that were sent")
        plan = planning.plan(request, self.assets)
        if self._sent is not None:
            # A goal at this very moment must not move the start.
            plan = replace(
                plan, constraints=replace(plan.constraints, anchors=dict.fromkeys(plan.constraints.anchors, ORIGIN))
            )
        music, speech = (
            tuple(replace(cue, at=cue.at - now) for cue in cues) for cues in (instructions.music, instructions.speech)
        )
        timeline = []
        start = self._frame
        for text, end in instructions.prompts[:-1]:
            if start + planning.MIN_SECONDS * FPS <= end < self._frame + _HORIZON_FRAMES - FPS:
                timeline.append(Segment(text, end - start))
                start = end
        last = instructions.prompts[-1][0] if instructions.prompts else ""
        timeline.append(Segment(last, self._frame + _HORIZON_FRAMES - start))
        if not (instructions.prompts or plan.constraints.aims.size or plan.reference is not None):
            timeline = planning.following(music, speech, _HORIZON_FRAMES)
        else:
            timeline = planning.waiting_for_music(timeline, music)
        plan = replace(plan, timeline=tuple(timeline), carries_on=timeline[0].text == self._playing())
        seed = (self._seed + self._changes) % 2**64
        return replace(plan, seed=seed, music=music, speech=speech, raw=self._first.output.raw, with_face=False)

    def _playing(self) -> str | None:
        """The prompt of the last frame that was given."""
        ends = accumulate(segment.frames for segment in self._timeline)
        into = self._frame - self._began
        return next((segment.text for segment, end in zip(self._timeline, ends, strict=True) if 0 < into <= end), None)

    def _follow(self, instructions: _Instructions) -> None:
        plan = self._plan(instructions)
        self._pieces: Iterator[Motion] = self._pipeline.stream(plan)
        self._instructions = instructions
        self._ahead = []
        self._coming = None
        self._began = self._frame
        self._timeline = plan.timeline
        self._changes = self._changes + 1

    def _begin_next(self) -> "Future[Motion | None]":
        # The thread works on behalf of whoever asked, and so inherits a server's deadline and cancellation.
        self._coming = self._coming or self._maker.submit(copy_context().run, _next_piece, self._pieces)
        return self._coming

    def advance(self, playhead: float) -> Motion | None:
        """The frames that are due and were not yet given, if any."""
        if not (0 <= playhead <= self._frame / FPS + _LONGEST_STEP_SECONDS):
            raise OmniMotionError(
                f"playhead: must be from 0 to {_LONGEST_STEP_SECONDS} s past the last frame, not {playhead:g}"
            )
        due = math.floor((playhead + LEAD_SECONDS) * FPS + 1e-6) + 1
        given = []
        misses = []
        while self._frame < due:
            if not self._ahead:
                piece = self._begin_next().result()
                self._coming = None
                if piece is None:
                    self._follow(self._instructions)
                    continue
                self._ahead = [piece]
                misses += [replace(miss, time=miss.time + self._began / FPS) for miss in piece.misses]
            part = self._ahead[0][: due - self._frame]
            rest = self._ahead[0][due - self._frame :]
            self._ahead = [rest] if rest.frames else []
            self._frame = self._frame + part.frames
            self._sent = joined([self._sent, part] if self._sent else [part])[
                -self._pipeline.checkpoint.lengths.history_frames :
            ]
            self._sent = replace(self._sent, misses=())
            given.append(part)
        if sum(piece.frames for piece in self._ahead) < _RESERVE_FRAMES:
            self._begin_next()
        ready = self._delivery.add(joined(given), Constraints()) if given else None
        return ready and replace(self._with_face(ready), misses=tuple(misses))

    def _with_face(self, frames: Motion) -> Motion:
        now = self._instructions
        script = Script(self._seed, now.speech, now.moods, now.prompted_moods)
        return faces.act(self._actor, frames, script, Constraints())
