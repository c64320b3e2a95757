"""Describe music with a row for each frame of motion."""

import numpy as np
from numpy import ndarray
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from omnimotion_core.audio import MUSIC_SAMPLES, loudness
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion.motion import FPS

RHYTHM_WIDTH, USUAL_WIDTH = 10, 35
_HOPS = 2
_RATE, _HOP, _WINDOW = MUSIC_SAMPLES * FPS, MUSIC_SAMPLES // _HOPS, 1024
_TEMPOS = 75 * 2 ** np.linspace(0, 1, 240, endpoint=False)
"""One octave, in beats a minute. A dancer takes faster music at half time, and slower music at double."""
_SECTION_SECONDS = 20


def encode(framed: ndarray, width: int) -> ndarray:
    """(frames, ``MUSIC_SAMPLES``) to (frames, width).

    The narrow set is rhythm alone, which carries over from a few tracks to any. The wide one is the field's usual:
    onset strength, 20 MFCC, 12 chroma, peaks and beats.
    """
    import librosa

    if width not in (RHYTHM_WIDTH, USUAL_WIDTH):
        raise OmniMotionError(f"network.conditions.music.width must be {RHYTHM_WIDTH} or {USUAL_WIDTH}")
    frames, (power, bands, onsets) = len(framed), _analysed(framed)
    beats, strength = _beats(onsets) / _HOPS, onsets.reshape(frames, _HOPS).max(1)
    if width == RHYTHM_WIDTH:
        return _rhythm(beats, strength, loudness(framed))
    marks = np.zeros((2, frames))
    marks[0, librosa.onset.onset_detect(onset_envelope=strength, sr=_RATE, hop_length=MUSIC_SAMPLES)] = 1
    marks[1] = np.isin(np.arange(frames), beats.round())
    chroma = librosa.feature.chroma_stft(S=power, sr=_RATE, n_fft=_WINDOW, tuning=0)
    timbre = np.vstack([librosa.feature.mfcc(S=bands, n_mfcc=20) / 50, chroma])[:, : frames * _HOPS : _HOPS]
    return np.vstack([strength / 2, timbre, marks]).T.astype(np.float32)


def beats_of(framed: ndarray) -> ndarray:
    """In frames."""
    return _beats(_analysed(framed)[2]) / _HOPS


def _analysed(framed: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """For each hop: the spectrum, the mel bands in decibels, and the strength of onsets."""
    import librosa

    power = np.abs(librosa.stft(np.pad(framed.ravel(), (0, _WINDOW)), n_fft=_WINDOW, hop_length=_HOP)) ** 2
    bands = librosa.power_to_db(librosa.feature.melspectrogram(S=power, sr=_RATE, n_fft=_WINDOW, n_mels=64), top_db=60)
    onsets = librosa.onset.onset_strength(S=bands, center=False)[: len(framed) * _HOPS]
    return power, bands, onsets / (onsets.std() + 1e-6)


def _periodicity(onsets: ndarray) -> ndarray:
    """How well each of the tempos fits: the onsets repeat after half a beat, a beat, and two and four of them."""
    import librosa

    lags = FPS * _HOPS * 60 / _TEMPOS * np.array([0.5, 1, 2, 4, 8])[:, None]
    alike = librosa.autocorrelate(gaussian_filter1d(onsets - uniform_filter1d(onsets, FPS * _HOPS), 0.7))
    return np.interp(lags, np.arange(len(alike)), alike / (alike[0] + 1e-9), right=0).T @ [0.7, 1, 1, 1, 0.5]


def _beats(onsets: ndarray) -> ndarray:
    """The beats' times in hops, carried on at both ends so that every hop lies between two."""
    import librosa

    sections = np.array_split(onsets, max(len(onsets) // (_SECTION_SECONDS * FPS * _HOPS), 1))
    fits = np.stack([_periodicity(section) for section in sections])
    tempos = np.repeat(_TEMPOS[(fits + 0.7 * fits.mean(0)).argmax(1)], [len(section) for section in sections])
    periods = FPS * _HOPS * 60 / tempos
    found = np.zeros(0)
    if len(onsets) > 2 * periods[0]:
        settings = {"sr": _RATE, "hop_length": _HOP, "tightness": 400, "trim": False}
        # With silence to run on into, the tracker does not bend its last beats towards the last loud sound.
        more = (0, 4 * int(periods[-1]))
        padded, bpm = np.pad(onsets, more, constant_values=np.median(onsets)), np.pad(tempos, more, "edge")
        found = librosa.beat.beat_track(onset_envelope=padded, bpm=bpm, **settings)[1]  # type: ignore[arg-type]
    found = found[found < len(onsets)] if (found < len(onsets)).any() else np.array([onsets.argmax()])
    before = np.arange(found[0] // periods[0] + 1, 0, -1) * periods[0]
    after = np.arange(1, (len(onsets) - found[-1]) // periods[-1] + 2) * periods[-1]
    return np.concatenate([found[0] - before, found, found[-1] + after])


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
