"""The encoders' layers, which are trained with a denoiser and stored in its checkpoint."""

from collections.abc import Mapping

import torch
from numpy import ndarray
from torch import Tensor, nn

from omnimotion_encoders.conditions import encoders_for
from omnimotion_engine.conditions import ConditionConfig
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_motion.goals import Goals


class LearnedEncoders(nn.ModuleDict):
    def __init__(self, conditions: Mapping[str, ConditionConfig], space: FeatureSpace, clip_frames: int) -> None:
        super().__init__()
        self._encoders = encoders_for(conditions, space, clip_frames)
        for name, encoder in self._encoders.items():
            if (layers := encoder.layers()) is not None:
                self[name] = layers

    def prepare(self, condition: str, value: ndarray | Goals) -> ndarray:
        return self._encoders[condition].prepare(value)

    def encode(self, condition: str, prepared: Tensor) -> Tensor:
        """(clips, frames, columns) to (clips, rows, width). A condition with no layers is ready once it is prepared."""
        return self[condition](prepared) if condition in self else prepared


class Encoders:
    """Encoders that are being trained, as a pipeline uses them. They are small, and run on the CPU."""

    def __init__(self, learned: LearnedEncoders) -> None:
        self._learned = learned.cpu().eval().requires_grad_(False)

    @torch.inference_mode()
    def encode(self, condition: str, value: ndarray | Goals) -> ndarray:
        prepared = torch.tensor(self._learned.prepare(condition, value)[None], dtype=torch.float32)
        return self._learned.encode(condition, prepared)[0].numpy()
