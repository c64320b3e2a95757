"""What speech does to a face: the lips, and the brows and nods that go with its stresses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy import ndarray

from omnimotion_motion import signals
from omnimotion_motion.audio import Cue, loudness
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.shapes import SHAPE_COUNT
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.timing import FPS

_STRESSES = 103
"""Keeps these random numbers apart from others of the same seed."""
_OVERHANG_FRAMES = 8
"""The lips move this long before and after a sound."""
_SYLLABLE_FRAMES = 1.5
_STRESS_RADIUS_FRAMES = 12
"""A stress is the loudest syllable within this, on either side."""
_STRESS_LEVELS = (0.06, 0.13)
"""From the loudness of a weak syllable of levelled speech to that of an emphatic one."""
_BROW_SHARE = 0.45
_BROW_SECONDS = (-0.2, -0.02, 0.12, 0.5)
_NOD_SECONDS = (-0.12, 0.08, 0.1, 0.45)
"""From a stress: when each begins, peaks, starts to fall, and ends. The brows come just ahead of the voice."""
_DEEPEST_NOD_RADIANS = np.radians(4)
_MARGIN_FRAMES = 36
"""Every stress that reaches a frame, and every syllable that it is compared with, lies within this."""


@dataclass(frozen=True)
class Speaking:
    """Each has a row for each time."""

    mouth: ndarray
    """(times, 52)."""
    heard: ndarray
    """From 0 to 1: whether a line is playing, pauses included."""
    brows: ndarray
    """From 0 to 1."""
    nods: ndarray
    """Radians down."""


def _pulse(since: ndarray, times: tuple[float, float, float, float]) -> ndarray:
    return smoothstep(since, times[0], times[1]) - smoothstep(since, times[2], times[3])


def _stresses(speech: ndarray, frames: ndarray, voiced: ndarray) -> list[tuple[int, float]]:
    """Each one's frame in the sound, and its strength."""
    levels = np.zeros(len(frames))
    inside = (frames >= 0) & (frames < len(speech))
    levels[inside] = loudness(speech[frames[inside]])
    levels = signals.smooth(levels * voiced, _SYLLABLE_FRAMES)
    loudest = scipy.ndimage.maximum_filter1d(levels, 2 * _STRESS_RADIUS_FRAMES + 1)
    peaks = np.flatnonzero((levels == loudest) & (levels > _STRESS_LEVELS[0]))
    return list(zip(frames[peaks].tolist(), smoothstep(levels[peaks], *_STRESS_LEVELS).tolist(), strict=True))


def speaking(lips: Lips, cues: Sequence[Cue], seed: int, seconds: ndarray) -> Speaking:
    """The face at rising times."""
    mouth = np.zeros((len(seconds), SHAPE_COUNT))
    heard, brows, nods = np.zeros((3, len(seconds)))
    for cue in cues:
        speech = cue.sound.speech
        places = (seconds - cue.at) * FPS
        first = max(int(places[0]) - _MARGIN_FRAMES, -_OVERHANG_FRAMES)
        end = min(int(places[-1]) + _MARGIN_FRAMES, len(speech) + _OVERHANG_FRAMES)
        if end <= first:
            continue
        frames = np.arange(first, end)
        shapes, voiced = lips.speak(speech, first, end)
        mouth = np.maximum(mouth, np.stack([np.interp(places, frames, column, 0, 0) for column in shapes.T], 1))
        outside = np.maximum(-places, places - len(speech))
        heard = np.maximum(heard, 1 - smoothstep(outside, _OVERHANG_FRAMES, 2 * _OVERHANG_FRAMES))
        for frame, strength in _stresses(speech, frames, voiced):
            since = (places - frame) / FPS
            chance, depth = np.random.default_rng([seed, _STRESSES, frame + _OVERHANG_FRAMES]).random(2)
            brows = np.maximum(brows, strength * (chance < _BROW_SHARE) * _pulse(since, _BROW_SECONDS))
            nods += strength * (1 + 2 * depth) / 3 * _DEEPEST_NOD_RADIANS * _pulse(since, _NOD_SECONDS)
    return Speaking(mouth, heard, brows, nods)
