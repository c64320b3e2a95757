"""Write Biovision hierarchy files: SMPL-X's joint names, centimetres, Y up, a T-pose as the zero pose."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.skeleton import JOINT, NAMES, OFFSETS, PARENTS, both

_CENTIMETRES = 100
_TIPS = dict.fromkeys([*both("foot"), *both("eye_smplhf"), JOINT["jaw"]], 0.05 * quat.Z)
"""Where an end joint's bone points, if not on along the bone before it."""


def write(motion: Motion, path: Path) -> None:
    angles = euler_zxy(motion.local_rotations[:, list(_depth_first(0))]).reshape(motion.frames, -1)
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write("\n".join(["HIERARCHY", *_declaration(0), "MOTION", f"Frames: {motion.frames}", ""]))
        file.write(f"Frame Time: {1 / motion.fps:.9f}\n")
        np.savetxt(file, np.concatenate([motion.root_position * _CENTIMETRES, angles], 1), "%.4f")


def _children(joint: int) -> list[int]:
    return [child for child, parent in enumerate(PARENTS) if parent == joint]


def _depth_first(joint: int) -> Iterator[int]:
    yield joint
    for child in _children(joint):
        yield from _depth_first(child)


def _offset(metres: ndarray) -> str:
    return "OFFSET " + " ".join(f"{value:.4f}" for value in metres * _CENTIMETRES)


def _declaration(joint: int) -> list[str]:
    channels = "3" if joint else "6 Xposition Yposition Zposition"
    inside = [_offset(OFFSETS[joint]), f"CHANNELS {channels} Zrotation Xrotation Yrotation"]
    below = [line for child in _children(joint) for line in _declaration(child)]
    inside += below or ["End Site", "{", f"\t{_offset(_TIPS.get(joint, OFFSETS[joint]))}", "}"]
    return [f"{'JOINT' if joint else 'ROOT'} {NAMES[joint]}", "{", *(f"\t{line}" for line in inside), "}"]


def euler_zxy(rotations: ndarray) -> ndarray:
    """(frames, joints, 4) to degrees about Z, X and Y, chosen so that no curve jumps from one frame to the next."""
    rows = np.moveaxis(quat.to_matrix(quat.unit(rotations.astype(np.float64))), (-2, -1), (0, 1))
    z = np.arctan2(-rows[0, 1], rows[1, 1])
    x = np.arctan2(rows[2, 1], np.hypot(rows[0, 1], rows[1, 1]))
    # Y is what is left once Z is undone, which stays right in gimbal lock, where Z itself is arbitrary.
    undone = np.cos(z) * rows[0] + np.sin(z) * rows[1]
    y = np.arctan2(undone[2], undone[0])
    # Every rotation has a second set of angles. Changing sets turns both Z and Y by half a turn.
    changes = np.cos(np.diff(z, axis=0, prepend=z[:1])) + np.cos(np.diff(y, axis=0, prepend=y[:1])) < 0
    other = np.cumsum(changes, 0) % 2
    angles = np.stack([z + np.pi * other, np.where(other, np.pi - x, x), y + np.pi * other], -1)
    return np.degrees(np.unwrap(angles, axis=0))
