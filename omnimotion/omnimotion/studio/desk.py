"""Slow work, with its progress and a way to cancel it that never waits for the work itself."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

Progress = Callable[[float | None], None]
"""Is told what share is done, if that is known. It raises once the work is no longer wanted."""
_Result = TypeVar("_Result")
_MOST_THREADS = 32
"""Cancelled work keeps its thread for as long as a silent server keeps it waiting."""
_NOTICED_SHARE = 0.01


class CancelledError(Exception):
    """The animator stopped it."""


class ReplacedError(CancelledError):
    """Later work has taken its place."""


@dataclass(eq=False)
class _Job:
    kind: str
    label: str
    share: float | None = None
    outcome: Future[Any] = field(default_factory=Future)


class Desk:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._jobs: list[_Job] = []
        self._lock = threading.Lock()
        self.is_closed = False
        self._threads = ThreadPoolExecutor(_MOST_THREADS)

    def run(self, kind: str, label: str, work: Callable[[Progress], _Result]) -> _Result:
        """Wait for some work, or until it is cancelled."""
        job = _Job(kind, label)
        with self._lock:
            if self.is_closed:
                raise CancelledError
            self._jobs.append(job)
            self._threads.submit(self._do, job, work)
        self._on_change()
        try:
            result: _Result = job.outcome.result()
            return result
        finally:
            with self._lock:
                self._jobs.remove(job)
            self._on_change()

    def later(self, work: Callable[[], object]) -> None:
        """Do something that nobody waits for."""
        with self._lock:
            if not self.is_closed:
                self._threads.submit(work)

    def cancel(self) -> None:
        self._end(lambda job: True, CancelledError)

    def replace(self, kind: str) -> None:
        self._end(lambda job: job.kind == kind, ReplacedError)

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        self.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def in_progress(self) -> list[dict[str, Any]]:
        with self._lock:
            return [{"kind": job.kind, "label": job.label, "share": job.share} for job in self._jobs]

    def _end(self, is_meant: Callable[[_Job], bool], cause: type[CancelledError]) -> None:
        with self._lock:
            for job in filter(is_meant, self._jobs):
                with suppress(InvalidStateError):
                    job.outcome.set_exception(cause())

    def _do(self, job: _Job, work: Callable[[Progress], object]) -> None:
        def progress(share: float | None) -> None:
            if job.outcome.done():
                raise CancelledError
            if share is not None and abs(share - (job.share or 0)) >= _NOTICED_SHARE:
                job.share = share
                self._on_change()

        with suppress(InvalidStateError):  # It was cancelled meanwhile.
            try:
                progress(None)
                result = work(progress)
            except Exception as error:
                job.outcome.set_exception(error)
            else:
                job.outcome.set_result(result)
