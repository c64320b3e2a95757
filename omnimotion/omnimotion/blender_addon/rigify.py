"""A generated Rigify rig: its deform bones as one tree, and the FK control that moves each of them."""

import re

import bpy

from .skeleton import Node, Skeleton, top_down

_DEFORM, _ORIGINAL = "DEF-", "ORG-"
_MACHINERY = (_DEFORM, _ORIGINAL, "MCH-", "VIS_")
_SUFFIXES = re.compile(r"([._-][LR])?(\.\d+)?$")
"""Rigify puts ``_fk`` before a name's side and number."""
_RESTING = re.compile(r"tweak|^(hips|chest)$|^palm\.|\d_master\.")
_SETTINGS = ("neck_follow", "head_follow", "eyes_follow", "torso_parent", "FK_limb_follow")
_FACE = "ORG-face"
_FACE_JOINTS = (
    ("jaw", "jaw_master", "jaw_master"),
    ("eye.L", "MCH-eye.L", "eye.L"),
    ("eye.R", "MCH-eye.R", "eye.R"),
)
"""A name that OmniMotion knows, the bone that turns there, and its control. An eye's control is what it looks at."""


def is_rigify(armature: bpy.types.Object) -> bool:
    """One that has been through a file has lost its constraints, and is a plain armature."""
    bones = armature.pose.bones
    is_constrained = any(bone.constraints for bone in bones if bone.name.startswith(_DEFORM))
    return is_constrained and "rig_id" in armature.data and "root" in bones and "torso" in bones


def skeleton_of(armature: bpy.types.Object) -> Skeleton:
    bones = armature.data.bones
    deforming = [bone for bone in bones if bone.name.startswith(_DEFORM)]
    body = [bone for bone in deforming if not _hangs_from(bone, _FACE)]
    parents = {bone.name: _anatomical_parent(bone, bones) for bone in deforming}
    controls = _controls(body, bones)
    nodes = [Node("root", -1, bones["root"].matrix_local.copy(), "root", "root", ("root",))]
    carriers = {"root": 0}

    def add_children(parent: str) -> None:
        for bone in (bone for bone in body if parents[bone.name] == parent):
            own = controls.get(bone.name, ())
            source = _source(bone, own[0], armature) if own else None
            carriers[bone.name] = len(nodes)
            nodes.append(Node(bone.name, carriers[parent], bone.matrix_local.copy(), bone.name, source, own))
            add_children(bone.name)

    add_children("root")
    if _FACE in bones:
        head = carriers.get(_anatomical_parent(bones[_FACE], bones), 0)
        face = [bone for bone in bones if _hangs_from(bone, _FACE)]
        carriers |= {bone.name: head for bone in face}
        for name, turning, control in _FACE_JOINTS:
            if turning in bones and control in bones:
                carriers |= {bone.name: len(nodes) for bone in face if _hangs_from(bone, turning)}
                nodes.append(Node(name, head, bones[turning].matrix_local.copy(), turning, turning, (control,)))
    # A prop may hang from any bone, such as a hand's control.
    for bone in top_down(bones):
        carriers.setdefault(
            bone.name, carriers.get(_deforming_twin(bone), carriers[(bone.parent or bones["root"]).name])
        )
    handles = [bone for bone in armature.pose.bones if not bone.name.startswith(_MACHINERY)]
    return Skeleton(
        nodes=nodes,
        carriers=carriers,
        switches={_path(bone, "IK_FK"): _limb(bone.name, bones) for bone in handles if "IK_FK" in bone},
        resting=tuple(bone.name for bone in handles if _RESTING.search(bone.name)),
        settings=tuple(_path(bone, name) for bone in handles for name in _SETTINGS if name in bone),
    )


def _hangs_from(bone: bpy.types.Bone, name: str) -> bool:
    return any(above.name == name for above in bone.parent_recursive)


def _deforming_twin(bone: bpy.types.Bone) -> str:
    return str(bone.name.replace(_ORIGINAL, _DEFORM, 1))


def _anatomical_parent(bone: bpy.types.Bone, bones: bpy.types.ArmatureBones) -> str:
    """Most deform bones hang from the machinery, below the original of the bone that the metarig had above them."""
    above = (_deforming_twin(ancestor) for ancestor in bone.parent_recursive)
    return next((name for name in above if name.startswith(_DEFORM) and name in bones and name != bone.name), "root")


def _controls(body: list[bpy.types.Bone], bones: bpy.types.ArmatureBones) -> dict[str, tuple[str, ...]]:
    """By deform bone. The later segments of a limb have none."""
    controls: dict[str, tuple[str, ...]] = {}
    for bone in body:
        name = bone.name.removeprefix(_DEFORM)
        candidates = [each for each in (_SUFFIXES.sub(r"_fk\g<0>", name, count=1), name) if each in bones]
        if candidates and _ORIGINAL + name in bones:
            controls[bone.name] = (candidates[0],)
    for control in ("neck", "head"):
        if control in bones:
            nearest = min(body, key=lambda bone: (bone.head_local - bones[control].head_local).length)
            controls[nearest.name] = (control,)
    # The spine's controls hang both ways from its pivot, so the torso moves as the bone just below that does.
    for name, (control, *_) in controls.items():
        above = (bone.name for bone in bones[control].parent_recursive if not bone.name.startswith(_MACHINERY))
        if next(above, None) == "torso":
            controls[name] = (control, "torso")
            break
    return controls


def _source(bone: bpy.types.Bone, control: str, armature: bpy.types.Object) -> str:
    """A limb's original bone follows IK as well as FK. Unlike its deform bone, it has the roll and lacks the tweaks."""
    original = armature.pose.bones.get(_ORIGINAL + bone.name.removeprefix(_DEFORM))
    constraints = original.constraints if original else ()
    is_copy = any(each.type == "COPY_TRANSFORMS" and each.subtarget == control for each in constraints)
    return str(original.name) if is_copy else control


def _limb(switch: str, bones: bpy.types.ArmatureBones) -> tuple[str, ...]:
    socket = bones.get(f"MCH-{switch}")
    return tuple(bone.name for bone in (socket.children_recursive if socket else ()))


def _path(bone: bpy.types.PoseBone, name: str) -> str:
    return f'{bone.path_from_id()}["{name}"]'
