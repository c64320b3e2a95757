"""What the sampler asks of a network, and ONNX Runtime's way of doing it."""

import copy
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from omnimotion_backend.graphs.archive import Graph
from omnimotion_backend.graphs.sessions import Session, thread_count

_USUAL_PASSES = 2
"""With the guided conditions, and without."""
_MOST_WORKERS = 4
"""More clips than this at once would only wait for Python's lock."""


class Prepared(NamedTuple):
    """What stays the same through the steps, for a batch of passes. The arrays may be on a runtime's own device."""

    conditioning: Any
    """(steps, passes, rows, width)."""
    prefix: Any
    token_bias: Any
    mask: Any
    rotations: Any
    jaw_offset: ndarray
    """The network's ``Context`` describes these."""


class Runtime(Protocol):
    """The network's stages, as ``stages.py`` defines them."""

    batch_clips: int
    """How many clips it makes at once."""
    workers: int
    """How many threads can usefully call it."""

    def divided(self) -> Sequence["Runtime"]:
        """Runtimes that share its cores out, each for one thread. There are none if it would rather have batches."""

    def prepare(self, noise: ndarray, levels: ndarray, conditions: Sequence[ndarray]) -> Prepared: ...

    def transform(self, noisy: ndarray, levels: ndarray, *prepared: Any) -> ndarray: ...

    def decode(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray: ...

    def encode(self, frames: ndarray) -> ndarray: ...

    def components(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray: ...


class GraphRuntime:
    """On the CPU, without torch.

    It makes each clip alone. An int8 product scales its whole input by the largest value in it, so in a batch a clip
    would depend on its neighbours. A step's passes run side by side, on cores that then meet only once a step.
    """

    batch_clips = 1

    def __init__(self, graphs: Mapping[str, Graph], stored: Mapping[str, ndarray], folder: Path) -> None:
        cores = thread_count()
        self.workers = min(cores, _MOST_WORKERS)
        self._helpers = ThreadPoolExecutor(self.workers - 1, "denoiser-pass") if cores > 1 else None
        threads = max(cores // _USUAL_PASSES, 1)
        # It goes first, since the others can use the memory in which it has folded its matrices.
        self._components = Session(graphs["components"], stored, folder)
        self._prepare = Session(graphs["prepare"], stored, folder, threads)
        self._transform = Session(graphs["transform"], stored, folder, threads)
        self._decode = Session(graphs["decode"], stored, folder, threads)
        self._encode = Session(graphs["encode"], stored, folder)

    def divided(self) -> Sequence[Runtime]:
        if self._helpers is None:
            return ()
        # Its sessions' threads are already those of one pass.
        alone = copy.copy(self)
        alone._helpers = None
        return [alone] * _USUAL_PASSES

    def prepare(self, noise: ndarray, levels: ndarray, conditions: Sequence[ndarray]) -> Prepared:
        return Prepared(*self._prepare(noise, levels, *conditions))

    def transform(self, noisy: ndarray, levels: ndarray, *prepared: Any) -> ndarray:
        by_pass = (noisy, levels, *prepared[:-1])
        rotations = prepared[-1]

        def hidden(index: int) -> ndarray:
            return self._transform(*(array[index : index + 1] for array in by_pass), rotations)[0]

        if self._helpers is None:
            return np.concatenate([hidden(index) for index in range(len(noisy))])
        offered = {index: self._helpers.submit(hidden, index) for index in reversed(range(1, len(noisy)))}
        # This thread takes back each pass that no helper has begun, as happens when a server is busy.
        own = {index: hidden(index) for index in range(len(noisy)) if not index or offered[index].cancel()}
        return np.concatenate([own[index] if index in own else offered[index].result() for index in range(len(noisy))])

    def decode(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray:
        return self._decode(hidden, jaw_offset)[0]

    def encode(self, frames: ndarray) -> ndarray:
        return self._encode(frames)[0]

    def components(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray:
        return self._components(hidden, jaw_offset)[0]
