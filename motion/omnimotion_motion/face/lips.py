"""The mouth's shapes from speech, by a small convolutional network that runs in NumPy.

``omnimotion_training.lips`` trains it. A frame depends only on the sound from 1.2 s before it to 0.3 s after, so any
span of frames can be made alone, and comes out the same.
"""

import io
import zipfile
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import scipy
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from omnimotion_motion import files
from omnimotion_motion.audio import SPEECH_SAMPLES
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.shapes import MOUTH, PARTING, SHAPE, SHAPE_COUNT
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.timing import FPS

SHIPPED = Path(__file__).with_name("lips.npz")
FORMAT_VERSION = 1
RATE = SPEECH_SAMPLES * FPS
HOPS = 3
"""Spectra to a frame of motion: the burst of a "p" is over in a third of one."""
WINDOW = 400
BANDS = 48
WIDTH = 128
TAPS = 3
BLOCKS = ((1, 1), (1, 1), (1, 1), (2, 1), (1, 1), (2, 0), (4, 0), (8, 0))
"""Of each residual block: its taps' spacing in frames, and how many of them lie in the future."""
FUTURE_FRAMES = sum(spacing * ahead for spacing, ahead in BLOCKS)
PAST_FRAMES = sum(spacing * (TAPS - 1) for spacing, _ in BLOCKS) - FUTURE_FRAMES
OUTPUTS = len(MOUTH) + 2
SEALED, SPEAKING = OUTPUTS - 2, OUTPUTS - 1
"""After the mouth's shapes come two more logits: that the lips are together, and that anybody speaks."""
_SEALING = (0.1, 0.4)
"""Between these probabilities the lips come together."""
_TOUCHING = (0.03, 0.08)
"""They touch for one frame at a peak as low as this: a missed "p" shows far more than a needless closure."""
_PEAK_RADIUS_FRAMES = 2
_WAKING = (0.15, 0.6)
"""Between these probabilities of speech the mouth leaves its rest."""
_WIDEST_SEALED_JAW = 0.15
"""Lips cannot meet over a jaw that is wider open without looking stretched."""
_POWER_FLOOR = 1e-4
_MAX_BYTES = 2**24
_CHUNK_FRAMES = 1800
_ROWS_A_PRODUCT = 8
"""BLAS runs a product this small on the calling thread. Its own threads would spin on, and slow the denoiser."""


def spectra(samples: ndarray) -> ndarray:
    """(hops, bins): the power around the middle of each hop of a run of samples."""
    hop = SPEECH_SAMPLES // HOPS
    windows = sliding_window_view(np.pad(samples, (WINDOW - hop) // 2), WINDOW)[::hop]
    spectrum = scipy.fft.rfft(windows * np.hanning(WINDOW).astype(np.float32))
    return np.square(spectrum.real) + np.square(spectrum.imag)


@cache
def mel_filters(warp: float = 1) -> ndarray:
    """(bins, bands) triangles from 60 to 7,400 Hz. Training warps them, as a longer or shorter throat would."""
    edges = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(7400 / 700), BANDS + 2))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE) * warp
    triangles = [np.interp(hertz, corners, [0, 1, 0]) for corners in sliding_window_view(edges, 3)]
    return np.array(triangles, np.float32).T


def network_input(band_powers: ndarray) -> ndarray:
    """(hops, bands) to (frames, hops of a frame times bands), from about -2 to 2."""
    return ((np.log(band_powers + _POWER_FLOOR) + 2) / 4).reshape(-1, HOPS * BANDS)


def weight_shapes() -> dict[str, tuple[int, ...]]:
    layers = {"first": (HOPS * BANDS, WIDTH), "last": (WIDTH, OUTPUTS)}
    for block in range(len(BLOCKS)):
        layers[f"mix{block}"] = (TAPS * WIDTH, WIDTH)
        layers[f"out{block}"] = (WIDTH, WIDTH)
    return layers | {f"{name}_bias": shape[1:] for name, shape in layers.items()}


def _product(rows: ndarray, matrix: ndarray) -> ndarray:
    padded = np.pad(rows, ((0, -len(rows) % _ROWS_A_PRODUCT), (0, 0)))
    return (padded.reshape(-1, _ROWS_A_PRODUCT, rows.shape[1]) @ matrix).reshape(len(padded), -1)[: len(rows)]


def _normalised(hidden: ndarray) -> ndarray:
    return hidden / np.sqrt(np.square(hidden).mean(1, keepdims=True) + 1e-5)


class Lips:
    def __init__(self, weights: Mapping[str, ndarray]) -> None:
        self.weights = {name: np.ascontiguousarray(weights[name], np.float32) for name in weight_shapes()}

    @classmethod
    def load(cls, path: Path | None = None) -> "Lips":
        """The user's own, or with no path those that ship."""
        path = path or SHIPPED
        return _parsed(str(path), files.read_bytes(path, _MAX_BYTES))

    def save(self, path: Path) -> None:
        halves = {name: array.astype(np.float16) for name, array in self.weights.items()}
        with files.replacing(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, omnimotion_lips=FORMAT_VERSION, **halves)

    def _layer(self, name: str, rows: ndarray) -> ndarray:
        return _product(rows, self.weights[name]) + self.weights[f"{name}_bias"]

    def logits(self, inputs: ndarray) -> ndarray:
        """A row for each row of the input but its first ``PAST_FRAMES`` and its last ``FUTURE_FRAMES``."""
        hidden = self._layer("first", inputs)
        for block, (spacing, ahead) in enumerate(BLOCKS):
            frames = len(hidden) - spacing * (TAPS - 1)
            normalised = _normalised(hidden)
            taps = np.hstack([normalised[tap * spacing :][:frames] for tap in range(TAPS)])
            change = self._layer(f"out{block}", np.maximum(self._layer(f"mix{block}", taps), 0))
            hidden = hidden[spacing * (TAPS - 1 - ahead) :][:frames] + change
        return self._layer("last", _normalised(hidden))

    def speak(self, speech: ndarray, first: int = 0, end: int | None = None) -> tuple[ndarray, ndarray]:
        """The face in a span of frames, which may reach beyond the sound.

        Args:
            speech: (frames, ``SPEECH_SAMPLES``), as ``Sound.speech`` gives it.

        Returns:
            (frames, 52) weights, and (frames,) from 0 to 1: whether anybody is speaking.
        """
        end = len(speech) if end is None else end
        margin = _PEAK_RADIUS_FRAMES
        logits = [
            self.logits(_heard(speech, start - PAST_FRAMES, min(start + _CHUNK_FRAMES, end + margin) + FUTURE_FRAMES))
            for start in range(first - margin, end + margin, _CHUNK_FRAMES)
        ]
        face, speaking = _posed(scipy.special.expit(np.concatenate(logits)))
        return face[margin:-margin], speaking[margin:-margin]


def _heard(speech: ndarray, first: int, end: int) -> ndarray:
    # A window reaches into the frames on either side of its own.
    samples = np.zeros((end - first + 2, SPEECH_SAMPLES), np.float32)
    inside = speech[max(first - 1, 0) : max(end + 1, 0)]
    samples[max(1 - first, 0) :][: len(inside)] = inside
    return network_input(_product(spectra(samples.ravel())[HOPS:-HOPS], mel_filters()))


def _posed(outputs: ndarray) -> tuple[ndarray, ndarray]:
    """A mean of likely mouths is never quite shut and never quite at rest, so those two are decided outright."""
    face = np.zeros((len(outputs), SHAPE_COUNT), np.float32)
    face[:, MOUTH] = outputs[:, : len(MOUTH)]
    chance = outputs[:, SEALED]
    peaks = chance == scipy.ndimage.maximum_filter1d(chance, 2 * _PEAK_RADIUS_FRAMES + 1)
    sealed = np.maximum(smoothstep(chance, *_SEALING), peaks * smoothstep(chance, *_TOUCHING))
    jaw, close = face[:, SHAPE["jawOpen"]], face[:, SHAPE["mouthClose"]]
    jaw -= sealed * np.maximum(jaw - _WIDEST_SEALED_JAW, 0)
    close[:] = np.minimum(sealed * jaw + (1 - sealed) * close, jaw)
    face[:, PARTING] *= 1 - sealed[:, None]
    speaking = smoothstep(outputs[:, SPEAKING], *_WAKING)
    return face * speaking[:, None], speaking


@lru_cache(maxsize=2)
def _parsed(name: str, content: bytes) -> Lips:
    problem = f"{name}: not lips that `omnimotion train-lips` wrote"
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files.check_size(name, sum(member.file_size for member in archive.infolist()), _MAX_BYTES)
        with np.load(io.BytesIO(content)) as stored:
            if stored["omnimotion_lips"] != FORMAT_VERSION:
                raise OmniMotionError(f"{name}: these lips are from a newer version of OmniMotion")
            lips = Lips(stored)
    except (zipfile.BadZipFile, KeyError, ValueError, MemoryError) as error:
        raise OmniMotionError(problem) from error
    for layer, shape in weight_shapes().items():
        if lips.weights[layer].shape != shape or not np.isfinite(lips.weights[layer]).all():
            raise OmniMotionError(problem)
    return lips
