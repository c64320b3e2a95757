"""Teach a model's fast form, and write it with the model into a new folder."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils import parametrize

from omnimotion_engine import checkpoints
from omnimotion_engine.checkpoints import FastForm
from omnimotion_motion.errors import OmniMotionError
from omnimotion_training import objective
from omnimotion_training.config import TrainConfig
from omnimotion_training.data.corpus import Batch, Corpus
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.distilling import adapters
from omnimotion_training.distilling.teacher import Teacher, fast_sampling
from omnimotion_training.model import Model
from omnimotion_training.optimisation import Learner, Progress
from omnimotion_training.rehearsal import Rehearsal


class Distiller:
    """Prompts, histories and goals come from the model's own clips, and in part from any data sets."""

    def __init__(
        self, config: TrainConfig, model: Path, datasets: dict[str, float], folder: Path, device: torch.device
    ) -> None:
        if (folder / checkpoints.RECORD).exists():
            raise OmniMotionError(f"{folder} already holds a model; choose another folder")
        self._config = config
        self._folder = folder
        self._datasets = datasets
        self._weights = dict(checkpoints.load(model, "denoiser")[1])
        self._checkpoint, full = Model.load(model)
        texts = TextCache(config.text_encoder)
        network = full.config
        self._corpus = None
        if datasets:
            columns = network.compact_columns
            self._corpus = Corpus(datasets, "train", columns, config.data, texts, network.conditions, network)
        torch.manual_seed(config.seed)
        self._student = copy.deepcopy(full)
        adapters.attach(self._student)
        self._learner = Learner(self._student.to(device), config.schedule)
        self._rehearsal = Rehearsal(full.to(device), self._checkpoint, config, texts)
        self._teacher = Teacher(full, config.sampling)

    def run(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> None:
        steps = self._config.schedule.steps
        while self._learner.step < steps:
            loss = self._step()
            on_progress(Progress(self._learner.step, steps, loss, None))
        self._save()

    def _step(self) -> float:
        config = self._config
        random = np.random.default_rng([config.seed, self._learner.step])
        generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        full = self._teacher.model
        problem = objective.draw_problem(self._batch(random), full, full.config.conditions, config.loss, generator)
        with torch.no_grad():
            lessons = self._teacher.lessons(problem.to(full.device).encoded(full))
        with objective.mixed_precision(full.device), parametrize.cached():
            loss = torch.cat([objective.errors(self._student, lesson, config.loss) for lesson in lessons]).mean()
        if not loss.isfinite():
            raise OmniMotionError(f"the loss is not a number at step {self._learner.step}")
        self._learner.learn(loss)
        return loss.item()

    def _batch(self, random: np.random.Generator) -> Batch:
        data = self._config.data
        frames = data.draw_length(random)
        clips = data.frames_per_batch // frames
        if self._corpus:
            rehearsed = max(int(clips * self._config.rehearsal.share), 1)
            batch = self._corpus.draw(clips - rehearsed, frames, random, conditions=self._checkpoint.conditions)
            batch = self._rehearsal.mixed_into(batch, rehearsed, random)
        else:
            batch = self._rehearsal.draw(clips, frames, data.text_tokens, random)
        # Audio always comes with a prompt when a motion is made.
        batch.extra_text_dropout[:] = 0
        return batch

    def _save(self) -> None:
        training = {"steps": self._learner.step, "datasets": self._datasets}
        fast_form = FastForm(sampling=fast_sampling(self._config.sampling).model_dump(), training=training)
        # The weights were given today's names when they were read.
        update = {"fast_form": fast_form, "format_version": checkpoints.FORMAT_VERSION}
        changes = adapters.changes(self._learner.average)
        checkpoints.save(self._folder, self._checkpoint.model_copy(update=update), self._weights, changes)
