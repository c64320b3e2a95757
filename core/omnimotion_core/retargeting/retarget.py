"""Put another skeleton's motion on ours."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion import feet, kinematics
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.skeleton import (
    BODY_JOINT_COUNT,
    JOINT,
    JOINT_COUNT,
    LIMB_BONES,
    NAMES,
    OFFSETS,
    PARENTS,
    RELAXED,
    REST,
    both,
)
from omnimotion_core.retargeting import alignment, inferred_pose, rest_pose
from omnimotion_core.retargeting.animation import Animation, Poses, Recording, leg_length, similarity
from omnimotion_core.retargeting.hints import Hints
from omnimotion_core.retargeting.joint_finder import find_joints
from omnimotion_core.retargeting.rest_pose import Calibration
from omnimotion_core.retargeting.up_axis import up_axis

_COLLAR_SHARE = 0.27
"""How much of the arm's swing a collar takes on, where the source's never moves."""
_SPINE = [JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3", "neck", "head")]
_STARTS, _ENDS = list(LIMB_BONES), list(LIMB_BONES.values())
_SAMPLED_FRAMES = 400


def retarget(animation: Animation, hints: Hints) -> Recording:
    """Give our skeleton the source's limb directions, at our size, Y up and standing on the floor."""
    if not hints.joints and hints.up in (None, "y") and (native := _as_native(animation)):
        return native
    every = -(-len(animation.poses.positions) // _SAMPLED_FRAMES)
    named = find_joints(animation.skeleton, animation.poses.positions[:: 8 * every], hints.joints)
    found = {JOINT[name]: joint for name, joint in named.items()}
    poses, rest = animation.poses.in_our_order(found), animation.skeleton.rest.in_our_order(found)
    _check_human(poses.positions[::every])
    flip = np.array([-1 if left_handed(poses.positions[::every], set(found)) else 1, 1, 1], np.float32)
    if flip[0] < 0:
        poses, rest = poses.mirrored(), rest.mirrored()
    calibration = rest_pose.calibrate(rest)
    if added := rest_pose.added_frames(poses, animation.fps):
        calibration, poses = calibration or rest_pose.calibrate(poses[:1]), poses[added:]
    up = hints.up_axis
    if up is None:
        declared = animation.up if animation.up is not None else calibration.up if calibration else None
        up = up_axis(
            poses.positions[::every], quat.Y if declared is None else declared, trusted=calibration is not None
        )
    calibration = calibration or inferred_pose.infer(poses[::every], set(found), up)

    scale, upright = leg_length(REST) / leg_length(poses.positions[::every]), quat.between(up, quat.Y)
    world = _posed(poses, calibration, set(found), upright)
    hips = quat.rotate(upright, poses.positions[:, both("hip")].mean(1))
    root = hips * scale - quat.rotate(world[:, 0], OFFSETS[both("hip")].mean(0))
    motion = Motion.of(quat.unit(kinematics.to_local(world)), root, animation.fps)
    motion = replace(motion, captured=np.isin(np.arange(JOINT_COUNT), list(found)))
    return on_the_floor(motion, similarity(upright, scale) * [*flip, 1])


def stood_up(motion: Motion, hints: Hints) -> Recording:
    """Turn a motion that is already on our skeleton until Y is up, and put it on the floor."""
    up = hints.up_axis
    if up is None:
        up = up_axis(
            motion[:: -(-motion.frames // _SAMPLED_FRAMES)].world_pose(BODY_JOINT_COUNT)[1], quat.Y, trusted=False
        )
    turn, rotations = quat.between(up, quat.Y), motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    return on_the_floor(motion.posed(rotations, quat.rotate(turn, motion.root_position)), similarity(turn))


def on_the_floor(motion: Motion, from_file: ndarray) -> Recording:
    grounded = feet.grounded(motion)
    moved = similarity(quat.IDENTITY, shift=grounded.root_position[0] - motion.root_position[0])
    return Recording(feet.with_contacts(grounded), moved @ from_file)


def _as_native(animation: Animation) -> Recording | None:
    """The motion unchanged, if it is on our own skeleton, in some unit, and in our space."""
    skeleton = animation.skeleton
    if not set(NAMES) <= set(skeleton.names):
        return None
    order = [skeleton.names.index(name) for name in NAMES]
    rest, positions = skeleton.rest.positions[0, order], animation.poses.positions[:, order]
    scale = leg_length(REST) / max(leg_length(rest), 1e-9)
    if not np.abs((rest - rest[0]) * scale - (REST - REST[0])).max() < 1e-3:
        return None
    if positions[..., 1].min(1).max() * scale < -0.3 or up_axis(positions, quat.Y, trusted=True)[1] < 1:
        return None
    world = quat.multiply(animation.poses.rotations[:, order], quat.inverse(skeleton.rest.rotations[:, order]))
    motion = Motion.of(kinematics.to_local(world), positions[:, 0] * scale, animation.fps)
    return Recording(feet.with_contacts(motion), similarity(quat.IDENTITY, scale))


def _check_human(positions: ndarray) -> None:
    bones = np.median(quat.length(positions[:, _ENDS] - positions[:, _STARTS]), 0)
    if not bones.min() > 0.02 * bones.max():
        raise OmniMotionError(
            f"not a humanoid skeleton: the bone below its {NAMES[_STARTS[bones.argmin()]]} has no length"
        )
    hips, shoulders = (positions[:, both(name)].mean(1) for name in ("hip", "shoulder"))
    trunk = quat.unit(shoulders - hips)
    legs = quat.unit(positions[:, both("ankle")].mean(1) - hips)
    arms = quat.unit(positions[:, both("wrist")].mean(1) - shoulders)
    on_all_fours = (np.abs(quat.dot(trunk, legs)) < 0.75) & (quat.dot(arms, legs) > 0.4)
    # A person's back is about two thirds as long as their legs, even when they crawl.
    if on_all_fours.mean() > 0.8 and np.median(quat.length(shoulders - hips)) > 0.85 * leg_length(positions):
        raise OmniMotionError("not a humanoid: it goes on four legs, and its back is as long as they are")


def left_handed(positions: ndarray, found: set[int]) -> bool:
    """In a mirrored space, as Unity's is, the joints named left and right make the knees and toes point backwards."""
    hips, knees, ankles = (positions[:, both(name)] for name in ("hip", "knee", "ankle"))
    left = quat.unit(hips[:, :1] - hips[:, 1:])
    bend = quat.dot(quat.cross(quat.unit(knees - hips), quat.unit(ankles - knees)), left).mean()
    if not set(both("foot")) <= found:
        return bool(bend < -0.25)
    toes = quat.dot(quat.cross(quat.unit(positions[:, both("foot")] - ankles), quat.unit(ankles - knees)), left).mean()
    return bool(toes < -0.3 and bend < 0.05)


def _posed(poses: Poses, calibration: Calibration, found: set[int], upright: ndarray) -> ndarray:
    """Our joints' world rotations: (frames, 55, 4)."""
    ours = sorted(found)
    rest = calibration.rest * leg_length(REST) / leg_length(calibration.rest)
    world = quat.identity(len(poses.rotations), JOINT_COUNT)
    world[:, ours] = quat.multiply(poses.rotations[:, ours], calibration.axes[ours])
    # Helper joints and sliding joints move a limb's end without turning its start.
    bones = quat.rotate(world[:, _STARTS], rest[_ENDS] - rest[_STARTS])
    aim = quat.between(bones, poses.positions[:, _ENDS] - poses.positions[:, _STARTS])
    world[:, _STARTS] = quat.multiply(aim, world[:, _STARTS])
    world[:, ours] = quat.multiply(upright, quat.multiply(world[:, ours], alignment.to_rest_pose(rest, found)[ours]))
    alignment.untwist(world, found, sure=calibration.up is not None)
    fill_in(world, found)
    return world


def fill_in(world: ndarray, found: set[int]) -> None:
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
