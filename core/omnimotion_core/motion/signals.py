"""Filters and searches along time, the first axis."""

import numpy as np
from numpy import ndarray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d


def smooth(values: ndarray, sigma_frames: float) -> ndarray:
    """A Gaussian filter that keeps the value and the slope at both ends."""
    margin = int(4 * sigma_frames + 1.5)
    widths = [(margin, margin)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma_frames, axis=0)[margin:-margin]


def envelope(values: ndarray, radius_frames: int) -> ndarray:
    """A smooth curve that is nowhere below the values."""
    widened = maximum_filter1d(values, 2 * radius_frames + 1, axis=0, mode="nearest")
    return gaussian_filter1d(widened, radius_frames / 2, axis=0, mode="nearest", radius=radius_frames)


def steps(values: ndarray) -> ndarray:
    """The change from each frame to the next; the last frame repeats the one before."""
    if len(values) < 2:
        return np.zeros_like(values)
    change = np.diff(values, axis=0)
    return np.concatenate([change, change[-1:]])


def runs(mask: ndarray, at_least: int = 1, bridge: int = 0) -> list[tuple[int, int]]:
    """The spans ``[start, end)`` over which a mask holds, joined across gaps of up to ``bridge`` frames."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    spans: list[tuple[int, int]] = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if spans and start - spans[-1][1] <= bridge:
            start = spans.pop()[0]
        spans.append((start, end))
    return [(start, end) for start, end in spans if end - start >= at_least]
