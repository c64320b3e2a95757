"""Open NumPy, pickle, PyTorch and JSON files as plain trees of mappings, lists and arrays."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from omnimotion_characters.formats import pickles
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import LARGEST_VALUE, MAX_FILE_BYTES
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    SyntaxError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
)


def load(file: Input) -> Any:
    ending = PurePath(file.name).suffix.lower()
    if ending in (".pkl", ".p", ".pt", ".pth"):
        return pickles.load(file.content)
    try:
        if ending == ".json":
            return json.loads(file.content)
        return _npy(file.content) if ending == ".npy" else _Npz(file.content)
    except _DAMAGE as error:
        raise OmniMotionError(f"not a readable {ending} file; it may be cut off: {error}") from error


def _npy(content: bytes) -> Any:
    stream = io.BytesIO(content)
    version = np.lib.format.read_magic(stream)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        return pickles.load(stream.read())
    return np.frombuffer(content, dtype, math.prod(shape), stream.tell()).reshape(shape, order="F" if fortran else "C")


class _Npz(Mapping[str, Any]):
    """Members are opened only when asked for: AMASS files have pickled ones that nothing here needs."""

    def __init__(self, content: bytes) -> None:
        self._archive = pickles.open_archive(content)
        self._members = {name.removesuffix(".npy"): name for name in self._archive.namelist() if name.endswith(".npy")}

    def __getitem__(self, key: str) -> Any:
        try:
            return _npy(self._archive.read(self._members[key]))
        except _DAMAGE as error:
            raise OmniMotionError(f"its array {key!r} is damaged: {error}") from error

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def numbers(value: Any, name: str, *, gaps: bool = False) -> np.ndarray:
    """A part of a tree as finite single-precision numbers. With ``gaps``, some may be NaN or JSON's ``null``."""
    try:
        files.check_size(f'"{name}"', 4 * _count(value), MAX_FILE_BYTES)
        array = np.asarray(value)
        array = array.astype(float) if gaps and array.dtype.hasobject else array
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise OmniMotionError(f'"{name}" is not an array: its rows differ in length') from error
    known = array[~np.isnan(array)] if gaps and array.dtype.kind == "f" and not np.isnan(array).all() else array
    if array.dtype.kind not in "biuf" or not (np.abs(known.astype(float)) < LARGEST_VALUE).all():
        raise OmniMotionError(f'"{name}" holds values that are not usable numbers')
    return array.astype(np.float32)


def _count(value: Any) -> int:
    return len(value) * _count(value[0]) if isinstance(value, list) and value else np.size(value)
