"""Stop the parts that ``up`` started. As a program, it does so once ``up`` is gone, however that ended."""

import signal
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

import psutil

from omnimotion_motion.local_cluster import ProcessId, Record
from omnimotion_motion.settings import Settings

_SPARE_SECONDS = 5
"""Beyond the grace that a service gives its calls."""
_POLL_SECONDS = 0.05


def stop(parts: Mapping[str, ProcessId]) -> None:
    """The gateway and the workers go first, since they need the others to finish their calls."""
    callers = {name: part for name, part in parts.items() if name == "gateway" or name.startswith("worker-")}
    others = {name: part for name, part in parts.items() if name not in callers}
    for group in (callers, others):
        for name, part in group.items():
            # On SIGTERM, PostgreSQL would wait for every client to leave.
            _send(part, signal.SIGINT if name == "postgres" else signal.SIGTERM)
        _wait(group.values(), Settings().grace_seconds + _SPARE_SECONDS)
        for part in group.values():
            _send(part, getattr(signal, "SIGKILL", signal.SIGTERM))
        _wait(group.values(), _SPARE_SECONDS)


def _send(part: ProcessId, number: int) -> None:
    if process := part.alive():
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _wait(parts: Collection[ProcessId], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(part.alive() for part in parts) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def main() -> None:
    """``up`` writes its record to this pipe whenever it starts a part. The system closes the pipe when ``up`` ends."""
    parts: dict[str, ProcessId] = {}
    for line in sys.stdin:
        parts = Record.model_validate_json(line).parts
    stop(parts)


if __name__ == "__main__":
    main()
