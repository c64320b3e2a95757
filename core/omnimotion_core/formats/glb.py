"""Write binary glTF 2.0: the skeleton, the built-in body skinned to it, and the animation."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_core.body import mesh
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.skeleton import JOINT_COUNT, NAMES, OFFSETS, PARENTS, REST

_COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "float32": 5126}
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_VERTICES, _INDICES = 34962, 34963


class _Buffer:
    def __init__(self) -> None:
        self.content = bytearray()
        self.views: list[dict[str, int]] = []
        self.accessors: list[dict[str, Any]] = []

    def add(self, values: ndarray, target: int | None = None, *, bounded: bool = False, **extra: bool) -> int:
        """Store an array, and return its accessor's index."""
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        accessor = {
            "bufferView": len(self.views),
            "componentType": _COMPONENT_TYPES[values.dtype.name],
            "count": len(values),
            "type": _TYPES[values.shape[1:]],
            **extra,
        }
        if bounded:
            accessor |= {"min": values.min(0).reshape(-1).tolist(), "max": values.max(0).reshape(-1).tolist()}
        self.accessors.append(accessor)
        view = {"buffer": 0, "byteOffset": len(self.content), "byteLength": values.nbytes}
        self.views.append(view | ({"target": target} if target else {}))
        self.content += values.tobytes() + bytes(-values.nbytes % 4)
        return len(self.accessors) - 1


def write(motion: Motion, path: Path) -> None:
    buffer, body = _Buffer(), mesh.load("full")
    attributes = {
        "POSITION": buffer.add(body.positions, _VERTICES, bounded=True),
        "NORMAL": buffer.add(body.normals, _VERTICES),
        "JOINTS_0": buffer.add(body.joints, _VERTICES),
        "WEIGHTS_0": buffer.add(body.weights, _VERTICES, normalized=True),
    }
    primitive = {"attributes": attributes, "indices": buffer.add(body.triangles.ravel(), _INDICES), "material": 0}
    unbind = np.tile(np.eye(4), (JOINT_COUNT, 1, 1))
    unbind[:, 3, :3] = -REST  # glTF stores matrices column by column.
    surface = {"baseColorFactor": [0.84, 0.31, 0.1, 1], "metallicFactor": 0, "roughnessFactor": 0.7}
    document = {
        "asset": {"version": "2.0", "generator": "OmniMotion"},
        "scene": 0,
        "scenes": [{"nodes": [JOINT_COUNT, JOINT_COUNT + 1]}],
        "nodes": [*_joints(), {"name": "skeleton", "children": [0]}, {"name": "body", "mesh": 0, "skin": 0}],
        "meshes": [{"name": "body", "primitives": [primitive]}],
        "materials": [{"name": "mannequin", "pbrMetallicRoughness": surface}],
        "skins": [{"joints": list(range(JOINT_COUNT)), "skeleton": 0, "inverseBindMatrices": buffer.add(unbind)}],
        "animations": [_animation(motion, buffer)],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": len(buffer.content)}],
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = _chunk(b"JSON", text + b" " * (-len(text) % 4)) + _chunk(b"BIN\0", bytes(buffer.content))
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack("<I4s", len(content), kind) + content


def _joints() -> list[dict[str, Any]]:
    nodes = [{"name": name, "translation": offset.tolist()} for name, offset in zip(NAMES, OFFSETS, strict=True)]
    nodes[0]["translation"] = REST[0].tolist()
    for joint, parent in enumerate(PARENTS[1:], 1):
        nodes[parent].setdefault("children", []).append(joint)
    return nodes


def _animation(motion: Motion, buffer: _Buffer) -> dict[str, Any]:
    times = buffer.add(np.arange(motion.frames) / motion.fps, bounded=True)
    rotations = quat.continuous(quat.unit(motion.local_rotations)).clip(-1, 1)
    tracks = [(0, "translation", motion.root_position)]
    tracks += [(joint, "rotation", rotations[:, joint]) for joint in range(JOINT_COUNT)]
    return {
        "name": "motion",
        "samplers": [{"input": times, "output": buffer.add(values)} for _, _, values in tracks],
        "channels": [
            {"sampler": n, "target": {"node": node, "path": kind}} for n, (node, kind, _) in enumerate(tracks)
        ],
    }
