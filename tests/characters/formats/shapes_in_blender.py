"""Run inside Blender: import each file, and print each mesh's shape keys at each frame."""

import json
import sys

import bpy
import numpy as np

np.bool = bool  # Debian's Blender 3.4 is older than its NumPy.
found = {}
for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    (bpy.ops.import_scene.fbx if path.endswith("fbx") else bpy.ops.import_scene.gltf)(filepath=path)
    keys = next(keys for keys in bpy.data.shape_keys if keys.animation_data and "jawOpen" in keys.key_blocks)
    first, last = map(round, keys.animation_data.action.frame_range)
    found[path] = []
    for frame in range(first, last + 1):
        bpy.context.scene.frame_set(frame)
        found[path].append({block.name: block.value for block in keys.key_blocks})
print("FOUND", json.dumps(found))
