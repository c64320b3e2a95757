"""Read bare arrays, which only their shape explains."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import gaps, smpl_parameters
from omnimotion_characters.formats.containers import numbers
from omnimotion_characters.formats.inputs import NoMotionError
from omnimotion_characters.formats.limits import check_timing
from omnimotion_characters.retargeting import fitting, joint_orders
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.placing import stood_up
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT, RELAXED
from omnimotion_motion.timing import FPS

_HUMANML3D = {263: (22, 20), 251: (21, 12.5)}
"""By width: the joints, and the usual frame rate."""
_POINT_WIDTHS = (3, 4, 5)
"""After x, y and z, trackers put how sure they are."""
_FLAT_MEDIAPIPE = (99, 132)
_LOWEST_CONTACT = -0.6
"""Contact marks are 0 or 1. A model's own stray a little below that, and normalised ones far below."""


def recordings(array: ndarray, hints: Hints) -> list[Recording]:
    if (
        array.ndim == 4
        and array.shape[3] in _POINT_WIDTHS
        and array.shape[2] in joint_orders.COUNTS
        and min(array.shape[:2]) > 1
    ):
        # There are more frames than people, whichever axis comes first.
        people = array if len(array) <= array.shape[1] else array.swapaxes(0, 1)
        return [
            replace(recording, person=f"person{number}")
            for number, points in enumerate(people, 1)
            for recording in recordings(points, hints)
        ]
    if array.ndim == 4 and 1 in array.shape[:2]:
        array = array[0] if len(array) == 1 else array[:, 0]
    if array.ndim == 3 and array.shape[1] == 3 != array.shape[2]:
        array = np.moveaxis(array, 2, 0)  # As MDM and its descendants save it.
    if array.ndim == 2 and array.shape[1] in _FLAT_MEDIAPIPE:
        array = array.reshape(len(array), joint_orders.MEDIAPIPE_COUNT, array.shape[1] // joint_orders.MEDIAPIPE_COUNT)
    width = array.shape[1] if array.ndim == 2 else 0
    if array.ndim == 3 and array.shape[2] in _POINT_WIDTHS and array.shape[1] in joint_orders.COUNTS:
        usual = dict(_HUMANML3D.values()).get(array.shape[1])
        points = numbers(array[..., :3], "the array", gaps=True)
        return _positions(points, hints.model_copy(update={"fps": hints.fps or usual}))
    if width in _HUMANML3D:
        joints, fps = _HUMANML3D[width]
        positions = _recovered(numbers(array, "the array"), joints)
        return _positions(positions, hints.model_copy(update={"fps": hints.fps or fps, "up": "y"}))
    if width not in (72, 156, 165, 315, 322, 492):
        raise NoMotionError(f"it holds no motion: no known layout has the shape {array.shape}")
    values = numbers(array, "the array", gaps=True)
    check_timing(len(values), FPS)
    if width == 492:  # InterHuman
        return _positions(values[:, :66].reshape(-1, 22, 3), hints)
    fields = {"poses": values}
    if width == 322:  # Motion-X
        fields = {"poses": values[:, :156], "jaw_pose": values[:, 156:159], "expressions": values[:, 159:209]}
        fields |= {"trans": values[:, 309:312], "betas": values[:, 312:]}
    elif width == 315:  # FineDance, whose six numbers are a matrix's first two rows, not its columns.
        fields = {
            "trans": values[:, :3],
            "poses": quat.to_axis_angle(quat.inverse(quat.from_6d(values[:, 3:].reshape(-1, 52, 6)))),
        }
    return smpl_parameters.recordings(fields, hints)


def _positions(points: ndarray, hints: Hints) -> list[Recording]:
    """A recording for each stretch in which the points were tracked."""
    fps = hints.fps or FPS
    check_timing(len(points), fps, points.shape[1])
    points = gaps.bridged_points(points, fps)
    frame_numbers = np.flatnonzero(~np.isnan(points[:, joint_orders.needed(points.shape[1])]).any((1, 2)))
    if not len(frame_numbers):
        raise OmniMotionError("no frame holds a whole body: its joints are all zero, or some are not numbers")
    stretches = [frame_numbers[rows] for rows in gaps.stretches(frame_numbers, fps)]
    return [
        replace(
            fitting.fit(joint_orders.in_our_order(points[frames]), hints),
            take=gaps.stretch_name(frames) if len(stretches) > 1 else "",
        )
        for frames in stretches
    ]


def _recovered(features: ndarray, joints: int) -> ndarray:
    """Joint positions from HumanML3D's features, whose turning rate is half the angle, and to the right."""
    check_timing(len(features), FPS)
    if features[:, -4:].min() < _LOWEST_CONTACT or np.median(features[:, 3]) <= 0:
        raise OmniMotionError("its HumanML3D features are normalised; multiply them by Std.npy and add Mean.npy")
    turn = quat.about(quat.Y, -2 * (np.cumsum(features[:, 0], dtype=float) - features[:, 0]))
    steps = np.zeros((len(features), 3))
    steps[1:, ::2] = features[:-1, 1:3]
    local = np.concatenate(
        [features[:, 3, None, None] * quat.Y, features[:, 4 : 1 + 3 * joints].reshape(-1, joints - 1, 3)], 1
    )
    return quat.rotate(turn[:, None], local) + np.cumsum(quat.rotate(turn, steps), 0)[:, None]


def from_unity(fields: Mapping[Any, Any], hints: Hints) -> Recording:
    """PhantomDance: world rotations of SMPL's joints, in Unity's left-handed space."""
    world, root = numbers(fields["rotations"], "rotations"), numbers(fields["root_positions"], "root_positions")
    check_timing(min(world.size, 1), FPS)
    if world.shape[1:] != (24, 4) or root.shape != (len(world), 3):
        raise OmniMotionError(
            f'"rotations" has shape {world.shape} and "root_positions" {root.shape}; SMPL has 24 joints and one root'
        )
    local = np.tile(RELAXED, (len(world), 1, 1))
    local[:, :BODY_JOINT_COUNT] = kinematics.to_local(quat.unit(world[:, :BODY_JOINT_COUNT]) * [1, -1, -1, 1])
    motion = Motion.of(local, root * [-1, 1, 1], hints.fps or FPS)
    placed = stood_up(replace(motion, captured=np.arange(JOINT_COUNT) < BODY_JOINT_COUNT), hints)
    return replace(placed, from_file=placed.from_file * [-1, 1, 1, 1])
