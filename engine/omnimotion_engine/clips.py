"""What the gateway, the encoders and the denoiser say to one another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy import ndarray

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_motion.goals import Goals

CLIP_FRAMES = 150
"""The most new frames that a clip holds."""
HISTORY_FRAMES = 10
"""How many frames a clip shares with the one before it."""
LONGEST_FRAMES = CLIP_FRAMES + HISTORY_FRAMES
"""The most that a model makes at once."""
AFRESH = "afresh"
"""Among what is guided, it says that the clip begins a new prompt."""
_SHORTEST_FRAMES = 30


def whole_tokens(frames: int) -> int:
    """The shortest length from this one on that every model can make."""
    return -(-max(frames, _SHORTEST_FRAMES) // HISTORY_FRAMES) * HISTORY_FRAMES


def seam_shares() -> ndarray:
    """(``HISTORY_FRAMES``, 1): how much of each frame that two clips share is the later one's."""
    return np.sin(np.linspace(0, np.pi / 2, HISTORY_FRAMES, dtype=np.float32))[:, None] ** 2


@dataclass(frozen=True)
class ClipRequest:
    frames: int
    seed: tuple[int, ...]
    """Decides the noise, whatever else is in the batch."""
    text: ndarray | None = None
    """(tokens, width), from the text encoder."""
    history: ndarray | None = None
    """(``HISTORY_FRAMES``, columns): the features that the clip begins with."""
    conditions: Mapping[str, ndarray] = field(default_factory=dict)
    """Each further condition's (rows, width), from its encoder. A row that is not numbers is not given."""
    guided: tuple[str, ...] = ("text",)
    """The conditions whose effect guidance heightens."""
    goals: Goals | None = None
    """What the ``control`` condition describes, in the clip's own frame, for the sampler to hold the clip to."""


class TextEncoding(Protocol):
    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        """Each text's (tokens, width) features."""


class Encoding(Protocol):
    """The encoders of motion and audio that belong to one checkpoint."""

    def reference(self, features: ndarray) -> ndarray:
        """The rows for up to a clip of (frames, columns) motion features."""

    def control(self, goals: Goals) -> ndarray:
        """A row for each frame, from goals in the clip's own frame."""

    def music(self, framed: ndarray) -> ndarray:
        """A row for each frame of (frames, samples). It needs the whole piece, to find the beat."""

    def speech(self, framed: ndarray) -> ndarray:
        """A row for each frame of a clip's (frames, samples)."""


class Denoising(Protocol):
    checkpoint: Checkpoint

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) motion features."""
