"""Put another skeleton's motion on ours."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import alignment, anatomy, fitting, inferred_pose, rest_pose, support
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton, leg_length, similarity
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.joint_finder import find_joints
from omnimotion_characters.retargeting.joint_orders import Points
from omnimotion_characters.retargeting.missing_joints import fill_in
from omnimotion_characters.retargeting.placing import SAMPLED_FRAMES, is_centred, on_the_floor, sampled
from omnimotion_characters.retargeting.rest_pose import Calibration
from omnimotion_characters.retargeting.up_axis import up_axis
from omnimotion_motion import feet, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, LIMB_BONES, NAMES, OFFSETS, REST, both
from omnimotion_motion.timing import FPS

_STARTS, _ENDS = list(LIMB_BONES), list(LIMB_BONES.values())
_SQUARE_ENOUGH = 0.8
_UNTURNED_COSINE = np.cos(np.radians(0.5) / 2)
_STRETCHY = 0.05
"""Markers make a leg's length wander by less than this share."""
_FLOATING_METRES = 0.08
_LONGEST_LEAP_SECONDS = 1


def retarget(animation: Animation, hints: Hints) -> Recording:
    """Give our skeleton the source's limb directions, at our size, Y up and standing on the floor."""
    if not hints.joints and hints.up in (None, "y") and (native := _as_native(animation)):
        return native
    every = -(-len(animation.poses.positions) // SAMPLED_FRAMES)
    found = driving_joints(animation, hints)
    poses = animation.poses.in_our_order(found)
    rest = animation.skeleton.rest.in_our_order(found)
    flip = np.array([-1 if anatomy.left_handed(poses.positions[::every], set(found)) else 1, 1, 1], np.float32)
    if flip[0] < 0:
        poses, rest = poses.mirrored(), rest.mirrored()
    calibration = rest_pose.calibrate(rest)
    anatomy.check_human(poses.positions[::every], stands_at_rest=calibration is not None)
    if added := rest_pose.added_frames(poses, animation.fps):
        calibration = calibration or rest_pose.calibrate(poses[:1])
        poses = poses[added:]
    up = hints.up_axis
    if up is None:
        declared = animation.up if animation.up is not None else calibration.up if calibration else None
        up = up_axis(
            poses.positions[::every], quat.Y if declared is None else declared, trusted=calibration is not None
        )
    calibration = calibration or inferred_pose.infer(poses[::every], set(found), up)

    scale = leg_length(REST) / leg_length(poses.positions[::every])
    upright = quat.between(up, quat.Y)
    world = _posed(poses, calibration, set(found), upright)
    if anatomy.squareness(world[::every], quat.rotate(upright, poses.positions[::every])) < _SQUARE_ENOUGH:
        # Rotations that were solved from positions alone can twist any way, so only the positions are believed.
        known = hints.model_copy(update={"up": tuple(up.tolist()), "fps": animation.fps})
        fitted = fitting.fit(Points(poses.positions, set(found)), known)
        return replace(fitted, from_file=fitted.from_file * [*flip, 1], first_frame=added)
    hips = quat.rotate(upright, poses.positions[:, both("hip")].mean(1))
    root = hips * scale - quat.rotate(world[:, 0], OFFSETS[both("hip")].mean(0))
    root -= _rise_from_stretch(poses.positions, world, root, scale * up, animation.fps)
    motion = Motion.of(quat.unit(kinematics.to_local(world)), root, animation.fps)
    motion = replace(motion, captured=np.isin(np.arange(JOINT_COUNT), list(found)))
    if is_centred(poses.positions) and not np.ptp(poses.positions[:, 0], axis=0).any():
        # A skeleton whose root has no channels of position is often a game's cycle, so it stays in place.
        motion = support.resting(motion)
    return replace(on_the_floor(motion, similarity(upright, scale) * [*flip, 1]), first_frame=added)


def _rise_from_stretch(positions: ndarray, world: ndarray, root: ndarray, height_axis: ndarray, fps: float) -> ndarray:
    """(frames, 3): how far our lower foot is above that of a source whose legs stretch, as ours cannot."""
    legs = quat.length(np.diff(positions[:, [both("hip"), both("knee"), both("ankle")]], axis=1)).sum(1)
    if np.ptp(np.percentile(legs, [5, 95], axis=0), axis=0).max() < _STRETCHY * np.median(legs):
        return np.zeros_like(root)
    ours = kinematics.positions(world[:, :BODY_JOINT_COUNT], root)[:, both("ankle"), 1]
    rise = ours.min(1) - (positions[:, both("ankle")] @ height_axis).min(1)
    return signals.smooth(rise, fps / FPS)[:, None].astype(root.dtype) * quat.Y


def driving_joints(animation: Animation, hints: Hints) -> dict[int, int]:
    """Our joints, each with the source's that moves as it does."""
    skeleton = animation.skeleton
    poses = animation.poses[sampled(len(animation.poses.positions))]
    named = find_joints(skeleton, poses.positions[::8], hints.joints)
    for name in ("left_wrist", "right_wrist"):
        # Some rigs have a wrist that never turns, just above the hand that does.
        below = skeleton.children[named[name]]
        if name not in hints.joints and name not in skeleton.roles and len(below) == 1:
            stays, turns = _is_at_rest(skeleton, poses, named[name]), not _is_at_rest(skeleton, poses, below[0])
            named[name] = below[0] if stays and turns and below[0] not in named.values() else named[name]
    return {JOINT[name]: joint for name, joint in named.items()}


def _is_at_rest(skeleton: Skeleton, poses: Poses, joint: int) -> bool:
    """Throughout, the joint is turned from its parent as it is in the rest pose."""
    parent = skeleton.parents[joint]
    posed, rest = (
        quat.multiply(quat.inverse(rotations[:, parent]), rotations[:, joint])
        for rotations in (poses.rotations, skeleton.rest.rotations)
    )
    return bool(np.abs(quat.dot(posed, rest)).min() > _UNTURNED_COSINE)


def _as_native(animation: Animation) -> Recording | None:
    """The motion unchanged, if it is on our own skeleton, in some unit, and in our space."""
    skeleton = animation.skeleton
    if not set(NAMES) <= set(skeleton.names):
        return None
    order = [skeleton.names.index(name) for name in NAMES]
    rest = skeleton.rest.positions[0, order]
    positions = animation.poses.positions[:, order]
    scale = leg_length(REST) / max(leg_length(rest), 1e-9)
    if not np.abs((rest - rest[0]) * scale - (REST - REST[0])).max() < 1e-3:
        return None
    if positions[..., 1].min(1).max() * scale < -0.3 or up_axis(positions, quat.Y, trusted=True)[1] < 1:
        return None
    unrest = quat.inverse(skeleton.rest.rotations[:, order]).astype(animation.poses.rotations.dtype)
    world = quat.multiply(animation.poses.rotations[:, order], unrest)
    motion = Motion.of(kinematics.to_local(world), positions[:, 0] * scale, animation.fps)
    if _floats(motion):
        return on_the_floor(motion, similarity(quat.IDENTITY, scale))
    return Recording(feet.with_contacts(motion), similarity(quat.IDENTITY, scale))


def _floats(motion: Motion) -> bool:
    """It never comes near the floor, and keeps to one level above it for longer than a leap could."""
    lowest = motion.world_pose(BODY_JOINT_COUNT)[1][..., 1].min(1)
    resting_frames = np.sum(lowest < lowest.min() + _FLOATING_METRES / 2)
    return bool(
        lowest.min() > _FLOATING_METRES
        and resting_frames > min(_LONGEST_LEAP_SECONDS * motion.fps, max(motion.frames / 2, motion.fps / 3))
    )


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
