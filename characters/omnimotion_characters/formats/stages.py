"""Write several characters, their things and their sound as one file."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omnimotion_characters import formats, scenery
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.formats.tracks import own_tracks
from omnimotion_motion import audio, files, props
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Miss, Motion
from omnimotion_motion.things import Scene

_SKELETAL = {".glb": "formats.glb_stage", ".fbx": "formats.fbx_stage"}
WRITERS = _SKELETAL | formats.PICTURES
_SOUND_RATE = 48000


@dataclass(frozen=True)
class Player:
    name: str
    motion: Motion
    """At our own size, so that on the stage its places are ``size`` times as far from the origin."""
    rig: Rig | None = None

    @property
    def size(self) -> float:
        return self.rig.size if self.rig else 1.0


@dataclass(frozen=True, eq=False)
class Staging:
    """A finished stage."""

    cast: tuple[Player, ...]
    scene: Scene
    """In metres."""
    seed: int
    misses: tuple[Miss, ...]
    """Each goal is named as the stage's request has it, such as ``cast[1].look[0]`` or ``together[0]``."""


def check_format(path: Path, *, mesh: bool = True, size: tuple[int, int] | None = None) -> None:
    if path.suffix.lower() not in WRITERS:
        raise OmniMotionError(f"cannot write {path}: a stage is written as {', '.join(WRITERS)}")
    formats.check_format(path, None, mesh=mesh, size=size)


def save(
    cast: Sequence[Player],
    scene: Scene,
    path: Path,
    *,
    fps: float | None = None,
    mesh: bool = True,
    size: tuple[int, int] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> None:
    """Write it whole or not at all. The scene is in metres."""
    check_format(path, mesh=mesh, size=size)
    for player in cast:
        formats.check_destination(path, player.rig, mesh=mesh, size=size)
    cast = [replace(player, motion=formats.as_written(player.motion, fps, path)) for player in cast]
    ending = path.suffix.lower()
    writer = importlib.import_module(f"omnimotion_characters.{WRITERS[ending]}")
    with files.replacing(path) as scratch:
        if ending in _SKELETAL:
            clips = [
                player.rig.clip(player.motion, player.name, with_shapes=mesh or ending == ".fbx")
                if player.rig
                else own_tracks(player.motion, player.name)
                for player in cast
            ]
            pieces = scenery.pieces_of(scene, props.shared(clip.props for clip in clips))
            writer.write(path.stem, [replace(clip, with_mesh=mesh) for clip in clips], pieces, sound_of(cast), scratch)
        else:
            from omnimotion_characters.formats.portraits import company_of, figure_of

            (motion, figure), *others = (
                (player.motion, figure_of(player.rig, player.motion).scaled(player.size) if player.rig else None)
                for player in cast
            )
            pieces = scenery.pieces_of(scene, props.shared(formats.props_of(each.motion, each.rig) for each in cast))
            writer.write(motion, scratch, figure, company_of(others, pieces), size, on_progress)


def sound_of(cast: Sequence[Player]) -> bytes:
    """All their music and speech as a WAV file, or no bytes if they have none."""
    cues = tuple(dict.fromkeys(cue for player in cast for cue in player.motion.audio))
    return audio.as_wav(cues, cast[0].motion.seconds, _SOUND_RATE) if cues else b""
