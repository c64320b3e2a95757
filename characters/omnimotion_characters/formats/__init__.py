"""Read and write motion files, by their names' endings."""

import importlib
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from omnimotion_characters import scenery
from omnimotion_characters.body.smplx_body import body_for
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.inputs import blaming as blaming
from omnimotion_characters.formats.limits import check_picture_size, check_timing
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.formats.tracks import own_tracks
from omnimotion_characters.retargeting.animation import Poses, Recording
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.onto_rig import Planting
from omnimotion_motion import files, laps
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.props import PropTrack
from omnimotion_motion.things import Scene
from omnimotion_motion.transforms import resample

# Modules load on first use, so that writing one format does not pay for the libraries of the others.
READERS = {
    ".bvh": "formats.bvh_reader",
    ".fbx": "formats.fbx_reader",
    **dict.fromkeys((".glb", ".gltf", ".vrm", ".vrma"), "formats.gltf_reader"),
    **dict.fromkeys((".npz", ".npy", ".pkl", ".p", ".pt", ".pth", ".smpl", ".json"), "formats.smpl"),
    ".xml": "formats.mmm",
}
_FACES = {".csv": "formats.live_link"}
"""Not among ``READERS``, which are searched for in folders, where a CSV file more often holds labels."""
_SKELETAL = {
    **dict.fromkeys((".glb", ".vrm"), "formats.glb"),
    ".fbx": "formats.fbx_writer",
    ".bvh": "formats.bvh_writer",
}
"""The formats that can hold any skeleton, whose writers take ``Tracks``."""
PICTURES = {".mp4": "rendering.video", ".png": "rendering.strip"}
WRITERS = {**_SKELETAL, **_FACES, ".vrma": "formats.vrma", ".npz": "formats.npz", **PICTURES}
CLIP_HOLDERS = (".glb", ".vrm", ".fbx")
RIGS = {ending: READERS[ending] for ending in (".glb", ".gltf", ".vrm", ".fbx", ".bvh")}
_LISTED_TAKES = 20
_Path = str | os.PathLike[str]


def _module_name(table: dict[str, str], name: str, verb: str) -> str:
    ending = PurePath(name).suffix.lower()
    if ending not in table:
        kind = f'unknown file type "{ending}"' if ending else "the name has no file type"
        raise OmniMotionError(f"cannot {verb} {name}: {kind}; use {', '.join(table)}")
    return f"omnimotion_characters.{table[ending]}"


def parse(file: Input) -> list[Recording]:
    """Every take and person in a file, retargeted to SMPL-X."""
    reader = importlib.import_module(_module_name(READERS | _FACES, file.name, "read"))
    with blaming(file.name):
        file.check_present()
        recordings: list[Recording] = reader.read(file)
        for recording in recordings:
            if not (np.isfinite(recording.motion.local_rotations).all() and np.isfinite(recording.from_file).all()):
                raise OmniMotionError("its skeleton is degenerate: it cannot be posed")
    return recordings


def read(path: _Path, mapping: _Path | None = None) -> list[Recording]:
    _module_name(READERS | _FACES, str(path), "read")
    return parse(Input.read(Path(path), Hints() if mapping is None else Hints.read(Path(mapping))))


def choose(recordings: list[Recording], take: str | int | None) -> Recording:
    """A recording by its name or its number from 1, or else the longest. Clips that we wrote go before others."""
    if take is None:
        return max(recordings, key=lambda recording: (recording.ours, recording.motion.seconds))
    numbered = {str(number): recording for number, recording in enumerate(recordings, 1)}
    named = {recording.name.casefold(): recording for recording in reversed(recordings)}
    # Either half of "take/person" will do.
    halves = {half.casefold(): each for each in reversed(recordings) for half in (each.take, each.person) if half}
    if chosen := (halves | numbered | named).get(str(take).casefold()):
        return chosen
    raise OmniMotionError(f'there is no take "{take}"; there are {take_names(recordings)}')


def take_names(recordings: list[Recording]) -> str:
    names = [recording.name or str(number) for number, recording in enumerate(recordings[:_LISTED_TAKES], 1)]
    unlisted = len(recordings) - len(names)
    return ", ".join(names) + (f" and {unlisted:,} more" if unlisted else "")


def load(path: _Path, *, take: str | int | None = None, mapping: _Path | None = None) -> Motion:
    """One take of a motion file: by default the longest."""
    return choose(read(path, mapping), take).motion


def load_rig(path: _Path, *, mapping: _Path | None = None) -> Rig:
    """Read a character's skeleton, to save many motions onto it without reading it again."""
    _module_name(RIGS, str(path), "use as a rig")
    return parse_rig(Input.read(Path(path), Hints() if mapping is None else Hints.read(Path(mapping))))


def parse_character(file: Input) -> tuple[Graph, Poses | None]:
    """A file's nodes and meshes, and some motion of its own if it has any."""
    reader = importlib.import_module(_module_name(RIGS, file.name, "use as a rig"))
    with blaming(file.name):
        file.check_present()
        return reader.read_rig(file)


def parse_rig(file: Input) -> Rig:
    graph, example = parse_character(file)
    with blaming(file.name):
        rig = Rig(file, graph, example)
        rig.check_skin()
    return rig


def check_format(path: Path, rig: Rig | None, *, mesh: bool = True, size: tuple[int, int] | None = None) -> None:
    """Refuse a kind of file that cannot hold what is asked for."""
    _module_name(WRITERS, str(path), "write")
    ending = path.suffix.lower()
    is_vrm = rig is not None and rig.file.name.lower().endswith(".vrm")
    if rig and ending in (".npz", *_FACES):
        raise OmniMotionError(f"cannot write {path} with a rig, since that kind of file holds no skeleton")
    if (ending == ".vrm" and not is_vrm) or (ending == ".vrma" and rig and not is_vrm):
        others = ", or with no rig" * (ending == ".vrma")
        raise OmniMotionError(f"cannot write {path}: a {ending} is written only with a VRM as the rig{others}")
    if not mesh and ending in (".vrm", *PICTURES):
        instead = "; a .vrma holds a VRM's clip alone" * (ending == ".vrm")
        raise OmniMotionError(f"cannot write {path} with no mesh{instead}")
    if size is not None:
        if ending not in PICTURES:
            raise OmniMotionError(f"cannot write {path} at a size, which is for {' and '.join(PICTURES)}")
        check_picture_size(size, in_pairs=ending == ".mp4")


def check_destination(
    path: Path, rig: Rig | None = None, *, mesh: bool = True, size: tuple[int, int] | None = None
) -> None:
    """Refuse, before any work is done, a path that ``save_clips`` would refuse."""
    check_format(path, rig, mesh=mesh, size=size)
    if rig and path.exists() and Path(rig.file.name).exists() and path.samefile(rig.file.name):
        raise OmniMotionError(f"cannot write {path}: it is the rig itself")
    files.check_writable(path)


def as_written(motion: Motion, fps: float | None, path: Path) -> Motion:
    """At the file's frame rate. One that no file can hold is refused."""
    if not (np.isfinite(motion.local_rotations).all() and np.isfinite(motion.root_position).all()):
        raise OmniMotionError(f"cannot write {path}: the motion holds values that are not numbers")
    check_timing(motion.frames, motion.fps)
    if fps is not None:
        check_timing(motion.frames * max(fps / motion.fps, 1), fps)
    if motion.lap is None:
        return motion if fps is None else resample(motion, fps)
    loop = laps.at_rate(motion, fps or motion.fps)
    return laps.closed(loop) if path.suffix.lower() in (*CLIP_HOLDERS, ".vrma") else loop


def props_of(motion: Motion, rig: Rig | None) -> dict[str, PropTrack]:
    """The tracks of the props in a character's hands, in metres at its size."""
    return rig.clip(motion, "").props if rig and motion.holds else motion.props


def _pieces(scene: Scene, props: Mapping[str, PropTrack], rig: Rig | None) -> list[scenery.SetPiece]:
    """At our size, as the scene is."""
    size = rig.size if rig else 1
    return scenery.pieces_of(scene, {name: track.scaled(1 / size) for name, track in props.items()})


def save(
    motion: Motion,
    path: _Path,
    *,
    fps: float | None = None,
    rig: Rig | _Path | None = None,
    mesh: bool = True,
    size: tuple[int, int] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> None:
    """Write a motion as a clip with its file's name. A GLB, a VRM, an FBX or a picture holds its things too."""
    clips = {PurePath(path).stem: motion}
    save_clips(clips, path, fps=fps, rig=rig, mesh=mesh, size=size, on_progress=on_progress)


def save_clips(
    clips: Mapping[str, Motion],
    path: _Path,
    *,
    fps: float | None = None,
    rig: Rig | _Path | None = None,
    mesh: bool = True,
    size: tuple[int, int] | None = None,
    on_progress: Callable[[float], None] | None = None,
    matching: bool = False,
) -> None:
    """Write motions as named clips of one GLB, VRM or FBX file, whole or not at all.

    With ``matching``, clips that share a pose or a speed share it on the rig too. The things are the first clip's.
    """
    path = Path(path)
    rig = rig if rig is None or isinstance(rig, Rig) else load_rig(rig)
    check_destination(path, rig, mesh=mesh, size=size)
    if not clips or (len(clips) > 1 and path.suffix.lower() not in CLIP_HOLDERS):
        cause = f"only {', '.join(CLIP_HOLDERS)} hold several clips" if clips else "there are no clips"
        raise OmniMotionError(f"cannot write {path}: {cause}")
    writer = importlib.import_module(_module_name(WRITERS, str(path), "write"))
    ready = {name: as_written(motion, fps, path) for name, motion in clips.items()}
    first_name, first = next(iter(ready.items()))
    ending = path.suffix.lower()
    with files.replacing(path) as scratch:
        if ending in PICTURES:
            from omnimotion_characters.formats.portraits import company_of, figure_of

            pieces = _pieces(first.scene, props_of(first, rig), rig)
            writer.write(
                first, scratch, figure_of(rig, first) if rig else None, company_of((), pieces), size, on_progress
            )
        elif ending == ".vrma":
            writer.write(first, first_name, rig, scratch)
        elif ending not in _SKELETAL:
            writer.write(first, scratch)
        else:
            body = body_for(first) if ending == ".glb" and not rig else None
            with_shapes = ending == ".fbx" or (mesh and ending != ".bvh")
            planting: Planting = "matching" if matching else "whole"
            tracks = [
                rig.clip(motion, name, planting, with_shapes=with_shapes) if rig else own_tracks(motion, name, body)
                for name, motion in ready.items()
            ]
            tracks[0] = tracks[0].among(_pieces(first.scene, tracks[0].props, rig), rig.humanoid.scale if rig else 1)
            writer.write([replace(clip, with_mesh=mesh) for clip in tracks], scratch)
