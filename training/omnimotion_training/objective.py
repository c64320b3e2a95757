"""What the denoiser is asked in training, and how its answer is scored."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_denoiser.network import Network
from omnimotion_engine.checkpoints import Statistics
from omnimotion_engine.conditions import CONDITIONS, is_audio
from omnimotion_motion.features import anchoring_filter
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT
from omnimotion_training import body_loss
from omnimotion_training.config import LossConfig
from omnimotion_training.data.corpus import Batch, captured_columns
from omnimotion_training.encoder_inputs import EncoderInputs
from omnimotion_training.model import Model

_OUTLIER = 1.5
"""A capture glitch can make one clip's error a hundred times the others', so errors above this count for less."""
_TAIL = 1e-3
"""Noise levels are drawn from a normal distribution without this share of each tail."""
_DETAIL_RATIO = 0.15
_DETAIL_EXPONENT = 0.6
_CLEANEST_WEIGHTED_LEVEL = 0.5
"""Errors are small where there is little noise, but that is where the detail of a footfall is learned. So a clip's
weight grows once its ratio of signal to noise passes ``_DETAIL_RATIO``, up to this level."""
_SETTLED_LEVEL = -1.8
"""From about here on, the noisy clip tells which foot is down."""
_USUAL_VARIANCE = 0.2
_LEAST_VARIANCE = 0.03
"""Of a clip's standardised features over time."""
_HEAD_JOINTS = [JOINT["neck"], JOINT["head"]]
_OWN_HISTORY_LEVELS = (-1.2, 0.4)
_OWN_HISTORY_LENGTHS = 3
"""A model's own history is the start of a clip so many times as long, made from one of these noise levels."""


@dataclass(frozen=True)
class Problem:
    """A batch with every random choice of a step made."""

    clean: Tensor
    noise: Tensor
    levels: Tensor
    conditions: dict[str, Condition]
    column_weights: Tensor
    inputs: dict[str, EncoderInputs]
    """Of the further conditions, which the model has yet to encode."""
    goal_joints: Tensor
    goal_headings: Tensor
    """What each clip's goals give, as ``body_loss.errors`` takes it."""
    history_levels: Tensor
    """(clips,): the noise level from which the model makes its own history, or NaN if it gets the real one."""
    statistics: Tensor
    """(2, columns): the mean and the scale that standardised the clips."""
    anchoring_filter: Tensor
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
            self.goal_joints[clips],
            self.goal_headings[clips],
            self.history_levels[clips],
            self.statistics,
            self.anchoring_filter,
            None if self.answers is None else self.answers[clips],
        )

    def to(self, device: torch.device) -> "Problem":
        return self._mapped(lambda tensor: tensor.to(device, non_blocking=device.type == "cuda"))

    def pin_memory(self) -> "Problem":
        """A ``DataLoader`` calls this on a thread of its own, so that the step need not wait for the copy to a GPU."""
        return self._mapped(Tensor.pin_memory)

    def _mapped(self, change: Callable[[Tensor], Tensor]) -> "Problem":
        tensors: dict[str, Any] = {name: change(value) for name, value in vars(self).items() if torch.is_tensor(value)}
        conditions = {name: condition.mapped(change) for name, condition in self.conditions.items()}
        inputs = {name: inputs.mapped(change) for name, inputs in self.inputs.items()}
        return replace(self, conditions=conditions, inputs=inputs, **tensors)

    def encoded(self, model: Model) -> "Problem":
        """With its inputs among its conditions."""
        return replace(self, conditions=self.conditions | model.encoded(self.inputs), inputs={})


def standardised(frames: Tensor, statistics: Statistics) -> Tensor:
    return (frames - frames.new_tensor(statistics.mean)).div_(frames.new_tensor(statistics.scale))


def noisy_text(text: Condition, amount: float, random: torch.Generator) -> Tensor:
    """Text features with noise, so that a wording near a known one means the same."""
    clips, _, width = text.features.shape
    return text.features + amount * torch.randn(clips, 1, width, generator=random)


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=fastest_dtype(device) == torch.bfloat16)


def draw_problem(
    batch: Batch, model: Model, conditions: Collection[str], config: LossConfig, random: torch.Generator
) -> Problem:
    """Make every random choice of a step, on the CPU, so that a run is the same on any device."""
    network = model.config
    clean = torch.from_numpy(model.space.standardised(batch.frames.numpy()))
    clips, frames, _ = clean.shape
    levels = _draw_levels(clips, config, random)
    noise = torch.randn(clips, frames // network.frames_per_token, sum(network.parts.values()), generator=random)
    keeps_text = _draw_text_dropout(batch, config, random)
    history = clean[:, : network.history_frames, : network.conditions["history"].width]
    history = history + config.history_noise * torch.randn(history.shape, generator=random)
    given = {
        "text": Condition(noisy_text(batch.text, config.text_noise, random), batch.text.given & keeps_text),
        "history": Condition(history, batch.continues[:, None].repeat(1, network.history_frames)),
    }
    goal_joints, goal_headings = _given_goals(batch)
    return Problem(
        clean,
        noise,
        levels,
        given,
        _column_weights(batch, model, config) * _quietness(clean)[:, None] ** config.quiet,
        {name: _prepared(batch, model, name) for name in conditions if name not in given},
        goal_joints,
        goal_headings,
        _draw_history_levels(batch, config, random),
        torch.from_numpy(np.stack([model.space.mean, model.space.scale])),
        torch.from_numpy(anchoring_filter(frames)),
    )


def _given_goals(batch: Batch) -> tuple[Tensor, Tensor]:
    clips, frames, _ = batch.frames.shape
    joints = np.zeros((clips, frames, BODY_JOINT_COUNT, 2), bool)
    headings = np.zeros((clips, frames), bool)
    for clip, inputs in enumerate(batch.inputs):
        if (goals := inputs.get("control")) is not None:
            joints[clip] = ~np.isnan(goals.positions[:, :BODY_JOINT_COUNT, :2])
            headings[clip] = ~np.isnan(goals.headings)
    return torch.from_numpy(joints), torch.from_numpy(headings)


def _draw_history_levels(batch: Batch, config: LossConfig, random: torch.Generator) -> Tensor:
    if not config.own_history_share:
        return torch.full(batch.continues.shape, torch.nan)
    chance, share = torch.rand(2, len(batch.continues), generator=random)
    levels = _OWN_HISTORY_LEVELS[0] + share * (_OWN_HISTORY_LEVELS[1] - _OWN_HISTORY_LEVELS[0])
    return torch.where(batch.continues & (chance < config.own_history_share), levels, torch.nan)


@torch.no_grad()
def with_own_histories(network: Network, problem: Problem) -> Problem:
    """Swap some histories for the model's own attempt at them, so that it learns to recover from its faults."""
    chosen = ~problem.history_levels.isnan()
    if not chosen.any():
        return problem
    text, history = problem.conditions["text"], problem.conditions["history"]
    _, history_frames, history_width = history.features.shape
    opening = problem.clean[chosen, : _OWN_HISTORY_LENGTHS * history_frames]
    tokens = opening.shape[1] // network.config.frames_per_token
    attempt = replace(
        problem,
        clean=opening,
        # Any noise will do that tells nothing of the noise on these frames themselves.
        noise=problem.noise[chosen, :tokens].flip(-1),
        levels=problem.history_levels[chosen],
        conditions={"text": Condition(text.features[chosen], text.given[chosen])},
    )
    own = history.features.clone()
    own[chosen] = predict(network, attempt)[:, :history_frames, :history_width]
    return replace(problem, conditions=problem.conditions | {"history": Condition(own, history.given)})


def _draw_levels(clips: int, config: LossConfig, random: torch.Generator) -> Tensor:
    """Stratified: one level from each of as many equally likely ranges as there are clips, to steady the gradient."""
    quantiles = (torch.randperm(clips, generator=random) + torch.rand(clips, generator=random)) / clips
    return config.level_mean + config.level_spread * torch.special.ndtri(quantiles.clamp(_TAIL, 1 - _TAIL))


def _draw_text_dropout(batch: Batch, config: LossConfig, random: torch.Generator) -> Tensor:
    """(clips, 1) bool: the clips that keep their text."""
    extra = torch.from_numpy(batch.extra_text_dropout)[:, None]
    keeps_text = torch.rand(len(extra), 1, generator=random) >= config.text_dropout + extra
    if batch.rehearsed:
        # Guidance pushes away from what the model does with no text, which must therefore not become the new motion.
        keeps_text[: -batch.rehearsed] |= extra[: -batch.rehearsed] == 0
    return keeps_text


def _column_weights(batch: Batch, model: Model, config: LossConfig) -> Tensor:
    """(clips, columns): how much each error counts."""

    def clips_with(condition: str) -> Tensor:
        return torch.tensor([condition in inputs for inputs in batch.inputs])

    weights = torch.where(captured_columns(batch, model.space), 1.0, config.uncaptured)
    weights[:, torch.from_numpy(np.isin(model.space.joints, _HEAD_JOINTS))] *= config.head
    if "hands" in model.config.parts:
        weights[:, model.config.part_columns("hands")] *= config.fingers
    if "jaw" in model.config.parts:
        weights[clips_with("speech"), model.config.part_columns("jaw")] *= config.spoken_jaw
    weights[clips_with("control")[:, None] & torch.from_numpy(model.space.travelling)] *= config.steered_travel
    return weights


def _quietness(clean: Tensor) -> Tensor:
    """(clips,): how many times less each moves than a usual clip. An error that is lost in a flip is all of a nod."""
    return _USUAL_VARIANCE / (clean.var(1).mean(1) + _LEAST_VARIANCE)


def _prepared(batch: Batch, model: Model, condition: str) -> EncoderInputs:
    """Audio was prepared for its whole take, before it was cut."""
    values = [inputs.get(condition) for inputs in batch.inputs]
    if not is_audio(condition):
        values = [None if value is None else model.encoders.prepare(condition, value) for value in values]
    frames = batch.frames.shape[1] if CONDITIONS[condition].per_frame else model.config.clip_frames
    return EncoderInputs.of(values, frames)


def predict(network: Network, problem: Problem, most_prefix_rows: int | None = None) -> Tensor:
    signal = problem.levels.sigmoid()[:, None, None]
    noisy = torch.addcmul((1 - signal) * problem.noise, signal, network.encode(problem.clean))
    context = network.context(problem.conditions, problem.clean.shape[1], most_prefix_rows)
    return network(noisy, problem.levels, context)


def errors(network: Network, problem: Problem, config: LossConfig) -> Tensor:
    """Each clip's weighted squared error: (clips,)."""
    predicted = predict(network, problem, config.prefix_rows)
    wanted = problem.clean if problem.answers is None else problem.answers
    error = predicted - wanted
    if config.plain:
        return (error.square().mean(1) * problem.column_weights).mean(1)
    velocity = error.diff(dim=1)
    squares = (
        error.square().mean(1)
        + config.velocity * velocity.square().mean(1)
        + config.acceleration * velocity.diff(dim=1).square().mean(1)
    )
    signal_to_noise = problem.levels.clamp(max=_CLEANEST_WEIGHTED_LEVEL).exp()
    emphasis = (1 + signal_to_noise / _DETAIL_RATIO) ** _DETAIL_EXPONENT
    weighted = (squares * problem.column_weights).mean(1) * emphasis
    if config.sees_the_body:
        weighted = weighted + _body_errors(predicted, wanted, problem, config, emphasis)
    return _OUTLIER * torch.log1p(weighted / _OUTLIER)


def _body_errors(predicted: Tensor, wanted: Tensor, problem: Problem, config: LossConfig, emphasis: Tensor) -> Tensor:
    mean, scale = problem.statistics
    control = problem.conditions.get("control")
    tracked = control.given.any(1) if control else torch.zeros_like(problem.levels, dtype=torch.bool)
    with torch.autocast(predicted.device.type, enabled=False):
        body = body_loss.errors(
            predicted * scale + mean,
            wanted * scale + mean,
            problem.goal_joints,
            problem.goal_headings,
            problem.anchoring_filter,
            tracked,
        )
    # At high noise the best prediction is a mean of many motions, which is no body, and should not be made into one.
    settled = torch.sigmoid(2 * (problem.levels - _SETTLED_LEVEL))
    pose = emphasis * (config.joints * body.joints + config.floor * body.floor)
    return settled * (pose + config.feet * body.feet) + config.goals * body.goals
