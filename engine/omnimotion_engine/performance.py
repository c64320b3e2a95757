"""One plan's way through the model: what each clip is asked for, and how it joins the one before."""

import threading
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest, Encoding
from omnimotion_engine.control import within_reach
from omnimotion_engine.finishing import Delivery, clean_up
from omnimotion_engine.plan import Piece, Plan
from omnimotion_motion import features, feet, reaching, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import SPEECH_SAMPLES
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss, Motion, joined
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_SETTLED_FRAMES = 2
_ARMS_LENGTH = 0.35
_FASTEST = 5 / FPS
_cleaning = threading.Lock()
"""A busy server's threads queue here. Queuing for Python's own lock, they would hold up the one that takes calls."""
Steps = Generator[ClipRequest | Motion, Any, None]
"""Yields requests, to be sent their clips, and the motion's frames as they become final."""


class Performance:
    def __init__(
        self,
        plan: Plan,
        texts: Mapping[str, ndarray],
        music: Sequence[ndarray],
        encoders: Encoding,
        checkpoint: Checkpoint,
    ) -> None:
        """If the model takes a reference, a clip is the reference of the next with the same prompt."""
        self._plan, self._texts, self._encoders, self._takes_reference = (
            plan,
            texts,
            encoders,
            "reference" in checkpoint.conditions,
        )
        self._lengths = checkpoint.lengths
        self._control, self._paces = plan.control, dict[str, float]()
        self._reference = None if plan.reference is None else encoders.encode("reference", plan.reference)
        self._music = [(round(cue.at * FPS), rows) for cue, rows in zip(plan.music, music, strict=True)]

    def steps(self) -> Steps:
        plan, delivery, misses = self._plan, Delivery(self._plan), list[Miss]()
        lead_in = [span for span in self._control.kept if span.frame < 0]
        before = (
            self._control.anchors[lead_in[0].group].apply(lead_in[0].posed(-self._lengths.history_frames, 0))
            if lead_in
            else None
        )
        for number, piece in enumerate(plan.pieces(self._lengths)):
            first = piece.start - (0 if before is None else self._lengths.history_frames)
            clip = (yield from self._clip(piece, number, before))[: piece.end - first]
            if before is not None and number:
                clip = joined(
                    [
                        _cross_faded(before[-self._lengths.history_frames :], clip[: self._lengths.history_frames]),
                        clip[self._lengths.history_frames :],
                    ]
                )
            before = (
                clip
                if before is None
                else joined([before[-self._lengths.clip_frames : -self._lengths.history_frames], clip])
            )
            # The last frames wait for the next clip, which begins with them.
            done = clip[max(-first, 0) : None if piece.end == plan.frames else -self._lengths.history_frames]
            misses += self._control.misses(done, max(first, 0)) if done.frames else ()
            if (ready := delivery.add(done, self._control) if done.frames else None) is not None:
                yield replace(ready, misses=tuple(misses))
                misses = []

    def _clip(self, piece: Piece, number: int, before: Motion | None) -> Generator[ClipRequest, ndarray, Motion]:
        plan, first, place, history = self._plan, piece.start, self._plan.start, None
        conditions = {} if self._reference is None else {"reference": self._reference}
        if before is not None:
            first, place = (
                first - self._lengths.history_frames,
                transforms.placement_at(before, -self._lengths.history_frames),
            )
            past = features.encode(before)
            history = past[-self._lengths.history_frames :]
        frames = self._lengths.whole_tokens(piece.made_end - first)
        conditions |= self._heard(first, frames)
        goes_on = piece.continues if number else plan.carries_on
        guided = ("text", *conditions)
        if before is not None and piece.continues and self._takes_reference and self._reference is None:
            conditions["reference"] = self._encoders.encode("reference", past[-self._lengths.clip_frames :])
        request = ClipRequest(
            frames,
            (plan.seed, number),
            self._texts.get(piece.text),
            history,
            conditions,
            guided,
            new_prompt=before is not None and not goes_on,
        )
        # What comes after the motion's end should not pull at it.
        shown = min(piece.made_end, plan.frames) - first
        if self._control.floats(first, first + frames):
            sketch = yield (yield from self._controlled(request, first, place))[0]
            self._control = self._control.anchored(place.apply(features.decode(sketch)), first)
        request, goals = yield from self._controlled(request, first, place)
        goals = goals[:shown] if goals else None
        if goals and goals.kept.all():
            return place.apply(feet.with_contacts(Motion.of(goals.poses, goals.positions[:, 0])))
        sampled = yield request
        with _cleaning:
            clip = features.decode(sampled)[:shown]
            if plan.raw:
                return place.apply(reaching.with_kept(clip, goals) if goals else clip)
            return place.apply(clean_up(clip, goals, 0 if before is None else _SETTLED_FRAMES))

    def _heard(self, first: int, frames: int) -> dict[str, ndarray]:
        """The audio conditions of a clip. After a line there is silence, and after music nothing is known."""
        heard: dict[str, ndarray] = {}
        for start, rows in self._music:
            if -frames < first - start < len(rows):
                known = heard.setdefault("music", np.full((frames, rows.shape[1]), np.nan, np.float32))
                part = rows[max(first - start, 0) : first - start + frames]
                known[max(start - first, 0) :][: len(part)] = part
        if self._plan.speech:
            samples = np.zeros((frames, SPEECH_SAMPLES), np.float32)
            for cue in self._plan.speech:
                start = round(cue.at * FPS)
                part = cue.sound.speech[max(first - start, 0) : max(first - start + frames, 0)]
                samples[max(start - first, 0) :][: len(part)] += part
            if samples.any():
                heard["speech"] = self._encoders.encode("speech", samples)
        for name, values in self._plan.frame_inputs.items():
            heard[name] = self._encoders.encode(name, values[np.arange(first, first + frames).clip(0, len(values) - 1)])
        return heard

    def _controlled(
        self, request: ClipRequest, first: int, place: Placement
    ) -> Generator[ClipRequest, ndarray, tuple[ClipRequest, Goals | None]]:
        if not self._control:
            return request, None
        past = 0 if request.history is None else self._lengths.history_frames
        goals = within_reach(self._control.goals(first, first + request.frames).moved(place.inverse()), past)
        goals = replace(goals, onward=(yield from self._onward(goals, first, place)))
        if not (news := goals.after(past)):
            return request, goals
        conditions = {**request.conditions, "control": self._encoders.encode("control", news)}
        return replace(request, conditions=conditions, goals=goals if news.binding else None), goals

    def _onward(
        self, goals: Goals, first: int, place: Placement
    ) -> Generator[ClipRequest, ndarray, tuple[int, ndarray] | None]:
        """Where a clip is bound after its last goal. The way to the next is shared among prompts by how they travel."""
        end = first + goals.frames
        if (following := self._control.next_place(end)) is None:
            return None
        when, goal, of_pelvis = following
        placed = np.flatnonzero(goals.placed.any(1))
        last = int(placed[-1]) if len(placed) else 0
        here = np.nan_to_num(goals.positions[last, goals.placed[last].argmax()]) * GROUND
        way = place.inverse().points(goal) - here
        way *= 1 if of_pelvis else max(1 - _ARMS_LENGTH / (quat.length(way) + 1e-6), 0)
        since, ends = (
            min(first + last + self._lengths.history_frames, when - 1),
            accumulate(it.frames for it in self._plan.timeline),
        )
        ahead = [
            (it.text, frames)
            for it, its_end in zip(self._plan.timeline, ends, strict=True)
            if (frames := min(its_end, when) - max(its_end - it.frames, since)) > 0
        ]
        step = way / (when - first - last)
        if len({text for text, _ in ahead}) > 1:
            for text in dict.fromkeys(text for text, _ in ahead if text not in self._paces):
                alone = yield ClipRequest(self._lengths.clip_frames, (self._plan.seed,), self._texts.get(text))
                self._paces[text] = float(quat.length(alone[:, features.COLUMNS["velocity"]].mean(0))) ** 2 + 1e-3
            paces = np.array([self._paces[text] for text, _ in ahead])
            step = step * paces[0] / np.average(paces, weights=[frames for _, frames in ahead])
            when = max(since + ahead[0][1], end)
        step *= min(_FASTEST / (quat.length(step) + 1e-9), 1)
        return when - first, here + step * (when - first - last)


def _cross_faded(old: Motion, new: Motion) -> Motion:
    shares = signals.fade_in(old.frames)
    rotations = quat.slerp(old.local_rotations, new.local_rotations, shares)
    return new.posed(rotations, old.root_position + shares * (new.root_position - old.root_position))
