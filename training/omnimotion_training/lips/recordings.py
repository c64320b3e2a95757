"""Recordings of speech, each with what the mouth did."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import ndarray
from scipy.ndimage import binary_closing, binary_dilation, maximum_filter1d

from omnimotion_characters.formats import live_link
from omnimotion_characters.formats.inputs import blaming
from omnimotion_characters.formats.limits import MAX_FILE_BYTES
from omnimotion_motion import files
from omnimotion_motion.audio import Sound, loudness
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import lips
from omnimotion_motion.face.shapes import MOUTH, PARTING, SHAPE, mouth_opening
from omnimotion_motion.timing import FPS
from omnimotion_training.lips import phones

HOPS_A_SECOND = FPS * lips.HOPS
SOUND_ENDINGS = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aiff", ".mov", ".mp4")
_MOVING = 0.03
"""A weight below this does not show."""
_VOICED_LEVEL = 0.02
"""A fifth of a levelled voice's loudness."""
_LEAD_HOPS = 9
"""The mouth moves this long before and after the sound."""
_MOST_MISMATCH_SECONDS = 1
_SILENCE = phones.PHONES.index(phones.SILENCE)


@dataclass(frozen=True)
class Recording:
    """Everything has a row for each hop."""

    power: ndarray
    """(hops, bins)."""
    outputs: ndarray
    """(hops, ``lips.OUTPUTS``), with NaN for what is not known."""
    phones: ndarray
    """Indices in ``phones.PHONES``, or -1."""


def sounds_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise OmniMotionError(f"{folder}: there is no such folder")
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if path.suffix.lower() in SOUND_ENDINGS and not path.name.startswith(".")]


def read_all(folder: Path) -> list[Recording]:
    sounds = sounds_in(folder)
    if not sounds:
        raise OmniMotionError(f"{folder}: it holds no sound; give each take as NAME.csv with NAME.wav or NAME.mov")
    labels = [_labels_of(sound) for sound in sounds]
    return [_read(sound, path) for sound, path in zip(sounds, labels, strict=True)]


def _labels_of(sound: Path) -> Path:
    # With a calibration, Live Link Face writes NAME_cal.csv and NAME_raw.csv beside NAME.mov.
    for ending in ("_cal.csv", ".csv", ".CSV", "_raw.csv", ".phones"):
        if (path := sound.with_name(sound.stem + ending)).exists():
            return path
    raise OmniMotionError(f"{sound}: there is no {sound.stem}.csv beside it")


def _read(sound: Path, labels: Path) -> Recording:
    speech = Sound.read(sound).speech
    levels = loudness(speech.reshape(len(speech) * lips.HOPS, -1))
    if labels.suffix == ".phones":
        outputs, indices = _from_phones(phones.read(labels), levels)
    else:
        text = files.read_text(labels, MAX_FILE_BYTES)
        with blaming(str(labels)):
            outputs = _from_capture(live_link.parse(text), levels)
        indices = np.full(len(levels), -1)
    return Recording(lips.spectra(speech.ravel()), outputs.astype(np.float32), indices)


def _from_phones(timings: list[phones.Timing], levels: ndarray) -> tuple[ndarray, ndarray]:
    face, sealed, indices = phones.articulated(timings, levels, HOPS_A_SECOND)
    outputs = np.column_stack([face[:, MOUTH], sealed, _around(indices != _SILENCE, _LEAD_HOPS // 2)])
    outputs[binary_dilation(indices < 0, iterations=lips.HOPS), : lips.SPEAKING] = np.nan
    return outputs, indices


def _from_capture(capture: live_link.Capture, levels: ndarray) -> ndarray:
    seconds = len(levels) / HOPS_A_SECOND
    if abs(capture.seconds[-1] - seconds) > _MOST_MISMATCH_SECONDS:
        raise OmniMotionError(f"it lasts {capture.seconds[-1]:.1f} s and its sound {seconds:.1f} s; they must match")
    face = capture.at(np.arange(len(levels)) / HOPS_A_SECOND)
    if not np.ptp(face[:, MOUTH], axis=0).max() > _MOVING:
        raise OmniMotionError("its mouth never moves")
    speaking = _around(levels > _VOICED_LEVEL, _LEAD_HOPS)
    sealed = speaking & (mouth_opening(face) < _MOVING) & (face[:, PARTING].max(1) < 3 * _MOVING)
    face[:, ~capture.recorded] = np.nan
    known_sealed = sealed if capture.recorded[SHAPE["mouthClose"]] else np.full(len(face), np.nan)
    return np.column_stack([face[:, MOUTH], known_sealed, speaking])


def _around(sounding: ndarray, hops: int) -> ndarray:
    """Widened at both ends, and with short gaps filled."""
    widened = maximum_filter1d(sounding, 2 * hops + 1)
    return widened | binary_closing(widened, np.ones(_LEAD_HOPS))
