"""Run several clip loops at once. Each is ordinary blocking code, on a thread.

They run in step, so that the denoiser gets one clip of each as a batch. They then take turns, since their arrays are so
small that together they would only pass the interpreter's lock about. If the denoiser gains nothing from a batch, each
share of its cores works through whole loops, and one's Python runs while another's network does.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue

from numpy import ndarray

from omnimotion_engine.clips import ClipRequest, Denoising, Divisible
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

    def begin(self, pool: Executor) -> ClipRequest | None:
        pool.submit(copy_context().run, self._run)
        return self._next_request()

    def go_on(self, clip: ndarray) -> ClipRequest | None:
        self._clips.put(clip)
        return self._next_request()

    def stop(self) -> None:
        self._clips.put(None)

    def _run(self) -> None:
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

    def _next_request(self) -> ClipRequest | None:
        """Wait until the loop needs a clip, or has ended."""
        if isinstance(request := self._requests.get(), BaseException):
            raise request
        return request

    def finished_frames(self) -> Iterator[Motion]:
        while not self._frames.empty():
            yield self._frames.get()


def run(loops: Sequence[ClipLoop], denoiser: Denoising) -> Iterator[tuple[int, Motion]]:
    """Each loop's frames as they become final, with the loop's index."""
    if len(loops) == 1:
        yield from ((0, frames) for frames in loops[0](lambda request: denoiser.sample([request])[0]))
    elif isinstance(denoiser, Divisible) and (shares := denoiser.divided()):
        yield from _apart(loops, shares)
    else:
        yield from _in_step(loops, denoiser)


def _apart(loops: Sequence[ClipLoop], shares: Sequence[Denoising]) -> Iterator[tuple[int, Motion]]:
    waiting = deque(enumerate(loops))
    news: SimpleQueue[tuple[int, Motion] | Future[None]] = SimpleQueue()
    stopped = threading.Event()

    def work(denoiser: Denoising) -> None:
        def sample(request: ClipRequest) -> ndarray:
            if stopped.is_set():
                raise AbandonedError("the other motions have stopped")
            return denoiser.sample([request])[0]

        while not stopped.is_set():
            try:
                index, loop = waiting.popleft()
            except IndexError:
                return
            for frames in loop(sample):
                news.put((index, frames))

    with ThreadPoolExecutor(len(shares), "clip-loop") as pool:
        try:
            for share in shares:
                pool.submit(copy_context().run, work, share).add_done_callback(news.put)
            for _ in shares:
                while not isinstance(latest := news.get(), Future):
                    yield latest
                latest.result()
        finally:
            stopped.set()


def _in_step(loops: Sequence[ClipLoop], denoiser: Denoising) -> Iterator[tuple[int, Motion]]:
    lanes = [_Lane(loop) for loop in loops]
    with ThreadPoolExecutor(len(lanes), "clip-loop") as pool:
        try:
            asked = {lane: lane.begin(pool) for lane in lanes}
            while asked:
                for index, lane in enumerate(lanes):
                    yield from ((index, frames) for frames in lane.finished_frames())
                requests = {lane: request for lane, request in asked.items() if request}
                clips = denoiser.sample(list(requests.values()))
                asked = {lane: lane.go_on(clip) for lane, clip in zip(requests, clips, strict=True)}
        finally:
            for lane in lanes:
                lane.stop()
