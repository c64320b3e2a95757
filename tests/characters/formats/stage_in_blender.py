"""Run inside Blender: import each file, and save each mesh's vertices at the last frame."""

import json
import sys

import bpy
import numpy as np

np.bool = bool  # Debian's Blender 3.4 is older than its NumPy.

for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = 30
    (bpy.ops.import_scene.fbx if path.endswith(".fbx") else bpy.ops.import_scene.gltf)(filepath=path)
    last = max(action.frame_range[1] for action in bpy.data.actions)
    scene.frame_set(int(last), subframe=last % 1)
    meshes = [own.evaluated_get(bpy.context.evaluated_depsgraph_get()) for own in scene.objects if own.type == "MESH"]
    vertices = [list(mesh.matrix_world @ vertex.co) for mesh in meshes for vertex in mesh.data.vertices]
    found = {
        "vertices": (np.array(vertices)[:, [0, 2, 1]] * [1, 1, -1]).tolist(),
        "armatures": sum(own.type == "ARMATURE" for own in scene.objects),
        "names": [own.name for own in scene.objects],
        "images": sum(image.size[0] > 0 for image in bpy.data.images),
    }
    with open(f"{path}.json", "w") as file:  # noqa: PTH123
        json.dump(found, file)
