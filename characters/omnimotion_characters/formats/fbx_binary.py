"""Encode records in binary FBX 7.4."""

import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

VERSION = 7400
# Autodesk's reader checks the file's id and its footer against its creation time. These three agree.
FILE_ID, CREATION_TIME = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1"), "1970-01-01 10:00:00:000"
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_FOOTER_END = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_END_OF_LIST = bytes(13)
_ARRAY_CODES = {np.dtype("f4"): b"f", np.dtype("f8"): b"d", np.dtype("i4"): b"i", np.dtype("i8"): b"l"}
_deflated = lru_cache(2)(zlib.compress)


class Record(NamedTuple):
    name: str
    values: Sequence[object] = ()
    """A plain ``int`` is written in 32 bits, and an ``np.int64`` in 64."""
    children: Sequence["Record"] = ()


def _value(value: object) -> bytes:
    if isinstance(value, np.ndarray):
        # Only the keys' times are worth deflating, and every curve of a clip has the same.
        deflated = (code := _ARRAY_CODES[value.dtype]) == b"l"
        content = _deflated(value.tobytes()) if deflated else value.tobytes()
        return code + struct.pack("<III", value.size, deflated, len(content)) + content
    if isinstance(value, str | bytes):
        content = value.encode() if isinstance(value, str) else value
        return (b"S" if isinstance(value, str) else b"R") + struct.pack("<I", len(content)) + content
    if isinstance(value, bool):
        return b"C" + struct.pack("?", value)
    if isinstance(value, np.int64):
        return b"L" + struct.pack("<q", value)
    return b"I" + struct.pack("<i", value) if isinstance(value, int) else b"D" + struct.pack("<d", value)


def _append(out: bytearray, record: Record) -> None:
    start, values = len(out), b"".join(map(_value, record.values))
    out += struct.pack("<IIIB", 0, len(record.values), len(values), len(record.name)) + record.name.encode() + values
    for child in record.children:
        _append(out, child)
    if record.children or not record.values or record.name in ("AnimationStack", "AnimationLayer"):
        out += _END_OF_LIST
    struct.pack_into("<I", out, start, len(out))


def encode(records: Sequence[Record]) -> bytes:
    out = bytearray(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", VERSION))
    for record in records:
        _append(out, record)
    out += _END_OF_LIST + _FOOTER_ID + bytes(4)
    return bytes(out + bytes(16 - len(out) % 16) + struct.pack("<I", VERSION) + bytes(120) + _FOOTER_END)
