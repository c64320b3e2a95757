"""Write files whole or not at all, and never over what the same command reads."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from omnimotion_motion.errors import ConflictError, OmniMotionError, WriteError

_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[set[Path]]:
    """Within this, a file that was read with ``read_bytes``, or named to ``protect``, cannot be written.

    Yields:
        Those files, as they become known.
    """
    inputs: set[Path] = set()
    token = _inputs.set(inputs)
    try:
        yield inputs
    finally:
        _inputs.reset(token)


def protect(*paths: Path) -> None:
    """Name inputs that will be read only later or elsewhere."""
    if (inputs := _inputs.get()) is not None:
        inputs.update(paths)


def check_writable(path: Path) -> None:
    """Refuse, before any work is done, a destination that cannot be written."""
    if path.is_dir():
        raise OmniMotionError(f"cannot write {path}: it is a folder")
    if path.exists() and any(source.exists() and path.samefile(source) for source in _inputs.get() or ()):
        raise OmniMotionError(f"cannot write {path}: it is an input, which would be lost")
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


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Shut out other commands that would write this folder. If nothing is written, no folder is left behind."""
    from filelock import FileLock, Timeout

    made = [path for path in (folder, *folder.parents) if not path.exists()]
    make_folder(folder)
    lock_file = folder / ".lock"
    lock_is_new = not lock_file.exists()
    try:
        held = FileLock(lock_file).acquire(timeout=0)
    except Timeout as error:
        raise ConflictError(f"another command is writing {folder}; wait for it, or choose another folder") from error
    with held:
        try:
            yield
        finally:
            # While it is held, so that it is never another command's lock that is deleted. Windows refuses.
            with suppress(OSError):
                if lock_is_new:
                    lock_file.unlink()
                for path in made:
                    path.rmdir()


def remove_scratch(folder: Path) -> None:
    """Delete what a killed writer left in a folder that nobody else writes to."""
    for path in folder.glob(f".{'[0-9a-f]' * 12}.partial"):
        path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


@contextmanager
def _reading(path: Path, limit: int) -> Iterator[None]:
    protect(path)
    try:
        check_size(str(path), path.stat().st_size, limit)
        yield
    except OSError as error:
        raise OmniMotionError(f"cannot read {path}: {error.strerror}") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a user's file of at most ``limit`` bytes."""
    with _reading(path, limit):
        return path.read_bytes()


def sha256_of(path: Path, limit: int) -> str:
    with _reading(path, limit), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
