"""Run several clip loops in step, so that the denoiser gets one clip of each as a batch.

Each loop is ordinary blocking code on a thread of its own. The caller's thread alone uses the denoiser.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue

from numpy import ndarray

from omnimotion_engine.clips import ClipRequest, Denoising
from omnimotion_engine.performance import Sample
from omnimotion_motion.errors import AbandonedError
from omnimotion_motion.motion import Motion

ClipLoop = Callable[[Sample], Iterator[Motion]]


class _Lane:
    def __init__(self, loop: ClipLoop) -> None:
        self._loop = loop
        self._requests: SimpleQueue[ClipRequest | BaseException | None] = SimpleQueue()
        self._clips: SimpleQueue[ndarray | None] = SimpleQueue()
        self._frames: SimpleQueue[Motion] = SimpleQueue()

    def run(self) -> None:
        try:
            for frames in self._loop(self._sample):
                self._frames.put(frames)
            self._requests.put(None)
        except BaseException as error:  # It is raised again on the caller's thread.
            self._requests.put(error)

    def _sample(self, request: ClipRequest) -> ndarray:
        self._requests.put(request)
        if (clip := self._clips.get()) is None:
            raise AbandonedError("the other motions have stopped")
        return clip

    def next_request(self) -> ClipRequest | None:
        """Wait until the loop needs a clip, or has ended."""
        if isinstance(request := self._requests.get(), BaseException):
            raise request
        return request

    def answer(self, clip: ndarray | None) -> None:
        """``None`` stops the loop."""
        self._clips.put(clip)

    def finished_frames(self) -> Iterator[Motion]:
        while not self._frames.empty():
            yield self._frames.get()


def run(loops: Sequence[ClipLoop], denoiser: Denoising) -> Iterator[tuple[int, Motion]]:
    """Each loop's frames as they become final, with the loop's index."""
    if len(loops) == 1:
        yield from ((0, frames) for frames in loops[0](lambda request: denoiser.sample([request])[0]))
        return
    lanes = [_Lane(loop) for loop in loops]
    with ThreadPoolExecutor(len(lanes), "clip-loop") as pool:
        try:
            for lane in lanes:
                pool.submit(copy_context().run, lane.run)
            running = lanes
            while running:
                requests = {lane: request for lane in running if (request := lane.next_request())}
                for index, lane in enumerate(lanes):
                    yield from ((index, frames) for frames in lane.finished_frames())
                running = list(requests)
                for lane, clip in zip(running, denoiser.sample(list(requests.values())), strict=True):
                    lane.answer(clip)
        finally:
            for lane in lanes:
                lane.answer(None)
