"""Turn the meshes that ``fbx_worker`` read into surfaces."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.surfaces import MOST_VERTICES, Material, Surface
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".tga", ".tif", ".tiff", ".bmp", ".dds", ".psd", ".webp", ".gif", ".exr")
_LAYERS = ("normals", "uvs", "colours")
_MOST_CORNERS_TO_CLIP = 200
"""A concave polygon with more corners is cut up as a convex one is, since clipping ears takes cubic time."""


def matrix_of(columns: list[list[float]]) -> ndarray:
    return np.vstack([np.array(columns).T, [0, 0, 0, 1]])


def image_beside(file: Input, paths: Iterable[str]) -> bytes:
    """A texture's file, or no bytes. The paths are those of its author's machine, so the usual folders are tried."""
    # Only a picture is brought inside, so that a file cannot have its neighbours sent on with the result.
    for path in (path for path in map(PureWindowsPath, paths) if path.suffix.lower() in _IMAGE_ENDINGS):
        folders = ("", f"{PureWindowsPath(file.name).stem}.fbm/", "textures/", "Textures/")
        for name in (path.as_posix(), *(folder + path.name for folder in folders)):
            with suppress(OmniMotionError, OSError):
                return file.beside(name)
    return b""


def read(file: Input, facts: dict[str, Any], arrays: Mapping[str, ndarray], placed: ndarray) -> list[Surface]:
    materials = [_material(file, material, arrays) for material in facts["materials"]]
    surfaces = [_surface(mesh, materials, arrays, placed) for mesh in facts["meshes"]]
    if sum(len(surface.positions) for surface in surfaces) > MOST_VERTICES:
        raise OmniMotionError(f"it has over {MOST_VERTICES:,} vertices")
    return surfaces


def _material(file: Input, facts: dict[str, Any], arrays: Mapping[str, ndarray]) -> Material:
    images = {
        kind: arrays[texture["content"]].tobytes() or image_beside(file, texture["paths"])
        for kind, texture in facts["textures"].items()
    }
    textures = {kind: content for kind, content in images.items() if content}
    *colour, opacity = np.clip(facts["colour"], 0, 1).tolist()
    # In FBX a texture takes the place of its colour.
    return Material(
        name=facts["name"],
        colour=(1, 1, 1, opacity) if "colour" in textures else (*colour, opacity),
        emission=(1, 1, 1) if "emission" in textures else tuple(np.clip(facts["emission"], 0, 1).tolist()),
        metallic=float(np.clip(facts["metallic"], 0, 1)),
        roughness=float(np.clip(facts["roughness"], 0, 1)),
        textures=textures,
        transparent=facts["transparent"] or opacity < 1,
        two_sided=True,  # FBX does not say, and its authoring tools show both sides.
    )


def _surface(
    mesh: dict[str, Any], materials: list[Material], arrays: Mapping[str, ndarray], placed: ndarray
) -> Surface:
    def array(name: str) -> ndarray:
        return arrays[f"{mesh['key']}_{name}"]

    points, corner_points = array("vertices"), array("corners")
    layers = {name: array(name) for name in _LAYERS if f"{mesh['key']}_{name}" in arrays}
    # FBX gives each corner of a face its own normal and coordinates. Corners that agree in everything are one vertex.
    _, corners, corner_vertices = np.unique(
        np.column_stack([corner_points, *layers.values()]), axis=0, return_index=True, return_inverse=True
    )
    vertex_points = corner_points[corners]
    layers = {name: values[corners] for name, values in layers.items()}
    triangles, triangle_faces = _triangulated(array("faces"), points[corner_points])
    own_materials = [materials[number] for number in mesh["materials"]] or [Material()]
    face_materials = array("face_materials")
    triangle_materials = face_materials[triangle_faces] if len(face_materials) else 0 * triangle_faces

    if mesh["clusters"]:
        bones = np.array([bone for bone, _ in mesh["clusters"]])
        matrices = placed[bones] @ np.array([matrix_of(to_bone) for _, to_bone in mesh["clusters"]])
        clusters = [(array(f"weighted{number}"), array(f"weights{number}")) for number in range(len(bones))]
        influences, weights = _by_point(clusters, len(points))
    else:
        carrier, carrier_to_world = mesh["carrier"]
        bones = np.array([carrier])
        matrices = placed[bones] @ np.linalg.pinv(matrix_of(carrier_to_world)) @ matrix_of(mesh["to_world"])
        influences, weights = np.zeros((len(points), 1), int), np.ones((len(points), 1))

    shapes = {}
    for number, (name, _) in enumerate(mesh["shapes"]):
        offsets = np.zeros_like(points)
        offsets[array(f"shaped{number}")] = array(f"offsets{number}")
        moving = np.flatnonzero(offsets[vertex_points].any(1))
        shapes[f"{name}-{number}" if name in shapes else name] = moving, offsets[vertex_points[moving]]
    return Surface(
        name=mesh["name"],
        positions=points[vertex_points],
        triangles=corner_vertices.ravel()[triangles],
        materials=own_materials,
        triangle_materials=triangle_materials.clip(0, len(own_materials) - 1),
        nodes=influences[vertex_points],
        weights=weights[vertex_points],
        skinned=bool(mesh["clusters"]),
        normals=layers.get("normals"),
        uvs=layers["uvs"] * [1, -1] + [0, 1] if "uvs" in layers else None,
        colours=layers.get("colours"),
        shapes=shapes,
        shape_weights=[weight for _, weight in mesh["shapes"]],
    ).bound(bones, matrices)


def _by_point(clusters: list[tuple[ndarray, ndarray]], point_count: int) -> tuple[ndarray, ndarray]:
    """From each cluster's points and weights to each point's clusters and weights: (points, influences) each."""
    points, weights = map(np.concatenate, zip(*clusters, strict=True))
    owners = np.repeat(np.arange(len(clusters)), [len(weighted) for weighted, _ in clusters])
    order = np.flatnonzero((weights > 0) & (points < point_count))
    order = order[np.argsort(points[order], kind="stable")]
    columns = np.arange(len(order)) - np.searchsorted(points[order], points[order])
    shape = (point_count, columns.max(initial=0) + 1)
    point_owners, point_weights = np.zeros(shape, int), np.zeros(shape)
    point_owners[points[order], columns] = owners[order]
    point_weights[points[order], columns] = weights[order]
    return point_owners, point_weights


def _triangulated(faces: ndarray, corner_places: ndarray) -> tuple[ndarray, ndarray]:
    """Triangles of corners, and each one's face, for faces that are each a first corner and a count."""
    counts = np.maximum(faces[:, 1] - 2, 0)
    owners = np.repeat(np.arange(len(faces)), counts)
    first_triangles = np.cumsum(counts) - counts
    steps = np.arange(len(owners)) - first_triangles[owners]
    triangles = faces[owners, :1] + np.stack([0 * steps, steps + 1, steps + 2], 1)
    first, second, third = corner_places[triangles.T]
    normals = quat.cross(second - first, third - first)
    face_normals = np.zeros((len(faces), 3))
    np.add.at(face_normals, owners, normals)
    # A fan covers a concave face only by turning some triangles over.
    for face in np.unique(owners[quat.dot(normals, face_normals[owners]) < 0]):
        start, count = faces[face]
        if count <= _MOST_CORNERS_TO_CLIP:
            ears = _ears(corner_places[start : start + count], face_normals[face])
            triangles[first_triangles[face] :][: count - 2] = start + np.array(ears)
    return triangles, owners


def _ears(outline: ndarray, normal: ndarray) -> list[list[int]]:
    """Cut a polygon into triangles by clipping its ears."""
    left = list(range(len(outline)))

    def ear_at(place: int) -> list[int]:
        return [left[place - 1], left[place], left[(place + 1) % len(left)]]

    def is_ear(place: int) -> bool:
        corners = outline[ear_at(place)]
        edges = np.roll(corners, -1, 0) - corners
        others = outline[[corner for corner in left if corner not in ear_at(place)]]
        inside = (quat.cross(edges, others[:, None] - corners) @ normal > 0).all(1)
        return bool(quat.cross(edges[0], edges[1]) @ normal > 0 and not inside.any())

    ears = []
    while len(left) > 3:
        place = next(filter(is_ear, range(len(left))), 0)
        ears.append(ear_at(place))
        del left[place]
    return [*ears, left]
