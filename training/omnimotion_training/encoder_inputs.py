"""What the clips of a batch give one condition's encoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from omnimotion_denoiser.conditions import Condition


@dataclass(frozen=True)
class EncoderInputs:
    """Stacked where the batch is drawn, so that they reach the step through shared memory, in one piece."""

    present: ndarray
    """(clips,) bool: those that have the condition."""
    stacked: Condition
    """Of those clips alone."""

    @classmethod
    def of(cls, prepared: Sequence[ndarray | None], frames: int) -> "EncoderInputs":
        """From each clip's (frames, columns), which are padded or cut to so many frames."""
        present = [rows for rows in prepared if rows is not None]
        columns = present[0].shape[1] if present else 0
        return cls(np.array([rows is not None for rows in prepared]), Condition.stack(present, columns, frames))

    def __getitem__(self, clips: slice) -> "EncoderInputs":
        if len(self.present[clips]) == len(self.present):
            return self
        places = np.cumsum(self.present) - 1
        chosen = torch.from_numpy(places[clips][self.present[clips]])
        return EncoderInputs(self.present[clips], self.stacked[chosen])

    def mapped(self, change: Callable[[Tensor], Tensor]) -> "EncoderInputs":
        return EncoderInputs(self.present, self.stacked.mapped(change))
