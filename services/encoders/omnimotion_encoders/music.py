"""Describe music with a row for each frame of motion."""

import numpy as np
from numpy import ndarray
from scipy.ndimage import uniform_filter1d

from omnimotion_encoders.beats import HOPS, RATE, WINDOW, analysed, found
from omnimotion_motion.audio import MUSIC_SAMPLES, loudness
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

RHYTHM_WIDTH, USUAL_WIDTH = 10, 35


def encode(framed: ndarray, width: int) -> ndarray:
    """(frames, ``MUSIC_SAMPLES``) to (frames, width).

    The narrow set is rhythm alone, which carries over from a few tracks to any. The wide one is the field's usual:
    onset strength, 20 MFCC, 12 chroma, peaks and beats.
    """
    if width not in (RHYTHM_WIDTH, USUAL_WIDTH):
        raise OmniMotionError(f"network.conditions.music.width must be {RHYTHM_WIDTH} or {USUAL_WIDTH}")
    frames, (power, bands, onsets) = len(framed), analysed(framed)
    beats, strength = found(onsets), onsets.reshape(frames, HOPS).max(1)
    if width == RHYTHM_WIDTH:
        return _rhythm(beats, strength, loudness(framed))
    import librosa

    marks = np.zeros((2, frames))
    marks[0, librosa.onset.onset_detect(onset_envelope=strength, sr=RATE, hop_length=MUSIC_SAMPLES)] = 1
    marks[1] = np.isin(np.arange(frames), beats.round())
    chroma = librosa.feature.chroma_stft(S=power[::HOPS].T, sr=RATE, n_fft=WINDOW, tuning=0)
    timbre = librosa.feature.mfcc(S=bands[::HOPS].T, n_mfcc=20) / 50
    return np.vstack([strength / 2, timbre, chroma, marks]).T.astype(np.float32)


def beats_of(framed: ndarray) -> ndarray:
    """In frames."""
    return found(analysed(framed)[2])


def _rhythm(beats: ndarray, strength: ndarray, levels: ndarray) -> ndarray:
    """Tempo, onsets, loudness, a pulse on each beat, and clocks that go round in one, two and four beats."""
    frames = np.arange(len(strength))
    count = np.interp(frames, beats, np.arange(len(beats))) - np.searchsorted(beats, -3)
    tempo = np.interp(frames, beats, uniform_filter1d(FPS * 60 / np.gradient(beats), 8))
    clocks = [part(2 * np.pi * count / length) for length in (1, 2, 4) for part in (np.sin, np.cos)]
    pulse = np.exp(4 * (clocks[1] - 1))
    columns = [_tempo_column(tempo / 110), strength / 3, 10 * uniform_filter1d(levels, 9), 2 * pulse]
    return np.stack([*columns, *(1.5 * clock for clock in clocks)], 1).astype(np.float32)


def _tempo_column(ratio: ndarray | float) -> ndarray:
    return 4 * np.log(ratio)


def played(rows: ndarray, times: ndarray, rate: float) -> ndarray:
    """The rows of the same music at fractional frames, ``rate`` times as fast."""
    result = np.stack([np.interp(times, np.arange(len(rows)), column) for column in rows.T], 1).astype(np.float32)
    if rows.shape[1] == RHYTHM_WIDTH:
        result[:, 0] += _tempo_column(rate)
    return result
