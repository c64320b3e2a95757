"""The meshes that an armature moves. OmniMotion chooses bones by their skin, and keeps the hands out of it."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import bmesh
import bpy
from mathutils import Matrix, Vector

from . import stand_in
from .skeleton import Skeleton
from .steps import Steps

INFLUENCES = 4
"""For each vertex, as in one set of glTF's weights."""
_ITEMS_A_STEP = 20_000
_DOING = "Reading the meshes"


@dataclass
class Mesh:
    name: str
    """Of its object."""
    holder: int | None
    """The node that carries it whole, if it has no weights."""
    positions: "array[float]" = field(default_factory=lambda: array("f"))
    """At rest, in the armature's space."""
    triangles: "array[int]" = field(default_factory=lambda: array("I"))
    nodes: "array[int]" = field(default_factory=lambda: array("H"))
    weights: "array[float]" = field(default_factory=lambda: array("f"))
    shapes: dict[str, "tuple[array[int], array[float]]"] = field(default_factory=dict)
    """The vertices that each shape key moves, and their offsets."""


def read(armature: bpy.types.Object, skeleton: Skeleton) -> Steps[list[Mesh]]:
    captures = [_Capture(each, armature, skeleton) for each in _objects_moved_by(armature)]
    meshes = []
    for capture in captures:
        meshes.append((yield from capture.mesh()))
    return [mesh for mesh in meshes if mesh.triangles]


def _objects_moved_by(armature: bpy.types.Object) -> Iterator[bpy.types.Object]:
    for each in bpy.data.objects:
        is_child = each.parent == armature and each.parent_type == "BONE" and each.parent_bone in armature.data.bones
        if each.type == "MESH" and each.users_scene and (is_child or _is_skinned(each, armature)):
            yield each


def _is_skinned(body: bpy.types.Object, armature: bpy.types.Object) -> bool:
    has_modifier = any(each.type == "ARMATURE" and each.object == armature for each in body.modifiers)
    return has_modifier or (body.parent == armature and body.parent_type == "ARMATURE")


def _coordinates(shape: bpy.types.ShapeKey) -> "array[float]":
    values = array("f", [0]) * (3 * len(shape.data))
    shape.data.foreach_get("co", values)
    return values


class _Capture:
    """A quick copy of all that is needed of an object, which can then be gone through at leisure."""

    def __init__(self, body: bpy.types.Object, armature: bpy.types.Object, skeleton: Skeleton) -> None:
        self._name = body.name
        self._to_armature = armature.matrix_world.inverted() @ body.matrix_world
        self._holder = None
        if not _is_skinned(body, armature):
            bone = armature.pose.bones[body.parent_bone]
            self._holder = skeleton.carriers[bone.name]
            self._to_armature = bone.bone.matrix_local @ bone.matrix.inverted_safe() @ self._to_armature
        deforming = {bone.name for bone in armature.data.bones if bone.use_deform}
        self._nodes = {
            group.index: skeleton.carriers[group.name] for group in body.vertex_groups if group.name in deforming
        }
        self._geometry = _whole_geometry(body)
        keys = body.data.shape_keys
        shapes = list(keys.key_blocks) if keys and keys.use_relative else []
        coordinates = {shape.name: _coordinates(shape) for shape in shapes}
        self._shapes = {
            shape.name: (coordinates[shape.name], coordinates[shape.relative_key.name]) for shape in shapes[1:]
        }

    def mesh(self) -> Steps[Mesh]:
        mesh = Mesh(self._name, self._holder)
        geometry = self._geometry
        geometry.transform(self._to_armature)
        geometry.verts.index_update()
        groups = geometry.verts.layers.deform.verify()
        unweighted = set()
        for vertex in geometry.verts:
            mesh.positions.extend(vertex.co)
            if self._holder is None and not self._add_weights(mesh, vertex[groups].items()):
                unweighted.add(vertex.index)
            if not vertex.index % _ITEMS_A_STEP:
                yield _DOING
        for number, loops in enumerate(geometry.calc_loop_triangles()):
            corners = [loop.vert.index for loop in loops]
            if unweighted.isdisjoint(corners):
                mesh.triangles.extend(corners)
            if not number % _ITEMS_A_STEP:
                yield _DOING
        for name, (shaped, basis) in self._shapes.items():
            mesh.shapes[name] = _offsets(shaped, basis, self._to_armature.to_3x3(), len(geometry.verts))
            yield _DOING
        geometry.free()
        return mesh

    def _add_weights(self, mesh: Mesh, groups: list[tuple[int, float]]) -> bool:
        """Add a vertex's strongest weights, and say whether it has any."""
        by_node: dict[int, float] = {}
        for group, weight in groups:
            if group in self._nodes and weight > 0:
                by_node[self._nodes[group]] = by_node.get(self._nodes[group], 0) + weight
        strongest = sorted(by_node.items(), key=lambda item: -item[1])[:INFLUENCES] or [(0, 1.0)]
        total = sum(weight for _, weight in strongest)
        for node, weight in chain(strongest, [(0, 0.0)] * (INFLUENCES - len(strongest))):
            mesh.nodes.append(node)
            mesh.weights.append(weight / total)
        return bool(by_node)


def _whole_geometry(body: bpy.types.Object) -> bmesh.types.BMesh:
    """Undeformed, but with the half that a Mirror modifier makes."""
    geometry = bmesh.new()
    if not any(modifier.type == "MIRROR" for modifier in body.modifiers):
        geometry.from_mesh(body.data)
        return geometry
    with stand_in.alone(body) as (copy, scene):
        for modifier in copy.modifiers:
            modifier.show_viewport = modifier.type == "MIRROR"
        if copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
        geometry.from_object(copy, stand_in.evaluated_depsgraph(scene, 0))
    return geometry


def _offsets(
    shaped: "array[float]", basis: "array[float]", turn: Matrix, count: int
) -> "tuple[array[int], array[float]]":
    pairs = enumerate(zip(shaped[: 3 * count], basis, strict=False))
    vertices = array("I", dict.fromkeys(place // 3 for place, (new, old) in pairs if new != old))
    offsets = array("f")
    for start in (3 * vertex for vertex in vertices):
        offsets.extend(turn @ (Vector(shaped[start : start + 3]) - Vector(basis[start : start + 3])))
    return vertices, offsets
