"""Read pickles that hold arrays and plain data, and refuse all others.

Nothing that a pickle names is imported or called, NumPy's own constructors included, since those accept raw pointers.
Stand-ins collect each array's description, and the array is built from its bytes here.
"""

import io
import math
import pickle
import re
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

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


def _torch_storage(content: bytes) -> ndarray:
    """Three pickles of header, one that names the number type, one of keys, a count, and then the numbers."""
    stream = io.BytesIO(content)
    parts = [_Reader(stream).load() for _ in range(5)]
    return np.frombuffer(content, _TORCH_TYPES[parts[3][1]], offset=stream.tell() + 8)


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
    "torch.storage._load_from_bytes": _torch_storage,
    "torch._utils._rebuild_tensor_v2": _torch_tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *rest: tensor,
}


class _Reader(pickle._Unpickler):
    """The unpickler in Python, because the one in C reads ahead of where joblib keeps its arrays."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream, encoding="latin-1")
        self._stream = stream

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
        return pid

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


def load(content: bytes) -> Any:
    try:
        if content[:1] == b"\x78" or content[:2] == b"\x1f\x8b":
            content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, MAX_FILE_BYTES + 1)
            files.check_size("unpacked", len(content), MAX_FILE_BYTES)
        return _settled(_Reader(io.BytesIO(content)).load(), {})
    except OmniMotionError:
        raise
    except Exception as error:  # The pickle module documents that damage can raise anything.
        raise OmniMotionError(f"not a readable pickle; it may be cut off ({type(error).__name__})") from error
