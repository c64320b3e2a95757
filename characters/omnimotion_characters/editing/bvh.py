"""Change some frames of a BVH file, and leave every other byte as it is."""

import re
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.editing.angles import continuing
from omnimotion_characters.editing.respliced import Take, changed
from omnimotion_characters.formats import bvh_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION, Graph

_FEWEST_DECIMALS = 4
"""Coarser angles would make a new span tremble."""


def takes(file: Input) -> list[tuple[str, Take]]:
    joints, values, fps = bvh_reader.read_channels(file.content)
    rotations, offsets = bvh_reader.local_poses(joints, values)
    transforms = np.concatenate([offsets, rotations, np.ones_like(offsets)], -1, dtype=float)
    return [("", Take(bvh_reader.graph_of(joints), transforms, fps))]


def character(file: Input) -> Graph:
    return bvh_reader.read_rig(file)[0]


def write(file: Input, number: int, take: Take, transforms: ndarray, span: slice, path: Path) -> bool:
    joints, values, _ = bvh_reader.read_channels(file.content)
    turned, moved = (changed(take.transforms[span], transforms[span], columns) for columns in (ROTATION, TRANSLATION))
    new_values: dict[int, ndarray] = {}
    first = 0
    for node, joint in enumerate(joints):
        columns = dict(zip(joint.channels, range(first, first + len(joint.channels)), strict=True))
        first += len(joint.channels)
        if node in turned:
            new_values |= _angles(columns, values, transforms[:, node, ROTATION], span)
        shifts = transforms[span, node, TRANSLATION] - take.transforms[span, node, TRANSLATION]
        for axis, shift in zip("xyz", shifts.T, strict=True):
            if node in moved and (column := columns.get(f"{axis}position")) is not None:
                new_values[column] = values[span, column] + shift
    path.write_bytes(_with_values(file.content, len(values), span, new_values))
    return True


def _angles(columns: dict[str, int], values: ndarray, rotations: ndarray, span: slice) -> dict[int, ndarray]:
    """A joint with fewer than three channels keeps only what those can hold."""
    keyed = {channel[0]: column for channel, column in columns.items() if channel.endswith("rotation")}
    order = "".join(dict.fromkeys([*keyed, *"xyz"]))
    old = np.zeros((len(values), 3))
    old[:, : len(keyed)] = values[:, list(keyed.values())]
    return dict(zip(keyed.values(), continuing(rotations, order, old, span).T, strict=False))


def _with_values(content: bytes, frames: int, span: slice, new_values: dict[int, ndarray]) -> bytes:
    lines = content.splitlines(keepends=True)
    rows = [place for place, line in enumerate(lines) if line.partition(b"#")[0].strip()][-frames:]
    decimals = max([_FEWEST_DECIMALS, *map(len, re.findall(rb"\.(\d+)", lines[rows[0]]))])
    for frame, place in enumerate(rows[span]):
        # The numbers are at the odd places, between their own spacing.
        parts = re.split(rb"(\S+)", lines[place])
        for column, numbers in new_values.items():
            parts[2 * column + 1] = b"%.*f" % (decimals, numbers[frame])
        lines[place] = b"".join(parts)
    return b"".join(lines)
