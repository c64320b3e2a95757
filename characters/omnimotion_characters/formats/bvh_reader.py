"""Read Biovision hierarchy files."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import LARGEST_VALUE, MAX_JOINTS, check_timing, frame_stride
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.retargeting import people
from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

_CHANNEL = re.compile(r"[xyz](position|rotation|scale)")
_Lines = Iterator[tuple[int, str]]


@dataclass
class Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


def read(file: Input) -> list[Recording]:
    return people.recordings([("", read_animation(file.content, file.wanted_fps))], file.hints)


def read_rig(file: Input) -> tuple[Graph, Poses | None]:
    """The skeleton, and its motion if it has one."""
    graph = graph_of(_hierarchy(_lines(file.content)))
    with suppress(OmniMotionError):
        return graph, read_animation(file.content).poses
    return graph, None


def graph_of(joints: list[Joint]) -> Graph:
    defaults = np.array([[*joint.offset, *quat.IDENTITY, 1, 1, 1] for joint in joints])
    return Graph([joint.name for joint in joints], [joint.parent for joint in joints], defaults, {}, None, None)


def _lines(content: bytes) -> _Lines:
    numbered = enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace"), 1)
    return ((number, line) for number, line in numbered if line.strip())


def read_animation(content: bytes, wanted_fps: float | None = None) -> Animation:
    """Read a BVH file on its own skeleton."""
    joints, values, fps = read_channels(content, wanted_fps)
    parents = tuple(joint.parent for joint in joints)
    rest_offsets = np.array([joint.offset for joint in joints], np.float32)
    rest = _placed(quat.identity(1, len(joints)), rest_offsets[None], parents)
    rotations, offsets = local_poses(joints, values)
    poses = Poses.in_blocks(lambda block: _placed(rotations[block], offsets[block], parents), len(values))
    return Animation(Skeleton(tuple(joint.name for joint in joints), parents, rest), poses, fps)


def read_channels(content: bytes, wanted_fps: float | None = None) -> tuple[list[Joint], ndarray, float]:
    """The joints, the (frames, channels) values, and the frame rate."""
    lines = _lines(content)
    joints = _hierarchy(lines)
    frames = _header_number(lines, "Frames")
    frame_time = _header_number(lines, "Frame Time")
    fps = _frame_rate(frame_time)
    check_timing(frames, fps, len(joints))
    channel_count = sum(len(joint.channels) for joint in joints)
    stride = frame_stride(frames, fps, wanted_fps)
    return joints, _values(lines, frames, channel_count, stride), fps / stride


def _frame_rate(frame_time: float) -> float:
    """Exporters round the frame time: 0.0333 means 30 fps, but 0.033367 means 29.97."""
    if frame_time <= 0:
        raise OmniMotionError(f"Frame Time must be above zero, not {frame_time:g}")
    fps = 1 / frame_time
    decimals = len(f"{frame_time:.7f}".rstrip("0")) - 2
    if decimals >= 3 and fps < LARGEST_VALUE and abs(1 / max(round(fps), 1) - frame_time) < 10.0**-decimals:
        return round(fps)
    return fps


def _numbers(words: list[str], line_number: int) -> list[float]:
    numbers = []
    for word in words:
        try:
            numbers.append(float(word))
        except ValueError:
            numbers.append(math.nan)
        if not abs(numbers[-1]) < LARGEST_VALUE:
            advice = "; BVH takes a decimal point and spaces between values" if "," in word else ""
            raise OmniMotionError(f"line {line_number}: {word[:40]!r} is not a usable number{advice}")
    return numbers


def _statements(lines: _Lines) -> Iterator[tuple[int, list[str]]]:
    """The words of the hierarchy, a statement at a time, wherever its braces stand."""
    for number, line in lines:
        for statement in re.split(r"([{}])", line):
            if words := statement.split():
                yield number, words


def _hierarchy(lines: _Lines) -> list[Joint]:
    statements = _statements(lines)
    if not any(words[0].upper() == "HIERARCHY" for _, words in statements):
        raise OmniMotionError("not a BVH file in UTF-8 text: it has no HIERARCHY line")
    joints: list[Joint] = []
    open_joints: list[int] = []
    for number, words in statements:
        keyword = words[0].upper()
        if keyword == "MOTION" and joints and not open_joints:
            return joints
        if (keyword == "ROOT" and not open_joints) or (keyword in ("JOINT", "END") and open_joints):
            if len(joints) == MAX_JOINTS:
                raise OmniMotionError(f"line {number}: over the limit of {MAX_JOINTS:,} joints")
            joints.append(
                Joint("" if keyword == "END" else " ".join(words[1:]), open_joints[-1] if open_joints else -1)
            )
        elif keyword == "{" and joints:
            open_joints.append(len(joints) - 1)
        elif keyword == "}" and open_joints:
            open_joints.pop()
        elif keyword == "OFFSET" and open_joints and len(words) == 4:
            joints[open_joints[-1]].offset = _numbers(words[1:], number)
        elif keyword == "CHANNELS" and open_joints:
            channels = [word.lower() for word in words[2:]]
            if words[1:2] != [str(len(channels))] or not all(map(_CHANNEL.fullmatch, channels)):
                raise OmniMotionError(f"line {number}: cannot read the channels {' '.join(words[1:])[:100]!r}")
            joints[open_joints[-1]].channels = channels
        elif not keyword.startswith(("#", "//")):
            raise OmniMotionError(f"line {number}: did not expect {' '.join(words)[:60]!r} in the hierarchy")
    raise OmniMotionError("the file is cut off: it ends before MOTION")


def _header_number(lines: _Lines, label: str) -> float:
    number, line = next(lines, (0, ""))
    if not number:
        raise OmniMotionError(f'the file is cut off: it ends before "{label}:"')
    name, _, value = line.partition(":")
    if name.lower().split() != label.lower().split():
        raise OmniMotionError(f'line {number}: expected "{label}:", not {line.strip()[:40]!r}')
    return _numbers([value.strip()], number)[0]


def _values(lines: _Lines, frames: float, channel_count: int, stride: int) -> ndarray:
    rows = []
    held = 0
    for held, row in enumerate(lines, 1):
        if (held - 1) % stride == 0:
            rows.append(row)
    try:
        values = np.loadtxt([line for _, line in rows], np.float32, ndmin=2) if rows else np.empty((0, channel_count))
        readable = values.shape[1] == channel_count and (np.abs(values) < LARGEST_VALUE).all()
    except ValueError:
        readable = False
    if not readable:
        for number, line in rows:
            if (count := len(_numbers(line.split(), number))) != channel_count:
                raise OmniMotionError(
                    f"line {number}: {count} values, but the hierarchy declares {channel_count} channels"
                )
        raise OmniMotionError("the frames hold values that are not plain decimal numbers")
    if held != frames:
        cause = "the file is cut off: " if held < frames else ""
        raise OmniMotionError(f"{cause}it declares {frames:.0f} frames but holds {held}")
    return values


def _placed(rotations: ndarray, offsets: ndarray, parents: tuple[int, ...]) -> Poses:
    """World poses, from local (frames, joints, 4) rotations and (frames, joints, 3) offsets of one or more trees."""
    roots = [joint for joint, parent in enumerate(parents) if parent < 0]
    world, positions = [], []
    for root, end in pairwise([*roots, len(parents)]):
        tree = (-1, *(parent - root for parent in parents[root + 1 : end]))
        world.append(kinematics.to_world(rotations[:, root:end], tree))
        positions.append(kinematics.positions(world[-1], offsets[:, root], offsets[:, root:end], tree))
    return Poses(np.concatenate(world, 1), np.concatenate(positions, 1))


def local_poses(joints: list[Joint], values: ndarray) -> tuple[ndarray, ndarray]:
    """(frames, joints, 4) rotations and (frames, joints, 3) offsets, each in its parent's axes."""
    rest_offsets = np.array([joint.offset for joint in joints], np.float32)
    offsets = np.tile(rest_offsets, (len(values), 1, 1))
    rotations = quat.identity(len(values), len(joints))
    columns = iter(values.T)
    # Joints that share an order of rotation are turned together.
    by_order: dict[str, dict[int, list[ndarray]]] = {}
    for index, joint in enumerate(joints):
        named = [(channel, next(columns)) for channel in joint.channels]
        turns = [(channel[0], column) for channel, column in named if channel.endswith("rotation")]
        by_order.setdefault("".join(axis for axis, _ in turns), {})[index] = [column for _, column in turns]
        shift = np.zeros((len(values), 3), np.float32)
        moved = [("xyz".index(channel[0]), column) for channel, column in named if channel.endswith("position")]
        for axis, column in moved:
            shift[:, axis] = column
        # Most exporters write a joint's whole offset in its position channels; some write the change from it.
        if moved and (joint.parent < 0 or quat.length(shift[0] - rest_offsets[index]) < quat.length(shift[0])):
            offsets[:, index] = shift
        elif moved:
            offsets[:, index] += shift
    for order, group in by_order.items():
        radians = np.radians(np.array(list(group.values()), np.float32))
        for place, letter in enumerate(order):
            turn = quat.about((quat.X, quat.Y, quat.Z)["xyz".index(letter)], radians[:, place].T)
            rotations[:, list(group)] = quat.multiply(rotations[:, list(group)], turn) if place else turn
    return rotations, offsets
