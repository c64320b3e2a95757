"""Choose torch's device, and the number type that trains fastest on it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from omnimotion_motion.errors import OmniMotionError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or by default CUDA where this torch can use it."""
    if name is None:
        return torch.device("cuda" if _cuda_works() else "cpu")
    usable = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    usable += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name.lower() not in usable:
        raise OmniMotionError(f"device: this machine has no {name!r}; it has {', '.join(usable)}")
    return torch.device(name.lower())


def _cuda_works() -> bool:
    """Torch reports a GPU as available even when it was built without kernels for it."""
    if not torch.cuda.is_available():
        return False
    try:
        (torch.ones(1, device="cuda") + 1).item()
    except RuntimeError as error:
        print(f"note: this torch cannot use the GPU, so the CPU is used: {str(error).splitlines()[0]}", file=sys.stderr)
        return False
    return True


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


@contextmanager
def without_a_pool() -> Iterator[None]:
    """Run torch on this thread alone."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
