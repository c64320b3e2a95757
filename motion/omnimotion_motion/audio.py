"""Sound from a file of any common type, rate and channel count."""

from __future__ import annotations

import io
import wave
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from omnimotion_motion import files, signals
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS

if TYPE_CHECKING:
    import av

SPEECH_SAMPLES, MUSIC_SAMPLES = 540, 512
"""To a frame of motion. The rates are whole multiples of the frame rate, so sound and motion cannot drift apart."""
MAX_BYTES = 2**31
MAX_SECONDS = 3600
_SILENT = 3e-5
"""A peak below this is the last bit of 16-bit sound."""
_FAINT = 1e-3
"""60 dB below full scale."""
_EVEN_RATIO = 1.6
"""The loudness of hiss or hum varies by less than this from frame to frame, and that of speech or music by more."""
_LEVEL = 0.1
"""The loudness to which the louder frames of every sound are brought."""
_INAUDIBLE = _LEVEL / 100
_BACKGROUND = _LEVEL / 12
"""An even sound below this is a recording's noise, and not quiet music."""
_SHORTEST_SILENCE_FRAMES = 45
"""A shorter gap is a rest within the music, which a dancer counts through."""
_SHORTEST_SILENT_END_FRAMES = 24
"""At either end of the music, silence need only outlast the slowest beat."""
_ATTACK_FRAMES = 2
"""Music begins this much before its first note, which is then heard as an onset."""
_CLICK_FRAMES = 8
"""A sound that is over this soon does not set the level."""
_MOST_DAMAGED_SHARE = 0.1
_PREVIEW_RATE = 24000
_CONTAINERS = "wav,w64,aiff,caf,flac,mp3,ogg,aac,ac3,asf,au,amr,wv,mov,matroska,avi"
"""No playlists: they name other files and URLs."""


@dataclass(frozen=True, eq=False)
class Sound:
    name: str
    content: bytes
    heard_seconds: float | None = None
    """What comes after this is never decoded. A few kilobytes can hold an hour."""

    @classmethod
    def read(cls, path: Path) -> Sound:
        return cls(str(path), files.read_bytes(path, MAX_BYTES))

    def until(self, seconds: float) -> Sound:
        return replace(self, heard_seconds=min(seconds, self.heard_seconds or seconds))

    def _opened(self) -> av.container.InputContainer:
        import av

        options = {"format_whitelist": _CONTAINERS}
        return av.open(io.BytesIO(self.content), "r", options=options, metadata_errors="ignore")

    def declared_seconds(self) -> float:
        """How much will be heard, as far as the header tells. It is 0 for a file that does not say."""
        import av

        try:
            with self._opened() as container:
                seconds = (container.duration or 0) / av.time_base
        except (av.FFmpegError, ValueError):
            return 0  # Decoding gives the cause.
        return min(seconds, self.heard_seconds or seconds)

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Damage becomes silence, so that the rest stays in time, and junk at either end is left out."""
        import av

        with self._opened() as container:
            if not container.streams.audio:
                raise OmniMotionError(f"{self.name}: it has no sound track")
            sound_seconds = damaged_seconds = gap_seconds = 0.0
            for packet in container.demux(audio=0):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    gap_seconds += float((packet.duration or 0) * packet.time_base)
                    continue
                for frame in frames:
                    if sound_seconds and gap_seconds:
                        yield _silence(min(gap_seconds, MAX_SECONDS + 2), frame.sample_rate)
                        damaged_seconds += gap_seconds
                    gap_seconds = 0
                    sound_seconds += frame.samples / frame.sample_rate
                    yield frame
                if self.heard_seconds is not None and sound_seconds + damaged_seconds > self.heard_seconds:
                    break
        if damaged_seconds > _MOST_DAMAGED_SHARE * sound_seconds or (gap_seconds and not sound_seconds):
            raise OmniMotionError(f"{self.name}: {damaged_seconds + gap_seconds:.1f} s of the audio is damaged")

    def _decoded(self, rate: int) -> Iterator[ndarray]:
        import av

        samples = 0
        try:
            # Files that were joined end to end may change their rate or channels, which a resampler cannot.
            for _, frames in groupby(self._frames(), _sample_format):
                resampler = av.AudioResampler("fltp", "stereo", rate)
                for frame in chain(frames, [None]):
                    for part in resampler.resample(frame):
                        samples += part.samples
                        if samples > (MAX_SECONDS + 1) * rate:
                            raise OmniMotionError(f"{self.name}: longer than the limit of {MAX_SECONDS:,} seconds")
                        if not np.isfinite(channels := part.to_ndarray()).all():
                            raise OmniMotionError(f"{self.name}: some of its samples are not numbers")
                        yield channels
        except (av.FFmpegError, ValueError) as error:
            raise OmniMotionError(f"{self.name}: not audio that can be read; use WAV, MP3, FLAC, OGG or M4A") from error

    def stereo(self, rate: int) -> ndarray:
        """(2, samples) float32."""
        return np.concatenate([np.zeros((2, 0), np.float32), *self._decoded(rate)], 1)

    def _mono(self, rate: int) -> ndarray:
        # The memory of two large buffers goes back to the system. That of many small arrays would not.
        buffers = (bytearray(), bytearray())
        for part in self._decoded(rate):
            for buffer, channel in zip(buffers, part, strict=True):
                buffer.extend(channel.tobytes())
        left, right = (np.frombuffer(buffer, np.float32) for buffer in buffers)
        # Channels that were wired in opposite phase would cancel.
        mono = left + right if left @ right >= 0 else left - right
        mono /= 2
        return mono

    def framed(self, samples_per_frame: int) -> ndarray:
        """One channel, as (frames of motion, samples). Silence is refused."""
        mono = self._mono(samples_per_frame * FPS)
        frames = round(len(mono) / samples_per_frame)
        if not frames:
            raise OmniMotionError(f"{self.name}: the audio is empty")
        mono -= mono.mean()
        if max(mono.max(), -mono.min()) < _SILENT:
            cut_short = self.heard_seconds is not None and frames >= int(self.heard_seconds * FPS)
            extent = f" for its first {self.heard_seconds:.0f} s" if cut_short else ""
            raise OmniMotionError(f"{self.name}: the audio is silent{extent}")
        mono.resize(frames * samples_per_frame, refcheck=False)
        framed = mono.reshape(frames, -1)
        levels = loudness(framed)
        if levels.max() < min(_FAINT, _EVEN_RATIO * np.percentile(levels, 10)):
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

    @cached_property
    def playing(self) -> list[tuple[int, int]]:
        """The spans of frames in which it plays, as music."""
        return playing(self.music)

    def forget_samples(self) -> None:
        """Free what was decoded. It is decoded again if it is needed."""
        for kind in ("speech", "music"):
            vars(self).pop(kind, None)


def _sample_format(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _silence(seconds: float, rate: int) -> av.AudioFrame:
    import av

    frame = av.AudioFrame.from_ndarray(np.zeros((1, max(round(seconds * rate), 1)), np.int16), "s16", "mono")
    frame.sample_rate = rate
    return frame


def loudness(framed: ndarray) -> ndarray:
    """Each frame's root mean square."""
    return np.sqrt(np.einsum("fs,fs->f", framed, framed) / framed.shape[1])


def levelled(framed: ndarray) -> ndarray:
    """Scaled by its louder frames, so that neither long pauses nor a click decide the level."""
    levels = loudness(framed)
    sustained_peak = np.sort(levels)[-min(len(levels), _CLICK_FRAMES)]
    audible = levels[levels >= sustained_peak / 10]
    loud_level = max(np.percentile(audible, 85), levels.max() / 10, 1e-9)
    return framed * np.float32(_LEVEL / loud_level)


def playing(framed: ndarray) -> list[tuple[int, int]]:
    """The spans of frames in which levelled music plays: all but its silent intro, outro and long breaks."""
    # Unlike the root mean square, this takes no constant offset for sound.
    levels = framed.std(1)
    silent = levels < _INAUDIBLE
    for first, end in signals.runs(levels < _BACKGROUND):
        softer, louder = np.percentile(levels[first:end], [20, 80])
        if louder < _EVEN_RATIO * softer:
            silent[first:end] = True
    audible = np.ones(len(levels), bool)
    for first, end in signals.runs(silent):
        at_an_end = first == 0 or end == len(levels)
        if end - first >= (_SHORTEST_SILENT_END_FRAMES if at_an_end else _SHORTEST_SILENCE_FRAMES):
            audible[first : end if end == len(levels) else end - _ATTACK_FRAMES] = False
    return [(int(first), int(end)) for first, end in signals.runs(audible)]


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
        heard = track[:, max(first, 0) :]
        channels = cue.sound.until(seconds - cue.at + 1).stereo(rate)[:, max(-first, 0) :]
        heard[:, : channels.shape[1]] += channels[:, : heard.shape[1]]
    return track / max(1.0, float(np.abs(track).max(initial=0)))


def as_wav(cues: tuple[Cue, ...], seconds: float, rate: int = _PREVIEW_RATE) -> bytes:
    """In one channel."""
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((mixed(cues, seconds, rate).mean(0) * 32767).astype(np.int16).tobytes())
    return content.getvalue()
