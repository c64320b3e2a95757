"""Find onsets and beats in music.

It gives what librosa's functions would, which compile for half a minute at their first use, and load for 4 seconds at
each start.
"""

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
RATE, WINDOW = MUSIC_SAMPLES * FPS, 1024
_HOP, _HOPS_A_MINUTE = MUSIC_SAMPLES // HOPS, 60 * FPS * HOPS
_BANDS, _RANGE_DECIBELS = 64, 60
_TEMPOS = 75 * 2 ** np.linspace(0, 1, 240, endpoint=False)
"""One octave, in beats a minute. A dancer takes faster music at half time, and slower music at double."""
_SECTION_HOPS = 20 * FPS * HOPS
_TIGHTNESS = 400


@cache
def _mel_filters() -> ndarray:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels: (bins, bands)."""
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), _BANDS + 2)
    edges = sliding_window_view(np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27)) * 1000, 3)
    hertz = fft.rfftfreq(WINDOW, 1 / RATE)
    return np.array([np.interp(hertz, its, [0, 2 / np.ptp(its), 0]) for its in edges], np.float32).T


def analysed(framed: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """A row for each hop of: the spectrum, the mel bands in decibels, and the strength of onsets."""
    windows = sliding_window_view(np.pad(framed.ravel(), WINDOW // 2), WINDOW)[::_HOP][: len(framed) * HOPS]
    power = np.abs(fft.rfft(windows * np.hanning(WINDOW + 1)[:-1].astype(np.float32))) ** 2
    # Not a matrix product: BLAS's threads would spin on, and take the cores from the denoiser.
    bands = 10 * np.log10(np.maximum(np.einsum("hb,bm->hm", power, _mel_filters()), 1e-10))
    bands = np.maximum(bands, bands.max() - _RANGE_DECIBELS)
    onsets = np.diff(bands, axis=0, prepend=bands[:1]).clip(0).mean(1)
    return power, bands, onsets / (onsets.std() + 1e-6)


def _periodicity(onsets: ndarray) -> ndarray:
    """How well each of the tempos fits: the onsets repeat after half a beat, a beat, and two and four of them."""
    lags = _HOPS_A_MINUTE / _TEMPOS * np.array([0.5, 1, 2, 4, 8])[:, None]
    peaks = gaussian_filter1d(onsets - uniform_filter1d(onsets, FPS * HOPS), 0.7)
    alike = fft.irfft(np.abs(fft.rfft(peaks, 2 * len(peaks))) ** 2)[: len(peaks)]
    return np.interp(lags, np.arange(len(alike)), alike / (alike[0] + 1e-9), right=0).T @ [0.7, 1, 1, 1, 0.5]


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
    totals, before = np.zeros(len(onsets)), np.full(len(onsets), -1)
    for first in range(0, len(onsets), gaps[0]):
        hops = np.arange(first, min(first + gaps[0], len(onsets)))
        earlier, ratios = hops[:, None] - gaps, gaps / periods[hops, None]
        allowed = (earlier >= 0) & (ratios >= 0.5) & (ratios <= 2)
        worth = np.where(allowed, totals[earlier.clip(0)] - _TIGHTNESS * np.log(ratios) ** 2, -np.inf)
        totals[hops] = strengths[hops] + np.where(allowed.any(1), worth.max(1), 0)
        before[hops] = np.where(allowed.any(1), hops - gaps[worth.argmax(1)], -1)
    peaks = np.flatnonzero(np.diff(np.sign(np.diff(totals, prepend=-np.inf, append=-np.inf))) < 0)
    chain = [peaks[totals[peaks] >= min(np.median(totals[peaks]) / 2, totals.max())][-1]]
    heard = np.flatnonzero(strengths >= 0.01 * strengths.max())[0]
    while chain[-1] >= heard and before[chain[-1]] >= 0:
        chain.append(before[chain[-1]])
    return np.array(chain[::-1])


def found(onsets: ndarray) -> ndarray:
    """The beats' times in frames, carried on at both ends so that every frame lies between two."""
    sections = np.array_split(onsets, max(len(onsets) // _SECTION_HOPS, 1))
    fits = np.stack([_periodicity(section) for section in sections])
    tempos = np.repeat(_TEMPOS[(fits + 0.7 * fits.mean(0)).argmax(1)], [len(section) for section in sections])
    periods, beats = _HOPS_A_MINUTE / tempos, np.zeros(0)
    if len(onsets) > 2 * periods[0] and onsets.any():
        # With silence to run on into, the tracker does not bend its last beats towards the last loud sound.
        more = (0, 4 * int(periods[-1]))
        padded = np.pad(onsets, more, constant_values=np.median(onsets))
        beats = tracked(padded, np.pad(periods.round().astype(int), more, "edge"))
    beats = beats[beats < len(onsets)] if (beats < len(onsets)).any() else np.array([onsets.argmax()])
    before = np.arange(beats[0] // periods[0] + 1, 0, -1) * periods[0]
    after = np.arange(1, (len(onsets) - beats[-1]) // periods[-1] + 2) * periods[-1]
    return np.concatenate([beats[0] - before, beats, beats[-1] + after]) / HOPS
