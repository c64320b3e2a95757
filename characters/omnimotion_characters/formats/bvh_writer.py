"""Write Biovision hierarchy files, with the rest pose as the zero pose."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.scene_graph import world_matrices
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.retargeting.animation import Poses
from omnimotion_motion import euler
from omnimotion_motion import quaternions as quat

_USUAL_ORDER = "zxy"
_ROWS_AT_ONCE = 1000
_KEYS_AT_ONCE = 200_000
"""Nodes times frames. Their matrices take some tens of megabytes."""


def write(clips: Sequence[Tracks], path: Path) -> None:
    (tracks,) = clips
    tracks = tracks.in_centimetres()
    # A BVH has one root, so any others hang from the first.
    other_roots = [node for node, parent in enumerate(tracks.parents) if parent < 0 and node]
    parents = [-1, *(max(parent, 0) for parent in tracks.parents[1:])]
    keyed = sorted({0, *other_roots, *tracks.columns})
    moved = {0, *other_roots, *tracks.moved}
    rest = Poses.of_matrices(world_matrices(tracks.rest[None], tracks.parents, {}))
    rotations, translations = _local_keys(tracks, rest, keyed, [parents[node] for node in keyed])
    orders, angles = euler.curves(rotations, _USUAL_ORDER)
    offsets = rest.positions[0] - rest.positions[0, parents]
    offsets[0] = 0
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[1:], 1):
        children[parent].append(node)

    places = {node: place for place, node in enumerate(keyed)}
    lines = ["HIERARCHY"]
    columns: list[ndarray] = []
    row_format: list[str] = []
    pending: list[tuple[int | None, str]] = [(0, "")]
    while pending:
        joint, indent = pending.pop()
        if joint is None:
            lines.append(indent + "}")
            continue
        if not tracks.names[joint] and not children[joint]:
            lines += _end_site(offsets[joint], indent)
            continue
        order = orders[places[joint]] if joint in places else _USUAL_ORDER
        channels = ["Xposition", "Yposition", "Zposition"] * (joint in moved) + [f"{a.upper()}rotation" for a in order]
        columns += [translations[:, places[joint]]] if joint in moved else []
        columns += [angles[:, places[joint]]] if joint in places else []
        row_format += ["%.5f" if joint in places else "0"] * len(channels)
        name = re.sub(r"[\s{}]", "_", tracks.names[joint]) or f"node{joint}"
        inner = indent + "\t"
        lines += [f"{indent}{'JOINT' if joint else 'ROOT'} {name}", indent + "{", inner + _offset(offsets[joint])]
        lines.append(f"{inner}CHANNELS {len(channels)} {' '.join(channels)}")
        lines += [] if children[joint] else _end_site(0.5 * offsets[joint], inner)
        pending += [(None, indent), *((child, inner) for child in reversed(children[joint]))]

    lines += ["MOTION", f"Frames: {len(angles)}", f"Frame Time: {1 / tracks.fps:.9f}", ""]
    row = " ".join(row_format) + "\n"
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\n".join(lines))
        for first in range(0, len(angles), _ROWS_AT_ONCE):
            table = np.concatenate([column[first : first + _ROWS_AT_ONCE] for column in columns], 1)
            file.writelines(row % tuple(values.tolist()) for values in table)


def _local_keys(tracks: Tracks, rest: Poses, nodes: list[int], parents: list[int]) -> tuple[ndarray, ndarray]:
    """Some nodes' rotations and translations from their parents. The first is the root.

    BVH joints have neither axes nor scales of their own, so everything is taken from world space.
    """
    rotations = np.empty((len(tracks.keys), len(nodes), 4), np.float32)
    translations = np.empty((len(tracks.keys), len(nodes), 3), np.float32)
    step = max(_KEYS_AT_ONCE // len(tracks.names), 1)
    for first in range(0, len(tracks.keys), step):
        matrices = world_matrices(tracks.filled(slice(first, first + step)).keys, tracks.parents, {})
        own, above = (Poses.of_matrices(matrices[:, listed]) for listed in (nodes, parents))
        turns = quat.multiply(own.rotations, quat.inverse(rest.rotations[:, nodes]))
        undo = quat.multiply(rest.rotations[:, parents], quat.inverse(above.rotations))
        undo[:, 0] = quat.IDENTITY
        above.positions[:, 0] = 0
        rotations[first : first + step] = quat.multiply(undo, turns)
        translations[first : first + step] = quat.rotate(undo, own.positions - above.positions)
    return rotations, translations


def _offset(vector: ndarray) -> str:
    return "OFFSET " + " ".join(f"{value:.6f}" for value in vector)


def _end_site(offset: ndarray, indent: str) -> list[str]:
    return [indent + line for line in ("End Site", "{", f"\t{_offset(offset)}", "}")]
