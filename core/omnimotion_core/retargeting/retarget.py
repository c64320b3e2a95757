"""Put another skeleton's motion on ours."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_core.motion import feet, kinematics
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.skeleton import (
    JOINT,
    JOINT_COUNT,
    LIMB_BONES,
    NAMES,
    OFFSETS,
    PARENTS,
    RELAXED,
    REST,
    SIDES,
    both,
)
from omnimotion_core.retargeting.animation import Animation
from omnimotion_core.retargeting.joint_finder import find_joints
from omnimotion_core.retargeting.rest_pose import leg_length, standardise

_COLLAR_SHARE = 0.27
"""How much of the arm's swing a collar takes on, where the source's never moves."""
_SPINE = [JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3", "neck", "head")]


def retarget(animation: Animation) -> Motion:
    """Give our skeleton the source's limb directions, at our size, Y up and standing on the floor."""
    native = _as_native(animation)
    if native is not None:
        return feet.with_contacts(native)
    found = {JOINT[name]: joint for name, joint in find_joints(animation.skeleton).items()}
    animation = standardise(animation, found)
    ours, theirs = list(found), list(found.values())
    rest = np.zeros((JOINT_COUNT, 3), np.float32)
    rest[ours] = animation.skeleton.rest_positions[theirs]
    scale = leg_length(REST) / leg_length(rest)

    world = quat.identity(len(animation.world_rotations), JOINT_COUNT)
    world[:, ours] = quat.multiply(animation.world_rotations[:, theirs], _alignments(rest * scale, set(found))[ours])
    _fill_in(world, set(found))
    hips = animation.world_positions[:, [found[hip] for hip in both("hip")]].mean(1)
    root = hips * scale - quat.rotate(world[:, 0], OFFSETS[both("hip")].mean(0))
    motion = Motion.of(quat.unit(kinematics.to_local(world)), root, animation.fps)
    return feet.with_contacts(feet.grounded(replace(motion, captured=np.isin(np.arange(JOINT_COUNT), ours))))


def _as_native(animation: Animation) -> Motion | None:
    """The motion unchanged, if the skeleton is our own in some unit."""
    names = animation.skeleton.names
    if not set(NAMES) <= set(names):
        return None
    order = [names.index(name) for name in NAMES]
    rest = animation.skeleton.rest_positions[order]
    scale = leg_length(REST) / max(leg_length(rest), 1e-9)
    if np.abs((rest - rest[0]) * scale - (REST - REST[0])).max() > 1e-3:
        return None
    local = kinematics.to_local(animation.world_rotations[:, order])
    return Motion.of(local, animation.world_positions[:, order[0]] * scale, animation.fps)


def _alignments(rest: ndarray, found: set[int]) -> ndarray:
    """The world rotations that put our skeleton in the source's rest pose: (55, 4)."""
    aligned = quat.identity(JOINT_COUNT)
    for side, outwards in zip(SIDES, (quat.X, -quat.X), strict=True):
        shoulder, elbow, wrist, hip, knee, ankle = (
            JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        )
        # Each bone goes on from the one above it, so an arm that hangs at rest does not come out twisted.
        swing = quat.IDENTITY
        for joint in (shoulder, elbow):
            bone = rest[LIMB_BONES[joint]] - rest[joint]
            swing = quat.multiply(quat.between(quat.rotate(swing, outwards), bone), swing)
            aligned[joint] = quat.multiply(swing, quat.between(OFFSETS[LIMB_BONES[joint]], outwards))
        aligned[wrist] = swing
        # Our hips are narrower than most, so the legs open a little to keep the feet from crossing.
        opening = np.clip(np.subtract(*(rest - REST)[both("hip"), 0]) / 2 / leg_length(REST), 0, 0.04)
        for joint in (hip, knee):
            bone = quat.unit(rest[LIMB_BONES[joint]] - rest[joint]) + outwards * opening
            aligned[joint] = quat.between(OFFSETS[LIMB_BONES[joint]], bone)
        leg = rest[ankle] - rest[hip]
        aligned[[ankle, JOINT[f"{side}_foot"]]] = quat.between(-quat.Y, leg * [1, 1, 0])
    for joint in sorted(found):
        if joint > JOINT["right_eye_smplhf"]:
            aligned[joint] = aligned[PARENTS[joint]]
            if joint + 1 in found and PARENTS[joint + 1] == joint:
                straighten = quat.between(
                    quat.rotate(aligned[joint], OFFSETS[joint + 1]), rest[joint + 1] - rest[joint]
                )
                aligned[joint] = quat.multiply(straighten, aligned[joint])
    return aligned


def _fill_in(world: ndarray, found: set[int]) -> None:
    """Pose, in place, the joints that the source lacks."""
    for place, joint in enumerate(_SPINE):
        if joint not in found:
            above = next(index for index in range(place, len(_SPINE)) if _SPINE[index] in found)
            world[:, joint] = quat.slerp(world[:, _SPINE[place - 1]], world[:, _SPINE[above]], 1 / (above - place + 1))
    chest = world[:, JOINT["spine3"]]
    for collar, shoulder in zip(both("collar"), both("shoulder"), strict=True):
        if collar not in found or np.abs(quat.dot(world[:, collar], chest)).min() > 1 - 1e-6:
            bone = OFFSETS[LIMB_BONES[shoulder]]
            arm = quat.rotate(quat.multiply(quat.inverse(chest), world[:, shoulder]), bone)
            follow = quat.between(bone, quat.unit(bone) + _COLLAR_SHARE * quat.unit(arm))
            world[:, collar] = quat.multiply(chest, follow)
    for joint in sorted(set(range(JOINT_COUNT)) - found - {*_SPINE, *both("collar")}):
        world[:, joint] = quat.multiply(world[:, PARENTS[joint]], RELAXED[joint])
