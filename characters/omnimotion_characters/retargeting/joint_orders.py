"""The orders in which arrays of bare positions list their joints."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, LIMB_BONES, MIRROR, PARTS, both


@dataclass(frozen=True)
class Points:
    """A body's bare positions."""

    positions: ndarray
    """(frames, 55, 3), in our joints' order."""
    known: set[int]
    """The joints that have positions."""
    like_smpl: bool = False
    """They lie in the body where ours do, so the short bones of the back and feet can be trusted too."""
    axes: dict[int, ndarray] = field(default_factory=dict)
    """For joints whose turning other landmarks show: (frames, 2, 3), where two lines of ``LANDMARK_AXES`` point."""


LANDMARK_AXES = {
    JOINT["head"]: np.array([quat.X, [0, -0.2, 1]]),
    **{ankle: np.array([[0, -0.1, 1], quat.Y]) for ankle in both("ankle")},
    **{wrist: np.array([sign * quat.X, quat.Z]) for wrist, sign in zip(both("wrist"), (1, -1), strict=True)},
}
"""At rest: ear to ear and towards the nose; heel to toe and up the shin; along the hand and towards its index."""
MEDIAPIPE_COUNT = 33


def _order(head: int, **pairs: tuple[int, int]) -> dict[int, int]:
    """From each pair's left and right places."""
    return {JOINT["head"]: head} | {
        joint: place for name, places in pairs.items() for joint, place in zip(both(name), places, strict=True)
    }


_WORST_MISFIT = 0.15
"""The mean log of the ratio of a limb's length to its twin's usual one. Trackers of video stay under it."""
_BODY = list(range(BODY_JOINT_COUNT))
_SMPL = {joint: joint for joint in _BODY}
_SMPL_H = {joint: place for place, joint in enumerate(_BODY + PARTS["left_hand"] + PARTS["right_hand"])}
_SMPL_X = {joint: joint for joint in range(JOINT_COUNT)}
_HUMAN36M = _order(10, hip=(4, 1), knee=(5, 2), ankle=(6, 3), shoulder=(11, 14), elbow=(12, 15), wrist=(13, 16))
_COCO = _order(0, shoulder=(5, 6), elbow=(7, 8), wrist=(9, 10), hip=(11, 12), knee=(13, 14), ankle=(15, 16))
_OPENPOSE = _order(0, shoulder=(5, 2), elbow=(6, 3), wrist=(7, 4), hip=(12, 9), knee=(13, 10), ankle=(14, 11))
_FIT3D = _order(10, hip=(1, 4), knee=(2, 5), ankle=(3, 6), shoulder=(11, 14), elbow=(12, 15), wrist=(13, 16))
_KIT = _order(
    4, shoulder=(5, 8), elbow=(6, 9), wrist=(7, 10), hip=(11, 16), knee=(12, 17), ankle=(13, 18), foot=(15, 20)
)
_MEDIAPIPE = _order(0, shoulder=(11, 12), elbow=(13, 14), wrist=(15, 16), hip=(23, 24), knee=(25, 26), ankle=(27, 28))
_OPTITRACK = _order(
    62, hip=(1, 6), knee=(2, 7), ankle=(3, 8), foot=(4, 9), shoulder=(14, 38), elbow=(15, 39), wrist=(16, 40)
)
COUNTS = {
    17: [_HUMAN36M, _COCO],
    21: [_KIT],
    25: [_FIT3D, _OPENPOSE],
    MEDIAPIPE_COUNT: [_MEDIAPIPE],
    64: [_OPTITRACK],
    **{count: [_SMPL] for count in (22, 24, 45)},
    **{count: [_SMPL_H] for count in (52, 62, 73)},
    **{count: [_SMPL_X] for count in (55, 127, 144)},
}


def needed(count: int) -> list[int]:
    """The places, among this many points, of those that a body is fitted to."""
    if count == MEDIAPIPE_COUNT:
        return list(range(count))
    return sorted({place for order in COUNTS[count] for place in order.values()})


def _mediapipe_axes(points: ndarray) -> dict[int, ndarray]:
    """MediaPipe has each left landmark just before its right twin."""
    hips = points[:, 23:25].mean(1)
    if np.abs(hips[:, 2]).max() < 0.02 and hips[:, :2].min() > 0.02 and hips[:, :2].max() < 1.5:
        raise OmniMotionError(
            "these are MediaPipe's landmarks in the picture, which distort the body; save its pose_world_landmarks"
        )
    nose, ears = points[:, 0], points[:, 7:9]
    lines = {JOINT["head"]: (ears[:, 0] - ears[:, 1], nose - ears.mean(1))}
    for side, (ankle, wrist) in enumerate(zip(both("ankle"), both("wrist"), strict=True)):
        hand, pinky, index = (points[:, place + side] for place in (15, 17, 19))
        knee, heel, toe = (points[:, place + side] for place in (25, 29, 31))
        lines[ankle] = toe - heel, knee - heel
        lines[wrist] = (index + pinky) / 2 - hand, index - pinky
    axes = {joint: quat.unit(np.stack(pair, 1)) for joint, pair in lines.items()}
    return {joint: pair for joint, pair in axes.items() if quat.length(quat.cross(pair[:, 0], pair[:, 1])).min() > 0.05}


def in_our_order(positions: ndarray) -> Points:
    """Tell which joint each of (frames, points, 3) positions is.

    Of the orders with this many joints, the right one makes limbs that keep their length, alike on both sides.
    """
    axes = _mediapipe_axes(positions) if positions.shape[1] == MEDIAPIPE_COUNT else {}
    starts, ends = list(LIMB_BONES), list(LIMB_BONES.values())
    twins = [starts.index(MIRROR[joint]) for joint in starts]

    def arranged(order: dict[int, int]) -> ndarray:
        ours = np.zeros((len(positions), JOINT_COUNT, 3))
        ours[:, list(order)] = positions[:, list(order.values())]
        ours[:, 0] = ours[:, both("hip")].mean(1)
        return ours

    def misfit(order: dict[int, int]) -> float:
        ours = arranged(order)
        lengths = quat.length(ours[:, ends] - ours[:, starts]) + 1e-9
        return float(np.abs(np.log(lengths / np.median(lengths, 0)[twins])).mean()) if lengths.min() > 1e-8 else np.inf

    best = min(COUNTS[positions.shape[1]], key=misfit)
    if misfit(best) > _WORST_MISFIT:
        raise OmniMotionError(
            f"its {positions.shape[1]} points are not a known skeleton's joints: the limbs do not keep their lengths"
        )
    return Points(arranged(best), set(best), best in (_SMPL, _SMPL_H, _SMPL_X), axes)
