"""Fit our skeleton to bare joint positions, by inverse kinematics in closed form."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.alignment import HINGES
from omnimotion_characters.retargeting.anatomy import left_handed
from omnimotion_characters.retargeting.animation import Recording, leg_length, similarity
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.joint_orders import LANDMARK_AXES, Points
from omnimotion_characters.retargeting.missing_joints import fill_in
from omnimotion_characters.retargeting.placing import is_centred, on_the_floor, sampled
from omnimotion_characters.retargeting.tilt import up_direction, upright
from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import FINGERS, JOINT, JOINT_COUNT, LIMB_BONES, OFFSETS, PARENTS, REST, SIDES, both
from omnimotion_motion.timing import FPS

_HIPS, _SHOULDERS = both("hip"), both("shoulder")
_SMPL_NECK = np.array([0, 0.089, 0.05])
_LONGEST_SMPL_NECK = 0.13
"""In metres. SMPL's is 0.10, and SMPL-X's 0.16."""
_LIFTED_METRES = 0.15
"""A foot this far above the other hangs from its shin."""
_ROLL_SMOOTHING_SECONDS = 0.04
_PULL_TO_NO_ROLL = 0.08
"""As much as a bend of 25 degrees counts for."""
_SPINE1, _CHEST, _NECK, _HEAD = (JOINT[name] for name in ("spine1", "spine3", "neck", "head"))


def fit(points: Points, hints: Hints) -> Recording:
    """Pose our skeleton so that its bones point as those between the positions do."""
    positions, known, like_smpl = points.positions, points.known, points.like_smpl
    fps = hints.fps or FPS
    flip = np.array([-1 if left_handed(positions, known) else 1, 1, 1])
    centred = is_centred(positions)
    up = hints.up_axis
    if up is None:
        up = up_direction(positions[sampled(len(positions))] * flip, centred=centred)
    from_file = similarity(upright(up), leg_length(REST) / leg_length(positions)) * [*flip, 1]
    at = positions @ from_file[:3, :3].T
    world = quat.identity(len(at), JOINT_COUNT)
    posed = {0, _CHEST, _HEAD}

    def turned(line: list[int], start: list[int], end: list[int]) -> ndarray:
        """The rotation that takes the line between two joints, and a direction across it, from rest to each frame."""
        frames = [
            quat.frame(pose[:, line[0]] - pose[:, line[1]], pose[:, end].mean(1) - pose[:, start].mean(1))
            for pose in (at, REST[None])
        ]
        return quat.multiply(frames[0], quat.inverse(frames[1]))

    def aim(joint: int, end: int, start: ndarray, bone: ndarray | None = None) -> None:
        """Swing a bone from a rotation until it points at its end."""
        bone = REST[end] - REST[joint] if bone is None else bone
        world[:, joint] = quat.multiply(quat.between(quat.rotate(start, bone), at[:, end] - at[:, joint]), start)
        posed.add(joint)

    world[:, 0] = turned(_HIPS, _HIPS, [_SPINE1] if like_smpl else _SHOULDERS)
    world[:, _CHEST] = turned(both("collar"), [_CHEST], [_NECK]) if like_smpl else turned(_SHOULDERS, _HIPS, _SHOULDERS)
    world[:, _HEAD] = world[:, _CHEST]
    if like_smpl:
        # The older SMPL has its head joint lower and further forward than SMPL-X has.
        older = np.median(quat.length(at[:, _HEAD] - at[:, _NECK])) < _LONGEST_SMPL_NECK
        aim(_NECK, _HEAD, world[:, _CHEST], _SMPL_NECK if older else None)
        world[:, _HEAD] = world[:, _NECK]
        for collar, shoulder in zip(both("collar"), _SHOULDERS, strict=True):
            aim(collar, shoulder, world[:, _CHEST])
    for upper, hinge in HINGES.items():
        lower, end = LIMB_BONES[upper], LIMB_BONES[LIMB_BONES[upper]]
        aim(upper, lower, world[:, 0 if upper in _HIPS else _CHEST])
        world[:, upper] = _rolled(world[:, upper], quat.unit(OFFSETS[lower]), hinge, at[:, end] - at[:, lower], fps)
        aim(lower, end, world[:, upper])
    for side in SIDES:
        ankle, ball, wrist = (JOINT[f"{side}_{name}"] for name in ("ankle", "foot", "wrist"))
        if like_smpl:
            aim(ankle, ball, world[:, PARENTS[ankle]])
        knuckles = [JOINT[f"{side}_{finger}1"] for finger in ("index", "pinky")]
        if like_smpl and set(knuckles) <= known:
            world[:, wrist] = turned(knuckles, [wrist], knuckles)
            posed.add(wrist)
            for joint in (JOINT[f"{side}_{finger}{bone}"] for finger in FINGERS for bone in (1, 2)):
                aim(joint, joint + 1, world[:, PARENTS[joint]])
    for joint, lines in points.axes.items():
        seen = signals.smooth(lines @ from_file[:3, :3].T, _ROLL_SMOOTHING_SECONDS * fps)
        at_rest = quat.frame(*LANDMARK_AXES[joint])
        world[:, joint] = quat.multiply(quat.frame(seen[:, 0], seen[:, 1]), quat.inverse(at_rest))
        posed.add(joint)
    fill_in(world, posed)
    if unseen := [ankle for ankle in both("ankle") if ankle not in posed]:
        _level_feet(world, at, unseen)
    root = at[:, _HIPS].mean(1) - quat.rotate(world[:, 0], OFFSETS[_HIPS].mean(0))
    motion = Motion.of(quat.unit(kinematics.to_local(world)), root, fps)
    captured = np.isin(np.arange(JOINT_COUNT), [*(posed - {_HEAD}), *points.axes])
    return on_the_floor(replace(motion, captured=captured), from_file, centred=centred)


def _level_feet(world: ndarray, positions: ndarray, ankles: list[int]) -> None:
    """Lay flat, in place, the feet that no landmark shows, as far as they are low and under their knees."""
    heights = positions[:, ankles, 1] - positions[:, both("ankle"), 1].min(1, keepdims=True)
    soles = quat.rotate(world[:, ankles], quat.Y)
    shares = np.clip(1 - heights / _LIFTED_METRES, 0, 1) * np.clip(4 * soles[..., 1] - 1, 0, 1)
    levelled = quat.multiply(quat.between(soles, quat.Y), world[:, ankles])
    world[:, ankles] = quat.slerp(world[:, ankles], levelled, shares)
    world[:, [both("foot")[both("ankle").index(ankle)] for ankle in ankles]] = world[:, ankles]


def _rolled(upper: ndarray, bone: ndarray, hinge: ndarray, lower: ndarray, fps: float) -> ndarray:
    """Roll an upper bone so that its limb bends about the hinge. A straight limb says nothing, and is not rolled."""
    bends = quat.cross(bone, quat.unit(quat.rotate(quat.inverse(upper), lower)))
    seen = (
        signals.smooth(bends * quat.length(bends)[:, None] ** 2, _ROLL_SMOOTHING_SECONDS * fps)
        + _PULL_TO_NO_ROLL * hinge
    )
    return quat.multiply(upper, quat.about(bone, np.arctan2(quat.cross(hinge, seen) @ bone, seen @ hinge)))
