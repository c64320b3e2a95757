"""Decide how often each example is drawn, so that rare actions are not drowned by walking."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from omnimotion_engine.clips import CLIP_FRAMES
from omnimotion_motion.captions.measure import THEN
from omnimotion_motion.captions.wording import mirror_words
from omnimotion_training.config import FinishConfig
from omnimotion_training.data.examples import Example
from omnimotion_training.data.text_cache import TextCache

_DENSITY_SAMPLE = 8000
_CROPPED = 1.3
_SEQUENCE_SHARE = 0.12


class Balance:
    def __init__(self, examples: Sequence[Example], texts: TextCache, measured_share: float) -> None:
        self._measured_share = measured_share
        self._measured = np.array([example.measured for example in examples])
        self._sequence = np.array([example.measured and THEN in example.text for example in examples])
        self._sustained = np.array([example.sustained for example in examples])
        self._frames = np.array([example.span.frames for example in examples])
        self._longest = np.array([example.span.longest for example in examples])
        # Every example is also shown mirrored, so left and right are one group.
        facts = [min(it.text, mirror_words(it.text)) if it.measured else "" for it in examples]
        self._facts = np.unique(facts, return_inverse=True)[1]
        self._actions = np.unique([_action(fact) for fact in facts], return_inverse=True)[1]

        words = sorted({text for it in examples for text in ((it.claim, *it.witnesses) if it.measured else [it.text])})
        vectors = texts.meanings(words)
        vectors -= vectors.mean(0)
        meaning = dict(zip(words, vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9), strict=True))
        self.worth = np.array([it.weight * (_trust(it, meaning) if it.measured else 1) for it in examples])
        if given := [example for example in examples if not example.measured]:
            self.worth[~self._measured] *= _rarity(given, meaning)

    def shares(self, frames: int, finish: FinishConfig | None = None) -> ndarray:
        """Each example's chance of being drawn for a clip of this length."""
        longest_whole = np.where(self._measured, 1.15, 1.7) * frames
        whole = self._sustained | (self._frames <= longest_whole) | (frames >= CLIP_FRAMES)
        worth = self.worth * np.where(whole & (self._longest >= 0.93 * frames), 1, 1e-9)
        measured_share = finish.measured_share if finish else self._measured_share
        if finish:
            worth *= np.where(~self._measured & (self._frames > _CROPPED * frames), finish.cropped_weight, 1)
        # An action with a hundred times the examples is drawn about four times as often.
        by_fact = worth / (np.bincount(self._facts, worth)[self._facts] + 0.5) ** 0.4
        by_action = by_fact / (np.bincount(self._actions, by_fact)[self._actions] + 1) ** 0.5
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
        return 0.1
    agreement = max(float(meaning[example.claim] @ meaning[witness]) for witness in example.witnesses)
    return 0.008 + 1 / (1 + float(np.exp((0.42 - agreement) / 0.06)))


def _rarity(examples: list[Example], meaning: dict[str, ndarray]) -> ndarray:
    """More for a caption that few others resemble; less for one that shares its span, or outlasts a clip."""
    vectors = np.stack([meaning[example.text] for example in examples])
    stride = -(-len(vectors) // _DENSITY_SAMPLE)
    chunks = np.array_split(vectors, -(-len(vectors) // 1000))
    crowds = np.concatenate([np.clip((chunk @ vectors[::stride].T - 0.5) / 0.4, 0, 1).sum(1) for chunk in chunks])
    sharing = Counter(id(example.span) for example in examples)
    shared = np.array([sharing[id(example.span)] for example in examples])
    frames = np.array([example.span.frames for example in examples])
    return (stride * crowds + 3) ** -0.4 * shared**-0.25 * np.minimum(1, 2 * CLIP_FRAMES / frames) ** 0.25
