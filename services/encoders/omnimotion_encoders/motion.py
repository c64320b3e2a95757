"""Encode motion by body part: a reference clip, or the goals of global control."""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_motion import signals
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feature_sets import TRANSLATION
from omnimotion_motion.skeleton import JOINT, PARTS, SIDES, joints

_GROUPS = [
    PARTS["head"],
    PARTS["torso"],
    *(PARTS[f"{side}_arm"] for side in SIDES),
    *(joints(*(f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot"))) for side in SIDES),
    [JOINT["pelvis"]],
    [TRANSLATION],
    PARTS["face"],
    *(PARTS[f"{side}_hand"] for side in SIDES),
]
PART_COUNT = len(_GROUPS) + 1
"""The last part is the whole body."""


class PartEncoder(nn.Module):
    """Each body part's columns go through a layer of their own, to an equal share of the width."""

    def __init__(self, column_joints: ndarray, width: int, frames_per_row: int = 1) -> None:
        super().__init__()
        if width % PART_COUNT:
            raise OmniMotionError(
                f"network.conditions: reference and control need a width that is a multiple of {PART_COUNT}"
            )
        self.frames_per_row = frames_per_row
        # A part that the model lacks reads one column, so that every part has a layer.
        self._runs = [signals.runs(np.isin(column_joints, group)) or [(0, 1)] for group in _GROUPS]
        sizes = [*(sum(end - start for start, end in runs) for runs in self._runs), len(column_joints)]
        self.parts = nn.ModuleList(nn.Linear(size * frames_per_row, width // PART_COUNT) for size in sizes)

    @torch.no_grad()
    def inherit(self, trained: "PartEncoder") -> None:
        """Encode as one that read only the first of these columns."""
        for layer, old in zip(self.parts, trained.parts, strict=True):
            weight = old.get_parameter("weight").unflatten(1, (self.frames_per_row, -1))
            gained = layer.get_parameter("weight").shape[1] // self.frames_per_row - weight.shape[2]
            layer.load_state_dict({"weight": functional.pad(weight, (0, gained)).flatten(1), "bias": old.bias})

    def forward(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to (clips, rows, width)."""
        parts = [*(torch.cat([frames[..., start:end] for start, end in runs], -1) for runs in self._runs), frames]
        rows = (frames.shape[0], frames.shape[1] // self.frames_per_row, -1)
        encoded = torch.cat([layer(part.reshape(rows)) for layer, part in zip(self.parts, parts, strict=True)], -1)
        return functional.silu(encoded) if self.frames_per_row > 1 else encoded
