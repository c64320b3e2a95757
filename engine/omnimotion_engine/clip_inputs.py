"""A plan's prompts, reference and sounds, encoded and cut to each clip."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy import ndarray

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import Encoding
from omnimotion_engine.plan import Plan
from omnimotion_motion.audio import SPEECH_SAMPLES
from omnimotion_motion.timing import FPS


class ClipInputs:
    def __init__(
        self,
        plan: Plan,
        checkpoint: Checkpoint,
        encoders: Encoding,
        encode_text: Callable[[str], ndarray],
        music: Sequence[ndarray],
    ) -> None:
        """``music`` has the rows of each of the plan's pieces, which are encoded whole."""
        self.checkpoint = checkpoint
        self.encoders = encoders
        self._plan = plan
        self._encode_text = encode_text
        self._music = [(round(cue.at * FPS), rows) for cue, rows in zip(plan.music, music, strict=True)]
        reference = plan.reference
        if reference is None and "reference" in checkpoint.conditions:
            reference = plan.surrounding_style
        self._reference = None if reference is None else encoders.encode("reference", reference)

    def text(self, prompt: str) -> ndarray | None:
        return self._encode_text(prompt) if prompt else None

    def conditions(self, first: int, frames: int) -> dict[str, ndarray]:
        """The rows of each condition that the user gave for these frames, but for text and control."""
        given = {
            "reference": self._reference,
            "music": self._music_rows(first, frames),
            "speech": self._speech_rows(first, frames),
        }
        for name, values in self._plan.frame_inputs.items():
            given[name] = self.encoders.encode(name, values[np.arange(first, first + frames).clip(0, len(values) - 1)])
        return {name: rows for name, rows in given.items() if rows is not None}

    def _music_rows(self, first: int, frames: int) -> ndarray | None:
        """Where no piece plays, nothing is known."""
        clip_rows = None
        for start, rows in self._music:
            inside, part = _overlap(start, len(rows), first, frames)
            if inside.stop > inside.start:
                if clip_rows is None:
                    clip_rows = np.full((frames, rows.shape[1]), np.nan, np.float32)
                clip_rows[inside] = rows[part]
        return clip_rows

    def _speech_rows(self, first: int, frames: int) -> ndarray | None:
        """Between lines there is silence."""
        samples = np.zeros((frames, SPEECH_SAMPLES), np.float32)
        for cue in self._plan.speech:
            inside, part = _overlap(round(cue.at * FPS), len(cue.sound.speech), first, frames)
            samples[inside] += cue.sound.speech[part]
        return self.encoders.encode("speech", samples) if samples.any() else None


def _overlap(sound_start: int, sound_frames: int, clip_start: int, clip_frames: int) -> tuple[slice, slice]:
    """The frames that a sound and a clip share: counted in the clip, and counted in the sound."""
    first = max(sound_start, clip_start)
    end = max(min(sound_start + sound_frames, clip_start + clip_frames), first)
    return slice(first - clip_start, end - clip_start), slice(first - sound_start, end - sound_start)
