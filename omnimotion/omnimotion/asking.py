"""From the arguments of a call or a command to a request."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from omnimotion_characters.formats.rigs import Rig
from omnimotion_engine import requests
from omnimotion_engine.assets import Assets
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

PathLike = str | os.PathLike[str]
Text = str | Sequence[str] | None
Request = Mapping[str, Any] | PathLike | None
_STAGE_DEPTH = 5
"""A character's request lies two levels down in a stage's."""


def make_request(
    assets: Assets,
    text: Text,
    request: Request = None,
    *,
    seconds: float | None = None,
    seed: int | None = None,
    music: PathLike | None = None,
    speech: PathLike | None = None,
    reference: PathLike | Motion | None = None,
    edit: PathLike | Motion | None = None,
    between: Sequence[float] | None = None,
    loop: bool | None = None,
    speed: float | None = None,
    direction: float | None = None,
    cycle: bool | None = None,
    rest: PathLike | Motion | None = None,
    turn: float | None = None,
    **output: Any,
) -> GenerateRequest:
    """A request, from a file or its JSON form, with every argument that is not ``None`` laid over it.

    Motions and rigs that are in memory join ``assets``, and the request has their names.
    """
    if (edit is None) != (between is None) or (between is not None and np.shape(between) != (2,)):
        raise OmniMotionError("edit and between go together: a motion, and the start and end of the span to redo")
    fields: dict[str, Any] = {"seconds": seconds, "seed": seed, "reference": reference, "loop": loop}
    fields |= {"speed": speed, "direction": direction, "cycle": cycle, "rest": rest, "turn": turn}
    fields |= {"timeline": [{"text": prompt} for prompt in text]} if isinstance(text, list | tuple) else {"text": text}
    fields |= {kind: [{"audio": file}] for kind, file in (("music", music), ("speech", speech)) if file is not None}
    fields |= {"output": output} if any(value is not None for value in output.values()) else {}
    if between is not None:
        fields["edit"] = {"motion": edit, "start": between[0], "end": between[1]}
    changes = requests.parse(_named(fields, assets))
    if isinstance(request, str | os.PathLike):
        return requests.overridden(requests.read(Path(request)), changes)
    return requests.overridden(requests.parse({} if request is None else _named(request, assets)), changes)


def make_stage_request(
    assets: Assets, request: Request, *, seconds: float | None = None, seed: int | None = None, **output: Any
) -> StageRequest:
    """Likewise for a stage."""
    changes = requests.parse_as(StageRequest, {"seconds": seconds, "seed": seed, "output": output})
    if isinstance(request, str | os.PathLike):
        asked = requests.read_as(StageRequest, Path(request))
    else:
        asked = requests.parse_as(StageRequest, _named(request, assets, _STAGE_DEPTH))
    asked.MergeFrom(changes)
    return asked


def _named(value: Any, assets: Assets, depth: int = 3) -> Any:
    if isinstance(value, Motion):
        return assets.name_for(value)
    if isinstance(value, Rig):
        assets.rigs[value.file.name] = value
        return value.file.name
    if depth and isinstance(value, Mapping):
        return {key: _named(item, assets, depth - 1) for key, item in value.items()}
    return [_named(item, assets, depth - 1) for item in value] if depth and isinstance(value, list | tuple) else value
