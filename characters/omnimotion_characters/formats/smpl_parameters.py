"""Make a motion of one person's SMPL, SMPL-H, SMPL-X or MANO parameters, under any of their usual names."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import gaps
from omnimotion_characters.formats.containers import numbers
from omnimotion_characters.formats.limits import check_fps, check_timing, frame_stride
from omnimotion_characters.formats.npz import FORMAT_VERSION
from omnimotion_characters.formats.trackers import IN_CAMERA_SPACE
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.placing import stood_up
from omnimotion_motion import feet
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import (
    BODY_JOINT_COUNT,
    EXPRESSION_COUNT,
    JOINT_COUNT,
    MEAN_HANDS,
    MODEL_PELVIS,
    PARTS,
    RELAXED,
    REST,
)
from omnimotion_motion.timing import FPS

_BODY = list(range(BODY_JOINT_COUNT))
_LEFT, _RIGHT = PARTS["left_hand"], PARTS["right_hand"]
_FACE = PARTS["face"]
_SMPL_PELVIS = np.array([0, -0.223, 0.028], np.float32)
# By the number of rotations under a key, the joints that the first of them turn. SMPL's last two are whole hands.
_WHOLE = {22: _BODY, 24: _BODY, 52: _BODY + _LEFT + _RIGHT, 55: list(range(JOINT_COUNT))}
_BODY_KEYS = {
    ("poses", "smpl_poses", "pose", "fullpose", "full_pose", "bodyPose"): _WHOLE,
    ("body_pose", "pose_body", "poses_body", "smpl_pose", "human_pose"): {21: _BODY[1:], 23: _BODY[1:], **_WHOLE},
}
_OTHER_KEYS = {
    (
        "global_orient",
        "root_orient",
        "root_pose",
        "poses_root",
        "smpl_orient_world",
        "world_rot",
        "Rh",
        "human_orient",
    ): [0],
    ("left_hand_pose", "pose_lhand", "lhand_pose", "leftHandPose"): _LEFT,
    ("right_hand_pose", "pose_rhand", "rhand_pose", "rightHandPose"): _RIGHT,
    ("pose_hand",): _LEFT + _RIGHT,
    ("jaw_pose", "pose_jaw"): _FACE[:1],
    ("leye_pose",): _FACE[1:2],
    ("reye_pose",): _FACE[2:],
    ("pose_eye",): _FACE[1:],
    ("headPose",): _FACE,
}
TRANSLATIONS = (
    "trans",
    "transl",
    "smpl_trans",
    "root_trans",
    "root_trans_world",
    "world_tsl",
    "Th",
    "human_transl",
    "bodyTranslation",
)
_RATES = ("mocap_frame_rate", "mocap_framerate", "fps", "frameRate", "frame_rate")
_SHAPES = ("betas", "smpl_beta", "shapes", "body_shape", "human_betas", "shapeParameters")
_EXPRESSIONS = ("expressions", "expression", "expr_shape", "expressionParameters")


def _key(fields: Mapping[Any, Any], names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in fields), None)


def body_key(fields: Mapping[Any, Any]) -> str | None:
    return _key(fields, sum(_BODY_KEYS, ()))


def _given(fields: Mapping[Any, Any], names: tuple[str, ...]) -> ndarray | None:
    key = _key(fields, names)
    values = None if key is None or fields[key] is None else numbers(fields[key], key)
    return values if values is not None and values.size else None


def rotations(values: ndarray, counts: Mapping[int, object]) -> ndarray | None:
    """(frames, joints, 4) from axis-angle, matrices or ``wxyz`` quaternions, if the joints' count is allowed."""
    if (
        values.ndim > 2
        and values.shape[-2:] == (3, 3)
        and np.allclose(values @ values.swapaxes(-1, -2), np.eye(3), atol=0.02)
    ):
        turns = quat.from_matrix(values)
    elif values.ndim > 1 and values.shape[-1] == 4:
        turns = quat.unit(np.roll(values, -1, -1))
    elif values.ndim and values.shape[-1] % 3 == 0:
        turns = quat.from_axis_angle(values.reshape(*values.shape[:-1], -1, 3))
    else:
        return None
    if (per_frame := turns[0].size // 4) in counts:
        return turns.reshape(-1, per_frame, 4)
    return turns.reshape(1, -1, 4) if turns.size // 4 in counts else None


def _per_frame(values: ndarray, frames: int, name: str) -> ndarray:
    if len(values) not in (1, frames):
        raise OmniMotionError(f'"{name}" has {len(values):,} frames, but the poses have {frames:,}')
    return np.broadcast_to(values, (frames, *values.shape[1:]))


def _posed(fields: Mapping[Any, Any], hints: Hints) -> tuple[ndarray, ndarray, int]:
    """The local rotations, the joints that were given, and how many rotations the main array has."""
    key, layouts = next((key, layouts) for names, layouts in _BODY_KEYS.items() if (key := _key(fields, names)))
    values = numbers(fields[key], key)
    check_timing(min(values.size, 1), FPS)
    if (body := rotations(values, layouts)) is None:
        raise OmniMotionError(f'"{key}" has shape {values.shape}; SMPL has 72 columns, SMPL-H 156 and SMPL-X 165')
    check_timing(len(body), FPS)
    local = np.tile(RELAXED, (len(body), 1, 1))
    given = np.zeros(JOINT_COUNT, bool)
    parts = [(key, layouts[body.shape[1]], body)]
    for names, joints in _OTHER_KEYS.items():
        # Fingers given as a few principal components cannot be unpacked without the licensed model.
        other = _given(fields, names)
        if other is not None and (turns := rotations(other, {len(joints): joints})) is not None:
            parts.append((str(_key(fields, names)), joints, turns))
    for name, joints, turns in parts:
        local[:, joints] = _per_frame(turns[:, : len(joints)], len(body), name)
        given[joints] = True
    return with_hand_zero(local, given, hints), given, body.shape[1]


def with_hand_zero(local: ndarray, given: ndarray, hints: Hints) -> ndarray:
    if hints.hands == "mean":
        fingers = [joint for joint in _LEFT + _RIGHT if given[joint]]
        local[:, fingers] = quat.from_axis_angle(
            quat.to_axis_angle(local[:, fingers]) + quat.to_axis_angle(MEAN_HANDS[fingers])
        )
    return local


def _number(fields: Mapping[Any, Any], names: tuple[str, ...], default: float) -> float:
    values = _given(fields, names)
    return default if values is None else float(values.flat[0])


def _gender(fields: Mapping[Any, Any]) -> str:
    text = str(fields.get("gender", "")).lower()
    return "female" if "female" in text else "male" if "male" in text else "neutral"


def _translations(fields: Mapping[Any, Any], frames: int) -> ndarray:
    """(frames, 3) metres."""
    scaling = _number(fields, ("smpl_scaling",), 1)
    if scaling <= 0:
        raise OmniMotionError(f'"smpl_scaling" must be above zero, not {scaling:g}')
    if (shift := _given(fields, TRANSLATIONS)) is None:
        return np.zeros((frames, 3))
    key = str(_key(fields, TRANSLATIONS))
    if shift.shape[-1:] != (3,):
        raise OmniMotionError(f'"{key}" has shape {shift.shape}, not (frames, 3)')
    return _per_frame(shift.reshape(-1, 3) / scaling, frames, key)


def recordings(fields: Mapping[Any, Any], hints: Hints) -> list[Recording]:
    """One person, with a recording for each stretch in which they were tracked."""
    if (version := _number(fields, ("omnimotion_format",), 0)) > FORMAT_VERSION:
        raise OmniMotionError("it was written by a newer OmniMotion; upgrade to open it")
    fps = round(_number(fields, _RATES, hints.fps or FPS), 3)
    check_fps(fps)
    tracked, found = _tracked(fields)
    motion = _motion(tracked, fps, hints)
    if version and hints.up is None and found is None:
        return [Recording(_as_written(motion, fields))]
    frame_numbers = _frame_numbers(fields, motion.frames if found is None else len(found), fps)
    frame_numbers = frame_numbers if found is None else frame_numbers[found]
    stretches = gaps.stretches(frame_numbers, fps)
    shift = _given(tracked, TRANSLATIONS)
    centred = shift is None or not shift.any()
    return [
        replace(
            stood_up(
                gaps.bridged(motion[rows], frame_numbers[rows]),
                hints,
                centred=centred,
                filmed=IN_CAMERA_SPACE in fields,
            ),
            take=gaps.stretch_name(frame_numbers[rows]) if len(stretches) > 1 else "",
        )
        for rows in stretches
    ]


def thinned(fields: Mapping[Any, Any], hints: Hints, wanted_fps: float | None) -> Mapping[Any, Any]:
    """The fields without the frames of a long take that are not wanted, unless its frames are numbered."""
    poses = fields[body_key(fields)]
    if not (isinstance(poses, ndarray) and poses.ndim > 1) or _key(fields, ("frame_ids", "frame_id", "frame_times")):
        return fields
    fps = _number(fields, _RATES, hints.fps or FPS)
    if (stride := frame_stride(len(poses), fps, wanted_fps)) == 1:
        return fields
    check_timing(len(poses), fps)
    groups = (*_BODY_KEYS, *_OTHER_KEYS, TRANSLATIONS, _EXPRESSIONS, _SHAPES, ("contacts", "face"))
    keys = (key for names in groups for key in names if key in fields)
    kept = {key: np.array(fields[key][::stride]) for key in keys if np.shape(fields[key])[:1] == (len(poses),)}
    return ChainMap(kept | {_RATES[0]: fps / stride}, fields)  # type: ignore[arg-type]


def _tracked(fields: Mapping[Any, Any]) -> tuple[Mapping[Any, Any], ndarray | None]:
    """The fields without the frames that hold NaN, and if there are such, a mask of the frames that are left."""
    groups = (sum(_BODY_KEYS, ()), *_OTHER_KEYS, TRANSLATIONS, _EXPRESSIONS, _SHAPES)
    keys = [key for names in groups if (key := _key(fields, names)) and fields[key] is not None]
    arrays = {key: numbers(fields[key], key, gaps=True) for key in keys}
    poses = arrays.get(str(body_key(fields)))
    if poses is None or poses.ndim < 2 or not poses.size:
        return fields, None
    per_frame = {key: values for key, values in arrays.items() if values.ndim > 1 and len(values) == len(poses)}
    lost = np.any([np.isnan(values).reshape(len(poses), -1).any(1) for values in per_frame.values() if values.size], 0)
    if lost.all() or not lost.any():
        return fields, None
    return ChainMap({key: values[~lost] for key, values in per_frame.items()}, fields), ~lost  # type: ignore[arg-type]


def _motion(fields: Mapping[Any, Any], fps: float, hints: Hints) -> Motion:
    local, given, count = _posed(fields, hints)
    frames = len(local)
    pelvis = _SMPL_PELVIS if count in (23, 24, 52) else MODEL_PELVIS
    root = _translations(fields, frames) + pelvis
    motion = replace(Motion.of(local, root, fps), captured=given, gender=_gender(fields))
    if (betas := _given(fields, _SHAPES)) is not None:
        motion = replace(motion, betas=np.atleast_1d(betas).reshape(-1, np.atleast_1d(betas).shape[-1])[0])
    if (expressions := _given(fields, _EXPRESSIONS)) is not None:
        weights = np.atleast_2d(expressions)[..., :EXPRESSION_COUNT]
        motion.expressions[:, : weights.shape[-1]] = _per_frame(
            weights.reshape(-1, weights.shape[-1]), frames, "expressions"
        )
    return motion


def _as_written(motion: Motion, fields: Mapping[Any, Any]) -> Motion:
    motion = feet.with_contacts(motion)
    for name in ("captured", "contacts"):
        if (marks := _given(fields, (name,))) is not None and marks.shape == getattr(motion, name).shape:
            motion = replace(motion, **{name: marks.astype(bool)})  # type: ignore[arg-type]
    if (face := _given(fields, ("face",))) is not None:
        if face.shape != motion.face.shape:
            raise OmniMotionError(f'"face" has shape {face.shape}, not {motion.face.shape}')
        motion = replace(motion, face=face.clip(0, 1).astype(np.float32))
    return motion


def _frame_numbers(fields: Mapping[Any, Any], frames: int, fps: float) -> ndarray:
    """Each row's frame, where the file numbers or times the ones that a fit kept."""
    numbered = _given(fields, ("frame_ids", "frame_id"))
    if "frame_times" in fields:
        try:
            numbered = np.rint(np.char.lstrip(np.asarray(fields["frame_times"], str), "t").astype(float) * fps)
        except ValueError as error:
            raise OmniMotionError('"frame_times" holds values that are not times') from error
    if numbered is None or numbered.shape != (frames,) or not (np.diff(numbered) > 0).all():
        return np.arange(frames)
    return numbered


def hands_alone(hands: Mapping[str, ndarray], hints: Hints) -> Recording:
    """MANO's (frames, 15, 4) fingers by side, on a body that stands still and is marked as not captured."""
    frames = min(map(len, hands.values()))
    check_timing(frames, FPS)
    local = np.tile(RELAXED, (frames, 1, 1))
    given = np.zeros(JOINT_COUNT, bool)
    for side, fingers in hands.items():
        local[:, PARTS[f"{side}_hand"]] = fingers[:frames]
        given[PARTS[f"{side}_hand"]] = True
    motion = Motion.of(with_hand_zero(local, given, hints), np.tile(REST[0], (frames, 1)), hints.fps or FPS)
    return Recording(feet.with_contacts(replace(motion, captured=given)))
