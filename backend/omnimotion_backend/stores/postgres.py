"""A PostgreSQL connection that gives up on a server that has gone silent.

A frozen server's kernel still acknowledges packets, so no TCP time-out fires, and it enforces no time-out of its own.
"""

import time
from collections.abc import Generator
from typing import Any

import psycopg

SILENCE_SECONDS = 10
"""Far longer than any of our statements takes."""


class Connection(psycopg.Connection[Any]):
    silence_seconds: float = SILENCE_SECONDS

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(self._timed(gen), *arguments, **options)
        except TimeoutError:
            # A reply may yet come, so the connection cannot be used again.
            self.pgconn.finish()
            raise psycopg.OperationalError(f"it has not answered for {self.silence_seconds:g} seconds") from None

    def _timed(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange several times a second, with what the socket is ready for, if anything."""
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.silence_seconds:
                    raise TimeoutError
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value
