"""The encoders that are trained with a denoiser, and stored in its checkpoint."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from omnimotion_backend.stores import weights
from omnimotion_encoders import control, music
from omnimotion_encoders.motion import PART_COUNT, TRANSLATION, PartEncoder
from omnimotion_encoders.speech import FilterEncoder, ResidualEncoder
from omnimotion_engine import checkpoints
from omnimotion_engine.clips import CLIP_FRAMES
from omnimotion_engine.conditions import ConditionConfig
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_motion.goals import Goals


class LearnedEncoders(nn.ModuleDict):
    """Each takes (clips, frames, columns): for motion as the methods here prepare it, and for speech its samples."""

    def __init__(self, conditions: Mapping[str, ConditionConfig], space: FeatureSpace) -> None:
        super().__init__()
        self._space, self.configs = space, conditions
        joints = np.where(space.travelling, TRANSLATION, space.joints)
        for name, columns in (("reference", joints), ("control", control.column_joints(joints))):
            if config := conditions.get(name):
                if config.width % PART_COUNT:
                    raise OmniMotionError(f"network.conditions.{name}.width must be a multiple of {PART_COUNT}")
                self[name] = PartEncoder(columns, config.width, config.frames_per_row)
        if config := conditions.get("speech"):
            self["speech"] = (FilterEncoder if config.encoder == "filters" else ResidualEncoder)(config.width)

    def encode(self, name: str, inputs: Tensor) -> Tensor:
        """Music's features need no learning."""
        return self[name](inputs) if name in self else inputs

    def reference_input(self, features: ndarray) -> ndarray:
        """Up to a clip of a motion's features, in whole rows. Where it stands and faces is no part of its style."""
        size = self.configs["reference"].frames_per_row
        frames = np.arange(max(min(len(features), CLIP_FRAMES) // size, 1) * size).clip(max=len(features) - 1)
        return self._space.seen(features[frames]) * ~self._space.placing

    def control_input(self, goals: Goals) -> ndarray:
        return control.rows(goals, self._space.seen_poses(goals.features), self._space.joints)


class Encoders:
    """A checkpoint's encoders of motion and audio, ready for use. They are small, and run on the CPU."""

    def __init__(self, learned: LearnedEncoders) -> None:
        self._learned = learned.cpu().eval().requires_grad_(False)

    @classmethod
    def load(cls, folder: Path, checkpoint: checkpoints.Checkpoint, stored: Mapping[str, ndarray]) -> "Encoders":
        configs = {name: ConditionConfig(**it) for name, it in checkpoint.config["network"]["conditions"].items()}
        learned = LearnedEncoders(configs, checkpoint.space)
        own = {
            name.removeprefix(weights.ENCODERS): array
            for name, array in stored.items()
            if name.startswith(weights.ENCODERS)
        }
        weights.restore(learned, own, folder)
        return cls(learned)

    @torch.inference_mode()
    def _encode(self, name: str, inputs: ndarray) -> ndarray:
        return self._learned.encode(name, torch.tensor(inputs[None], dtype=torch.float32))[0].numpy()

    def reference(self, features: ndarray) -> ndarray:
        return self._encode("reference", self._learned.reference_input(features))

    def control(self, goals: Goals) -> ndarray:
        return self._encode("control", self._learned.control_input(goals))

    def speech(self, framed: ndarray) -> ndarray:
        return self._encode("speech", framed)

    def music(self, framed: ndarray) -> ndarray:
        return music.encode(framed, self._learned.configs["music"].width)
