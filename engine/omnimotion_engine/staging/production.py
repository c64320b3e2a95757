"""From a stage's request to every character's motion."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.stages import Player, Staging
from omnimotion_engine import faces, finishing, planning
from omnimotion_engine.assets import Assets
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan
from omnimotion_engine.scenes import reading
from omnimotion_engine.staging import casting, contacts, courses, crowding, listening
from omnimotion_engine.staging.crowding import Walker
from omnimotion_engine.staging.duet import Duet
from omnimotion_engine.staging.listening import Regard
from omnimotion_engine.staging.meeting import Meeting, floor_for
from omnimotion_engine.staging.parts import Part
from omnimotion_motion import aims, looking, props, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.hands import PALMS
from omnimotion_motion.motion import Miss, Motion, joined
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, NAMES, REST
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest, TimelineEntry

OnProgress = Callable[[float, float], None]

_MOST_RETAKES = 3
_AFTER_A_MEETING_FRAMES = FPS
_MEETING_MARGIN_FRAMES = 10
_NOTICING_FRAMES = FPS
"""Partners look at each other from so long before they begin."""
_SAME_PLACE_METRES = 0.01


class Production:
    """A stage that has been checked and planned. That needs no model."""

    def __init__(self, request: StageRequest, assets: Assets) -> None:
        casting.check(request)
        self.seed = planning.seed_of(request)
        self._fps = request.output.fps if request.output.HasField("fps") else FPS
        self.scene = scene_of(request, assets)
        seconds = request.seconds if request.HasField("seconds") else None
        self._bookings = casting.bookings(request, self.scene)
        members = casting.placed(request, self.scene, self._bookings)
        self._parts = [Part(member, number, assets, self.scene, seconds) for number, member in enumerate(members)]

        self.plans: list[Plan] = []

        # Whoever picks up a prop must find it where another has left it, which may in turn change where it is put.
        found: list[dict[int, Thing]] = [{} for _ in members]
        for _ in range(sum(len(member.timeline) for member in members) + 1):
            self._direct(seconds, found)
            if self._props_agree(found):
                break
        places, headings = map(np.stack, zip(*map(courses.foreseen, self.plans), strict=True))
        self._check_room(places)
        self._asked = [plan.constraints for plan in self.plans]
        self.plans = self._diverted(self.plans, places, headings, ())

    def _direct(self, seconds: float | None, found: Sequence[dict[int, Thing]]) -> None:
        for part, own in zip(self._parts, found, strict=True):
            part.begin(own)
        self._meetings = [self._meeting(booking) for booking in self._bookings]
        natural = [part.natural_frames() for part in self._parts]
        natural += [booking.end + _AFTER_A_MEETING_FRAMES for booking in self._bookings]
        self.frames = round(seconds * FPS) if seconds else max(natural) or planning.DEFAULT_SECONDS * FPS
        casting.check_length(self.frames / FPS, len(self._parts))
        names = [part.name for part in self._parts]
        seeds = np.random.SeedSequence(self.seed).generate_state(len(names), np.uint64).tolist()
        self.plans = [
            part.plan(self.frames, seed, [name for name in names if name != part.name])
            for part, seed in zip(self._parts, seeds, strict=True)
        ]

    def _meeting(self, booking: casting.Booking) -> Meeting:
        whereabouts = []
        for part in self._parts:
            with part.blamed():
                whereabouts.append(part.itinerary.whereabouts(booking.first))
        first, second = (self._parts[member] for member in booking.who)
        duet = Duet(booking.action, (first.body, second.body))
        bystanders = [own.place for member, own in enumerate(whereabouts) if member not in booking.who]
        floor = floor_for(booking, duet, [whereabouts[member] for member in booking.who], bystanders, self.scene.things)
        meeting = Meeting(booking, duet.on(floor))
        first.meet(meeting, 0)
        second.meet(meeting, 1)
        return meeting

    def _props_agree(self, found: Sequence[dict[int, Thing]]) -> bool:
        """If someone looks for a prop where it no longer is, ``found`` is told where it is."""
        agree = True
        handlings = [(own, member) for member, part in enumerate(self._parts) for own in part.itinerary.handlings]
        handlings.sort(key=lambda pair: (pair[0].prop.name, pair[0].second))
        # In a hand-over, which takes no move of its own, the taker has the prop just before the giver lets go.
        handlings = [(own, member) for own, member in handlings if own.takes or own.frames[0] < own.frames[1]]
        for (earlier, last_holder), (own, member) in pairwise(handlings):
            if earlier.prop.name != own.prop.name or not own.takes or own.frames[0] == own.frames[1]:
                continue
            holder, part = self._parts[last_holder], self._parts[member]
            if earlier.takes:
                with part.blamed():
                    raise OmniMotionError(
                        f"timeline[{own.entry}].with: {holder.name} holds {own.prop.name!r} at {own.second:.1f} s"
                    )
            left = earlier.prop.scaled(holder.body.size)
            if quat.length(left.position - own.prop.position * part.body.size) > _SAME_PLACE_METRES:
                found[member][own.entry] = left
                agree = False
        return agree

    def _check_room(self, places: ndarray) -> None:
        """Refuse two who would overlap when neither can give way: as they start, or on one seat."""
        walkers = self._walkers(self.plans, places)
        for walker in walkers:
            walker.places[1:][~walker.bound[1:]] = np.nan
        for collision in crowding.collisions(walkers):
            first, second = self._parts[collision.first], self._parts[collision.second]
            if not collision.frame:
                raise OmniMotionError(f"{second.where}.start: {second.name} would start inside {first.name}")
            raise OmniMotionError(
                f"{second.where}: at {collision.frame / FPS:.1f} s, {second.name} would be inside {first.name}, "
                "and neither can give way; give each its own seat or place"
            )

    def _walkers(self, plans: Sequence[Plan], places: ndarray) -> list[Walker]:
        """From each one's (frames, 3) places at our size."""
        walkers = []
        for part, plan, own in zip(self._parts, plans, places, strict=True):
            partners = np.full(self.frames, -1)
            for booking, role in ((meeting.booking, role) for meeting, role in part.meetings):
                first = max(booking.first - _MEETING_MARGIN_FRAMES, 0)
                partners[first : booking.end + _MEETING_MARGIN_FRAMES] = booking.who[1 - role]
            size = part.body.size
            walkers.append(
                Walker(own * size, courses.levels(plan) * size, part.body.radius, courses.bound(plan), partners)
            )
        return walkers

    def _diverted(
        self, plans: Sequence[Plan], places: ndarray, headings: ndarray, regards: Sequence[Regard]
    ) -> list[Plan]:
        """Each plan that needs no change is the same object."""
        walkers = self._walkers(plans, places)
        offsets = crowding.detours(walkers, self.scene.things)
        on_stage = np.stack([walker.places for walker in walkers])
        turns = listening.turns(regards, on_stage, headings, np.stack([walker.bound for walker in walkers]))
        return [
            courses.diverted(plan, places[member], headings[member], offsets[member] / part.body.size, turns[member])
            for member, (part, plan) in enumerate(zip(self._parts, plans, strict=True))
        ]

    def check(self, pipeline: Pipeline) -> None:
        """Refuse what this model cannot make."""
        for part, plan in zip(self._parts, self.plans, strict=True):
            with part.blamed():
                pipeline.check(part.worded_for(plan, pipeline.checkpoint))

    def perform(self, pipeline: Pipeline, on_progress: OnProgress = lambda *_: None) -> Staging:
        """``on_progress`` is told how many seconds are made, of all the characters together, and of how many."""
        self.check(pipeline)
        plans = [part.worded_for(plan, pipeline.checkpoint) for part, plan in zip(self._parts, self.plans, strict=True)]
        motions = pipeline.run(plans, on_progress)
        whole = len(plans) * self.frames / FPS
        for retake in range(_MOST_RETAKES):
            places = np.stack([motion.root_position for motion in motions])
            headings = np.stack([transforms.headings(motion) for motion in motions])
            diverted = self._diverted(plans, places, headings, () if retake else self._listening(motions))
            if not (changed := [member for member, plan in enumerate(plans) if diverted[member] is not plan]):
                break
            plans = diverted
            retaken = pipeline.run([plans[member] for member in changed], lambda *_: on_progress(whole, whole))
            for member, motion in zip(changed, retaken, strict=True):
                motions[member] = motion
        return self._finished(plans, motions)

    def _listening(self, motions: Sequence[Motion]) -> list[Regard]:
        places = [motion.root_position * part.body.size for part, motion in zip(self._parts, motions, strict=True)]
        return listening.regards([part.speech for part in self._parts], np.stack(places))

    def _finished(self, plans: Sequence[Plan], motions: list[Motion]) -> Staging:
        overlays = self._overlays(plans, motions)
        plans = [
            replace(plan, constraints=replace(plan.constraints, overlay=overlay))
            for plan, overlay in zip(plans, overlays, strict=True)
        ]
        motions = [
            joined(list(finishing.overlaid(plan, [motion]))) for plan, motion in zip(plans, motions, strict=True)
        ]
        missed = []
        for meeting in self._meetings:
            first, second = meeting.booking.who
            (motions[first], motions[second]), gaps = contacts.closed(meeting, [motions[first], motions[second]])
            missed += gaps
        walkers = self._walkers(plans, np.stack([motion.root_position for motion in motions]))
        for collision in (*crowding.collisions(walkers), *crowding.squeezes(walkers, self.scene.things)):
            goal = f"room for {self._parts[collision.first].name} to pass {self._parts[collision.second].name}"
            missed.append(Miss(goal, "pelvis", collision.frame / FPS, collision.metres, 0.0))

        cast = []
        for member, (part, plan, motion) in enumerate(zip(self._parts, plans, motions, strict=True)):
            own = self._own_misses(member, motion)
            if part.body.rig:
                own = part.body.rig.with_missed_gazes(own, motion)
            missed += [replace(miss, goal=f"{part.where}.{miss.goal}") for miss in own]
            (acted,) = faces.acted(plan, [motion])
            cast.append(Player(part.name, transforms.resample(replace(acted, misses=own), self._fps), part.body.rig))
        return Staging(tuple(cast), self.scene, self.seed, tuple(missed))

    def _own_misses(self, member: int, motion: Motion) -> tuple[Miss, ...]:
        """Of the goals as they were asked for, before any gave way. Those of a paired action are only a means."""
        asked = self._asked[member].aims
        asked = asked[asked["field"] != contacts.FIELD.encode()]
        judged = {(aims.field_of(aim), NAMES[aim["joint"]]) for aim in asked}
        others = [
            miss
            for miss in motion.misses
            if not (miss.goal.startswith(contacts.FIELD) or (miss.goal, miss.joint) in judged)
        ]
        if not len(asked):
            return tuple(others)
        body = self._parts[member].body
        rotations, positions = body.pose(motion)
        palms = body.rig.humanoid.palms if body.rig else PALMS
        pose = rotations, positions / body.size
        return (*aims.misses(asked, 0, pose, transforms.headings(motion), body.size, palms), *others)

    def _overlays(self, plans: Sequence[Plan], motions: Sequence[Motion]) -> list[Overlay]:
        """With the gazes at other characters. Whatever a character is asked to look at comes before those."""
        eyes = [_eyes(part, motion) for part, motion in zip(self._parts, motions, strict=True)]
        held = [
            {name: track.scaled(part.body.size) for name, track in replace(motion, holds=holds).props.items()}
            for part, motion, holds in zip(
                self._parts, motions, (plan.constraints.overlay.holds for plan in plans), strict=True
            )
        ]
        moved = {name: track.centres for name, track in props.shared(held).items()}
        regards = self._listening(motions)
        for booking in self._bookings:
            first = max(booking.first - _NOTICING_FRAMES, 0)
            regards += [Regard(who, at, first, booking.end) for who, at in (booking.who, booking.who[::-1])]
        overlays = []
        for member, part in enumerate(self._parts):
            gazes = [listening.gaze(own, eyes, part.body.size) for own in regards if own.who == member]
            seen_by_name = {other.name: own for other, own in zip(self._parts, eyes, strict=True) if other is not part}
            seen_by_name |= {name: centres for name, centres in moved.items() if name not in held[member]}
            overlays.append(Overlay(tuple(gazes)) + part.overlay(seen_by_name))
        return overlays


def scene_of(request: StageRequest, assets: Assets) -> Scene:
    """A file's node that is handed over is a prop, as one that a timeline holds is."""
    passed = [TimelineEntry(**{"with": getattr(entry, "with")}) for entry in request.together]
    return reading.scene_of(request.scene, assets, [*request.cast, GenerateRequest(timeline=passed)])


def _eyes(part: Part, motion: Motion) -> ndarray:
    """(frames, 3), in metres. A rig's are as much higher or lower than ours as its head is."""
    size = part.body.size
    taller = part.body.rest[JOINT["head"], 1] - REST[JOINT["head"], 1] * size
    return looking.eye_place(*motion.world_pose(BODY_JOINT_COUNT)) * size + taller * quat.Y
