"""Draw batches of captioned clips from data sets. A batch depends on its seed alone."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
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
from omnimotion_engine.conditions import CONDITIONS, ConditionConfig, is_audio
from omnimotion_engine.lengths import CLIP_FRAMES, ClipLengths
from omnimotion_motion.captions.wording import describe, mirror_words, reword
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.feature_sets import FeatureSpace
from omnimotion_motion.features import FIRST_COLUMNS, restart_track
from omnimotion_training.config import DataConfig, FinishConfig
from omnimotion_training.data import built_clips, feature_cache, game_goals, pairs, references, spans
from omnimotion_training.data.balance import Balance
from omnimotion_training.data.examples import Example, examples_of
from omnimotion_training.data.text_cache import TextCache

_SMALLEST_SCALE = 0.05
"""Of a block of features. One that the data hardly moves would otherwise have its noise amplified."""
_EARLY_SHARE = 0.5
_EARLIEST_FRAMES = 25
"""Of the clips with a history, so many start up to so early. Their history then shows another action, as it does when
one prompt follows another."""
_TEXT_DROPOUT_WITH_AUDIO = 0.45
_TEXT_DROPOUT_WITH_REFERENCE = 0.2
"""Beyond the usual, so that these conditions learn to tell the action alone."""
_MOST_WORDINGS = 600
_MOST_REWORDINGS = 4
"""Of one measured fact, and of one caption from a source."""
_TEXT_TOKEN_STEP = 32
"""Texts are padded to a multiple of this, since a compiled step is compiled again for each length."""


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
    extra_text_dropout: ndarray
    """(clips,): the chance that its text is hidden, beyond the usual, since another condition tells what it does."""
    rehearsed: int = 0
    """How many further clips, at its end, a model made rather than a data set gave."""


@dataclass
class _Clip:
    example: Example
    values: ndarray
    """(frames, columns)."""
    inputs: dict[str, Any]
    extra_text_dropout: float = 0
    wordings: Sequence[str] = ()
    """What may be said of it, if not its example's caption."""


class Corpus:
    def __init__(
        self,
        datasets: Mapping[str, float],
        split: Split,
        columns: int,
        config: DataConfig,
        texts: TextCache,
        conditions: Mapping[str, ConditionConfig] | None = None,
        lengths: ClipLengths | None = None,
    ) -> None:
        """``datasets`` maps each name to a weight, which multiplies how often its examples are drawn."""
        self._config = config
        self._texts = texts
        self.columns = columns
        self._history_frames = (lengths or ClipLengths()).history_frames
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
        listing = [
            (example.span.timeline.source.take.key, example.span.start, example.span.end, example.text)
            for example in self.examples
        ]
        heard = [
            (pair.source.take.key, pair.kind, pair.frames)
            for pairs_of_kind in self.pairs.values()
            for pair in pairs_of_kind
        ]
        self.fingerprint = hashlib.sha256(repr([*listing, *heard]).encode()).hexdigest()
        built = [example for example in self.examples if example.label]
        self.built = built_clips.BuiltExamples(built) if built else None
        self._captioned = [example for example in self.examples if not example.label]
        self._wordings: dict[str, list[str]] = {}
        if self._captioned:
            self._shares = cache(Balance(self._captioned, texts, config.measured_share).shares)
            self._wordings = self._draw_wordings()
        texts.prepare(self.texts())

    @cached_property
    def _gaits(self) -> ndarray:
        """The running sum of each example's chance of being drawn as a gait."""
        shares = self._shares(CLIP_FRAMES) if self._captioned else 0
        return np.cumsum(references.gaits(self._captioned) * np.sqrt(shares))

    def gives(self, condition: str) -> bool:
        """Whether some of its clips have this condition."""
        return self._config.share_of(condition) > 0 and (condition in self.pairs or not is_audio(condition))

    def _draw_wordings(self) -> dict[str, list[str]]:
        """The ways that each caption and fact, and its mirror image, may be said: more for one that is drawn more."""
        shares: Counter[tuple[str, bool]] = Counter()
        for example, share in zip(self._captioned, self._shares(CLIP_FRAMES).tolist(), strict=True):
            for text in (example.text, mirror_words(example.text)):
                shares[text, example.measured] += share / 2
        budget = self._config.wordings_per_example * len(self._captioned)
        wordings: dict[str, list[str]] = {}
        for (text, measured), share in shares.items():
            random = Random(text)
            count = min(1 + int(share * budget), _MOST_WORDINGS)
            if measured:
                wordings[text] = [describe(text, random) for _ in range(count)]
            else:
                count = min(count, _MOST_REWORDINGS)
                wordings[text] = [text] * count + [reword(text, random) for _ in range(count)]
        return wordings

    def texts(self) -> set[str]:
        """Every wording that training can show."""
        captions = {text for wordings in self._wordings.values() for text in wordings}
        return captions | (self.built.texts() if self.built else set())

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
        config = self._config
        continues = random.random(clips) < config.history_share
        examples = self._drawn_examples(frames, continues, finish, random)
        unrelated = examples[::-1]
        paired = self._paired(clips, random, conditions)
        clip_randoms = random.spawn(clips)

        values = np.zeros((clips, frames, self.columns), np.float32)
        captured = np.zeros((clips, self.columns), bool)
        extra_text_dropout = np.zeros(clips)
        inputs: list[dict[str, Any]] = [{} for _ in examples]
        texts = {}
        for index in range(clips)[own]:
            random = clip_randoms[index]
            label = examples[index].label
            mirrored_share = self.built.mirrored_share(label) if self.built and label else config.mirrored_share
            mirrored = bool(random.random() < (config.mirrored_share if index in paired else mirrored_share))
            has_reference = "reference" in conditions and random.random() < config.reference_share
            if pair := paired.get(index):
                clip = _clip_with_audio(pair, frames, mirrored, has_reference, random)
            else:
                other = unrelated[index] if has_reference else None
                clip = self._captioned_clip(examples[index], other, frames, mirrored, continues[index], random)
            examples[index] = clip.example
            values[index] = clip.values
            captured[index] = clip.example.span.timeline.source.captured[int(mirrored)]
            extra_text_dropout[index] = clip.extra_text_dropout
            inputs[index] = clip.inputs
            wordings = clip.wordings or self._wordings_of(clip.example, mirrored)
            texts[index] = wordings[int(random.integers(len(wordings)))]
        restart_track(values[own])
        for index in texts:
            random = clip_randoms[index]
            inputs[index] |= self._measured_inputs(examples[index], values[index], continues[index], conditions, random)
        return Batch(
            frames=torch.from_numpy(values),
            captured=torch.from_numpy(captured),
            continues=torch.from_numpy(continues),
            text=self._text_condition(texts, clips),
            examples=examples,
            inputs=inputs,
            extra_text_dropout=extra_text_dropout,
        )

    def _drawn_examples(
        self, frames: int, continues: ndarray, finish: FinishConfig | None, random: np.random.Generator
    ) -> list[Example]:
        examples = []
        if self._captioned:
            drawn = random.choice(len(self._captioned), len(continues), p=self._shares(frames, finish))
            examples = [self._captioned[index] for index in drawn]
        if not self.built:
            return examples
        share = self._config.catalogue_share if examples else 1
        return [
            self.built.draw(frames, bool(follows), random, finish) if random.random() < share else examples[index]
            for index, follows in enumerate(continues)
        ]

    def _wordings_of(self, example: Example, mirrored: bool) -> list[str]:
        if self.built and example.label:
            return self.built.wordings(example.label.subject, mirrored)
        return self._wordings[mirror_words(example.text) if mirrored else example.text]

    def _captioned_clip(
        self,
        example: Example,
        unrelated: Example | None,
        frames: int,
        mirrored: bool,
        continues: bool,
        random: np.random.Generator,
    ) -> _Clip:
        """If an ``unrelated`` example is given, the clip has a reference, which now and then comes from that one."""
        inputs = {}
        is_gait = False
        extra_text_dropout = 0.0
        if unrelated:
            is_gait = bool(self._gaits.any()) and random.random() < references.GAIT_SHARE
            if is_gait:
                example = self._captioned[np.searchsorted(self._gaits, random.random() * self._gaits[-1])]
            inputs["reference"], related = references.draw(example, None if is_gait else unrelated, mirrored, random)
            if related and not is_gait:
                extra_text_dropout = _TEXT_DROPOUT_WITH_REFERENCE
        if example.label:
            values = built_clips.cut(example, frames, mirrored, self._history_frames if continues else 0, random)
        else:
            early = int(random.integers(_EARLIEST_FRAMES)) if continues and random.random() < _EARLY_SHARE else 0
            values = spans.cut(example.span, frames, mirrored, early, random)
        return _Clip(example, values, inputs, extra_text_dropout, references.PLAIN_WALKS if is_gait else ())

    def _measured_inputs(
        self, example: Example, clip: ndarray, continues: bool, conditions: Collection[str], random: np.random.Generator
    ) -> dict[str, Any]:
        """The inputs of the conditions that are read off the clip itself."""
        inputs: dict[str, Any] = {}
        if "control" in conditions and random.random() < self._config.control_share:
            seated = bool(self.built and example.label and self.built.is_seated(example.label))
            inputs["control"] = game_goals.draw(clip, self._history_frames if continues else 0, random, seated)
        for name in conditions:
            if (measure := CONDITIONS[name].from_clip) and random.random() < self._config.share_of(name):
                inputs[name] = measure(clip)
        return inputs

    def _text_condition(self, texts: Mapping[int, str], clips: int) -> Condition:
        encoded = dict(zip(texts, self._texts.encode(list(texts.values())), strict=True))
        longest = max(map(len, encoded.values()), default=1)
        tokens = min(math.ceil(longest / _TEXT_TOKEN_STEP) * _TEXT_TOKEN_STEP, self._config.text_tokens)
        return Condition.stack([encoded.get(index) for index in range(clips)], self._texts.width, tokens)

    def _paired(self, clips: int, random: np.random.Generator, conditions: Collection[str]) -> dict[int, pairs.Pair]:
        """Which clips of a batch come from takes with audio, and from which."""
        paired: dict[int, pairs.Pair] = {}
        for kind in sorted(self.pairs.keys() & conditions):
            worth = np.array([pair.weight * pair.frames for pair in self.pairs[kind]])
            count = int(clips * self._config.share_of(kind) + random.random())
            drawn = random.choice(len(worth), min(count, clips - len(paired)), p=worth / worth.sum())
            paired |= {number: self.pairs[kind][index] for number, index in enumerate(drawn, len(paired))}
        return paired


def _clip_with_audio(
    pair: pairs.Pair, frames: int, mirrored: bool, has_reference: bool, random: np.random.Generator
) -> _Clip:
    start, values, audio_rows = pair.cut(frames, mirrored, random)
    clip = _Clip(pair.example(start, random), values, {pair.kind: audio_rows}, _TEXT_DROPOUT_WITH_AUDIO)
    if has_reference:
        clip.inputs["reference"] = references.nearby(pair.source, start, mirrored, random)
    return clip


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
    frames = torch.from_numpy(space.standardised(batch.frames.numpy()))
    captured = captured_columns(batch, space)
    mean = frames.mean((0, 1))
    variance = ((frames - mean).square().mean(1) * captured).sum(0) / captured.sum(0).clamp(min=1)
    scale = torch.ones_like(mean)
    for name in space.layout.widths(len(mean)):
        columns = space.layout.columns[name]
        scale[columns] = variance[columns].mean().sqrt().clamp(min=_SMALLEST_SCALE) / emphasis.get(name, 1)
    return Statistics(mean=mean.tolist(), scale=scale.tolist())
