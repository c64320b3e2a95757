"""Keep the memory that a training step frees, for the next one."""

import ctypes
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_NEVER = -1
"""As glibc's ``malloc.h`` and ``mallopt(3)`` give them."""


def keep_freed_memory() -> None:
    """glibc gives each large tensor back to the kernel, which then spends a fifth of a step clearing pages anew."""
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, _NEVER)
