"""A trained model, ready to make clips."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy import ndarray
from pydantic import ValidationError

from omnimotion_denoiser import sampler
from omnimotion_denoiser.adapted import AdaptedWeights
from omnimotion_denoiser.config import DenoiserConfig, SamplingConfig
from omnimotion_denoiser.runtime import Runtime
from omnimotion_denoiser.sampler import BatchCondition
from omnimotion_engine import checkpoints
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.conditions import padded
from omnimotion_motion import features, reaching, signals
from omnimotion_motion.errors import first_problem
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import BODY_JOINT_COUNT

_FURTHEST_METRES = 0.4
"""A limb is corrected by no more in one step. Beyond this, the pose would be none that the network knows."""


def read_checkpoint(folder: Path) -> tuple[Checkpoint, DenoiserConfig, Mapping[str, ndarray]]:
    checkpoint, stored = checkpoints.load(folder, "denoiser")
    try:
        config = DenoiserConfig.model_validate(checkpoint.config)
    except ValidationError as error:
        raise checkpoints.damaged(folder, f"config.{first_problem(error)}") from error
    if (config.network.columns, config.network.features) != (len(checkpoint.statistics.mean), checkpoint.features):
        raise checkpoints.damaged(folder, "its parts and its feature layout disagree")
    if unknown := {*checkpoint.conditions} - {*config.network.conditions}:
        raise checkpoints.damaged(folder, f"its config lacks the condition {min(unknown)}")
    return checkpoint, config, stored


def read_fastest(folder: Path) -> tuple[Checkpoint, DenoiserConfig, Mapping[str, ndarray]]:
    """With the sampling and the weights of its fast form, if it has one."""
    checkpoint, config, stored = read_checkpoint(folder)
    if not checkpoint.fast_form:
        return checkpoint, config, stored
    try:
        sampling = SamplingConfig.model_validate(checkpoint.fast_form.sampling)
    except ValidationError as error:
        raise checkpoints.damaged(folder, f"fast_form.sampling.{first_problem(error)}") from error
    weights = AdaptedWeights(stored, checkpoints.load_changes(folder, checkpoint.fast_form), folder)
    return checkpoint, DenoiserConfig(network=config.network, sampling=sampling), weights


class Denoiser:
    def __init__(self, checkpoint: Checkpoint, config: DenoiserConfig, runtime: Runtime) -> None:
        self.checkpoint = checkpoint
        self.config = config
        self.runtime = runtime
        self._space = checkpoint.space

    def divided(self) -> list["Denoiser"]:
        return [Denoiser(self.checkpoint, self.config, runtime) for runtime in self.runtime.divided()]

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) features. Clips of one length are made together."""
        by_length: dict[int, list[int]] = {}
        for index, request in enumerate(requests):
            by_length.setdefault(self.config.network.whole_tokens(request.frames), []).append(index)
        clips: dict[int, ndarray] = {}
        for frames, indices in by_length.items():
            for first in range(0, len(indices), self.runtime.batch_clips):
                batch = indices[first : first + self.runtime.batch_clips]
                clips.update(zip(batch, self._batch([requests[index] for index in batch], frames), strict=True))
        return [clips[index][: request.frames] for index, request in enumerate(requests)]

    def _batch(self, requests: list[ClipRequest], frames: int) -> list[ndarray]:
        network = self.config.network
        # Component by component, so that a seed keeps its meaning in a model that has gained a part.
        shape = (sum(network.parts.values()), frames // network.frames_per_token)
        noise = [np.random.default_rng(request.seed).standard_normal(shape, np.float32).T for request in requests]
        new_prompt = np.array([request.history is not None and request.new_prompt for request in requests])
        has_goals = any(request.goals and request.goals.binding for request in requests)
        corrections = partial(self._corrections, requests) if has_goals else None
        conditions = self._conditions(requests, frames)
        clips = sampler.sample(self.runtime, self.config, np.stack(noise), conditions, new_prompt, corrections)
        return [self._features(clip, request) for clip, request in zip(clips, requests, strict=True)]

    def _conditions(self, requests: list[ClipRequest], frames: int) -> dict[str, BatchCondition]:
        """Every one of the network's. One that a clip lacks has no row given."""
        network = self.config.network
        by_clip = [
            {"text": request.text, "history": self._history(request), **request.conditions} for request in requests
        ]
        conditions = {}
        for name, condition in network.conditions.items():
            length = network.history_frames if name == "history" else frames if condition.aligned else None
            rows, given = padded([clip.get(name) for clip in by_clip], condition.width, length)
            if condition.aligned and not (condition.drives_jaw or given.any()):
                # With no rows, its projection's weights need not even be read.
                rows, given = rows[:, :0], given[:, :0]
            guidable = name == "reference" or not self.config.sampling.distilled
            guided = np.array([guidable and name in request.guided for request in requests])
            conditions[name] = BatchCondition(rows, given, guided)
        return conditions

    def _history(self, request: ClipRequest) -> ndarray | None:
        if request.history is None:
            return None
        restarted = request.history.copy()
        features.restart_track(restarted)
        return self._space.standardised(restarted)[:, : self.config.network.conditions["history"].width]

    def _features(self, predicted: ndarray, request: ClipRequest) -> ndarray:
        """A clip as the network gives it, as features that fade in from its history."""
        clip = self._space.compact(predicted)
        if self.config.sampling.anchored_heading:
            features.anchor_heading(clip)
        if self.config.sampling.anchored_track and "control" in request.conditions:
            features.anchor_track(clip)
        if request.history is not None:
            shared = clip[: len(request.history)]
            shared += (1 - signals.fade_in(len(shared))) * (request.history[:, : clip.shape[1]] - shared)
        return clip

    def _corrections(self, requests: list[ClipRequest], clean: ndarray) -> ndarray:
        """What would have to be added to each predicted clip for it to meet its goals."""
        corrections = np.zeros(clean.shape, np.float32)
        for index, (predicted, request) in enumerate(zip(clean, requests, strict=True)):
            if request.goals and request.goals.binding:
                corrections[index, : request.goals.frames] = self._correction(predicted, request, request.goals)
        return corrections

    def _correction(self, predicted: ndarray, request: ClipRequest, goals: Goals) -> ndarray:
        body_features = self._features(predicted, request)[: goals.frames, features.PART_COLUMNS["body"]]
        motion = features.decode(body_features)
        settled_frames = 1 if request.history is None else len(request.history)
        met = reaching.with_course_corrected(motion, goals, settled_frames)
        met = reaching.with_kept(met, goals, BODY_JOINT_COUNT)
        met = reaching.reached(met, goals, 1, _FURTHEST_METRES)
        before = self._space.standardised(features.encode(motion, body_only=True))
        after = self._space.standardised(features.encode(met, body_only=True))
        return after - before
