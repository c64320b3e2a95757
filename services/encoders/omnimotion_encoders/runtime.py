"""A checkpoint's encoders of motion and audio, on ONNX Runtime."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_backend.graphs.archive import Graph
from omnimotion_backend.graphs.sessions import Session
from omnimotion_encoders.conditions import encoders_for
from omnimotion_engine.checkpoints import ENCODER_PREFIX, Checkpoint
from omnimotion_motion.goals import Goals


class GraphEncoders:
    def __init__(
        self, checkpoint: Checkpoint, graphs: Mapping[str, Graph], stored: Mapping[str, ndarray], folder: Path
    ) -> None:
        self._encoders = encoders_for(checkpoint.condition_configs, checkpoint.space, checkpoint.lengths.clip_frames)
        own = {name: stored[name] for name in stored if name.startswith(ENCODER_PREFIX)}
        # Each is opened when it is first used, since most requests have only text.
        self._layers = {
            name: cache(partial(Session, graphs[ENCODER_PREFIX + name], own, folder))
            for name in self._encoders
            if ENCODER_PREFIX + name in graphs
        }

    def encode(self, condition: str, value: ndarray | Goals) -> ndarray:
        prepared = np.asarray(self._encoders[condition].prepare(value), np.float32)
        if condition not in self._layers:
            return prepared
        (rows,) = self._layers[condition]()(prepared[None])
        return rows[0]
