"""What this machine offers."""

import os

from omnimotion_motion.settings import Settings


def usable_cores() -> int:
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(seen, Settings().cores or seen)
