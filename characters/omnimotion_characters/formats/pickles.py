"""Read pickles that hold arrays and plain data, and refuse all others.

Nothing that a pickle names is imported or called, NumPy's own constructors included, since those accept raw pointers.
Stand-ins collect each array's description, and the array is built from its bytes here.
"""

import io
import math
import pickle
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, BinaryIO

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

_ZIP = b"PK\3\4"
_TORCH_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_PLAIN_TYPE = re.compile(r"[biufSU]\d+")
_TORCH_TYPES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4", "Bool": "?", "Byte": "u1"}


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        self.code = code
        self.order = "<"

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = ">" if state[1] == ">" else "<"

    @property
    def plain(self) -> np.dtype | None:
        return np.dtype(self.order + self.code) if _PLAIN_TYPE.fullmatch(self.code) else None


def _array(data: Any, dtype: _Dtype, shape: tuple[int, ...], order: str = "C") -> Any:
    """An array of objects comes out as its list of them, or as its only one."""
    if dtype.plain is None:
        return (data if shape else data[0]) if isinstance(data, list) else None
    raw = data.encode("latin-1") if isinstance(data, str) else bytes(memoryview(data))
    return np.frombuffer(raw, dtype.plain).reshape(shape, order="F" if order == "F" else "C")


def _scalar(value: Any) -> Any:
    return value.item() if isinstance(value, ndarray) else value


class _Pending:
    """Stands for an array until the pickle gives its state."""

    value: Any = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        self.value = _array(data, dtype, shape, "F" if fortran else "C")


def _joblib_array(stream: BinaryIO) -> type:
    class Wrapper(_Pending):
        def __setstate__(self, state: Any) -> None:
            """joblib puts an array's bytes in the stream, right after its description."""
            dtype, shape = state["dtype"], state["shape"]
            if dtype.plain is None:
                self.value = _Reader(stream).load()
                return
            if state.get("numpy_array_alignment_bytes") is not None:
                stream.read(stream.read(1)[0])
            self.value = _array(stream.read(math.prod(shape) * dtype.plain.itemsize), dtype, shape, state["order"])

    return Wrapper


def _torch_tensor(
    storage: ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *rest: object
) -> ndarray:
    size = storage.itemsize
    files.check_size("a tensor", math.prod(shape) * size, MAX_FILE_BYTES)
    return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Pending,
    "numpy.core.multiarray._reconstruct": _Pending,
    "numpy.core.multiarray.scalar": lambda dtype, data: _scalar(_array(data, dtype, ())),
    "numpy.core.numeric._frombuffer": lambda data, dtype, shape, order, *rest: _array(data, dtype, shape, order),
    "_codecs.encode": lambda text, encoding: text.encode("latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.set": lambda items=(): list(items),
    "builtins.list": lambda: [],
    "builtins.dict": lambda: {},
    "collections.OrderedDict": lambda items=(): dict(items),
    "collections.defaultdict": lambda *factory: {},
    "torch.Size": lambda sizes: list(sizes),
    "torch.device": lambda *names: None,
    "torch.storage._load_from_bytes": lambda content: _torch_stream(content),
    "torch._utils._rebuild_tensor_v2": _torch_tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *rest: tensor,
}


class _Reader(pickle._Unpickler):
    """The unpickler in Python, because the one in C reads ahead of where joblib keeps its arrays."""

    def __init__(self, stream: BinaryIO, storage_of: Callable[[Any], Any] = lambda reference: reference) -> None:
        super().__init__(stream, encoding="latin-1")
        self._stream = stream
        self._storage_of = storage_of

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if name == "NumpyArrayWrapper" and module.endswith("joblib.numpy_pickle"):
            return _joblib_array(self._stream)
        if module == "torch" and name.removesuffix("Storage") in _TORCH_TYPES:
            return name.removesuffix("Storage")
        if (stand_in := _STAND_INS.get(f"{module}.{name}")) is None:
            raise OmniMotionError(
                f"its pickle holds code ({f'{module}.{name}'[:80]!r}); only arrays and plain data are read"
            )
        # A new function each time, so that a pickle cannot set attributes on a shared one.
        return lambda *arguments: stand_in(*arguments)

    def persistent_load(self, pid: Any) -> Any:
        return self._storage_of(pid)

    # A bytearray would be allocated at whatever size the file claims. Bytes are read as far as they go.
    dispatch = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: pickle._Unpickler.dispatch[pickle.BINBYTES8[0]]}


def _settled(node: Any, done: dict[int, Any]) -> Any:
    """With arrays in place of their stand-ins. What the pickle shares stays shared, so nothing multiplies."""
    if id(node) not in done:
        if isinstance(node, _Pending):
            done[id(node)] = _settled(node.value, done)
        elif isinstance(node, dict):
            done[id(node)] = {key: _settled(value, done) for key, value in node.items()}
        elif isinstance(node, list | tuple):
            done[id(node)] = [_settled(item, done) for item in node]
        else:
            return node
    return done[id(node)]


def open_archive(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    files.check_size("unpacked", sum(member.file_size for member in archive.infolist()), MAX_FILE_BYTES)
    return archive


def load(content: bytes) -> Any:
    """A pickle, a joblib file, or what ``torch.save`` writes."""
    try:
        if content.startswith(_ZIP):
            return _settled(_torch_archive(content), {})
        if _TORCH_MAGIC in content[:32]:
            return _settled(_torch_stream(content), {})
        if content[:1] == b"\x78" or content[:2] == b"\x1f\x8b":
            content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, MAX_FILE_BYTES + 1)
            files.check_size("unpacked", len(content), MAX_FILE_BYTES)
        return _settled(_Reader(io.BytesIO(content)).load(), {})
    except OmniMotionError:
        raise
    except Exception as error:  # The pickle module documents that damage can raise anything.
        raise OmniMotionError(f"not a readable pickle; it may be cut off ({type(error).__name__})") from error


def _torch_archive(content: bytes) -> Any:
    """Since version 1.6, torch writes a ZIP of one pickle and each storage's bytes."""
    archive = open_archive(content)
    folder = archive.namelist()[0].partition("/")[0]
    member = cache(lambda name: archive.read(f"{folder}/{name}"))

    def storage_of(reference: Any) -> ndarray:
        _, kind, key, *_ = reference
        return np.frombuffer(member(f"data/{key}"), _TORCH_TYPES[kind])

    return _Reader(io.BytesIO(member("data.pkl")), storage_of).load()


def _torch_stream(content: bytes) -> Any:
    """Three pickles of header, the tree, a list of its storages' keys, and then each one's count and numbers."""
    stream = io.BytesIO(content)
    storages: dict[str, ndarray] = {}

    def storage_of(reference: Any) -> ndarray:
        _, kind, key, _, count, *_ = reference
        if key not in storages:
            dtype = np.dtype(_TORCH_TYPES[kind])
            if count * dtype.itemsize + sum(storage.nbytes for storage in storages.values()) > len(content):
                raise EOFError
            storages[key] = np.zeros(count, dtype)
        return storages[key]

    *_, tree, keys = (_Reader(stream, storage_of).load() for _ in range(5))
    for key in keys:
        stream.read(8)
        storages[key][:] = np.frombuffer(stream.read(storages[key].nbytes), storages[key].dtype)
    return tree
