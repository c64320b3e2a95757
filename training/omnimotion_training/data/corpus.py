"""Draw batches of captioned clips from data sets. A batch depends on its seed alone."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np
import torch
from torch import Tensor

from omnimotion_core.captions.wording import describe, mirror_words, reword
from omnimotion_core.clips import CLIP_FRAMES
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion.features import COLUMNS, layout, restart_track
from omnimotion_core.stores.checkpoints import Statistics
from omnimotion_core.stores.datasets import Dataset
from omnimotion_core.stores.takes import Split
from omnimotion_denoiser.conditions import Condition
from omnimotion_training.config import DataConfig, FinishConfig
from omnimotion_training.data import feature_cache, spans
from omnimotion_training.data.balance import Balance
from omnimotion_training.data.examples import Example, examples_of
from omnimotion_training.data.text_cache import TextCache

_SMALLEST_SCALE = 0.05
_EARLIEST_FRAMES = 25
_MOST_WORDINGS, _MOST_REWORDINGS = 600, 4


class NoExamplesError(OmniMotionError):
    pass


@dataclass(frozen=True)
class Batch:
    frames: Tensor
    """(clips, frames, columns), in the features' own units."""
    captured: Tensor
    """(clips, columns) bool."""
    continues: Tensor
    """(clips,) bool: the clip's first frames are to be given as its history."""
    text: Condition
    examples: list[Example]
    rehearsed: int = 0
    """How many further clips, at its end, a model made rather than a data set gave."""


class Corpus:
    def __init__(
        self, datasets: Mapping[str, float], split: Split, columns: int, config: DataConfig, texts: TextCache
    ) -> None:
        """``datasets`` maps each name to a weight, which multiplies how often its examples are drawn."""
        self._config, self._texts, self.columns = config, texts, columns
        self.examples = [
            example
            for name, weight in datasets.items()
            for take in _usable(Dataset.existing(name), split, columns)
            for example in examples_of(take, weight)
        ]
        if not self.examples:
            raise NoExamplesError(f"the {split} split of {', '.join(datasets)} holds no captioned motion")
        listing = [(it.span.timeline.source.take.key, it.span.start, it.span.end, it.text) for it in self.examples]
        self.fingerprint = hashlib.sha256(repr(listing).encode()).hexdigest()
        self.balance = Balance(self.examples, texts, config.measured_share)
        self._shares = cache(self.balance.shares)
        self._budget = config.wordings_per_example * len(self.examples)
        self._wordings = self._draw_wordings()
        texts.prepare(text for wordings in self._wordings.values() for text in wordings)

    @classmethod
    def for_validation(
        cls, datasets: Mapping[str, float], columns: int, config: DataConfig, texts: TextCache
    ) -> "Corpus | None":
        """The validation split, which a small data set may lack."""
        try:
            return cls(datasets, "val", columns, config, texts)
        except NoExamplesError:
            return None

    def _draw_wordings(self) -> dict[str, list[str]]:
        """The ways that each caption and fact, and its mirror image, may be said: more for one that is drawn more."""
        shares: Counter[tuple[str, bool]] = Counter()
        for example, share in zip(self.examples, self._shares(CLIP_FRAMES).tolist(), strict=True):
            for text in (example.text, mirror_words(example.text)):
                shares[text, example.measured] += share / 2
        wordings: dict[str, list[str]] = {}
        for (text, measured), share in shares.items():
            random, count = Random(text), min(1 + int(share * self._budget), _MOST_WORDINGS)
            if measured:
                wordings[text] = [describe(text, random) for _ in range(count)]
            else:
                count = min(count, _MOST_REWORDINGS)
                wordings[text] = [text] * count + [reword(text, random) for _ in range(count)]
        return wordings

    def texts(self) -> set[str]:
        """Every wording that training can show."""
        return {text for wordings in self._wordings.values() for text in wordings}

    def draw(self, clips: int, frames: int, random: np.random.Generator, finish: FinishConfig | None = None) -> Batch:
        chosen = [
            self.examples[index] for index in random.choice(len(self.examples), clips, p=self._shares(frames, finish))
        ]
        values = np.empty((clips, frames, self.columns), np.float32)
        captured = np.empty((clips, self.columns), bool)
        continues = random.random(clips) < self._config.history_share
        texts = []
        for index, example in enumerate(chosen):
            mirrored = bool(random.random() < self._config.mirrored_share)
            # A clip that starts early has another action as its history, as when one prompt follows another.
            early = int(random.integers(_EARLIEST_FRAMES)) if continues[index] and random.random() < 0.5 else 0
            values[index] = spans.cut(example.span, frames, mirrored, early, random)
            captured[index] = example.span.timeline.source.captured[int(mirrored)]
            wordings = self._wordings[mirror_words(example.text) if mirrored else example.text]
            texts.append(wordings[random.integers(len(wordings))])
        restart_track(values)
        encoded = self._texts.encode(texts)
        text = Condition.stack(encoded, encoded[0].shape[1], self._config.text_tokens)
        return Batch(torch.from_numpy(values), torch.from_numpy(captured), torch.from_numpy(continues), text, chosen)


def _usable(dataset: Dataset, split: Split, columns: int) -> Iterator[feature_cache.TakeFeatures]:
    """A split's takes, without those that are copies of held-out ones."""
    for source in feature_cache.load(dataset, split, columns):
        original = dataset.take(source.take.duplicate_of) if source.take.duplicate_of else None
        if original is None or original.split == split:
            yield source


def statistics(batch: Batch, emphasis: Mapping[str, float]) -> Statistics:
    """One mean for each column, but one scale for each block: a joint that hardly moves should hardly count."""
    mean = batch.frames.mean((0, 1))
    squares = (batch.frames - mean).square().mean(1)
    variance = (squares * batch.captured).sum(0) / batch.captured.sum(0).clamp(min=1)
    scale = torch.ones_like(mean)
    for name in layout(len(mean)):
        scale[COLUMNS[name]] = variance[COLUMNS[name]].mean().sqrt().clamp(min=_SMALLEST_SCALE) / emphasis.get(name, 1)
    return Statistics(mean=mean.tolist(), scale=scale.tolist())
