"""Low-rank changes to a network's matrices (LoRA), so that a fast form is a small file beside its model's weights."""

import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.nn.utils import parametrize

from omnimotion_denoiser.adapted import DOWN, UP
from omnimotion_engine.checkpoints import ENCODER_PREFIX

_RANK = 32


class _LowRank(nn.Module):
    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        rank = min(_RANK, outputs, inputs)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.down = nn.Parameter(torch.randn(rank, inputs) * inputs**-0.5)

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


def _layers(model: nn.Module) -> dict[str, nn.Linear]:
    """The encoders stay as they are, since other services run them."""
    return {
        name: layer
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear) and not name.startswith(ENCODER_PREFIX)
    }


def attach(model: nn.Module) -> None:
    """Freeze a model, but for its layers' biases and a change to each matrix."""
    model.requires_grad_(False)
    for layer in _layers(model).values():
        parametrize.register_parametrization(layer, "weight", _LowRank(*layer.weight.shape))
        if layer.bias is not None:
            layer.bias.requires_grad_()


def changes(model: nn.Module) -> dict[str, ndarray]:
    """What ``AdaptedWeights`` takes."""
    tensors = {}
    for name, layer in _layers(model).items():
        (adapter,) = (module for module in layer.modules() if isinstance(module, _LowRank))
        tensors[f"{name}.weight{UP}"] = adapter.up
        tensors[f"{name}.weight{DOWN}"] = adapter.down
        if layer.bias is not None:
            tensors[f"{name}.bias"] = layer.bias
    return {name: tensor.detach().cpu().half().numpy() for name, tensor in tensors.items()}
