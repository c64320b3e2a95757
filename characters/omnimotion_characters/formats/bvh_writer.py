"""Write Biovision hierarchy files, with the rest pose as the zero pose."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.scene_graph import world_matrices
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.retargeting.animation import Poses
from omnimotion_motion import euler, kinematics
from omnimotion_motion import quaternions as quat


def write(clips: Sequence[Tracks], path: Path) -> None:
    (tracks,) = clips
    tracks = tracks.in_centimetres()
    parents = tuple(tracks.parents)
    rest = Poses.of_matrices(world_matrices(tracks.rest[None], parents, {}))
    posed = Poses.of_matrices(world_matrices(tracks.keys, parents, {}))
    # BVH joints have neither axes nor scales of their own, so everything is taken from world space.
    turns = quat.multiply(posed.rotations, quat.inverse(rest.rotations))
    orders, angles = euler.curves(kinematics.to_local(turns, parents), "zxy")
    offsets = rest.positions[0] - rest.positions[0, parents]
    offsets[0] = 0
    columns: list[ndarray] = []

    def declared(node: int) -> Iterator[str]:
        if not tracks.names[node]:
            yield from _end_site(offsets[node])
            return
        channels = [f"{axis.upper()}rotation" for axis in orders[node]]
        if node == 0 or node in tracks.moved:
            channels = ["Xposition", "Yposition", "Zposition", *channels]
            from_parent = quat.rotate(
                quat.inverse(turns[:, parents[node]]), posed.positions[:, node] - posed.positions[:, parents[node]]
            )
            columns.append(from_parent if node else posed.positions[:, 0])
        columns.append(angles[:, node])
        below = [line for child in tracks.children(node) for line in declared(child)]
        inside = [
            _offset(offsets[node]),
            f"CHANNELS {len(channels)} {' '.join(channels)}",
            *(below or _end_site(0.5 * offsets[node])),
        ]
        name = re.sub(r"[\s{}]", "_", tracks.names[node])
        yield from (f"{'JOINT' if node else 'ROOT'} {name}", "{", *(f"\t{line}" for line in inside), "}")

    header = ["HIERARCHY", *declared(0), "MOTION", f"Frames: {len(angles)}", f"Frame Time: {1 / tracks.fps:.9f}", ""]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\n".join(header))
        np.savetxt(file, np.concatenate(columns, 1), "%.5f")


def _offset(vector: ndarray) -> str:
    return "OFFSET " + " ".join(f"{value:.6f}" for value in vector)


def _end_site(offset: ndarray) -> list[str]:
    return ["End Site", "{", f"\t{_offset(offset)}", "}"]
