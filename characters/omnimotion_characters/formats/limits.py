"""How large a motion file may be."""

import math
import re

from omnimotion_motion.errors import OmniMotionError

MAX_FILE_BYTES = 2**30
MAX_FRAMES = 500_000
MAX_JOINTS = 2_000
MAX_JOINT_FRAMES = 50_000_000
MIN_PIXELS, MAX_PIXELS = 32, 4096
MIN_FPS, MAX_FPS = 1, 1_000
LARGEST_VALUE = 1e9
"""No angle or distance is so large in any unit, and its square still fits single precision."""
_LONG_TAKE_FRAMES = 40_000
"""Retargeting takes about 10 KB a frame, so a take of up to this many is read whole in under half a gigabyte."""


def frame_stride(frames: float, fps: float, wanted_fps: float | None) -> int:
    """Of a long take that will be resampled to ``wanted_fps`` anyway, only every so many frames need be read."""
    if wanted_fps is None or frames <= _LONG_TAKE_FRAMES:
        return 1
    return max(1, round(fps) // round(wanted_fps))


def thinning(wanted_fps: float | None) -> tuple[float, float]:
    """For curves, which can be sampled at any rate: the frames past which a take is thinned, and its rate at most.

    A thinned take is kept in single precision, as its poses will be.
    """
    return (math.inf, math.inf) if wanted_fps is None else (_LONG_TAKE_FRAMES, wanted_fps)


def check_fps(fps: float) -> None:
    if not MIN_FPS <= fps <= MAX_FPS:
        raise OmniMotionError(f"fps: must be from {MIN_FPS} to {MAX_FPS:,}, not {fps:g}")


def picture_size(text: str | None) -> tuple[int, int] | None:
    """From a width and a height as in ``1280x720``; nothing from no text."""
    if not text:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[x\u00d7]\s*(\d{1,9})\s*", text, re.IGNORECASE)):
        raise OmniMotionError(f"size: must be a width and a height in pixels, as in 1280x720, not {text[:40]!r}")
    return int(sides[1]), int(sides[2])


def check_picture_size(size: tuple[int, int], *, in_pairs: bool) -> None:
    """H.264 stores colour for ``in_pairs`` of rows and of columns."""
    if not all(isinstance(side, int) and MIN_PIXELS <= side <= MAX_PIXELS for side in size) or len(size) != 2:
        raise OmniMotionError(f"size: must be a width and a height from {MIN_PIXELS} to {MAX_PIXELS:,}, not {size}")
    if in_pairs and any(side % 2 for side in size):
        raise OmniMotionError(f"size: a video's width and height must be even, not {size[0]} by {size[1]}")


def check_timing(frames: float, fps: float, joints: int = 1) -> None:
    check_fps(fps)
    if not frames >= 1:
        raise OmniMotionError("it has no frames")
    if frames > MAX_FRAMES:
        raise OmniMotionError(f"{frames:,.0f} frames is over the limit of {MAX_FRAMES:,}")
    if joints > MAX_JOINTS:
        raise OmniMotionError(f"{joints:,} joints is over the limit of {MAX_JOINTS:,}")
    if frames * joints > MAX_JOINT_FRAMES:
        raise OmniMotionError(f"{frames:,.0f} frames of {joints} joints is over the limit of {MAX_JOINT_FRAMES:,} keys")
