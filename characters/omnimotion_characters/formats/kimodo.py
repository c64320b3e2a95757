"""Read the NPZ files of NVIDIA's Kimodo: world positions and rotations, on skeletons that only their sizes name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from omnimotion_characters.formats.containers import numbers
from omnimotion_characters.formats.limits import check_timing
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.retarget import retarget
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, FINGERS, NAMES, PARENTS
from omnimotion_motion.timing import FPS

_POSITIONS, _ROTATIONS = "posed_joints", "global_rot_mats"
_ROBOT_JOINT_COUNT = 34


def _soma(*, whole: bool) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The names and parents of SOMA's 77 joints, or of the 30 that leave out fingers and tips."""
    names: list[str] = []
    parents: list[int] = []

    def chain(above: str, *joints: str) -> None:
        for name in joints:
            parents.append(names.index(above) if above else -1)
            names.append(name)
            above = name

    chain("", "Hips", "Spine1", "Spine2", "Chest", "Neck1", "Neck2", "Head", *["HeadEnd"] * whole)
    for name in ("Jaw", "LeftEye", "RightEye"):
        chain("Head", name)
    for side in ("Left", "Right"):
        chain("Chest", *(side + name for name in ("Shoulder", "Arm", "ForeArm", "Hand")))
        for finger in FINGERS if whole else ("thumb", "middle"):
            bones = [*("123" if finger == "thumb" else "1234") * whole, "End"]
            chain(f"{side}Hand", *(f"{side}Hand{finger.title()}{bone}" for bone in bones))
    for side in ("Left", "Right"):
        chain("Hips", *(side + name for name in ("Leg", "Shin", "Foot", "ToeBase", *["ToeEnd"] * whole)))
    return tuple(names), tuple(parents)


_SKELETONS = {77: _soma(whole=True), 30: _soma(whole=False), 22: (NAMES[:BODY_JOINT_COUNT], PARENTS[:BODY_JOINT_COUNT])}


def is_kimodo(fields: Mapping[Any, Any]) -> bool:
    return _POSITIONS in fields and _ROTATIONS in fields


def recordings(fields: Mapping[Any, Any], hints: Hints) -> list[Recording]:
    """One for each sample of a batch."""
    positions, matrices = numbers(fields[_POSITIONS], _POSITIONS), numbers(fields[_ROTATIONS], _ROTATIONS)
    if positions.ndim not in (3, 4) or positions.shape[-1] != 3 or matrices.shape != (*positions.shape, 3):
        raise OmniMotionError(f'"{_POSITIONS}" has shape {positions.shape}, and "{_ROTATIONS}" {matrices.shape}')
    frames, count = positions.shape[-3:-1]
    if count == _ROBOT_JOINT_COUNT:
        raise OmniMotionError("it is Kimodo's motion for the G1 robot, which has no head; use a SOMA or SMPL-X model")
    if count not in _SKELETONS:
        raise OmniMotionError(f"it has {count} joints, but Kimodo's human skeletons have 22, 30 or 77")
    check_timing(frames if positions.size else 0, FPS, count)
    samples = zip(
        quat.from_matrix(matrices).reshape(-1, frames, count, 4), positions.reshape(-1, frames, count, 3), strict=True
    )
    return [retarget(_animation(Poses(*sample), hints.fps or FPS), hints) for sample in samples]


def _animation(poses: Poses, fps: float) -> Animation:
    names, parents = _SKELETONS[poses.positions.shape[1]]
    above = np.maximum(parents, 0)
    offsets = quat.rotate(quat.inverse(poses.rotations[0, above]), poses.positions[0] - poses.positions[0, above])
    unturned = quat.identity(1, len(names))
    rest = Poses(unturned, kinematics.positions(unturned, offsets[:1], offsets, parents))
    return Animation(Skeleton(names, parents, rest), poses, fps, quat.Y)
