"""The network that a run begins with: a new one, or a trained one that may gain parts, conditions and a classifier."""

from pathlib import Path

import numpy as np
import torch

from omnimotion_denoiser.devices import without_a_pool
from omnimotion_encoders.motion import PartEncoder
from omnimotion_engine.checkpoints import Checkpoint, Statistics
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_training import classifying
from omnimotion_training.config import TrainConfig
from omnimotion_training.data.corpus import Corpus, statistics
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.model import Model, build_model

_SAMPLE_BATCHES = 16
"""The statistics and the principal components are found from so many batches."""


def begin(
    config: TrainConfig, corpus: Corpus, texts: TextCache, folder: Path | None, device: torch.device
) -> tuple[Model, Statistics, Checkpoint | None]:
    """The model on its device, the statistics of its features, and the checkpoint that it came from."""
    # Principal components of equal weight turn on the last bit of a sum, and so on the number of threads.
    with without_a_pool():
        model, found, checkpoint = _fitted(config, corpus, folder)
    model.to(device)
    # A run that rehearses has only some of the actions that its model knows.
    if model.classifier and corpus.built and not config.rehearsal.share:
        classifying.fit(model.classifier, corpus.built, texts, config.seed)
    return model, found, checkpoint


def _fitted(config: TrainConfig, corpus: Corpus, folder: Path | None) -> tuple[Model, Statistics, Checkpoint | None]:
    network = config.network
    clips = _SAMPLE_BATCHES * (config.data.frames_per_batch // network.clip_frames)
    sample = corpus.draw(clips, network.clip_frames, np.random.default_rng(config.seed))
    found = statistics(sample, config.data.emphasis, FeatureSpace.unscaled(network.features, network.columns))
    checkpoint, trained = Model.load(folder) if folder else (None, None)
    if checkpoint:
        if checkpoint.text_encoder != config.text_encoder:
            raise OmniMotionError(f"{folder} reads text with {checkpoint.text_encoder}, not {config.text_encoder}")
        kept = checkpoint.statistics
        found = Statistics(
            mean=kept.mean + found.mean[len(kept.mean) :], scale=kept.scale + found.scale[len(kept.mean) :]
        )
    torch.manual_seed(config.seed)
    model = build_model(network, found.space(network.features))
    untrained = {*network.parts, *network.conditions}
    if trained and folder:
        _inherit(model, trained, folder)
        untrained -= {*trained.config.parts, *trained.config.conditions}
    model.fit(torch.from_numpy(model.space.standardised(sample.frames.numpy())), {"text": sample.text}, untrained)
    return model, found, checkpoint


def _inherit(model: Model, trained: Model, folder: Path) -> None:
    wanted = model.config.model_dump()
    had = trained.config.model_dump(exclude=None if trained.classifier else {"detectors"})
    for name, value in had.items():
        if not (value.items() <= wanted[name].items() if isinstance(value, dict) else value == wanted[name]):
            raise OmniMotionError(f"{folder} has network.{name} = {value}, but the config has {wanted[name]}")
    for name, encoder in trained.encoders.items():
        if isinstance(encoder, PartEncoder) and isinstance(grown := model.encoders[name], PartEncoder):
            grown.inherit(encoder)
            trained.encoders[name] = grown
    model.load_state_dict(trained.state_dict(), strict=False)
