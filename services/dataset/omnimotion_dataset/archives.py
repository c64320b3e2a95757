"""Unpack zip and tar archives, and refuse those that would escape their folder or fill the disk."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from omnimotion_motion.errors import OmniMotionError

_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2")
MAX_RATIO = 100
ALWAYS_ALLOWED_BYTES = 2**28
_USABLE_SHARE_OF_DISK = 0.9
"""The rest is left for the takes."""
MAX_MEMBERS = 5_000_000
_Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def _members(archive: Path) -> Iterator[_Member]:
    """Plain files only: links and devices are never made."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            plain = (member for member in zipped.infolist() if not member.filename.endswith("/"))
            yield from ((member.filename, member.file_size, partial(zipped.open, member)) for member in plain)
    else:
        with tarfile.open(archive) as tar:
            yield from (
                (member.name, member.size, partial(tar.extractfile, member))
                for member in tar
                if not member.isdir() and (member.isfile() or member.size)
            )


def unpack(archive: Path, name: str, folder: Path) -> None:
    """All of it, or on an error nothing."""
    folder.mkdir(parents=True)
    allowed = max(MAX_RATIO * archive.stat().st_size, ALWAYS_ALLOWED_BYTES)
    free = shutil.disk_usage(folder).free
    total = 0
    try:
        for count, (member, size, opened) in enumerate(_members(archive), 1):
            # Windows's rules are the wider: they know drives, and both kinds of slash.
            path = PureWindowsPath(member)
            if path.anchor or ".." in path.parts:
                raise OmniMotionError(f"{name}: refused, because {member[:100]!r} would unpack outside its folder")
            if (total := total + size) > allowed or count > MAX_MEMBERS:
                raise OmniMotionError(f"{name}: refused, because it unpacks to over {MAX_RATIO} times its size")
            if total > _USABLE_SHARE_OF_DISK * free:
                raise OmniMotionError(f"{name}: there is no room to unpack it in {folder.parent}")
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            if stream := opened():
                with stream, target.open("wb") as file:
                    shutil.copyfileobj(stream, file)
    except (
        OmniMotionError,
        tarfile.TarError,
        zipfile.BadZipFile,
        lzma.LZMAError,
        zlib.error,
        EOFError,
        MemoryError,  # A header may claim any length.
        OverflowError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        shutil.rmtree(folder)
        if isinstance(error, OmniMotionError):
            raise
        cause = str(error).partition("\n")[0]
        raise OmniMotionError(f"{name}: not a readable archive; it may be cut off: {cause}") from error
