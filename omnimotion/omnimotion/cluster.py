"""The whole distributed system on one machine, as processes that are started again when they die."""

import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from omnimotion import models, watchdog
from omnimotion_backend.rpc import addresses
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.ledger import KINDS
from omnimotion_engine import checkpoints
from omnimotion_motion import files, local_cluster
from omnimotion_motion.errors import OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

_STORES = ("redis", "minio", "postgres")
_INNER = tuple(addresses.DEFAULTS)[1:]
_OWN_PORTS = ("OMNIMOTION_METRICS_LISTEN", "OMNIMOTION_HEALTH_LISTEN")
_START_SECONDS = 300
_REAP_SECONDS = 5


def find_program(name: str) -> str:
    """On PATH, or where Debian keeps PostgreSQL's."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: path.stat().st_mtime)
    if not (found := shutil.which(name) or next(map(str, reversed(debian)), None)):
        raise OmniMotionError(f"up needs Redis, MinIO and PostgreSQL, and {name} is not on PATH")
    return found


def free_ports(names: Sequence[str]) -> dict[str, int]:
    held = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    ports = {name: listener.getsockname()[1] for name, listener in held.items()}
    for listener in held.values():
        listener.close()
    return ports


class Cluster:
    def __init__(self, listen: str, model: str | None, device: str | None) -> None:
        self._programs = {name: find_program(name) for name in ("redis-server", "minio", "postgres", "initdb")}
        self._home = Settings().home.resolve()
        self.folder = local_cluster.folder_in(self._home)
        self._model = models.find(model).resolve()
        files.make_folder(self.folder)
        self.folder.chmod(0o700)
        try:
            self._lock = FileLock(self.folder / "lock").acquire(timeout=0)
        except Timeout as error:
            raise OmniMotionError(f"a cluster is running from {self.folder} already") from error
        if earlier := local_cluster.latest(self._home):
            # Its watchdog may still be at work, or may have been killed with it.
            watchdog.stop(earlier.parts)
        if not (self.folder / "password").exists():
            files.write_bytes(self.folder / "password", secrets.token_hex(16).encode())
        self._password = (self.folder / "password").read_text()
        self._ports = free_ports([*_STORES, "console", "gateway", *_INNER])
        host, port = addresses.split(listen)
        self.address = f"{host}:{port or self._ports['gateway']}"
        self._record = local_cluster.Record.for_this_process(self._locations())
        settings = {"server": self.address, **self._record.settings}
        self.settings = {f"OMNIMOTION_{name.upper()}": value for name, value in settings.items()}
        self._commands = self._store_commands() | self._own_commands(device)
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def _locations(self) -> dict[str, str]:
        ports = self._ports
        return {
            "broker_url": f"redis://:{self._password}@127.0.0.1:{ports['redis']}",
            "database_url": f"postgresql://omnimotion:{self._password}@127.0.0.1:{ports['postgres']}/postgres",
            "storage_url": f"http://omnimotion:{self._password}@127.0.0.1:{ports['minio']}/omnimotion",
        } | {f"{part.replace('-', '_')}_address": f"127.0.0.1:{ports[part]}" for part in _INNER}

    @staticmethod
    def _unprivileged(*command: str) -> list[str]:
        """PostgreSQL refuses to run as root, so root runs it as an ordinary user of a namespace of its own."""
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        return ["unshare", "--map-user=65534", "--map-group=65534", *command] if as_root else [*command]

    def _store_commands(self) -> dict[str, list[str]]:
        ports = self._ports
        folder = self.folder
        programs = self._programs
        redis = f'bind 127.0.0.1\nport {ports["redis"]}\nrequirepass {self._password}\nsave ""\n'
        files.write_bytes(folder / "redis.conf", redis.encode())
        minio = ["--address", f"127.0.0.1:{ports['minio']}", "--console-address", f"127.0.0.1:{ports['console']}"]
        postgres = ["-D", str(folder / "postgres"), "-h", "127.0.0.1", "-p", str(ports["postgres"]), "-k", ""]
        return {
            "redis": [programs["redis-server"], "redis.conf"],
            "minio": [programs["minio"], "server", "--quiet", "--certs-dir", "certs", *minio, str(folder / "minio")],
            "postgres": self._unprivileged(programs["postgres"], *postgres),
        }

    def _own_commands(self, device: str | None) -> dict[str, list[str]]:
        own = [sys.executable, "-P", "-m", "omnimotion"]
        commands = {
            part: [*own, "serve", part, f"--listen=127.0.0.1:{self._ports[part]}", f"--model={self._model}"]
            for part in _INNER
        }
        commands["denoiser"] += [f"--device={device}"] if device else []
        commands["gateway"] = [*own, "serve", "gateway", f"--listen={self.address}"]
        return commands | {f"worker-{kind}": [*own, "worker", f"--queue={kind}"] for kind in KINDS}

    def _start(self, name: str) -> None:
        minio = {"ROOT_USER": "omnimotion", "ROOT_PASSWORD": self._password, "UPDATE": "off", "BROWSER": "off"}
        environment = os.environ | {"OMNIMOTION_HOME": str(self._home), **dict.fromkeys(_OWN_PORTS, "")}
        # With an arena for each of its many threads, glibc would hold on to several times the memory that is in use.
        environment.setdefault("MALLOC_ARENA_MAX", "2")
        environment |= {f"MINIO_{key}": value for key, value in minio.items()} if name == "minio" else {}
        with (self.folder / f"{name}.log").open("ab") as log:
            self._running[name] = subprocess.Popen(
                self._commands[name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                cwd=self.folder if name in _STORES else None,
                start_new_session=True,
            )
        self._record.parts[name] = local_cluster.ProcessId.of(self._running[name].pid)
        with suppress(BrokenPipeError):  # Without its watchdog, the next start stops what is left.
            print(self._record.model_dump_json(), file=self._watchdog.stdin, flush=True)
        self._record.save(self._home)
        pids = {name: process.pid for name, process in self._running.items()}
        files.write_bytes(self.folder / "pids.json", json.dumps(pids).encode())

    def _make_database(self) -> None:
        if (self.folder / "postgres").exists():
            return
        shutil.rmtree(new := self.folder / "postgres.new", ignore_errors=True)
        options = ["-U", "omnimotion", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        command = self._unprivileged(
            self._programs["initdb"], *options, f"--pwfile={self.folder / 'password'}", str(new)
        )
        if (
            done := subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=self.folder)
        ).returncode:
            raise OmniMotionError(f"initdb failed: {done.stderr.strip()}")
        new.rename(self.folder / "postgres")

    def _await(self, ready: Callable[[], object], stopping: threading.Event) -> None:
        began = time.monotonic()
        while not stopping.wait(0.2):
            for name, process in self._running.items():
                if process.poll() is not None:
                    last = (self.folder / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
                    raise OmniMotionError(f"{name} did not start: {last}")
            try:
                ready()
                return
            except (UnavailableError, OSError):
                if time.monotonic() - began > _START_SECONDS:
                    raise

    def run(self, on_ready: Callable[[], None]) -> None:
        """Until a signal comes."""
        stopping = threading.Event()
        for number in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
            signal.signal(number, lambda *_: stopping.set())
        os.environ.update(self.settings)
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in self.settings.items())
        files.write_bytes(self.folder / "settings.sh", "".join(lines).encode())
        self._record.save(self._home)
        self._make_database()
        command = [sys.executable, "-P", "-m", watchdog.__name__]
        self._watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True)
        try:
            for name in self._commands:
                self._start(name)
            catalogue = Catalogue()
            checkpoint = checkpoints.load_record(self._model, "denoiser")
            self._await(catalogue.database.migrate, stopping)
            self._await(lambda: catalogue.keep_checkpoint(self._model, checkpoint), stopping)
            for address in (self.address, *(f"127.0.0.1:{self._ports[part]}" for part in _INNER)):
                self._await(partial(_check_listening, address), stopping)
            if not stopping.is_set():
                on_ready()
            while not stopping.wait(1):
                for name in [name for name, process in self._running.items() if process.poll() is not None]:
                    print(f"{name} died; starting it again", file=sys.stderr, flush=True)
                    self._start(name)
        finally:
            self._stop()

    def _stop(self) -> None:
        watchdog.stop(self._record.parts)
        for process in self._running.values():
            # A process counts as ended once its main thread has, and its other threads may take a moment more.
            with suppress(subprocess.TimeoutExpired):
                process.wait(_REAP_SECONDS)
        self._watchdog.communicate()


def _check_listening(address: str) -> None:
    host, port = addresses.split(address)
    host = {"0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]"))
    socket.create_connection((host, port), 2).close()
