"""The features of the publication: every joint's position and velocity, and local rotations."""

import numpy as np
from numpy import ndarray

from omnimotion_motion import features, kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMNS, Block, Layout
from omnimotion_motion.landmarks import LANDMARK_JOINTS, landmarks_of
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, EXPRESSION_COUNT, JOINT, JOINT_COUNT, PARTS
from omnimotion_motion.timing import FPS

_CARRIED = ("turn_rate", "velocity", "height", "contacts", "expressions")
_BODY = list(range(BODY_JOINT_COUNT))
_HANDS = PARTS["left_hand"] + PARTS["right_hand"]
_ROTATED = {"body": _BODY, "hands": _HANDS, "jaw": [JOINT["jaw"]]}
_ANCHORS = np.array([*range(JOINT_COUNT), *LANDMARK_JOINTS])
"""For each of the 127 points, the joint that it is or rides on."""


def _points(part: str, landmarks: bool) -> list[int]:
    joints = PARTS["face"] if part == "jaw" else _ROTATED[part]
    return np.flatnonzero(np.isin(_ANCHORS[: None if landmarks else JOINT_COUNT], joints)).tolist()


def layout(*, landmarks: bool) -> Layout:
    """1,185 columns with the mesh's landmarks, and 753 without."""
    blocks = [block for block in features.LAYOUT.blocks if block.name in _CARRIED[:-1]]
    for part, joints in _ROTATED.items():
        anchors = _ANCHORS[_points(part, landmarks)].tolist()
        blocks += [
            Block(f"{part}_positions", part, anchors[part == "body" :], 3),
            Block(f"{part}_velocities", part, anchors, 3),
            Block(f"{part}_rotations", part, joints, 6),
        ]
    return Layout((*blocks, Block("expressions", "face", [JOINT["jaw"]], EXPRESSION_COUNT)))


def from_compact(compact: ndarray, *, landmarks: bool) -> ndarray:
    """(..., frames, compact columns) to (..., frames, columns)."""
    if compact.ndim > 2:
        return np.stack([from_compact(clip, landmarks=landmarks) for clip in compact])
    motion = features.decode(compact)
    frames = len(compact)
    rotations, points = motion.world_pose()
    if landmarks:
        points = np.concatenate([points, landmarks_of(motion, rotations, points)], 1)
    unturn = quat.about(quat.Y, -features.travel(compact)[0])[:, None]
    local = motion.local_rotations.copy()
    local[:, :1] = quat.multiply(unturn, local[:, :1])
    velocities = quat.rotate(unturn, signals.steps(points)) * FPS
    points = quat.rotate(unturn, points - points[:, :1] * [1, 0, 1])
    blocks = [compact[:, COLUMNS[name]] for name in _CARRIED[:-1]]
    for part, joints in _ROTATED.items():
        chosen = _points(part, landmarks)
        blocks += [points[:, chosen[part == "body" :]], velocities[:, chosen], quat.to_6d(local[:, joints])]
    return np.hstack([block.reshape(frames, -1) for block in (*blocks, motion.expressions)], dtype=np.float32)


def to_compact(values: ndarray, layout: Layout) -> ndarray:
    """The compact features of the same parts. The rotations decide the pose."""
    if values.ndim > 2:
        return np.stack([to_compact(clip, layout) for clip in values])
    frames = len(values)
    present = layout.widths(values.shape[1])
    local = quat.identity(frames, JOINT_COUNT)
    for part, joints in _ROTATED.items():
        if f"{part}_rotations" in present:
            local[:, joints] = quat.from_6d(values[:, layout.columns[f"{part}_rotations"]].reshape(frames, -1, 6))
    world = kinematics.to_world(local[:, _BODY])
    blocks = {name: values[:, layout.columns[name]] for name in _CARRIED if name in present}
    compact = features.assembled(blocks | features.pose_blocks(world, local))
    last = [block.part for block in layout.blocks if block.name in present][-1]
    return compact[:, : features.PART_COLUMNS[last].stop]
