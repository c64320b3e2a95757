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

_MOST_THREADS = 8
"""A clip's products are too small to keep more cores busy."""
_ROWS_AT_ONCE = 128
"""So few stay in the processor's cache while they are quantised."""
_LARGEST_INT8 = 64
"""Without VNNI, x86 adds pairs of products in 16 bits. Larger weights would overflow there."""


def thread_count() -> int:
    """How many cores a model may use. ``OMP_NUM_THREADS`` limits it, as it does other numerical libraries."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable_cores(), _MOST_THREADS, int(limit) if limit.isdecimal() else _MOST_THREADS), 1)


def options(threads: int) -> onnxruntime.SessionOptions:
    chosen = onnxruntime.SessionOptions()
    chosen.intra_op_num_threads = threads
    chosen.log_severity_level = 4
    # On a busy machine, threads that spin between a graph's small operations double its time.
    chosen.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return chosen


def _initialisers(weight: Weight, stored: Mapping[str, ndarray], folder: Path) -> tuple[ndarray, ...]:
    array = stored.get(weight.name)
    if array is None or array.shape != weight.shape:
        raise checkpoints.damaged(folder, f"its config and its weights disagree about {weight.name}")
    with np.errstate(invalid="ignore"):
        arrays = _quantised(array) if weight.form == "int8" else (array.astype(np.float32),)
    # A weight that is not a number makes its row's scale none either.
    if not np.isfinite(arrays[-1]).all():
        raise checkpoints.damaged(folder, "its weights hold values that are not numbers")
    return arrays


def _quantised(matrix: ndarray) -> tuple[ndarray, ndarray]:
    """(outputs, inputs) weights as (inputs, outputs) integers, and a scale for each output."""
    integers = np.empty(matrix.shape[::-1], np.int8)
    scales = np.empty(len(matrix), np.float32)
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        values = matrix[rows].astype(np.float32)
        scales[rows] = np.maximum(np.abs(values).max(1), np.float32(1e-12)) / _LARGEST_INT8
        values /= scales[rows, None]
        integers[:, rows] = np.rint(values, out=values).astype(np.int8).T
    return integers, scales


class Session:
    """Several threads may call it at once."""

    def __init__(self, graph: Graph, stored: Mapping[str, ndarray], folder: Path, threads: int = 1) -> None:
        chosen = options(threads)
        # The session copies these as it opens.
        weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for weight in graph.weights
            for name, array in zip(weight.initialisers, _initialisers(weight, stored, folder), strict=True)
        }
        if weights:
            chosen.add_external_initializers(list(weights), list(weights.values()))
        try:
            self._session = onnxruntime.InferenceSession(graph.onnx, chosen, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise checkpoints.damaged(folder, f"its graphs cannot be run: {str(error)[:200]}") from error
        self._session.disable_fallback()
        # Inputs are named by their positions. The exporter drops those that a network does not use.
        self._inputs = {entry.name: int(entry.name.removeprefix("input")) for entry in self._session.get_inputs()}

    def __call__(self, *arrays: ndarray) -> list[ndarray]:
        return self._session.run(None, {name: arrays[position] for name, position in self._inputs.items()})
