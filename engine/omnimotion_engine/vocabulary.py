"""What a model knows: its actions and its words. A checkpoint may record them."""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy import ndarray
from pydantic import BaseModel, FiniteFloat, model_validator

WORD = re.compile(r"[^\W\d_]+")
_LARGEST_BYTE = 127


def meaning_of(token_features: ndarray) -> ndarray:
    """A text's direction in its encoder's space, from its (tokens, width) features."""
    mean = token_features.mean(0, dtype=np.float32)
    return mean / max(float(np.linalg.norm(mean)), 1e-9)


class KnownAction(BaseModel):
    name: str
    family: str
    """Its table in the catalogue, or the data set that a model was fine-tuned on."""
    origins: list[Literal["captured", "spliced", "keyed"]]
    """How its examples were made."""
    prompts: list[str]
    """A few ways to ask for it, the plainest first."""
    meaning: str
    """The mean direction of all its wordings, as signed bytes in Base64."""

    @staticmethod
    def packed(meaning: ndarray) -> str:
        scaled = np.rint(meaning / np.abs(meaning).max() * _LARGEST_BYTE)
        return base64.b64encode(scaled.astype(np.int8).tobytes()).decode()


class Topic(BaseModel):
    """A logistic regression on a text's meaning, which tells requests for motion from English about other things."""

    weights: list[FiniteFloat]
    bias: FiniteFloat

    def log_odds(self, token_features: ndarray) -> float:
        """That the text asks for motion."""
        return float(meaning_of(token_features) @ np.array(self.weights)) + self.bias


class Vocabulary(BaseModel):
    actions: list[KnownAction]
    words: str
    """Every word that training showed, the commonest first, between spaces."""
    topic: Topic | None = None

    @model_validator(mode="after")
    def _check(self) -> "Vocabulary":
        widths = {len(base64.b64decode(action.meaning, validate=True)) for action in self.actions}
        if len(widths) != 1:
            raise ValueError("it needs actions whose meanings are all of one width")
        if self.topic and len(self.topic.weights) not in widths:
            raise ValueError("its topic must be as wide as its actions' meanings")
        return self

    @classmethod
    def of(
        cls, actions: Sequence[KnownAction], texts: Iterable[str], topic: Topic | None, inherited: "Vocabulary | None"
    ) -> "Vocabulary":
        """An action takes the place of an inherited one of its name."""
        counts = Counter(word for text in texts for word in WORD.findall(text.casefold()))
        words = sorted(counts, key=lambda word: (-counts[word], word))
        if inherited:
            words = list(dict.fromkeys([*inherited.ranks, *words]))
            actions = list({action.name: action for action in (*inherited.actions, *actions)}.values())
        return cls(actions=list(actions), words=" ".join(words), topic=topic)

    @cached_property
    def ranks(self) -> dict[str, int]:
        """Each word's place, from the commonest."""
        return {word: rank for rank, word in enumerate(self.words.split())}

    @cached_property
    def _meanings(self) -> ndarray:
        packed = b"".join(base64.b64decode(action.meaning) for action in self.actions)
        rows = np.frombuffer(packed, np.int8).reshape(len(self.actions), -1).astype(np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)

    def nearest(self, token_features: ndarray, count: int) -> list[tuple[KnownAction, float]]:
        """The actions that are most like a text, each with its cosine similarity."""
        similarities = self._meanings @ meaning_of(token_features)
        return [(self.actions[index], float(similarities[index])) for index in np.argsort(-similarities)[:count]]
