import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from servers import eventually

from omnimotion_core.clips import ClipRequest
from omnimotion_denoiser.batching import Batcher


class Gated:
    """Holds up its first batch, so that the others queue."""

    checkpoint = None

    def __init__(self):
        self.batches, self.gate = [], threading.Event()

    def sample(self, requests):
        self.batches.append([request.frames for request in requests])
        self.gate.wait()
        return [np.zeros(request.frames) for request in requests]


def test_waiting_requests_are_batched_live_ones_first_and_a_bad_one_fails_alone():
    batcher, made = Batcher(denoiser := Gated()), {}
    with ThreadPoolExecutor(6) as pool:
        for count, (frames, background) in enumerate([(1, True), (2, True), (-3, True), (4, False), (5, False)]):
            made[frames] = pool.submit(batcher.sample, [ClipRequest(frames, (0,))], background)
            eventually(lambda count=count: denoiser.batches and sum(map(len, batcher._queues)) == count)
        denoiser.gate.set()
    assert denoiser.batches[:3] == [[1], [4, 5], [2, -3]]
    assert len(made[2].result()[0]) == 2
    with pytest.raises(ValueError, match="negative"):
        made[-3].result()
