"""From plans to motions: encode their conditions, and make one clip after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from numpy import ndarray

from omnimotion_engine.clips import ClipRequest, Denoising, Encoding, TextEncoding
from omnimotion_engine.looping import looped
from omnimotion_engine.performance import Performance, Steps
from omnimotion_engine.plan import Plan
from omnimotion_motion.audio import Cue, Sound
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.timing import FPS

_BEAT_FINDING_FRAMES = 20 * FPS


class Pipeline:
    def __init__(self, text_encoder: TextEncoding, encoders: Encoding, denoiser: Denoising) -> None:
        self.text_encoder, self.encoders, self.denoiser = text_encoder, encoders, denoiser
        self.checkpoint = denoiser.checkpoint
        self._heard: WeakKeyDictionary[Sound, ndarray] = WeakKeyDictionary()

    def run(self, plans: Sequence[Plan], on_progress: Callable[[float, float], None] = lambda *_: None) -> list[Motion]:
        """Make the plans side by side. ``on_progress`` is told how many seconds are made, and of how many."""
        made: list[list[Motion]] = [[] for _ in plans]
        done, seconds = 0.0, sum(plan.frames for plan in plans) / FPS
        for index, frames in self._made(self._steps(plans)):
            made[index].append(frames)
            on_progress(done := done + frames.seconds, seconds)
        return [
            replace(joined(its), audio=plan.music + plan.speech, aims=None if plan.in_place else plan.control.aims)
            for its, plan in zip(made, plans, strict=True)
        ]

    def stream(self, plan: Plan) -> Iterator[Motion]:
        """The same motion as ``run`` gives, a clip at a time. A bad plan is refused before the first is asked for."""
        return (frames for _, frames in self._made(self._steps([plan])))

    def _steps(self, plans: Sequence[Plan]) -> list[Steps]:
        for plan in plans:
            plan.check(self.checkpoint)
        texts = list(dict.fromkeys(segment.text for plan in plans for segment in plan.timeline if segment.text))
        encoded = dict(zip(texts, self.text_encoder.encode(texts), strict=True))

        def perform(music: list[ndarray], plan: Plan) -> Steps:
            return Performance(plan, encoded, music, self.encoders, self.checkpoint).steps()

        performers = [partial(perform, [self._music(cue, plan) for cue in plan.music]) for plan in plans]
        return [
            looped(plan, it, self.checkpoint.lengths.history_frames) if plan.loop else it(plan)
            for plan, it in zip(plans, performers, strict=True)
        ]

    def _music(self, cue: Cue, plan: Plan) -> ndarray:
        """As much as is heard, and enough more to be sure of its beat."""
        samples = cue.sound.music[: plan.frames - round(cue.at * FPS) + _BEAT_FINDING_FRAMES]
        if len(self._heard.get(cue.sound, ())) != len(samples):
            self._heard[cue.sound] = rows = self.encoders.encode("music", samples)
            return rows
        return self._heard[cue.sound]

    def _made(self, steps: list[Steps]) -> Iterator[tuple[int, Motion]]:
        answers: dict[int, Any] = dict.fromkeys(range(len(steps)))
        while answers:
            requests: dict[int, ClipRequest] = {}
            for index, answer in answers.items():
                step: ClipRequest | Motion | None = steps[index].send(answer)
                while isinstance(step, Motion):
                    yield index, step
                    step = next(steps[index], None)
                if step is not None:
                    requests[index] = step
            answers = dict(zip(requests, self.denoiser.sample(list(requests.values())), strict=True))
