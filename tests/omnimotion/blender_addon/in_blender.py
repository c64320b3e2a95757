"""Runs in Blender, or in a Python that has ``bpy``: install the add-on, use it, and write down what is seen."""

import json
import math
import os
import sys
import tempfile
import traceback
from pathlib import Path

import bpy
import numpy

sys.path.insert(0, str(Path(__file__).parent))
import armatures

FOLDER = Path(sys.argv[-1])
GIVEN = json.loads((FOLDER / "given.json").read_text())
if bpy.app.version < (3, 5):
    numpy.bool = bool  # Its glTF exporter is older than Debian's NumPy.


def install():
    archive = str(FOLDER / "omnimotion_blender.zip")
    if bpy.app.version < (4, 2):
        bpy.ops.preferences.addon_install(filepath=archive)
        bpy.ops.preferences.addon_enable(module="omnimotion_blender")
    else:
        bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    return next(addon for addon in bpy.context.preferences.addons if addon.module.endswith("omnimotion_blender"))


def ask(armature, **settings):
    armatures.select(armature)
    bpy.context.scene.property_unset("omnimotion")
    for name, value in ({"keep_seed": True, "seed": GIVEN["seed"]} | settings).items():
        setattr(bpy.context.scene.omnimotion, name, value)


def animate():
    """Press the button, with an undo step as from the interface, and give the panel's messages."""
    try:
        bpy.ops.omnimotion.animate("EXEC_DEFAULT", True)
    except RuntimeError:
        if not MODULE.operators.progress.messages:
            raise
    return MODULE.operators.progress.messages


def curves(owner):
    action = owner.animation_data and owner.animation_data.action
    if not action or bpy.app.version < (4, 4):
        return list(action.fcurves) if action else []
    return list(action.layers[0].strips[0].channelbag(owner.animation_data.action_slot).fcurves)


def keys(owner):
    return {
        f"{curve.data_path}[{curve.array_index}]": [[*key.co] for key in curve.keyframe_points]
        for curve in curves(owner)
    }


def played(armature, frames):
    """Each bone's matrices in the world."""
    matrices = {bone.name: [] for bone in armature.pose.bones if not bone.name.startswith(("MCH", "VIS"))}
    for frame in frames:
        bpy.context.scene.frame_set(math.floor(frame), subframe=frame % 1)
        for name, rows in matrices.items():
            rows.append([[*row] for row in armature.matrix_world @ armature.pose.bones[name].matrix])
    return matrices


def everything():
    """What the user has, as far as the add-on could come near it."""
    scene = bpy.context.scene
    kinds = ("objects", "meshes", "armatures", "scenes", "collections", "materials", "shape_keys", "sounds", "actions")
    seen = {kind: sorted(each.name for each in getattr(bpy.data, kind)) for kind in kinds}
    seen["scene"] = [scene.frame_current, scene.frame_start, scene.frame_end, scene.render.fps, bpy.context.mode]
    seen["selection"] = [bpy.context.object.name, *(each.name for each in bpy.context.selected_objects)]
    for each in bpy.data.objects:
        seen[f"object {each.name}"] = [*each.location, *each.rotation_euler, *each.scale, len(each.modifiers)]
        if each.type == "ARMATURE":
            seen[f"bones {each.name}"] = [
                [bone.name, bone.rotation_mode, bone.bone.use_connect, *bone.bone.head_local, len(bone.constraints)]
                for bone in each.pose.bones
            ]
            seen[f"pose {each.name}"] = [
                [*bone.location, *bone.matrix_basis.to_quaternion()] for bone in each.pose.bones
            ]
    for each in [*bpy.data.objects, *bpy.data.shape_keys]:
        seen[f"keys {each.name}"] = keys(each)
    return seen


def undone(name):
    """Animate, undo and redo, and give everything as it is before, after and when undone."""
    bpy.context.view_layer.update()
    bpy.ops.ed.undo_push(message="Before")
    seen = {"before": everything(), "messages": animate(), "after": everything()}
    bpy.ops.ed.undo()
    seen["undone"] = everything()
    bpy.ops.ed.redo()
    return seen, bpy.data.objects[name]


def set_scene(fps, fps_base=1, scale_length=1, frame_start=1):
    scene = bpy.context.scene
    scene.render.fps = fps
    scene.render.fps_base = fps_base
    scene.unit_settings.scale_length = scale_length
    scene.frame_start = frame_start


def mixamo():
    set_scene(24, frame_start=10)
    armature = armatures.mixamo("Hero", GIVEN["hero"])
    armature.location = (3, -2, 0.5)
    armature.rotation_euler.z = math.radians(40)
    hand = armature.pose.bones["mixamorig:LeftHand"]
    hand.scale = (2, 2, 2)
    hand.keyframe_insert("scale", frame=1)
    armature.animation_data.action.name = "Earlier"
    cube = bpy.data.objects["Cube"]
    cube.keyframe_insert("location", frame=1)
    bpy.context.scene.frame_set(17)
    cube.location.x = 5  # It is not keyed, so a change of frame would lose it.
    ask(bpy.data.objects["Hero body"], prompt="a person walks", speech=str(FOLDER / "line.wav"), seconds=2)
    seen, armature = undone("Hero")
    seen["earlier_is_kept"] = bpy.data.actions["Earlier"].use_fake_user
    seen["shapes"] = keys(bpy.data.objects["Hero body"].data.shape_keys)
    return seen | {"bones": played(armature, range(10, 58)), "between": played(armature, numpy.arange(10.5, 57))}


def redone_by_hand():
    """The action is thinned to an animator's few smooth keys, and one bone's bounce."""
    armature = bpy.data.objects["Hero"]
    for curve in curves(armature):
        points = curve.keyframe_points
        for place in reversed([place for place in range(len(points) - 1) if place % 5]):
            points.remove(points[place], fast=True)
        for point in points:
            point.interpolation = "BOUNCE" if "Head" in curve.data_path else "BEZIER"
        curve.update()
    frames = numpy.arange(10, 57.1, 0.5)
    earlier = played(armature, frames)
    ask(armature, mode="REDO", prompt="a person jumps", first_frame=23, last_frame=42)
    seen, armature = undone("Hero")
    return seen | {"earlier": earlier, "bones": played(armature, frames)}


def rooted():
    """A scene in centimetres. The hips are connected to a root, and one arm has an IK constraint."""
    set_scene(30, fps_base=1.001, scale_length=0.01)
    armature = armatures.mixamo("Rooted", GIVEN["rooted"])
    armature.scale = (1, 1, 1)
    rule = armature.pose.bones["mixamorig:LeftForeArm"].constraints.new("IK")
    rule.target = bpy.data.objects["Camera"]
    rule.chain_count = 2
    ask(armature, prompt="a person walks; a person runs", seconds=2, speed=1.5)
    messages = animate()
    rule.enabled = False
    return {"messages": messages, "bones": played(armature, range(1, 61))}


def mirrored():
    """Its origin is at its hips, it stands on a platform, and its face is a rigid piece on the head's bone."""
    set_scene(30)
    armature = armatures.mixamo("Mirrored", GIVEN["hero"])
    body = bpy.data.objects["Mirrored body"]
    lowering = armatures.Matrix.Translation((0, -95, 0))
    armature.data.transform(lowering)
    body.data.transform(lowering, shape_keys=True)
    armature.location.z = 2.95
    armature.scale.x *= -1
    bpy.ops.mesh.primitive_cube_add(size=10)
    face = bpy.context.object
    face.parent = armature
    face.parent_type = "BONE"
    face.parent_bone = "mixamorig:Head"
    for name in ("Basis", "jawOpen"):
        face.shape_key_add(name=name)
    body.data.shape_keys.key_blocks["jawOpen"].driver_add("value")
    ask(armature, prompt="a person walks", speech=str(FOLDER / "line.wav"), seconds=1, speed=1)
    seen = {"messages": animate(), "bones": played(armature, range(1, 31))}
    return seen | {"face": keys(face.data.shape_keys), "body": keys(body.data.shape_keys)}


def rigify():
    set_scene(30)
    for name in ("Hero", "Rooted", "Mirrored"):
        bpy.data.batch_remove([each for each in bpy.data.objects if each.name.startswith(name)])
    armature = armatures.rigify()
    armatures.select(armature)
    bpy.data.objects["rig body"].select_set(True)
    bpy.ops.export_scene.gltf(filepath=str(FOLDER / "rigify.glb"), use_selection=True, export_apply=True)
    armature.pose.bones["chest"].rotation_quaternion = (1, 0.2, 0, 0)
    armature.pose.bones["shin_tweak.L"].location.x = 0.1
    ask(armature, prompt="a person walks", speech=str(FOLDER / "line.wav"), seconds=1.5)
    bpy.ops.object.mode_set(mode="POSE")
    seen, armature = undone("rig")
    bpy.ops.object.mode_set(mode="OBJECT")
    return seen | {"bones": played(armature, range(1, 46))}


def redone_with_ik():
    """An animator's squat, on IK controls that stretch the arms."""
    armature = bpy.data.objects["rig"]
    armature.animation_data.action = None
    for bone in armature.pose.bones:
        bone.matrix_basis = bone.matrix_basis.Identity(4)
        if "IK_FK" in bone:
            bone["IK_FK"] = 0.0
    for frame, drop in ((1, 0.05), (20, 0.3), (40, 0.05)):
        for name in ("torso", "hand_ik.L", "hand_ik.R"):
            bone = armature.pose.bones[name]
            bone.location = bone.bone.matrix_local.to_3x3().inverted() @ armatures.Vector((0, 0, -drop))
            bone.keyframe_insert("location", frame=frame)
    earlier = played(armature, range(1, 41))
    ask(armature, mode="REDO", first_frame=12, last_frame=28)
    return {"messages": animate(), "earlier": earlier, "bones": played(armature, range(1, 41)), "keys": keys(armature)}


def refusals():
    bpy.ops.object.armature_add()
    stick = bpy.context.object
    stick.name = "Stick"
    hero = armatures.mixamo("Plain", GIVEN["hero"])
    cases = {
        "no prompt": (hero, {}, {}),
        "no sound": (hero, {"music": str(FOLDER / "absent.mp3")}, {}),
        "no humanoid": (stick, {"prompt": "walks"}, {}),
        "no action": (hero, {"mode": "REDO"}, {}),
        "no such frames": (bpy.data.objects["rig"], {"mode": "REDO", "first_frame": 90, "last_frame": 99}, {}),
        "no command": (hero, {"prompt": "walks"}, {"program": str(FOLDER / "absent")}),
        "no server": (hero, {"prompt": "walks"}, {"server": GIVEN["closed_address"]}),
    }
    seen = {}
    for case, (armature, settings, preferences) in cases.items():
        ask(armature, **settings)
        for name, value in preferences.items():
            setattr(ADDON.preferences, name, value)
        before = everything()
        seen[case] = {"messages": animate(), "unchanged": everything() == before}
        for name in preferences:
            ADDON.preferences.property_unset(name)
    return seen


def cancelled():
    """Step through a job as the interface's timer does, while its command runs, and then stop it."""
    ask(bpy.data.objects["Plain"], prompt="a person walks", seconds=600)
    before = everything()
    order = MODULE.settings.order_of(bpy.context.scene, bpy.context.object)
    steps = MODULE.operators.progress.steps = MODULE.job.Job(order, MODULE.settings.command_of(bpy.context)).steps()
    while not next(steps).startswith("Generating"):
        pass
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    seen = {"running": children.read_text().split(), "can_start_another": bpy.ops.omnimotion.animate.poll()}
    bpy.ops.omnimotion.cancel()
    seen["left_running"] = children.read_text().split()
    return seen | {"unchanged": everything() == before, "files": [*map(str, Path(tempfile.gettempdir()).iterdir())]}


if __name__ == "__main__":
    ADDON = install()
    MODULE = sys.modules[ADDON.module]
    tempfile.tempdir = tempfile.mkdtemp(dir=FOLDER)
    results = {}
    for scenario in (mixamo, redone_by_hand, rooted, mirrored, rigify, redone_with_ik, refusals, cancelled):
        try:
            results[scenario.__name__] = scenario()
        except Exception:
            results[scenario.__name__] = {"failure": traceback.format_exc()}
    (FOLDER / "seen.json").write_text(json.dumps(results))
