"""Tell from a text which of the catalogue's actions it asks for, and embed that for the transformer."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import Question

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
    layered: Tensor
    """(actions,): 1 for each that can be laid over another."""

    def __init__(self, inputs: int, detectors: int, classes: Mapping[Question, int], width: int) -> None:
        """``classes`` gives the number of answers to each question that is asked of a text."""
        super().__init__()
        self.classes = dict(classes)
        answers = sum(classes.values())
        self.register_buffer("detectors", torch.zeros(detectors, inputs))
        self.register_buffer("thresholds", torch.zeros(detectors))
        self.register_buffer("votes", torch.zeros(answers, detectors))
        self.register_buffer("priors", torch.zeros(answers))
        self.register_buffer("layered", torch.zeros(classes["action"]))
        self.embeddings = nn.Parameter(torch.zeros(answers, width))

    def logits(self, text: Condition, dropout: float = 0) -> dict[Question, Tensor]:
        """(clips, classes) for each question."""
        responses = functional.linear(text.features, self.detectors, self.thresholds).relu()
        detected = (responses * text.given[..., None]).amax(1)
        if dropout:
            detected = functional.dropout(detected, dropout)
        return self.by_question(functional.linear(detected, self.votes, self.priors))

    def by_question(self, values: Tensor) -> dict[Question, Tensor]:
        """Take (..., all the classes) apart."""
        return dict(zip(self.classes, values.split(list(self.classes.values()), -1), strict=True))

    def chances(self, text: Condition) -> Tensor:
        """(clips, all the classes)."""
        chances = {question: (_SHARPNESS * logits).softmax(-1) for question, logits in self.logits(text).items()}
        # "Walks" names what is under a wave, but not what is under a limp. The first class is that nothing is.
        is_layer = (chances["action"] * self.layered).sum(1, keepdim=True)
        chances["over"] = is_layer * chances["over"] + functional.pad(1 - is_layer, (0, self.classes["over"] - 1))
        return torch.cat(list(chances.values()), -1)

    def forward(self, text: Condition) -> Tensor:
        """(clips, width), which is zero for a clip with no text."""
        return _EMBEDDING_GAIN * self.chances(text) @ self.embeddings * text.given.any(1, keepdim=True)
