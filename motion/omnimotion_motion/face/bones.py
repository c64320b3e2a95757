"""The jaw and the eyes are both joints and shapes. Convert between the two."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.shapes import GAZE, SHAPE, columns, mouth_opening
from omnimotion_motion.skeleton import JOINT

JAW = JOINT["jaw"]
EYES = [JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]
WIDEST_JAW_RADIANS = 0.4
WIDEST_GAZE_RADIANS = 0.5
"""How far the joints are turned at a weight of 1."""
_LEFTWARD = [SHAPE["eyeLookOutLeft"], SHAPE["eyeLookInRight"]]
_RIGHTWARD = [SHAPE["eyeLookInLeft"], SHAPE["eyeLookOutRight"]]
_DOWN, _UP = columns("eyeLookDown"), columns("eyeLookUp")
_ROUNDING_ERROR = 1e-4
_STILL = 1e-3


def jaw_opening(local_rotations: ndarray) -> ndarray:
    """(frames,), as the weight of ``jawOpen``."""
    return (quat.to_axis_angle(local_rotations[:, JAW])[:, 0] / WIDEST_JAW_RADIANS).clip(0, 1)


def gaze(local_rotations: ndarray) -> ndarray:
    """(frames, eyes, 2): radians down, and to the left."""
    return quat.to_axis_angle(local_rotations[:, EYES])[..., :2]


def set_gaze(face: ndarray, radians: ndarray) -> None:
    """Write (frames, eyes, 2) angles, as ``gaze`` gives them, into weights."""
    down, leftward = np.moveaxis(radians / WIDEST_GAZE_RADIANS, -1, 0)
    for shapes, weights in ((_DOWN, down), (_UP, -down), (_LEFTWARD, leftward), (_RIGHTWARD, -leftward)):
        face[:, shapes] = weights.clip(0, 1)


def following(face: ndarray, local_rotations: ndarray) -> ndarray:
    """Poses whose jaw and eyes do as the weights say. A bone alone cannot shut the lips, so it shuts with them."""
    rotations = local_rotations.copy()
    rotations[:, JAW] = quat.about(quat.X, mouth_opening(face) * WIDEST_JAW_RADIANS)
    down = face[:, _DOWN] - face[:, _UP]
    leftward = face[:, _LEFTWARD] - face[:, _RIGHTWARD]
    rotations[:, EYES] = quat.from_axis_angle(np.stack([down, leftward, np.zeros_like(down)], -1) * WIDEST_GAZE_RADIANS)
    return rotations


def woken(face: ndarray, local_rotations: ndarray) -> ndarray:
    """Poses in which a jaw or eyes that never turn follow the weights."""
    rotations = local_rotations.copy()
    for joints in ([JAW], EYES):
        if np.abs(local_rotations[:, joints, :3]).max() < _STILL:
            rotations[:, joints] = following(face, local_rotations)[:, joints]
    return rotations


def completed(face: ndarray, local_rotations: ndarray) -> ndarray:
    """Weights that also show a jaw and eyes that were captured as joints."""
    from_joints = np.zeros_like(face)
    if not face[:, SHAPE["jawOpen"]].any() and local_rotations[:, JAW, 0].any():
        from_joints[:, SHAPE["jawOpen"]] = jaw_opening(local_rotations)
    if not face[:, GAZE].any():
        set_gaze(from_joints, gaze(local_rotations))
    return (face + from_joints * (from_joints > _ROUNDING_ERROR)).clip(0, 1)
