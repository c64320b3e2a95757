"""Queue again whatever has lost its lease or its message."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from omnimotion_backend.queue.worker import Worker
from omnimotion_backend.rpc.calls import log
from omnimotion_backend.stores.ledger import Ledger
from omnimotion_motion.errors import OmniMotionError

_SWEEP_SECONDS = 2
Notify = Callable[[str, int], None]
"""Tells workers how many items of a kind wait."""


class Sweeper:
    def __init__(self, ledger: Ledger, notify: Notify) -> None:
        self._ledger = ledger
        self._notify = notify
        self._prompted = threading.Event()
        self.waiting: dict[str, int] = {}
        self._stopped = False
        self._thread = threading.Thread(target=self._sweep, name="sweeper", daemon=True)
        self._thread.start()

    def prompt(self) -> None:
        """New work has come."""
        self._prompted.set()

    def stop(self) -> None:
        """After a last sweep."""
        self._stopped = True
        self._prompted.set()
        self._thread.join()

    def _sweep(self) -> None:
        last = False
        while not last:
            self._prompted.clear()
            last = self._stopped
            try:
                self.waiting = self._ledger.waiting()
                for kind, count in self.waiting.items():
                    if count:
                        self._notify(kind, count)
            except Exception as error:  # Nothing else would ever queue lost work.
                log.warning("cannot sweep: %s", error, exc_info=not isinstance(error, OmniMotionError))
            self._prompted.wait(0 if last else _SWEEP_SECONDS)


def in_process(worker: Worker) -> Notify:
    """With no broker, the worker's threads are woken directly."""
    pool = ThreadPoolExecutor(worker.slots)
    idle = threading.Semaphore(worker.slots)

    def notify(kind: str, waiting: int) -> None:
        for _ in range(waiting):
            if worker.stopping.is_set() or not idle.acquire(blocking=False):
                return
            pool.submit(worker.drain, kind).add_done_callback(lambda _: idle.release())

    return notify
