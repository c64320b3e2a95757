"""Read the takes of a binary or text FBX file."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import MAX_JOINT_FRAMES, check_timing
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.retargeting.animation import Poses, Recording
from omnimotion_motion.errors import OmniMotionError

_AXES = dict(enumerate(sign * axis for axis in np.eye(3, dtype=np.float32) for sign in (1, -1)))
_MOST_SECONDS = 600


def read(file: Input) -> list[Recording]:
    graph, takes = _open(file)
    return graph.recordings(takes, file.hints)


def read_rig(file: Input) -> tuple[Graph, Poses | None]:
    """The skeleton, and its first take."""
    graph, takes = _open(file)
    return graph, graph.world(takes[0][2], {}) if takes else None


def _open(file: Input) -> tuple[Graph, list[tuple[str, float, ndarray]]]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("fbx_worker.py")), str(MAX_JOINT_FRAMES)]
    try:
        done = subprocess.run(command, input=file.content, capture_output=True, timeout=_MOST_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise OmniMotionError(f"not a readable FBX file: reading it took over {_MOST_SECONDS} s") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().splitlines() or ["the parser crashed on it"]
        raise OmniMotionError(f"not a readable FBX file; it may be cut off: {cause[-1]}")
    with np.load(io.BytesIO(done.stdout)) as stored:
        facts = json.loads(str(stored["facts"]))
        check_timing(1, facts["fps"], len(facts["names"]))
        bound = {node: np.vstack([np.array(columns).T, [0, 0, 0, 1]]) for node, columns in facts["bound"]}
        graph = Graph(
            facts["names"],
            facts["parents"],
            stored["defaults"],
            bound,
            _AXES.get(facts["up"]),
            facts["metres"],
            {},
            facts["groups"],
        )
        # Blender names a take "Armature|walk".
        names = [name.rpartition("|")[2] for name in facts["takes"]]
        return graph, [(name, facts["fps"], stored[f"take{number}"]) for number, name in enumerate(names)]
