"""SMPL-X's 72 landmarks, points of its mesh that follow its 55 joints. They need the user's own model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.settings import Settings
from omnimotion_motion.skeleton import EXPRESSION_COUNT, FINGERS, JOINT, JOINT_COUNT, SIDES

_FILE = "SMPLX_NEUTRAL.npz"
_VERTICES = [
    *(9120, 9929, 9448, 616, 6),  # the nose, the eyes and the ears
    *(5770, 5780, 8846, 8463, 8474, 8635),  # each foot's big toe, little toe and heel
    *(5361, 4933, 5058, 5169, 5286, 8079, 7669, 7794, 7905, 8022),  # the fingertips
]
_FACE_LANDMARKS = 51
_FIRST_EXPRESSION = 300
LANDMARK_JOINTS = [
    *[JOINT["head"]] * 5,
    *(JOINT[f"{side}_{joint}"] for side in SIDES for joint in ("foot", "foot", "ankle")),
    *(JOINT[f"{side}_{finger}3"] for side in SIDES for finger in FINGERS),
    *[JOINT["jaw"]] * _FACE_LANDMARKS,
]
"""The joint whose body part each landmark belongs to."""


@dataclass(frozen=True)
class _Patch:
    """The few vertices that the landmarks are made of."""

    rest: ndarray
    rest_joints: ndarray
    expressions: ndarray
    correctives: ndarray
    skinning: ndarray
    blend: ndarray
    """(72, vertices)."""


def model_file(place: Path, gender: str = "neutral") -> Path:
    """``place`` is the file, or a folder with it. A folder may lack the files of other genders."""
    names = (f"SMPLX_{gender.upper()}.npz", _FILE) if gender.lower() in ("male", "female") else (_FILE,)
    return next(
        (path for name in names for folder in (place, place / "smplx") if (path := folder / name).is_file()), place
    )


@contextmanager
def refusing_wrong_file(place: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, IndexError, BadZipFile, EOFError, TypeError) as error:
        raise OmniMotionError(f"OMNIMOTION_SMPLX: {place} is not {_FILE} of version 1.1, nor its folder") from error


@cache
def _patch(place: Path) -> _Patch:
    with refusing_wrong_file(place), np.load(model_file(place), allow_pickle=False) as model:
        vertices = np.concatenate([_VERTICES, model["f"][model["lmk_faces_idx"]].ravel()]).astype(int)
        blend = np.eye(len(LANDMARK_JOINTS), len(vertices))
        faces = np.eye(_FACE_LANDMARKS)[..., None] * model["lmk_bary_coords"]
        blend[len(_VERTICES) :, len(_VERTICES) :] = faces.reshape(_FACE_LANDMARKS, -1)
        shapes = model["shapedirs"][vertices][..., _FIRST_EXPRESSION:].reshape(len(vertices), 3, EXPRESSION_COUNT)
        rest = model["v_template"]
        correctives = model["posedirs"][vertices]
        skinning = model["weights"][vertices]
        return _Patch(rest[vertices], model["J_regressor"] @ rest, shapes, correctives, skinning, blend)


def landmarks_of(motion: Motion, world_rotations: ndarray, joint_positions: ndarray) -> ndarray:
    """(frames, 72, 3), in world space, on the neutral body."""
    if (place := Settings().smplx) is None:
        raise OmniMotionError(f"features of 127 joints need the SMPL-X model: set OMNIMOTION_SMPLX to your {_FILE}")
    patch = _patch(place)
    bends = (quat.to_matrix(motion.local_rotations[:, 1:]) - np.eye(3)).reshape(motion.frames, -1)
    rest = patch.rest + np.tensordot(motion.expressions, patch.expressions, (1, 2))
    rest += np.tensordot(bends, patch.correctives, (1, 2))
    return patch.blend @ skinned(rest, patch.skinning, patch.rest_joints, world_rotations, joint_positions)


def skinned(
    vertices: ndarray, weights: ndarray, rest_joints: ndarray, world_rotations: ndarray, joint_positions: ndarray
) -> ndarray:
    """Linear blend skinning of (frames, vertices, 3), with (vertices, joints) weights."""
    frames = len(vertices)
    turns = quat.to_matrix(world_rotations).reshape(frames, JOINT_COUNT, 9)
    shifts = joint_positions - quat.rotate(world_rotations, rest_joints)
    blended = (weights @ turns).reshape(frames, -1, 3, 3)
    return (blended @ vertices[..., None])[..., 0] + weights @ shifts
