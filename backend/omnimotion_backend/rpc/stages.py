"""A stage's motions on the wire."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from omnimotion_backend.rpc import motions
from omnimotion_characters.formats.stages import Staging
from omnimotion_characters.formats.tracks import own_tracks
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.props import Grip, Hold, Spot
from omnimotion_proto.v1.gateway_pb2 import StageFramesResponse
from omnimotion_proto.v1.motion_pb2 import Summary

_CHUNK_BYTES = 2**20
_GOALS = ("aims", "gazes", "holds")
"""What a rig meets again with its own limbs."""
_KINDS = {kind.__name__: kind for kind in (Gaze, Hold, Grip, Spot)}


def packed(staging: Staging) -> Iterator[StageFramesResponse]:
    for player in staging.cast:
        motion = player.motion
        tracks = replace(own_tracks(motion, player.name), metres=player.size)
        yield StageFramesResponse(name=player.name, header=motions.header(tracks, motion, motion.frames))
        for frames in motions.packed(tracks, 0, motion.misses):
            yield StageFramesResponse(name=player.name, frames=frames)
        goals = _encoded([getattr(motion, name) for name in _GOALS])
        for first in range(0, len(goals), _CHUNK_BYTES):
            yield StageFramesResponse(name=player.name, goals=goals[first : first + _CHUNK_BYTES])
    yield StageFramesResponse(summary=motions.summary(motion.frames, motion.fps, staging.seed, staging.misses))


def unpacked(replies: Iterable[StageFramesResponse]) -> tuple[dict[str, Motion], Summary]:
    found = {}
    summary = Summary()
    for name, group in groupby(replies, lambda reply: reply.name):
        first, *parts = group
        if first.HasField("summary"):
            summary = first.summary
            continue
        motion = joined([motions.unpacked(part.frames, first.header) for part in parts if part.HasField("frames")])
        goals = _decoded(b"".join(part.goals for part in parts))
        found[name] = replace(motion, **dict(zip(_GOALS, goals, strict=True)))
    return found, summary


def _encoded(value: Any) -> bytes:
    """An NPZ file of its arrays, and of the rest as JSON."""
    arrays: list[np.ndarray] = []

    def plain(part: Any) -> Any:
        if is_dataclass(part):
            return {"kind": type(part).__name__} | {field.name: getattr(part, field.name) for field in fields(part)}
        if np.ndim(part) == 0:
            return part.item()
        arrays.append(part)
        return {"array": f"arr_{len(arrays) - 1}"}

    layout = json.dumps(value, default=plain).encode()
    content = io.BytesIO()
    np.savez(content, *arrays, layout=np.frombuffer(layout, np.uint8))
    return content.getvalue()


def _decoded(content: bytes) -> list[Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:

        def restored(part: dict[str, Any]) -> Any:
            if "array" in part:
                return arrays[part["array"]]
            return _KINDS[part.pop("kind")](**dict(zip(part, _frozen(part.values()), strict=True)))

        return _frozen(json.loads(arrays["layout"].tobytes(), object_hook=restored))


def _frozen(values: Iterable[Any]) -> list[Any]:
    return [tuple(value) if isinstance(value, list) else value for value in values]
