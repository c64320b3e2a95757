"""Commands that were given no settings, in a home from which `up` runs or has run."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from servers import eventually, running

from omnimotion_backend.stores import postgres
from omnimotion_backend.stores.database import Database
from omnimotion_backend.stores.ledger import Ledger
from omnimotion_motion import local_cluster
from omnimotion_motion.errors import UnavailableError
from omnimotion_motion.settings import Settings

NO_JOB = "0" * 32


def test_commands_find_the_running_system(system, command, folder, monkeypatch):
    monkeypatch.setenv("OMNIMOTION_HOME", str(system.folder.parent))
    monkeypatch.setenv("OMNIMOTION_TOKEN", system.settings["OMNIMOTION_TOKEN"])
    (folder / "batch.jsonl").write_text('{"text": "walk", "seconds": 1}')
    job = command("jobs", "submit", "batch.jsonl").strip()
    assert "1 done" in command("jobs", "wait", job, "--server", system.address)
    command("backup", "backup")
    assert any(job in key for key in json.loads((folder / "backup/backup.json").read_text())["objects"])
    assert not (system.folder.parent / "omnimotion.sqlite").exists()
    assert Settings().server is None

    monkeypatch.setenv("OMNIMOTION_DATABASE_URL", "sqlite://")
    assert Settings().storage_url is None
    assert json.loads(command("jobs", "list", "--json")) == []


@pytest.mark.parametrize(
    "arguments",
    [
        "backup friday",
        "jobs expire --days 0",
        "jobs list",
        f"jobs status {NO_JOB}",
        "model list",
        *(f"dataset {action} mine" for action in ("push", "pull", "remove")),
    ],
)
def test_a_stopped_system_is_not_taken_for_an_empty_one(home, refusal, arguments):
    (home / "cluster/postgres").mkdir(parents=True)
    assert "are stopped: start omnimotion up" in refusal(*arguments.split())
    assert not (home / "omnimotion.sqlite").exists()


def test_no_command_makes_a_database_to_read_from(home, command, refusal):
    assert json.loads(command("jobs", "list", "--json")) == []
    assert "starter" in command("model", "list")
    for action in ("status", "wait", "cancel"):
        assert "there is no job" in refusal("jobs", action, NO_JOB)
    assert "has no database at" in refusal("jobs", "expire", "--days", 0)
    assert "has no database at" in refusal("backup", "friday")
    assert not home.exists()


def test_a_process_that_only_has_the_same_id_is_not_taken_for_the_system(home):
    (home / "cluster").mkdir(parents=True)
    record = local_cluster.Record.for_this_process({"denoiser_address": "127.0.0.1:1"})
    record.save(home)
    assert Settings().denoiser_address == "127.0.0.1:1"
    record.supervisor.started -= 60
    record.supervisor.started_after_boot -= 60
    record.save(home)
    assert Settings().denoiser_address is None


def test_a_frozen_database_is_reported_and_is_used_again_once_it_thaws(system, client, monkeypatch):
    monkeypatch.setattr(postgres.Connection, "silence_seconds", 2)
    database = Database()
    with database.transaction() as connection:
        backend = psutil.Process(connection.exec_driver_sql("select pg_backend_pid()").scalar())
    assert backend.ppid() == system.pid("postgres")
    with pytest.raises(UnavailableError, match="has not answered"), database.transaction() as connection:
        backend.suspend()
        try:
            connection.exec_driver_sql("select 1")
        finally:
            backend.resume()
    assert isinstance(Ledger(database, 1).latest(None), list)


def started_parts(home, process):
    """The record of an `up`, once it has started every part. They need not be ready."""

    def complete():
        assert process.poll() is None, (home / "up.log").read_text()
        record = local_cluster.latest(home)
        return record and record.supervisor.pid == process.pid and len(record.parts) == 11 and record

    return eventually(complete).parts


def test_no_part_outlives_a_killed_up_and_the_next_stops_what_is_left(system, home):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as left_over:
        (home / "cluster").mkdir(parents=True)
        earlier = local_cluster.Record.for_this_process({})
        earlier.parts["redis"] = local_cluster.ProcessId.of(left_over.pid)
        earlier.save(home)
        with running(home, "up", "--listen", "127.0.0.1:0", grace_seconds=1) as process:
            parts = started_parts(home, process)
            assert left_over.poll() == -signal.SIGTERM
            os.kill(process.pid, signal.SIGKILL)
            eventually(lambda: not any(part.alive() for part in parts.values()))
    assert Settings().database_url is None
