"""Processes that work for this one."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

from omnimotion_motion.errors import OmniMotionError


@contextmanager
def worker_pool(workers: int, advice: str = "try again") -> Iterator[Executor]:
    """What has not begun is dropped when the block ends. ``advice`` is for a user whose worker was killed."""
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise OmniMotionError(f"a worker was killed, perhaps for lack of memory; {advice}") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """A worker leaves interruptions to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := parent_process():
        threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()  # type: ignore[func-returns-value]
