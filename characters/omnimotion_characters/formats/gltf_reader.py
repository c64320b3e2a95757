"""Read the animations of glTF, GLB, VRM and VRM Animation files."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import MAX_JOINT_FRAMES, check_timing
from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION, Graph, decomposed
from omnimotion_characters.retargeting.animation import Poses, Recording
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.timing import FPS

_ALWAYS_ALLOWED = 10**6
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
PATHS = {"translation": TRANSLATION, "rotation": ROTATION, "scale": SCALE}
_VRM_PAIRS = {"UpperLeg": "hip", "LowerLeg": "knee", "Foot": "ankle", "Toes": "foot", "Shoulder": "collar"}
_VRM_PAIRS |= {"UpperArm": "shoulder", "LowerArm": "elbow", "Hand": "wrist"}
_VRM_PAIRS |= {
    f"{theirs}{bone}": f"{ours}{number}"
    for theirs, ours in {
        "Index": "index",
        "Middle": "middle",
        "Ring": "ring",
        "Little": "pinky",
        "Thumb": "thumb",
    }.items()
    for number, bone in enumerate(("Proximal", "Intermediate", "Distal"), 1)
}
_VRM_1_THUMB = {"ThumbMetacarpal": "thumb1", "ThumbProximal": "thumb2"}


def read(file: Input) -> list[Recording]:
    with refusing_damage():
        document = Document(file)
        order = document.skeleton_nodes()
        graph = document.graph(order)
        return graph.recordings(document.takes(order, graph.defaults), file.hints)


def read_rig(file: Input) -> tuple[Graph, Poses | None]:
    """The skeleton, and its first animation."""
    with refusing_damage():
        document = Document(file)
        order = document.skeleton_nodes()
        graph = document.graph(order)
        # A character is still of use when its own animations cannot be read.
        with suppress(OmniMotionError, StopIteration):
            return graph, graph.world(next(document.takes(order, graph.defaults))[2], {})
        return graph, None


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
        self.accessor = cache(self._load_accessor)
        self._parents = {child: index for index, node in enumerate(self._nodes) for child in node.get("children", [])}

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

    def _view(self, place: dict[str, Any], dtype: np.dtype, count: int, width: int) -> ndarray:
        view = self.json["bufferViews"][place["bufferView"]]
        if packing := next((name for name in view.get("extensions", {}) if "meshopt" in name), None):
            raise OmniMotionError(f"its animation is packed with {packing}; export it without that compression")
        offset = view.get("byteOffset", 0) + place.get("byteOffset", 0)
        strides = (view.get("byteStride") or width * dtype.itemsize, dtype.itemsize)
        return np.ndarray((count, width), dtype, self.buffer(view["buffer"]), offset, strides)

    def _load_accessor(self, index: int) -> ndarray:
        accessor = self.json["accessors"][index]
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        count = accessor["count"]
        width = _WIDTHS[accessor["type"]]
        check_timing(count / 3 + 1, FPS)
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
        """The nodes that a VRM says are a humanoid's bones."""
        extensions = self.json.get("extensions", {})
        humanoids = [extension["humanoid"] for extension in extensions.values() if "humanoid" in extension]
        bones: Any = humanoids[0]["humanBones"] if humanoids else {}
        pairs = _VRM_PAIRS if isinstance(bones, list) else _VRM_PAIRS | _VRM_1_THUMB
        bones = {bone["bone"]: bone for bone in bones} if isinstance(bones, list) else bones
        names = {side + theirs: f"{side}_{ours}" for side in SIDES for theirs, ours in pairs.items()}
        names |= {"hips": "pelvis", "neck": "neck", "head": "head"}
        return {names[name]: bone["node"] for name, bone in bones.items() if name in names and bone["node"] >= 0}

    def skeleton_nodes(self) -> dict[int, int]:
        """Each node that is a joint or above one, with its place in an order that has parents first."""
        joints = {joint for skin in self.json.get("skins", []) for joint in skin["joints"]} | set(
            self._roles().values()
        )
        order: dict[int, int] = {}

        def add(node: int) -> None:
            if node not in order:
                if node in self._parents:
                    add(self._parents[node])
                order[node] = len(order)

        for node in sorted(joints) or range(len(self._nodes)):
            add(node)
        check_timing(1, FPS, len(order))
        return order

    def graph(self, order: dict[int, int]) -> Graph:
        bound = {}
        # Skins need not share a space, so only the largest is used.
        skin: Any = max(self.json.get("skins", []), key=lambda skin: len(skin["joints"]), default={})
        if "inverseBindMatrices" in skin:
            matrices = np.linalg.pinv(self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2))
            bound = {order[node]: matrix for node, matrix in zip(skin["joints"], matrices, strict=False)}
        return Graph(
            names=[str(self._nodes[node].get("name", f"node{node}")) for node in order],
            parents=[order[self._parents[node]] if node in self._parents else -1 for node in order],
            defaults=np.array([_transform(self._nodes[node]) for node in order]).reshape(-1, 10),
            bound=bound,
            up=quat.Y,
            metres=1,
            roles={name: order[node] for name, node in self._roles().items()},
            groups=[place for node, place in order.items() if skin and node not in skin["joints"]],
        )

    def takes(self, order: dict[int, int], defaults: ndarray) -> Iterator[tuple[str, float, ndarray]]:
        keys = 0
        for animation in self.json.get("animations", []):
            tracks = [
                (order[target["node"]], target["path"], animation["samplers"][channel["sampler"]])
                for channel in animation["channels"]
                if (target := channel["target"]).get("node") in order and target["path"] in PATHS
            ]
            if not tracks:
                continue
            clocks = [self.accessor(sampler["input"])[:, 0] for _, _, sampler in tracks]
            start = min(clock[0] for clock in clocks)
            end = max(clock[-1] for clock in clocks)
            fps = _rate(max(clocks, key=len))
            frames = round((end - start) * fps) + 1
            check_timing(frames, fps, len(order))
            self._check_claim(keys := keys + frames * len(order), "keys")
            times = start + np.arange(frames) / fps
            transforms = np.tile(defaults, (frames, 1, 1))
            for (node, path, sampler), clock in zip(tracks, clocks, strict=True):
                values = self.accessor(sampler["output"])
                transforms[:, node, PATHS[path]] = _sampled(clock, values, sampler.get("interpolation"), times)
            yield re.sub(r".*\|", "", str(animation.get("name", ""))), fps, transforms


def _transform(node: dict[str, Any]) -> list[float]:
    if "matrix" not in node:
        return [*node.get("translation", (0, 0, 0)), *node.get("rotation", (0, 0, 0, 1)), *node.get("scale", (1, 1, 1))]
    return decomposed(np.array(node["matrix"], float).reshape(4, 4).T)


def _rate(clock: ndarray) -> float:
    """The rate at which keys were baked. Keys set by hand are sampled at 30."""
    gaps = np.diff(clock)
    if not len(gaps) or not 1 / 1000 <= (gap := float(np.percentile(gaps, 25, method="lower"))) < 1 / 19:
        return FPS
    # Times are single precision, so one gap alone is too coarse a measure.
    rate = float(np.rint(gaps / gap).sum() / gaps.sum())
    return round(rate) if abs(rate - round(rate)) < 0.01 else round(rate, 3)


def _sampled(clock: ndarray, values: ndarray, interpolation: str | None, times: ndarray) -> ndarray:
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
