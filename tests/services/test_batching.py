import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from servers import eventually

from omnimotion_denoiser.batching import Batcher
from omnimotion_engine.clips import ClipRequest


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
    batcher, made = Batcher(denoiser := Gated(), 1, 16), {}
    with ThreadPoolExecutor(6) as pool:
        for count, (frames, background) in enumerate([(1, True), (2, True), (-3, True), (4, False), (5, False)]):
            made[frames] = pool.submit(batcher.sample, [ClipRequest(frames, (0,))], background)
            eventually(lambda count=count: denoiser.batches and sum(map(len, batcher._queues)) == count)
        denoiser.gate.set()
    assert denoiser.batches[:3] == [[1], [4, 5], [2, -3]]
    assert len(made[2].result()[0]) == 2
    with pytest.raises(ValueError, match="negative"):
        made[-3].result()


def test_each_worker_takes_a_clip_of_its_own():
    batcher = Batcher(denoiser := Gated(), workers=3, batch_clips=1)
    with ThreadPoolExecutor(1) as pool:
        made = pool.submit(batcher.sample, [ClipRequest(frames, (0,)) for frames in range(1, 8)])
        eventually(lambda: len(denoiser.batches) == 3)
        denoiser.gate.set()
    assert sorted(denoiser.batches) == [[frames] for frames in range(1, 8)]
    assert [len(clip) for clip in made.result()] == list(range(1, 8))


@pytest.mark.parametrize("cores", [1, 2, 5])
def test_every_caller_gets_its_own_clips_however_they_come(cores):
    batcher, counts = Batcher(denoiser := Gated(), cores, 16), np.random.default_rng(cores).integers(1, 9, 300)
    denoiser.gate.set()

    def lengths(number):
        requests = [ClipRequest(10 * number + index, (0,)) for index in range(counts[number])]
        return [len(clip) for clip in batcher.sample(requests, number % 3 == 0)] == [
            request.frames for request in requests
        ]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lengths, range(len(counts))))
    assert sum(map(len, denoiser.batches)) == counts.sum()
