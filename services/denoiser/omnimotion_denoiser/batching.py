"""Share one denoiser among threads: what waits while a batch is made becomes the next batch."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from numpy import ndarray

from omnimotion_backend.rpc import calls
from omnimotion_denoiser.denoiser import Denoiser
from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_motion.errors import AbandonedError, OverLimitError

_MOST_WAITING = 256
_LIVE_BATCH = 16
_BACKGROUND_BATCH = 4
"""Smaller, since a live request may have to wait for one to end."""


@dataclass(frozen=True)
class _Waiting:
    request: ClipRequest
    call: calls.Call
    clip: "Future[ndarray]" = field(default_factory=Future)


class Batcher:
    """Each of its ``workers`` takes up to ``batch_clips`` of the waiting clips at a time, the live ones first."""

    def __init__(self, denoiser: Denoising, workers: int, batch_clips: int) -> None:
        self._denoiser = denoiser
        self.checkpoint = denoiser.checkpoint
        self._sizes = (min(batch_clips, _LIVE_BATCH), min(batch_clips, _BACKGROUND_BATCH))
        self._queues: tuple[deque[_Waiting], deque[_Waiting]] = (deque(), deque())
        self._changed = threading.Condition()
        for _ in range(workers):
            threading.Thread(target=self._work, name="denoiser", daemon=True).start()

    @classmethod
    def of(cls, denoiser: Denoiser) -> "Batcher":
        return cls(denoiser, denoiser.runtime.workers, denoiser.runtime.batch_clips)

    def sample(self, requests: Sequence[ClipRequest], background: bool = False) -> list[ndarray]:
        waiting = [_Waiting(request, calls.current()) for request in requests]
        queue = self._queues[background]
        with self._changed:
            if len(queue) >= _MOST_WAITING:
                raise OverLimitError(f"the denoiser is full: {_MOST_WAITING} clips are waiting")
            queue.extend(waiting)
            self._changed.notify_all()
        return [entry.clip.result() for entry in waiting]

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: any(self._queues))
                priority = 0 if self._queues[0] else 1
                queue = self._queues[priority]
                taken = [queue.popleft() for _ in range(min(self._sizes[priority], len(queue)))]
            for entry in taken:
                if not entry.call.wanted:
                    entry.clip.set_exception(AbandonedError("the call was cancelled"))
            self._make([entry for entry in taken if not entry.clip.done()])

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
