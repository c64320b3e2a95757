"""Find the people in a file of the SMPL family, however its arrays are nested."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import containers, feature_columns, kimodo, smpl_parameters, trackers
from omnimotion_characters.formats.containers import numbers
from omnimotion_characters.formats.inputs import Input, NoMotionError
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion.errors import OmniMotionError

_DEEPEST = 5
_MOST_NODES = 1_000_000
_HAND_KEYS = ("hand_pose", "pose", "pose_coeffs")
_POSITION_KEYS = (
    "joints",
    "joints3d",
    "joints3d_25",
    "keypoints3d_optim",
    "keypoints3d",
    "positions",
    "posed_joints",
    "pose_world_landmarks",
    "world_landmarks",
    "landmarks",
    "motion",
)
_SIDE = re.compile(r"(?<![a-z])(?:(left|lh)|right|rh)(?![a-z])")
_Path = tuple[str, ...]


def read(file: Input) -> list[Recording]:
    return read_tree(
        containers.load(file), file.hints, file.name.replace("\\", "/").rpartition("/")[2], file.wanted_fps
    )


def read_tree(tree: Any, hints: Hints, name: str = "", wanted_fps: float | None = None) -> list[Recording]:
    """``name`` is asked which hand a lone MANO hand is."""
    if isinstance(tree, ndarray):
        return feature_columns.recordings(tree, hints)
    if isinstance(tree, list) and tree and isinstance(tree[0], list | ndarray) and trackers.translated(tree) is tree:
        return feature_columns.recordings(numbers(tree, "the array", gaps=True), hints)
    nodes = list(_mappings(tree))
    hands = {side: fingers for path, fields in nodes for side, fingers in _hand(fields, (name, *path))}
    bodies = [
        (path, fields)
        for path, fields in nodes
        if smpl_parameters.body_key(fields) and not any(_hand(fields, ("left",)))
    ]
    people = [person for path, fields in bodies for person in _people(path, fields)]
    if people:
        return [
            _named(recording, path, fields, len(people))
            for path, fields in people
            for recording in smpl_parameters.recordings(smpl_parameters.thinned(fields, hints, wanted_fps), hints)
        ]
    if hands:
        return [smpl_parameters.hands_alone(hands, hints)]
    placed = [(path, fields) for path, fields in nodes if any(key in fields for key in _POSITION_KEYS)]
    for path, fields in nodes:
        if kimodo.is_kimodo(fields):
            return kimodo.recordings(fields, hints)
        if "rotations" in fields and "root_positions" in fields:
            return [feature_columns.from_unity(fields, hints)]
        if any(_hand(fields, ("left",))):
            raise OmniMotionError('it holds one MANO hand, but does not say which; put "left" or "right" in its name')
        if placed and path == placed[0][0]:
            return _positions(
                [node for node in placed if node[0][:-1] == path[:-1] and len(node[0]) == len(path)], hints
            )
    raise NoMotionError('it holds no motion: there is no array of SMPL poses, such as "poses", nor of joint positions')


def _positions(people: list[tuple[_Path, Mapping[Any, Any]]], hints: Hints) -> list[Recording]:
    key = next(key for key in _POSITION_KEYS if key in people[0][1])
    people = [(path, fields) for path, fields in people if key in fields]
    return [
        _named(recording, path, fields, len(people))
        for path, fields in people
        for recording in feature_columns.recordings(numbers(fields[key], key, gaps=True), hints)
    ]


def _named(recording: Recording, path: _Path, fields: Mapping[Any, Any], count: int) -> Recording:
    if "seq_name" in fields:
        return replace(recording, take=f"{fields['seq_name']} {recording.take}".strip())
    return replace(recording, person=path[-1]) if count > 1 and path else recording


def _mappings(tree: Any) -> Iterator[tuple[_Path, Mapping[Any, Any]]]:
    """Every mapping down to those that hold poses, with frame-by-frame ones stacked."""
    pending: list[tuple[_Path, Any]] = [((), tree)]
    for path, node in pending:
        node = trackers.translated(node)
        if isinstance(node, list) and node and isinstance(node[0], Mapping):
            node = dict(enumerate(node))
        if isinstance(node, Mapping) and not smpl_parameters.body_key(node) and _by_frame(node):
            node = _stacked({int(key): value for key, value in node.items()}, _DEEPEST)
        if not isinstance(node, Mapping):
            continue
        yield path, node
        if not smpl_parameters.body_key(node) and len(path) < _DEEPEST:
            pending += [((*path, str(key)), value) for key, value in node.items() if not isinstance(value, ndarray)]
        if len(pending) > _MOST_NODES:
            raise OmniMotionError(f"it is over the limit of {_MOST_NODES:,} nested entries")


def _by_frame(node: Mapping[Any, Any]) -> bool:
    """Its keys count up, and under each is a single pose."""
    if not node or not all(str(key).isascii() and str(key).isdigit() and len(str(key)) < 10 for key in node):
        return False
    first = next(iter(node.values()))
    for _ in range(_DEEPEST):
        first = first[0] if isinstance(first, list) and first else first
        if not isinstance(first, Mapping) or not first:
            return False
        if key := smpl_parameters.body_key(first) or next((key for key in _HAND_KEYS if key in first), None):
            poses = numbers(first[key], key, gaps=True)
            return poses.ndim == 1 or poses.shape[:1] == (1,) or (poses.ndim == 2 and poses.shape[1] == 3)
        first = next((value for value in first.values() if isinstance(value, Mapping | list)), None)
    return False


def _stacked(frames: Mapping[int, Any], depth: int) -> Any:
    """Turn ``{frame: {name: value}}`` inside out. People listed in each frame are followed by their ``id``."""
    frames = dict(sorted(frames.items()))
    first = next(iter(frames.values()))
    if isinstance(first, list) and first and isinstance(first[0], Mapping):
        return _stacked({frame: _by_person(listed) for frame, listed in frames.items()}, depth)
    if not isinstance(first, Mapping) or not depth:
        return list(frames.values())
    inside: dict[Any, dict[int, Any]] = {}
    for frame, fields in frames.items():
        for key, value in fields.items() if isinstance(fields, Mapping) else ():
            inside.setdefault(key, {})[frame] = value
    return {key: _stacked(values, depth - 1) for key, values in inside.items()} | {"frame_ids": list(frames)}


def _by_person(listed: Any) -> dict[str, Mapping[Any, Any]]:
    people = enumerate(listed if isinstance(listed, list) else [])
    return {f"person{fields.get('id', number)}": fields for number, fields in people if isinstance(fields, Mapping)}


def _people(path: _Path, fields: Mapping[Any, Any]) -> list[tuple[_Path, Mapping[Any, Any]]]:
    """A group's arrays have a first axis of people."""
    key = str(smpl_parameters.body_key(fields))
    poses = fields[key]
    if not (isinstance(poses, ndarray) and poses.ndim == 3 and poses.shape[1] > 1 and poses.shape[2] > 4):
        return [(path, fields)]
    each = {name: value for name, value in fields.items() if np.ndim(value) > 1 and len(value) == len(poses)}
    return [
        ((f"person{n + 1}",), {**fields, **{name: value[n] for name, value in each.items()}}) for n in range(len(poses))
    ]


def _hand(fields: Mapping[Any, Any], path: _Path) -> Iterator[tuple[str, ndarray]]:
    key = next((key for key in _HAND_KEYS if key in fields), None)
    sides = [match for part in path for match in _SIDE.finditer(part.lower())]
    if (
        key
        and sides
        and (values := numbers(fields[key], key, gaps=True)).size
        and values.shape[-1:] in ((45,), (48,), (4,))
    ):
        turns = smpl_parameters.rotations(values, {15: None, 16: None})
        if turns is not None:
            yield "left" if sides[-1][1] else "right", turns[:, -15:]
