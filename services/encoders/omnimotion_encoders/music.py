"""Describe music with a row for each frame of motion."""

import numpy as np
from numpy import ndarray
from scipy.ndimage import uniform_filter1d

from omnimotion_encoders.beats import HOPS, RATE, WINDOW, analysed, found, spectra
from omnimotion_motion import extras
from omnimotion_motion.audio import MUSIC_SAMPLES, loudness, playing
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

RHYTHM_WIDTH, USUAL_WIDTH = 10, 35
_MIDDLE_TEMPO = 110
_TEMPO_BEATS = 8
"""The tempo column is a mean over this many beats, as a single gap is only known to a hop."""
_LOUDNESS_FRAMES = 9
_EARLY_FRAMES = 3
"""A beat this little before the music begins still counts as its first."""


def encode(framed: ndarray, width: int) -> ndarray:
    """(frames, ``MUSIC_SAMPLES``) to (frames, width). The rows of a silence are NaN, which a model takes as not given.

    The narrow set is rhythm alone, which carries over from a few tracks to any. The wide one is the field's usual:
    onset strength, 20 MFCC, 12 chroma, peaks and beats.
    """
    if width not in (RHYTHM_WIDTH, USUAL_WIDTH):
        raise OmniMotionError(f"network.conditions.music.width must be {RHYTHM_WIDTH} or {USUAL_WIDTH}")
    describe = _rhythm if width == RHYTHM_WIDTH else _usual
    rows = np.full((len(framed), width), np.nan, np.float32)
    for first, end in playing(framed):
        rows[first:end] = describe(framed[first:end])
    return rows


def beats_of(framed: ndarray) -> ndarray:
    """In frames. There are none in a silence."""
    heard = [np.zeros(0)]
    for first, end in playing(framed):
        beats = first + found(analysed(framed[first:end])[1])
        heard.append(beats[(beats >= first - _EARLY_FRAMES) & (beats < end)])
    return np.concatenate(heard)


def _frame_strengths(onsets: ndarray) -> ndarray:
    return onsets.reshape(-1, HOPS).max(1)


def _usual(framed: ndarray) -> ndarray:
    extras.require(f"a model of {USUAL_WIDTH} music features", "librosa")
    import librosa

    bands, onsets = analysed(framed)
    power = np.concatenate([stretch[::HOPS].copy() for stretch in spectra(framed)])
    strength = _frame_strengths(onsets)
    frames = np.arange(len(framed))
    peaks = np.isin(frames, librosa.onset.onset_detect(onset_envelope=strength, sr=RATE, hop_length=MUSIC_SAMPLES))
    beats = np.isin(frames, found(onsets).round())
    chroma = librosa.feature.chroma_stft(S=power.T, sr=RATE, n_fft=WINDOW, tuning=0)
    timbre = librosa.feature.mfcc(S=bands[::HOPS].T, n_mfcc=20) / 50
    return np.vstack([strength / 2, timbre, chroma, peaks, beats]).T


def _rhythm(framed: ndarray) -> ndarray:
    """Tempo, onsets, loudness, a pulse on each beat, and clocks that go round in one, two and four beats.

    The factors bring each column's spread near to 1. Trained models depend on them.
    """
    onsets = analysed(framed)[1]
    beats = found(onsets)
    frames = np.arange(len(framed))
    beats_passed = np.interp(frames, beats, np.arange(len(beats))) - np.searchsorted(beats, -_EARLY_FRAMES)
    tempo = np.interp(frames, beats, uniform_filter1d(FPS * 60 / np.gradient(beats), _TEMPO_BEATS))
    clocks = [wave(2 * np.pi * beats_passed / length) for length in (1, 2, 4) for wave in (np.sin, np.cos)]
    pulse = np.exp(4 * (np.cos(2 * np.pi * beats_passed) - 1))
    level = uniform_filter1d(loudness(framed), _LOUDNESS_FRAMES)
    columns = [_tempo_column(tempo / _MIDDLE_TEMPO), _frame_strengths(onsets) / 3, 10 * level, 2 * pulse]
    return np.stack([*columns, *(1.5 * clock for clock in clocks)], 1)


def _tempo_column(ratio: ndarray | float) -> ndarray:
    return 4 * np.log(ratio)


def played(rows: ndarray, times: ndarray, rate: ndarray | float) -> ndarray:
    """The rows of the same music at fractional frames, ``rate`` times as fast."""
    result = np.stack([np.interp(times, np.arange(len(rows)), column) for column in rows.T], 1).astype(np.float32)
    if rows.shape[1] == RHYTHM_WIDTH:
        result[:, 0] += _tempo_column(rate)
    return result
