"""What the timeline shows of a take: when each prompt plays, and how long each sound is.

Only planning can tell how long a walk to a chair takes, so these plan the request again. That needs no model.
"""

import math
from collections.abc import Iterable
from itertools import accumulate
from typing import TypedDict

from omnimotion import Motion, Rig
from omnimotion.studio.brief import Request
from omnimotion_engine import planning, requests
from omnimotion_engine.assets import Assets
from omnimotion_engine.staging.production import Production
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import StageRequest

_SLOW_TO_READ = ("music", "speech", "reference")
"""Once the whole length is known, these do not change the prompts' shares of it."""


class Prompt(TypedDict):
    text: str
    end: float


def prompts(request: Request, rig: Rig | None, seconds: float) -> list[Prompt]:
    """``request`` names its files by their paths."""
    texts = [entry.get("text", "") for entry in request.get("timeline", [])]
    ends = [seconds]
    if len(texts) > 1:
        timed = {name: value for name, value in request.items() if name not in _SLOW_TO_READ}
        if "music" in request or "speech" in request:
            timed.setdefault("seconds", math.ceil(seconds * FPS - 1e-6) / FPS)
        frames = planning.plan(requests.parse(timed), _with_rigs([rig] if rig else [])).entry_ends
        ends = [min(frame / FPS, seconds) for frame in frames]
    return [Prompt(text=text, end=end) for text, end in zip(texts, ends, strict=False)]


def prompts_of_cast(request: Request, rigs: Iterable[Rig]) -> list[list[Prompt]]:
    """Each character's, with the walks and the paired actions that come between its own."""
    cast = []
    for plan in Production(requests.parse_as(StageRequest, request), _with_rigs(rigs)).plans:
        ends = accumulate(segment.frames for segment in plan.timeline)
        cast.append([Prompt(text=own.text, end=end / FPS) for own, end in zip(plan.timeline, ends, strict=True)])
    return cast


def sound_seconds(request: Request, motion: Motion) -> dict[str, float]:
    """By the addresses of the files."""
    named = [cue["audio"] for kind in ("music", "speech") for cue in request.get(kind, [])]
    return {address: cue.sound.declared_seconds() for address, cue in zip(named, motion.audio, strict=False)}


def _with_rigs(rigs: Iterable[Rig]) -> Assets:
    assets = Assets()
    assets.rigs |= {rig.file.name: rig for rig in rigs}
    return assets
