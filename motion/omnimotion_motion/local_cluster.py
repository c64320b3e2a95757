"""How a command finds the system that ``up`` runs from the same home."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from omnimotion_motion import files

if TYPE_CHECKING:
    import psutil

_RECORD = "running.json"
_TICK_SECONDS = 0.02
"""Start times are counted in hundredths of a second, and rounded."""


class ProcessId(BaseModel):
    """A process's id with its start time, since a later process may be given the same id."""

    pid: int
    started: float
    started_after_boot: float
    """On Linux, ``started`` moves when the clock is set, and this does not."""

    @classmethod
    def of(cls, pid: int) -> Self:
        import psutil

        started = psutil.Process(pid).create_time()
        return cls(pid=pid, started=started, started_after_boot=started - psutil.boot_time())

    def alive(self) -> "psutil.Process | None":
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            now = self.of(self.pid)
            shift = min(abs(now.started - self.started), abs(now.started_after_boot - self.started_after_boot))
            if shift < _TICK_SECONDS and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


class Record(BaseModel):
    supervisor: ProcessId
    settings: dict[str, str]
    """Where its stores and inner services are, by the names of the ``Settings`` fields."""
    parts: dict[str, ProcessId] = {}

    @classmethod
    def for_this_process(cls, settings: dict[str, str]) -> Self:
        return cls(supervisor=ProcessId.of(os.getpid()), settings=settings)

    def save(self, home: Path) -> None:
        files.write_bytes(folder_in(home) / _RECORD, self.model_dump_json(indent=1).encode())


def folder_in(home: Path) -> Path:
    return home / "cluster"


def latest(home: Path) -> Record | None:
    """The record of the latest ``up``, which may have ended. A power cut can leave it empty."""
    try:
        return Record.model_validate_json((folder_in(home) / _RECORD).read_bytes())
    except (OSError, ValueError):
        return None


def running(home: Path) -> Record | None:
    record = latest(home)
    return record if record and record.supervisor.alive() else None
