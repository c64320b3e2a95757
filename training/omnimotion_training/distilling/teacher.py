"""What a fast form must predict, so that each of its steps ends where several guided steps of the full model do."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from omnimotion_denoiser import sampler
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import DenoiserConfig, SamplingConfig
from omnimotion_denoiser.sampler import BatchCondition, Step
from omnimotion_denoiser.torch_runtime import TorchRuntime
from omnimotion_training import objective
from omnimotion_training.model import Model
from omnimotion_training.objective import Problem

FAST_STEPS = 4
_STEPS_IN_ONE = 3
_UNGUIDED = ("history", "control", "reference")
_REFERENCE_GUIDANCE = 1.5
"""It is lower than the full model's, since it comes on top of the guidance that was learned."""
_LEVEL_MARGIN = 0.01


def fast_sampling(full: SamplingConfig) -> SamplingConfig:
    fast = full.model_copy(update={"steps": FAST_STEPS})
    last_but_one = float(sampler.levels_of(fast)[-2])
    changes = {
        "distilled": True,
        "guidance": 1.0,
        "reference_guidance": _REFERENCE_GUIDANCE,
        # Goals are corrected for once before the last level, as they are by the full model.
        "steered_from": round(last_but_one - _LEVEL_MARGIN, 3),
    }
    return fast.model_copy(update=changes)


class _MixedPrecisionRuntime(TorchRuntime):
    """Only the layers are rounded. An answer is a difference of two steps' clips, which have to be exact."""

    def transform(self, noisy: ndarray, levels: ndarray, *prepared: Any) -> ndarray:
        with objective.mixed_precision(self._device):
            return super().transform(noisy, levels, *prepared)


class Teacher:
    def __init__(self, model: Model, sampling: SamplingConfig) -> None:
        self.model = model
        self._runtime = _MixedPrecisionRuntime(model, model.device)
        finer = sampling.model_copy(update={"steps": (FAST_STEPS - 1) * _STEPS_IN_ONE + 1})
        self._config = DenoiserConfig(network=model.config, sampling=finer)
        self._levels = sampler.levels_of(finer)[::_STEPS_IN_ONE].tolist()

    @torch.no_grad()
    def lessons(self, problem: Problem) -> list[Problem]:
        """One problem for each of the fast steps, from the full model's own way to this problem's clips."""
        steps = self._sampled(problem)
        states = [self._tensor(step.noisy) for step in steps[::_STEPS_IN_ONE]]
        lessons = []
        for number, (level, noisy) in enumerate(zip(self._levels, states, strict=True)):
            latest = min((number + 1) * _STEPS_IN_ONE, len(steps)) - 1
            answers = self._tensor(steps[latest].clean)
            if number + 1 < FAST_STEPS:
                of_noisy, of_prediction = sampler.mixture(level, self._levels[number + 1])
                wanted = (states[number + 1] - of_noisy * noisy) / of_prediction
                answers = answers + self.model.frames_of(wanted - self.model.encode(answers))
            levels = torch.full_like(problem.levels, level)
            signal = levels.sigmoid()[:, None, None]
            noise = (noisy - signal * self.model.encode(answers)) / (1 - signal)
            lessons.append(replace(problem, clean=answers, noise=noise, levels=levels))
        return lessons

    def _tensor(self, array: ndarray) -> Tensor:
        return torch.tensor(array, device=self.model.device)

    def _sampled(self, problem: Problem) -> list[Step]:
        clips = len(problem.clean)
        conditions = {name: _for_sampler(name, problem.conditions[name]) for name in self.model.config.conditions}
        steps: list[Step] = []
        noise = problem.noise.cpu().numpy()
        sampler.sample(self._runtime, self._config, noise, conditions, np.zeros(clips, bool), on_step=steps.append)
        return steps


def _for_sampler(name: str, condition: Condition) -> BatchCondition:
    given = condition.given.cpu().numpy()
    return BatchCondition(condition.features.detach().cpu().numpy(), given, np.full(len(given), name not in _UNGUIDED))
