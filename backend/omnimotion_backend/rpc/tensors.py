"""Arrays, goals and clip requests on the wire. Nothing that arrives is trusted."""

import math
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_engine.clips import ClipRequest
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.goals import ARRAYS, Goals
from omnimotion_proto.v1.inference_pb2 import ClipGoals, SampleRequest, Tensor

MOST_BYTES = 2**28
"""Of a message between services: an hour of music."""
ANY_SIZE = range(2**31)
_LARGEST = 1e6
"""No feature is near this, and its square still fits single precision."""


def packed(array: ndarray) -> Tensor:
    return Tensor(shape=array.shape, values=array.astype("<f4", copy=False).tobytes())


def unpacked(tensor: Tensor, name: str, *shape: int | range, gaps: bool = False) -> ndarray:
    """An array of this shape, in which a range stands for any of its sizes. ``gaps`` allows NaN."""
    sizes = [range(allowed, allowed + 1) if isinstance(allowed, int) else allowed for allowed in shape]
    if len(tensor.shape) != len(sizes) or not all(
        size in allowed for size, allowed in zip(tensor.shape, sizes, strict=True)
    ):
        wanted = ", ".join(
            str(allowed[0]) if len(allowed) == 1 else f"{allowed[0]} to {allowed[-1]}" for allowed in sizes
        )
        raise OmniMotionError(f"{name}: its shape must be ({wanted}), not {tuple(tensor.shape[:8])}")
    content = tensor.values
    if len(content) != 4 * math.prod(tensor.shape):
        raise OmniMotionError(f"{name}: {len(content):,} bytes do not fill its shape")
    array = np.frombuffer(content, "<f4").reshape(tuple(tensor.shape)).copy()
    if not ((np.abs(array) <= _LARGEST) | (gaps and np.isnan(array))).all():
        raise OmniMotionError(f"{name}: it holds values that are not numbers, or are far too large")
    return array


def packed_goals(goals: Goals) -> ClipGoals:
    arrays = {name: packed(array) for name in ARRAYS if not np.isnan(array := getattr(goals, name)).all()}
    frame, place = goals.onward or (0, None)
    return ClipGoals(
        frames=goals.frames, arrays=arrays, onward_frame=frame, onward_place=None if place is None else packed(place)
    )


def unpacked_goals(message: ClipGoals, most_frames: int) -> Goals:
    if not 1 <= message.frames <= most_frames or {*message.arrays} - {*ARRAYS}:
        raise OmniMotionError(f"goals: they need 1 to {most_frames} frames, and arrays among {', '.join(ARRAYS)}")
    goals = Goals.free(message.frames)
    for name, tensor in message.arrays.items():
        getattr(goals, name)[:] = unpacked(tensor, f"goals.{name}", *getattr(goals, name).shape, gaps=True)
    if not message.HasField("onward_place"):
        return goals
    if message.onward_frame < message.frames:
        raise OmniMotionError("goals.onward_frame: must be after the clip")
    return replace(goals, onward=(message.onward_frame, unpacked(message.onward_place, "goals.onward_place", 3)))


def packed_request(request: ClipRequest, background: bool) -> SampleRequest:
    conditions = {"text": request.text, "history": request.history, **request.conditions}
    return SampleRequest(
        frames=request.frames,
        seed=request.seed,
        conditions={name: packed(rows) for name, rows in conditions.items() if rows is not None},
        guided=request.guided,
        goals=packed_goals(request.goals) if request.goals else None,
        background=background,
        new_prompt=request.new_prompt,
    )
