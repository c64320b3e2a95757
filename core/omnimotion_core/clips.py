"""What the gateway, the encoders and the denoiser say to one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy import ndarray

CLIP_FRAMES = 150
"""The longest clip that a model makes at once."""
HISTORY_FRAMES = 10
"""How many frames a clip shares with the one before it."""


@dataclass(frozen=True)
class ClipRequest:
    frames: int
    seed: tuple[int, ...]
    """Decides the noise, whatever else is in the batch."""
    text: ndarray | None = None
    """(tokens, width), from the text encoder."""
    history: ndarray | None = None
    """(``HISTORY_FRAMES``, columns): the features that the clip begins with."""


class TextEncoding(Protocol):
    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        """Each text's (tokens, width) features."""


class Denoising(Protocol):
    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) motion features."""
