"""Decide how often each example is drawn, so that rare actions are not drowned by walking."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion.captions.measure import THEN
from omnimotion_motion.captions.wording import mirror_words
from omnimotion_training.config import FinishConfig
from omnimotion_training.data.examples import Example
from omnimotion_training.data.text_cache import TextCache

_DENSITY_SAMPLE = 8000
"""Each caption is compared with at most so many others, to see how common it is."""
_CROPPED = 1.3
"""A span that is so many times as long as a clip may not show its caption's action in it."""
_SEQUENCE_SHARE = 0.12
"""Of the measured captions that are drawn, those that tell one action after another."""
_LONGEST_MEASURED = 1.15
_LONGEST_GIVEN = 1.7
"""In clips: the longest span that a short clip may be cut from. A measured fact must be seen nearly whole."""
_LEAST_FILL = 0.93
"""A span must fill so much of a clip. It is played more slowly to fill the rest."""
_FACT_EXPONENT = 0.4
_ACTION_EXPONENT = 0.5
_FACT_SMOOTHING = 0.5
_ACTION_SMOOTHING = 1
"""With these, an action with a hundred times the examples is drawn about four times as often."""
_UNWITNESSED_TRUST = 0.1
_LEAST_TRUST = 0.008
_AGREEING_SIMILARITY = 0.42
_AGREEMENT_WIDTH = 0.06
"""The cosine similarity at which a source's words are as likely as not to mean a fact, and how sharply that changes."""
_UNRELATED_SIMILARITY = 0.5
_SIMILARITY_RANGE = 0.4
"""Two captions count as the same action by how far their cosine similarity is into this range."""
_RARITY_EXPONENT = 0.4
_RARITY_SMOOTHING = 3
_SHARING_EXPONENT = 0.25
_LENGTH_EXPONENT = 0.25
"""All are well below 1, so that balancing never makes a model learn its few rare clips by heart."""


class Balance:
    def __init__(self, examples: Sequence[Example], texts: TextCache, measured_share: float) -> None:
        self._measured_share = measured_share
        self._measured = np.array([example.measured for example in examples])
        self._sequence = np.array([example.measured and THEN in example.text for example in examples])
        self._sustained = np.array([example.sustained for example in examples])
        self._frames = np.array([example.span.frames for example in examples])
        self._longest = np.array([example.span.longest for example in examples])
        # Every example is also shown mirrored, so left and right are one group.
        facts = [min(example.text, mirror_words(example.text)) if example.measured else "" for example in examples]
        self._facts = np.unique(facts, return_inverse=True)[1]
        self._actions = np.unique([_action(fact) for fact in facts], return_inverse=True)[1]

        words = sorted(
            {
                text
                for example in examples
                for text in ((example.claim, *example.witnesses) if example.measured else [example.text])
            }
        )
        vectors = texts.meanings(words)
        vectors -= vectors.mean(0)
        meaning = dict(zip(words, vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9), strict=True))
        self.worth = np.array(
            [example.weight * (_trust(example, meaning) if example.measured else 1) for example in examples]
        )
        if given := [example for example in examples if not example.measured]:
            self.worth[~self._measured] *= _rarity(given, meaning)

    def shares(self, frames: int, finish: FinishConfig | None = None) -> ndarray:
        """Each example's chance of being drawn for a clip of this length."""
        longest_whole = np.where(self._measured, _LONGEST_MEASURED, _LONGEST_GIVEN) * frames
        whole = self._sustained | (self._frames <= longest_whole) | (frames >= CLIP_FRAMES)
        # A span that fills a default clip can go on for ever.
        fills = self._longest >= min(_LEAST_FILL * frames, CLIP_FRAMES)
        worth = self.worth * np.where(whole & fills, 1, 1e-9)
        measured_share = finish.measured_share if finish else self._measured_share
        if finish:
            worth *= np.where(~self._measured & (self._frames > _CROPPED * frames), finish.cropped_weight, 1)
        by_fact = worth / (np.bincount(self._facts, worth)[self._facts] + _FACT_SMOOTHING) ** _FACT_EXPONENT
        by_action = (
            by_fact / (np.bincount(self._actions, by_fact)[self._actions] + _ACTION_SMOOTHING) ** _ACTION_EXPONENT
        )
        groups = [
            (worth * ~self._measured, 1 - measured_share),
            (by_action * (self._measured & ~self._sequence), measured_share * (1 - _SEQUENCE_SHARE)),
            (by_action * self._sequence, measured_share * _SEQUENCE_SHARE),
        ]
        shares = np.sum([values * share / (values.sum() + 1e-3) for values, share in groups], 0)
        return shares / shares.sum()


def _action(fact: str) -> str:
    """A fact without the details that do not make it another action."""
    if THEN in fact:
        return THEN.join(part.partition(" ")[0] for part in fact.split(THEN))
    if manner := re.search(r"manner=(crouched|marching)?", fact):
        return manner[0]
    if "curve=circle" in fact:
        return f"{fact.partition(' ')[0]} in a circle"
    return " ".join(re.findall(r"^\S+|way=\w+|pace=(?:slow|fast)|curve=left|start=\w+|side=\w+", fact))


def _trust(example: Example, meaning: dict[str, ndarray]) -> float:
    """Geometry alone takes a swimmer's stroke for a throw, so a fact counts for more where the source agrees."""
    if not example.witnesses:
        return _UNWITNESSED_TRUST
    agreement = max(float(meaning[example.claim] @ meaning[witness]) for witness in example.witnesses)
    return _LEAST_TRUST + 1 / (1 + float(np.exp((_AGREEING_SIMILARITY - agreement) / _AGREEMENT_WIDTH)))


def _rarity(examples: list[Example], meaning: dict[str, ndarray]) -> ndarray:
    """More for a caption that few others resemble; less for one that shares its span, or outlasts a clip."""
    vectors = np.stack([meaning[example.text] for example in examples])
    stride = -(-len(vectors) // _DENSITY_SAMPLE)
    chunks = np.array_split(vectors, -(-len(vectors) // 1000))
    similarities = (chunk @ vectors[::stride].T for chunk in chunks)
    sameness = (np.clip((values - _UNRELATED_SIMILARITY) / _SIMILARITY_RANGE, 0, 1) for values in similarities)
    similar_captions = stride * np.concatenate([values.sum(1) for values in sameness])
    rarity = (similar_captions + _RARITY_SMOOTHING) ** -_RARITY_EXPONENT

    span_counts = Counter(id(example.span) for example in examples)
    captions_per_span = np.array([span_counts[id(example.span)] for example in examples])
    share_of_span = captions_per_span**-_SHARING_EXPONENT

    frames = np.array([example.span.frames for example in examples])
    share_that_fits_a_clip = np.minimum(1, 2 * CLIP_FRAMES / frames) ** _LENGTH_EXPONENT
    return rarity * share_of_span * share_that_fits_a_clip
