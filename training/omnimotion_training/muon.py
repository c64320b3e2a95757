"""Muon, in the number type that the device multiplies fastest.

Torch's own always orthogonalises in bfloat16, which a processor that has to emulate it does many times slower.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from omnimotion_denoiser.devices import fastest_dtype

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
"""Keller Jordan's coefficients of x, x³ and x⁵, which bring a singular value near 1 in few rounds."""
_ROUNDS = 5
_SMALLEST_NORM = 1e-7
_ADAMW_RMS = 0.2
"""A step is as large as AdamW's usually are, so that their rates compare."""


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            momentum = self.momentum(weight).lerp_(weight.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(direction, alpha=group["lr"] * _ADAMW_RMS * math.sqrt(max(weight.shape)))

    def momentum(self, weight: Tensor) -> Tensor:
        slots: dict[str, Tensor] = self.state[weight]
        if not slots:
            slots["momentum_buffer"] = torch.zeros_like(weight)
        return slots["momentum_buffer"]


def _orthogonalised(matrix: Tensor) -> Tensor:
    """By Newton-Schulz rounds, on the side whose Gram matrix is the smaller."""
    rows, columns = matrix.shape
    if rows > columns:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix.to(fastest_dtype(matrix.device))
    matrix = matrix / matrix.norm().clamp(min=_SMALLEST_NORM)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
