"""Move a module's weights to and from a checkpoint."""

from collections.abc import Mapping
from pathlib import Path

import torch
from numpy import ndarray
from torch import nn

from omnimotion_engine import checkpoints


def stored(module: nn.Module) -> dict[str, ndarray]:
    """Half precision: the rounding is far below what training leaves uncertain, and the file is half the size."""
    return {name: tensor.detach().cpu().half().contiguous().numpy() for name, tensor in module.state_dict().items()}


def restore(module: nn.Module, weights: Mapping[str, ndarray], folder: Path) -> None:
    """Give a module, which may be on the meta device, the weights from a checkpoint's folder."""
    shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    tensors = {name: torch.tensor(array).float() for name, array in weights.items()}
    for name in sorted({*shapes, *tensors}):
        if name not in tensors or shapes.get(name) != tensors[name].shape:
            raise checkpoints.damaged(folder, f"its config and its weights disagree about {name}")
    if not all(tensor.sum().isfinite() for tensor in tensors.values()):
        raise checkpoints.damaged(folder, "its weights hold values that are not numbers")
    module.load_state_dict(tensors, assign=True)
