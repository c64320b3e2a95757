"""A binary glTF file that is being put together."""

import json
import struct
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

VERTICES, INDICES = 34962, 34963
_COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_GROWING = ("accessors", "bufferViews", "animations", "meshes", "materials", "images", "textures")


class Glb:
    def __init__(self, document: dict[str, Any] | None = None) -> None:
        self.document = document or {"asset": {"version": "2.0", "generator": "OmniMotion"}, "scene": 0}
        self._pieces: list[bytes] = []
        self._size = 0

    def copy(self) -> "Glb":
        """One that can gain animations and meshes, and whose nodes can be changed, leaving this one as it is."""
        growing = {kind: list(self.document[kind]) for kind in _GROWING if kind in self.document}
        growing["nodes"] = [dict(node) for node in self.document["nodes"]]
        growing |= {"scenes": deepcopy(self.document["scenes"])} if "scenes" in self.document else {}
        copy = Glb(self.document | growing)
        copy._pieces = list(self._pieces)
        copy._size = self._size
        return copy

    def append(self, kind: str, entry: dict[str, Any]) -> int:
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def top_nodes(self) -> list[int]:
        """Those of the scene that is shown. A file with no scene gets one."""
        if not self.document.get("scenes"):
            nodes = self.document["nodes"]
            children = {child for node in nodes for child in node.get("children", ())}
            self.append("scenes", {"nodes": [node for node in range(len(nodes)) if node not in children]})
        tops: list[int] = self.document["scenes"][self.document.get("scene", 0)].setdefault("nodes", [])
        return tops

    def binary(self) -> bytes:
        return b"".join(self._pieces)

    def store(self, content: bytes) -> int:
        """Add bytes to the binary chunk, and return where they start."""
        start = self._size
        self._pieces.append(content + bytes(-len(content) % 4))
        self._size += len(self._pieces[-1])
        return start

    def view(self, content: bytes, target: int | None = None) -> int:
        place = {"buffer": 0, "byteOffset": self.store(content), "byteLength": len(content)}
        return self.append("bufferViews", place | ({"target": target} if target else {}))

    def accessor(self, values: ndarray, target: int | None = None, *, bounded: bool = False, **extra: bool) -> int:
        values = values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values
        accessor = {
            "bufferView": self.view(values.tobytes(), target),
            "componentType": _COMPONENT_TYPES[values.dtype.name],
            "count": len(values),
            "type": _TYPES[values.shape[1:]],
            **extra,
        }
        return self.append("accessors", accessor | (_bounds(values) if bounded else {}))

    def sparse_offsets(self, count: int, vertices: ndarray, offsets: ndarray) -> int:
        """An accessor of (count, 3) numbers that are zero but at some vertices, which are in rising order."""
        offsets = offsets.astype(np.float32)
        bounds = _bounds(offsets if len(offsets) == count else np.vstack([offsets, np.zeros(3, np.float32)]))
        accessor = {"componentType": _COMPONENT_TYPES["float32"], "count": count, "type": "VEC3", **bounds}
        if len(vertices):
            places = self.view(vertices.astype(np.uint32).tobytes())
            accessor["sparse"] = {
                "count": len(vertices),
                "indices": {"bufferView": places, "componentType": _COMPONENT_TYPES["uint32"]},
                "values": {"bufferView": self.view(offsets.tobytes())},
            }
        return self.append("accessors", accessor)

    def write(self, path: Path) -> None:
        buffers = [{"byteLength": self._size}, *self.document.get("buffers", [])[1:]]
        text = json.dumps(self.document | {"buffers": buffers}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunk_header = struct.Struct("<I4s")
        total = 12 + 2 * chunk_header.size + len(text) + self._size
        with path.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, total) + chunk_header.pack(len(text), b"JSON") + text)
            file.write(chunk_header.pack(self._size, b"BIN\0"))
            file.writelines(self._pieces)


def _bounds(values: ndarray) -> dict[str, list[float]]:
    return {"min": values.min(0).reshape(-1).tolist(), "max": values.max(0).reshape(-1).tolist()}
