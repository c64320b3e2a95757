"""A content's tag is its MD5, by which a copy is known to be current."""

import hashlib
from collections.abc import Iterable

CHUNK_BYTES = 2**20


def tag_of_content(chunks: Iterable[bytes]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
