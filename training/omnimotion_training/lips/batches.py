"""Cut clips from recordings, and make each sound like another speaker in another room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.signal import lfilter

from omnimotion_motion.face import lips
from omnimotion_training.lips import phones
from omnimotion_training.lips.recordings import HOPS_A_SECOND, Recording

SCORED_FRAMES = 104
_FRAMES = lips.PAST_FRAMES + SCORED_FRAMES + lips.FUTURE_FRAMES
_HOPS = _FRAMES * lips.HOPS
_SCORED_HOPS = slice(lips.PAST_FRAMES * lips.HOPS, -lips.FUTURE_FRAMES * lips.HOPS)
_SILENCE = phones.PHONES.index(phones.SILENCE)
_WARPS = np.exp(np.linspace(-0.16, 0.16, 17)).tolist()
_PACE_OCTAVES = 0.3
_VOICE_POWER = 100.0
"""The mean power of a hop of levelled speech, summed over its bands."""
_SHARES = {"pause": 0.15, "echo": 0.25, "noise": 0.55, "music": 0.35, "narrow": 0.15}
"""Of the clips, how many get each treatment."""
_BACKGROUND_DECIBELS = {"noise": (-38, -4), "music": (-24, -4)}
"""Relative to the voice."""
_MASKED_BANDS = 7


@dataclass(frozen=True)
class Batch:
    inputs: ndarray
    """(clips, frames with their context, columns)."""
    outputs: ndarray
    """(clips, frames, ``lips.OUTPUTS``), with NaN for what is not known."""
    phones: ndarray
    """(clips, hops)."""


class Batches:
    def __init__(self, recordings: Sequence[Recording], music: Sequence[ndarray], seed: int) -> None:
        """``music`` holds the power spectra of tracks to play behind the voices."""
        self._recordings = recordings
        self._music = music
        self._random = np.random.default_rng(seed)
        # By the root of its length, one long take cannot drown many short ones.
        weights = np.sqrt([len(recording.power) for recording in recordings])
        self._chances = weights / weights.sum()
        self._hiss = lips.spectra(self._random.standard_normal(60 * lips.RATE, np.float32)) @ lips.mel_filters()
        self._hiss /= self._hiss.mean(0)

    def draw(self, clips: int) -> Batch:
        return Batch(*map(np.stack, zip(*(self._clip() for _ in range(clips)), strict=True)))

    def _gets(self, treatment: str) -> bool:
        return self._random.random() < _SHARES[treatment]

    def _clip(self) -> tuple[ndarray, ndarray, ndarray]:
        random = self._random
        recording = self._recordings[random.choice(len(self._recordings), p=self._chances)]
        pace = 2 ** random.uniform(-_PACE_OCTAVES, _PACE_OCTAVES)
        middle = random.uniform(0, len(recording.power))
        hops = np.round(middle + (np.arange(_HOPS) - _HOPS * 0.6) * pace).astype(int)
        silent = (hops < 0) | (hops >= len(recording.power))
        hops = hops.clip(0, len(recording.power) - 1)
        if self._gets("pause"):
            # The voice is cut off at a pause, which shows what a background alone sounds like.
            silent |= np.cumsum(recording.outputs[hops, lips.SPEAKING] == 0) > 0
        voice = recording.power[hops] @ lips.mel_filters(_WARPS[random.integers(len(_WARPS))])
        voice[silent] = 0
        outputs = np.where(silent[:, None], 0, recording.outputs[hops])[_SCORED_HOPS]
        by_frame = outputs.reshape(SCORED_FRAMES, lips.HOPS, -1)
        frame_outputs = by_frame[:, lips.HOPS // 2].copy()
        frame_outputs[:, lips.SEALED] = by_frame[..., lips.SEALED].max(1)
        indices = np.where(silent, _SILENCE, recording.phones[hops])[_SCORED_HOPS]
        return lips.network_input(self._in_a_room(voice)).astype(np.float32), frame_outputs, indices

    def _colour(self, tilt_decibels: float, ripple_decibels: float) -> ndarray:
        """A smooth gain for each band."""
        knots = self._random.normal(0, ripple_decibels, 6) + np.linspace(-0.5, 0.5, 6) * tilt_decibels
        return 10 ** (np.interp(np.linspace(0, 5, lips.BANDS), np.arange(6), knots) / 10)

    def _behind(self, kind: str, power: ndarray) -> ndarray:
        decibels = self._random.uniform(*_BACKGROUND_DECIBELS[kind])
        return power * (_VOICE_POWER * 10 ** (decibels / 10) / (power.sum(1).mean() + 1e-9))

    def _excerpt(self, power: ndarray) -> ndarray:
        return power[(self._random.integers(len(power)) + np.arange(_HOPS)) % len(power)]

    def _in_a_room(self, voice: ndarray) -> ndarray:
        random = self._random
        heard = voice * self._colour(random.normal(0, 5), 2.5)
        heard *= voice.sum() / (heard.sum() + 1e-9)
        if self._gets("echo"):
            decay = 1e-6 ** (1 / (random.uniform(0.15, 0.7) * HOPS_A_SECOND))
            heard += lfilter([0, 1 - decay], [1, -decay], heard, axis=0) * 10 ** random.uniform(-1.8, -0.4)
        if self._gets("noise"):
            heard += self._behind("noise", self._excerpt(self._hiss) * self._colour(random.uniform(-35, 18), 3))
        if self._music and self._gets("music"):
            track = self._excerpt(self._music[int(random.integers(len(self._music)))])
            filters = lips.mel_filters(_WARPS[random.integers(len(_WARPS))])
            heard += self._behind("music", track @ filters * self._colour(random.normal(5, 8), 4))
        if self._gets("narrow"):
            heard[:, random.integers(lips.BANDS * 3 // 4 - 2, lips.BANDS) :] *= 1e-5
            heard[:, : random.integers(6)] *= 1e-2
        first = random.integers(lips.BANDS)
        masked = heard[:, first : first + random.integers(_MASKED_BANDS)]
        masked[:] = np.exp(np.log(masked + 1e-9).mean(0))
        return heard * 10 ** random.uniform(-0.9, 0.5)
