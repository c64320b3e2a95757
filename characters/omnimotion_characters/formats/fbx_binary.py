"""Encode and decode the records of binary FBX."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

VERSION = 7400
_FIRST_WIDE_VERSION = 7500
"""From here on, a record's header has 64-bit numbers."""
MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
ROTATION_ORDERS = ["zyx", "yzx", "xzy", "zxy", "yxz", "xyz"]
"""By FBX's number for each. It names an order by the axis that is applied first, so its XYZ is Rz Ry Rx."""
OUR_MARK = "OmniMotion, earlier takes: "
"""Starts the description of a take that we wrote. The count that follows is highest for the latest ones."""
# Autodesk's reader checks the file's id and its footer against its creation time. These three agree.
FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
CREATION_TIME = "1970-01-01 10:00:00:000"
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_FOOTER_END = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_ARRAY_CODES = {np.dtype("f4"): b"f", np.dtype("f8"): b"d", np.dtype("i4"): b"i", np.dtype("i8"): b"l"}
_SCALARS = {"Y": "<h", "C": "?", "I": "<i", "F": "<f", "D": "<d", "L": "<q"}
_MARKER = bytes.fromhex("5ac3179e4bd23f")
"""Bytes that make a finite number of any type, and that no name or count holds."""
_ALWAYS_LISTS = ("AnimationStack", "AnimationLayer")


class Encoded(NamedTuple):
    """A record's values as a file holds them."""

    value_count: int
    content: bytes


class Packed(NamedTuple):
    """Whole records, encoded once to be written into many files."""

    content: bytes
    headers: np.ndarray
    """Where each record starts. Its header gives its end as a place in the file, which changes when it is moved."""


class Record(NamedTuple):
    name: str
    values: Sequence[object] = ()
    """A plain ``int`` is written in 32 bits, and an ``np.int64`` in 64. They may be ``Encoded`` already."""
    children: Sequence[Any] = ()
    """Records, or ``Packed`` ones."""
    is_list: bool = False
    """Whether it is closed as a list of children is, even with none."""

    def child(self, name: str) -> "Record | None":
        return next((child for child in self.children if child.name == name), None)

    def scalars(self) -> list[Any]:
        """The values of a record that was decoded, as far as its first array. Text is given as bytes."""
        assert isinstance(self.values, Encoded)
        content = self.values.content
        values: list[Any] = []
        place = 0
        while place < len(content) and (code := chr(content[place])) in "YCIFDLSR":
            layout = _SCALARS.get(code, "<I")
            (value,) = struct.unpack_from(layout, content, place + 1)
            place += 1 + struct.calcsize(layout)
            if code in "SR":
                value = content[place : place + value]
                place += len(value)
            values.append(value)
        return values


class File(NamedTuple):
    records: Sequence[Record]
    version: int = VERSION
    footer_id: bytes = _FOOTER_ID


def leaf(name: str, *values: object) -> Record:
    return Record(name, values)


def properties(rows: Iterable[tuple[object, ...]]) -> Record:
    return Record("Properties70", (), [Record("P", row) for row in rows])


def _value(value: object) -> bytes:
    if isinstance(value, str | bytes):
        content = value.encode(errors="replace") if isinstance(value, str) else value
        return (b"S" if isinstance(value, str) else b"R") + struct.pack("<I", len(content)) + content
    if isinstance(value, np.ndarray):
        # Only the keys' times are worth deflating.
        code = _ARRAY_CODES[value.dtype]
        content = zlib.compress(value.tobytes()) if code == b"l" else value.tobytes()
        return code + struct.pack("<III", value.size, code == b"l", len(content)) + content
    if isinstance(value, bool):
        return b"C" + struct.pack("?", value)
    if isinstance(value, np.int64):
        return b"L" + struct.pack("<q", value)
    return b"I" + struct.pack("<i", value) if isinstance(value, int) else b"D" + struct.pack("<d", value)


def encoded(*values: object) -> Encoded:
    return Encoded(len(values), b"".join(map(_value, values)))


def _header(version: int) -> struct.Struct:
    """A record's end, its values' count and size, and the length of its name."""
    return struct.Struct("<QQQB" if version >= _FIRST_WIDE_VERSION else "<IIIB")


class _Encoder:
    def __init__(self, version: int, start: bytes) -> None:
        self.header = _header(version)
        self.out = bytearray(start)
        self.headers: list[int] = []

    def append(self, record: Record | Packed) -> None:
        out = self.out
        start = len(out)
        if isinstance(record, Packed):
            out += record.content
            _shift_ends(np.frombuffer(out, np.uint8)[start:], record.headers, start, self.header)
            return
        name, values, children, is_list = record
        count, content = values if isinstance(values, Encoded) else encoded(*values)
        self.headers.append(start)
        end = start + self.header.size + len(name) + len(content)
        out += self.header.pack(end, count, len(content), len(name)) + name.encode("latin-1") + content
        if children or is_list or not values or name in _ALWAYS_LISTS:
            for child in children:
                self.append(child)
            out += bytes(self.header.size)
            self.header.pack_into(out, start, len(out), count, len(content), len(name))


def _shift_ends(content: np.ndarray, headers: np.ndarray, shifts: np.ndarray | int, header: struct.Struct) -> None:
    """Add, in place, to the first number of each header in some bytes."""
    size = header.size // 3
    if len(headers):
        at_every_byte = np.ndarray(len(content) - size + 1, f"<u{size}", content, strides=(1,))
        at_every_byte[headers] += np.asarray(shifts, at_every_byte.dtype)


def packed(records: Iterable[Record], version: int = VERSION) -> Packed:
    encoder = _Encoder(version, b"")
    for record in records:
        encoder.append(record)
    return Packed(bytes(encoder.out), np.array(encoder.headers, int))


class Stamp:
    """Many records of one layout, encoded once and then filled in as arrays, which is many times as fast."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._fields: list[tuple[bytes, np.ndarray]] = []

    def field(self, values: np.ndarray) -> Any:
        """What stands in the layout for a number, or for an array, that differs from record to record."""
        rows = np.ascontiguousarray(values).reshape(self.count, -1).view(np.uint8)
        marker = (bytes([len(self._fields)]) + _MARKER)[: rows.shape[1]]
        self._fields.append((marker, rows))
        stand_in = np.frombuffer(marker.ljust(rows.shape[1], b"\0"), values.dtype)
        return stand_in if values.ndim > 1 else stand_in[0]

    def packed(self, layout: Record, version: int) -> Packed:
        one = packed([layout], version)
        content = np.tile(np.frombuffer(one.content, np.uint8), (self.count, 1))
        for marker, rows in self._fields:
            start = one.content.rindex(marker)
            content[:, start : start + rows.shape[1]] = rows
        starts = len(one.content) * np.arange(self.count)
        headers = (starts[:, None] + one.headers).ravel()
        _shift_ends(content.reshape(-1), headers, starts.repeat(len(one.headers)), _header(version))
        return Packed(content.tobytes(), headers)


def encode(file: File) -> bytearray:
    encoder = _Encoder(file.version, MAGIC + struct.pack("<I", file.version))
    for record in file.records:
        encoder.append(record)
    out = encoder.out
    out += bytes(encoder.header.size) + file.footer_id + bytes(4)
    out += bytes(16 - len(out) % 16) + struct.pack("<I", file.version) + bytes(120) + _FOOTER_END
    return out


def decode(content: bytes) -> File:
    """The tree of records, with their values left encoded. Damage raises ``ValueError`` or ``struct.error``."""
    (version,) = struct.unpack_from("<I", content, len(MAGIC))
    header = _header(version)

    def records_from(place: int, limit: int) -> tuple[list[Record], int]:
        records = []
        while place < limit:
            end, count, size, name_length = header.unpack_from(content, place)
            place += header.size
            if not end:
                break
            values_start = place + name_length
            values_end = values_start + size
            if not values_end <= end <= limit:
                raise ValueError("a record overruns the one that holds it")
            values = Encoded(count, content[values_start:values_end])
            children, _ = records_from(values_end, end)
            records.append(Record(content[place:values_start].decode("latin-1"), values, children, end > values_end))
            place = end
        return records, place

    records, end = records_from(len(MAGIC) + 4, len(content))
    return File(records, version, content[end : end + len(_FOOTER_ID)].ljust(len(_FOOTER_ID), b"\0"))
