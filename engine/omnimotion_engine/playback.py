"""What a game asks of a clip: its speed, its direction, one stride, or a pose to start and end in."""

import math
from dataclasses import dataclass

from omnimotion_engine.assets import Assets
from omnimotion_engine.requests import IDLE
from omnimotion_motion import feet, transforms
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest

FASTEST = 12
"""Metres a second, on our own body: the fastest sprint on record."""
_MOST_DEGREES = 720


@dataclass(frozen=True)
class Gait:
    """Straight and even travel. The model chooses what is ``None``."""

    speed: float | None = None
    """Metres a second, on the rig."""
    direction: float | None = None
    """Radians to the left of the way that the body faces."""
    cycle: bool = False
    size: float = 1
    """How many times as long as ours the rig's legs are."""


@dataclass(frozen=True, eq=False)
class Rest:
    """An action that starts and ends in one pose."""

    pose: Motion | None = None
    """One frame at the origin, facing +Z. With none, the model's own way of standing."""
    turn: float | None = None
    """Radians to the left by which it ends turned."""
    timed: bool = False
    """Its length was given. Otherwise it takes as long as it needs."""
    on_the_spot: bool = False


def _given(request: GenerateRequest, *names: str) -> list[str]:
    present = {field.name for field, value in request.ListFields() if value is not False}
    return [name for name in names if name in present]


def _refuse_with(request: GenerateRequest, name: str, reason: str, *others: str) -> None:
    if clashing := _given(request, *others):
        raise OmniMotionError(f"{name}: {reason}, so give no {clashing[0]}")
    if request.start.HasField("motion"):
        raise OmniMotionError(f"{name}: {reason}, so give no start.motion")


def _radians(degrees: float, where: str) -> float:
    if not abs(degrees) <= _MOST_DEGREES:
        raise OmniMotionError(f"{where}: must be from -{_MOST_DEGREES} to {_MOST_DEGREES} degrees, not {degrees:g}")
    return math.radians(degrees)


def _is_timed(request: GenerateRequest) -> bool:
    return request.HasField("seconds") or any(entry.HasField("seconds") for entry in request.timeline)


def check_stick(x: float, z: float, facing: float | None, size: float) -> None:
    if not math.hypot(x, z) <= FASTEST * size:
        raise OmniMotionError(f"velocity: must be up to {FASTEST * size:.3g} m/s for this body, not {x:g}, {z:g}")
    if facing is not None and not math.isfinite(facing):
        raise OmniMotionError(f"facing: must be a number of degrees, not {facing:g}")


def gait_of(request: GenerateRequest, assets: Assets) -> Gait | None:
    if not (asked := _given(request, "cycle", "speed", "direction")):
        return None
    _refuse_with(request, asked[0], "it sets a straight course", "path", "targets", "keep", "edit")
    if asked == ["speed"] and request.speed == 0 and _given(request, "rest", "turn"):
        return None
    _refuse_with(request, asked[0], "it travels from its first frame to its last", "rest", "turn")
    if request.cycle:
        _refuse_with(request, "cycle", "it is one stride long", "seconds", "music", "speech")
        if _is_timed(request) or len(request.timeline) > 1:
            raise OmniMotionError("cycle: it is one stride long, so give one prompt and no seconds")
    size = assets.rig(request.output.rig).size if request.output.rig else 1
    speed = request.speed if request.HasField("speed") else None
    if speed is not None and not 0 <= speed <= FASTEST * size:
        raise OmniMotionError(f"speed: must be from 0 to {FASTEST * size:.3g} m/s for this body, not {speed:g}")
    direction = _radians(request.direction, "direction") if request.HasField("direction") else None
    return Gait(speed, direction, request.cycle, size)


def rest_of(request: GenerateRequest, assets: Assets) -> Rest | None:
    if not (asked := _given(request, "rest", "turn")):
        return None
    _refuse_with(request, asked[0], "it makes its own first and last frames", "keep", "edit")
    turn = _radians(request.turn, "turn") if request.HasField("turn") else None
    # Sounds, goals, moods and a row of prompts are on a clock, which must not be cut.
    on_a_clock = _given(request, "music", "speech", "path", "targets", "moods") or len(request.timeline) > 1
    timed = bool(_is_timed(request) or on_a_clock)
    if not request.HasField("rest") or request.rest == IDLE:
        return Rest(None, turn, timed, request.HasField("speed"))
    first = transforms.resample(assets.motion(request.rest, "rest")[:1], FPS)[:1]
    return Rest(feet.with_contacts(transforms.to_origin(first)[0]), turn, timed, request.HasField("speed"))
