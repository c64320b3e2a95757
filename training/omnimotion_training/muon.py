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
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for weight in group["params"]:
            if weight.grad is not None:
                by_shape.setdefault(weight.shape, []).append(weight)
        # A GPU would spend longer starting each matrix's small products than working them out.
        for shape, weights in by_shape.items():
            directions = _orthogonalised(torch.stack([self._looking_ahead(weight) for weight in weights]))
            for weight, direction in zip(weights, directions, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"] * _ADAMW_RMS * math.sqrt(max(shape)))

    def _looking_ahead(self, weight: Tensor) -> Tensor:
        """Add a weight's gradient to its momentum, and give Nesterov's mix of the two."""
        assert weight.grad is not None
        momentum = self.momentum(weight).lerp_(weight.grad, 1 - _MOMENTUM)
        return weight.grad.lerp(momentum, _MOMENTUM)

    def momentum(self, weight: Tensor) -> Tensor:
        slots: dict[str, Tensor] = self.state[weight]
        if not slots:
            slots["momentum_buffer"] = torch.zeros_like(weight)
        return slots["momentum_buffer"]


def _orthogonalised(matrices: Tensor) -> Tensor:
    """(matrices, rows, columns), by Newton-Schulz rounds on the side whose Gram matrix is the smaller."""
    _, rows, columns = matrices.shape
    if rows > columns:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    matrices = matrices.to(fastest_dtype(matrices.device))
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=_SMALLEST_NORM)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices
