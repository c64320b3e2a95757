"""Export a model's network and encoders as graphs, which generate without torch."""

from pathlib import Path

import numpy as np
import torch

from omnimotion_backend.graphs import archive
from omnimotion_backend.graphs.archive import Graph
from omnimotion_backend.graphs.tracing import traced
from omnimotion_denoiser import stages
from omnimotion_engine.checkpoints import ENCODER_PREFIX, GRAPHS
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_motion import files
from omnimotion_motion.goals import Goals
from omnimotion_training.model import Model


def export(folder: Path, int8: bool = True) -> None:
    files.write_bytes(folder / GRAPHS, exported(folder, int8))


def exported(folder: Path, int8: bool = True) -> bytes:
    """The content of a checkpoint's ``graphs.zip``."""
    checkpoint, model = Model.load(folder)
    model.eval().requires_grad_(False)
    graphs = stages.graphs_of(model, int8)
    graphs |= {ENCODER_PREFIX + condition: _encoder_graph(model, condition) for condition in model.encoders}
    return archive.packed(checkpoint, graphs)


def _encoder_graph(model: Model, condition: str) -> Graph:
    frames = model.config.clip_frames
    columns = CONDITIONS[condition].input_columns
    value = Goals.free(frames) if columns is None else np.zeros((frames, columns), np.float32)
    example = torch.tensor(model.encoders.prepare(condition, value)[None], dtype=torch.float32)
    return traced(model, lambda prepared: [model.encoders.encode(condition, prepared)], [(example, [1])])
