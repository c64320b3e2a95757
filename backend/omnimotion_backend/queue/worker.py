"""Take items from the ledger, run them, and commit their results."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from omnimotion_backend.rpc import calls
from omnimotion_backend.rpc.calls import log
from omnimotion_backend.stores import objects
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.ledger import REVOKED, Lease
from omnimotion_motion.errors import AbandonedError, OmniMotionError, UnavailableError
from omnimotion_proto.v1.motion_pb2 import Summary

_RETRY_SECONDS = 2
_CANCEL_CHECK_SECONDS = 0.4
"""So that a cancelled item frees its slot within a second."""
_RENEWALS_A_LEASE = 5


class PartialResultError(OmniMotionError):
    """Some of an item's work failed. The item fails, but what was done stays, and ``result`` says what that is."""

    def __init__(self, message: str, result: bytes) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Attempt:
    lease: Lease
    catalogue: Catalogue
    stopping: threading.Event
    revoked: threading.Event = field(default_factory=threading.Event)

    @property
    def prefix(self) -> str:
        """Where it may keep what a later attempt can resume from."""
        return f"jobs/{self.lease.job}/work/{self.lease.number}/"

    def check(self) -> None:
        """Long work calls this often."""
        if self.revoked.is_set():
            raise AbandonedError(REVOKED)
        if self.stopping.is_set():
            raise UnavailableError("its worker was stopped")


Runner = Callable[[Attempt], tuple[bytes, Summary | None]]
"""Makes an item's result. It raises ``UnavailableError`` to have the item tried again."""


class Worker:
    def __init__(self, catalogue: Catalogue, runners: Mapping[str, Runner], slots: int) -> None:
        self._catalogue = catalogue
        self._ledger = catalogue.ledger
        self.runners = runners
        self.slots = slots
        self._free = threading.Semaphore(slots)
        self._claiming = threading.Lock()
        self.stopping = threading.Event()
        self.on_end: Callable[[str, str], None] = lambda kind, outcome: None
        """Is told whether each attempt was ``done``, ``failed`` or ``released``."""

    def drain(self, kind: str, job: str | None = None) -> None:
        """Run items of a kind until none waits, or something that they need is down."""
        try:
            while not self.stopping.is_set() and self.run_one(kind, job):
                pass
        except UnavailableError as error:
            log.warning("paused: %s", error)

    def run_one(self, kind: str, job: str | None = None) -> bool:
        with self._claiming:
            self._free.acquire()
            try:
                lease = self._ledger.claim(kind, job)
            finally:
                self._free.release()
            if lease is None:
                return False
            attempt = Attempt(lease, self._catalogue, self.stopping)
            done = threading.Event()
            threading.Thread(target=self._heartbeat, args=(attempt, done), daemon=True).start()
            # An item that may have killed a worker runs alone, so that it takes no other down with it again.
            slots = self.slots if lease.lost else 1
            for _ in range(slots):
                self._free.acquire()
        try:
            with calls.serving(calls.Call(f"{lease.job}-{lease.number}")), suppress(AbandonedError):
                self._run(kind, attempt)
        finally:
            done.set()
            self._free.release(slots)
        return True

    def _heartbeat(self, attempt: Attempt, done: threading.Event) -> None:
        """Renew the lease, and in between, which costs the database no write, see that it is still ours."""
        renewal_seconds = self._ledger.lease_seconds / _RENEWALS_A_LEASE
        renewed = time.monotonic()
        while not done.wait(min(renewal_seconds, _CANCEL_CHECK_SECONDS)):
            try:
                if time.monotonic() - renewed < renewal_seconds:
                    self._ledger.check_held(attempt.lease)
                else:
                    renewed = time.monotonic()
                    self._ledger.renew(attempt.lease)
            except AbandonedError:
                attempt.revoked.set()
                return
            except UnavailableError as error:
                log.warning("cannot renew a lease: %s", error)

    def _run(self, kind: str, attempt: Attempt) -> None:
        began = time.monotonic()
        with self._recording_failure(kind, attempt.lease):
            try:
                content, summary = self.runners[kind](attempt)
            except PartialResultError as error:
                self._commit(attempt.lease, error.result, None, str(error))
                self.on_end(kind, "failed")
                log.error("failed: %s", error)
            else:
                self._commit(attempt.lease, content, summary, None)
                self.on_end(kind, "done")
                log.info("done", extra={"fields": {"kind": kind, "seconds": round(time.monotonic() - began, 3)}})
        with suppress(OmniMotionError):
            objects.delete_all(self._catalogue.objects, attempt.prefix)

    def _commit(self, lease: Lease, content: bytes, summary: Summary | None, error: str | None) -> None:
        key = f"jobs/{lease.job}/{lease.number}-{lease.attempt}"
        objects.put(self._catalogue.objects, key, content)
        self._until_written(lambda: self._ledger.commit(lease, key, len(content), summary, error))

    @contextmanager
    def _recording_failure(self, kind: str, lease: Lease) -> Iterator[None]:
        try:
            yield
        except AbandonedError:
            raise
        except (UnavailableError, KeyboardInterrupt) as error:
            self.on_end(kind, "released")
            cause = str(error) or "its worker was stopped"
            self._until_written(lambda: self._ledger.release(lease, cause, _RETRY_SECONDS))
            raise
        except Exception as error:  # One item's failure leaves the others alone.
            self.on_end(kind, "failed")
            known = isinstance(error, OmniMotionError | OSError)
            log.error("failed: %s", error, exc_info=not known)
            message = str(error) if known else f"an internal error ({type(error).__name__}: {error})"
            self._until_written(lambda: self._ledger.fail(lease, message))

    def _until_written(self, write: Callable[[], None]) -> None:
        """Finished work is worth waiting for the database."""
        while True:
            try:
                return write()
            except UnavailableError:
                if self.stopping.wait(1):
                    raise
