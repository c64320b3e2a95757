"""The orders in which arrays of bare positions list their joints."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, LIMB_BONES, MIRROR, PARTS, both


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
    33: [_MEDIAPIPE],
    64: [_OPTITRACK],
    **{count: [_SMPL] for count in (22, 24, 45)},
    **{count: [_SMPL_H] for count in (52, 62, 73)},
    **{count: [_SMPL_X] for count in (55, 127, 144)},
}


def in_our_order(positions: ndarray) -> tuple[ndarray, set[int], bool]:
    """(frames, 55, 3) positions, the joints that have them, and whether those are SMPL's own.

    Of the orders with this many joints, the right one makes limbs that keep their length, alike on both sides.
    """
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
    return arranged(best), set(best), best in (_SMPL, _SMPL_H, _SMPL_X)
