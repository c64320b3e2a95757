"""Write VRM Animation 1.0: a clip on a bare humanoid in a T-pose, which VRM tools play on any avatar."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import face_rigs, face_shapes, vrm_bones
from omnimotion_characters.formats.glb import Channels, playable
from omnimotion_characters.formats.glb_binary import Glb
from omnimotion_characters.formats.rigs import Rig
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.bones import EYES, JAW
from omnimotion_motion.face.shapes import SHAPE
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import (
    JOINT_COUNT,
    LIMB_BONES,
    NAMES,
    OFFSETS,
    PARENTS,
    PARTS,
    REST,
    both,
    nearest_among,
)

_EXTENSION = "VRMC_vrm_animation"
_PRESETS = ("aa", "ih", "ou", "ee", "oh", "blink", "blinkLeft", "blinkRight", "happy", "angry", "sad", "surprised")


def write(motion: Motion, name: str, rig: Rig | None, path: Path) -> None:
    """With a VRM as the rig, the clip has that avatar's proportions, and its feet are planted at them."""
    # An avatar that is not known is taken to open its mouth by its expressions, as nearly all do.
    posed = face_rigs.at_rest(motion, rig.joints_done_by_shapes if rig else [JAW])
    rest, turns, hips = _on_avatar(posed, rig) if rig else _on_our_body(posed)
    joints = list(range(JOINT_COUNT))
    if rig:
        # Players drive only the bones that the avatar's own map lists.
        listed = set(rig.graph.roles.values()) or set(rig.humanoid.found.values())
        joints = sorted(joint for joint, node in rig.humanoid.found.items() if node in listed or not joint)
    parents = [-1, *(joints.index(nearest_among(PARENTS[joint], set(joints))) for joint in joints[1:])]
    rotations = playable(kinematics.to_local(turns[:, joints], tuple(parents)))
    bone_names = vrm_bones.names_for([NAMES[joint] for joint in joints])

    glb = Glb()
    channels = Channels(glb, motion.frames, motion.fps)
    channels.add(0, "translation", hips)
    bones = {}
    for node, (joint, parent) in enumerate(zip(joints, parents, strict=True)):
        offset = rest[joint] - (rest[joints[parent]] if node else 0)
        bone = bone_names[NAMES[joint]]
        glb.append("nodes", {"name": bone, "translation": offset.tolist()})
        if node:
            glb.document["nodes"][parent].setdefault("children", []).append(node)
        # The format forbids keys on the eyes, which follow a point of gaze instead.
        if joint not in both("eye_smplhf"):
            bones[bone] = {"node": node}
            channels.add(node, "rotation", rotations[:, node])
    extension: dict[str, Any] = {"specVersion": "1.0", "humanoid": {"humanBones": bones}}
    roots = [0]
    for expression, weights in _expressions(motion, rig).items():
        roots.append(glb.append("nodes", {"name": expression}))
        kind = "preset" if expression in _PRESETS else "custom"
        extension.setdefault("expressions", {}).setdefault(kind, {})[expression] = {"node": roots[-1]}
        channels.add(roots[-1], "translation", weights[:, None] * quat.X)
    if motion.local_rotations[:, EYES, :3].any():
        roots.append(glb.append("nodes", {"name": "lookAt"}))
        extension["lookAt"] = {"node": roots[-1]}
        channels.add(roots[-1], "rotation", playable(playable(motion.local_rotations[:, EYES]).sum(1)))
    glb.append("scenes", {"nodes": roots})
    glb.append("animations", channels.animation(name))
    glb.document |= {"extensionsUsed": [_EXTENSION], "extensions": {_EXTENSION: extension}}
    glb.write(path)


def _expressions(motion: Motion, rig: Rig | None) -> dict[str, ndarray]:
    """The (frames,) weights of those that move: VRM's presets, or ARKit's shapes if the avatar has those."""
    own = face_rigs.expression_names(rig.graph) if rig else []
    names = [*_PRESETS, *(name for name in own if face_shapes.meaning(name) in SHAPE)]
    curves = face_shapes.curves(motion.shown_face(), names)
    return {names[place]: weights for place, weights in curves.items() if weights.any()}


def _on_avatar(motion: Motion, rig: Rig) -> tuple[ndarray, ndarray, ndarray]:
    """The (55, 3) T-pose facing +Z, the (frames, 55, 4) world rotations from it, and the (frames, 3) hips."""
    humanoid = rig.humanoid
    to_ours = quat.inverse(humanoid.to_scene)
    # A VRM's T-pose is that of its nodes, which need not be quite the pose that its skin was bound in.
    rest = rig.graph.world(rig.graph.defaults[None], {}).in_our_order(humanoid.found)
    poses = humanoid.pose(motion)
    in_scene = quat.multiply(poses.rotations, quat.inverse(rest.rotations))
    turns = quat.multiply(quat.multiply(to_ours, in_scene), humanoid.to_scene)
    return quat.rotate(to_ours, rest.positions[0]), turns, quat.rotate(to_ours, poses.positions[:, 0])


def _on_our_body(motion: Motion) -> tuple[ndarray, ndarray, ndarray]:
    """Our rest pose has slightly bent limbs and drooping fingers, which a VRM's T-pose does not."""
    straightening = quat.identity(JOINT_COUNT)
    for joint, name in enumerate(NAMES):
        outwards = np.sign(REST[joint, 0]) * quat.X
        if joint in LIMB_BONES:
            along = outwards if joint in both("shoulder") + both("elbow") else -quat.Y
            straightening[joint] = quat.between(OFFSETS[LIMB_BONES[joint]], along)
        elif joint in PARTS["left_hand"] + PARTS["right_hand"] and "thumb" not in name:
            is_last = name.endswith("3")
            straightening[joint] = straightening[joint - 1] if is_last else quat.between(OFFSETS[joint + 1], outwards)
    rest = kinematics.positions(straightening[None], REST[:1])[0]
    rest[:, 1] += (REST - rest)[both("ankle"), 1].mean()
    turns = quat.multiply(kinematics.to_world(motion.local_rotations), quat.inverse(straightening))
    return rest, turns, motion.root_position
