"""Check a request's ``look`` and ``hands``."""

import math
from collections.abc import Mapping

import numpy as np
from numpy import ndarray

from omnimotion_engine.spatial import frame_at, last_frame, named, numbers
from omnimotion_motion import hands
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.hands import HeldShape
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.skeleton import SIDES
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest, HandShape, Look

_MOST_ENTRIES = 1000
_SHAPES = {name.replace("-", "_"): name for name in hands.SHAPES}


def overlay(
    request: GenerateRequest, frames: int, scene: Scene, size: float = 1, faces: Mapping[str, ndarray] | None = None
) -> Overlay:
    """Its gazes and its hands' shapes. Of two that overlap, the one that begins later wins.

    Args:
        scene: At our size.
        size: How many times as large as ours the body is that the request's positions are for.
        faces: For each other character by name, where its eyes are at our size: (3,) or (frames, 3).
    """
    for name in ("look", "hands"):
        if (count := len(getattr(request, name))) > _MOST_ENTRIES:
            raise OmniMotionError(f"{name}: {count:,} entries is over the limit of {_MOST_ENTRIES:,}")
    if request.look and (request.loop or request.cycle) and not request.output.in_place:
        raise OmniMotionError("look: each lap of a loop would see the point from elsewhere, so add output.in_place")
    gazes = [
        _gaze(look, f"look[{number}]", frames, scene, size, faces or {}) for number, look in enumerate(request.look)
    ]
    shapes = [
        shape for number, entry in enumerate(request.hands) for shape in _shapes(entry, f"hands[{number}]", frames)
    ]
    return Overlay(
        tuple(sorted(gazes, key=lambda gaze: gaze.start)), tuple(sorted(shapes, key=lambda shape: shape.start))
    )


def _times(entry: Look | HandShape, where: str, frames: int) -> tuple[float, float]:
    first = frame_at(entry.time, frames, f"{where}.time")
    last = last_frame(entry.time, entry.until, frames, where) if entry.HasField("until") else frames - 1
    # At a higher frame rate, the motion goes on a little past its last frame.
    return first / FPS, last / FPS if last < frames - 1 else math.inf


def _gaze(look: Look, where: str, frames: int, scene: Scene, size: float, faces: Mapping[str, ndarray]) -> Gaze:
    if look.HasField("at") == bool(look.position):
        raise OmniMotionError(f"{where}: give either at, which names a thing, or a position")
    (start, end) = _times(look, where, frames)
    if look.position:
        return Gaze(start, end, np.array(numbers(look.position, 3, f"{where}.position")) / size, goal=where)
    if look.at in faces:
        return Gaze(start, end, faces[look.at], goal=where)
    thing = scene.named(look.at, f"{where}.at")
    return Gaze(start, end, thing.centre, prop=thing.name if thing.kind == "prop" else "", goal=where)


def sides_of(word: str, where: str) -> tuple[str, ...]:
    """The hands that ``left``, ``right`` or ``both`` stands for."""
    side = named(word, (*SIDES, "both"), "side", where)
    return tuple(SIDES) if side == "both" else (side,)


def _shapes(entry: HandShape, where: str, frames: int) -> list[HeldShape]:
    shape = _SHAPES[named(entry.shape, _SHAPES, "shape", f"{where}.shape")]
    sides = sides_of(entry.side if entry.HasField("side") else "both", f"{where}.side")
    return [HeldShape(*_times(entry, where, frames), side, hands.rotations(shape, side)) for side in sides]
