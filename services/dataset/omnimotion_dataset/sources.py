"""Find the motions in a folder, an archive or a single file."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from omnimotion_core import files, formats
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.formats.limits import MAX_FILE_BYTES

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
LABEL_FILES = ("captions.jsonl", "split.json")


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Its path within its folder or archive, with forward slashes."""
    content: bytes


@dataclass(frozen=True)
class Unreadable:
    problem: str


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith((*_TAR_ENDINGS, ".zip"))


def _wanted(name: str, labels: bool) -> bool:
    """Hidden files are passed over: macOS writes a ``._`` twin of every file into its archives."""
    path = PurePosixPath(name)
    if any(part.startswith(".") and part != ".." for part in path.parts):
        return False
    return path.name.lower() in LABEL_FILES if labels else path.suffix.lower() in formats.READERS


def motion_files(path: Path) -> Iterator[SourceFile | Unreadable]:
    """Read each motion in turn. Archives are read in memory, and nothing is unpacked to disk."""
    if not path.exists():
        raise OmniMotionError(f"cannot read {path}: no such file or folder")
    root = path if path.is_dir() else path.parent
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = file.relative_to(root).as_posix()
        try:
            if _is_archive(file) and not file.name.startswith("."):
                yield from _members(file, labels=False)
            elif file.is_file() and _wanted(name, labels=False):
                yield SourceFile(name, files.read_bytes(file, MAX_FILE_BYTES))
        except OmniMotionError as error:
            yield Unreadable(str(error))


def label_files(path: Path) -> dict[str, bytes]:
    """The captions and splits of a source: those in the folder, or inside or beside the archive or file."""
    folder = path if path.is_dir() else path.parent
    beside = [file for file in folder.glob("*") if _wanted(file.name, labels=True)]
    found = {file.name.lower(): files.read_bytes(file, MAX_FILE_BYTES) for file in beside}
    if path.is_file() and _is_archive(path):
        inside = (member for member in _members(path, labels=True) if isinstance(member, SourceFile))
        found |= {PurePosixPath(member.name).name.lower(): member.content for member in inside}
    return found


def _members(archive: Path, labels: bool) -> Iterator[SourceFile | Unreadable]:
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.infolist():
                    if _wanted(entry.filename, labels):
                        files.check_size(f"{archive.name}: {entry.filename}", entry.file_size, MAX_FILE_BYTES)
                        yield SourceFile(PurePosixPath(entry.filename).as_posix(), zipped.read(entry))
            return
        with tarfile.open(archive) as tar:
            for member in tar:
                files.check_size(f"{archive.name}: {member.name}", member.size, MAX_FILE_BYTES)
                if member.isfile() and _wanted(member.name, labels) and (stream := tar.extractfile(member)):
                    yield SourceFile(PurePosixPath(member.name).as_posix(), stream.read())
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise OmniMotionError(f"{archive.name}: not a readable archive: {str(error).splitlines()[0]}") from error
