"""Run a graph on ONNX Runtime, with a checkpoint's weights."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from numpy import ndarray

from omnimotion_backend.graphs.archive import Graph, Weight
from omnimotion_engine import checkpoints
from omnimotion_motion.hardware import usable_cores

_MOST_THREADS = 4
"""A clip's products are too small to keep more cores busy."""
_LARGEST_INT8 = 64
"""Without VNNI, x86 adds pairs of products in 16 bits. Larger weights would overflow there."""


def thread_count() -> int:
    """For one run of a graph. ``OMP_NUM_THREADS`` limits it, as it does other numerical libraries."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable_cores(), _MOST_THREADS, int(limit) if limit.isdecimal() else _MOST_THREADS), 1)


def options(threads: int) -> onnxruntime.SessionOptions:
    chosen = onnxruntime.SessionOptions()
    chosen.intra_op_num_threads = threads
    chosen.log_severity_level = 4
    # Threads that spun on after a run would take the cores from whatever comes next.
    chosen.add_session_config_entry("session.force_spinning_stop", "1")
    return chosen


def _initialisers(weight: Weight, stored: Mapping[str, ndarray], folder: Path) -> tuple[ndarray, ...]:
    if weight.name not in stored or stored[weight.name].shape != weight.shape:
        raise checkpoints.damaged(folder, f"its config and its weights disagree about {weight.name}")
    values = stored[weight.name].astype(np.float32)
    if not np.isfinite(values).all():
        raise checkpoints.damaged(folder, "its weights hold values that are not numbers")
    if weight.form == "float32":
        return (values,)
    scales = np.maximum(np.abs(values).max(1), np.float32(1e-12)) / _LARGEST_INT8
    values /= scales[:, None]
    return np.ascontiguousarray(np.rint(values, out=values).astype(np.int8).T), scales


class Session:
    """Several threads may call it at once."""

    def __init__(self, graph: Graph, stored: Mapping[str, ndarray], folder: Path, threads: int = 1) -> None:
        chosen = options(threads)
        # ONNX Runtime may point into these arrays for as long as the session lives.
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for weight in graph.weights
            for name, array in zip(weight.initialisers, _initialisers(weight, stored, folder), strict=True)
        }
        if self._weights:
            chosen.add_external_initializers(list(self._weights), list(self._weights.values()))
        try:
            self._session = onnxruntime.InferenceSession(graph.onnx, chosen, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise checkpoints.damaged(folder, f"its graphs cannot be run: {str(error)[:200]}") from error
        # Inputs are named by their positions. The exporter drops those that a network does not use.
        self._inputs = {entry.name: int(entry.name.removeprefix("input")) for entry in self._session.get_inputs()}

    def __call__(self, *arrays: ndarray) -> list[ndarray]:
        return self._session.run(None, {name: arrays[position] for name, position in self._inputs.items()})
