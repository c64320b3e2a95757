"""The clip loop: one plan's way through the model, a clip at a time."""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.body.mesh import sitter
from omnimotion_engine.clip_inputs import ClipInputs
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.constraints import within_reach
from omnimotion_engine.finishing import Delivery, clean_up, eased_into, reached_again
from omnimotion_engine.homing import Home
from omnimotion_engine.pacing import Pacing, walked
from omnimotion_engine.plan import Piece, Plan
from omnimotion_motion import clearing, features, feet, ground, kinematics, reaching, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss, Motion, joined
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.own_body import with_arms_outside
from omnimotion_motion.skeleton import REST
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

Sample = Callable[[ClipRequest], ndarray]
"""Asks the denoiser for one clip, and waits for its features."""

_SETTLED_FRAMES = 2
"""Clean-up leaves the first frames of a history where they are, so that a clip starts where the last one was."""
_FLYING = re.compile(r"\b(fl(y|ies|ying)|hover|float|levitat)", re.IGNORECASE)
_cleaning = threading.Lock()
"""A busy server's threads queue here. Queuing for Python's own lock, they would hold up the one that takes calls."""


class Performance:
    def __init__(self, plan: Plan, inputs: ClipInputs, sample: Sample) -> None:
        self._plan = plan
        self._inputs = inputs
        self._sample = sample
        self._lengths = inputs.checkpoint.lengths
        self._constraints = plan.directed_constraints
        self._pacing = Pacing(plan, inputs, sample)
        self._lowering = 0.0
        self._home = Home(inputs.checkpoint, inputs.text, plan.home)

    def frames(self) -> Iterator[Motion]:
        """The motion, in stretches, as they become final."""
        plan = self._plan
        overlap = self._lengths.history_frames
        delivery = Delivery(plan)
        misses: list[Miss] = []
        before = self._constraints.lead_in(overlap)
        for number, piece in enumerate(plan.pieces(self._lengths)):
            first = piece.start if before is None else piece.start - overlap
            clip = self._make_clip(piece, number, first, before)[: piece.end - first]
            if before is None:
                before = clip
            else:
                if number:
                    clip = transforms.cross_faded(before[-overlap:], clip)
                before = joined([before[-self._lengths.clip_frames : -overlap], clip])

            # A lead-in is no part of the motion, and the last frames wait for the next clip, which begins with them.
            finished = clip[max(-first, 0) : None if piece.end == plan.frames else -overlap]
            if not finished.frames:
                continue
            misses += plan.constraints.misses(finished, max(first, 0))
            misses += plan.blocking.misses(finished, max(first, 0))
            if (ready := delivery.add(finished, self._constraints)) is not None:
                yield replace(ready, misses=tuple(misses), scene=Scene() if plan.in_place else plan.scene)
                misses = []

    def _make_clip(self, piece: Piece, number: int, first: int, before: Motion | None) -> Motion:
        """The clip from frame ``first`` on, in world space. It begins with the last frames of ``before``."""
        plan = self._plan
        place = plan.start if before is None else transforms.placement_at(before, -self._lengths.history_frames)
        # A model knows one floor, so the clip's own frame stands on the lowest ground that it has.
        rise = plan.blocking.level(first, piece.end) * quat.Y
        place = replace(place, shift=place.shift * GROUND + rise)
        request = self._request(
            piece, number, first, before and replace(before, root_position=before.root_position - rise)
        )

        if self._constraints.floats(first, first + request.frames):
            # A kept span with no place of its own goes where a first attempt at the clip gets to.
            sketch = features.decode(self._sample(self._with_goals(request, first, place)[0]))
            self._constraints = self._constraints.anchored(place.apply(sketch), first)

        request, goals = self._with_goals(request, first, place)
        # What comes after the motion's end should not pull at it.
        shown_frames = min(piece.made_end, plan.frames) - first
        goals = goals[:shown_frames] if goals else None
        if goals and goals.kept.all():
            return place.apply(feet.with_contacts(Motion.of(goals.poses, goals.positions[:, 0])))

        def finished(sampled: ndarray) -> Motion:
            with _cleaning:
                clip = features.decode(sampled)[:shown_frames]
                if plan.raw:
                    return place.apply(reaching.with_kept(clip, goals) if goals else clip)
                clip = self._from_the_floor(clip, piece, goals, is_first=before is None)
                if before is not None:
                    clip = eased_into(clip, self._lengths.history_frames)
                clip = place.apply(clean_up(clip, goals, 0 if before is None else _SETTLED_FRAMES))
                return self._among_things(clip[:kept], first, piece, before) if plan.scene else clip

        kept = piece.end - first
        is_free = plan.music and self._constraints.are_over(piece.start)
        self._home.note(
            piece.text if is_free else None, lambda: transforms.placement_at(before, -1) if before else place
        )
        if self._home.place and "music" in request.conditions and self._home.holds(piece.text):
            encoders = self._inputs.encoders
            return self._home.danced(
                request, goals, piece.text, place, kept, encoders, lambda led: finished(self._sample(led))
            )
        return finished(walked(request, piece.text, self._inputs, self._sample, kept))

    def _from_the_floor(self, clip: Motion, piece: Piece, goals: Goals | None, *, is_first: bool) -> Motion:
        """A first prompt that starts on something that is not there is lowered, for as long as it lasts."""
        if is_first and not _FLYING.search(piece.text):
            self._lowering = ground.opening_height(clip)
        has_heights = goals is not None and np.isfinite(goals.positions[..., 1]).any()
        if has_heights or not (is_first or piece.continues):
            self._lowering = 0.0
        if not self._lowering:
            return clip
        return ground.lowered(clip, self._lowering, 0 if is_first else ground.opening_height(clip))

    def _among_things(self, clip: Motion, first: int, piece: Piece, before: Motion | None) -> Motion:
        rotations = kinematics.to_world(clip.local_rotations)
        clearing.clear_feet(rotations, clip.root_position, sitter(), self._plan.scene, feet.are_down(clip))
        clip = clip.posed(kinematics.to_local(rotations), clip.root_position)
        clip = self._plan.blocking.fitted(clip, first, piece.start, before)
        asked = replace(self._constraints, aims=self._plan.constraints.aims, overlay=Overlay())
        goals = asked.goals(first, first + clip.frames)
        if len(asked.aims):
            clip = reached_again(clip, goals)
        if self._plan.blocking.sittings:
            clip = with_arms_outside(clip, goals)
        seconds = (first + np.arange(clip.frames)) / FPS
        freedom = np.stack([self._plan.constraints.freedom(seconds, joints) for joints in clearing.ARMS], 1)
        rotations = kinematics.to_world(clip.local_rotations)
        clearing.clear_hands(rotations, clip.root_position, REST, self._plan.scene, freedom)
        return clip.posed(kinematics.to_local(rotations), clip.root_position)

    def _request(self, piece: Piece, number: int, first: int, before: Motion | None) -> ClipRequest:
        """With every condition but control."""
        frames = self._lengths.whole_tokens(piece.made_end - first)
        conditions = self._inputs.conditions(first, frames)
        guided = ("text", *conditions)
        text = self._inputs.text(piece.text)
        request = ClipRequest(frames, (self._plan.seed, number), text, None, conditions, guided)
        if before is None:
            return request
        past = features.encode(before)
        if piece.continues and "reference" not in conditions and "reference" in self._inputs.checkpoint.conditions:
            # As a reference that is not guided, the last clip keeps the style of a long prompt from drifting.
            conditions["reference"] = self._inputs.encoders.encode("reference", past[-self._lengths.clip_frames :])
        same_prompt = piece.continues if number else self._plan.carries_on
        history = past[-self._lengths.history_frames :]
        return replace(request, history=history, conditions=conditions, new_prompt=not same_prompt)

    def _with_goals(self, request: ClipRequest, first: int, place: Placement) -> tuple[ClipRequest, Goals | None]:
        """The request with the control condition, and the goals of its frames, in the clip's own frame."""
        if not self._constraints:
            return request, None
        history_frames = 0 if request.history is None else len(request.history)
        world_goals = self._constraints.goals(first, first + request.frames)
        goals = within_reach(world_goals.moved(place.inverse()), history_frames)
        goals = replace(goals, onward=self._pacing.onward(self._constraints, goals, first, place))
        new_goals = goals.after(history_frames)
        if not new_goals:
            return request, goals
        conditions = {**request.conditions, "control": self._inputs.encoders.encode("control", new_goals)}
        return replace(request, conditions=conditions, goals=goals if new_goals.binding else None), goals
