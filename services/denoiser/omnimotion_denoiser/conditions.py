"""Bring each condition's features to the transformer's width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from numpy import ndarray
from torch import Tensor, nn

from omnimotion_denoiser.blocks import normalised, zero_initialised
from omnimotion_engine.conditions import padded

_WHITENING_FLOOR = 0.3
"""As a share of the mean variance. Without it, directions that hold only noise would be amplified most."""


@dataclass(frozen=True)
class Condition:
    features: Tensor
    """(clips, rows, width)."""
    given: Tensor
    """(clips, rows) bool. A clip without this condition has no row given."""

    @classmethod
    def stack(cls, rows: Sequence[ndarray | None], width: int, length: int | None = None) -> "Condition":
        """Pad each clip's (rows, width) features, or cut them, to one length. A row of NaN is not given."""
        features, given = padded(rows, width, length)
        return cls(torch.from_numpy(features), torch.from_numpy(given))

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> "Condition":
        return Condition(self.features.to(device, dtype), self.given.to(device))

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "Condition":
        return Condition(change(self.features), change(self.given))

    def __getitem__(self, clips: slice | Tensor) -> "Condition":
        return Condition(self.features[clips], self.given[clips])

    def packed(self, rows: int) -> "Condition":
        """Each clip's given rows in their order, and then padding, cut to so many."""
        order = (~self.given).to(torch.uint8).argsort(dim=1, stable=True)[:, :rows]
        return Condition(self.features.take_along_dim(order[..., None], 1), self.given.gather(1, order))

    def mean(self) -> Tensor:
        shares = self.given / self.given.sum(1, keepdim=True).clamp(min=1)
        return (shares[:, None].to(self.features.dtype) @ self.features)[:, 0]


class PrefixProjection(nn.Module):
    """Makes prefix tokens of a condition's rows, and a summary of them that modulates every layer."""

    centre: Tensor
    whitening: Tensor

    def __init__(self, inputs: int, hidden: int, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("whitening", torch.eye(inputs))
        self.projection = nn.Linear(inputs, width)
        self.summary = nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, width))

    @torch.no_grad()
    def fit(self, condition: Condition) -> None:
        """Whiten the summary: "left" and "right" differ along directions that otherwise hardly show."""
        means = condition.mean()[condition.given.any(1)]
        self.centre.copy_(means.mean(0))
        centred = means - self.centre
        variances, directions = torch.linalg.eigh(centred.T @ centred / len(means))
        floor = _WHITENING_FLOOR * variances.mean() + 1e-4
        self.whitening.copy_(directions * (variances + floor).rsqrt() @ directions.T)

    @torch.no_grad()
    def zero_initialise_summary(self) -> None:
        """Begin with no summary, so that a condition joins a trained network without unsettling it."""
        for weight in self.summary[-1].parameters():
            weight.zero_()

    def forward(self, condition: Condition) -> tuple[Tensor, Tensor]:
        summary = self.summary((condition.mean() - self.centre) @ self.whitening)
        return normalised(self.projection(condition.features)), summary * condition.given.any(1, keepdim=True)


class LinearProjection(nn.Module):
    """Makes prefix tokens of a condition's rows, with a summary of zeros."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(inputs, width)

    def forward(self, condition: Condition) -> tuple[Tensor, Tensor]:
        rows = self.projection(condition.features)
        return rows, torch.zeros_like(rows[:, 0])


class AlignedProjection(nn.Module):
    """Adds a condition with a row for each of the clip's first frames to those frames' tokens."""

    def __init__(self, inputs: int, width: int, per_token: int) -> None:
        super().__init__()
        self.projection = zero_initialised(per_token * (inputs + 1), width)

    def forward(self, condition: Condition, tokens: int) -> Tensor:
        given = condition.given[..., None].to(condition.features.dtype)
        frames = torch.cat([condition.features * given, given], -1)
        by_token = frames.reshape(frames.shape[0], -1, self.projection.in_features)
        bias = nn.functional.linear(by_token, self.projection.weight)
        return nn.functional.pad(bias, (0, 0, 0, tokens - bias.shape[1]))
