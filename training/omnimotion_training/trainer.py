"""Train a denoiser."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from omnimotion_core import files
from omnimotion_core.clips import CLIP_FRAMES
from omnimotion_core.errors import OmniMotionError
from omnimotion_core.motion.features import layout
from omnimotion_core.rendering import strip
from omnimotion_core.stores import checkpoints
from omnimotion_core.stores.checkpoints import Checkpoint
from omnimotion_denoiser import weights
from omnimotion_denoiser.config import DenoiserConfig
from omnimotion_denoiser.denoiser import Denoiser
from omnimotion_denoiser.network import Network
from omnimotion_gateway.pipeline import Pipeline
from omnimotion_gateway.plan import Plan, Segment
from omnimotion_training import objective, run_state
from omnimotion_training.beginning import begin
from omnimotion_training.config import LossConfig, TrainConfig
from omnimotion_training.data.corpus import Corpus
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.optimisation import Learner, Progress
from omnimotion_training.rehearsal import Rehearsal
from omnimotion_training.run_state import RunRecord

_TRAINING, _VALIDATION = 1, 2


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
    ) -> None:
        self._config, self._folder, self._device = config, folder, device
        saved = self._saved_state(datasets, resume)
        self._texts = TextCache(config.text_encoder)
        self._corpus = Corpus(datasets, "train", config.network.columns, config.data, self._texts)
        self._validation = Corpus.for_validation(datasets, config.network.columns, config.data, self._texts)
        if saved is None:
            network, statistics, history = begin(config, self._corpus, model)
            self._record = RunRecord(
                config=config,
                datasets=datasets,
                fingerprint=self._corpus.fingerprint,
                statistics=statistics,
                started_from=history,
            )
        elif saved[0].fingerprint != self._corpus.fingerprint:
            raise OmniMotionError(f"cannot resume: the data sets have changed since; train --from {folder} instead")
        else:
            network, self._record = Network(config.network), saved[0].model_copy(update={"config": config})
        self._network = network.to(device)
        self._learner = Learner(network, config.schedule)
        teacher = copy.deepcopy(network) if config.rehearsal.share else None
        if saved is not None:
            self._learner.restore(saved[1])
            if teacher:
                teacher.load_state_dict({name: saved[1][f"teacher/{name}"] for name in teacher.state_dict()})
        self._rehearsal = teacher and Rehearsal(teacher, self._checkpoint(), config, self._texts, device)
        self._errors = torch.compile(objective.errors, dynamic=False) if config.run.compile else objective.errors

    def _saved_state(self, datasets: dict[str, float], resume: bool) -> tuple[RunRecord, dict[str, Tensor]] | None:
        resumable = (self._folder / run_state.FILE).exists()
        if resumable and resume:
            saved = run_state.load(self._folder)
            run_state.check_same_run(saved[0], self._config, datasets)
            return saved
        if resumable or (self._folder / checkpoints.RECORD).exists():
            advice = "pass --resume to go on with it, or choose" if resumable else "choose"
            raise OmniMotionError(f"{self._folder} already holds a model; {advice} another folder")
        return None

    def run(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> None:
        config, learner = self._config, self._learner
        files.make_folder(self._folder)
        files.remove_scratch(self._folder)
        with SummaryWriter(self._folder / "tensorboard", purge_step=learner.step + 1, flush_secs=20) as board:
            while learner.step < config.schedule.steps:
                problem = self._problem(self._corpus, config.loss, _TRAINING, learner.step)
                with objective.fast_numbers(self._device):
                    loss = self._errors(self._network, problem, config.loss).mean()
                if not loss.isfinite():
                    raise OmniMotionError(f"the loss is not a number at step {learner.step}; lower the learning rates")
                board.add_scalar("schedule/pace", learner.pace, learner.step + 1)
                learner.learn(loss)
                board.add_scalar("loss/training", loss.item(), learner.step)
                last = learner.step == config.schedule.steps
                if last or learner.step % config.run.validate_every == 0:
                    self._validate(board)
                if not last and learner.step % config.run.save_every == 0:
                    self._save()
                latest = next(reversed(self._record.validation_losses.values()), None)
                on_progress(Progress(learner.step, config.schedule.steps, loss.item(), latest))
        self._save()

    def _problem(self, corpus: Corpus, loss: LossConfig, purpose: int, number: int) -> objective.Problem:
        config = self._config
        random = np.random.default_rng([config.seed, purpose, number])
        shares = np.array(list(config.data.lengths.values()))
        frames = int(random.choice(list(config.data.lengths), p=shares / shares.sum()))
        clips, rehearsal = config.data.frames_per_batch // frames, self._rehearsal if purpose == _TRAINING else None
        rehearsed = max(int(clips * config.rehearsal.share), 1) if rehearsal else 0
        finishing = purpose == _TRAINING and number >= (1 - config.finish.share) * config.schedule.steps
        batch = corpus.draw(clips - rehearsed, frames, random, config.finish if finishing else None)
        batch = rehearsal.mixed_into(batch, rehearsed, random) if rehearsal else batch
        generator = torch.Generator().manual_seed(int(random.integers(2**63)))
        problem = objective.pose(batch, self._record.statistics, config.network, loss, generator, self._device)
        return rehearsal.answered(problem, rehearsed) if rehearsal else problem

    def _validate(self, board: SummaryWriter) -> None:
        config, step, average = self._config, self._learner.step, self._learner.average
        assert isinstance(average, Network)
        if self._validation:
            plain = config.loss.model_copy(update={"text_noise": 0, "text_dropout": 0})
            problems = (
                self._problem(self._validation, plain, _VALIDATION, n) for n in range(config.run.validation_batches)
            )
            with torch.no_grad(), objective.fast_numbers(self._device):
                loss = float(np.mean([objective.errors(average, problem, plain).mean().item() for problem in problems]))
            self._record.validation_losses[step] = round(loss, 4)
            board.add_scalar("loss/validation", loss, step)
        denoiser = Denoiser(self._checkpoint(), copy.deepcopy(average), config.sampling, self._device)
        plans = [Plan((Segment(text, CLIP_FRAMES),), config.seed) for text in config.run.preview_texts]
        for text, motion in zip(config.run.preview_texts, Pipeline(self._texts, denoiser).run(plans), strict=True):
            board.add_image(f"samples/{text}", np.asarray(strip.draw(motion, height=160)), step, dataformats="HWC")

    def _checkpoint(self) -> Checkpoint:
        config, record = self._config, self._record
        return Checkpoint(
            kind="denoiser",
            text_encoder=config.text_encoder,
            feature_layout=layout(config.network.columns),
            config=DenoiserConfig(network=config.network, sampling=config.sampling).model_dump(),
            training={
                "steps": self._learner.step,
                "recipe": config.model_dump(include={"seed", "data", "loss", "schedule", "finish", "rehearsal"}),
                **record.model_dump(include={"datasets", "validation_losses", "started_from"}),
            },
            statistics=record.statistics,
        )

    def _save(self) -> None:
        teacher = self._rehearsal.teacher.state_dict(prefix="teacher/") if self._rehearsal else {}
        run_state.save(self._folder, self._record, self._learner.state() | teacher)
        checkpoints.save(self._folder, self._checkpoint(), weights.stored(self._learner.average))
