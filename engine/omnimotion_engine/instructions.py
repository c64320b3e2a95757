"""What is in force in a steered motion, and the plan that it makes from any frame on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from omnimotion_engine import faces, planning, requests
from omnimotion_engine.assets import Assets
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.audio import Cue
from omnimotion_motion.face import moods
from omnimotion_motion.face.moods import MoodSpan
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import ORIGIN
from omnimotion_proto.v1.request_pb2 import GenerateRequest

_HORIZON_FRAMES = planning.MAX_SECONDS * FPS


@dataclass(frozen=True)
class Instructions:
    """Times are on the motion's own clock."""

    request: GenerateRequest = field(default_factory=GenerateRequest)
    """Its reference and its goals."""
    prompts: tuple[tuple[str, int], ...] = ()
    """Each with the frame at which the next takes over. The last holds."""
    music: tuple[Cue, ...] = ()
    speech: tuple[Cue, ...] = ()
    moods: tuple[MoodSpan, ...] = ()
    prompted_moods: tuple[MoodSpan, ...] = ()

    def changed(self, change: GenerateRequest, clear: Sequence[str], frame: int, assets: Assets) -> "Instructions":
        """With a change that holds from this frame."""
        now = frame / FPS
        kept = GenerateRequest()
        kept.CopyFrom(self.request)
        for name in {*clear} & {"reference", "path", "targets"}:
            kept.ClearField(name)
        goals = GenerateRequest(path=change.path, targets=change.targets, reference=change.reference or None)
        prompts = () if {*clear} & {"text", "timeline"} else self.prompts
        prompted = self.prompted_moods if prompts else moods.succeeded(self.prompted_moods, (), now)
        if change.HasField("text") or change.timeline:
            words = GenerateRequest(timeline=change.timeline, text=change.text if change.HasField("text") else None)
            timeline = planning.plan(words).timeline
            ends = accumulate(segment.frames for segment in timeline)
            prompts = tuple((segment.text, frame + end) for segment, end in zip(timeline, ends, strict=True))
            prompted = moods.succeeded(self.prompted_moods, faces.prompted_moods(timeline, frame), now)
        asked = self.moods
        if change.moods or "moods" in clear:
            asked = moods.succeeded(asked, faces.asked_moods(change.moods), now)
        heard = {}
        music, speech = planning.cues(change, assets, None)
        for kind, given, playing in (("music", music, self.music), ("speech", speech, self.speech)):
            new = tuple(replace(cue, at=cue.at or now) for cue in given)
            heard[kind] = new or (() if kind in clear else playing)
        return Instructions(requests.overridden(kept, goals), prompts, heard["music"], heard["speech"], asked, prompted)

    def text_at(self, frame: int) -> str:
        return next((text for text, end in self.prompts if frame < end), self.prompts[-1][0] if self.prompts else "")

    def plan(self, opening: GenerateRequest, frame: int, sent: Motion | None, assets: Assets) -> Plan:
        """From this frame on, after the frames that were sent. ``opening`` is the motion's first request."""
        now = frame / FPS
        request = GenerateRequest(seconds=planning.MAX_SECONDS, text="wait")
        request.MergeFrom(self.request)
        request.output.rig = opening.output.rig
        for target in request.targets:
            if target.HasField("until") and 0 <= target.time <= target.until and now <= target.until:
                target.time = max(target.time, now)
                target.until -= now
        for goals in (request.path, request.targets):
            for number in reversed(range(len(goals))):
                if 0 <= goals[number].time < now:
                    del goals[number]
                elif goals[number].HasField("time"):
                    goals[number].time -= now
        if sent is None:
            request.start.CopyFrom(opening.start)
        else:
            request.start.motion = assets.name_for(sent, "the frames that were sent")
        plan = planning.plan(request, assets)
        if sent is not None:
            # A goal at this very moment must not move the start.
            anchors = dict.fromkeys(plan.constraints.anchors, ORIGIN)
            plan = replace(plan, constraints=replace(plan.constraints, anchors=anchors))
        music, speech = (tuple(replace(cue, at=cue.at - now) for cue in cues) for cues in (self.music, self.speech))
        if self.prompts or plan.constraints.aims.size or plan.reference is not None:
            timeline = planning.waiting_for_music(self._timeline(frame), music)
        else:
            timeline = planning.following(music, speech, _HORIZON_FRAMES)
        raw = opening.output.raw
        return replace(plan, timeline=tuple(timeline), music=music, speech=speech, raw=raw, with_face=False)

    def _timeline(self, frame: int) -> list[Segment]:
        timeline = []
        start = frame
        for text, end in self.prompts[:-1]:
            if start + planning.MIN_SECONDS * FPS <= end < frame + _HORIZON_FRAMES - FPS:
                timeline.append(Segment(text, end - start))
                start = end
        last = self.prompts[-1][0] if self.prompts else ""
        return [*timeline, Segment(last, frame + _HORIZON_FRAMES - start)]
