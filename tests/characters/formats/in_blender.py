"""Run inside Blender: import each file, and print its frame rate and where its bones are at the last frame."""

import json
import sys

import bpy
import numpy as np
from io_anim_bvh import import_bvh

# Debian's Blender 3.4 is older than its NumPy and its Python.
np.bool = bool
import_bvh.open = lambda path, mode: open(path)  # noqa: SIM115, PTH123
IMPORTERS = {
    "glb": lambda path: bpy.ops.import_scene.gltf(filepath=path),
    "fbx": lambda path: bpy.ops.import_scene.fbx(filepath=path),
    "bvh": lambda path: bpy.ops.import_anim.bvh(filepath=path, global_scale=0.01, update_scene_fps=True),
}

found = {}
for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    IMPORTERS[path[-3:]](path)
    scene = bpy.context.scene
    armature = next(member for member in scene.objects if member.type == "ARMATURE")
    first, last = armature.animation_data.action.frame_range
    scene.frame_set(int(last), subframe=last % 1)
    heads = {bone.name: armature.matrix_world @ bone.head for bone in armature.pose.bones}
    seconds = (last - first) * scene.render.fps_base / scene.render.fps
    found[path] = {"seconds": seconds, "joints": {name: [at.x, at.z, -at.y] for name, at in heads.items()}}
print("FOUND", json.dumps(found))
