"""What the animator asks for, and the request that says it."""

import io
import json
import re
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omnimotion import OmniMotionError, Rig

MOST_SECONDS = 600
MOST_UPLOAD_BYTES = 2**28
PATH = "path"
"""Stands for a joint, in a point of the path."""


@dataclass(frozen=True, eq=False)
class Upload:
    """A file of the user's, which is stored under a name of ours for as long as anything refers to it."""

    name: str
    path: Path
    _folder: tempfile.TemporaryDirectory[str]

    @classmethod
    def of(cls, kind: str, name: str, content: bytes) -> "Upload":
        if len(content) > MOST_UPLOAD_BYTES:
            raise OmniMotionError(f"{name}: it is over the studio's limit of {MOST_UPLOAD_BYTES // 2**20} MiB")
        folder = tempfile.TemporaryDirectory()
        ending = re.search(r"\.[A-Za-z0-9]{1,8}$", name)
        path = Path(folder.name, kind + (ending[0].lower() if ending else ""))
        path.write_bytes(content)
        return cls(name, path, folder)


@dataclass(frozen=True)
class Goal:
    joint: str
    time: float
    position: tuple[float, ...]


@dataclass(frozen=True)
class Brief:
    prompts: tuple[str, ...] = ()
    seconds: float = 0
    """With none, the audio's length, or 5 for each prompt."""
    seed: int = 0
    variations: int = 1
    loop: bool = False
    in_place: bool = False
    goals: tuple[Goal, ...] = ()
    uploads: Mapping[str, Upload] = field(default_factory=dict)
    """By kind: music, speech, reference and rig."""

    @property
    def is_empty(self) -> bool:
        return not (self.prompts or self.goals or self.uploads.keys() - {"rig"})

    def request(self, variation: int, size: float = 1) -> dict[str, Any]:
        """Without the rig. Its goals are for a body of ``size`` times ours."""
        files = {kind: str(upload.path) for kind, upload in self.uploads.items()}
        in_order = sorted(self.goals, key=lambda goal: goal.time)
        goals = [(goal, [size * value for value in goal.position]) for goal in in_order]
        fields: dict[str, Any] = {
            "timeline": [{"text": prompt} for prompt in self.prompts],
            "seconds": self.seconds,
            "loop": self.loop,
            "output": {"in_place": True} if self.in_place else {},
            "path": [{"time": goal.time, "x": x, "z": z} for goal, (x, _, z) in goals if goal.joint == PATH],
            "targets": [
                {"time": goal.time, "joint": goal.joint, "position": position}
                for goal, position in goals
                if goal.joint != PATH
            ],
            "reference": files.get("reference"),
            **{kind: [{"audio": files[kind]}] for kind in ("music", "speech") if kind in files},
        }
        return {"seed": self.seed + variation} | {name: value for name, value in fields.items() if value}

    def request_file(self, variation: int, rig: Rig | None) -> tuple[str, bytes]:
        """Its ending and its content. A request that names files comes with them, in a zip."""
        request = self.request(variation, rig.size if rig else 1)
        if rig:
            request["output"] = request.get("output", {}) | {"rig": str(self.uploads["rig"].path)}
        text = json.dumps(request, indent=2, ensure_ascii=False) + "\n"
        if not self.uploads:
            return "json", text.encode()
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in (upload.path for upload in self.uploads.values()):
                archive.write(path, path.name)
                text = text.replace(json.dumps(str(path), ensure_ascii=False), json.dumps(path.name))
            archive.writestr("request.json", text)
        return "zip", content.getvalue()

    def in_own_words(self, message: str) -> str:
        """A message with the user's names for their files."""
        for upload in self.uploads.values():
            message = message.replace(str(upload.path), upload.path.name).replace(upload.path.name, upload.name)
        return message
