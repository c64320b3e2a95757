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


def test_a_failure_reaches_the_caller_and_ends_every_thread():
    with pytest.raises(OmniMotionError, match="no frames"):
        list(side_by_side.run([loop(1, 2, 3), loop(4, 0), loop(5, 6, 7)], Echo()))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("clip-loop")]


def test_plans_of_any_length_come_back_in_their_own_order(generator):
    plans = [Plan((Segment("walk", frames),), 1, raw=True) for frames in (200, 30, 90)]
    together = generator._pipeline.run(plans)
    assert [motion.frames for motion in together] == [200, 30, 90]
    assert built.apart(together[2], generator._pipeline.run(plans[2:])[0]) < 0.1
