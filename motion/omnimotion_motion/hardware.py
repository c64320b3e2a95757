"""What this machine offers."""

import ctypes
import os
import sys

from omnimotion_motion.settings import Settings


def usable_cores() -> int:
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(seen, Settings().cores or seen)


def release_freed_memory() -> None:
    """glibc would keep it, and only for the thread that freed it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
