"""Read the meshes and materials of a glTF character."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.gltf_document import Document, transform_of
from omnimotion_characters.formats.scene_graph import local_matrices
from omnimotion_characters.formats.surfaces import MOST_VERTICES, Material, Surface
from omnimotion_motion.errors import OmniMotionError

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
NO_MATERIAL = Material(two_sided=True)


def read(document: Document, order: dict[int, int], placed: ndarray) -> list[Surface]:
    """Each primitive, at rest in the scene, where the graph's nodes have these (nodes, 4, 4) transforms."""
    material_at = cache(lambda index: _material(document, index))
    surfaces: list[Surface] = []
    vertex_count = 0
    for index, node in enumerate(document.json["nodes"]):
        if "mesh" not in node:
            continue
        bones, matrices = _bones(document, index, order, placed)
        for surface in _primitives(document, node, material_at):
            vertex_count += len(surface.positions)
            if vertex_count > MOST_VERTICES:
                raise OmniMotionError(f"it has over {MOST_VERTICES:,} vertices")
            surfaces.append(surface.bound(bones, matrices))
    return surfaces


def shape_names(mesh: dict[str, Any]) -> list[str]:
    """A name for each of a mesh's morph targets. Exporters put them on the mesh or on its first primitive."""
    first = mesh["primitives"][0]
    extras = [owner["extras"] for owner in (mesh, first) if isinstance(owner.get("extras"), dict)]
    names: list[Any] = next(
        (extra["targetNames"] for extra in extras if isinstance(extra.get("targetNames"), list)), []
    )
    count = len(first.get("targets", ()))
    return [str(names[number]) if number < len(names) else f"shape{number}" for number in range(count)]


def _bones(document: Document, index: int, order: dict[int, int], placed: ndarray) -> tuple[ndarray, ndarray]:
    """The graph's nodes that carry a node's mesh, and where each puts it at rest."""
    nodes = document.json["nodes"]
    if "skin" in nodes[index]:
        skin = document.json["skins"][nodes[index]["skin"]]
        bones = np.array([order[joint] for joint in skin["joints"]])
        return bones, placed[bones] @ document.inverse_binds(skin)
    matrix = np.eye(4)
    for _ in nodes:  # A damaged file's parents may go round in a circle.
        if index in order:
            return np.array([order[index]]), placed[[order[index]]] @ matrix
        matrix = local_matrices(np.array(transform_of(nodes[index]), float)) @ matrix
        if index not in document.parents:
            break
        index = document.parents[index]
    return np.array([-1]), matrix[None]


def _primitives(document: Document, node: dict[str, Any], material_at: Any) -> Iterator[Surface]:
    mesh = document.json["meshes"][node["mesh"]]
    names = shape_names(mesh)
    for primitive in mesh["primitives"]:
        if "KHR_draco_mesh_compression" in primitive.get("extensions", {}):
            raise OmniMotionError("its mesh is packed with Draco")
        corners = _corners(document, primitive)
        if not len(corners):
            continue
        # Primitives often share one list of vertices, of which each uses a few.
        used, corners = np.unique(corners, return_inverse=True)
        names_in_file = primitive["attributes"]
        wanted = ("POSITION", "NORMAL", "TEXCOORD_0", "COLOR_0", "JOINTS_0", "JOINTS_1", "WEIGHTS_0", "WEIGHTS_1")
        values = {name: document.accessor(names_in_file[name])[used] for name in wanted if name in names_in_file}
        sets = [number for number in "01" if "skin" in node and f"WEIGHTS_{number}" in values]
        joints = [values[f"JOINTS_{number}"] for number in sets] or [np.zeros((len(used), 1))]
        weights = [values[f"WEIGHTS_{number}"] for number in sets] or [np.ones((len(used), 1))]
        colours = values.get("COLOR_0")
        if colours is not None:
            colours = np.pad(colours, ((0, 0), (0, 4 - colours.shape[1])), constant_values=1)
        shapes = {}
        for name, target in zip(names, primitive.get("targets", ()), strict=False):
            offsets = document.read_once(target["POSITION"])[used] if "POSITION" in target else np.zeros((0, 3))
            moving = np.flatnonzero(offsets.any(1))
            shapes[name] = moving, offsets[moving]
        yield Surface(
            name=str(node.get("name") or mesh.get("name") or "mesh"),
            positions=values["POSITION"],
            triangles=corners.reshape(-1, 3),
            materials=[material_at(primitive.get("material"))],
            triangle_materials=np.zeros(corners.size // 3, int),
            nodes=np.concatenate(joints, 1).astype(int),
            weights=np.concatenate(weights, 1),
            skinned="skin" in node,
            normals=values.get("NORMAL"),
            uvs=_placed_uvs(document, primitive, values.get("TEXCOORD_0")),
            colours=colours,
            shapes=shapes,
            shape_weights=[float(weight) for weight in node.get("weights", mesh.get("weights", ()))],
        )


def _corners(document: Document, primitive: dict[str, Any]) -> ndarray:
    """(triangles, 3). Points and lines give none."""
    if "indices" in primitive:
        indices = document.read_once(primitive["indices"])[:, 0].astype(int)
    else:
        indices = np.arange(len(document.accessor(primitive["attributes"]["POSITION"])))
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        return indices.reshape(-1, 3)
    steps = np.arange(max(len(indices) - 2, 0) if mode in (_STRIP, _FAN) else 0)
    odd = steps % 2
    places = [steps, steps + 1 + odd, steps + 2 - odd] if mode == _STRIP else [0 * steps, steps + 1, steps + 2]
    return indices[np.stack(places, 1)]


def _placed_uvs(document: Document, primitive: dict[str, Any], uvs: ndarray | None) -> ndarray | None:
    """With the colour texture's offset and scale, by which packed files restore their coordinates."""
    if uvs is None or "material" not in primitive:
        return uvs
    texture = document.json["materials"][primitive["material"]].get("pbrMetallicRoughness", {}).get("baseColorTexture")
    transform = (texture or {}).get("extensions", {}).get("KHR_texture_transform", {})
    cosine, sine = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    return uvs * transform.get("scale", 1) @ np.array([[cosine, -sine], [sine, cosine]]) + transform.get("offset", 0)


def _material(document: Document, index: int | None) -> Material:
    if index is None:
        return NO_MATERIAL
    material = document.json["materials"][index]
    physical = material.get("pbrMetallicRoughness", {})
    older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    slots = {
        "colour": physical.get("baseColorTexture") or older.get("diffuseTexture"),
        "normal": material.get("normalTexture"),
        "emission": material.get("emissiveTexture"),
    }
    textures = {}
    for kind, slot in slots.items():
        # A skin is still of use without its pictures.
        with suppress(OmniMotionError, LookupError, TypeError):
            texture = document.json["textures"][slot["index"]]
            sources = [texture, *texture.get("extensions", {}).values()]
            textures[kind] = document.image([source["source"] for source in sources if "source" in source][0])  # noqa: RUF015
    red, green, blue, alpha = map(float, physical.get("baseColorFactor") or older.get("diffuseFactor", (1, 1, 1, 1)))
    return Material(
        name=str(material.get("name", f"material{index}")),
        colour=(red, green, blue, alpha),
        emission=tuple(np.array(material.get("emissiveFactor", (0, 0, 0)), float).reshape(3).tolist()),
        metallic=float(physical.get("metallicFactor", 1)),
        roughness=float(physical.get("roughnessFactor", 1)),
        textures=textures,
        transparent=material.get("alphaMode", "OPAQUE") != "OPAQUE",
        two_sided=bool(material.get("doubleSided")),
    )
