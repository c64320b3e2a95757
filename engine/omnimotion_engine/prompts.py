"""Read prompts with a model's vocabulary: mend typos, and refuse what it would answer with unrelated motion."""

import re
import string
from collections.abc import Iterator, Sequence

from numpy import ndarray

from omnimotion_engine.clips import TextEncoding
from omnimotion_engine.requests import shown
from omnimotion_engine.vocabulary import WORD, Vocabulary
from omnimotion_motion.errors import OmniMotionError

_SHORTEST_TYPO = 4
_LONGEST_TYPO = 20
"""A shorter word is one slip away from too many others."""
_COMMON_RANK = 4000
"""A typo is taken for one of so many of the commonest words."""
_WHOLE_WORD_TOKENS = 3
"""A word that the encoder has a token of its own for, between its two marks, is a real word and no typo."""
_UNRELATED = 0.22
_CLEARLY_RELATED = 0.42
"""Cosine similarities to the nearest action. Below the first, a prompt is about something else. Below the second,
it must be mostly made of known words."""
_FEWEST_KNOWN = 0.5
_SUGGESTIONS = 3


def _slips(word: str) -> Iterator[str]:
    """The words that are one wrong, missing, extra or swapped letter away."""
    for place in range(len(word) + 1):
        head, tail = word[:place], word[place:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


class PromptReader:
    """A text encoder for users' prompts."""

    def __init__(self, encoder: TextEncoding, vocabulary: Vocabulary) -> None:
        self._encoder = encoder
        self._vocabulary = vocabulary

    def check(self, texts: Sequence[str]) -> None:
        for text in texts:
            self.encode([text])

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        self._encoder.check(texts)
        mended = [WORD.sub(self._mended, text) for text in texts]
        encoded = self._encoder.encode(mended)
        for typed, read, features in zip(texts, mended, encoded, strict=True):
            self._check_meaning(typed, read, features)
        return encoded

    def _mended(self, match: re.Match[str]) -> str:
        word, ranks = match[0].casefold(), self._vocabulary.ranks
        if word in ranks or not (_SHORTEST_TYPO <= len(word) <= _LONGEST_TYPO and word.isascii()):
            return match[0]
        # People seldom get the first letter wrong, and other languages' words are often a first letter away.
        meant = [slip for slip in _slips(word) if ranks.get(slip, _COMMON_RANK) < _COMMON_RANK and slip[0] == word[0]]
        if not meant or len(self._encoder.encode([word])[0]) <= _WHOLE_WORD_TOKENS:
            return match[0]
        return min(meant, key=ranks.__getitem__)

    def _check_meaning(self, typed: str, read: str, features: ndarray) -> None:
        nearest = self._vocabulary.nearest(features, _SUGGESTIONS)
        similarity = nearest[0][1]
        words = WORD.findall(read.casefold())
        unknown = [word for word in words if word not in self._vocabulary.ranks]
        strange = len(unknown) > (1 - _FEWEST_KNOWN) * len(words)
        if strange and (similarity < _CLEARLY_RELATED or not any(word.isascii() for word in words)):
            cause = f"this model reads English, and does not know {shown(' '.join(unknown))}"
        elif similarity < _UNRELATED:
            cause = "it names no movement that this model knows"
        else:
            return
        suggestions = ", ".join(f'"{action.prompts[0]}"' for action, _ in nearest)
        raise OmniMotionError(f"text: cannot make {shown(typed)}: {cause}; the nearest actions are {suggestions}")
