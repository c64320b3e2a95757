"""Surfaces as the meshes and materials of a glTF file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import images
from omnimotion_characters.formats.glb_binary import INDICES, VERTICES, Glb
from omnimotion_characters.formats.surfaces import Material, Surface
from omnimotion_motion import quaternions as quat

_INFLUENCES_A_SET = 4


def add_meshes(glb: Glb, surfaces: Sequence[Surface], places: list[int], placed: ndarray, to_gltf: ndarray) -> None:
    """Add meshes to a file that has a skeleton, a scene, and a skin whose joints are its first nodes.

    Args:
        places: The place in the surfaces' graph of each of those nodes.
        placed: (nodes, 4, 4), that graph at rest.
        to_gltf: (4, 4), from its axes and units to glTF's.
    """
    materials = _add_materials(glb, surfaces)
    joint_of = np.zeros(len(placed), np.uint16)
    joint_of[places] = np.arange(len(places))
    inverse_binds = np.linalg.pinv(to_gltf @ placed[places])
    inverse_binds[:, 3] = (0, 0, 0, 1)
    glb.document["skins"][0]["inverseBindMatrices"] = glb.accessor(inverse_binds.mT)
    for surface in surfaces:
        carrier = int(surface.nodes[0, 0])
        hangs = not surface.skinned and carrier in places
        own = surface.moved(np.linalg.pinv(placed[carrier]) if hangs else to_gltf)
        node = {"name": surface.name, "mesh": _add_mesh(glb, own, joint_of, materials)}
        siblings = glb.document["scenes"][0]["nodes"]
        if hangs:
            siblings = glb.document["nodes"][joint_of[carrier]].setdefault("children", [])
        siblings.append(glb.append("nodes", node | ({"skin": 0} if surface.skinned else {})))


def add_rigid_meshes(glb: Glb, surfaces: Sequence[Surface]) -> list[int]:
    materials = _add_materials(glb, surfaces)
    return [_add_mesh(glb, surface, np.zeros(0, np.uint16), materials) for surface in surfaces]


def _add_materials(glb: Glb, surfaces: Sequence[Surface]) -> dict[Material, int]:
    textures: dict[bytes, int] = {}
    used = dict.fromkeys(material for surface in surfaces for material in surface.materials)
    return {material: _add_material(glb, material, textures) for material in used}


def _add_mesh(glb: Glb, surface: Surface, joint_of: ndarray, materials: dict[Material, int]) -> int:
    attributes = {"POSITION": glb.accessor(surface.positions, VERTICES, bounded=True)}
    if surface.normals is not None:
        normals = np.where(quat.length(surface.normals)[:, None] > 0.5, surface.normals, quat.Y)
        attributes["NORMAL"] = glb.accessor(normals, VERTICES)
    if surface.uvs is not None or any(material.textures for material in surface.materials):
        uvs = np.zeros((len(surface.positions), 2)) if surface.uvs is None else surface.uvs
        attributes["TEXCOORD_0"] = glb.accessor(uvs, VERTICES)
    if surface.colours is not None:
        attributes["COLOR_0"] = glb.accessor(surface.colours.clip(0, 1), VERTICES)
    if surface.skinned:
        padding = ((0, 0), (0, -surface.weights.shape[1] % _INFLUENCES_A_SET))
        weights = np.pad(surface.weights, padding).astype(np.float32)
        joints = np.pad(joint_of[surface.nodes], padding) * (weights > 0)
        for number, first in enumerate(range(0, weights.shape[1], _INFLUENCES_A_SET)):
            attributes[f"JOINTS_{number}"] = glb.accessor(joints[:, first : first + _INFLUENCES_A_SET], VERTICES)
            attributes[f"WEIGHTS_{number}"] = glb.accessor(weights[:, first : first + _INFLUENCES_A_SET], VERTICES)
    shared: dict[str, Any] = {"attributes": attributes}
    mesh: dict[str, Any] = {"name": surface.name, "primitives": []}
    if surface.shapes:
        count = len(surface.positions)
        shared["targets"] = [{"POSITION": glb.sparse_offsets(count, *shape)} for shape in surface.shapes.values()]
        mesh |= {"weights": list(surface.shape_weights), "extras": {"targetNames": list(surface.shapes)}}
    for number in np.unique(surface.triangle_materials):
        corners = surface.triangles[surface.triangle_materials == number].astype(np.uint32).ravel()
        own = {"indices": glb.accessor(corners, INDICES), "material": materials[surface.materials[number]]}
        mesh["primitives"].append(shared | own)
    return glb.append("meshes", mesh)


def _add_material(glb: Glb, material: Material, textures: dict[bytes, int]) -> int:
    """``textures`` holds the numbers of the images that the file has so far."""
    physical: dict[str, Any] = {
        "baseColorFactor": list(material.colour),
        "metallicFactor": material.metallic,
        "roughnessFactor": material.roughness,
    }
    entry: dict[str, Any] = {
        "name": material.name,
        "pbrMetallicRoughness": physical,
        "emissiveFactor": list(material.emission),
    }
    entry |= {"alphaMode": "BLEND"} if material.transparent else {}
    entry |= {"doubleSided": True} if material.two_sided else {}
    slots = {
        "colour": (physical, "baseColorTexture"),
        "normal": (entry, "normalTexture"),
        "emission": (entry, "emissiveTexture"),
    }
    for kind, content in material.textures.items():
        if content not in textures and (image := images.png_or_jpeg(content)):
            source = glb.append("images", {"bufferView": glb.view(image[0]), "mimeType": f"image/{image[1]}"})
            textures[content] = glb.append("textures", {"source": source})
        if content in textures:
            owner, slot = slots[kind]
            owner[slot] = {"index": textures[content]}
    return glb.append("materials", entry)
