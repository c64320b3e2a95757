"""Bring one glTF file into another, with its materials and extensions as they are."""

import copy
from collections.abc import Iterator
from typing import Any

from omnimotion_characters.formats.glb_binary import Glb

_KINDS = ("bufferViews", "accessors", "images", "samplers", "textures", "materials", "meshes", "skins", "nodes")
_REFERENCES = {
    "accessors": {"bufferView": "bufferViews"},
    "images": {"bufferView": "bufferViews"},
    "textures": {"source": "images", "sampler": "samplers"},
    "meshes": {"indices": "accessors", "material": "materials", "bufferView": "bufferViews"},
    "skins": {"inverseBindMatrices": "accessors", "joints": "nodes", "skeleton": "nodes"},
    "nodes": {"children": "nodes", "mesh": "meshes", "skin": "skins"},
}
"""For each kind of object, the properties, at any depth, that give the numbers of other objects."""
_OF_THE_WHOLE_FILE = ("VRM", "KHR_lights_punctual", "KHR_materials_variants", "KHR_xmp", "EXT_mesh_gpu_instancing")
"""Extensions that speak of one file's own lists, and so cannot be kept when there are several."""


def add(whole: Glb, part: Glb) -> tuple[list[int], dict[str, Any]]:
    """Add all but a file's scenes, cameras and animations. Returns its top nodes and its first animation."""
    document = copy.deepcopy(part.document)
    firsts = {kind: len(whole.document.get(kind, ())) for kind in _KINDS}
    _move_buffers(whole, part, document)
    for node in document["nodes"]:
        node.pop("camera", None)
        node.pop("extensions", None)
    for kind in _KINDS:
        for entry in document.get(kind, ()):
            _renumber(entry, kind, firsts)
            whole.append(kind, entry)
    for listing in ("extensionsUsed", "extensionsRequired"):
        for name in document.get(listing, ()):
            if not name.startswith(_OF_THE_WHOLE_FILE) and name not in whole.document.get(listing, ()):
                whole.document.setdefault(listing, []).append(name)

    animation = document["animations"][0]
    for sampler in animation["samplers"]:
        sampler["input"] += firsts["accessors"]
        sampler["output"] += firsts["accessors"]
    for channel in animation["channels"]:
        channel["target"]["node"] += firsts["nodes"]
    return [node + firsts["nodes"] for node in part.top_nodes()], animation


def _move_buffers(whole: Glb, part: Glb, document: dict[str, Any]) -> None:
    """Any buffer but the first only stands in for compressed data, and has no bytes."""
    start = whole.store(part.binary())
    buffers = whole.document.setdefault("buffers", [{}])
    for view in document.get("bufferViews", ()):
        for place in (owner for owner in _objects_in(view) if "buffer" in owner):
            if place["buffer"]:
                place["buffer"] += len(buffers) - 1
            else:
                place["byteOffset"] = place.get("byteOffset", 0) + start
    buffers += document.get("buffers", [])[1:]


def _renumber(entry: dict[str, Any], kind: str, firsts: dict[str, int]) -> None:
    for owner in _objects_in(entry):
        if "extensions" in owner:
            kept = {
                name: own for name, own in owner.pop("extensions").items() if not name.startswith(_OF_THE_WHOLE_FILE)
            }
            owner |= {"extensions": kept} if kept else {}
        for name, value in owner.items():
            first = firsts.get(_REFERENCES.get(kind, {}).get(name, ""), 0)
            if isinstance(value, list) and first:
                owner[name] = [number + first for number in value]
            elif isinstance(value, int) and first:
                owner[name] = value + first
            elif kind == "materials" and name.endswith("Texture") and isinstance(value, dict):
                value["index"] += firsts["textures"]
    for primitive in entry["primitives"] if kind == "meshes" else ():
        for attributes in (primitive["attributes"], *primitive.get("targets", ())):
            attributes.update({name: accessor + firsts["accessors"] for name, accessor in attributes.items()})


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    """Itself and all that it holds, but for ``extras``, whose meaning is another program's."""
    if isinstance(value, dict):
        yield value
        value = [inner for name, inner in value.items() if name != "extras"]
    for inner in value if isinstance(value, list) else ():
        yield from _objects_in(inner)
