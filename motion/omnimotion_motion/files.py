"""Write files whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omnimotion_motion.errors import OmniMotionError, WriteError


def check_writable(path: Path) -> None:
    """Refuse, before any work is done, a destination that cannot be written."""
    if path.is_dir():
        raise OmniMotionError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise OmniMotionError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise OmniMotionError(f"cannot write {path}: permission denied")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"cannot make the folder {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` once the block succeeds."""
    check_writable(path)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def remove_scratch(folder: Path) -> None:
    """Delete what a killed writer left in a folder that nobody else writes to."""
    for path in folder.glob(f".{'[0-9a-f]' * 12}.partial"):
        path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file of at most ``limit`` bytes."""
    try:
        check_size(str(path), path.stat().st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise OmniMotionError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, limit: int, name: str | None = None) -> str:
    """Read a user's text file, with every kind of line ending as a line feed."""
    content = read_bytes(path, limit)
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise OmniMotionError(f"{name or path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise OmniMotionError(f"{name}: {size / 2**20:,.0f} MiB is over the limit of {limit / 2**20:,.0f} MiB")
