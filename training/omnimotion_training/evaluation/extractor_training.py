"""Train evaluation extractors, by asking each text of a batch to pick its motion and each motion its text."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omnimotion_backend.stores import weights
from omnimotion_denoiser.conditions import Condition
from omnimotion_engine import checkpoints
from omnimotion_engine.checkpoints import Checkpoint, Statistics
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.features import LAYOUT
from omnimotion_training import config as recipes
from omnimotion_training import objective
from omnimotion_training.data.corpus import Batch, Corpus, statistics
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.evaluation.extractors import BODY_COLUMNS, ExtractorConfig, Towers
from omnimotion_training.optimisation import Learner, Progress

STEPS = 1500
_CLIPS = 128
_LENGTHS = (150, 150, 120, 90, 60, 40)
_SHARPNESS = 12


def train_extractors(
    datasets: dict[str, float],
    folder: Path,
    device: torch.device,
    steps: int = STEPS,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> None:
    if (folder / checkpoints.RECORD).exists():
        raise OmniMotionError(f"{folder} already holds a checkpoint; choose another folder")
    recipe = recipes.load("starter", steps)
    data = recipe.data.model_copy(update={"measured_share": 0.2, "history_share": 0.0})
    corpus = Corpus(datasets, "train", recipe.network.columns, data, TextCache(recipe.text_encoder))
    files.make_folder(folder)
    random = np.random.default_rng(recipe.seed)
    generator = torch.manual_seed(recipe.seed)
    sample = corpus.draw(min(steps, 8) * _CLIPS, CLIP_FRAMES, random)
    found = statistics(sample, data.emphasis)
    found = Statistics(mean=found.mean[:BODY_COLUMNS], scale=found.scale[:BODY_COLUMNS])
    config = ExtractorConfig(text_width=sample.text.features.shape[-1])
    towers = Towers(config).to(device)
    learner = Learner(towers, recipe.schedule.model_copy(update={"weight_decay": 0.1, "decay_share": 0.8}))
    while learner.step < steps:
        batch = corpus.draw(_CLIPS, int(random.choice(_LENGTHS)), random)
        frames = objective.standardised(batch.frames[..., :BODY_COLUMNS], found)
        frames += 0.15 * torch.randn(_CLIPS, 1, BODY_COLUMNS, generator=generator)
        words = Condition(objective.noisy_text(batch.text, 0.15, generator), batch.text.given)
        with objective.mixed_precision(device):
            texts = towers.text(words.to(device))
            motions = towers.motions(Condition(frames, torch.ones(frames.shape[:2], dtype=torch.bool)).to(device))
        loss = _contrast(_SHARPNESS * texts @ motions.T, batch)
        learner.learn(loss)
        on_progress(Progress(learner.step, steps, loss.item(), None))
    checkpoint = Checkpoint(
        kind="extractors",
        text_encoder=recipe.text_encoder,
        feature_layout=LAYOUT.widths(BODY_COLUMNS),
        config=config.model_dump(),
        training={"steps": steps, "datasets": datasets},
        statistics=found,
    )
    checkpoints.save(folder, checkpoint, weights.stored(learner.average))


def _contrast(scores: Tensor, batch: Batch) -> Tensor:
    """Another clip with the same caption, or of the same span, is no wrong answer, and is left out."""
    texts = np.array([example.text for example in batch.examples])
    spans = np.array([id(example.span) for example in batch.examples])
    alike = ((texts[:, None] == texts) | (spans[:, None] == spans)) & ~np.eye(len(texts), dtype=bool)
    scores = scores.masked_fill(torch.from_numpy(alike).to(scores.device), -1e4)
    answers = torch.arange(len(scores), device=scores.device)
    return (functional.cross_entropy(scores, answers) + functional.cross_entropy(scores.T, answers)) / 2
