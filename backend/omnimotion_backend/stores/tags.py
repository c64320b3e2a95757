"""Names that content gives itself."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

CHUNK_BYTES = 2**20
_ID_DIGITS = 32


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def tag_of_content(chunks: Iterable[bytes]) -> str:
    """Its MD5, by which a copy is known to be current."""
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def upload_id(name: str, chunks: Iterable[bytes]) -> str:
    """The name counts too, since it gives the format."""
    digest = hashlib.sha256(name.encode(errors="replace") + b"\0")
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:_ID_DIGITS]
