"""The call that a thread is serving, which the calls that it makes inherit."""

import json
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime

import grpc

from omnimotion_motion import errors

REQUEST_ID = "x-request-id"
CHECKPOINT = "omnimotion-checkpoint"
CODES = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.OverLimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.WriteError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.AbandonedError: grpc.StatusCode.CANCELLED,
    errors.OmniMotionError: grpc.StatusCode.INVALID_ARGUMENT,
}
"""From the narrowest."""


@dataclass(frozen=True)
class Call:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    context: grpc.ServicerContext | None = None

    @property
    def seconds_left(self) -> float | None:
        left = self.context.time_remaining() if self.context else None
        return left if left is not None and left < 1e8 else None

    @property
    def wanted(self) -> bool:
        """Its caller has neither cancelled it nor run out of time."""
        return self.context is None or self.context.is_active()

    def check(self) -> None:
        if not self.wanted:
            raise errors.AbandonedError("the call was cancelled")


_served: ContextVar[Call | None] = ContextVar("served", default=None)


def current() -> Call:
    return _served.get() or Call()


@contextmanager
def serving(call: Call) -> Iterator[None]:
    outer = _served.get()
    _served.set(call)
    try:
        yield
    finally:
        _served.set(outer)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        call = _served.get()
        line = {"time": datetime.fromtimestamp(record.created, UTC).isoformat(), "level": record.levelname.lower()}
        line |= {"message": record.getMessage(), **({"request_id": call.id} if call else {})}
        line |= {"error": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(line | getattr(record, "fields", {}))


def log_as_json() -> None:
    """One object a line, on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)


log = logging.getLogger("omnimotion")
