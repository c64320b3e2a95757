"""Each step's problem. It depends on the seed and the step's number alone, so other processes can draw it ahead."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from omnimotion_motion.hardware import usable_cores
from omnimotion_training import curriculum, objective
from omnimotion_training.config import LossConfig
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.model import Model
from omnimotion_training.objective import Problem
from omnimotion_training.processes import Processes
from omnimotion_training.rehearsal import Rehearsal
from omnimotion_training.run_state import RunRecord

_TRAINING = 1
_VALIDATION = 2
"""Each purpose has a stream of random numbers of its own."""
_MOST_WORKERS = 14
_Drawn = tuple[Problem, int]
"""On the CPU, with the number of its clips that are rehearsed."""


class _BySteps(Dataset[_Drawn]):
    def __init__(self, draw: Callable[[int], _Drawn]) -> None:
        self._draw = draw

    def __getitem__(self, step: int) -> _Drawn:
        return self._draw(step)


class Problems:
    def __init__(
        self, record: RunRecord, model: Model, texts: TextCache, rehearsal: Rehearsal | None, processes: Processes
    ) -> None:
        self._record = record
        self._model = model
        self._texts = texts
        self._rehearsal = rehearsal
        self._processes = processes

    def for_training(self, corpus: Corpus, first_step: int) -> Iterator[Problem]:
        """Those of the run's remaining steps."""
        draw = partial(self._for_step, corpus)
        steps = range(first_step, self._record.config.schedule.steps)
        for problem, rehearsed in self._ahead(draw, steps) if self._workers else map(draw, steps):
            problem = problem.to(self._model.device)
            yield self._rehearsal.answered(problem, rehearsed) if self._rehearsal and rehearsed else problem

    def for_validation(self, corpus: Corpus, loss: LossConfig, step: int, number: int) -> Problem:
        return self._drawn(corpus, loss, _VALIDATION, step, number)[0].to(self._model.device)

    @property
    def _workers(self) -> int:
        """They are forked, so that they share the corpus."""
        if sys.platform != "linux":
            return 0
        if (chosen := self._record.config.run.workers) is not None:
            return chosen
        spare_cores = max(usable_cores() // self._processes.count - 1, 0)
        return 0 if self._model.device.type == "cpu" else min(spare_cores, _MOST_WORKERS)

    def _ahead(self, draw: Callable[[int], _Drawn], steps: range) -> DataLoader[_Drawn]:
        return DataLoader(
            _BySteps(draw),
            batch_size=None,
            sampler=steps,
            num_workers=self._workers,
            pin_memory=self._model.device.type == "cuda",
            collate_fn=lambda drawn: drawn,
            worker_init_fn=lambda worker: self._texts.connect(),
            multiprocessing_context="fork",
        )

    def _for_step(self, corpus: Corpus, step: int) -> _Drawn:
        # A run that goes on from a model must not repeat the batches that the model has seen.
        number = self._record.earlier_steps + step
        return self._drawn(corpus, self._record.config.loss, _TRAINING, step, number)

    def _drawn(self, corpus: Corpus, loss: LossConfig, purpose: int, step: int, number: int) -> _Drawn:
        config = self._record.config
        period = curriculum.at(self._record.periods, step)
        random = np.random.default_rng([config.seed, purpose, number])
        frames = config.data.draw_length(random)
        clips = min(period.frames_per_batch or 2**62, config.data.frames_per_batch) // frames
        rehearsal = self._rehearsal if purpose == _TRAINING else None
        rehearsed = min(max(int(clips * config.rehearsal.share), 1), clips - 1) if rehearsal else 0
        finishing = purpose == _TRAINING and step >= (1 - config.finish.share) * config.schedule.steps
        own = self._processes.share(clips) if purpose == _TRAINING else slice(None)
        finish = config.finish if finishing else None
        batch = corpus.draw(clips - rehearsed, frames, random, finish, period.conditions, own)
        batch = rehearsal.mixed_into(batch, rehearsed, random) if rehearsal and rehearsed else batch
        generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        # With the last stage's conditions, present or not, a step is compiled once for the whole run.
        conditions = self._record.trained_for(self._record.periods[-1] if config.run.compile else period)
        return objective.draw_problem(batch, self._model, conditions, loss, generator), rehearsed
