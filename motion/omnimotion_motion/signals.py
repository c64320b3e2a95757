"""Filters and searches along time, the first axis."""

import numpy as np
import scipy  # Its parts load on first use, which spares a client of a server a third of its start.
from numpy import ndarray


def smooth(values: ndarray, sigma_frames: float) -> ndarray:
    """A Gaussian filter that keeps the value and the slope at both ends."""
    margin = int(4 * sigma_frames + 1.5)
    return scipy.ndimage.gaussian_filter1d(_mirrored(values, margin), sigma_frames, axis=0)[margin:-margin]


def _mirrored(values: ndarray, margin: int) -> ndarray:
    """With so many more frames at each end, which are mirrored through the end's own value."""
    if margin >= len(values):
        return np.pad(values, [(margin, margin)] + [(0, 0)] * (values.ndim - 1), mode="reflect", reflect_type="odd")
    # On a short clip, ``np.pad`` takes longer than the filter.
    before = 2 * values[:1] - values[margin:0:-1]
    after = 2 * values[-1:] - values[-margin - 1 : -1][::-1]
    return np.concatenate([before, values, after])


def smoothstep(values: ndarray, low: float = 0, high: float = 1) -> ndarray:
    """0 up to ``low`` and 1 from ``high``, with no corner at either."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def envelope(values: ndarray, radius_frames: int) -> ndarray:
    """A smooth curve that is nowhere below the values."""
    widened = scipy.ndimage.maximum_filter1d(values, 2 * radius_frames + 1, axis=0, mode="nearest")
    return scipy.ndimage.gaussian_filter1d(widened, radius_frames / 2, axis=0, mode="nearest", radius=radius_frames)


def smoothest(
    steps: ndarray, step_weights: ndarray | float, values: ndarray, value_weights: ndarray | float
) -> ndarray:
    """The curve (frames, axes) of least acceleration that also follows weighted steps and values.

    The weights are per frame, relative to the squared second difference. Scalars and single rows are repeated.
    """
    frames, axes = np.broadcast_shapes(steps.shape, values.shape)
    on_steps = np.full(frames, step_weights)[:-1]
    on_values = np.full(frames, value_weights)
    bands = np.zeros((3, frames))
    right = np.zeros((frames, axes))
    bands[0] = np.convolve(np.ones(frames - 2), [1, 4, 1]) + np.convolve(on_steps, [1, 1]) + on_values
    bands[1, :-1] = np.convolve(np.ones(frames - 2), [-2, -2]) - on_steps
    bands[2, :-2] = 1
    pulls = (right + steps)[:-1] * on_steps[:, None]
    right += values * on_values[:, None]
    right[:-1] -= pulls
    right[1:] += pulls
    return scipy.linalg.solveh_banded(bands, right, lower=True, check_finite=False)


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


def fade_in(frames: int) -> ndarray:
    """(frames, 1): the later side's share of each frame of a cross-fade, which eases from 0 to 1."""
    return np.sin(np.linspace(0, np.pi / 2, frames, dtype=np.float32))[:, None] ** 2
