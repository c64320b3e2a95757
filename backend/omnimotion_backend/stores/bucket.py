"""Objects in a bucket of MinIO or any S3 store."""

import re
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

import certifi
import urllib3
from minio import Minio, error
from minio.credentials import Provider, StaticProvider
from minio.helpers import check_bucket_name

from omnimotion_backend.stores.bucket_credentials import AmbientCredentials
from omnimotion_backend.stores.tags import CHUNK_BYTES, tag_of_content
from omnimotion_motion import files
from omnimotion_motion.errors import NotFoundError, OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

_URL_FORM = "OMNIMOTION_STORAGE_URL: must be as https://[KEY:SECRET@]HOST[:PORT]/BUCKET[/PREFIX]"
_CONNECTIONS = 16
_PART_BYTES = 2**25
_TAG_HEADER = "x-amz-meta-md5"
"""An ETag is no MD5 for an object that came in parts or that KMS encrypts, so each object carries its own."""


def _connections() -> urllib3.PoolManager:
    trusted = urllib3.util.create_urllib3_context()
    for path in filter(None, [certifi.where(), Settings().tls_ca]):
        trusted.load_verify_locations(path)
    return urllib3.PoolManager(
        maxsize=_CONNECTIONS,
        retries=urllib3.Retry(2, backoff_factor=0.2, status_forcelist=[500, 502, 503, 504]),
        timeout=urllib3.Timeout(connect=5, read=30),
        ssl_context=trusted,
    )


class Bucket:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            has_address = parts.hostname and parts.port != 0
        except ValueError:
            # The cause would quote a piece of the URL, which may be of the secret.
            raise OmniMotionError(f"{_URL_FORM}; percent-encode a / or @ in the secret") from None
        self._host = parts.netloc.rpartition("@")[2]
        self._name, _, prefix = unquote(parts.path).strip("/").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        half_a_key = "@" in parts.netloc and not (parts.username and parts.password)
        if parts.scheme not in ("http", "https") or not (has_address and self._name) or half_a_key or "@" in parts.path:
            raise OmniMotionError(_URL_FORM)
        if prefix and {"", ".", ".."} & {*prefix.split("/")}:
            raise OmniMotionError(f"OMNIMOTION_STORAGE_URL: the prefix {prefix!r} is not a plain path")
        credentials: Provider
        if parts.username and parts.password:
            credentials = StaticProvider(unquote(parts.username), unquote(parts.password))
        else:
            credentials = AmbientCredentials()
        try:
            check_bucket_name(self._name, True)
            secure = parts.scheme == "https"
            self._client = Minio(self._host, credentials=credentials, secure=secure, http_client=_connections())
        except ValueError as problem:
            raise OmniMotionError(f"OMNIMOTION_STORAGE_URL: {problem}") from problem

    @contextmanager
    def _reporting(self, key: str) -> Iterator[None]:
        try:
            yield
        except error.S3Error as problem:
            if problem.code in ("NoSuchKey", "NoSuchBucket"):
                raise NotFoundError(f"the store holds no {key}") from problem
            cause = f"{problem.code}: {problem.message}"
            if problem.code == "IncompleteBody":
                cause += " MinIO also says this when its disk is full."
            raise OmniMotionError(f"the store at {self._host} refused {key}: {cause}") from problem
        except (urllib3.exceptions.HTTPError, error.ServerError, error.InvalidResponseError) as problem:
            raise UnavailableError(f"the store at {self._host} is not available") from problem

    def write(self, key: str, content: BinaryIO, size: int) -> None:
        tag = tag_of_content(iter(lambda: content.read(CHUNK_BYTES), b""))

        def send() -> None:
            content.seek(0)
            with self._reporting(key):
                self._client.put_object(
                    self._name, self._prefix + key, content, size, metadata={_TAG_HEADER: tag}, part_size=_PART_BYTES
                )

        try:
            send()
        except NotFoundError:
            self._make()
            send()

    def _make(self) -> None:
        with self._reporting(self._name):
            try:
                self._client.make_bucket(self._name)
            except error.S3Error:
                # Another writer may just have made it.
                if not self._client.bucket_exists(self._name):
                    raise

    def chunks(self, key: str) -> Iterator[bytes]:
        with self._reporting(key), self._client.get_object(self._name, self._prefix + key) as reply:
            yield from reply.stream(CHUNK_BYTES)

    def delete(self, key: str) -> None:
        with self._reporting(key):
            self._client.remove_object(self._name, self._prefix + key)

    def names(self, prefix: str) -> list[str]:
        return list(self._etags(prefix))

    def _etags(self, prefix: str) -> dict[str, str]:
        try:
            with self._reporting(prefix):
                entries = list(self._client.list_objects(self._name, self._prefix + prefix, recursive=True))
        except NotFoundError:
            return {}
        etags = {(entry.object_name or "").removeprefix(self._prefix): entry.etag or "" for entry in entries}
        is_folder = prefix.endswith("/")
        return {key: etag for key, etag in etags.items() if not key.endswith("/") and (is_folder or key == prefix)}

    def listed(self, prefix: str) -> dict[str, str]:
        """A listing gives only ETags. Each one's tag takes a request, so this machine remembers the answers."""
        etags = self._etags(prefix)
        if not etags:
            return {}
        with self._remembered_tags() as remembered:
            query = "select tag from tags where key = ? and etag = ?"
            tags = {key: row[0] for key, etag in etags.items() for row in remembered.execute(query, (key, etag))}
            with ThreadPoolExecutor(_CONNECTIONS) as pool:
                asked = list(filter(None, pool.map(self._ask_tag, etags.keys() - tags.keys())))
            remembered.executemany("replace into tags values (?, ?, ?)", asked)
        return tags | {key: tag for key, _, tag in asked}

    @contextmanager
    def _remembered_tags(self) -> Iterator[sqlite3.Connection]:
        folder = Settings().home / "cache"
        files.make_folder(folder)
        # An ETag changes with the content, so what is remembered holds for any store that shows the same key and ETag.
        with closing(sqlite3.connect(folder / "object-tags.sqlite", timeout=60)) as connection, connection:
            connection.execute("create table if not exists tags (key primary key, etag, tag)")
            yield connection

    def _ask_tag(self, key: str) -> tuple[str, str, str] | None:
        """An object's key, ETag and tag, unless it has just been deleted."""
        try:
            with self._reporting(key):
                facts = self._client.stat_object(self._name, self._prefix + key)
            etag = facts.etag or ""
            headers = facts.metadata or {}
            encrypted = headers.get("x-amz-server-side-encryption", "AES256") != "AES256"
            if _TAG_HEADER in headers:
                return key, etag, str(headers[_TAG_HEADER])
            if re.fullmatch("[0-9a-f]{32}", etag) and not encrypted:
                return key, etag, etag
            return key, etag, tag_of_content(self.chunks(key))
        except NotFoundError:
            return None
