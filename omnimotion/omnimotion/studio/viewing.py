"""What the page needs to know of a GLB, beyond what it can read there."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from omnimotion import JOINT_NAMES, Rig
from omnimotion_characters.formats.glb_binary import Glb
from omnimotion_characters.formats.gltf_document import Document
from omnimotion_characters.formats.inputs import Input
from omnimotion_motion import quaternions as quat
from omnimotion_motion.things import Scene

_FLOAT = 5126


def _document(glb: bytes) -> Document:
    return Document(Input("take.glb", glb))


def node_numbers(glb: bytes, names: Sequence[str], member: str | None = None) -> list[int | None]:
    """A mesh may have the name of a bone, so joints go first. On a stage, the nodes are those of one ``member``."""
    document = _document(glb).json
    joints = [joint for skin in document.get("skins", []) for joint in skin["joints"]]
    candidates = [*joints, *range(len(document["nodes"]))]
    if member is not None:
        top = next(node for node in document["scenes"][0]["nodes"] if document["nodes"][node].get("name") == member)
        own = {*_below(top, document["nodes"])}
        candidates = [node for node in candidates if node in own]
    by_name = {document["nodes"][node].get("name", f"node{node}"): node for node in reversed(candidates)}
    return [by_name.get(name) for name in names]


def _below(node: int, nodes: list[dict[str, Any]]) -> Iterator[int]:
    for child in nodes[node].get("children", []):
        yield child
        yield from _below(child, nodes)


def things(scene: Scene) -> list[dict[str, Any]]:
    """Each one's name and kind, and its least and greatest x."""
    across = [thing.triangles[..., 0] for thing in scene]
    return [
        {"name": thing.name, "kind": thing.kind, "x": [float(x.min()), float(x.max())]}
        for thing, x in zip(scene, across, strict=True)
    ]


def figure(glb: bytes, rig: Rig | None, member: str | None = None) -> dict[str, Any]:
    """A character's node for each of our joints that it has."""
    joints = rig.joints if rig else {name: joint for joint, name in enumerate(JOINT_NAMES)}
    found = zip(joints.values(), node_numbers(glb, [*joints], member), strict=True)
    nodes = {JOINT_NAMES[joint]: node for joint, node in found if node is not None}
    return {"joints": nodes, "size": rig.size if rig else 1, "is_mannequin": rig is None}


def to_request_axes(rig: Rig | None) -> list[float]:
    """A character sets off the way that it faces in its file, and goals call that way +Z. This turn undoes it."""
    if rig is None:
        return quat.IDENTITY.tolist()
    to_gltf = quat.between(rig.humanoid.up.astype(float), quat.Y)
    return quat.inverse(quat.multiply(to_gltf, rig.humanoid.to_scene)).tolist()


def unpacked(glb: bytes) -> bytes:
    """The same file, with plain numbers in place of any that are packed with meshopt."""
    source = _document(glb)
    if not any("meshopt" in extension for extension in source.json.get("extensionsUsed", [])):
        return glb
    values = [source.read_once(index).astype(np.float32) for index in range(len(source.json["accessors"]))]
    plain = Glb(source.json)
    plain.store(source.buffer(0))
    plain.document["accessors"] = [
        {"bufferView": plain.view(rows.tobytes()), "componentType": _FLOAT, "count": len(rows), "type": old["type"]}
        for old, rows in zip(source.json["accessors"], values, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        plain.write(path := Path(folder, "take.glb"))
        return path.read_bytes()
