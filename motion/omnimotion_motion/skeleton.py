"""SMPL-X's 55 joints at rest: metres, Y up, facing +Z, left at +X, soles on y = 0."""

import json
from pathlib import Path

import numpy as np

from omnimotion_motion import quaternions as quat

_JOINTS = json.loads(Path(__file__).with_name("smplx-skeleton.json").read_bytes())["joints"]

NAMES: tuple[str, ...] = tuple(joint["name"] for joint in _JOINTS)
JOINT = {name: index for index, name in enumerate(NAMES)}
PARENTS: tuple[int, ...] = tuple(JOINT.get(joint["parent"], -1) for joint in _JOINTS)
JOINT_COUNT = len(NAMES)
BODY_JOINT_COUNT = JOINT["jaw"]
"""The joints before the jaw, eyes and fingers."""
EXPRESSION_COUNT = 100
SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "pinky")

_MODEL_REST = np.array([joint["rest"] for joint in _JOINTS], np.float32)
MODEL_PELVIS = _MODEL_REST[0]
"""The pelvis in SMPL-X's own frame, to which a file's ``trans`` is added."""
_SOLE_IN_MODEL_FRAME = -1.303
REST = _MODEL_REST - np.array([MODEL_PELVIS[0], _SOLE_IN_MODEL_FRAME, MODEL_PELVIS[2]], np.float32)


def offsets(rest: np.ndarray) -> np.ndarray:
    """Each joint's place from its parent's."""
    return rest - rest[np.maximum(PARENTS, 0)]


OFFSETS = offsets(REST)


def joints(*names: str) -> list[int]:
    return [JOINT[name] for name in names]


def both(name: str) -> list[int]:
    """The left and the right joint of a pair."""
    return [JOINT[f"{side}_{name}"] for side in SIDES]


def nearest_among(joint: int, present: set[int]) -> int:
    """The joint itself if it is present, or else the first above it that is."""
    return joint if joint in present else nearest_among(PARENTS[joint], present)


def _hand(side: str) -> list[int]:
    return sorted(JOINT[f"{side}_{finger}{bone}"] for finger in FINGERS for bone in (1, 2, 3))


PARTS = {
    "legs": joints("pelvis") + both("hip") + both("knee") + both("ankle") + both("foot"),
    "torso": joints("spine1", "spine2", "spine3"),
    "head": joints("neck", "head"),
    "left_arm": joints("left_collar", "left_shoulder", "left_elbow", "left_wrist"),
    "right_arm": joints("right_collar", "right_shoulder", "right_elbow", "right_wrist"),
    "left_hand": _hand("left"),
    "right_hand": _hand("right"),
    "face": joints("jaw") + both("eye_smplhf"),
}

FOOT_JOINTS = joints("left_ankle", "left_foot", "right_ankle", "right_foot")
"""Heels and toes, in the order of ``Motion.contacts``."""

MIRROR = [JOINT[n.replace("left", "right") if "left" in n else n.replace("right", "left")] for n in NAMES]

LIMB_BONES = {
    JOINT[f"{side}_{start}"]: JOINT[f"{side}_{end}"]
    for side in SIDES
    for start, end in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
}
"""The joint that each long bone starts at, and the one it ends at."""


def _curled(amount: float) -> np.ndarray:
    curl_degrees = {"index": (12, 20, 10), "middle": (16, 26, 13), "ring": (20, 30, 15), "pinky": (22, 32, 17)}
    curl_degrees["thumb"] = (14, 10, 10)
    pose = quat.identity(JOINT_COUNT)
    for side in SIDES:
        for finger, angles in curl_degrees.items():
            chain = [JOINT[f"{side}_{finger}{bone}"] for bone in (1, 2, 3)]
            towards_palm = quat.unit(quat.cross(REST[chain[2]] - REST[chain[0]], -quat.Y))
            pose[chain] = quat.about(towards_palm, amount * np.radians(angles))
    return pose


RELAXED = _curled(1)
"""The rest pose with loosely curled fingers: what joints hold when a source did not capture them."""
MEAN_HANDS = _curled(1.5)
"""Stands in for SMPL-X's mean hand pose, which is part of its licensed files."""
