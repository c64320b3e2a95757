"""Read the Master Motor Map XML files of KIT's motion data."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.containers import numbers
from omnimotion_characters.formats.inputs import Input, NoMotionError
from omnimotion_characters.formats.limits import check_timing
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_characters.retargeting.retarget import retarget
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

_USUAL_FPS = 100
_AXES = {"x": quat.X, "y": quat.Y, "z": quat.Z}
# The reference body stands along Z, faces +Y and has its arms down. Offsets are shares of its height.
_TRUNK = {
    "root": ("pelvis", "", (0, 0, 0)),
    "BP": ("spine1", "root", (0, 0, 0.04)),
    "BT": ("spine3", "BP", (0, 0, 0.06)),
    "BLN": ("neck", "BT", (0, 0, 0.21)),
    "BUN": ("head", "BLN", (0, 0, 0.03)),
}
_LEFT_LIMBS = {
    "S": ("shoulder", "BT", (-0.11, 0, 0.188)),
    "E": ("elbow", "S", (0, 0, -0.188)),
    "W": ("wrist", "E", (0, 0, -0.145)),
    "H": ("hip", "root", (-0.052, 0, 0)),
    "K": ("knee", "H", (0, 0, -0.245)),
    "A": ("ankle", "K", (0, 0, -0.246)),
    "F": ("foot", "A", (0, 0.079, -0.02)),
}
_JOINTS = _TRUNK | {
    side[0].upper() + code: (f"{side}_{role}", side[0].upper() * (parent in _LEFT_LIMBS) + parent, (sign * x, y, z))
    for side, sign in (("left", 1), ("right", -1))
    for code, (role, parent, (x, y, z)) in _LEFT_LIMBS.items()
}


def read(file: Input) -> list[Recording]:
    try:
        document = ElementTree.fromstring(file.content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise OmniMotionError(f"not readable XML; it may be cut off: {error}") from error
    people = [
        motion
        for motion in document.iterfind("Motion")
        if motion.find("JointOrder/Joint[@name='LKx_joint']") is not None
    ]
    if not people:
        raise NoMotionError("it holds no motion: it has no Master Motor Map of a person")
    recordings = [retarget(_animation(person), file.hints) for person in people]
    if len(recordings) == 1:
        return recordings
    return [replace(recording, person=f"person{number}") for number, recording in enumerate(recordings, 1)]


def _column(motion: ElementTree.Element, tag: str, width: int) -> ndarray:
    rows = [frame.findtext(tag, "").split() for frame in motion.iterfind("MotionFrames/MotionFrame")]
    try:
        return numbers(np.array(rows, float).reshape(len(rows), width), tag)
    except ValueError as error:
        raise OmniMotionError(f"a frame's {tag} is not {width} numbers") from error


def _animation(motion: ElementTree.Element) -> Animation:
    order = [joint.get("name") for joint in motion.iterfind("JointOrder/Joint")]
    times = _column(motion, "Timestep", 1)[:, 0]
    fps = round(float((len(times) - 1) / max(np.ptp(times), 1e-9)), 2) if len(times) > 1 else _USUAL_FPS
    check_timing(len(times), fps)
    angles = dict(zip(order, _column(motion, "JointPosition", len(order)).T, strict=True))
    angles |= dict(
        zip(("rootx_joint", "rooty_joint", "rootz_joint"), _column(motion, "RootRotation", 3).T, strict=True)
    )
    codes = list(_JOINTS)
    local = quat.identity(len(times), len(codes))
    for joint, code in enumerate(codes):
        for axis in "xzy" if joint else "zyx":
            local[:, joint] = quat.multiply(
                local[:, joint], quat.about(_AXES[axis], angles.get(f"{code}{axis}_joint", 0.0))
            )
    try:
        millimetres = 1000 * float(motion.findtext("ModelProcessorConfig/Height", "1.75"))
    except ValueError as error:
        raise OmniMotionError("its Height is not a number") from error
    parents = tuple(codes.index(parent) if parent else -1 for _, parent, _ in _JOINTS.values())
    offsets = millimetres * np.array([offset for _, _, offset in _JOINTS.values()])
    unturned = quat.identity(1, len(codes))
    rest = Poses(unturned, kinematics.positions(unturned, offsets[:1], offsets, parents))
    world = kinematics.to_world(local, parents)
    poses = Poses(world, kinematics.positions(world, _column(motion, "RootPosition", 3), offsets, parents))
    roles = {role: joint for joint, (role, _, _) in enumerate(_JOINTS.values())}
    return Animation(Skeleton(tuple(codes), parents, rest, roles), poses, fps, quat.Z)
