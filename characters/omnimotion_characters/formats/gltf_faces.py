"""Faces in glTF: a VRM's expressions, the mannequin's shapes, and the weights that an animation gives ARKit's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import face as mannequin
from omnimotion_characters.formats import face_shapes
from omnimotion_characters.formats.glb_binary import VERTICES, Glb
from omnimotion_characters.formats.gltf_document import Document, sampled
from omnimotion_characters.formats.gltf_surfaces import shape_names
from omnimotion_characters.formats.surfaces import Surface
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_motion.face.shapes import FACE_SHAPES, GAZE, SHAPE, SHAPE_COUNT, columns

_USUAL_SHAPES = sorted([*columns("eyeBlink", "jawOpen"), *GAZE])
"""All that a motion with no speech and no mood moves. The rest would add half a megabyte to its file."""


def with_expressions(surfaces: Sequence[Surface], document: dict[str, Any]) -> list[Surface]:
    """With what a VRM's expressions do to their shapes."""
    by_shapes: dict[frozenset[str], dict[str, dict[str, float]]] = {}
    for expression, mesh, place, weight in _binds(document):
        names = shape_names(document["meshes"][mesh])
        if place in range(len(names)):
            by_shapes.setdefault(frozenset(names), {}).setdefault(str(expression), {})[names[place]] = float(weight)
    return [replace(surface, expressions=by_shapes.get(frozenset(surface.shapes), {})) for surface in surfaces]


def _binds(document: dict[str, Any]) -> Iterator[tuple[str, int, int, float]]:
    """Each expression's name, a mesh, a shape's place, and its weight. Exporters leave binds to what they removed."""
    extensions = document.get("extensions", {})
    nodes = document.get("nodes", [])
    for kind in ("preset", "custom"):
        for name, expression in extensions.get("VRMC_vrm", {}).get("expressions", {}).get(kind, {}).items():
            for bind in expression.get("morphTargetBinds", []):
                if bind.get("node") in range(len(nodes)) and "mesh" in nodes[bind["node"]]:
                    yield name, nodes[bind["node"]]["mesh"], bind.get("index"), bind.get("weight", 1)
    for group in extensions.get("VRM", {}).get("blendShapeMaster", {}).get("blendShapeGroups", []):
        name = group.get("name") if group.get("presetName", "unknown") == "unknown" else group["presetName"]
        for bind in group.get("binds", []):
            if bind.get("mesh") in range(len(document.get("meshes", []))):
                yield name, bind["mesh"], bind.get("index"), bind.get("weight", 100) / 100


def add_mannequins_face(glb: Glb, faces: Sequence[ndarray]) -> None:
    """Give the first mesh, which is the mannequin, its colours and the shapes that these clips need."""
    body = mannequin.load()
    is_expressive = any(np.delete(face, _USUAL_SHAPES, 1).any() for face in faces)
    kept = range(SHAPE_COUNT) if is_expressive else _USUAL_SHAPES
    shapes = [body.shapes[column] for column in kept]
    count = len(body.colours)
    mesh = glb.document["meshes"][0]
    primitive = mesh["primitives"][0]
    opaque = np.pad(body.colours, ((0, 0), (0, 1)), constant_values=255)
    primitive["attributes"]["COLOR_0"] = glb.accessor(opaque, VERTICES, normalized=True)
    primitive["targets"] = [{"POSITION": glb.sparse_offsets(count, shape.vertices, shape.offsets)} for shape in shapes]
    mesh["extras"] = {"targetNames": [FACE_SHAPES[column] for column in kept]}
    glb.document["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] = [1, 1, 1, 1]


def shape_weights(document: Document, recording: Recording) -> Iterator[tuple[str, ndarray]]:
    """The names and (frames,) weights of those of ARKit's shapes that a recording's animation moves."""
    animations = document.json["animations"]
    names = [str(animation.get("name", "")).rpartition("|")[2] for animation in animations]
    if names.count(recording.take) != 1:
        return
    animation = animations[names.index(recording.take)]
    for channel in animation["channels"]:
        if channel["target"]["path"] != "weights":
            continue
        node = document.json["nodes"][channel["target"]["node"]]
        shapes = shape_names(document.json["meshes"][node["mesh"]])
        sampler = animation["samplers"][channel["sampler"]]
        start = min(document.accessor(other["input"])[0, 0] for other in animation["samplers"])
        times = start + np.arange(recording.motion.frames) / recording.motion.fps
        for place, name in enumerate(shapes):
            if face_shapes.meaning(name) in SHAPE:
                clock = document.accessor(sampler["input"])[:, 0]
                keys = document.accessor(sampler["output"]).reshape(-1, len(shapes))[:, place, None]
                yield name, sampled(clock, keys, sampler.get("interpolation"), times)[:, 0]
