"""Choose the device, and the number type that is fastest on it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from omnimotion_core.errors import OmniMotionError

_CORES = torch.get_num_threads()


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or by default CUDA where there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    usable = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    usable += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name.lower() not in usable:
        raise OmniMotionError(f"device: this machine has no {name!r}; it has {', '.join(usable)}")
    return torch.device(name.lower())


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def cores_of(device: torch.device) -> int:
    """Among how many its work can be shared."""
    return _CORES if device.type == "cpu" else 1


def use_cores(count: int) -> None:
    """For torch's work on this thread, and on those that have yet to use torch."""
    torch.get_num_threads()  # A thread's first use would otherwise undo it.
    torch.set_num_threads(count)


@contextmanager
def without_a_pool() -> Iterator[None]:
    """Run torch on this thread alone. Load a model for another thread so: with two pools, OpenMP often sleeps."""
    use_cores(1)
    try:
        yield
    finally:
        use_cores(_CORES)
