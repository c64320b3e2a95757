"""How long a model's clips are, and how much of each overlaps the one before."""

import math

from pydantic import BaseModel, ConfigDict, Field

CLIP_FRAMES = 150
"""The default length of a clip. Data sets, references and the evaluator are cut to it too."""
HISTORY_FRAMES = 10
"""The default length of a history."""
MOST_CLIP_FRAMES = 900
MOST_HISTORY_FRAMES = 30
_SHORTEST_FRAMES = 30
"""A shorter clip is made at this length and then cut, since no model has seen an action in less."""


class ClipLengths(BaseModel):
    """A checkpoint's network config holds these."""

    model_config = ConfigDict(frozen=True)

    clip_frames: int = Field(default=CLIP_FRAMES, ge=2 * _SHORTEST_FRAMES, le=MOST_CLIP_FRAMES)
    """The most new frames that a clip holds."""
    history_frames: int = Field(default=HISTORY_FRAMES, ge=2, le=MOST_HISTORY_FRAMES)
    """How many frames a clip shares with the one before it. A token's frames divide this."""

    @property
    def longest_frames(self) -> int:
        """The most that the model makes at once."""
        return self.clip_frames + self.history_frames

    def whole_tokens(self, frames: int) -> int:
        """The shortest length from this one on that the model can make."""
        return math.ceil(max(frames, _SHORTEST_FRAMES) / self.history_frames) * self.history_frames
