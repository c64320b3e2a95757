import threading

import built
import pytest

from omnimotion import OmniMotionError
from omnimotion_engine import side_by_side
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.plan import Plan, Segment


class Echo:
    def __init__(self):
        self.batches = []

    def sample(self, requests):
        self.batches.append([request.frames for request in requests])
        return [request.frames for request in requests]


class Halves(Echo):
    def divided(self):
        return [self, self]


def loop(*lengths):
    def run(sample):
        for frames in lengths:
            if not frames:
                raise OmniMotionError("no frames")
            yield sample(ClipRequest(frames, (0,)))

    return run


def test_each_batch_has_one_clip_of_every_loop_that_is_still_running():
    denoiser = Echo()
    made = list(side_by_side.run([loop(1, 2, 3), loop(4), loop(), loop(5, 6)], denoiser))
    assert [batch for batch in denoiser.batches if batch] == [[1, 4, 5], [2, 6], [3]]
    assert sorted(made) == [(0, 1), (0, 2), (0, 3), (1, 4), (3, 5), (3, 6)]


def test_a_denoiser_that_divides_makes_two_loops_at_once_each_in_order():
    both_asking = threading.Barrier(2, timeout=30)

    class Meeting(Halves):
        def sample(self, requests):
            if requests[0].frames in (1, 4):
                both_asking.wait()
            return super().sample(requests)

    made = list(side_by_side.run([loop(1, 2, 3), loop(4), loop(), loop(5, 6)], Meeting()))
    assert sorted(made, key=lambda pair: pair[0]) == [(0, 1), (0, 2), (0, 3), (1, 4), (3, 5), (3, 6)]


@pytest.mark.parametrize("denoiser", [Echo, Halves])
def test_endless_loops_stop_when_their_caller_does(denoiser):
    def endless(sample):
        while True:
            yield sample(ClipRequest(1, (0,)))

    made = side_by_side.run([endless] * 3, denoiser())
    assert next(made)[1] == 1
    made.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("clip-loop")]


@pytest.mark.parametrize("denoiser", [Echo, Halves])
def test_a_failure_reaches_the_caller_and_ends_every_thread(denoiser):
    with pytest.raises(OmniMotionError, match="no frames"):
        list(side_by_side.run([loop(1, 2, 3), loop(4, 0), loop(5, 6, 7)], denoiser()))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("clip-loop")]


def test_plans_of_any_length_come_back_in_their_own_order(generator):
    plans = [Plan((Segment("walk", frames),), 1, raw=True) for frames in (200, 30, 90)]
    together = generator._pipeline.run(plans)
    assert [motion.frames for motion in together] == [200, 30, 90]
    assert built.apart(together[2], generator._pipeline.run(plans[2:])[0]) < 0.1
