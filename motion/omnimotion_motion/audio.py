"""Sound from a file of any common type, rate and channel count."""

from __future__ import annotations

import io
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

SPEECH_SAMPLES, MUSIC_SAMPLES = 540, 512
"""To a frame of motion. The rates are whole multiples of the frame rate, so sound and motion cannot drift apart."""
MAX_BYTES, MAX_SECONDS = 2**31, 3600
_SILENT = 3e-5
"""A peak below this is the last bit of 16-bit sound."""
_FAINT = 1e-3
_SPEECH_LEVEL = 0.1
_PREVIEW_RATE = 24000
_CONTAINERS = "wav,w64,aiff,caf,flac,mp3,ogg,aac,ac3,asf,au,amr,wv,mov,matroska,avi"
"""No playlists: they name other files and URLs."""


@dataclass(frozen=True, eq=False)
class Sound:
    name: str
    content: bytes

    @classmethod
    def read(cls, path: Path) -> Sound:
        return cls(str(path), files.read_bytes(path, MAX_BYTES))

    def _decoded(self, rate: int) -> Iterator[ndarray]:
        import av

        resampler, count = av.AudioResampler("fltp", "stereo", rate), 0
        try:
            with av.open(io.BytesIO(self.content), "r", options={"format_whitelist": _CONTAINERS}) as container:
                if not container.streams.audio:
                    raise OmniMotionError(f"{self.name}: it has no sound track")
                for frame in container.decode(audio=0):
                    for part in resampler.resample(frame):
                        if (count := count + part.samples) > (MAX_SECONDS + 1) * rate:
                            raise OmniMotionError(f"{self.name}: longer than the limit of {MAX_SECONDS:,} seconds")
                        yield part.to_ndarray()
                yield from (part.to_ndarray() for part in resampler.resample(None))
        except (av.FFmpegError, ValueError) as error:
            raise OmniMotionError(f"{self.name}: not audio that can be read; use WAV, MP3, FLAC, OGG or M4A") from error

    def stereo(self, rate: int) -> ndarray:
        """(2, samples) float32."""
        channels = np.concatenate([np.zeros((2, 0), np.float32), *self._decoded(rate)], 1)
        if not np.isfinite(channels).all():
            raise OmniMotionError(f"{self.name}: some of its samples are not numbers")
        return channels

    def framed(self, samples_per_frame: int) -> ndarray:
        """One channel, as (frames of motion, samples). Silence is refused."""
        left, right = self.stereo(samples_per_frame * FPS)
        # Channels that were wired in opposite phase would cancel.
        mono = (left + right if left @ right >= 0 else left - right) / 2
        mono = mono - (mono.mean() if len(mono) else 0)
        if not (frames := round(len(mono) / samples_per_frame)) or np.abs(mono).max() < _SILENT:
            raise OmniMotionError(f"{self.name}: the audio is {'silent' if frames else 'empty'}")
        framed = np.pad(mono, (0, samples_per_frame))[: frames * samples_per_frame].reshape(frames, -1)
        if (levels := loudness(framed)).max() < min(_FAINT, 1.6 * np.percentile(levels, 10)):
            raise OmniMotionError(f"{self.name}: the audio is silent, but for a faint, even noise")
        return framed

    @cached_property
    def speech(self) -> ndarray:
        """(frames, ``SPEECH_SAMPLES``), at one level however loud it was recorded."""
        return levelled(self.framed(SPEECH_SAMPLES))

    @cached_property
    def music(self) -> ndarray:
        """(frames, ``MUSIC_SAMPLES``), likewise."""
        return levelled(self.framed(MUSIC_SAMPLES))


def loudness(framed: ndarray) -> ndarray:
    """Each frame's root mean square."""
    return np.sqrt(np.einsum("fs,fs->f", framed, framed) / framed.shape[1])


def levelled(framed: ndarray) -> ndarray:
    """Scaled by its louder frames, so that neither long pauses nor a click decide the level."""
    levels = loudness(framed)
    audible = levels[levels >= 0.1 * np.sort(levels)[-min(len(levels), 8)]]
    return framed * np.float32(_SPEECH_LEVEL / max(np.percentile(audible, 85), 0.1 * levels.max(), 1e-9))


@dataclass(frozen=True)
class Cue:
    """A sound, and the second of a motion at which it begins."""

    sound: Sound
    at: float


def mixed(cues: tuple[Cue, ...], seconds: float, rate: int) -> ndarray:
    """(2, samples): what is heard during a motion."""
    track = np.zeros((2, round(seconds * rate)), np.float32)
    for cue in cues:
        first = round(cue.at * rate)
        heard, channels = track[:, max(first, 0) :], cue.sound.stereo(rate)[:, max(-first, 0) :]
        heard[:, : channels.shape[1]] += channels[:, : heard.shape[1]]
    return track / max(1.0, float(np.abs(track).max(initial=0)))


def as_wav(cues: tuple[Cue, ...], seconds: float) -> bytes:
    """In one channel, for a preview."""
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, _PREVIEW_RATE, 0, "NONE", ""))
        file.writeframes((mixed(cues, seconds, _PREVIEW_RATE).mean(0) * 32767).astype(np.int16).tobytes())
    return content.getvalue()
