"""Read and write motion files, by their names' endings."""

import importlib
import os
from pathlib import Path, PurePath

import numpy as np

from omnimotion_core import files
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.formats.limits import MAX_FILE_BYTES, check_timing
from omnimotion_core.motion.motion import Motion
from omnimotion_core.motion.transforms import resample

# Modules load on first use, so that writing one format does not pay for the libraries of the others.
READERS = {".bvh": "formats.bvh_reader", ".npz": "formats.npz"}
WRITERS = {
    ".glb": "formats.glb",
    ".bvh": "formats.bvh_writer",
    ".npz": "formats.npz",
    ".mp4": "rendering.video",
    ".png": "rendering.strip",
}


def _module_name(table: dict[str, str], name: str, verb: str) -> str:
    ending = PurePath(name).suffix.lower()
    if ending not in table:
        kind = f'unknown file type "{ending}"' if ending else "the name has no file type"
        raise OmniMotionError(f"cannot {verb} {name}: {kind}; use {', '.join(table)}")
    return f"omnimotion_core.{table[ending]}"


def parse(content: bytes, name: str) -> Motion:
    """Read a motion from a file's bytes. ``name`` gives the format, and starts any error."""
    reader = importlib.import_module(_module_name(READERS, name, "read"))
    try:
        return reader.read(content)
    except OmniMotionError as error:
        raise OmniMotionError(f"{name}{',' if str(error).startswith('line ') else ':'} {error}") from error


def load(path: str | os.PathLike[str]) -> Motion:
    """Read a ``.bvh`` or ``.npz`` file, retargeted to SMPL-X, at its own frame rate."""
    _module_name(READERS, str(path), "read")
    return parse(files.read_bytes(Path(path), MAX_FILE_BYTES), str(path))


def check_destination(path: Path) -> None:
    """Refuse, before any work is done, a path that ``save`` would refuse."""
    _module_name(WRITERS, str(path), "write")
    files.check_writable(path)


def save(motion: Motion, path: str | os.PathLike[str], *, fps: float | None = None) -> None:
    writer = importlib.import_module(_module_name(WRITERS, str(path), "write"))
    if not (np.isfinite(motion.local_rotations).all() and np.isfinite(motion.root_position).all()):
        raise OmniMotionError(f"cannot write {path}: the motion holds values that are not numbers")
    check_timing(motion.frames, motion.fps)
    if fps is not None:
        check_timing(motion.frames * max(fps / motion.fps, 1), fps)
        motion = resample(motion, fps)
    with files.replacing(Path(path)) as scratch:
        writer.write(motion, scratch)
