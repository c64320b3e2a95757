"""Share one denoiser among threads: what waits while a batch is made becomes the next batch."""

import math
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from numpy import ndarray

from omnimotion_backend.rpc import calls
from omnimotion_denoiser import devices
from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_motion.errors import AbandonedError, OverLimitError

_MOST_WAITING = 256
_MOST_APART = 4
"""More cores than this always work together. Apart, they would wait for Python's lock instead."""


@dataclass(frozen=True)
class _Waiting:
    request: ClipRequest
    call: calls.Call
    clip: "Future[ndarray]" = field(default_factory=Future)


class Batcher:
    """A few clips are made by all the cores together. Once there is one for each core, each makes a batch of its own:
    cores that work together wait for each other after every layer, and in a busy server one is often elsewhere.

    Background batches are smaller, since a live request may have to wait for one to end.
    """

    def __init__(self, denoiser: Denoising, cores: int, live_batch: int = 16, background_batch: int = 4) -> None:
        self._denoiser = denoiser
        self.checkpoint = denoiser.checkpoint
        self._sizes = (live_batch, background_batch)
        self._queues: tuple[deque[_Waiting], deque[_Waiting]] = (deque(), deque())
        self._cores = cores
        self._idle_cores = cores
        self._making = 0
        self._changed = threading.Condition()
        self._apart = 1 < cores <= _MOST_APART
        for thread_cores in [cores] + [1] * cores * self._apart:
            devices.start_thread(partial(self._work, thread_cores), thread_cores)

    def sample(self, requests: Sequence[ClipRequest], background: bool = False) -> list[ndarray]:
        waiting = [_Waiting(request, calls.current()) for request in requests]
        queue = self._queues[background]
        with self._changed:
            if len(queue) >= _MOST_WAITING:
                raise OverLimitError(f"the denoiser is full: {_MOST_WAITING} clips are waiting")
            queue.extend(waiting)
            self._changed.notify_all()
        return [entry.clip.result() for entry in waiting]

    def _has_work_for(self, cores: int) -> bool:
        waiting = sum(map(len, self._queues))
        wanted = 1 if self._apart and waiting + self._making >= self._cores else self._cores
        return waiting > 0 and wanted == cores <= self._idle_cores

    def _work(self, cores: int) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._has_work_for(cores))
                queue, size = next(pair for pair in zip(self._queues, self._sizes, strict=True) if pair[0])
                share = math.ceil(len(queue) * cores / self._idle_cores)
                taken = [queue.popleft() for _ in range(min(size, share))]
                self._idle_cores = self._idle_cores - cores
                self._making = self._making + len(taken)
            for entry in taken:
                if not entry.call.wanted:
                    entry.clip.set_exception(AbandonedError("the call was cancelled"))
            self._make([entry for entry in taken if not entry.clip.done()])
            with self._changed:
                self._idle_cores = self._idle_cores + cores
                self._making = self._making - len(taken)
                if any(self._queues):
                    self._changed.notify_all()

    def _make(self, batch: list[_Waiting]) -> None:
        try:
            clips = self._denoiser.sample([entry.request for entry in batch])
        except Exception as error:  # Whatever it is, it goes to the caller who caused it, and to no other.
            for entry in batch:
                if len(batch) > 1:
                    self._make([entry])
                else:
                    entry.clip.set_exception(error)
            return
        for entry, clip in zip(batch, clips, strict=True):
            entry.clip.set_result(clip)


class Background:
    """A batcher, as jobs use it."""

    def __init__(self, batcher: Batcher) -> None:
        self._batcher = batcher
        self.checkpoint = batcher.checkpoint

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        return self._batcher.sample(requests, background=True)
