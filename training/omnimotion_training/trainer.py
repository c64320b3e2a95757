"""Train a denoiser."""

import copy
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from omnimotion_backend.stores import weights
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Split
from omnimotion_characters.rendering import strip
from omnimotion_denoiser.config import DenoiserConfig
from omnimotion_denoiser.torch_runtime import torch_denoiser
from omnimotion_encoders.learned import Encoders
from omnimotion_engine import checkpoints
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.vocabulary import Vocabulary
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError
from omnimotion_training import curriculum, known_actions, objective, run_state
from omnimotion_training.beginning import begin
from omnimotion_training.config import TrainConfig, for_text_width
from omnimotion_training.data.corpus import Corpus, NoExamplesError
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.model import Model, build_model
from omnimotion_training.optimisation import Learner, Progress
from omnimotion_training.problems import Problems
from omnimotion_training.processes import Processes
from omnimotion_training.rehearsal import Rehearsal
from omnimotion_training.run_state import RunRecord

_MOST_COMPILED_SHAPES = 64


class Trainer:
    """Every random choice of a step comes from the seed and the step's number, so a resumed run repeats it."""

    def __init__(
        self,
        config: TrainConfig,
        datasets: dict[str, float],
        folder: Path,
        device: torch.device,
        *,
        model: Path | None = None,
        resume: bool = False,
        processes: Processes | None = None,
    ) -> None:
        self._folder = folder
        self._device = device
        self._processes = processes or Processes()
        saved = self._saved_state(resume)
        with self._processes.leader_first():
            self._texts = TextCache(config.text_encoder)
            self._validation = None
            config = for_text_width(config, self._texts.width)
            self._config = config = run_state.resumed_config(saved[0], config, datasets) if saved else config
            self._corpus = self._corpus_of(datasets, "train")
            if self._corpus.built and (unknown := {*config.finish.favoured} - {*self._corpus.built.catalogue.actions}):
                raise OmniMotionError(f"finish.favoured names {min(unknown)!r}, which is not in the catalogue")
            with suppress(NoExamplesError):
                self._validation = self._corpus_of(datasets, "val")
        if saved is None:
            self._model, self._record = self._begun(datasets, model)
        elif saved[0].fingerprint not in (None, self._corpus.fingerprint):
            raise OmniMotionError(f"cannot resume: the data sets have changed since; train --from {folder} instead")
        else:
            self._record = saved[0].model_copy(update={"config": config, "fingerprint": self._corpus.fingerprint})
            self._model = build_model(config.network, self._record.statistics.space(config.network.features))
        starts = [period.start for period in self._record.periods]
        self._learner = Learner(self._model.to(device), config.schedule, starts, self._processes)
        teacher = copy.deepcopy(self._model) if config.rehearsal.share else None
        if saved is not None:
            self._learner.restore(saved[1])
            if teacher:
                teacher.load_state_dict({name: saved[1][f"teacher/{name}"] for name in teacher.state_dict()})
        inherited = {"conditions": self._record.known, "vocabulary": self._record.inherited_vocabulary}
        known = self._checkpoint().model_copy(update=inherited)
        self._rehearsal = Rehearsal(teacher, known, config, self._texts) if teacher else None
        self._problems = Problems(self._record, self._model, self._texts, self._rehearsal, self._processes)
        self._errors = objective.errors
        if config.run.compile:
            self._errors = torch.compile(objective.errors, dynamic=False)
            torch.compiler.config.recompile_limit = _MOST_COMPILED_SHAPES

    def _saved_state(self, resume: bool) -> tuple[RunRecord, dict[str, Tensor]] | None:
        resumable = (self._folder / run_state.FILE).exists()
        if resumable and resume:
            return run_state.load(self._folder)
        if resumable or (self._folder / checkpoints.RECORD).exists():
            advice = "pass --resume to go on with it, or choose" if resumable else "choose"
            raise OmniMotionError(f"{self._folder} already holds a model; {advice} another folder")
        return None

    def _corpus_of(self, datasets: dict[str, float], split: Split) -> Corpus:
        network = self._config.network
        return Corpus(
            datasets, split, network.compact_columns, self._config.data, self._texts, network.conditions, network
        )

    def _begun(self, datasets: dict[str, float], folder: Path | None) -> tuple[Model, RunRecord]:
        config = self._config
        model, statistics, origin = begin(config, self._corpus, self._texts, folder, self._device)
        self._processes.follow_leader(model)
        known = origin.conditions if origin else []
        available = [
            name
            for name in config.network.conditions
            if self._corpus.gives(name) or name in curriculum.FIRST_CONDITIONS
        ]
        return model, RunRecord(
            config=config,
            datasets=datasets,
            fingerprint=self._corpus.fingerprint,
            statistics=statistics,
            started_from=origin.training if origin else None,
            known=known,
            inherited_vocabulary=origin.vocabulary if origin else None,
            periods=curriculum.lay_out(config, known, available),
        )

    def run(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> None:
        config = self._config
        learner = self._learner
        leads = self._processes.leads
        if leads:
            files.make_folder(self._folder)
            files.remove_scratch(self._folder)
        logs = self._folder / "tensorboard"
        with SummaryWriter(logs, purge_step=learner.step + 1, flush_secs=20) if leads else nullcontext() as board:
            for problem in self._problems.for_training(self._corpus, learner.step):
                rate_factor = learner.rate_factor
                loss = self._step(problem)
                last = learner.step == config.schedule.steps
                if board:
                    board.add_scalar("schedule/rate_factor", rate_factor, learner.step)
                    board.add_scalar("loss/training", loss, learner.step)
                    if last or learner.step % config.run.validate_every == 0:
                        self._validate(board)
                if not last and learner.step % config.run.save_every == 0:
                    self._save()
                if leads:
                    latest = next(reversed(self._record.validation_losses.values()), None)
                    on_progress(Progress(learner.step, config.schedule.steps, loss, latest))
        self._save()

    def _step(self, problem: objective.Problem) -> float:
        config = self._config
        step = self._learner.step
        clips = len(problem.clean)
        if clips < self._processes.count:
            raise OmniMotionError(f"a batch of {clips} clips cannot be shared among {self._processes.count} processes")
        own = problem[self._processes.share(clips)].encoded(self._model)
        with objective.mixed_precision(self._device):
            own = objective.with_own_histories(self._model, own)
            loss = self._errors(self._model, own, config.loss).sum() / clips
        if not (whole := self._processes.summed(loss.detach().clone())).isfinite():
            raise OmniMotionError(f"the loss is not a number at step {step}; lower the learning rates")
        self._learner.learn(loss)
        return whole.item()

    def _validate(self, board: SummaryWriter) -> None:
        config = self._config
        step = self._learner.step
        average = self._learner.average
        assert isinstance(average, Model)
        if self._validation:
            unperturbed = config.loss.model_copy(update={"text_noise": 0, "text_dropout": 0})
            losses = []
            for number in range(config.run.validation_batches):
                with torch.no_grad():
                    problem = self._problems.for_validation(self._validation, unperturbed, step, number)
                    problem = problem.encoded(average)
                    with objective.mixed_precision(self._device):
                        losses.append(objective.errors(average, problem, unperturbed).mean().item())
            self._record.validation_losses[step] = round(float(np.mean(losses)), 4)
            board.add_scalar("loss/validation", np.mean(losses), step)
        model = copy.deepcopy(average)
        denoiser = torch_denoiser(self._checkpoint(), model, config.sampling, self._device)
        pipeline = Pipeline(self._texts, Encoders(model.encoders), denoiser)
        plans = [Plan((Segment(text, config.network.clip_frames),), config.seed) for text in config.run.preview_texts]
        for text, motion in zip(config.run.preview_texts, pipeline.run(plans), strict=True):
            board.add_image(f"samples/{text}", np.asarray(strip.draw(motion, height=160)), step, dataformats="HWC")

    def _checkpoint(self) -> Checkpoint:
        config = self._config
        record = self._record
        steps = self._learner.step
        return Checkpoint(
            kind="denoiser",
            text_encoder=config.text_encoder,
            conditions=record.trained_for(curriculum.at(record.periods, max(steps - 1, 0))),
            features=config.network.features,
            feature_layout=self._model.space.layout.widths(config.network.columns),
            config=DenoiserConfig(network=config.network, sampling=config.sampling).model_dump(),
            training={
                "steps": steps,
                "terms": {name: Dataset(name).terms() for name in record.datasets},
                "recipe": config.model_dump(include={"seed", "data", "loss", "schedule", "finish", "rehearsal"}),
                **record.model_dump(include={"datasets", "periods", "validation_losses", "started_from"}),
            },
            statistics=record.statistics,
        )

    @cached_property
    def _vocabulary(self) -> Vocabulary | None:
        record = self._record
        fine_tunes = bool(record.started_from) and not self._model.classifier
        return known_actions.vocabulary(self._corpus, self._texts, record.inherited_vocabulary, fine_tunes)

    def _save(self) -> None:
        state = self._learner.state()
        if self._rehearsal:
            state |= self._rehearsal.teacher.state_dict(prefix="teacher/")
        if self._processes.leads:
            run_state.save(self._folder, self._record, state)
            checkpoint = self._checkpoint().model_copy(update={"vocabulary": self._vocabulary})
            checkpoints.save(self._folder, checkpoint, weights.stored(self._learner.average))
