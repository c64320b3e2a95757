"""Keep a model from forgetting while it is fine-tuned, without the data that it first learned from.

The model as it was makes clips for all sorts of prompts. Part of each batch is these, and there the model is asked for
the same answer as it used to give.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import torch
from numpy import ndarray

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.torch_runtime import torch_denoiser
from omnimotion_encoders.learned import Encoders
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.planning import AUDIO_PROMPTS
from omnimotion_engine.vocabulary import Vocabulary
from omnimotion_motion import audio
from omnimotion_motion.captions.wording import describe, random_fact, reword
from omnimotion_motion.timing import FPS
from omnimotion_training import objective
from omnimotion_training.config import TrainConfig
from omnimotion_training.data import game_goals, synthetic_audio
from omnimotion_training.data.corpus import Batch
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.model import Model

_KNOWN_ACTION_SHARE = 0.75
"""Of the prompts of a model that lists its actions."""
_LISTED_SHARE = 0.2
"""Of the other prompts, so many come from the recipe's list, and the rest describe a random measured fact."""
_AUDIO_SHARE = 0.08
"""For each kind of audio, so many more clips are made to synthetic sound."""
_TEXT_DROPOUT_WITH_AUDIO = 0.4


class Rehearsal:
    def __init__(self, teacher: Model, checkpoint: Checkpoint, config: TrainConfig, texts: TextCache) -> None:
        """``checkpoint`` names the conditions that the teacher knows."""
        self.teacher = teacher.requires_grad_(False)
        self._config = config
        self._known = checkpoint.conditions
        random = Random(config.seed)
        prompts = [
            _prompt(config.rehearsal.texts, checkpoint.vocabulary, random) for _ in range(config.rehearsal.clips)
        ]
        encoders = Encoders(copy.deepcopy(teacher.encoders))
        clips_per_kind = round(_AUDIO_SHARE * len(prompts))
        kinds = [kind for kind in AUDIO_PROMPTS if kind in self._known for _ in range(clips_per_kind)]
        self._audio = [
            {kind: _synthetic(kind, config.network.longest_frames, number, encoders)}
            for number, kind in enumerate(kinds)
        ]
        self._audio += [{} for _ in prompts]
        self._texts = texts.encode([*(AUDIO_PROMPTS[kind] for kind in kinds), *prompts])
        requests = [
            ClipRequest(
                config.network.longest_frames,
                (config.seed, number),
                text,
                conditions={
                    kind: encoders.encode(kind, rows) if kind == "speech" else rows for kind, rows in heard.items()
                },
            )
            for number, (text, heard) in enumerate(zip(self._texts, self._audio, strict=True))
        ]
        denoiser = torch_denoiser(checkpoint, copy.deepcopy(teacher), config.sampling, teacher.device)
        self._clips = torch.from_numpy(np.stack(denoiser.sample(requests)))

    def draw(self, clips: int, frames: int, text_tokens: int, random: np.random.Generator) -> Batch:
        chosen = random.integers(len(self._clips), size=clips)
        continues = torch.from_numpy(random.random(clips) < self._config.data.history_share)
        inputs = [
            self._inputs(index, frames, bool(follows), random) for index, follows in zip(chosen, continues, strict=True)
        ]
        return Batch(
            frames=self._clips[chosen, :frames],
            captured=torch.ones(clips, self._clips.shape[2], dtype=torch.bool),
            continues=continues,
            text=Condition.stack([self._texts[index] for index in chosen], self._texts[0].shape[1], text_tokens),
            examples=[],
            inputs=inputs,
            extra_text_dropout=np.array([_TEXT_DROPOUT_WITH_AUDIO * bool(self._audio[index]) for index in chosen]),
            rehearsed=clips,
        )

    def mixed_into(self, batch: Batch, clips: int, random: np.random.Generator) -> Batch:
        """A batch with this many rehearsed clips after its own."""
        own = self.draw(clips, batch.frames.shape[1], batch.text.features.shape[1], random)
        features = torch.cat([batch.text.features, own.text.features])
        return replace(
            batch,
            frames=torch.cat([batch.frames, own.frames]),
            captured=torch.cat([batch.captured, own.captured]),
            continues=torch.cat([batch.continues, own.continues]),
            text=Condition(features, torch.cat([batch.text.given, own.text.given])),
            inputs=batch.inputs + own.inputs,
            extra_text_dropout=np.append(batch.extra_text_dropout, own.extra_text_dropout),
            rehearsed=clips,
        )

    def _inputs(self, index: int, frames: int, continues: bool, random: np.random.Generator) -> dict[str, Any]:
        data = self._config.data
        clip = self._clips[index].numpy()
        inputs: dict[str, Any] = {kind: rows[:frames] for kind, rows in self._audio[index].items()}
        if "reference" in self._known and random.random() < data.reference_share / 2:
            inputs["reference"] = clip[random.integers(len(clip) // 2) :]
        if "control" in self._known and random.random() < data.control_share / 2:
            inputs["control"] = game_goals.draw(clip[:frames], self._config.network.history_frames * continues, random)
        return inputs

    @torch.no_grad()
    def answered(self, problem: objective.Problem, clips: int) -> objective.Problem:
        """The problem with the teacher's predictions as the answers for its last clips."""
        asked = problem[-clips:].encoded(self.teacher)
        with objective.mixed_precision(problem.clean.device):
            answers = objective.predict(self.teacher, asked)
        return replace(problem, answers=torch.cat([problem.clean[:-clips], answers]))


def _prompt(listed: Sequence[str], vocabulary: Vocabulary | None, random: Random) -> str:
    if vocabulary and random.random() < _KNOWN_ACTION_SHARE:
        return reword(random.choice(random.choice(vocabulary.actions).prompts), random)
    if listed and random.random() < _LISTED_SHARE:
        return reword(random.choice(listed), random)
    return describe(random_fact(random), random)


def _synthetic(kind: str, frames: int, seed: int, encoders: Encoders) -> ndarray:
    """A clip's audio, as a batch holds it."""
    random = np.random.default_rng(seed)
    size = audio.MUSIC_SAMPLES if kind == "music" else audio.SPEECH_SAMPLES
    if kind == "speech":
        return audio.levelled(synthetic_audio.babble(frames * size, size * FPS, random).reshape(-1, size))
    beats = (np.arange(max(16, frames // 10)) - random.random()) * 60 / random.uniform(80, 140)
    drums = synthetic_audio.drums(beats, frames * size, size * FPS, random)
    return encoders.encode("music", audio.levelled(drums.reshape(-1, size)))
