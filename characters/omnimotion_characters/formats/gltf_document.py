"""A glTF, GLB, VRM or VRM Animation file: its buffers, its skeleton and its keys."""

import base64
import json
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import vrm_bones
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import MAX_JOINT_FRAMES, check_timing, thinning
from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION, Graph, decomposed, world_matrices
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

_ALWAYS_ALLOWED = 10**6
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
PATHS = {"translation": TRANSLATION, "rotation": ROTATION, "scale": SCALE}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_MOST_UNPACKED_BYTES = 2**28
_MOST_PACKING_RATIO = 256
"""Far above what meshopt reaches on real meshes and keys."""


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, struct.error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise OmniMotionError(f"not a readable glTF file; it may be cut off: {cause}") from error


class Document:
    def __init__(self, file: Input) -> None:
        self._file = file
        self._binary = b""
        self._bytes = len(file.content)
        text = file.content
        if file.content[:4] == b"glTF":
            version, total, size = struct.unpack_from("<III", file.content, 4)
            if version != 2:
                raise OmniMotionError(f"it is glTF {version}; export it as glTF 2")
            if total > len(file.content):
                raise OmniMotionError(
                    f"the file is cut off: it declares {total:,} bytes but holds {len(file.content):,}"
                )
            text = file.content[20 : 20 + size]
            self._binary = file.content[28 + size : total]
        self.json = json.loads(text)
        self._nodes = self.json.get("nodes", [])
        self.buffer = cache(self._load_buffer)
        self.accessor = cache(self.read_once)
        self._unpacked = cache(self._load_unpacked)
        self._unpacked_bytes = 0
        self.parents = {child: index for index, node in enumerate(self._nodes) for child in node.get("children", [])}

    def _load_buffer(self, index: int) -> bytes:
        uri = self.json["buffers"][index].get("uri")
        content = self._binary if uri is None else self.resource(uri)
        self._bytes += len(content)
        return content

    def _check_claim(self, count: int, what: str) -> None:
        """A few bytes must not call for gigabytes."""
        if count > (most := min(max(self._bytes, _ALWAYS_ALLOWED), MAX_JOINT_FRAMES)):
            raise OmniMotionError(f"{count:,} {what} is over the limit of {most:,} for a file of its size")

    def resource(self, uri: str) -> bytes:
        return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self._file.beside(unquote(uri))

    def _load_unpacked(self, index: int) -> bytes:
        """The bytes of a buffer view that is packed with meshopt."""
        import meshopt

        extensions = self.json["bufferViews"][index]["extensions"]
        packed = extensions.get(_MESHOPT[0]) or extensions[_MESHOPT[1]]
        start = packed.get("byteOffset", 0)
        content = self.buffer(packed["buffer"])[start : start + packed["byteLength"]]
        size = packed["count"] * packed["byteStride"]
        self._unpacked_bytes += abs(size)
        if self._unpacked_bytes > _MOST_UNPACKED_BYTES or size > _ALWAYS_ALLOWED + _MOST_PACKING_RATIO * len(content):
            raise OmniMotionError(f"it would unpack to {self._unpacked_bytes:,} bytes, which is over the limit")
        self._bytes += size
        try:
            return meshopt.decode_gltf_buffer(
                content, packed["count"], packed["byteStride"], packed["mode"], packed.get("filter")
            ).tobytes()
        except (RuntimeError, ValueError) as error:
            raise OmniMotionError(f"its data that is packed with meshopt is damaged: {error}") from error

    def _view(self, place: dict[str, Any], dtype: np.dtype, count: int, width: int) -> ndarray:
        view = self.json["bufferViews"][place["bufferView"]]
        offset = place.get("byteOffset", 0)
        strides = (view.get("byteStride") or width * dtype.itemsize, dtype.itemsize)
        if any(name in _MESHOPT for name in view.get("extensions", {})):
            return np.ndarray((count, width), dtype, self._unpacked(place["bufferView"]), offset, strides)
        return np.ndarray(
            (count, width), dtype, self.buffer(view["buffer"]), offset + view.get("byteOffset", 0), strides
        )

    def read_once(self, index: int) -> ndarray:
        """An accessor's (count, width) values. ``accessor`` gives the same, and keeps them."""
        accessor = self.json["accessors"][index]
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        count = accessor["count"]
        width = _WIDTHS[accessor["type"]]
        stored = self._view(accessor, dtype, count, width) if "bufferView" in accessor else None
        self._check_claim(count * width, "numbers")
        values = np.zeros((count, width)) if stored is None else stored.astype(float)
        if sparse := accessor.get("sparse"):
            where = self._view(
                sparse["indices"], np.dtype(_COMPONENTS[sparse["indices"]["componentType"]]), sparse["count"], 1
            )
            values[where[:, 0]] = self._view(sparse["values"], dtype, sparse["count"], width)
        if not np.isfinite(values).all():
            raise OmniMotionError("it holds keys that are not numbers")
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") else values

    def _roles(self) -> dict[str, int]:
        return vrm_bones.roles(self.json.get("extensions", {}))

    def image(self, index: int) -> bytes:
        image = self.json["images"][index]
        if "uri" in image:
            return self.resource(image["uri"])
        view = self.json["bufferViews"][image["bufferView"]]
        start = view.get("byteOffset", 0)
        return self.buffer(view["buffer"])[start : start + view["byteLength"]]

    def inverse_binds(self, skin: dict[str, Any]) -> ndarray:
        """(joints, 4, 4)."""
        if "inverseBindMatrices" not in skin:
            return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
        return self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(skin["joints"])]

    def skeleton_nodes(self) -> dict[int, int]:
        """Each node that is a joint or above one, with its place in an order that has parents first."""
        joints = {joint for skin in self.json.get("skins", []) for joint in skin["joints"]} | set(
            self._roles().values()
        )
        order: dict[int, int] = {}

        def add(node: int) -> None:
            if node not in order:
                if node in self.parents:
                    add(self.parents[node])
                order[node] = len(order)

        for node in sorted(joints) or range(len(self._nodes)):
            add(node)
        check_timing(1, FPS, len(order))
        return order

    def graph(self, order: dict[int, int]) -> Graph:
        skins = self.json.get("skins", [])
        joints = {joint for skin in skins for joint in skin["joints"]}
        graph = Graph(
            names=[str(self._nodes[node].get("name", f"node{node}")) for node in order],
            parents=[order[self.parents[node]] if node in self.parents else -1 for node in order],
            defaults=np.array([transform_of(self._nodes[node]) for node in order]).reshape(-1, 10),
            bound={},
            up=quat.Y,
            metres=1,
            roles={name: order[node] for name, node in self._roles().items()},
            groups={place for node, place in order.items() if skins and node not in joints},
        )
        return replace(graph, bound=self._bind_pose(order, graph))

    def _bind_pose(self, order: dict[int, int], graph: Graph) -> dict[int, ndarray]:
        """Skins need not share a space, so each is brought into that of the largest."""
        skins = [skin for skin in self.json.get("skins", []) if "inverseBindMatrices" in skin]
        as_saved = world_matrices(graph.defaults[None], graph.parents, {})[0]
        bound: dict[int, ndarray] = {}
        for skin in sorted(skins, key=lambda skin: -len(skin["joints"])):
            nodes = [order[joint] for joint in skin["joints"]]
            if bound and bound.keys() >= set(nodes):
                continue
            own = dict(zip(nodes, np.linalg.pinv(self.inverse_binds(skin)), strict=False))
            to_largest = np.eye(4)
            if shared := own.keys() & bound.keys():
                to_largest = bound[min(shared)] @ np.linalg.pinv(own[min(shared)])
            elif bound:
                first, top = min(bound), min(own)
                to_largest = bound[first] @ np.linalg.pinv(as_saved[first]) @ as_saved[top] @ np.linalg.pinv(own[top])
            bound = {node: to_largest @ matrix for node, matrix in own.items()} | bound
        return bound

    def tracks(self, order: dict[int, int]) -> Iterator[list[tuple[int, str, dict[str, Any]]]]:
        """For each animation, the place, path and sampler of each channel that moves one of these nodes."""
        for animation in self.json.get("animations", []):
            yield [
                (order[target["node"]], target["path"], animation["samplers"][channel["sampler"]])
                for channel in animation["channels"]
                if (target := channel["target"]).get("node") in order and target["path"] in PATHS
            ]

    def takes(
        self, order: dict[int, int], defaults: ndarray, wanted_fps: float | None = None
    ) -> Iterator[tuple[str, float, ndarray]]:
        keys = 0
        most_whole_frames, thinned_fps = thinning(wanted_fps)
        for animation, tracks in zip(self.json.get("animations", []), self.tracks(order), strict=True):
            if not tracks:
                continue
            clocks = [self.accessor(sampler["input"])[:, 0] for _, _, sampler in tracks]
            start = min(clock[0] for clock in clocks)
            end = max(clock[-1] for clock in clocks)
            fps = _rate(max(clocks, key=len))
            frames = round((end - start) * fps) + 1
            check_timing(frames, fps, len(order))
            self._check_claim(keys := keys + frames * len(order), "keys")
            is_long = frames > most_whole_frames
            if is_long and fps > thinned_fps:
                frames = math.ceil(frames * thinned_fps / fps)
                fps = thinned_fps
            times = start + np.arange(frames) / fps
            transforms = np.tile(defaults.astype(np.float32) if is_long else defaults, (frames, 1, 1))
            for (node, path, sampler), clock in zip(tracks, clocks, strict=True):
                values = self.read_once(sampler["output"])
                transforms[:, node, PATHS[path]] = sampled(clock, values, sampler.get("interpolation"), times)
            yield re.sub(r".*\|", "", str(animation.get("name", ""))), fps, transforms


def transform_of(node: dict[str, Any]) -> list[float]:
    if "matrix" not in node:
        return [*node.get("translation", (0, 0, 0)), *node.get("rotation", (0, 0, 0, 1)), *node.get("scale", (1, 1, 1))]
    return decomposed(np.array(node["matrix"], float).reshape(4, 4).T)


def _rate(clock: ndarray) -> float:
    """The rate at which keys were baked. Keys set by hand are sampled at 30."""
    gaps = np.diff(clock)
    if not len(gaps) or not 1 / 1000 <= (gap := float(np.percentile(gaps, 25, method="lower"))) < 1 / 19:
        return FPS
    # An edit can leave keys that were set by hand between those that it baked.
    gaps = gaps[np.abs(gaps / gap - np.rint(gaps / gap)) < 0.1]
    # Times are single precision, so one gap alone is too coarse a measure.
    rate = float(np.rint(gaps / gap).sum() / gaps.sum())
    return round(rate) if abs(rate - round(rate)) < 0.01 else round(rate, 3)


def sampled(clock: ndarray, values: ndarray, interpolation: str | None, times: ndarray) -> ndarray:
    before = (np.searchsorted(clock, times + 1e-5 * (interpolation == "STEP"), "right") - 1).clip(0)
    after = np.minimum(before + 1, len(clock) - 1)
    gap = np.maximum(clock[after] - clock[before], 1e-9)[:, None]
    t = ((times - clock[before])[:, None] / gap).clip(0, 1) * (after > before)[:, None]
    if interpolation == "STEP":
        return values[before]
    if interpolation == "CUBICSPLINE":
        arriving, keys, leaving = values[0::3], values[1::3], values[2::3]
        eased = t * t * (3 - 2 * t)
        bulge = gap * t * (1 - t) * ((1 - t) * leaving[before] - t * arriving[after])
        return (1 - eased) * keys[before] + eased * keys[after] + bulge
    if values.shape[1] == 4:
        return quat.slerp(quat.unit(values[before]), quat.unit(values[after]), t[:, 0])
    return (1 - t) * values[before] + t * values[after]
