"""Deterministic sampling with classifier-free guidance, corrected towards a clip's goals.

There is one sampler, in NumPy, whichever runtime runs the network.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_denoiser.config import DenoiserConfig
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


class _Predictor:
    """Predicts the clean clips at a step. A pass is one run of the network on one clip.

    The passes come in this order: every clip with all its conditions; every clip without those that are guided; and
    both again, without their history, for the clips that begin a new prompt. Later steps need only the first ones.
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
        self._repeated = np.flatnonzero(np.tile(new_prompt, 2))
        self._clip_of_pass = np.concatenate([np.arange(2 * self._clips), self._repeated]) % self._clips
        inputs = []
        for name, condition in conditions.items():
            given = np.concatenate([condition.given, condition.given & ~condition.guided[:, None]])
            given = np.concatenate([given, given[self._repeated] & (name != "history")])
            inputs += [condition.features[self._clip_of_pass], given]
        self._prepared = runtime.prepare(noise, levels, inputs)

        guidance = config.sampling.guidance
        styled = conditions["reference"].guided if "reference" in conditions else np.zeros(self._clips, bool)
        scales = np.where(styled, min(config.sampling.reference_guidance, guidance), guidance)
        self._scales = scales.astype(np.float32)[:, None, None]
        token_times = np.arange(noise.shape[1], dtype=np.float32) * config.network.frames_per_token
        self._turned = ((token_times - config.network.history_frames) / _TURNING_FRAMES).clip(0, 1)[:, None]

    def is_guided(self, step: int) -> bool:
        return bool(self._levels[step] <= self._sampling.guided_until)

    def clean(self, noisy: ndarray, step: int) -> ndarray:
        clips = self._clips
        jaw_offset = self._prepared.jaw_offset
        if not self.is_guided(step) or self._sampling.guidance == 1:
            return self._runtime.decode(self._hidden(noisy, step, clips), jaw_offset[:clips])
        if self._levels[step] < self._sampling.history_from:
            # While the action is being settled, a history would carry the old one on, so only the seam sees it.
            hidden = self._hidden(noisy, step, len(self._clip_of_pass))
            hidden[self._repeated] += self._turned * (hidden[2 * clips :] - hidden[self._repeated])
        else:
            hidden = self._hidden(noisy, step, 2 * clips)
        return self._runtime.decode(self._guided(hidden), self._guided(jaw_offset))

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
        unconditional = by_pass[self._clips : 2 * self._clips]
        return unconditional + self._scales * (conditional - unconditional)


def sample(
    runtime: Runtime,
    config: DenoiserConfig,
    noise: ndarray,
    conditions: Mapping[str, BatchCondition],
    new_prompt: ndarray,
    corrections: Callable[[ndarray], ndarray] | None = None,
) -> ndarray:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order.

    Args:
        conditions: Every one of the network's, in the order of its config.
        new_prompt: (clips,) bool: those whose history was made for another prompt.
        corrections: What a prediction lacks to meet its goals. The next step starts from there, and the network makes
            natural motion of it. The result is always the network's own.
    """
    sampling = config.sampling
    levels = np.linspace(sampling.first_level, sampling.last_level, sampling.steps)
    signals = (1 / (1 + np.exp(-levels))).tolist()
    predictor = _Predictor(runtime, config, noise, levels.astype(np.float32), conditions, new_prompt)
    last_step = sampling.steps - 1

    noisy = noise
    previous = None
    for step in range(last_step):
        clean = predictor.clean(noisy, step)
        components = runtime.encode(clean)
        # Where guidance ends the prediction jumps, and the jump is no trend to carry on.
        if previous is not None and predictor.is_guided(step) == predictor.is_guided(step - 1):
            estimate = components + (components - previous) / 2
        else:
            estimate = components
        if corrections and levels[step] > sampling.steered_from:
            estimate = estimate + runtime.encode(corrections(clean))
        noise_kept = (1 - signals[step + 1]) / (1 - signals[step])
        noisy = noise_kept * noisy + (signals[step + 1] - noise_kept * signals[step]) * estimate
        previous = components

    clean = predictor.clean(noisy, last_step)
    if corrections:
        for _ in range(sampling.steering_steps):
            noisy = noisy + signals[-1] * sampling.steering_gain * runtime.encode(corrections(clean))
            clean = predictor.clean(noisy, last_step)
    return clean
