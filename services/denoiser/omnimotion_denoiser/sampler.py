"""Deterministic sampling with classifier-free guidance, corrected towards a clip's goals.

There is one sampler, in NumPy, whichever runtime runs the network.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_denoiser.config import DenoiserConfig, SamplingConfig
from omnimotion_denoiser.runtime import Runtime

_TURNING_FRAMES = 20
"""After its history, a clip has so long to go over to a new prompt."""


@dataclass(frozen=True)
class BatchCondition:
    features: ndarray
    """(clips, rows, width)."""
    given: ndarray
    """(clips, rows) bool."""
    guided: ndarray
    """(clips,) bool: whether guidance strengthens it."""


@dataclass(frozen=True)
class Step:
    noisy: ndarray
    """(clips, tokens, components)."""
    clean: ndarray
    """(clips, frames, columns): what is predicted from them."""


def levels_of(sampling: SamplingConfig) -> ndarray:
    return np.linspace(sampling.first_level, sampling.last_level, sampling.steps)


def mixture(level: float, next_level: float) -> tuple[float, float]:
    """A step makes the next noisy clips of so much of the noisy ones, and so much of the predicted ones."""
    signal, next_signal = (1 / (1 + math.exp(-value)) for value in (level, next_level))
    noise_kept = (1 - next_signal) / (1 - signal)
    return noise_kept, next_signal - noise_kept * signal


def _guidance_scales(sampling: SamplingConfig, conditions: Mapping[str, BatchCondition]) -> ndarray:
    """(clips,)."""
    scales = np.full(len(conditions["text"].guided), sampling.guidance, np.float32)
    if "reference" in conditions:
        most = math.inf if sampling.distilled else sampling.guidance
        scales[conditions["reference"].guided] = min(sampling.reference_guidance, most)
    return scales


class _Predictor:
    """Predicts the clean clips at a step. A pass is one run of the network on one clip.

    The passes come in this order: every clip with all its conditions; every clip without those that are guided; and
    both again, without their history, for the clips that begin a new prompt. Later steps need only the first ones.
    If no clip is guided, the passes without the guided conditions are left out.
    """

    def __init__(
        self,
        runtime: Runtime,
        config: DenoiserConfig,
        noise: ndarray,
        levels: ndarray,
        conditions: Mapping[str, BatchCondition],
        new_prompt: ndarray,
    ) -> None:
        self._runtime = runtime
        self._sampling = config.sampling
        self._levels = levels
        self._clips = len(noise)
        self._scales = _guidance_scales(config.sampling, conditions)[:, None, None]
        self._passes_per_clip = 2 if (self._scales != 1).any() else 1
        usual_passes = self._passes_per_clip * self._clips
        self._repeated = np.flatnonzero(np.tile(new_prompt, self._passes_per_clip))
        self._clip_of_pass = np.concatenate([np.arange(usual_passes), self._repeated]) % self._clips
        inputs = []
        for name, condition in conditions.items():
            given = np.concatenate([condition.given, condition.given & ~condition.guided[:, None]])[:usual_passes]
            given = np.concatenate([given, given[self._repeated] & (name != "history")])
            inputs += [condition.features[self._clip_of_pass], given]
        self._prepared = runtime.prepare(noise, levels, inputs)
        token_times = np.arange(noise.shape[1], dtype=np.float32) * config.network.frames_per_token
        self._turned = ((token_times - config.network.history_frames) / _TURNING_FRAMES).clip(0, 1)[:, None]

    def is_guided(self, step: int) -> bool:
        return bool(self._levels[step] <= self._sampling.guided_until)

    def clean(self, noisy: ndarray, step: int) -> ndarray:
        return self._runtime.decode(*self._outputs(noisy, step))

    def components(self, noisy: ndarray, step: int) -> ndarray:
        """Those of the clean clips, without the cost of their frames."""
        return self._runtime.components(*self._outputs(noisy, step))

    def _outputs(self, noisy: ndarray, step: int) -> tuple[ndarray, ndarray]:
        """Each clip's last hidden state and its jaw's offset, after guidance."""
        clips = self._clips
        jaw_offset = self._prepared.jaw_offset
        usual_passes = self._passes_per_clip * clips
        if not self.is_guided(step):
            return self._hidden(noisy, step, clips), jaw_offset[:clips]
        if self._levels[step] < self._sampling.history_from:
            # While the action is being settled, a history would carry the old one on, so only the seam sees it.
            hidden = self._hidden(noisy, step, len(self._clip_of_pass))
            hidden[self._repeated] += self._turned * (hidden[usual_passes:] - hidden[self._repeated])
        else:
            hidden = self._hidden(noisy, step, usual_passes)
        return self._guided(hidden), self._guided(jaw_offset)

    def _hidden(self, noisy: ndarray, step: int, passes: int) -> ndarray:
        prepared = self._prepared
        return self._runtime.transform(
            noisy[self._clip_of_pass[:passes]],
            np.full(passes, self._levels[step]),
            prepared.conditioning[step, :passes],
            prepared.prefix[:passes],
            prepared.token_bias[:passes],
            prepared.mask[:passes],
            prepared.rotations,
        )

    def _guided(self, by_pass: ndarray) -> ndarray:
        conditional = by_pass[: self._clips]
        if self._passes_per_clip == 1:
            return conditional
        unconditional = by_pass[self._clips : 2 * self._clips]
        return unconditional + self._scales * (conditional - unconditional)


def sample(
    runtime: Runtime,
    config: DenoiserConfig,
    noise: ndarray,
    conditions: Mapping[str, BatchCondition],
    new_prompt: ndarray,
    corrections: Callable[[ndarray], ndarray] | None = None,
    on_step: Callable[[Step], None] | None = None,
) -> ndarray:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order.

    Args:
        conditions: Every one of the network's, in the order of its config.
        new_prompt: (clips,) bool: those whose history was made for another prompt.
        corrections: What a prediction lacks to meet its goals. The next step starts from there, and the network makes
            natural motion of it. The result is always the network's own.
    """
    sampling = config.sampling
    levels = levels_of(sampling)
    predictor = _Predictor(runtime, config, noise, levels.astype(np.float32), conditions, new_prompt)
    last_step = sampling.steps - 1

    noisy = noise
    previous = None
    for step in range(last_step):
        is_steered = corrections is not None and levels[step] > sampling.steered_from
        if on_step or is_steered:
            clean = predictor.clean(noisy, step)
            components = runtime.encode(clean)
        else:
            components = predictor.components(noisy, step)
        if on_step:
            on_step(Step(noisy, clean))
        # Where guidance ends the prediction jumps, and the jump is no trend to carry on.
        if previous is not None and predictor.is_guided(step) == predictor.is_guided(step - 1):
            estimate = components + (components - previous) / 2
        else:
            estimate = components
        if corrections and is_steered:
            estimate = estimate + runtime.encode(corrections(clean))
        of_noisy, of_estimate = mixture(levels[step], levels[step + 1])
        noisy = of_noisy * noisy + of_estimate * estimate
        # A distilled network's prediction already allows for the trend.
        previous = None if sampling.distilled else components

    clean = predictor.clean(noisy, last_step)
    if on_step:
        on_step(Step(noisy, clean))
    if corrections:
        signal = 1 / (1 + math.exp(-levels[-1]))
        for _ in range(sampling.steering_steps):
            noisy = noisy + signal * sampling.steering_gain * runtime.encode(corrections(clean))
            clean = predictor.clean(noisy, last_step)
    return clean
