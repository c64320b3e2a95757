"""A denoiser together with the encoders that are trained with it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from omnimotion_backend.stores import weights
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.denoiser import read_checkpoint
from omnimotion_denoiser.network import Network, PublishedNetwork
from omnimotion_encoders.learned import LearnedEncoders
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_training.encoder_inputs import EncoderInputs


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

    def encoded(self, inputs: Mapping[str, EncoderInputs]) -> dict[str, Condition]:
        """Each condition of a batch, from each clip's input to its encoder. Only the clips that have one cost time."""
        conditions = {}
        device = self.device
        for name, own in inputs.items():
            config = self.config.conditions[name]
            shape = (len(own.present), own.stacked.given.shape[1] // config.frames_per_row)
            features = torch.zeros(*shape, config.width, device=device)
            given = torch.zeros(shape, dtype=torch.bool, device=device)
            if present := np.flatnonzero(own.present).tolist():
                features[present] = self.encoders.encode(name, own.stacked.features)
                given[present] = own.stacked.given[:, :: config.frames_per_row]
            # A compiled step would be compiled again for a batch whose features need no gradient.
            conditions[name] = Condition(features.requires_grad_(), given)
        return conditions


class PublishedModel(Model, PublishedNetwork):
    """The published architecture, with its encoders."""


def build_model(config: NetworkConfig, space: FeatureSpace) -> Model:
    return PublishedModel(config, space) if config.plain else Model(config, space)
