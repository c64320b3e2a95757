"""Read prompts with a model's vocabulary: mend typos, and refuse what it would answer with unrelated motion."""

import re
import string
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from numpy import ndarray

from omnimotion_engine.clips import TextEncoding
from omnimotion_engine.requests import shown
from omnimotion_engine.vocabulary import WORD, Vocabulary
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_SHORTEST_TYPO = 4
_LONGEST_TYPO = 20
"""A shorter word is one slip away from too many others."""
_COMMON_RANK = 4000
"""A typo is taken for one of so many of the commonest words."""
_WHOLE_WORD_TOKENS = 3
"""A word that the encoder has a token of its own for, between its two marks, is a real word and no typo."""
_RELATED = 0.44
_CLEARLY_RELATED = 0.56
"""Cosine similarities to the nearest action. Below the first, a prompt needs a word that training showed. Nonsense
comes up to the second, so below that it must be mostly English, and about motion."""
_OFF_TOPIC = -1.6
"""Log odds that a prompt asks for motion. A vague prompt is near even, and gets the benefit of the doubt."""
_MOST_STRANGE = 0.5
"""The share of a prompt's letters that may be in words that are not English."""
_FILLER_RANK = 12
"""The commonest words, such as "the", say nothing of what a prompt is about."""
_SUGGESTIONS = 3


@cache
def _dictionary() -> "SpellChecker":
    """It takes a fifth of a second to read, so it is asked last."""
    from spellchecker import SpellChecker

    return SpellChecker(language="en")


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
        if not meant or self._is_english(word):
            return match[0]
        return min(meant, key=ranks.__getitem__)

    def _is_english(self, word: str) -> bool:
        if word in self._vocabulary.ranks:
            return True
        if not word.isascii():
            return False
        return len(self._encoder.encode([word])[0]) <= _WHOLE_WORD_TOKENS or word in _dictionary()

    def _is_clear(self, words: Sequence[str]) -> bool:
        if not words:
            return False
        [(_, similarity)] = self._vocabulary.nearest(self._encoder.encode([" ".join(words)])[0], 1)
        return similarity >= _CLEARLY_RELATED

    def _check_meaning(self, typed: str, read: str, features: ndarray) -> None:
        nearest = self._vocabulary.nearest(features, _SUGGESTIONS)
        similarity = nearest[0][1]
        if similarity >= _CLEARLY_RELATED and read == typed:
            return
        words = WORD.findall(typed.casefold())
        strange = [word for word in words if not self._is_english(word)]
        # Words that pass for typos are another language's if the rest do not make sense either.
        all_mended = all(self._is_english(word) for word in WORD.findall(read.casefold()))
        if similarity >= _CLEARLY_RELATED and all_mended:
            return
        # One unknown word beside a clear action is a name or a rare trade, as in "Ximena waves".
        if len(strange) == 1 and self._is_clear([word for word in words if word not in strange]):
            return
        ranks, topic = self._vocabulary.ranks, self._vocabulary.topic
        has_known_word = any(ranks.get(word, 0) >= _FILLER_RANK for word in WORD.findall(read.casefold()))
        is_off_topic = topic is not None and topic.log_odds(features) < _OFF_TOPIC
        if len("".join(strange)) > _MOST_STRANGE * len("".join(words)):
            cause = f"this model reads English, and does not know {shown(' '.join(strange))}"
        elif is_off_topic or (similarity < _RELATED and not has_known_word):
            cause = "it names no movement that this model knows"
        else:
            return
        suggestions = ", ".join(f'"{action.prompts[0]}"' for action, _ in nearest)
        raise OmniMotionError(f"text: cannot make {shown(typed)}: {cause}; the nearest actions are {suggestions}")
