"""The animator's files. A request in the studio can name these, and no other file of the machine."""

import re
import secrets
import shutil
import time
import zipfile
import zlib
from collections.abc import Collection, Iterable
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from omnimotion import OmniMotionError, Rig, load_rig
from omnimotion_motion import files

MOST_UPLOAD_BYTES = 2**28
CHUNK_BYTES = 2**20
_MOST_IN_A_ZIP = 1000
_RIGS_HELD = 8
_UNUSED_SECONDS = 24 * 3600
"""A file that no take names may still be named by the controls of an open page, so it is kept for so long."""
BATCH = re.compile(r"[0-9a-f]{16}")
_NOT_IN_A_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]$')
_LONGEST_NAME = 200


def _plain(name: str) -> str:
    """A name that every file system takes, and that cannot lead out of its folder."""
    cleaned = _NOT_IN_A_NAME.sub("_", name) or "_"
    return cleaned.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore")


class Uploads:
    """Files that came together share a batch's folder, so that a character finds its textures.

    A file's address is ``BATCH/NAME``.
    """

    def __init__(self, folder: Path) -> None:
        files.make_folder(folder)
        self._folder = folder.resolve()
        self.rig = lru_cache(_RIGS_HELD)(self._load_rig)

    @staticmethod
    def new_batch() -> str:
        return secrets.token_hex(8)

    def destination(self, batch: str, *parts: str) -> Path:
        """Where a new file of a batch goes. What a take was made from is never written over."""
        path = self._batch_folder(batch).joinpath(*map(_plain, parts))
        if path.exists():
            raise OmniMotionError(f"{path.name}: two of the files have this name")
        files.make_folder(path.parent)
        return path

    def add(self, batch: str, name: str, chunks: Iterable[bytes]) -> None:
        path = self.destination(batch, name)
        _write(path, chunks)
        if path.suffix.lower() == ".zip":
            self._unzip(batch, path)

    def addresses(self, batch: str) -> list[str]:
        return [self.address(path) for path in sorted(self._batch_folder(batch).rglob("*")) if path.is_file()]

    def address(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()

    def path(self, address: str) -> Path:
        batch, *parts = address.split("/")
        if BATCH.fullmatch(batch) and (path := self._folder.joinpath(batch, *map(_plain, parts))).is_file():
            return path
        raise OmniMotionError(f"{PurePosixPath(address).name}: the studio does not have this file; add it again")

    def in_own_words(self, message: str) -> str:
        """A message that calls files by their names alone."""
        return re.sub(rf"{re.escape(str(self._folder))}[/\\]{BATCH.pattern}[/\\]", "", message)

    def sweep(self, in_use: Collection[str]) -> None:
        for folder in self._folder.iterdir():
            is_old = folder.stat().st_mtime < time.time() - _UNUSED_SECONDS
            if BATCH.fullmatch(folder.name) and folder.name not in in_use and is_old:
                shutil.rmtree(folder)

    def _batch_folder(self, batch: str) -> Path:
        if not BATCH.fullmatch(batch):
            raise OmniMotionError("the files were sent without a batch")
        return self._folder / batch

    def _load_rig(self, address: str) -> Rig:
        return load_rig(self.path(address))

    def _unzip(self, batch: str, path: Path) -> None:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [
                    member
                    for member in archive.infolist()
                    if not (member.is_dir() or member.filename.startswith("__MACOSX/"))
                ]
                if len(members) > _MOST_IN_A_ZIP:
                    raise OmniMotionError(f"{path.name}: it holds over {_MOST_IN_A_ZIP:,} files")
                files.check_size(path.name, sum(member.file_size for member in members), MOST_UPLOAD_BYTES)
                for member in members:
                    with archive.open(member) as source:
                        chunks = iter(partial(source.read, CHUNK_BYTES), b"")
                        _write(self.destination(batch, *member.filename.split("/")), chunks)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OmniMotionError(f"{path.name}: not a ZIP archive that can be read") from error
        finally:
            path.unlink()


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(chunks)
