"""Tell from a text which of the catalogue's actions it asks for, and embed that for the transformer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.conditions import Condition

_SHARPNESS = 1.5
"""A doubtful text should get one of its actions, rather than a blend that is neither."""
_EMBEDDING_GAIN = 4.0
"""A class is in few of the batches, so its embedding has to learn faster than other weights."""


class ActionClassifier(nn.Module):
    """Each detector looks for its word piece anywhere in a text, so the words around it do not dilute it.

    The classifier's weights are buffers, which are fitted to the catalogue's wordings before a run. Only the classes'
    embeddings learn with the network.
    """

    detectors: Tensor
    thresholds: Tensor
    votes: Tensor
    priors: Tensor

    def __init__(self, inputs: int, width: int, classes: Sequence[int]) -> None:
        """``classes`` gives the number of answers to each question that is asked of a text."""
        super().__init__()
        self.classes = list(classes)
        self.register_buffer("detectors", torch.zeros(width, inputs))
        self.register_buffer("thresholds", torch.zeros(width))
        self.register_buffer("votes", torch.zeros(sum(classes), width))
        self.register_buffer("priors", torch.zeros(sum(classes)))
        self.embeddings = nn.Parameter(torch.zeros(sum(classes), width))

    def logits(self, text: Condition, dropout: float = 0) -> tuple[Tensor, ...]:
        """(clips, classes) for each question."""
        responses = functional.linear(text.features, self.detectors, self.thresholds).relu()
        detected = (responses * text.given[..., None]).amax(1)
        if dropout:
            detected = functional.dropout(detected, dropout)
        return functional.linear(detected, self.votes, self.priors).split(self.classes, -1)

    def chances(self, text: Condition) -> Tensor:
        """(clips, all the classes)."""
        return torch.cat([(_SHARPNESS * logits).softmax(-1) for logits in self.logits(text)], -1)

    def forward(self, text: Condition) -> Tensor:
        """(clips, width), which is zero for a clip with no text."""
        return _EMBEDDING_GAIN * self.chances(text) @ self.embeddings * text.given.any(1, keepdim=True)
