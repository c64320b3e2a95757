"""Run inside Blender: import each file, play its action "clip", and save its bones and its skin at the last frame."""

import json
import sys

import bpy
import numpy as np

np.bool = bool  # Debian's Blender 3.4 is older than its NumPy.


def y_up(points):
    return np.array(points)[..., [0, 2, 1]] * [1, 1, -1]


for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = 30
    (bpy.ops.import_scene.fbx if path.endswith(".fbx") else bpy.ops.import_scene.gltf)(filepath=path)
    armature = next(thing for thing in scene.objects if thing.type == "ARMATURE")
    last = armature.animation_data.action.frame_range[1]
    scene.frame_set(int(last), subframe=last % 1)
    meshes = [
        thing.evaluated_get(bpy.context.evaluated_depsgraph_get()) for thing in scene.objects if thing.type == "MESH"
    ]
    shapes = [keys.key_blocks for keys in bpy.data.shape_keys]
    found = {
        "action": armature.animation_data.action.name,
        "joints": {bone.name: y_up(armature.matrix_world @ bone.head).tolist() for bone in armature.pose.bones},
        "skin": [y_up(mesh.matrix_world @ vertex.co).tolist() for mesh in meshes for vertex in mesh.data.vertices],
        "materials": len(bpy.data.materials),
        "images": sum(image.size[0] > 0 for image in bpy.data.images),
        "shapes": {shape.name: shape.value for blocks in shapes for shape in blocks[1:]},
    }
    with open(f"{path}.json", "w") as file:  # noqa: PTH123
        json.dump(found, file)
