"""A trained model, ready to make clips."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from pydantic import ValidationError
from torch import Tensor

from omnimotion_backend.stores import weights
from omnimotion_denoiser import kernels, sampler
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import DenoiserConfig, NetworkConfig, SamplingConfig
from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_denoiser.network import Network, build_network
from omnimotion_engine import checkpoints
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest
from omnimotion_motion import features, reaching, signals
from omnimotion_motion.errors import first_problem
from omnimotion_motion.skeleton import BODY_JOINT_COUNT

_FURTHEST_METRES = 0.4
_BATCH = 32


def read_checkpoint(folder: Path) -> tuple[Checkpoint, DenoiserConfig, dict[str, ndarray]]:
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


def load_network(folder: Path, config: NetworkConfig, stored: dict[str, ndarray]) -> Network:
    network = build_network(config)
    weights.restore(
        network, {name: array for name, array in stored.items() if not name.startswith(weights.ENCODERS)}, folder
    )
    return network


class Denoiser:
    def __init__(
        self,
        checkpoint: Checkpoint,
        network: Network,
        sampling: SamplingConfig,
        device: torch.device,
        dtype: torch.dtype | None = None,
        packed: bool = True,
    ) -> None:
        """Takes the network over, and changes its device, its number type and its layers."""
        self.checkpoint = checkpoint
        self.sampling = sampling
        self._device = device
        self._dtype = dtype or fastest_dtype(device)
        self._network = network.eval().requires_grad_(False).to(device)
        # The parts' bases and outputs stay float32: bfloat16's eight bits would show as trembling.
        for name, module in network.named_children():
            if name not in ("parts", "encoders"):
                module.to(self._dtype)
        if packed:
            kernels.pack(network, ("blocks", "parts", "level_embedding", "modulation"))
        self._transform = kernels.Replayed(network.transform, device) if device.type == "cuda" else network.transform
        self._space = checkpoint.space

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Denoiser":
        checkpoint, config, stored = read_checkpoint(folder)
        return cls(checkpoint, load_network(folder, config.network, stored), config.sampling, device)

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) features. Clips of one length are made together."""
        by_length: dict[int, list[int]] = {}
        for index, request in enumerate(requests):
            by_length.setdefault(self._network.config.whole_tokens(request.frames), []).append(index)
        clips: dict[int, ndarray] = {}
        for frames, indices in by_length.items():
            for first in range(0, len(indices), _BATCH):
                batch = indices[first : first + _BATCH]
                clips.update(zip(batch, self._batch([requests[index] for index in batch], frames), strict=True))
        return [clips[index][: request.frames] for index, request in enumerate(requests)]

    def _batch(self, requests: list[ClipRequest], frames: int) -> list[ndarray]:
        config = self._network.config
        # Component by component, so that a seed keeps its meaning in a model that has gained a part.
        shape = (sum(config.parts.values()), frames // config.frames_per_token)
        noise = np.stack(
            [np.random.default_rng(request.seed).standard_normal(shape, np.float32).T for request in requests]
        )
        rows = [{"text": request.text, "history": self._history(request), **request.conditions} for request in requests]
        conditions = {}
        guided = {}
        for name, condition in config.conditions.items():
            if name == "text" or any(given.get(name) is not None for given in rows):
                length = frames if condition.aligned and name != "history" else None
                stacked = Condition.stack([given.get(name) for given in rows], condition.width, length)
                conditions[name] = stacked.to(self._device, self._dtype)
                guided[name] = torch.tensor([name in request.guided for request in requests], device=self._device)
        steering = (
            partial(self._corrections, requests)
            if any(request.goals and request.goals.binding for request in requests)
            else None
        )
        noisy = torch.from_numpy(noise).to(self._device)
        new_prompt = torch.tensor(
            [request.history is not None and request.new_prompt for request in requests], device=self._device
        )
        clips = sampler.sample(
            self._network, self._transform, noisy, conditions, guided, self.sampling, new_prompt, steering
        )
        return [self._features(clip, request) for clip, request in zip(clips.cpu().numpy(), requests, strict=True)]

    def _history(self, request: ClipRequest) -> ndarray | None:
        if request.history is None:
            return None
        restarted = request.history.copy()
        features.restart_track(restarted)
        return self._space.standardised(restarted)[:, : self._network.config.conditions["history"].width]

    def _features(self, seen: ndarray, request: ClipRequest) -> ndarray:
        """A clip as the network gives it, as features that fade in from its history."""
        clip = self._space.compact(seen)
        if request.history is not None:
            shared = clip[: len(request.history)]
            shared += (1 - signals.fade_in(len(shared))) * (request.history[:, : clip.shape[1]] - shared)
        return clip

    def _corrections(self, requests: list[ClipRequest], clean: Tensor) -> Tensor:
        """What would have to be added to each predicted clip for it to meet its goals."""
        corrections = np.zeros(clean.shape, np.float32)
        for index, (seen, request) in enumerate(zip(clean.cpu().numpy(), requests, strict=True)):
            if (goals := request.goals) and goals.binding:
                motion = features.decode(self._features(seen, request)[: goals.frames, features.PART_COLUMNS["body"]])
                met = reaching.with_course_corrected(
                    motion, goals, 1 if request.history is None else len(request.history)
                )
                met = reaching.reached(reaching.with_kept(met, goals, BODY_JOINT_COUNT), goals, 1, _FURTHEST_METRES)
                before, after = (
                    self._space.standardised(features.encode(version, body_only=True)) for version in (motion, met)
                )
                corrections[index, : goals.frames] = after - before
        return torch.from_numpy(corrections).to(clean.device)
