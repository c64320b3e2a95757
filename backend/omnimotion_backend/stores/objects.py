"""Files by key: in a folder, or in a bucket of MinIO or any S3 store. An object is there whole or not at all."""

import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import unquote, urlsplit

from omnimotion_motion import files
from omnimotion_motion.errors import NotFoundError, OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

CHUNK_BYTES = 2**20
_ONE_PART = 2**30
"""An object of one part has its MD5 as its tag, which is how a copy is known to be current."""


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
    return (
        _Bucket(settings.storage_url.get_secret_value()) if settings.storage_url else _Folder(settings.home / "store")
    )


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
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def checked_path(name: str, where: str) -> str:
    """A relative path that stays below its folder on any system."""
    parts = name.split("/")
    if len(name) > 900 or any(
        part in ("", ".", "..") or {*part} & {*"\\:\0"} or len(part.encode()) > 255 for part in parts
    ):
        raise OmniMotionError(f"{where}: {name[:100]!r} is not a plain relative path")
    return name


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def write(self, key: str, content: BinaryIO, size: int) -> None:
        files.make_folder((self._root / key).parent)
        with files.replacing(self._root / key) as scratch, scratch.open("wb") as file:
            shutil.copyfileobj(content, file)

    def chunks(self, key: str) -> Iterator[bytes]:
        if not (self._root / key).is_file():
            raise NotFoundError(f"the store holds no {key}")
        with (self._root / key).open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def names(self, prefix: str) -> list[str]:
        paths = (self._root / prefix).rglob("*") if prefix.endswith("/") else [self._root / prefix]
        whole = (path for path in paths if path.is_file() and path.suffix != ".partial")
        return [path.relative_to(self._root).as_posix() for path in whole]

    def listed(self, prefix: str) -> dict[str, str]:
        return {key: tag_of(self._root / key) for key in self.names(prefix)}

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)


class _Bucket:
    def __init__(self, url: str) -> None:
        import certifi
        import urllib3
        from minio import Minio

        parts = urlsplit(url)
        self._name, self._place = parts.path.strip("/"), parts.netloc.rpartition("@")[2]
        if parts.scheme not in ("http", "https") or not (parts.username and parts.password and self._name):
            raise OmniMotionError("OMNIMOTION_STORAGE_URL: must be as https://KEY:SECRET@HOST:PORT/BUCKET")
        retries = urllib3.Retry(2, backoff_factor=0.2, status_forcelist=[500, 502, 503, 504])
        timeout, roots = urllib3.Timeout(connect=5, read=30), [certifi.where(), Settings().tls_ca]
        trusted = urllib3.util.create_urllib3_context()
        for path in filter(None, roots):
            trusted.load_verify_locations(path)
        pool = urllib3.PoolManager(maxsize=16, retries=retries, timeout=timeout, ssl_context=trusted)
        keys = {"access_key": unquote(parts.username), "secret_key": unquote(parts.password)}
        self._client = Minio(self._place, **keys, secure=parts.scheme == "https", http_client=pool)  # type: ignore[arg-type]

    @contextmanager
    def _asking(self, key: str) -> Iterator[None]:
        from minio import error as minio
        from urllib3.exceptions import HTTPError

        try:
            yield
        except minio.S3Error as error:
            if error.code in ("NoSuchKey", "NoSuchBucket"):
                raise NotFoundError(f"the store holds no {key}") from error
            raise OmniMotionError(f"the store at {self._place} refused {key}: {error.code}: {error.message}") from error
        except (HTTPError, minio.ServerError, minio.InvalidResponseError) as error:
            raise UnavailableError(f"the store at {self._place} is not available") from error

    def write(self, key: str, content: BinaryIO, size: int) -> None:
        try:
            with self._asking(key):
                self._client.put_object(self._name, key, content, size, part_size=_ONE_PART if size < 2**27 else 2**25)
        except NotFoundError:
            self._make()
            content.seek(0)
            self.write(key, content, size)

    def _make(self) -> None:
        from minio.error import S3Error

        with self._asking(self._name):
            try:
                self._client.make_bucket(self._name)
            except S3Error:
                # Another writer may just have made it.
                if not self._client.bucket_exists(self._name):
                    raise

    def chunks(self, key: str) -> Iterator[bytes]:
        with self._asking(key), self._client.get_object(self._name, key) as reply:
            yield from reply.stream(CHUNK_BYTES)

    def names(self, prefix: str) -> list[str]:
        return list(self.listed(prefix))

    def listed(self, prefix: str) -> dict[str, str]:
        try:
            with self._asking(prefix):
                found = {
                    entry.object_name or "": entry.etag or ""
                    for entry in self._client.list_objects(self._name, prefix, True)
                }
        except NotFoundError:
            return {}
        return {
            key: tag for key, tag in found.items() if not key.endswith("/") and (prefix[-1] == "/" or key == prefix)
        }

    def delete(self, key: str) -> None:
        with self._asking(key):
            self._client.remove_object(self._name, key)
