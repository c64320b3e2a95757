"""Put what trackers of video save under the names that the readers of parameters and positions know."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.containers import numbers
from omnimotion_motion.errors import OmniMotionError

IN_CAMERA_SPACE = "omnimotion_in_camera_space"
"""A field that marks parameters as a camera saw them."""
_WORLD_FIELDS = {"pose_world": "pose", "poses_root_world": "global_orient", "trans_world": "trans"}
"""WHAM's, each with the name of the camera's field that it replaces."""
_LANDMARK_KEYS = (
    *("pose_world_landmarks", "poseWorldLandmarks", "world_landmarks", "worldLandmarks"),
    *("pose_landmarks", "poseLandmarks", "landmarks", "landmark"),
)
"""MediaPipe's, in Python and JavaScript, with those in metres first."""
_LANDMARK_COUNT = 33


def translated(node: Any) -> Any:
    """A part of a file's tree, with world coordinates in place of a camera's. What no tracker wrote is unchanged."""
    if (people := _mediapipe(node)) is not None:
        return people
    if not isinstance(node, Mapping) or not node:
        return node
    if "smpl_params_global" in node:  # GVHMR, whose other entries repeat the same person.
        return node["smpl_params_global"]
    if "pose_world" in node or "poses_root_world" in node:
        return dict(node) | {ours: node[theirs] for theirs, ours in _WORLD_FIELDS.items() if theirs in node}
    if not isinstance(node, dict):
        return node
    first = next(iter(node.values()))
    if isinstance(first, Mapping) and "tid" in first and "smpl" in first:
        return _phalp(list(node.values()))
    if isinstance(first, Mapping) and "trans_world" in first and all(str(key).isdigit() for key in node):
        # WHAM numbers its people from 0, and a bare number would be taken for a place in the list.
        return {f"person{key}": person for key, person in node.items()}
    return node


def _phalp(frames: list[Any]) -> dict[str, Any]:
    """4D-Humans and PHALP list the people in each picture.

    Their cameras have a made-up focal length, so depths are many times too large and jump about. They are not used.
    """
    tracks: dict[str, dict[int, Mapping[str, Any]]] = {}
    try:
        for number, frame in enumerate(frames):
            # A track that is lost goes on with its last pose, and counts the frames since.
            ages = frame.get("tracked_time") or [0] * len(frame["tid"])
            for track, pose, age in zip(frame["tid"], frame["smpl"], ages, strict=True):
                if not age:
                    tracks.setdefault(f"person{track}", {})[int(frame.get("time", number))] = pose
        return {name: _phalp_person(dict(sorted(poses.items()))) for name, poses in tracks.items()}
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise OmniMotionError(f"its 4D-Humans tracks are damaged: {error}") from error


def _phalp_person(poses: dict[int, Mapping[str, Any]]) -> dict[str, Any]:
    fields = {key: np.array([pose[key] for pose in poses.values()]) for key in ("global_orient", "body_pose", "betas")}
    return fields | {"frame_ids": list(poses), IN_CAMERA_SPACE: True}


def _mediapipe(node: Any) -> dict[str, Any] | None:
    """People's positions, from a list of frames that each hold landmarks with an ``x``, a ``y`` and a ``z``."""
    if not isinstance(node, list) or not any(map(_landmark_lists, node)):
        return None
    frames = [_landmark_lists(frame) for frame in node]
    lost = np.full((_LANDMARK_COUNT, 3), np.nan)
    return {
        f"person{place + 1}": {
            "joints": np.array([_points(frame[place]) if frame[place:] else lost for frame in frames])
        }
        for place in range(max(map(len, frames)))
    }


def _landmark_lists(frame: Any) -> list[list[Any]]:
    """Each person's landmarks in one frame."""
    for _ in range(2):
        if isinstance(frame, Mapping):
            frame = next((frame[key] for key in _LANDMARK_KEYS if key in frame), None)
    if not isinstance(frame, list) or not frame:
        return []
    people = frame if isinstance(frame[0], list) else [frame]
    return [
        person
        for person in people
        if isinstance(person, list) and len(person) == _LANDMARK_COUNT and isinstance(person[0], Mapping)
    ]


def _points(landmarks: list[Any]) -> ndarray:
    if not all(isinstance(point, Mapping) and {"x", "y", "z"} <= point.keys() for point in landmarks):
        raise OmniMotionError('each of its landmarks needs an "x", a "y" and a "z"')
    return numbers([[point[axis] for axis in "xyz"] for point in landmarks], "landmarks", gaps=True)
