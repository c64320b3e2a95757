"""Real servers, in processes of their own."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from omnimotion import OmniMotionError

TOKEN = "a-test-token"


def eventually(condition, seconds=120):
    """What a condition gives, once it gives something."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except OmniMotionError:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


@contextmanager
def running(home, *arguments, **settings):
    """A command in the background, with only these settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OMNIMOTION_")}
    environment |= {f"OMNIMOTION_{name.upper()}": str(value) for name, value in (settings | {"home": home}).items()}
    home.mkdir(exist_ok=True)
    with (home / f"{arguments[0]}.log").open("w") as log:
        command = [sys.executable, "-P", "-m", "omnimotion", *map(str, arguments)]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(120)


def logged(path, message):
    lines = [json.loads(line) for line in path.read_text().split("\n")[:-1] if line.startswith("{")]
    return [line for line in lines if line["message"] == message]


class System:
    """What `omnimotion up` started."""

    def __init__(self, home):
        self.folder = home / "cluster"
        exports = (
            shlex.split(line)[1].split("=", 1) for line in (self.folder / "settings.sh").read_text().splitlines()
        )
        self.settings = dict(exports) | {"OMNIMOTION_TOKEN": TOKEN}
        self.address = self.settings["OMNIMOTION_SERVER"]

    def pid(self, name):
        return json.loads((self.folder / "pids.json").read_text())[name]

    def kill(self, name):
        """With kill -9, and wait until it has been started again."""
        os.killpg(pid := self.pid(name), signal.SIGKILL)
        eventually(lambda: self.pid(name) != pid)

    def log(self, name, message):
        return logged(self.folder / f"{name}.log", message)
