"""Write a move set's clips as one file, and what a game must know of them beside it."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from omnimotion_characters import formats
from omnimotion_characters.formats.limits import check_fps
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.formats.tracks import CONTACTS
from omnimotion_engine.movesets.making import Clip
from omnimotion_motion import files, laps, signals, transforms
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import Output


def check(path: Path, rig: Rig | None, output: Output) -> None:
    """Refuse a form that a set cannot take."""
    if path.suffix.lower() not in formats.CLIP_HOLDERS:
        raise OmniMotionError(f"cannot write {path}: only {', '.join(formats.CLIP_HOLDERS)} hold several clips")
    if output.raw or output.size:
        raise OmniMotionError("a move set takes no output.raw or output.size")
    check_fps(output.fps if output.HasField("fps") else FPS)
    formats.check_format(path, rig, mesh=not output.no_mesh)


def facts_path(path: Path) -> Path:
    return path.with_suffix(".json")


def write(clips: dict[str, Clip], seed: int, path: Path, rig: Rig | None, output: Output) -> None:
    fps = output.fps if output.HasField("fps") else FPS
    motions = {name: _delivered(clip.motion, fps, in_place=output.in_place) for name, clip in clips.items()}
    size = rig.size if rig else 1
    facts = {name: _facts(clip, motions[name], size) for name, clip in clips.items()}
    with files.replacing(facts_path(path)) as scratch:
        scratch.write_text(json.dumps({"seed": seed, "fps": fps, "clips": facts}, indent=1) + "\n", "utf-8")
        formats.save_clips(motions, path, rig=rig, mesh=not output.no_mesh, matching=True)


def _delivered(motion: Motion, fps: float, *, in_place: bool) -> Motion:
    if motion.lap:
        return laps.at_rate(laps.in_place(motion) if in_place else motion, fps)
    return transforms.between_its_ends(transforms.in_place(motion) if in_place else motion, fps)


def _facts(clip: Clip, written: Motion, size: float) -> dict[str, Any]:
    """Times are seconds of the written clip. Speeds are those of its travel, even if that was taken out."""
    move = clip.move
    made = laps.closed(clip.motion) if clip.motion.lap else clip.motion
    seconds = (written.frames - (written.lap is None)) / written.fps
    x, _, z = (made.root_position[-1] - made.root_position[0]).tolist()
    facts: dict[str, Any] = {
        "kind": move.kind,
        "seconds": round(seconds, 4),
        "loop": written.lap is not None,
        "speed": round(size * math.hypot(x, z) / seconds, 3),
        "direction": round(math.degrees(math.atan2(round(x, 4), round(z, 4) + 0.0)), 1) + 0.0,
        "turn": move.turn or 0,
    }
    ends = {"rest": move.rests_in, "from": move.source, "to": move.to}
    facts |= {key: name for key, name in ends.items() if name}
    spans = (np.minimum(np.array(signals.runs(marks)) / written.fps, seconds) for marks in written.contacts.T)
    facts["contacts"] = {name: times.round(4).tolist() for name, times in zip(CONTACTS, spans, strict=True)}
    facts["events"] = {event: round(seconds * frame / (made.frames - 1), 4) for event, frame in clip.events.items()}
    return facts
