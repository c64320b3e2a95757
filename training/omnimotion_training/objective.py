"""What the denoiser is asked in training, and how its answer is scored."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_denoiser.network import Network
from omnimotion_engine.checkpoints import Statistics
from omnimotion_engine.clips import HISTORY_FRAMES
from omnimotion_training.config import LossConfig
from omnimotion_training.data.corpus import Batch, captured_columns
from omnimotion_training.model import Model

_OUTLIER = 1.5


@dataclass(frozen=True)
class Problem:
    clean: Tensor
    noise: Tensor
    levels: Tensor
    conditions: dict[str, Condition]
    column_weights: Tensor
    inputs: dict[str, list[ndarray | None]]
    """For each further condition, what each clip gives its encoder."""
    answers: Tensor | None = None
    """What is to be predicted, if not the clean clips."""

    def __getitem__(self, clips: slice) -> "Problem":
        return Problem(
            self.clean[clips],
            self.noise[clips],
            self.levels[clips],
            {name: condition[clips] for name, condition in self.conditions.items()},
            self.column_weights[clips],
            {name: inputs[clips] for name, inputs in self.inputs.items()},
            None if self.answers is None else self.answers[clips],
        )

    def encoded(self, model: Model) -> "Problem":
        """With its inputs among its conditions."""
        return replace(self, conditions=self.conditions | model.encoded(self.inputs, self.clean.shape[1]), inputs={})


def standardised(frames: Tensor, statistics: Statistics) -> Tensor:
    return (frames - frames.new_tensor(statistics.mean)).div_(frames.new_tensor(statistics.scale))


def blurred(text: Condition, amount: float, random: torch.Generator) -> Tensor:
    """Text features with noise, so that a wording near a known one means the same."""
    clips, _, width = text.features.shape
    return text.features + amount * torch.randn(clips, 1, width, generator=random)


def fast_numbers(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=fastest_dtype(device) == torch.bfloat16)


def pose(
    batch: Batch, model: Model, conditions: Collection[str], config: LossConfig, random: torch.Generator
) -> Problem:
    """Make every random choice of a step, on the CPU, so that a run is the same on any device."""
    network, space, device = model.config, model.space, model.clock.weight.device
    clean = torch.from_numpy(space.seen(batch.frames.numpy()))
    clips, frames, _ = clean.shape
    # One level from each of as many equally likely ranges as there are clips, which steadies the gradient.
    ranks = (torch.randperm(clips, generator=random) + torch.rand(clips, generator=random)) / clips
    levels = config.level_mean + config.level_spread * torch.special.ndtri(ranks.clamp(1e-3, 1 - 1e-3))
    noise = torch.randn(clips, frames // network.frames_per_token, sum(network.parts.values()), generator=random)
    with_text = torch.rand(clips, 1, generator=random) >= config.text_dropout + torch.from_numpy(batch.untold)[:, None]
    if batch.rehearsed:
        # Guidance pushes away from what the model does with no text, which must therefore not become the new motion.
        with_text[: -batch.rehearsed] |= torch.from_numpy(batch.untold[: -batch.rehearsed, None] == 0)
    history = clean[:, :HISTORY_FRAMES, : network.conditions["history"].width]
    history = history + config.history_noise * torch.randn(history.shape, generator=random)
    given = {
        "text": Condition(blurred(batch.text, config.text_noise, random), batch.text.given & with_text),
        "history": Condition(history, batch.continues[:, None].repeat(1, HISTORY_FRAMES)),
    }
    column_weights = torch.where(captured_columns(batch, space), 1.0, config.uncaptured)
    if "jaw" in network.parts:
        column_weights[torch.tensor(["speech" in its for its in batch.inputs]), network.part_columns("jaw")] *= (
            config.spoken_jaw
        )
    steered = torch.tensor(["control" in its for its in batch.inputs])[:, None] & torch.from_numpy(space.travelling)
    column_weights[steered] *= config.steered_travel
    prepare: dict[str, Callable[[Any], ndarray]] = {
        "reference": model.encoders.reference_input,
        "control": model.encoders.control_input,
    }
    return Problem(
        clean.to(device),
        noise.to(device),
        levels.to(device),
        {name: condition.to(device) for name, condition in given.items()},
        column_weights.to(device),
        {
            name: [prepare.get(name, np.asarray)(its[name]) if name in its else None for its in batch.inputs]
            for name in conditions
            if name not in given
        },
    )


def predict(network: Network, problem: Problem) -> Tensor:
    signal = problem.levels.sigmoid()[:, None, None]
    noisy = torch.addcmul((1 - signal) * problem.noise, signal, network.encode(problem.clean))
    return network(noisy, problem.levels, network.context(problem.conditions, problem.clean.shape[1]))


def errors(network: Network, problem: Problem, config: LossConfig) -> Tensor:
    """Each clip's weighted squared error: (clips,)."""
    error = predict(network, problem) - (problem.clean if problem.answers is None else problem.answers)
    if config.plain:
        return (error.square().mean(1) * problem.column_weights).mean(1)
    velocity = error.diff(dim=1)
    squares = (
        error.square().mean(1)
        + config.velocity * velocity.square().mean(1)
        + config.acceleration * velocity.diff(dim=1).square().mean(1)
    )
    # Errors are small where there is little noise, but that is where the detail of a footfall is learned.
    emphasis = (1 + problem.levels.clamp(max=0.5).exp() / 0.15) ** 0.6
    # A capture glitch can make one clip's error a hundred times the others', so large errors count for less.
    return _OUTLIER * torch.log1p((squares * problem.column_weights).mean(1) * emphasis / _OUTLIER)
