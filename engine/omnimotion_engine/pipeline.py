"""From plans to motions: a text encoder, the other encoders and a denoiser, working together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from numpy import ndarray

from omnimotion_engine import faces, finishing, forms, resting, side_by_side
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clip_inputs import ClipInputs
from omnimotion_engine.clips import Denoising, Encoding, TextEncoding
from omnimotion_engine.performance import Performance, Sample
from omnimotion_engine.plan import Plan
from omnimotion_engine.prompts import PromptReader
from omnimotion_engine.side_by_side import ClipLoop
from omnimotion_motion import aims
from omnimotion_motion.audio import Cue, Sound
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.timing import FPS

_BEAT_FINDING_FRAMES = 20 * FPS
"""So much music past a motion's end is analysed too, to be sure of its beat."""
_LONG_FRAMES = 600 * FPS
"""A longer motion gives up its decoded sound, since writing its file needs the memory."""
_PLANS_AT_ONCE = 32
"""A larger batch is no faster, and each plan holds a thread."""
_MOST_CHARACTERS_AT_ONCE = 40_000
"""Prompts beyond this are encoded one at a time, when their clips come. A word piece's features take 1.5 KB or more."""


class Pipeline:
    def __init__(self, text_encoder: TextEncoding, encoders: Encoding, denoiser: Denoising) -> None:
        self.text_encoder = text_encoder
        self.encoders = encoders
        self.denoiser = denoiser
        self.checkpoint = denoiser.checkpoint
        vocabulary = self.checkpoint.vocabulary
        self._prompt_reader = PromptReader(text_encoder, vocabulary) if vocabulary else text_encoder
        self._encoded_music: WeakKeyDictionary[Sound, ndarray] = WeakKeyDictionary()
        self._idle_pose: Motion | None = None

    def check(self, plan: Plan) -> None:
        """Refuse a plan that this model cannot make as one motion."""
        plan.check(self.checkpoint)
        plan.check_fits_in_memory()
        self._prompt_reader.check(plan.prompts)

    def run(self, plans: Sequence[Plan], on_progress: Callable[[float, float], None] = lambda *_: None) -> list[Motion]:
        """Make the plans side by side. ``on_progress`` is told how many seconds are made, and of how many."""
        for plan in plans:
            plan.check(self.checkpoint)
            plan.check_fits_in_memory()
        seconds = sum(plan.frames for plan in plans) / FPS
        seconds_made = 0.0
        stretches: list[list[Motion]] = [[] for _ in plans]
        # Only clips of one length share a batch.
        by_length = sorted(range(len(plans)), key=lambda index: plans[index].frames)
        for first in range(0, len(plans), _PLANS_AT_ONCE):
            group = by_length[first : first + _PLANS_AT_ONCE]
            for member, frames in side_by_side.run(self._clip_loops([plans[index] for index in group]), self.denoiser):
                stretches[group[member]].append(frames)
                seconds_made += frames.seconds
                on_progress(seconds_made, seconds)
        return [_whole(plan, made) for plan, made in zip(plans, stretches, strict=True)]

    def stream(self, plan: Plan) -> Iterator[Motion]:
        """The same motion as ``run`` gives, a clip at a time. A bad plan is refused before the first is asked for."""
        plan.check(self.checkpoint)
        if plan.loop or plan.rest:
            plan.check_fits_in_memory()
        return (frames for _, frames in side_by_side.run(self._clip_loops([plan]), self.denoiser))

    def inputs(self, plans: Sequence[Plan]) -> list[ClipInputs]:
        """Each plan's prompts, reference and sounds, encoded."""
        encode_text = self._text_lookup(list(dict.fromkeys(prompt for plan in plans for prompt in plan.prompts)))
        inputs = []
        for plan in plans:
            music = [self._music(cue, plan) for cue in plan.music]
            inputs.append(ClipInputs(plan, self.checkpoint, self.encoders, encode_text, music))
        return inputs

    def encode_text(self, prompt: str) -> ndarray:
        return self._prompt_reader.encode([prompt])[0]

    def _clip_loops(self, plans: Sequence[Plan]) -> list[ClipLoop]:
        plans = [self._with_rest_pose(plan) for plan in plans]
        return [partial(_perform, plan, inputs) for plan, inputs in zip(plans, self.inputs(plans), strict=True)]

    def _with_rest_pose(self, plan: Plan) -> Plan:
        if plan.rest is None or plan.rest.pose:
            return plan
        self._idle_pose = self._idle_pose or resting.typical_pose(self.run([resting.IDLING])[0])
        return replace(plan, rest=replace(plan.rest, pose=self._idle_pose))

    def _text_lookup(self, prompts: list[str]) -> Callable[[str], ndarray]:
        alone = lru_cache(_PLANS_AT_ONCE)(self.encode_text)
        if sum(map(len, prompts)) > _MOST_CHARACTERS_AT_ONCE:
            self._prompt_reader.check(prompts)
            return alone
        encoded = dict(zip(prompts, self._prompt_reader.encode(prompts), strict=True))
        return lambda prompt: encoded[prompt] if prompt in encoded else alone(prompt)

    def _music(self, cue: Cue, plan: Plan) -> ndarray:
        # A piece that is played many times is encoded once, for as long as its first playing lasts.
        first_at = min(other.at for other in plan.music if other.sound is cue.sound)
        samples = cue.sound.music[: plan.frames - round(first_at * FPS) + _BEAT_FINDING_FRAMES]
        rows = self._encoded_music.get(cue.sound)
        if rows is None or len(rows) != len(samples):
            rows = self._encoded_music[cue.sound] = self.encoders.encode("music", samples)
        return rows


def _perform(plan: Plan, inputs: ClipInputs, sample: Sample) -> Iterator[Motion]:
    body = _body(_as_shown(plan, inputs.checkpoint), inputs, sample)
    if plan.constraints.overlay and plan.with_overlay:
        body = finishing.overlaid(plan, body)
    return faces.acted(plan, body) if plan.with_face else body


def _as_shown(plan: Plan, model: Checkpoint) -> Plan:
    """Without its overlay, if the model takes no hints, or if the result has other times or places than its clips."""
    if plan.loop or plan.gait or plan.rest or plan.in_place or not model.takes_hints:
        return replace(plan, constraints=replace(plan.constraints, overlay=Overlay()))
    return plan


def _body(plan: Plan, inputs: ClipInputs, sample: Sample) -> Iterator[Motion]:
    def frames_of(version: Plan) -> Iterator[Motion]:
        return Performance(version, inputs, sample).frames()

    return forms.made(plan, frames_of, inputs.checkpoint.lengths.history_frames)


def _whole(plan: Plan, stretches: list[Motion]) -> Motion:
    if plan.frames > _LONG_FRAMES:
        for cue in plan.music + plan.speech:
            cue.sound.forget_samples()
    motion = joined(stretches)
    own_aims = aims.in_place(plan.constraints.aims, motion) if plan.in_place else plan.constraints.aims
    return replace(motion, audio=plan.music + plan.speech, aims=own_aims)
