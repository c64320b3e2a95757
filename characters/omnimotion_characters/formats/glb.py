"""Write binary glTF 2.0: an animation on the built-in body, on a user's character, or on a bare skeleton."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import face
from omnimotion_characters.formats import glb_meshes, gltf_faces, own_clips
from omnimotion_characters.formats.glb_binary import INDICES, VERTICES, Glb
from omnimotion_characters.formats.gltf_document import PATHS, Document, refusing_damage
from omnimotion_characters.formats.gltf_surfaces import shape_names
from omnimotion_characters.formats.inputs import Input, blaming
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION
from omnimotion_characters.formats.surfaces import surface_of
from omnimotion_characters.formats.tracks import CONTACTS, Tracks, unused_name
from omnimotion_characters.retargeting.animation import similarity
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals
from omnimotion_motion.skeleton import JOINT_COUNT, REST

_IMAGE_TYPES = {b"\x89PNG": "image/png", b"RIFF": "image/webp", b"\xabKTX": "image/ktx2"}


def write(clips: Sequence[Tracks], path: Path) -> None:
    built(clips).write(path)


def built(clips: Sequence[Tracks]) -> Glb:
    tracks = clips[0]
    with blaming(tracks.rig.name if tracks.rig else tracks.name), refusing_damage():
        character, nodes = tracks.once(_without_clips)
        glb = character.copy()
        if (
            tracks.body
            and tracks.with_mesh
            and any(clip.expressions is not None and clip.expressions.any() for clip in clips)
        ):
            _add_face(glb, tracks.body.expressions)
        elif tracks.with_mesh and not (tracks.rig or tracks.body):
            gltf_faces.add_mannequins_face(glb, [clip.face for clip in clips if clip.face is not None])
        # A clip whose face rests must still undo the face of another.
        has_face = any(clip.face is not None and clip.face.any() for clip in clips)
        for clip in clips:
            _animate(glb, clip if has_face else replace(clip, face=None), nodes)
        own_clips.put_first(glb.document, len(clips))
    return glb


def _is_gltf(rig: Input | None) -> bool:
    return rig is not None and PurePath(rig.name).suffix.lower() in (".glb", ".gltf", ".vrm")


def to_gltf(tracks: Tracks) -> tuple[ndarray, float]:
    """The turn and the scale from a clip's own space to that of its file."""
    if _is_gltf(tracks.rig) and (tracks.with_mesh or tracks.parents.count(-1) == 1):
        return quat.IDENTITY, 1
    return quat.between(tracks.up.astype(float), quat.Y), tracks.metres


def _without_clips(tracks: Tracks) -> tuple[Glb, list[int]]:
    """The file that the clips are added to, and its node for each of theirs."""
    if tracks.rig and _is_gltf(tracks.rig) and tracks.with_mesh:
        return whole_file(tracks.rig, tracks.places)
    glb = _skeleton(tracks)
    if tracks.graph and (surfaces := tracks.surfaces()):
        glb_meshes.add_meshes(glb, surfaces, tracks.places, tracks.graph.placed, similarity(*to_gltf(tracks)))
    elif tracks.with_mesh and not tracks.rig:
        glb.document["scenes"][0]["nodes"].append(_mannequin(glb, tracks))
    return glb, list(range(len(tracks.names)))


def whole_file(file: Input, places: list[int]) -> tuple[Glb, list[int]]:
    """The user's file as it is, with its buffers and images brought inside, and the nodes at places of its graph."""
    source = Document(file)
    order = list(source.skeleton_nodes())
    glb = Glb(source.json)
    buffers = source.json.get("buffers", [])
    # A buffer that only stands in for compressed data has no bytes.
    starts = {
        number: glb.store(source.buffer(number))
        for number, buffer in enumerate(buffers)
        if "uri" in buffer or (number == 0 and "extensions" not in buffer)
    }
    hollow = [number for number in range(len(buffers)) if number not in starts]
    for view in source.json.get("bufferViews", []):
        for place in (owner for owner in (view, *view.get("extensions", {}).values()) if "buffer" in owner):
            place["byteOffset"] = place.get("byteOffset", 0) + starts.get(place["buffer"], 0)
            place["buffer"] = 0 if place["buffer"] in starts else 1 + hollow.index(place["buffer"])
    source.json["buffers"] = [{}, *(buffers[number] for number in hollow)]
    for image in source.json.get("images", []):
        if "uri" in image:
            content = source.resource(image.pop("uri"))
            image |= {"bufferView": glb.view(content), "mimeType": _IMAGE_TYPES.get(content[:4], "image/jpeg")}
    return glb, [order[place] for place in places]


def _skeleton(tracks: Tracks) -> Glb:
    glb = Glb()
    for name, rest in zip(tracks.labels(), tracks.rest, strict=True):
        glb.append("nodes", {"name": name, **_transform(rest)})
    roots: list[int] = []
    for node, parent in enumerate(tracks.parents):
        (roots if parent < 0 else glb.document["nodes"][parent].setdefault("children", [])).append(node)
    # A clip for a glTF character must have that character's own paths to its bones.
    if not _is_gltf(tracks.rig) or len(roots) > 1:
        turn, scale = to_gltf(tracks)
        top = {"name": "skeleton", "children": roots, "rotation": turn.tolist(), "scale": [scale] * 3}
        roots = [glb.append("nodes", top)]
    glb.append("skins", {"joints": list(range(len(tracks.names)))})
    glb.append("scenes", {"nodes": roots})
    return glb


def _transform(transform: ndarray) -> dict[str, list[float]]:
    return {kind: transform[columns].tolist() for kind, columns in PATHS.items()}


def _mannequin(glb: Glb, tracks: Tracks) -> int:
    body = tracks.body.mesh if tracks.body else face.load().mesh
    attributes = {
        "POSITION": glb.accessor(body.positions, VERTICES, bounded=True),
        "NORMAL": glb.accessor(body.normals, VERTICES),
        "JOINTS_0": glb.accessor(body.joints, VERTICES),
        "WEIGHTS_0": glb.accessor(body.weights, VERTICES, normalized=True),
    }
    surface = {"baseColorFactor": [0.84, 0.31, 0.1, 1], "metallicFactor": 0, "roughnessFactor": 0.7}
    material = glb.append("materials", {"name": "mannequin", "pbrMetallicRoughness": surface})
    primitive = {
        "attributes": attributes,
        "indices": glb.accessor(body.triangles.ravel(), INDICES),
        "material": material,
    }
    unbind = np.tile(np.eye(4), (JOINT_COUNT, 1, 1))
    unbind[:, 3, :3] = -(tracks.body.joints if tracks.body else REST)  # glTF stores matrices column by column.
    glb.document["skins"][0]["inverseBindMatrices"] = glb.accessor(unbind)
    return glb.append(
        "nodes", {"name": "body", "mesh": glb.append("meshes", {"name": "body", "primitives": [primitive]}), "skin": 0}
    )


def _add_face(glb: Glb, shapes: ndarray) -> None:
    body = glb.document["meshes"][0]
    body["primitives"][0]["targets"] = [{"POSITION": glb.accessor(shape, VERTICES, bounded=True)} for shape in shapes]
    body["extras"] = {"targetNames": [f"Exp{number:03}" for number in range(len(shapes))]}


def _shape_weights(glb: Glb, tracks: Tracks) -> Iterator[tuple[int, ndarray]]:
    """Each node whose shapes move, with their (frames, shapes) weights. Those that we do not drive stay as they are."""
    for index, node in enumerate(glb.document["nodes"]):
        if "mesh" not in node:
            continue
        shaped = glb.document["meshes"][node["mesh"]]
        names = shape_names(shaped)
        if names and tracks.body and tracks.expressions is not None:
            yield index, tracks.expressions
        elif curves := tracks.shape_curves(names):
            defaults = node.get("weights", shaped.get("weights", [0] * len(names)))
            weights = np.tile(np.array(defaults, np.float32), (len(tracks.keys), 1))
            weights[:, list(curves)] = np.stack(list(curves.values()), 1)
            yield index, weights


def _contact_marks(tracks: Tracks) -> dict[str, Any]:
    if tracks.contacts is None or not tracks.contacts.any():
        return {}
    spans = ((np.array(signals.runs(marks)) / tracks.fps).round(4).tolist() for marks in tracks.contacts.T)
    return {"extras": {"footContacts": dict(zip(CONTACTS, spans, strict=True))}}


class Channels:
    """The curves of one animation."""

    def __init__(self, glb: Glb, frames: int, fps: float) -> None:
        self._glb = glb
        self._times = np.arange(frames) / fps
        self._clocks: dict[int, int] = {}
        self._samplers: list[dict[str, int]] = []
        self._channels: list[dict[str, Any]] = []

    def add(self, node: int, path: str, keys: ndarray) -> None:
        """``keys`` has a row for each frame, or one row that holds throughout."""
        if len(keys) not in self._clocks:
            self._clocks[len(keys)] = self._glb.accessor(self._times[: len(keys)], bounded=True)
        output = self._glb.accessor(keys.ravel() if path == "weights" else keys)
        self._channels.append({"sampler": len(self._samplers), "target": {"node": node, "path": path}})
        self._samplers.append({"input": self._clocks[len(keys)], "output": output})

    def extend(self, animation: dict[str, Any]) -> None:
        """Take the curves of another of the file's animations."""
        first = len(self._samplers)
        self._channels += [channel | {"sampler": first + channel["sampler"]} for channel in animation["channels"]]
        self._samplers += animation["samplers"]

    def animation(self, name: str) -> dict[str, Any]:
        return {"name": name, "samplers": self._samplers, "channels": self._channels}


def playable(rotations: ndarray) -> ndarray:
    """(frames, ..., 4) rotations that take the short way from each key to the next."""
    return quat.continuous(quat.unit(rotations)).clip(-1, 1)


def add_pieces(glb: Glb, pieces: Sequence[SetPiece], channels: Channels, *, with_mesh: bool) -> None:
    """With no mesh, only what moves is written, as an empty node."""
    meshes = glb_meshes.add_rigid_meshes(glb, [*map(surface_of, pieces)]) if with_mesh else []
    for number, piece in enumerate(pieces):
        if not (with_mesh or piece.moves):
            continue
        transform = {"translation": piece.positions, "rotation": playable(piece.rotations)}
        node = {"name": piece.name, "extras": {"kind": piece.kind}}
        mesh = {"mesh": meshes[number]} if with_mesh else {}
        tops = glb.top_nodes()
        tops.append(glb.append("nodes", node | mesh | {path: keys[0].tolist() for path, keys in transform.items()}))
        for path, keys in transform.items() if piece.moves else ():
            channels.add(tops[-1], path, keys)


def _animate(glb: Glb, tracks: Tracks, nodes: list[int]) -> None:
    """Key every joint, so that none is left in the pose of the file's defaults or of its last animation."""
    channels = Channels(glb, len(tracks.keys), tracks.fps)
    columns = tracks.columns
    rotations = playable(tracks.keys[..., ROTATION])
    rest_rotations = playable(tracks.rest[None, :, ROTATION])
    joints = {joint for skin in glb.document.get("skins", []) for joint in skin["joints"]}
    keyed = {place: index for place, index in enumerate(nodes) if place in columns or index in joints}
    for place, index in keyed.items():
        node = glb.document["nodes"][index]
        if node.pop("matrix", None):  # An animated node may not have one.
            node |= _transform(tracks.rest[place])
    defaults = np.array([glb.document["nodes"][index].get("translation", (0, 0, 0)) for index in nodes], float)
    misplaced = ~np.isclose(defaults, tracks.rest[:, TRANSLATION], rtol=1e-3, atol=1e-4).all(1)
    for place, index in keyed.items():
        if place in tracks.moved:
            channels.add(index, "translation", tracks.keys[:, columns[place], TRANSLATION])
        elif misplaced[place]:
            channels.add(index, "translation", tracks.rest[None, place, TRANSLATION])
        channels.add(index, "rotation", rotations[:, columns[place]] if place in columns else rest_rotations[:, place])
    for index, weights in _shape_weights(glb, tracks):
        channels.add(index, "weights", weights)
    pieces = [piece.in_space(*to_gltf(tracks)) for piece in tracks.pieces]
    add_pieces(glb, pieces, channels, with_mesh=tracks.with_mesh)
    name = unused_name(tracks.name, {animation.get("name") for animation in glb.document.get("animations", [])})
    glb.append("animations", channels.animation(name) | _contact_marks(tracks))
