"""A denoiser together with the encoders that are trained with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from numpy import ndarray

from omnimotion_backend.stores import weights
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.denoiser import read_checkpoint
from omnimotion_denoiser.network import Network, PublishedNetwork
from omnimotion_encoders.learned import LearnedEncoders
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_motion.feature_sets import FeatureSpace


class Model(Network):
    def __init__(self, config: NetworkConfig, space: FeatureSpace) -> None:
        super().__init__(config)
        self.space = space
        self.encoders = LearnedEncoders(config.conditions, space, config.clip_frames)

    @staticmethod
    def load(folder: Path) -> tuple[Checkpoint, "Model"]:
        checkpoint, config, stored = read_checkpoint(folder)
        model = build_model(config.network, checkpoint.space)
        weights.restore(model, stored, folder)
        return checkpoint, model

    def encoded(self, inputs: Mapping[str, Sequence[ndarray | None]], frames: int) -> dict[str, Condition]:
        """Each condition of a batch, from each clip's input to its encoder. Only the clips that have one cost time."""
        conditions = {}
        device = self.device
        for name, rows in inputs.items():
            config = self.config.conditions[name]
            length = frames if CONDITIONS[name].per_frame else self.config.clip_frames
            shape = (len(rows), length // config.frames_per_row)
            features = torch.zeros(*shape, config.width, device=device)
            given = torch.zeros(shape, dtype=torch.bool, device=device)
            if present := {clip: prepared for clip, prepared in enumerate(rows) if prepared is not None}:
                stacked = Condition.stack(list(present.values()), next(iter(present.values())).shape[1], length)
                stacked = stacked.to(device)
                features[list(present)] = self.encoders.encode(name, stacked.features)
                given[list(present)] = stacked.given[:, :: config.frames_per_row]
            # A compiled step would be compiled again for a batch whose features need no gradient.
            conditions[name] = Condition(features.requires_grad_(), given)
        return conditions


class PublishedModel(Model, PublishedNetwork):
    """The published architecture, with its encoders."""


def build_model(config: NetworkConfig, space: FeatureSpace) -> Model:
    return PublishedModel(config, space) if config.plain else Model(config, space)
