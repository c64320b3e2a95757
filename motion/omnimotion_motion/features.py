"""The numbers that a model sees for each frame.

Poses are relative to the heading, so a stride looks the same wherever it is taken. The ``track`` block says where the
clip has got to in its own frame, for the sake of turns and of targets in space.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, groupby

import numpy as np
from numpy import ndarray

from omnimotion_motion import kinematics, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, EXPRESSION_COUNT, JOINT, JOINT_COUNT, PARTS, RELAXED, REST
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, headings

_ANCHORING_FRAMES = 8
"""Turns and steps that are quicker than this are taken from their rates, which are smoother than the blocks."""
_BODY = list(range(BODY_JOINT_COUNT))
_AXIS_ANGLE_BLOCKS = {"left_hand": PARTS["left_hand"], "right_hand": PARTS["right_hand"], "jaw": [JOINT["jaw"]]}


@dataclass(frozen=True)
class Block:
    name: str
    part: str
    joints: list[int]
    """The joints that its columns describe, in order."""
    columns_per_joint: int

    @property
    def width(self) -> int:
        return len(self.joints) * self.columns_per_joint


@dataclass(frozen=True)
class Layout:
    """A model has the first so many parts, so its columns are those of the first so many blocks."""

    blocks: tuple[Block, ...]

    @cached_property
    def columns(self) -> dict[str, slice]:
        ends = accumulate(block.width for block in self.blocks)
        return {block.name: slice(end - block.width, end) for block, end in zip(self.blocks, ends, strict=True)}

    @cached_property
    def part_columns(self) -> dict[str, slice]:
        return {
            part: slice(self.columns[blocks[0].name].start, self.columns[blocks[-1].name].stop)
            for part, group in groupby(self.blocks, key=lambda block: block.part)
            if (blocks := list(group))
        }

    @cached_property
    def column_joints(self) -> ndarray:
        """The joint that each column describes."""
        return np.concatenate([np.repeat(block.joints, block.columns_per_joint) for block in self.blocks])

    def widths(self, columns: int) -> dict[str, int]:
        """The blocks in the first columns: what a checkpoint records, so that it is never read against others."""
        return {block.name: block.width for block in self.blocks if self.columns[block.name].stop <= columns}


_BLOCKS = (
    Block("track", "body", [0], 2),  # x and z from the clip's first frame, metres
    Block("heading", "body", [0], 2),  # sine and cosine of the turn since the clip's first frame
    Block("turn_rate", "body", [0], 1),  # radians a second, to the left
    Block("velocity", "body", [0], 2),  # leftwards and forwards, metres a second
    Block("height", "body", [0], 1),  # of the pelvis, metres
    Block("positions", "body", _BODY[1:], 3),  # from the pelvis, metres
    Block("rotations", "body", _BODY, 6),  # world rotations, less the heading
    Block("contacts", "body", [0], 4),
    Block("left_hand", "hands", PARTS["left_hand"], 3),  # local, axis-angle
    Block("right_hand", "hands", PARTS["right_hand"], 3),
    Block("jaw", "jaw", [JOINT["jaw"]], 3),
    Block("expressions", "face", [JOINT["jaw"]], EXPRESSION_COUNT),
)
LAYOUT = Layout(_BLOCKS)
COLUMNS = LAYOUT.columns
PART_COLUMNS = LAYOUT.part_columns
COLUMN_JOINTS = LAYOUT.column_joints
WIDTH = len(COLUMN_JOINTS)
FIRST_COLUMNS = np.array(
    [
        np.argmax(np.equal(COLUMN_JOINTS, JOINT["jaw"] if joint in PARTS["face"] else joint))
        for joint in range(JOINT_COUNT)
    ]
)
"""For each joint, a column that describes it. The jaw's stands for the eyes."""
RATES = slice(COLUMNS["turn_rate"].start, COLUMNS["velocity"].stop)
"""The columns that are changes per second."""


def encode(motion: Motion, body_only: bool = False) -> ndarray:
    """Describe a motion at 30 fps: (frames, ``WIDTH``). With ``body_only``, the hands' and jaw's columns are zero."""
    heading = headings(motion)
    unturn = quat.about(quat.Y, -heading)
    local = motion.local_rotations[:, :BODY_JOINT_COUNT].copy()
    local[:, 0] = quat.multiply(unturn, local[:, 0])
    blocks = {
        "turn_rate": signals.steps(heading) * FPS,
        "velocity": quat.rotate(unturn, signals.steps(motion.root_position))[:, ::2] * FPS,
        "height": motion.root_position[:, 1],
        "contacts": motion.contacts,
        "expressions": motion.expressions,
    }
    return assembled(blocks | pose_blocks(kinematics.to_world(local), None if body_only else motion.local_rotations))


def pose_blocks(unturned_rotations: ndarray, local_rotations: ndarray | None) -> dict[str, ndarray]:
    """From the body's world rotations less the heading, and every joint's local rotation."""
    positions = kinematics.positions(unturned_rotations, np.zeros(3))
    body = {"positions": positions[:, 1:], "rotations": quat.to_6d(unturned_rotations)}
    if local_rotations is None:
        return body
    return body | {name: quat.to_axis_angle(local_rotations[:, joints]) for name, joints in _AXIS_ANGLE_BLOCKS.items()}


def assembled(blocks: dict[str, ndarray]) -> ndarray:
    """Features from their blocks, with the track that the rates imply."""
    features = np.zeros((len(blocks["height"]), WIDTH), np.float32)
    for name, values in blocks.items():
        features[:, COLUMNS[name]] = values.reshape(len(features), -1)
    restart_track(features)
    return features


def restart_track(features: ndarray) -> None:
    """Make (..., frames, columns) features start at the origin facing +Z, in place."""
    heading, track = travel(features)
    features[..., COLUMNS["track"]] = track[..., ::2]
    features[..., COLUMNS["heading"]] = np.stack([np.sin(heading), np.cos(heading)], -1)


@cache
def anchoring_filter(frames: int) -> ndarray:
    """(frames, frames): multiplying by it keeps what changes slowly in a row of frames."""
    clock = np.arange(frames)
    weights = np.exp(-0.5 * ((clock[:, None] - clock) / _ANCHORING_FRAMES) ** 2)
    return (weights / weights.sum(0)).astype(np.float32)


def anchor_heading(features: ndarray) -> None:
    """Make the turn rates of predicted (frames, columns) features add up to their heading block, in place.

    A small error in the rates adds up to a large one far along a path. The block's errors do not add up.
    """
    heading, _ = travel(features)
    sine, cosine = features[:, COLUMNS["heading"]].T
    lacking = (sine * np.cos(heading) - cosine * np.sin(heading)) @ anchoring_filter(len(features))
    features[:-1, COLUMNS["turn_rate"].start] += np.diff(lacking) * FPS


def anchor_track(features: ndarray) -> None:
    """Make the velocities of predicted (frames, columns) features add up to their track block, in place."""
    heading, track = travel(features)
    lacking = np.zeros_like(track)
    lacking[:, ::2] = anchoring_filter(len(features)).T @ (features[:, COLUMNS["track"]] - track[:, ::2])
    local_steps = quat.rotate(quat.about(quat.Y, -heading[:-1]), np.diff(lacking, axis=0))
    features[:-1, COLUMNS["velocity"]] += local_steps[:, ::2] * FPS


def decode(features: ndarray) -> Motion:
    """The motion that (frames, columns) features describe, starting at the origin and facing +Z."""
    frames = len(features)
    heading, track = travel(features)
    local = np.tile(RELAXED, (frames, 1, 1))
    unturned = quat.from_6d(features[:, COLUMNS["rotations"]].reshape(frames, -1, 6))
    local[:, :BODY_JOINT_COUNT] = kinematics.to_local(unturned)
    local[:, 0] = quat.multiply(quat.about(quat.Y, heading), local[:, 0])
    captured = np.arange(JOINT_COUNT) < BODY_JOINT_COUNT
    present = LAYOUT.widths(features.shape[1])
    for name, joints in _AXIS_ANGLE_BLOCKS.items():
        if name in present:
            local[:, joints] = quat.from_axis_angle(features[:, COLUMNS[name]].reshape(frames, -1, 3))
            captured[joints] = True
    motion = Motion.of(local, track * GROUND + features[:, COLUMNS["height"]] * quat.Y)
    if "expressions" in present:
        motion.expressions[:] = features[:, COLUMNS["expressions"]]
    return replace(motion, contacts=features[:, COLUMNS["contacts"]] > 0.5, captured=captured)


def travel(features: ndarray) -> tuple[ndarray, ndarray]:
    """Each frame's heading (..., frames) and place on the ground (..., frames, 3)."""
    turns = features[..., COLUMNS["turn_rate"]][..., 0].astype(np.float64) / FPS
    heading = np.cumsum(turns, -1) - turns
    local_steps = np.zeros((*heading.shape, 3))
    local_steps[..., ::2] = features[..., COLUMNS["velocity"]] / FPS
    steps = quat.rotate(quat.about(quat.Y, heading), local_steps)
    return heading, np.cumsum(steps, -2) - steps


_RESTING = pose_blocks(kinematics.to_world(RELAXED[None, :BODY_JOINT_COUNT]), RELAXED[None])
AT_REST = assembled({"height": REST[:1, 1], **_RESTING})[0]
