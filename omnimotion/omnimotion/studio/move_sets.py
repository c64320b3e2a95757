"""Make a move set with the ``moveset`` command, which works alike here and on a server, and can be stopped at once."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from omnimotion import OmniMotionError
from omnimotion.studio import viewing
from omnimotion.studio.brief import Brief, with_files
from omnimotion.studio.desk import Progress
from omnimotion.studio.performances import Made, rig_of, vrm_formats
from omnimotion.studio.uploads import Uploads
from omnimotion.studio.wording import Note

_POLL_SECONDS = 0.1
_CLIP_FACTS = ("kind", "seconds", "speed", "events")


@dataclass(frozen=True)
class MoveSet:
    brief: Brief
    uploads: Uploads
    flags: Sequence[str]
    """Those that choose the model or the server."""

    def save(self, path: Path, progress: Progress) -> list[float]:
        self._run(path, progress)
        return _fingerprint(json.loads(path.with_suffix(".json").read_bytes()))

    def made(self, stem: str, progress: Progress) -> Made:
        with tempfile.TemporaryDirectory() as folder:
            warnings = self._run(Path(folder, "moves.glb"), progress)
            contents = {ending: Path(folder, f"moves.{ending}").read_bytes() for ending in ("glb", "json")}
        facts = json.loads(contents["json"])
        clips = [{"name": name, **{key: clip[key] for key in _CLIP_FACTS}} for name, clip in facts["clips"].items()]
        rig = rig_of(self.brief.asked(), self.uploads)
        view = {
            "seconds": sum(clip["seconds"] for clip in clips),
            "fps": facts["fps"],
            "turn": viewing.to_request_axes(rig),
            "figures": [viewing.figure(contents["glb"], rig)],
            "clips": clips,
            "notes": [asdict(Note(warning)) for warning in warnings],
            "formats": ["glb", "fbx", *(ending for ending in vrm_formats(rig) if ending == "vrm"), "json"],
        }
        return Made(contents, view, _fingerprint(facts))

    def _arguments(self) -> list[str]:
        request = with_files(self.brief.asked(), lambda address: str(self.uploads.path(address)))
        output = request.get("output", {})
        options = {
            "seed": request["seed"],
            "reference": request.get("reference"),
            "rig": output.get("rig"),
            "fps": output.get("fps"),
            "weapon": self.brief.move_set.get("weapon"),
            "style": self.brief.move_set.get("style", "").replace("\0", ""),
        }
        arguments = [f"--{name}={value}" for name, value in options.items() if value not in (None, "")]
        arguments += ["--in-place"] if output.get("in_place") else []
        definition = self.brief.move_set.get("definition")
        return [*arguments, str(self.uploads.path(definition))] if definition else arguments

    def _run(self, path: Path, progress: Progress) -> list[str]:
        """Write the set, and return the command's warnings."""
        command = [sys.executable, "-P", "-Xutf8", "-m", "omnimotion", "moveset", f"--output={path}", *self.flags]
        quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen([*command, *self._arguments()], encoding="utf-8", **quiet) as process:
            try:
                lines = _report_of(process, progress).splitlines()
            finally:
                process.kill()
        if process.returncode:
            raise OmniMotionError(lines[-1].removeprefix("error: ") if lines else "the move set's command was killed")
        return [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]


def _report_of(process: "subprocess.Popen[str]", progress: Progress) -> str:
    while True:
        try:
            return process.communicate(timeout=_POLL_SECONDS)[1]
        except subprocess.TimeoutExpired:
            progress(None)


def _fingerprint(facts: dict[str, Any]) -> list[float]:
    clips = facts["clips"].values()
    steps = [time for clip in clips for spans in clip["contacts"].values() for span in spans for time in span]
    return [*(clip[key] for clip in clips for key in ("seconds", "speed")), *steps]
