"""Motions on the wire."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from numpy import ndarray

from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_engine.misses import worst
from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE_COUNT
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.skeleton import JOINT_COUNT
from omnimotion_proto.v1 import motion_pb2 as wire

_MOST_VALUES = 400_000
"""In one message, which then stays under 4 MiB even if every joint misses a goal in every frame."""


def header(tracks: Tracks, motion: Motion, frames: int) -> wire.Header:
    animated = [True] * len(tracks.names) if tracks.rig else motion.captured.tolist()
    joints = [
        wire.Joint(
            name=name,
            parent=parent,
            offset=rest[TRANSLATION],
            rotation=rest[ROTATION],
            scale=rest[SCALE],
            animated=moves,
        )
        for name, parent, rest, moves in zip(
            tracks.labels(), tracks.parents, tracks.rest.tolist(), animated, strict=True
        )
    ]
    return wire.Header(
        joints=joints,
        fps=tracks.fps,
        seed=motion.seed or 0,
        frames=frames,
        metres=tracks.metres,
        up=tracks.up.tolist(),
        face_shapes=FACE_SHAPES,
        lap=motion.lap,
    )


def packed(tracks: Tracks, first_frame: int, misses: Iterable[Miss]) -> Iterator[wire.Frames]:
    """In as few messages as fit."""

    def flat(values: ndarray | None) -> list[Any]:
        return [] if values is None else values[frames].ravel().tolist()

    keys = tracks.keys
    size = max(_MOST_VALUES // (7 * len(tracks.names) + 8 * len(tracks.props) + 110 + SHAPE_COUNT), 1)
    faces = tracks.expressions if tracks.expressions is not None and tracks.expressions.any() else None
    for first in range(0, len(keys), size):
        frames = slice(first, first + size)
        message = wire.Frames(
            times=flat((first_frame + np.arange(len(keys))) / tracks.fps),
            root_positions=flat(keys[:, 0, TRANSLATION]),
            contacts=flat(tracks.contacts),
            expressions=flat(faces),
            props=[
                wire.PropFrames(
                    name=name, positions=flat(track.positions), rotations=flat(track.rotations), held=flat(track.held)
                )
                for name, track in tracks.props.items()
            ],
            misses=[] if first else [wire.Miss(**asdict(miss)) for miss in misses],
        )
        if tracks.face is not None:
            _add_floats(message, message.FACE_FIELD_NUMBER, tracks.face[frames])
        _add_floats(message, message.ROTATIONS_FIELD_NUMBER, keys[frames, :, ROTATION])
        if tracks.rig:
            _add_floats(message, message.TRANSLATIONS_FIELD_NUMBER, keys[frames, :, TRANSLATION])
        yield message


def _add_floats(message: wire.Frames, field: int, values: ndarray) -> None:
    """Far faster than from a list. On the wire, a list of floats differs from its bytes only in its tag."""
    as_bytes = BytesValue(value=values.astype("<f4").tobytes()).SerializeToString()
    message.MergeFromString(bytes([field << 3 | 2]) + as_bytes[1:])


def unpacked(frames: wire.Frames, stream_header: wire.Header) -> Motion:
    rotations = np.array(frames.rotations, np.float32)
    root = np.array(frames.root_positions, np.float32)
    motion = Motion.of(rotations.reshape(-1, JOINT_COUNT, 4), root.reshape(-1, 3), stream_header.fps)
    if frames.expressions:
        motion.expressions[:] = np.array(frames.expressions).reshape(motion.frames, -1)
    return replace(
        motion,
        contacts=np.array(frames.contacts, bool).reshape(motion.frames, -1),
        face=np.array(frames.face, np.float32).reshape(-1, SHAPE_COUNT),
        captured=np.array([joint.animated for joint in stream_header.joints]),
        seed=stream_header.seed,
        misses=misses_of(frames),
    )


def misses_of(message: wire.Frames | wire.Summary) -> tuple[Miss, ...]:
    return tuple(Miss(miss.goal, miss.joint, miss.time, miss.metres, miss.degrees) for miss in message.misses)


def summary(frames: int, fps: float, seed: int, misses: Iterable[Miss]) -> wire.Summary:
    return wire.Summary(
        seconds=frames / fps, fps=fps, seed=seed, misses=[wire.Miss(**asdict(miss)) for miss in worst(misses)]
    )
