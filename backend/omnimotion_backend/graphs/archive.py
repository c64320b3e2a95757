"""A checkpoint's ``graphs.zip``. It holds no weights, so it is small, and serves any weights of the same network."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_FORMAT_VERSION = 2
"""Raise it when the graphs' inputs or outputs change. Older graphs are then exported again."""
_MANIFEST = "manifest.json"
_MAX_BYTES = 2**26


class Weight(BaseModel):
    """One of the checkpoint's arrays that a graph needs."""

    name: str
    shape: tuple[int, ...]
    form: Literal["float32", "int8"]
    """An int8 matrix comes transposed, and with a scale for each output."""

    @property
    def initialisers(self) -> tuple[str, ...]:
        """What the graph calls it."""
        return (f"{self.name}:int8", f"{self.name}:scales") if self.form == "int8" else (self.name,)


@dataclass(frozen=True)
class Graph:
    onnx: bytes
    weights: list[Weight]


class _Manifest(BaseModel):
    key: str
    weights: dict[str, list[Weight]]


def key_of(checkpoint: Checkpoint) -> str:
    """Checkpoints with one key have the same graphs."""
    described = json.dumps([_FORMAT_VERSION, checkpoint.config.get("network")])
    return hashlib.sha256(described.encode()).hexdigest()[:32]


def packed(checkpoint: Checkpoint, graphs: Mapping[str, Graph]) -> bytes:
    manifest = _Manifest(key=key_of(checkpoint), weights={name: graph.weights for name, graph in graphs.items()})
    members = {f"{name}.onnx": graph.onnx for name, graph in graphs.items()}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in (members | {_MANIFEST: manifest.model_dump_json().encode()}).items():
            # With no date, the same graphs give the same file.
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def read(path: Path, checkpoint: Checkpoint) -> dict[str, Graph] | None:
    """The graphs by name, unless the file is missing or is for another network."""
    if not path.is_file():
        return None
    try:
        with zipfile.ZipFile(io.BytesIO(files.read_bytes(path, _MAX_BYTES))) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise zipfile.BadZipFile
            manifest = _Manifest.model_validate_json(archive.read(_MANIFEST))
            if manifest.key != key_of(checkpoint):
                return None
            return {name: Graph(archive.read(f"{name}.onnx"), weights) for name, weights in manifest.weights.items()}
    except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError, ValueError, RuntimeError, EOFError) as error:
        raise OmniMotionError(f"{path} is damaged; delete it, and it will be made again") from error
