"""Files by key: in a folder, or in a bucket of MinIO or any S3 store. An object is there whole or not at all."""

import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

from omnimotion_backend.stores.tags import CHUNK_BYTES as CHUNK_BYTES
from omnimotion_backend.stores.tags import chunks_of, tag_of_content
from omnimotion_motion import files
from omnimotion_motion.errors import NotFoundError, OmniMotionError
from omnimotion_motion.settings import Settings


class Objects(Protocol):
    def write(self, key: str, content: BinaryIO, size: int) -> None: ...

    def chunks(self, key: str) -> Iterator[bytes]: ...

    def names(self, prefix: str) -> list[str]:
        """The keys in a folder, which ends in a slash, or the one key."""

    def listed(self, prefix: str) -> dict[str, str]:
        """The same keys, each with its content's tag, as ``tag_of`` gives it for a file."""

    def delete(self, key: str) -> None: ...


def configured() -> Objects:
    settings = Settings()
    if not settings.storage_url:
        return Folder(settings.home / "store")
    from omnimotion_backend.stores.bucket import Bucket

    return Bucket(settings.storage_url.get_secret_value())


def put(objects: Objects, key: str, content: bytes | Path) -> None:
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        objects.write(key, file, content.stat().st_size if isinstance(content, Path) else len(content))


def get(objects: Objects, key: str) -> bytes:
    return b"".join(objects.chunks(key))


def save(objects: Objects, key: str, path: Path) -> None:
    files.make_folder(path.parent)
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(objects.chunks(key))


def delete_all(objects: Objects, prefix: str) -> None:
    for key in objects.names(prefix):
        objects.delete(key)


def tag_of(path: Path) -> str:
    return tag_of_content(chunks_of(path))


def checked_path(name: str, where: str) -> str:
    """A relative path that stays below its folder on any system."""
    parts = name.split("/")
    if len(name) > 900 or any(
        part in ("", ".", "..") or {*part} & {*"\\:\0"} or len(part.encode()) > 255 for part in parts
    ):
        raise OmniMotionError(f"{where}: {name[:100]!r} is not a plain relative path")
    return name


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def write(self, key: str, content: BinaryIO, size: int) -> None:
        files.make_folder((self._root / key).parent)
        with files.replacing(self._root / key) as scratch, scratch.open("wb") as file:
            shutil.copyfileobj(content, file)

    def chunks(self, key: str) -> Iterator[bytes]:
        if not (self._root / key).is_file():
            raise NotFoundError(f"the store holds no {key}")
        yield from chunks_of(self._root / key)

    def names(self, prefix: str) -> list[str]:
        paths = (self._root / prefix).rglob("*") if prefix.endswith("/") else [self._root / prefix]
        whole = (path for path in paths if path.is_file() and path.suffix != ".partial")
        return [path.relative_to(self._root).as_posix() for path in whole]

    def listed(self, prefix: str) -> dict[str, str]:
        return {key: tag_of(self._root / key) for key in self.names(prefix)}

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)
