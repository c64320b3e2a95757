"""The network that a run begins with: a new one, or a trained one that may gain parts and conditions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from omnimotion_core.clips import CLIP_FRAMES
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.stores.checkpoints import Statistics
from omnimotion_denoiser.denoiser import load_network
from omnimotion_denoiser.network import Network
from omnimotion_training.config import TrainConfig
from omnimotion_training.data.corpus import Corpus, statistics
from omnimotion_training.objective import standardised

_SAMPLE_BATCHES = 16


def begin(config: TrainConfig, corpus: Corpus, model: Path | None) -> tuple[Network, Statistics, dict[str, Any] | None]:
    """The network, the statistics of its features, and the training record of the model that it came from."""
    torch.manual_seed(config.seed)
    network = Network(config.network)
    clips = _SAMPLE_BATCHES * (config.data.frames_per_batch // CLIP_FRAMES)
    sample = corpus.draw(clips, CLIP_FRAMES, np.random.default_rng(config.seed))
    if (width := sample.text.features.shape[-1]) != config.network.conditions["text"].width:
        raise OmniMotionError(f"network.conditions.text.width must be {width}, as {config.text_encoder} gives")
    found, new, history = statistics(sample, config.data.emphasis), {*config.network.parts, "text"}, None
    if model is not None:
        checkpoint, _, trained = load_network(model)
        if checkpoint.text_encoder != config.text_encoder:
            raise OmniMotionError(f"{model} reads text with {checkpoint.text_encoder}, not {config.text_encoder}")
        _inherit(network, trained, model)
        kept = checkpoint.statistics
        found = Statistics(
            mean=kept.mean + found.mean[len(kept.mean) :], scale=kept.scale + found.scale[len(kept.mean) :]
        )
        new, history = new - {*trained.config.parts, "text"}, checkpoint.training
    network.fit(standardised(sample.frames, found), {"text": sample.text}, new)
    return network, found, history


def _inherit(network: Network, trained: Network, model: Path) -> None:
    wanted, had = network.config.model_dump(), trained.config.model_dump()
    for name, value in had.items():
        if not (value.items() <= wanted[name].items() if isinstance(value, dict) else value == wanted[name]):
            raise OmniMotionError(f"{model} has network.{name} = {value}, but the config has {wanted[name]}")
    network.load_state_dict(trained.state_dict(), strict=False)
