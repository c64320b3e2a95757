"""Write binary glTF 2.0: an animation on the built-in body, on a glTF character, or on a bare skeleton."""

import json
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import mesh
from omnimotion_characters.formats import own_clips
from omnimotion_characters.formats.gltf_reader import PATHS, Document, refusing_damage
from omnimotion_characters.formats.inputs import Input, blaming
from omnimotion_characters.formats.scene_graph import ROTATION
from omnimotion_characters.formats.tracks import CONTACTS, Tracks
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.skeleton import JOINT_COUNT, REST

_COMPONENT_TYPES = {"uint8": 5121, "uint16": 5123, "float32": 5126}
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_VERTICES, _INDICES = 34962, 34963
_JAW_OPEN = re.compile(r"jaw[_ ]?open$", re.IGNORECASE)
_IMAGE_TYPES = {b"\x89PNG": "image/png", b"RIFF": "image/webp", b"\xabKTX": "image/ktx2"}


class _Glb:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document, self.content = document, bytearray()

    def append(self, kind: str, entry: dict[str, Any]) -> int:
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def store(self, content: bytes) -> int:
        """Add bytes to the binary chunk, and return where they start."""
        start = len(self.content)
        self.content += content + bytes(-len(content) % 4)
        return start

    def view(self, content: bytes, target: int | None = None) -> int:
        place = {"buffer": 0, "byteOffset": self.store(content), "byteLength": len(content)}
        return self.append("bufferViews", place | ({"target": target} if target else {}))

    def accessor(self, values: ndarray, target: int | None = None, *, bounded: bool = False, **extra: bool) -> int:
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        accessor = {
            "bufferView": self.view(values.tobytes(), target),
            "componentType": _COMPONENT_TYPES[values.dtype.name],
            "count": len(values),
            "type": _TYPES[values.shape[1:]],
            **extra,
        }
        if bounded:
            accessor |= {"min": values.min(0).reshape(-1).tolist(), "max": values.max(0).reshape(-1).tolist()}
        return self.append("accessors", accessor)

    def encoded(self) -> bytes:
        self.document["buffers"] = [{"byteLength": len(self.content)}, *self.document.get("buffers", [])[1:]]
        text = json.dumps(self.document, separators=(",", ":")).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", bytes(self.content))]
        body = b"".join(struct.pack("<I4s", len(content), kind) + content for kind, content in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def write(clips: Sequence[Tracks], path: Path) -> None:
    tracks = clips[0]
    if tracks.rig and PurePath(tracks.rig.name).suffix.lower() in (".glb", ".gltf", ".vrm"):
        with blaming(tracks.rig.name), refusing_damage():
            glb, nodes = _character(tracks.rig, tracks.places)
    else:
        glb, nodes = _skeleton(tracks), list(range(len(tracks.names)))
    if tracks.body and any(clip.expressions is not None and clip.expressions.any() for clip in clips):
        _add_face(glb, tracks.body.expressions)
    for clip in clips:
        _animate(glb, clip, nodes)
    own_clips.put_first(glb.document, len(clips))
    path.write_bytes(glb.encoded())


def _character(file: Input, places: list[int]) -> tuple[_Glb, list[int]]:
    """The user's file as it is, with its buffers and images brought inside, and the nodes at places of its graph."""
    source = Document(file)
    glb, order = _Glb(source.json), list(source.skeleton_nodes())
    buffers = source.json.get("buffers", [])
    # A buffer that only stands in for compressed data has no bytes.
    starts = {
        n: glb.store(source.buffer(n))
        for n, it in enumerate(buffers)
        if "uri" in it or (n == 0 and "extensions" not in it)
    }
    hollow = [n for n in range(len(buffers)) if n not in starts]
    for view in source.json.get("bufferViews", []):
        for place in (it for it in (view, *view.get("extensions", {}).values()) if "buffer" in it):
            place["byteOffset"] = place.get("byteOffset", 0) + starts.get(place["buffer"], 0)
            place["buffer"] = 0 if place["buffer"] in starts else 1 + hollow.index(place["buffer"])
    source.json["buffers"] = [{}, *(buffers[n] for n in hollow)]
    for image in source.json.get("images", []):
        if "uri" in image:
            content = source.resource(image.pop("uri"))
            image |= {"bufferView": glb.view(content), "mimeType": _IMAGE_TYPES.get(content[:4], "image/jpeg")}
    return glb, [order[place] for place in places]


def _skeleton(tracks: Tracks) -> _Glb:
    glb = _Glb({"asset": {"version": "2.0", "generator": "OmniMotion"}, "scene": 0})
    for node, (name, rest) in enumerate(zip(tracks.labels(), tracks.rest, strict=True)):
        children = {"children": tracks.children(node)} if node in tracks.parents else {}
        glb.append(
            "nodes", {"name": name, **{kind: rest[columns].tolist() for kind, columns in PATHS.items()}, **children}
        )
    to_ours = {"rotation": quat.between(tracks.up.astype(float), quat.Y).tolist(), "scale": [tracks.metres] * 3}
    roots = [glb.append("nodes", {"name": "skeleton", "children": [0], **to_ours})]
    glb.append("skins", {"joints": list(range(len(tracks.names))), "skeleton": 0})
    glb.append("scenes", {"nodes": roots if tracks.rig else [*roots, _mannequin(glb, tracks)]})
    return glb


def _mannequin(glb: _Glb, tracks: Tracks) -> int:
    body, joints = (tracks.body.mesh, tracks.body.joints) if tracks.body else (mesh.load("full"), REST)
    attributes = {
        "POSITION": glb.accessor(body.positions, _VERTICES, bounded=True),
        "NORMAL": glb.accessor(body.normals, _VERTICES),
        "JOINTS_0": glb.accessor(body.joints, _VERTICES),
        "WEIGHTS_0": glb.accessor(body.weights, _VERTICES, normalized=True),
    }
    surface = {"baseColorFactor": [0.84, 0.31, 0.1, 1], "metallicFactor": 0, "roughnessFactor": 0.7}
    material = glb.append("materials", {"name": "mannequin", "pbrMetallicRoughness": surface})
    primitive = {
        "attributes": attributes,
        "indices": glb.accessor(body.triangles.ravel(), _INDICES),
        "material": material,
    }
    unbind = np.tile(np.eye(4), (JOINT_COUNT, 1, 1))
    unbind[:, 3, :3] = -joints  # glTF stores matrices column by column.
    glb.document["skins"][0]["inverseBindMatrices"] = glb.accessor(unbind)
    return glb.append(
        "nodes", {"name": "body", "mesh": glb.append("meshes", {"name": "body", "primitives": [primitive]}), "skin": 0}
    )


def _add_face(glb: _Glb, shapes: ndarray) -> None:
    body = glb.document["meshes"][0]
    body["primitives"][0]["targets"] = [{"POSITION": glb.accessor(it, _VERTICES, bounded=True)} for it in shapes]
    body["extras"] = {"targetNames": [f"Exp{number:03}" for number in range(len(shapes))]}


def _shape_weights(glb: _Glb, tracks: Tracks) -> Iterator[tuple[int, ndarray]]:
    """Each node whose shapes move, with their (frames, shapes) weights. Those that we do not drive stay as they are."""
    for index, node in enumerate(glb.document["nodes"]):
        its = glb.document["meshes"][node["mesh"]] if "mesh" in node else {}
        if not (count := len(its["primitives"][0].get("targets", ())) if its else 0):
            continue
        extras = [it["extras"] for it in (its, its["primitives"][0]) if isinstance(it.get("extras"), dict)]
        names: list[Any] = next((it["targetNames"] for it in extras if isinstance(it.get("targetNames"), list)), [])
        jaws = [number for number, name in enumerate(names[:count]) if _JAW_OPEN.search(str(name))]
        if tracks.body and tracks.expressions is not None:
            yield index, tracks.expressions
        elif jaws and tracks.jaw_open is not None:
            weights = np.tile(
                np.array(node.get("weights", its.get("weights", [0] * count)), float), (len(tracks.keys), 1)
            )
            weights[:, jaws] = tracks.jaw_open[:, None]
            yield index, weights


def _contact_marks(tracks: Tracks) -> dict[str, Any]:
    if tracks.contacts is None or not tracks.contacts.any():
        return {}
    spans = ((np.array(signals.runs(its)) / tracks.fps).round(4).tolist() for its in tracks.contacts.T)
    return {"extras": {"footContacts": dict(zip(CONTACTS, spans, strict=True))}}


def _animate(glb: _Glb, tracks: Tracks, nodes: list[int]) -> None:
    """Key every joint, so that none is left in the pose of the file's defaults or of its last animation."""
    times = glb.accessor(np.arange(len(tracks.keys)) / tracks.fps, bounded=True)
    keys = tracks.keys.copy()
    keys[..., ROTATION] = quat.continuous(quat.unit(keys[..., ROTATION])).clip(-1, 1)
    joints = {joint for skin in glb.document.get("skins", []) for joint in skin["joints"]}
    samplers, channels = list[dict[str, int]](), []
    for place, index in enumerate(nodes):
        node = glb.document["nodes"][index]
        changing = [
            kind
            for kind, columns in PATHS.items()
            if np.abs(keys[:, place, columns] - tracks.rest[place, columns]).max() > 1e-7
        ]
        if not changing and index not in joints:
            continue
        if node.pop("matrix", None):  # An animated node may not have one.
            node |= {kind: tracks.rest[place, columns].tolist() for kind, columns in PATHS.items()}
        misplaced = not np.allclose(node.get("translation", 0), tracks.rest[place, :3], rtol=1e-3, atol=1e-4)
        for kind in ["translation"] * (place in tracks.moved or misplaced) + ["rotation"]:
            channels.append({"sampler": len(samplers), "target": {"node": index, "path": kind}})
            samplers.append({"input": times, "output": glb.accessor(keys[:, place, PATHS[kind]])})
    with blaming(tracks.rig.name if tracks.rig else ""), refusing_damage():
        for index, weights in _shape_weights(glb, tracks):
            channels.append({"sampler": len(samplers), "target": {"node": index, "path": "weights"}})
            samplers.append({"input": times, "output": glb.accessor(weights.ravel())})
    taken = {animation.get("name") for animation in glb.document.get("animations", [])}
    name = next(it for n in range(len(taken) + 1) if (it := tracks.name + f"-{n + 1}" * bool(n)) not in taken)
    glb.append("animations", {"name": name, "samplers": samplers, "channels": channels, **_contact_marks(tracks)})
