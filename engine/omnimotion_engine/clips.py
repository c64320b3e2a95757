"""The models' contracts: what the clip loop asks of the encoders and the denoiser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from numpy import ndarray

from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_motion.goals import Goals


@dataclass(frozen=True)
class ClipRequest:
    frames: int
    seed: tuple[int, ...]
    """Decides the noise, whatever else is in the batch."""
    text: ndarray | None = None
    """(tokens, width), from the text encoder."""
    history: ndarray | None = None
    """(history frames, columns): the features that the clip begins with."""
    conditions: Mapping[str, ndarray] = field(default_factory=dict)
    """Each further condition's (rows, width), from its encoder. A row of NaN is not given."""
    guided: tuple[str, ...] = ("text",)
    """The conditions that classifier-free guidance strengthens."""
    goals: Goals | None = None
    """What the ``control`` condition describes, in the clip's own frame, for the sampler to hold the clip to."""
    new_prompt: bool = False
    """The history was made for another prompt, so the clip must turn away from it."""


class TextEncoding(Protocol):
    def check(self, texts: Sequence[str]) -> None:
        """Refuse what ``encode`` would, without the work."""

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        """Each text's (tokens, width) features."""


class Encoding(Protocol):
    """The encoders of motion and audio that belong to one checkpoint."""

    def encode(self, condition: str, value: ndarray | Goals) -> ndarray:
        """A condition's (rows, width), from the input that the table of conditions describes."""


class Denoising(Protocol):
    checkpoint: Checkpoint

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) motion features."""


@runtime_checkable
class Divisible(Protocol):
    """A denoiser that may gain nothing from a batch."""

    def divided(self) -> Sequence[Denoising]:
        """Denoisers that share its cores out, each for one thread. There are none if it would rather have batches."""
