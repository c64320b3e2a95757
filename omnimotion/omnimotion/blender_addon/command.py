"""Run ``omnimotion generate`` without waiting for it."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .steps import AddonError, Steps

RESULT = "result.glb"
_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""Windows would open one over Blender."""


@dataclass(frozen=True)
class Report:
    seed: int
    warnings: list[str]


@dataclass(frozen=True)
class Command:
    program: str
    model: str
    server: str
    token: str

    def generate(self, request: dict[str, Any], mapping: str | None, folder: Path) -> Steps[Report]:
        """Write ``RESULT`` in a folder that has the request's files. Closing the steps ends the process."""
        (folder / "request.json").write_text(json.dumps(request))
        options = {"request": "request.json", "output": RESULT, "rig-map": mapping}
        options |= {"model": self.model.strip(), "server": self.server.strip()}
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        process = self._start(["generate", "--json", *flags], folder)
        started = time.monotonic()
        try:
            while process.poll() is None:
                yield f"Generating, {time.monotonic() - started:.0f} s"
        finally:
            process.kill()
            process.wait()
        messages = (folder / "stderr").read_text("utf-8", "replace").splitlines()
        if process.returncode:
            raise AddonError(_cause(messages, process.returncode))
        if not (folder / RESULT).exists():
            raise AddonError(f"{self.program} made no motion. In the add-on's preferences, Command must be omnimotion")
        warnings = [line.removeprefix("warning: ") for line in messages if line.startswith("warning: ")]
        return Report(json.loads((folder / "stdout").read_bytes())["seed"], warnings)

    def _start(self, arguments: list[str], folder: Path) -> "subprocess.Popen[bytes]":
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
        if self.token:
            environment["OMNIMOTION_TOKEN"] = self.token
        # Files rather than pipes, which would fill while nothing reads them.
        with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
            try:
                return subprocess.Popen(
                    [self.program, *arguments],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    creationflags=_NO_CONSOLE,
                )
            except OSError as error:
                raise AddonError(
                    f'Cannot run "{self.program}": {error.strerror}. Set Command in the add-on\'s preferences'
                ) from error


def _cause(messages: list[str], status: int) -> str:
    last = messages[-1] if messages else "it printed nothing"
    if last.startswith("error: "):
        return last.removeprefix("error: ").replace("OMNIMOTION_TOKEN", "Token in the add-on's preferences")
    return f"OmniMotion stopped with status {status}: {last}"
