"""Write a character as binary glTF, and read the keys that OmniMotion gives it.

Blender's own exporter and importer would change the selection, the frame and the scene, and block until they end.
"""

import json
import struct
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from mathutils import Matrix, Quaternion, Vector

from .skeleton import Skeleton
from .skin import Mesh

_COMPONENTS = {"f": 5126, "H": 5123, "I": 5125}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_UNDRIVEN = -1.0
"""The weight that every shape is sent with. Those that OmniMotion does not drive come back with it."""


class Character:
    """The file's first nodes are the skeleton's, in order. The armature's own comes next, and then the meshes."""

    def __init__(self, skeleton: Skeleton, placement: Matrix) -> None:
        self._skeleton = skeleton
        self._binary = bytearray()
        self._document: dict[str, Any] = {"asset": {"version": "2.0"}}
        rests = [node.rest for node in skeleton.nodes]
        nodes = [
            {"name": node.name, **_transform(rest), "scale": [1, 1, 1]}
            for node, rest in zip(skeleton.nodes, skeleton.local(rests), strict=True)
        ]
        nodes.append({"name": "armature", **_transform(placement)})
        for place, node in enumerate(skeleton.nodes):
            nodes[node.parent].setdefault("children", []).append(place)
        self._document |= {"nodes": nodes, "scenes": [{"nodes": [len(rests)]}]}
        unbinding = array("f", chain.from_iterable(chain.from_iterable(rest.inverted().col for rest in rests)))
        joints = list(range(len(rests)))
        self._add("skins", {"joints": joints, "inverseBindMatrices": self._accessor(unbinding, "MAT4")})

    def _add(self, kind: str, entry: dict[str, Any]) -> int:
        self._document.setdefault(kind, []).append(entry)
        return len(self._document[kind]) - 1

    def _view(self, values: "array[Any]") -> dict[str, int]:
        content = values.tobytes()
        view = self._add("bufferViews", {"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(content)})
        self._binary += content + bytes(-len(content) % 4)
        return {"bufferView": view}

    def _accessor(self, values: "array[Any]", kind: str) -> int:
        layout = {"componentType": _COMPONENTS[values.typecode], "type": kind, "count": len(values) // _WIDTHS[kind]}
        return self._add("accessors", self._view(values) | layout)

    def _shape(self, vertices: "array[int]", offsets: "array[float]", count: int) -> int:
        accessor: dict[str, Any] = {"componentType": _COMPONENTS["f"], "type": "VEC3", "count": count}
        if vertices:
            indices = self._view(vertices) | {"componentType": _COMPONENTS["I"]}
            accessor["sparse"] = {"count": len(vertices), "indices": indices, "values": self._view(offsets)}
        return self._add("accessors", accessor)

    def add_mesh(self, mesh: Mesh) -> None:
        attributes = {"POSITION": self._accessor(mesh.positions, "VEC3")}
        primitive: dict[str, Any] = {"attributes": attributes, "indices": self._accessor(mesh.triangles, "SCALAR")}
        entry: dict[str, Any] = {"primitives": [primitive]}
        if mesh.shapes:
            count = len(mesh.positions) // 3
            primitive["targets"] = [{"POSITION": self._shape(*shape, count)} for shape in mesh.shapes.values()]
            entry |= {"weights": [_UNDRIVEN] * len(mesh.shapes), "extras": {"targetNames": list(mesh.shapes)}}
        node = {"name": mesh.name, "mesh": self._add("meshes", entry)}
        if mesh.holder is None:
            attributes["JOINTS_0"] = self._accessor(mesh.nodes, "VEC4")
            attributes["WEIGHTS_0"] = self._accessor(mesh.weights, "VEC4")
            self._document["scenes"][0]["nodes"].append(self._add("nodes", node | {"skin": 0}))
        else:
            place = self._add("nodes", node | _transform(self._skeleton.nodes[mesh.holder].rest.inverted()))
            self._document["nodes"][mesh.holder].setdefault("children", []).append(place)

    def add_take(self, frames: Sequence[Sequence[Matrix]], fps: float) -> None:
        """Each frame has every node's transform from its parent."""
        clock = self._accessor(array("f", [frame / fps for frame in range(len(frames))]), "SCALAR")
        samplers: list[dict[str, int]] = []
        channels = []
        for node, matrices in enumerate(zip(*frames, strict=True)):
            transforms = [_transform(matrix) for matrix in matrices]
            for path, kind in (("translation", "VEC3"), ("rotation", "VEC4")):
                values = array("f", chain.from_iterable(transform[path] for transform in transforms))
                channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
                samplers.append({"input": clock, "output": self._accessor(values, kind)})
        self._add("animations", {"name": "take", "samplers": samplers, "channels": channels})

    def content(self) -> bytes:
        text = json.dumps(self._document | {"buffers": [{"byteLength": len(self._binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self._binary), b"BIN") + self._binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _transform(matrix: Matrix) -> dict[str, Any]:
    translation, (w, x, y, z), scale = matrix.decompose()
    return {"translation": list(translation), "rotation": [x, y, z, w], "scale": list(scale)}


@dataclass(frozen=True)
class _Channel:
    times: "array[float]"
    values: "array[float]"

    def around(self, seconds: float) -> "tuple[array[float], array[float], float]":
        """The keys on each side of a time, and how far it is between them."""
        width = len(self.values) // len(self.times)
        before = max(bisect_right(self.times, seconds) - 1, 0)
        after = min(before + 1, len(self.times) - 1)
        gap = self.times[after] - self.times[before]
        share = max(seconds - self.times[before], 0) / gap if gap else 0
        first, second = (self.values[key * width : (key + 1) * width] for key in (before, after))
        return first, second, share


class Clip:
    """The first animation of a file that began as a ``Character``."""

    def __init__(self, content: bytes) -> None:
        (size,) = struct.unpack_from("<I", content, 12)
        self._document = json.loads(content[20 : 20 + size])
        self._binary = memoryview(content)[28 + size :]
        self.names = [node.get("name") for node in self._document["nodes"]]
        self._channels = {}
        for animation in self._document.get("animations", [])[:1]:
            for channel in animation["channels"]:
                sampler = animation["samplers"][channel["sampler"]]
                target = channel["target"]["node"], channel["target"]["path"]
                self._channels[target] = _Channel(self._floats(sampler["input"]), self._floats(sampler["output"]))

    def _floats(self, index: int) -> "array[float]":
        accessor = self._document["accessors"][index]
        view = self._document["bufferViews"][accessor["bufferView"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        values = array("f")
        values.frombytes(self._binary[start : start + values.itemsize * accessor["count"] * _WIDTHS[accessor["type"]]])
        return values

    @property
    def frames(self) -> int:
        return max(len(channel.times) for channel in self._channels.values())

    def moved_since(self, sent: "Clip", skeleton: Skeleton) -> set[int]:
        """The skeleton's nodes that have new keys."""
        moved = {
            node
            for (node, path), channel in self._channels.items()
            if len(channel.times) > 1 and channel != sent._channels.get((node, path))
        }
        # An importer may have made the hips into the armature's object. The bones that hang from it then move for it.
        moves_whole = len(skeleton.nodes) in moved
        return {
            place for place, node in enumerate(skeleton.nodes) if place in moved or (moves_whole and node.parent < 0)
        }

    def _local(self, node: int, seconds: float | None) -> Matrix:
        """With no time, as the node rests."""
        entry = self._document["nodes"][node]
        translation = Vector(entry["translation"])
        rotation = _quaternion(entry["rotation"])
        if seconds is not None and (channel := self._channels.get((node, "translation"))):
            before, after, share = channel.around(seconds)
            translation = Vector(before).lerp(Vector(after), share)
        if seconds is not None and (channel := self._channels.get((node, "rotation"))):
            before, after, share = channel.around(seconds)
            rotation = _quaternion(before).slerp(_quaternion(after), share)
        return Matrix.LocRotScale(translation, rotation.normalized(), entry["scale"])

    def poses(self, skeleton: Skeleton, seconds: float) -> list[Matrix]:
        """Each node's, in the armature's space."""
        top = len(skeleton.nodes)
        whole = self._local(top, None).inverted() @ self._local(top, seconds)
        poses: list[Matrix] = []
        for place, node in enumerate(skeleton.nodes):
            poses.append((poses[node.parent] if node.parent >= 0 else whole) @ self._local(place, seconds))
        return poses

    def shape_weights(self) -> dict[str, dict[str, "array[float]"]]:
        """By mesh object and shape key, a weight for each frame."""
        driven = {}
        for (node, path), channel in self._channels.items():
            if path == "weights":
                names = self._document["meshes"][self._document["nodes"][node]["mesh"]]["extras"]["targetNames"]
                curves = {name: channel.values[place :: len(names)] for place, name in enumerate(names)}
                driven[self.names[node]] = {name: curve for name, curve in curves.items() if curve[0] != _UNDRIVEN}
        return driven


def _quaternion(xyzw: Sequence[float]) -> Quaternion:
    x, y, z, w = xyzw
    return Quaternion((w, x, y, z))
