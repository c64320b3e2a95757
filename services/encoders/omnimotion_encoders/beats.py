"""Find onsets, the tempo at each moment, and beats in music.

The onsets and the beat tracker give what librosa's functions would, which compile for half a minute at their first
use, and load for 4 seconds at each start.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from omnimotion_motion.audio import MUSIC_SAMPLES
from omnimotion_motion.timing import FPS

HOPS = 2
"""To a frame of motion."""
RATE = MUSIC_SAMPLES * FPS
WINDOW = 1024
_HOP_SAMPLES = MUSIC_SAMPLES // HOPS
_HOPS_A_SECOND = FPS * HOPS
_HOPS_AT_ONCE = 2048 * HOPS
_BANDS = 64
_RANGE_DECIBELS = 60
_TEMPOS = 75 * 2 ** np.linspace(0, 1, 240, endpoint=False)
"""One octave, in beats a minute. A dancer takes faster music at half time, and slower music at double."""
_PERIODS = 60 * _HOPS_A_SECOND / _TEMPOS
_REPEATS = {0.5: 0.7, 1: 1, 2: 1, 4: 1, 8: 0.5}
"""After how many beats onsets tend to come again, and how much each of these counts for a tempo."""
_BLOCK_HOPS = _HOPS_A_SECOND // 2
"""The tempo is chosen once for this many hops."""
_ENERGY_BLOCKS = 9
"""Onsets are weighed against those of the few seconds around them, so that a quiet verse counts like a chorus."""
_JUMP_COST = 8.0
"""Of a sudden change of tempo. A block of clear drums gives its tempo about 4, so a fill or a triplet cannot pay it."""
_DRIFT_COST = 0.1
"""Of a gradual change, for each squared step of ``_TEMPOS`` in a block."""
_TIGHTNESS = 400
"""How dearly a beat pays for coming early or late."""


@cache
def _mel_filters() -> ndarray:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels: (bins, bands)."""
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), _BANDS + 2)
    edges = np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27)) * 1000
    hertz = fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [np.interp(hertz, corners, [0, 2 / np.ptp(corners), 0]) for corners in sliding_window_view(edges, 3)]
    return np.array(triangles, np.float32).T


def spectra(framed: ndarray) -> Iterator[ndarray]:
    """The power spectrum of each hop, as (hops, bins), in stretches. An hour's would take gigabytes at once."""
    windows = sliding_window_view(np.pad(framed.ravel(), WINDOW // 2), WINDOW)[::_HOP_SAMPLES][: len(framed) * HOPS]
    taper = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    for first in range(0, len(windows), _HOPS_AT_ONCE):
        yield np.abs(fft.rfft(windows[first : first + _HOPS_AT_ONCE] * taper)) ** 2


def analysed(framed: ndarray) -> tuple[ndarray, ndarray]:
    """A row for each hop of the mel bands in decibels, and of the strength of onsets."""
    # Not a matrix product: BLAS's threads would spin on, and take the cores from the denoiser.
    energies = np.concatenate([np.einsum("hb,bm->hm", power, _mel_filters()) for power in spectra(framed)])
    bands = 10 * np.log10(np.maximum(energies, 1e-10))
    bands = np.maximum(bands, bands.max() - _RANGE_DECIBELS)
    onsets = np.diff(bands, axis=0, prepend=bands[:1]).clip(0).mean(1)
    return bands, onsets / (onsets.std() + 1e-6)


def _tempogram(onsets: ndarray) -> ndarray:
    """(blocks, tempos): how well a block's onsets recur, before and after it, at each tempo's beats."""
    peaks = gaussian_filter1d(onsets - uniform_filter1d(onsets, _HOPS_A_SECOND), 0.7)
    peaks = np.pad(peaks, (0, -len(peaks) % _BLOCK_HOPS))
    energy = np.square(peaks).reshape(-1, _BLOCK_HOPS).sum(1)
    energy = uniform_filter1d(energy, _ENERGY_BLOCKS) + 0.05 * energy.mean() + 1e-9
    peaks = peaks / np.sqrt(np.repeat(energy, _BLOCK_HOPS))
    longest_lag = int(max(_REPEATS) * _PERIODS.max()) + 1
    around = sliding_window_view(np.pad(peaks, longest_lag), 2 * longest_lag + 1)
    blocks = peaks.reshape(-1, _BLOCK_HOPS)
    correlations = np.einsum("bh,bhl->bl", blocks, around.reshape(*blocks.shape, -1))
    by_lag = (correlations[:, longest_lag:] + correlations[:, longest_lag::-1]) / 2
    fits = np.zeros((len(blocks), len(_TEMPOS)))
    for beats, weight in _REPEATS.items():
        fraction, whole = np.modf(beats * _PERIODS)
        lags = whole.astype(int)
        fits += weight * (by_lag[:, lags] * (1 - fraction) + by_lag[:, lags + 1] * fraction)
    return fits


def _periods(onsets: ndarray) -> ndarray:
    """A beat's length at each hop: the best path through the tempogram, by Viterbi's algorithm."""
    fits = _tempogram(onsets)
    tempos = np.arange(len(_TEMPOS))
    costs = np.minimum(_DRIFT_COST * (tempos[:, None] - tempos) ** 2, _JUMP_COST)
    came_from = np.zeros(fits.shape, int)
    totals = fits[0]
    for block in range(1, len(fits)):
        arrivals = totals - costs
        came_from[block] = arrivals.argmax(1)
        totals = fits[block] + arrivals[tempos, came_from[block]]
    path = [totals.argmax()]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return np.repeat(_PERIODS[path[::-1]], _BLOCK_HOPS)[: len(onsets)]


def tracked(onsets: ndarray, periods: ndarray) -> ndarray:
    """The hops that are strongest, and lie nearest to a period apart (Ellis, "Beat Tracking by Dynamic Programming").

    Args:
        periods: A beat's length at each hop, in whole hops.
    """
    strengths = np.zeros(len(onsets))
    for period in np.unique(periods):
        smoothed = gaussian_filter1d(onsets / onsets.std(), period / 32, mode="constant")
        strengths[periods == period] = smoothed[periods == period] * (2 * np.pi) ** 0.5 * period / 32
    # No beat follows another by less than the shortest gap, so that many hops are settled at a time.
    gaps = np.arange(periods.min() // 2, 2 * periods.max() + 1)
    totals = np.zeros(len(onsets))
    previous_beat = np.full(len(onsets), -1)
    for first in range(0, len(onsets), gaps[0]):
        hops = np.arange(first, min(first + gaps[0], len(onsets)))
        earlier = hops[:, None] - gaps
        ratios = gaps / periods[hops, None]
        allowed = (earlier >= 0) & (ratios >= 0.5) & (ratios <= 2)
        worth = np.where(allowed, totals[earlier.clip(0)] - _TIGHTNESS * np.log(ratios) ** 2, -np.inf)
        totals[hops] = strengths[hops] + np.where(allowed.any(1), worth.max(1), 0)
        previous_beat[hops] = np.where(allowed.any(1), hops - gaps[worth.argmax(1)], -1)
    peaks = np.flatnonzero(np.diff(np.sign(np.diff(totals, prepend=-np.inf, append=-np.inf))) < 0)
    least_total = min(np.median(totals[peaks]) / 2, totals.max())
    chain = [peaks[totals[peaks] >= least_total][-1]]
    first_heard = np.flatnonzero(strengths >= 0.01 * strengths.max())[0]
    while chain[-1] >= first_heard and previous_beat[chain[-1]] >= 0:
        chain.append(previous_beat[chain[-1]])
    return np.array(chain[::-1])


def found(onsets: ndarray) -> ndarray:
    """The beats' times in frames, carried on at both ends so that every frame lies between two."""
    periods = _periods(onsets)
    beats = np.zeros(0)
    if len(onsets) > 2 * periods[0] and onsets.any():
        # With silence to run on into, the tracker does not bend its last beats towards the last loud sound.
        run_out = (0, 4 * int(periods[-1]))
        padded = np.pad(onsets, run_out, constant_values=np.median(onsets))
        beats = tracked(padded, np.pad(periods.round().astype(int), run_out, "edge"))
    beats = beats[beats < len(onsets)] if (beats < len(onsets)).any() else np.array([onsets.argmax()])
    before = np.arange(beats[0] // periods[0] + 1, 0, -1) * periods[0]
    after = np.arange(1, (len(onsets) - beats[-1]) // periods[-1] + 2) * periods[-1]
    return np.concatenate([beats[0] - before, beats, beats[-1] + after]) / HOPS
