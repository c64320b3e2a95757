"""Runs in Blender: characters as users have them."""

import math

import bmesh
import bpy
from mathutils import Matrix, Vector

ROTATION_MODES = ("QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE", "YZX")
SHAPES = ("jawOpen", "mouthClose", "mouthFunnel", "eyeBlinkLeft", "belly")


def select(chosen):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each == chosen)
    bpy.context.view_layer.objects.active = chosen


def _add(name, data):
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def _skin(name, armature, vertices, faces, weights):
    body = _add(name, bpy.data.meshes.new(name))
    body.data.from_pydata(vertices, [], faces)
    for bone, shares in weights.items():
        group = body.vertex_groups.new(name=bone)
        for vertex, share in shares:
            group.add([vertex], share, "REPLACE")
    body.parent = armature
    body.modifiers.new("Armature", "ARMATURE").object = armature
    return body


def mixamo(name, character):
    """In centimetres with Y up, under an object that is scaled and turned. Bones are connected where they can be."""
    armature = _add(name, bpy.data.armatures.new(name))
    armature.scale = (0.01, 0.01, 0.01)
    armature.rotation_euler.x = math.pi / 2
    select(armature)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    aimed = set()
    for number, (bone_name, parent, place) in enumerate(character["bones"]):
        bone = bones.new(bone_name)
        bone.head = 100 * Vector(place)
        bone.tail = bone.head + Vector((0, 8, 0))
        bone.roll = number
        bone.parent = bones.get(parent or "")
        if parent and parent not in aimed:
            aimed.add(parent)
            bone.parent.tail = bone.head
            bone.use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    for number, bone in enumerate(armature.pose.bones):
        bone.rotation_mode = ROTATION_MODES[number % len(ROTATION_MODES)]
    vertices = [100 * Vector(vertex) for vertex in character["vertices"]]
    body = _skin(f"{name} body", armature, vertices, character["triangles"], character["weights"])
    body.shape_key_add(name="Basis")
    for number, shape_name in enumerate(SHAPES):
        shape = body.shape_key_add(name=shape_name, from_mix=False)
        shape.data[number].co.z += 1
        shape.value = 0.25 * (shape_name == "belly")
    return armature


def rigify():
    """Generated from the human metarig, with a tube on each deform bone of its body. The right side is a modifier's."""
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    armature = bpy.context.object
    bpy.ops.object.mode_set(mode="OBJECT")
    tubes = bmesh.new()
    weights = {}
    for bone in armature.data.bones:
        in_face = "ORG-face" in [above.name for above in bone.parent_recursive]
        if not bone.use_deform or in_face or "breast" in bone.name or "pelvis" in bone.name:
            continue
        weights[bone.name] = []
        if ".R" not in bone.name:
            in_hand = any(part in bone.name for part in ("f_", "thumb", "palm"))
            radius = 0.008 if in_hand else 0.09 if "spine" in bone.name and bone.length > 0.1 else 0.035
            along = (
                bone.matrix_local @ Matrix.Translation((0, bone.length / 2, 0)) @ Matrix.Rotation(math.pi / 2, 4, "X")
            )
            first = len(tubes.verts)
            size = {"radius1": radius, "radius2": radius, "depth": bone.length}
            bmesh.ops.create_cone(tubes, cap_ends=True, segments=8, matrix=along, **size)
            weights[bone.name] = [(vertex, 1) for vertex in range(first, len(tubes.verts))]
    bmesh.ops.triangulate(tubes, faces=tubes.faces)
    tubes.verts.index_update()
    faces = [[vertex.index for vertex in face.verts] for face in tubes.faces]
    body = _skin("rig body", armature, [vertex.co for vertex in tubes.verts], faces, weights)
    body.modifiers.clear()
    body.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
    body.modifiers.new("Armature", "ARMATURE").object = armature
    return armature
