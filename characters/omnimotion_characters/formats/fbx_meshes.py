"""Surfaces as the meshes, skins, blend shapes and materials of an FBX file."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import images
from omnimotion_characters.formats.fbx_binary import Record, leaf, properties
from omnimotion_characters.formats.fbx_scene import SCENE_ROOT, Scene
from omnimotion_characters.formats.surfaces import Material, Surface

_TEXTURE_SLOTS = {"colour": "DiffuseColor", "normal": "NormalMap", "emission": "EmissiveColor"}


def add_meshes(
    scene: Scene,
    surfaces: Sequence[Surface],
    models: Mapping[int, int],
    placed: ndarray,
    armature: ndarray,
    textures: dict[bytes, int],
) -> list[list[tuple[str, int]]]:
    """Returns, for each mesh, the names and ids of its blend shapes' channels.

    Args:
        models: The id of each node of the graph that is written.
        placed: (nodes, 4, 4), the graph at rest.
        armature: (4, 4), where the node that the bones hang from is then.
        textures: The ids of the images that the file has so far.
    """
    materials = _add_materials(scene, surfaces, textures, "texture")
    bind_pose = {model: placed[node] for node, model in models.items()}
    shapes = []
    for surface in surfaces:
        carrier = int(surface.nodes[0, 0])
        hangs = not surface.skinned and carrier in models
        own = surface.moved(np.linalg.pinv(placed[carrier])) if hangs else surface
        model = add_model(scene, surface.name, "Mesh", [], models[carrier] if hangs else SCENE_ROOT)
        geometry = scene.add("Geometry", "Geometry", surface.name, "Mesh", _geometry(own), model)
        for material in surface.materials:
            scene.link(materials[material], model)
        if surface.skinned:
            bind_pose[model] = np.eye(4)
            _add_skin(scene, surface, geometry, models, placed, armature)
        shapes.append(_add_shapes(scene, own, geometry))
    add_bind_pose(scene, bind_pose)
    return shapes


def add_rigid_meshes(scene: Scene, surfaces: Mapping[int, Surface]) -> None:
    """By the ids of their models."""
    materials = _add_materials(scene, list(surfaces.values()), {}, "scenery")
    for model, surface in surfaces.items():
        scene.add("Geometry", "Geometry", surface.name, "Mesh", _geometry(surface), model)
        for material in surface.materials:
            scene.link(materials[material], model)


def _add_materials(
    scene: Scene, surfaces: Sequence[Surface], textures: dict[bytes, int], stem: str
) -> dict[Material, int]:
    """``stem`` begins the names of their images' files."""
    used = dict.fromkeys(material for surface in surfaces for material in surface.materials)
    return {material: _add_material(scene, material, textures, stem) for material in used}


def add_bind_pose(scene: Scene, bind_pose: Mapping[int, ndarray]) -> None:
    """From the models' ids and their (4, 4) world transforms."""
    posed = [
        Record("PoseNode", (), [leaf("Node", np.int64(model)), leaf("Matrix", _doubles(matrix.T))])
        for model, matrix in bind_pose.items()
    ]
    heading = [leaf("Type", "BindPose"), leaf("Version", 100), leaf("NbPoseNodes", len(posed))]
    scene.add("Pose", "Pose", "BindPose", "BindPose", [*heading, *posed], None)


def add_model(scene: Scene, name: str, variety: str, rows: list[tuple[object, ...]], parent: int) -> int:
    rows = [*rows, ("InheritType", "enum", "", "", 1), ("DefaultAttributeIndex", "int", "Integer", "", 0)]
    parts = [leaf("Version", 232), properties(rows), leaf("Shading", True), leaf("Culling", "CullingOff")]
    return scene.add("Model", "Model", name, variety, parts, parent)


def _doubles(values: ndarray) -> ndarray:
    return np.asarray(values, np.float64).ravel()


def _integers(values: ndarray) -> ndarray:
    return np.asarray(values, np.int32).ravel()


def _layer(kind: str, mapping: str, reference: str, *arrays: Record) -> Record:
    heading = [leaf("Version", 101), leaf("Name", kind.removeprefix("LayerElement"))]
    meaning = [leaf("MappingInformationType", mapping), leaf("ReferenceInformationType", reference)]
    return Record(kind, [0], [*heading, *meaning, *arrays])


def _geometry(surface: Surface) -> list[Record]:
    corners = _integers(surface.triangles)
    polygons = corners.copy()
    polygons[2::3] = ~polygons[2::3]  # This marks a polygon's last corner.
    materials = leaf("Materials", _integers(surface.triangle_materials))
    layers = [_layer("LayerElementMaterial", "ByPolygon", "IndexToDirect", materials)]
    if surface.normals is not None:
        layers.append(_layer("LayerElementNormal", "ByVertice", "Direct", leaf("Normals", _doubles(surface.normals))))
    if surface.uvs is not None:
        uvs = leaf("UV", _doubles(surface.uvs * [1, -1] + [0, 1]))
        layers.append(_layer("LayerElementUV", "ByPolygonVertex", "IndexToDirect", uvs, leaf("UVIndex", corners)))
    if surface.colours is not None:
        colours = leaf("Colors", _doubles(surface.colours)), leaf("ColorIndex", corners)
        layers.append(_layer("LayerElementColor", "ByPolygonVertex", "IndexToDirect", *colours))
    listed = [Record("LayerElement", (), [leaf("Type", layer.name), leaf("TypedIndex", 0)]) for layer in layers]
    return [
        leaf("GeometryVersion", 124),
        leaf("Vertices", _doubles(surface.positions)),
        leaf("PolygonVertexIndex", polygons),
        *layers,
        Record("Layer", [0], [leaf("Version", 100), *listed]),
    ]


def _add_skin(
    scene: Scene, surface: Surface, geometry: int, models: Mapping[int, int], placed: ndarray, armature: ndarray
) -> None:
    parts = [leaf("Version", 101), leaf("Link_DeformAcuracy", 50.0)]
    skin = scene.add("Deformer", "Deformer", surface.name, "Skin", parts, geometry)
    for node in np.unique(surface.nodes).tolist():
        weights = (surface.weights * (surface.nodes == node)).sum(1)
        vertices = np.flatnonzero(weights)
        parts = [
            leaf("Version", 100),
            leaf("UserData", "", ""),
            leaf("Indexes", _integers(vertices)),
            leaf("Weights", _doubles(weights[vertices])),
            leaf("Transform", _doubles(np.linalg.pinv(placed[node]).T)),
            leaf("TransformLink", _doubles(placed[node].T)),
            leaf("TransformAssociateModel", _doubles(armature.T)),
        ]
        scene.link(models[node], scene.add("Deformer", "SubDeformer", "", "Cluster", parts, skin))


def _add_shapes(scene: Scene, surface: Surface, geometry: int) -> list[tuple[str, int]]:
    if not surface.shapes:
        return []
    deformer = scene.add("Deformer", "Deformer", surface.name, "BlendShape", [leaf("Version", 100)], geometry)
    weights = dict(zip(surface.shapes, surface.shape_weights, strict=False))
    channels = []
    for name, (vertices, offsets) in surface.shapes.items():
        percent = 100.0 * weights.get(name, 0)
        parts = [
            leaf("Version", 100),
            properties([("DeformPercent", "Number", "", "A", percent)]),
            leaf("DeformPercent", percent),
            leaf("FullWeights", np.array([100.0])),
        ]
        channel = scene.add("Deformer", "SubDeformer", name, "BlendShapeChannel", parts, deformer)
        if not len(vertices):  # Importers drop a shape that lists no vertex.
            vertices, offsets = np.zeros(1, int), np.zeros((1, 3))
        parts = [leaf("Version", 100), leaf("Indexes", _integers(vertices)), leaf("Vertices", _doubles(offsets))]
        scene.add("Geometry", "Geometry", name, "Shape", parts, channel)
        channels.append((name, channel))
    return channels


def _add_material(scene: Scene, material: Material, textures: dict[bytes, int], stem: str) -> int:
    """``textures`` holds the ids of the images that the file has so far."""
    *colour, opacity = map(float, material.colour)
    rows: list[tuple[object, ...]] = [
        ("DiffuseColor", "Color", "", "A", *colour),
        ("EmissiveColor", "Color", "", "A", *map(float, material.emission)),
        ("Opacity", "Number", "", "A", opacity),
        ("TransparencyFactor", "Number", "", "A", 1 - opacity),
        # Blender and ufbx take roughness to be one less a tenth of this number's root.
        ("Shininess", "Number", "", "A", (10.0 - 10 * material.roughness) ** 2),
        ("ReflectionFactor", "Number", "", "A", float(material.metallic)),
    ]
    parts = [leaf("Version", 102), leaf("ShadingModel", "Phong"), leaf("MultiLayer", 0), properties(rows)]
    number = scene.add("Material", "Material", material.name, "", parts, None)
    for kind, content in material.textures.items():
        if content not in textures and (image := images.png_or_jpeg(content)):
            textures[content] = _add_texture(scene, f"{stem}{len(textures)}", *image)
        if content in textures:
            scene.link(textures[content], number, _TEXTURE_SLOTS[kind])
            if kind == "colour" and material.transparent:
                scene.link(textures[content], number, "TransparencyFactor")
    return number


def _add_texture(scene: Scene, name: str, content: bytes, kind: str) -> int:
    path = f"{name}.{kind}"
    relative = leaf("RelativeFilename", path)
    names = [leaf("TextureName", f"{name}\0\1Texture"), leaf("Media", f"{name}\0\1Video"), leaf("FileName", path)]
    parts = [leaf("Type", "TextureVideoClip"), leaf("Version", 202), *names, relative]
    texture = scene.add("Texture", "Texture", name, "", parts, None)
    parts = [leaf("Type", "Clip"), leaf("UseMipMap", 0), leaf("Filename", path), relative, leaf("Content", content)]
    scene.add("Video", "Video", name, "Clip", parts, texture)
    return texture
