"""One character's part: from its request and its meetings to its plan."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy import ndarray

from omnimotion_engine import attention, planning, spatial
from omnimotion_engine.assets import Assets
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.scenes import handling, paces
from omnimotion_engine.scenes.setting import check_speed, raised
from omnimotion_engine.staging import contacts
from omnimotion_engine.staging.attending import Attendant
from omnimotion_engine.staging.casting import MOST_SECONDS
from omnimotion_engine.staging.itinerary import Step
from omnimotion_engine.staging.meeting import Meeting
from omnimotion_engine.staging.physique import MANNEQUIN, Physique
from omnimotion_motion import aims, hands
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.moods import USUAL_STRENGTH, MoodSpan
from omnimotion_motion.hands import HeldShape
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest, TimelineEntry

_SHAPING_SECONDS = 0.2


class Part:
    """Its request is in the stage's metres, and its plan is at our own size."""

    def __init__(
        self, request: GenerateRequest, number: int, assets: Assets, scene: Scene, seconds: float | None
    ) -> None:
        """``seconds`` is the stage's length, if it has been given one."""
        self.name = request.name
        self.where = f"cast[{number}]"
        self._request = request
        self._assets = assets
        self._stage_seconds = seconds
        with self.blamed():
            planning.check_form(request)
            handling.check(request)
            self.body = Physique(assets.rig(request.output.rig)) if request.output.rig else MANNEQUIN
            check_speed(request, self.body.size)
            self._scene = scene.scaled(1 / self.body.size)
            self._music, self.speech = planning.cues(request, assets, seconds)
            self._heard_frames = max((end for _, end in planning.audio_spans(self._music, self.speech)), default=0)
            self._steps = self._own_steps()
            self._asked, self._start = spatial.constraints(request, assets, MOST_SECONDS * FPS, self.body.rig)
        self.meetings: list[tuple[Meeting, int]] = []
        """Each with its role."""

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """An error says whose part it is in."""
        try:
            yield
        except OmniMotionError as error:
            is_of_stage = str(error).startswith("together[")
            message = f"{error} (for {self.name})" if is_of_stage else f"{self.where} ({self.name}): {error}"
            raise type(error)(message) from error

    def _own_steps(self) -> list[Step]:
        request = self._request
        if not (request.timeline or request.HasField("text")):
            if self._heard_frames and not planning.shows_the_action(request):
                segments = planning.following(self._music, self.speech, self._heard_frames)
                return [Step(0, TimelineEntry(), segment.text, segment.frames) for segment in segments]
            return [Step(0, TimelineEntry(), "" if planning.shows_the_action(request) else paces.STANDING, None)]
        texts = planning.prompts(request)
        given = planning.given_seconds(request)
        if request.HasField("seconds") and (None not in given or len(given) == 1):
            given = list(planning.lengths_of(request, None, 0))
        ends = np.rint(np.cumsum([0, *(seconds or 0 for seconds in given)]) * FPS).astype(int)
        entries = request.timeline or [TimelineEntry()]
        return [
            Step(number, entry, text, frames or None)
            for number, (entry, text, frames) in enumerate(zip(entries, texts, np.diff(ends).tolist(), strict=True))
        ]

    def begin(self, found: Mapping[int, Thing]) -> None:
        """Begin its itinerary, or begin again. ``found`` has the props that others have moved, by their entries."""
        request = self._request
        size = self.body.size
        is_placed = request.start.position or request.start.HasField("motion") or self._asked.goals(0, 1).placed[0, 0]
        start = raised(request, self._asked, self._start, size)
        speed = request.speed / size if request.HasField("speed") else None
        self.itinerary = Attendant(self._scene, size, start, bool(is_placed), self._asked.aims, speed)
        self.meetings = []
        seconds = request.seconds if request.HasField("seconds") else self._stage_seconds
        props = {entry: prop.scaled(1 / size) for entry, prop in found.items()}
        with self.blamed():
            self.itinerary.begin(self._steps, props, None if seconds is None else round(seconds * FPS))

    def meet(self, meeting: Meeting, role: int) -> None:
        with self.blamed():
            self.itinerary.meet(meeting, role)
        self.meetings.append((meeting, role))

    def natural_frames(self) -> int:
        """After its last meeting: how long the stage must be for its timeline, its sounds and its goals."""
        with self.blamed():
            last_goal = math.ceil(spatial.last_second(self._request) * FPS)
            return max(self.itinerary.go_on(), self._heard_frames, last_goal)

    def plan(self, frames: int, seed: int, others: Sequence[str]) -> Plan:
        """Its overlay and its face are left for when the others have been made too."""
        plain = GenerateRequest(seed=seed)
        plain.MergeFrom(self._request)
        for name in ("timeline", "speed", "look", "hands"):
            plain.ClearField(name)
        plain.text = paces.STANDING
        plain.seconds = frames / FPS
        with self.blamed():
            plan = planning.plan(plain, self._assets)
            self.itinerary.end_at(frames)
            self._check_free(plan)
            hand_aims, handled = self.itinerary.goals()
            self._overlay = handled + Overlay(shapes=tuple(self._shapes()))
            self._frames = frames
            self._check_looks(others)
            overlay = self.overlay(dict.fromkeys(others, np.zeros(3)))
        # Where another's face is, only the finished motions can tell.
        at_things = [gaze for gaze in overlay.gazes if gaze.points.any()]
        paired = [
            contacts.aims_of(each.duet.first_goals(role, _full_hands(handled, each)), each.booking, self.body.size)
            for each, role in self.meetings
        ]
        own_aims = aims.merged(plan.constraints.aims, hand_aims, *paired)
        return replace(
            plan,
            timeline=tuple(planning.waiting_for_music(self.itinerary.draft.segments, plan.music)),
            constraints=replace(plan.constraints, aims=own_aims, overlay=replace(overlay, gazes=tuple(at_things))),
            start=self.itinerary.start,
            scene=self._scene,
            blocking=self.itinerary.draft.blocking(),
            moods=(*self._moods(plan.moods), *plan.moods),
            with_overlay=False,
            with_face=False,
        )

    def _check_free(self, plan: Plan) -> None:
        """Refuse goals of its own for a time at which it is doing something with another."""
        for booking in (meeting.booking for meeting, _ in self.meetings):
            fields = [aims.field_of(aim) for aim in aims.between(plan.constraints.aims, booking.first, booking.end)[:1]]
            kept = plan.constraints.kept
            fields += ["keep" for span in kept if span.frame < booking.end and booking.first < span.frame + span.frames]
            if fields:
                span = f"from {booking.first / FPS:.3g} to {booking.end / FPS:.3g} s"
                raise OmniMotionError(f"{fields[0]}: the body is busy with {booking.where} {span}")

    def _check_looks(self, others: Sequence[str]) -> None:
        known = {*others, *(thing.name for thing in self._scene)}
        for number, look in enumerate(self._request.look):
            if look.HasField("at") and look.at not in known and (look.at == self.name or not self._scene):
                raise OmniMotionError(f"look[{number}].at: there is no other character or thing {look.at[:100]!r}")

    def overlay(self, seen: Mapping[str, ndarray]) -> Overlay:
        """``seen`` has the (frames, 3) places of other characters' eyes and of the props that they move, in metres."""
        own_size = {name: places / self.body.size for name, places in seen.items()}
        return self._overlay + attention.overlay(self._request, self._frames, self._scene, self.body.size, own_size)

    def _shapes(self) -> Iterator[HeldShape]:
        for meeting, role in self.meetings:
            began = meeting.booking.first / FPS
            for side in SIDES:
                keys = meeting.duet.action.roles[role].hand(side)
                for before, key in zip([None, *keys], keys, strict=False):
                    if key.shape and (before is None or before.shape != key.shape):
                        fingers = hands.rotations(key.shape, side)
                        yield HeldShape(began + key.t, began + keys[-1].t, side, fingers, _SHAPING_SECONDS)

    def _moods(self, asked: Sequence[MoodSpan]) -> Iterator[MoodSpan]:
        """Those of its paired actions, unless the request has its own for that time."""
        for meeting, role in self.meetings:
            if mood := meeting.duet.action.roles[role].mood:
                start, end = meeting.booking.first / FPS + mood[0], meeting.booking.end / FPS
                if not any(span.time < end and start < span.until for span in asked):
                    yield MoodSpan(mood[1], start, end, USUAL_STRENGTH)

    def worded_for(self, plan: Plan, model: Checkpoint) -> Plan:
        """A model that has not learned its side of a paired action would do some other, so it is told less."""
        known = {action.name for action in model.vocabulary.actions} if model.vocabulary else set()
        plainer = {
            meeting.booking.first + round(prompt.t * FPS): prompt.otherwise
            for meeting, role in self.meetings
            for prompt in meeting.duet.action.roles[role].prompts
            if prompt.action and prompt.action not in known
        }
        firsts = accumulate((segment.frames for segment in plan.timeline), initial=0)
        timeline: list[Segment] = []
        for segment, first in zip(plan.timeline, firsts, strict=False):
            text = plainer.get(first, segment.text)
            # Each segment takes a clip of its own, and waits that follow each other need only one.
            waited = timeline.pop().frames if timeline and timeline[-1].text == text == paces.STANDING else 0
            timeline.append(Segment(text, waited + segment.frames))
        return replace(plan, timeline=tuple(timeline))


def _full_hands(handled: Overlay, meeting: Meeting) -> set[str]:
    seconds = np.array([meeting.booking.first, meeting.booking.end]) / FPS
    return {grip.side for hold in handled.holds if hold.is_near(seconds, 0) for grip in hold.grips}
