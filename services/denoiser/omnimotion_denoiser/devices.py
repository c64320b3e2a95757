"""Choose the device, the number type that is fastest on it, and how many cores a thread uses."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from omnimotion_motion.errors import OmniMotionError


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
    return torch.get_num_threads() if device.type == "cpu" else 1


def start_thread(work: Callable[[], None], cores: int) -> None:
    """One in which torch uses so many cores. It runs until the process ends."""
    ready = threading.Event()
    usual = torch.get_num_threads()

    def run() -> None:
        torch.get_num_threads()  # A thread's first use would otherwise undo the next line.
        torch.set_num_threads(cores)
        ready.set()
        work()

    threading.Thread(target=run, name="denoiser", daemon=True).start()
    ready.wait()
    # The count that was set last is also that of every new thread.
    torch.set_num_threads(usual)


@contextmanager
def without_a_pool() -> Iterator[None]:
    """Run torch on this thread alone. Load a model for another thread so: with two pools, OpenMP often sleeps."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
