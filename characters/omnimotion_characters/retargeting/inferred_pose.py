"""Calibrate a source that never shows a neutral stance, as when all its bones lie along one axis at rest.

Bones give each joint one axis. The other comes from the motion: on average a joint is not twisted against its parent.
"""

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting.animation import Poses, leg_length
from omnimotion_characters.retargeting.rest_pose import Calibration
from omnimotion_characters.retargeting.up_axis import nearest_axis
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, NAMES, PARENTS, PARTS, both, nearest_among

_SPINE = [0, *PARTS["torso"], *PARTS["head"]]
_SQUARED = _SPINE + both("collar")
_SNAP_COSINE = np.cos(np.radians(30) / 2)
_ON_ITS_FEET_COSINE = 0.75


def infer(poses: Poses, found: set[int], up: ndarray) -> Calibration:
    """From every frame, in our joints' order."""
    rotations, positions = poses.rotations, poses.positions
    axes = quat.identity(JOINT_COUNT)
    rest = np.zeros((JOINT_COUNT, 3), np.float32)
    parents = {joint: nearest_among(PARENTS[joint], found) for joint in sorted(found) if joint}

    def local(joint: int, vectors: ndarray) -> ndarray:
        return quat.rotate(quat.inverse(rotations[:, joint]), vectors)

    hips = positions[:, both("hip")]
    left = local(0, hips[:, 0] - hips[:, 1]).mean(0)
    above = local(0, positions[:, both("shoulder")].mean(1) - hips.mean(1)).mean(0)
    axes[0] = _squared(quat.frame(left, above))
    for joint, parent in parents.items():
        rest[joint] = rest[parent] + quat.rotate(
            quat.inverse(axes[parent]), local(parent, positions[:, joint] - positions[:, parent]).mean(0)
        )
        unturned = quat.multiply(quat.inverse(rotations[:, joint]), quat.multiply(rotations[:, parent], axes[parent]))
        along = _along(joint)
        child = _aim(joint, parents)
        if along is not None and child is not None:
            bone = local(joint, positions[:, child] - positions[:, joint]).mean(0)
            unturned = quat.multiply(quat.between(quat.rotate(unturned, along), bone), unturned)
        axes[joint] = quat.mean(unturned)
        if joint in _SQUARED:
            axes[joint] = _squared(axes[joint])
        elif joint in both("ankle"):
            # A foot is flat when it is lowest, if the body is on its feet at all.
            heights = positions[:, joint] @ up / leg_length(positions)
            sole = quat.unit(local(joint, up)[heights <= np.percentile(heights, 10) + 0.02].mean(0))
            if sole @ quat.rotate(axes[joint], quat.Y) > _ON_ITS_FEET_COSINE:
                axes[joint] = quat.multiply(quat.between(quat.rotate(axes[joint], quat.Y), sole), axes[joint])
    return Calibration(axes, rest, None)


def _aim(joint: int, parents: dict[int, int]) -> int | None:
    """The joint that shows where a bone points. The back's bones are short and curved, so all aim at the head."""
    children = [child for child, parent in parents.items() if parent == joint]
    return (
        JOINT["head"]
        if joint in _SPINE
        else min(children, key=lambda child: "middle" not in NAMES[child], default=None)
    )


def _along(joint: int) -> ndarray | None:
    """Where a joint's bone points in a T-pose, for the joints whose bones say how they are turned."""
    name = NAMES[joint]
    if joint in _SPINE[:-1]:
        return quat.Y
    if name.endswith("collar"):
        return None
    if name.endswith(("hip", "knee")):
        return -quat.Y
    if (
        joint in PARTS["left_arm"] + PARTS["right_arm"] + PARTS["left_hand"] + PARTS["right_hand"]
        and "thumb" not in name
    ):
        return quat.X if name.startswith("left") else -quat.X
    return None


def _squared(axes: ndarray) -> ndarray:
    """Riggers square a trunk's joints with the body, so an estimate near that is that, plus the performer's posture."""
    x, y = (nearest_axis(quat.rotate(axes, axis)) for axis in (quat.X, quat.Y))
    square = quat.frame(x, y)
    return square if x @ y == 0 and abs(quat.dot(square, axes)) > _SNAP_COSINE else axes
