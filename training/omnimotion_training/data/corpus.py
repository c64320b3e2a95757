"""Draw batches of captioned clips from data sets. A batch depends on its seed alone."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from random import Random
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split
from omnimotion_denoiser.conditions import Condition
from omnimotion_engine.checkpoints import Statistics
from omnimotion_engine.clips import CLIP_FRAMES, HISTORY_FRAMES
from omnimotion_engine.conditions import ConditionConfig
from omnimotion_motion.captions.wording import describe, mirror_words, reword
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_motion.features import FIRST_COLUMNS, restart_track
from omnimotion_training.config import DataConfig, FinishConfig
from omnimotion_training.data import feature_cache, goal_patterns, pairs, references, spans
from omnimotion_training.data.balance import Balance
from omnimotion_training.data.examples import Example, examples_of
from omnimotion_training.data.text_cache import TextCache

_SMALLEST_SCALE = 0.05
_EARLIEST_FRAMES = 25
_UNTOLD_WITH_AUDIO, _UNTOLD_WITH_REFERENCE = 0.45, 0.2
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
    inputs: list[dict[str, Any]]
    """Each clip's further conditions: a reference's features, ``Goals``, or the rows of its audio."""
    untold: ndarray
    """(clips,): the chance that its text is hidden, beyond the usual, since another condition tells what it does."""
    rehearsed: int = 0
    """How many further clips, at its end, a model made rather than a data set gave."""


class Corpus:
    def __init__(
        self,
        datasets: Mapping[str, float],
        split: Split,
        columns: int,
        config: DataConfig,
        texts: TextCache,
        conditions: Mapping[str, ConditionConfig] | None = None,
    ) -> None:
        """``datasets`` maps each name to a weight, which multiplies how often its examples are drawn."""
        self._config, self._texts, self.columns = config, texts, columns
        self.examples: list[Example] = []
        self.pairs: dict[str, list[pairs.Pair]] = {}
        for name, weight in datasets.items():
            dataset = Dataset.existing(name)
            takes = {take: list(examples_of(take, weight)) for take in _usable(dataset, split, columns)}
            self.examples += chain.from_iterable(takes.values())
            for pair in pairs.find(dataset, takes, conditions or {}):
                self.pairs.setdefault(pair.kind, []).append(pair)
        if not self.examples:
            raise NoExamplesError(f"the {split} split of {', '.join(datasets)} holds no captioned motion")
        listing = [(it.span.timeline.source.take.key, it.span.start, it.span.end, it.text) for it in self.examples]
        heard = [(it.source.take.key, it.kind, it.frames) for its in self.pairs.values() for it in its]
        self.fingerprint = hashlib.sha256(repr([*listing, *heard]).encode()).hexdigest()
        self.balance = Balance(self.examples, texts, config.measured_share)
        self._shares = cache(self.balance.shares)
        self._budget = config.wordings_per_example * len(self.examples)
        self._wordings = self._draw_wordings()
        texts.prepare(text for wordings in self._wordings.values() for text in wordings)

    @cached_property
    def _gaits(self) -> ndarray:
        """The running sum of each example's chance of being drawn as a gait."""
        return np.cumsum(references.gaits(self.examples) * np.sqrt(self._shares(CLIP_FRAMES)))

    def gives(self, condition: str) -> bool:
        """Whether some of its clips have this condition."""
        shares, audible = self._config.model_dump(), condition in ("music", "speech")
        return shares.get(f"{condition}_share", 1) > 0 and (not audible or condition in self.pairs)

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

    def draw(
        self,
        clips: int,
        frames: int,
        random: np.random.Generator,
        finish: FinishConfig | None = None,
        conditions: Collection[str] = (),
        own: slice = slice(None),
    ) -> Batch:
        """A batch in which some clips have each of ``conditions``, beside text and history.

        Only its ``own`` clips are filled in. Each is the same whichever others are.
        """
        config, shares = self._config, self._shares(frames, finish)
        chosen = [self.examples[index] for index in random.choice(len(self.examples), clips, p=shares)]
        others, paired = chosen[::-1], self._paired(clips, random, conditions)
        values, captured = np.zeros((clips, frames, self.columns), np.float32), np.zeros((clips, self.columns), bool)
        continues, untold = random.random(clips) < config.history_share, np.zeros(clips)
        inputs: list[dict[str, Any]] = [{} for _ in chosen]
        texts, randoms = {}, random.spawn(clips)
        for index in range(clips)[own]:
            example, its, random = chosen[index], inputs[index], randoms[index]
            mirrored = bool(random.random() < config.mirrored_share)
            plain, referred = False, "reference" in conditions and random.random() < config.reference_share
            if pair := paired.get(index):
                start, values[index], its[pair.kind] = pair.cut(frames, mirrored, random)
                example, untold[index] = pair.example(start, random), _UNTOLD_WITH_AUDIO
                if referred:
                    its["reference"] = references.nearby(pair.source, start, mirrored, random)
            else:
                if referred:
                    if plain := bool(self._gaits.any()) and random.random() < references.GAIT_SHARE:
                        example = self.examples[np.searchsorted(self._gaits, random.random() * self._gaits[-1])]
                    other = None if plain else others[index]
                    its["reference"], related = references.draw(example, other, mirrored, random)
                    untold[index] = _UNTOLD_WITH_REFERENCE * (related and not plain)
                # A clip that starts early has another action as its history, as when one prompt follows another.
                early = int(random.integers(_EARLIEST_FRAMES)) if continues[index] and random.random() < 0.5 else 0
                values[index] = spans.cut(example.span, frames, mirrored, early, random)
            chosen[index], captured[index] = example, example.span.timeline.source.captured[int(mirrored)]
            said = mirror_words(example.text) if mirrored else example.text
            wordings = references.PLAIN_WALKS if plain else self._wordings[said]
            texts[index] = wordings[random.integers(len(wordings))]
        restart_track(values[own])
        for index in texts:
            if "control" in conditions and randoms[index].random() < config.control_share:
                earliest = HISTORY_FRAMES * continues[index]
                inputs[index]["control"] = goal_patterns.draw(values[index], earliest, randoms[index])
        encoded = dict(zip(texts, self._texts.encode(list(texts.values())), strict=True))
        # Few lengths, since a compiled step is compiled again for each.
        tokens = min(-(-max(map(len, encoded.values()), default=1) // 32) * 32, config.text_tokens)
        text = Condition.stack([encoded.get(index) for index in range(clips)], self._texts.width, tokens)
        tensors = (torch.from_numpy(it) for it in (values, captured, continues))
        return Batch(next(tensors), next(tensors), next(tensors), text, chosen, inputs, untold)

    def _paired(self, clips: int, random: np.random.Generator, conditions: Collection[str]) -> dict[int, pairs.Pair]:
        """Which clips of a batch come from takes with audio, and from which."""
        paired: dict[int, pairs.Pair] = {}
        for kind in sorted(self.pairs.keys() & conditions):
            worth = np.array([pair.weight * pair.frames for pair in self.pairs[kind]])
            count = int(clips * getattr(self._config, f"{kind}_share") + random.random())
            drawn = random.choice(len(worth), min(count, clips - len(paired)), p=worth / worth.sum())
            paired |= {number: self.pairs[kind][index] for number, index in enumerate(drawn, len(paired))}
        return paired


def _usable(dataset: Dataset, split: Split, columns: int) -> Iterator[feature_cache.TakeFeatures]:
    """A split's takes, without those that are copies of held-out ones."""
    for source in feature_cache.load(dataset, split, columns):
        original = dataset.take(source.take.duplicate_of) if source.take.duplicate_of else None
        if original is None or original.split == split:
            yield source


def captured_columns(batch: Batch, space: FeatureSpace) -> Tensor:
    """(clips, columns) bool, for the columns that a model sees."""
    return batch.captured[:, FIRST_COLUMNS[space.joints]]


def statistics(batch: Batch, emphasis: Mapping[str, float], unscaled: FeatureSpace | None = None) -> Statistics:
    """One mean for each column, but one scale for each block: a joint that hardly moves should hardly count."""
    space = unscaled or FeatureSpace.unscaled("compact", batch.frames.shape[2])
    frames, captured = torch.from_numpy(space.seen(batch.frames.numpy())), captured_columns(batch, space)
    mean = frames.mean((0, 1))
    variance = ((frames - mean).square().mean(1) * captured).sum(0) / captured.sum(0).clamp(min=1)
    scale = torch.ones_like(mean)
    for name in space.layout.widths(len(mean)):
        columns = space.layout.columns[name]
        scale[columns] = variance[columns].mean().sqrt().clamp(min=_SMALLEST_SCALE) / emphasis.get(name, 1)
    return Statistics(mean=mean.tolist(), scale=scale.tolist())
