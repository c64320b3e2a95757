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
from omnimotion_backend.stores.ledger import Lease
from omnimotion_motion.errors import AbandonedError, OmniMotionError, UnavailableError
from omnimotion_proto.v1.motion_pb2 import Summary

_RETRY_SECONDS = 2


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
            raise AbandonedError("the item was cancelled, or given to another worker")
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
        while not done.wait(self._ledger.lease_seconds / 5):
            try:
                self._ledger.renew(attempt.lease)
            except AbandonedError:
                attempt.revoked.set()
            except UnavailableError as error:
                log.warning("cannot renew a lease: %s", error)

    def _run(self, kind: str, attempt: Attempt) -> None:
        lease = attempt.lease
        store = self._catalogue.objects
        began = time.monotonic()
        key = f"jobs/{lease.job}/{lease.number}-{lease.attempt}"
        with self._recording_outcome(kind, lease):
            content, summary = self.runners[kind](attempt)
            objects.put(store, key, content)
            self._until_written(lambda: self._ledger.commit(lease, key, len(content), summary))
            log.info("done", extra={"fields": {"kind": kind, "seconds": round(time.monotonic() - began, 3)}})
        with suppress(OmniMotionError):
            objects.delete_all(store, attempt.prefix)

    @contextmanager
    def _recording_outcome(self, kind: str, lease: Lease) -> Iterator[None]:
        try:
            yield
            self.on_end(kind, "done")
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
