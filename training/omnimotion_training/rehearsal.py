"""Keep a model from forgetting while it is fine-tuned, without the data that it first learned from.

The model as it was makes clips for all sorts of prompts. Part of each batch is these, and there the model is asked for
the same answer as it used to give.
"""

import copy
from dataclasses import replace
from random import Random

import numpy as np
import torch

from omnimotion_core.captions.wording import describe, random_fact, reword
from omnimotion_core.clips import CLIP_FRAMES, ClipRequest
from omnimotion_core.stores.checkpoints import Checkpoint
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.denoiser import Denoiser
from omnimotion_denoiser.network import Network
from omnimotion_training import objective
from omnimotion_training.config import TrainConfig
from omnimotion_training.data.corpus import Batch
from omnimotion_training.data.text_cache import TextCache

_LISTED_SHARE = 0.2


class Rehearsal:
    def __init__(
        self, teacher: Network, checkpoint: Checkpoint, config: TrainConfig, texts: TextCache, device: torch.device
    ) -> None:
        self.teacher, self._config = teacher.requires_grad_(False), config
        random, listed = Random(config.seed), config.rehearsal.texts
        prompts = [
            reword(random.choice(listed), random)
            if listed and random.random() < _LISTED_SHARE
            else describe(random_fact(random), random)
            for _ in range(config.rehearsal.clips)
        ]
        self._texts = texts.encode(prompts)
        requests = [ClipRequest(CLIP_FRAMES, (config.seed, number), text) for number, text in enumerate(self._texts)]
        self._clips = torch.from_numpy(
            np.stack(Denoiser(checkpoint, copy.deepcopy(teacher), config.sampling, device).sample(requests))
        )

    def mixed_into(self, batch: Batch, clips: int, random: np.random.Generator) -> Batch:
        """A batch with this many rehearsed clips after its own."""
        chosen = random.integers(len(self._clips), size=clips)
        text = Condition.stack([self._texts[index] for index in chosen], *batch.text.features.shape[:0:-1])
        continues = torch.from_numpy(random.random(clips) < self._config.data.history_share)
        return replace(
            batch,
            frames=torch.cat([batch.frames, self._clips[chosen, : batch.frames.shape[1]]]),
            captured=torch.cat([batch.captured, batch.captured.new_ones(clips, batch.captured.shape[1])]),
            continues=torch.cat([batch.continues, continues]),
            text=Condition(torch.cat([batch.text.features, text.features]), torch.cat([batch.text.given, text.given])),
            rehearsed=clips,
        )

    @torch.no_grad()
    def answered(self, problem: objective.Problem, clips: int) -> objective.Problem:
        """The problem with the teacher's predictions as the answers for its last clips."""
        with objective.fast_numbers(problem.clean.device):
            answers = objective.predict(self.teacher, problem.last(clips))
        return replace(problem, answers=torch.cat([problem.clean[:-clips], answers]))
