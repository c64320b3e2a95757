"""Find out whether to use a GPU, without importing torch on a machine that has none."""

import ctypes
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from omnimotion_motion import extras

if TYPE_CHECKING:
    import torch

_CUDA_DRIVER = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"


def accelerator(name: str | None) -> "torch.device | None":
    """The named device, or by default CUDA if torch is installed and can use it. ``None`` is the CPU."""
    if name is None and not (find_spec("torch") and _has_cuda_driver()):
        return None
    if name is not None and name.lower() == "cpu":
        return None
    extras.require(f"the device {name!r}", "torch")
    from omnimotion_denoiser.devices import choose_device

    device = choose_device(name)
    return None if device.type == "cpu" else device


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL(_CUDA_DRIVER)
    except OSError:
        return False
    return True
