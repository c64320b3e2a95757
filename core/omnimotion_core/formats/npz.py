"""SMPL-family parameters in NumPy archives, under the names that AMASS, BEAT2 and AIST++ use."""

import io
import tokenize
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_core import files
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.formats.limits import MAX_FILE_BYTES, check_timing
from omnimotion_core.motion import feet
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import FPS, Motion
from omnimotion_core.motion.skeleton import (
    BODY_JOINT_COUNT,
    EXPRESSION_COUNT,
    JOINT_COUNT,
    MODEL_PELVIS,
    PARTS,
    RELAXED,
)
from omnimotion_core.motion.transforms import upright

FORMAT_VERSION = 1
_VERSION_KEY = "omnimotion_format"
_KEYS = {
    "poses": ("poses", "smpl_poses"),
    "trans": ("trans", "smpl_trans", "transl"),
    "fps": ("mocap_frame_rate", "mocap_framerate", "fps"),
    "scaling": ("smpl_scaling",),
    "expressions": ("expressions", "expression"),
    **{name: (name,) for name in ("betas", "gender", "contacts", "captured", _VERSION_KEY)},
}
_BODY = list(range(BODY_JOINT_COUNT))
_JOINTS_BY_WIDTH = {
    66: _BODY,
    72: _BODY,  # SMPL's last two joints are whole hands, which SMPL-X does not have.
    156: _BODY + PARTS["left_hand"] + PARTS["right_hand"],
    165: list(range(JOINT_COUNT)),
}


def write(motion: Motion, path: Path) -> None:
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            poses=quat.to_axis_angle(motion.local_rotations).reshape(motion.frames, -1),
            trans=motion.root_position - MODEL_PELVIS,
            expressions=motion.expressions,
            betas=motion.betas,
            gender=motion.gender,
            mocap_frame_rate=float(motion.fps),
            surface_model_type="smplx",
            contacts=motion.contacts,
            captured=motion.captured,
            omnimotion_format=FORMAT_VERSION,
        )


def read(content: bytes) -> Motion:
    arrays = _arrays(content)
    if _scalar(arrays, _VERSION_KEY, 0) > FORMAT_VERSION:
        raise OmniMotionError("it was written by a newer OmniMotion; upgrade to open it")
    if "poses" not in arrays:
        raise OmniMotionError('it holds no SMPL parameters: there is no "poses" array')
    poses, fps = np.atleast_2d(arrays["poses"]), _scalar(arrays, "fps", FPS)
    frames = len(poses)
    check_timing(frames, fps)
    poses = poses.reshape(frames, -1).astype(np.float32)
    if poses.shape[1] not in _JOINTS_BY_WIDTH:
        raise OmniMotionError(f'"poses" has {poses.shape[1]} columns; SMPL has 72, SMPL-H 156 and SMPL-X 165')
    joints = _JOINTS_BY_WIDTH[poses.shape[1]]
    rotations = np.tile(RELAXED, (frames, 1, 1))
    rotations[:, joints] = quat.from_axis_angle(poses.reshape(frames, -1, 3)[:, : len(joints)])
    scaling = _scalar(arrays, "scaling", 1)
    if scaling <= 0:
        raise OmniMotionError(f'"smpl_scaling" must be above zero, not {scaling:g}')
    motion = replace(
        Motion.of(rotations, _per_frame(arrays, "trans", frames, 3) / scaling + MODEL_PELVIS, fps),
        expressions=_per_frame(arrays, "expressions", frames, EXPRESSION_COUNT, pad=True),
        betas=np.atleast_2d(arrays.get("betas", np.zeros(16)))[0].astype(np.float32),
        gender=str(arrays["gender"].astype(str).flat[0]) if "gender" in arrays else "neutral",
        captured=np.isin(np.arange(JOINT_COUNT), joints),
    )
    if _VERSION_KEY not in arrays:
        return feet.with_contacts(feet.grounded(upright(motion)))
    if arrays.get("captured", np.empty(0)).shape == (JOINT_COUNT,):
        motion = replace(motion, captured=arrays["captured"].astype(bool))
    if arrays.get("contacts", np.empty(0)).shape != motion.contacts.shape:
        return feet.with_contacts(motion)
    return replace(motion, contacts=arrays["contacts"].astype(bool))


def _arrays(content: bytes) -> dict[str, ndarray]:
    """The arrays that we use, under our names for them. The others, pickled or not, are never opened."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files.check_size("unpacked", sum(member.file_size for member in archive.infolist()), MAX_FILE_BYTES)
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            keys = {ours: key for ours, names in _KEYS.items() for key in names[::-1] if key in stored}
            arrays = {ours: np.asarray(stored[key]) for ours, key in keys.items()}
    except (
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
    ) as error:
        cause = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else str(error)
        raise OmniMotionError(f"not a readable .npz file: {cause}") from error
    for name, array in arrays.items():
        if name != "gender" and (array.dtype.kind not in "biuf" or not (np.abs(array.astype(float)) < 1e9).all()):
            raise OmniMotionError(f'"{keys[name]}" holds values that are not usable numbers')
    return {name: array for name, array in arrays.items() if array.size or name == "poses"}


def _scalar(arrays: dict[str, ndarray], name: str, default: float) -> float:
    return float(arrays[name].flat[0]) if name in arrays else default


def _per_frame(arrays: dict[str, ndarray], name: str, frames: int, width: int, *, pad: bool = False) -> ndarray:
    values = np.zeros((frames, width), np.float32)
    if name in arrays:
        given = np.atleast_2d(arrays[name])
        if given.ndim != 2 or len(given) not in (1, frames) or (given.shape[1] != width and not pad):
            raise OmniMotionError(f'"{name}" has shape {given.shape}, but "poses" calls for ({frames}, {width})')
        values[:, : given.shape[1]] = given[:, :width]
    return values
