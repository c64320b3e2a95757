"""Read the takes or the character of a binary or text FBX file."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from functools import reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import face_rigs, fbx_surfaces
from omnimotion_characters.formats.fbx_binary import OUR_MARK, ROTATION_ORDERS
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import MAX_JOINT_FRAMES, check_timing, thinning
from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, FbxNode, Graph
from omnimotion_characters.retargeting.animation import Poses, Recording
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError

_AXES = dict(enumerate(sign * axis for axis in np.eye(3, dtype=np.float32) for sign in (1, -1)))
_MOST_SECONDS = 600


def read(file: Input) -> list[Recording]:
    graph, takes, ours, _, weights = read_takes(file)
    recordings = face_rigs.with_faces(graph.recordings(takes, file.hints), lambda recording: weights[recording.take])
    return [replace(recording, ours=recording.take in ours) for recording in recordings]


def read_rig(file: Input) -> tuple[Graph, Poses | None]:
    """The character, and its first take."""
    graph, takes, *_ = read_takes(file, "rig")
    return graph, graph.world(takes[0][2], {}) if takes else None


def read_takes(
    file: Input, purpose: str = "takes"
) -> tuple[Graph, list[tuple[str, float, ndarray]], set[str], list[float], dict[str, list[tuple[str, ndarray]]]]:
    """The graph, its takes, those that we wrote last, the second at which each starts, and each one's named weights."""
    if not find_spec("ufbx"):
        raise OmniMotionError("reading FBX needs ufbx, which on Windows has wheels only up to Python 3.13")
    arguments = (Path(__file__).with_name("fbx_worker.py"), purpose, MAX_JOINT_FRAMES, *thinning(file.wanted_fps))
    command = [sys.executable, "-P", *map(str, arguments)]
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
        defaults = stored["defaults"]
        graph = Graph(
            names=facts["names"],
            parents=facts["parents"],
            defaults=defaults,
            bound={node: fbx_surfaces.matrix_of(columns) for node, columns in facts["bound"]},
            up=_AXES.get(facts["up"]),
            metres=facts["metres"],
            groups=set(facts["groups"]),
            fbx_nodes=[_fbx_node(*pair) for pair in zip(facts["compositions"], defaults, strict=True)],
        )
        if purpose == "rig":
            try:
                graph = replace(graph, surfaces=fbx_surfaces.read(file, facts, stored, graph.placed))
            except (OmniMotionError, LookupError, ValueError) as error:
                graph = replace(graph, unread_surfaces=f"its mesh is damaged or too large: {error}")
        # Blender names a take "Armature|walk".
        names = [name.rpartition("|")[2] for name in facts["takes"]]
        takes = [(name, facts["rates"][number], stored[f"take{number}"]) for number, name in enumerate(names)]
        weights = {
            name: list(zip(facts["weight_names"][number], stored[f"weights{number}"], strict=True))
            for number, name in enumerate(names)
        }
    marks = dict(zip(names, facts["descriptions"], strict=True))
    our_marks = [mark for mark in marks.values() if mark.startswith(OUR_MARK)]
    latest = max(our_marks, key=lambda mark: (len(mark), mark), default=None)
    return graph, takes, {name for name, mark in marks.items() if mark == latest}, facts["starts"], weights


def _fbx_node(properties: dict[str, Any], default: ndarray) -> FbxNode:
    order = ROTATION_ORDERS[properties["order"] % len(ROTATION_ORDERS)]
    pre_rotation = _rotation(properties["PreRotation"], ROTATION_ORDERS[0])
    post_rotation = _rotation(properties["PostRotation"], ROTATION_ORDERS[0])
    composed = quat.multiply(pre_rotation, _rotation(properties["angles"], order))
    if abs(quat.dot(quat.multiply(composed, quat.inverse(post_rotation)), default[ROTATION])) < 1 - 1e-6:
        # A node whose RotationActive is off lists these, and does not use them.
        order, pre_rotation, post_rotation = ROTATION_ORDERS[0], quat.IDENTITY, quat.IDENTITY
    rotation_pivot = np.array(properties["RotationPivot"])
    scaling_shift = properties["ScalingOffset"] + (1 - default[SCALE]) * properties["ScalingPivot"]
    pivot = rotation_pivot + properties["RotationOffset"]
    return FbxNode(properties["model"], order, pre_rotation, post_rotation, pivot, scaling_shift - rotation_pivot)


def _rotation(xyz_degrees: list[float], order: str) -> ndarray:
    turns = quat.about(np.eye(3), np.radians(xyz_degrees))
    return reduce(quat.multiply, [turns["xyz".index(axis)] for axis in order])
