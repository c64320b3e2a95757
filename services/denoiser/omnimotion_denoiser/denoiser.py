"""A trained model, ready to make clips."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from pydantic import ValidationError

from omnimotion_core.clips import HISTORY_FRAMES, ClipRequest
from omnimotion_core.errors import first_problem
from omnimotion_core.motion.features import restart_track
from omnimotion_core.stores import checkpoints
from omnimotion_core.stores.checkpoints import Checkpoint
from omnimotion_denoiser import sampler, weights
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import DenoiserConfig, SamplingConfig
from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_denoiser.network import Network

_SHORTEST_FRAMES = 30
_BATCH = 32


def load_network(folder: Path) -> tuple[Checkpoint, DenoiserConfig, Network]:
    checkpoint, stored = checkpoints.load(folder, "denoiser")
    try:
        config = DenoiserConfig.model_validate(checkpoint.config)
    except ValidationError as error:
        raise checkpoints.damaged(folder, f"config.{first_problem(error)}") from error
    if config.network.columns != len(checkpoint.statistics.mean):
        raise checkpoints.damaged(folder, "its parts and its feature layout disagree")
    network = Network(config.network)
    weights.restore(network, stored, folder)
    return checkpoint, config, network


class Denoiser:
    def __init__(
        self,
        checkpoint: Checkpoint,
        network: Network,
        sampling: SamplingConfig,
        device: torch.device,
        dtype: torch.dtype | None = None,
    ) -> None:
        """Takes the network over, and changes its device and number type."""
        self.checkpoint, self.sampling = checkpoint, sampling
        self._device, self._dtype = device, dtype or fastest_dtype(device)
        self._network = network.eval().requires_grad_(False).to(device)
        # The parts' bases and outputs stay float32: bfloat16's eight bits would show as trembling.
        for name, module in network.named_children():
            if name != "parts":
                module.to(self._dtype)
        self._mean = np.array(checkpoint.statistics.mean, np.float32)
        self._scale = np.array(checkpoint.statistics.scale, np.float32)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Denoiser":
        checkpoint, config, network = load_network(folder)
        return cls(checkpoint, network, config.sampling, device)

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        """Each clip's (frames, columns) features. Clips of one length are made together."""
        by_tokens: dict[int, list[int]] = {}
        for index, request in enumerate(requests):
            tokens = -(-max(request.frames, _SHORTEST_FRAMES) // self._network.config.frames_per_token)
            by_tokens.setdefault(tokens, []).append(index)
        clips: dict[int, ndarray] = {}
        for tokens, indices in by_tokens.items():
            for first in range(0, len(indices), _BATCH):
                batch = indices[first : first + _BATCH]
                clips.update(zip(batch, self._batch([requests[index] for index in batch], tokens), strict=True))
        return [clips[index][: request.frames] for index, request in enumerate(requests)]

    def _batch(self, requests: list[ClipRequest], tokens: int) -> ndarray:
        config = self._network.config
        # Component by component, so that a seed keeps its meaning in a model that has gained a part.
        shape = (sum(config.parts.values()), tokens)
        noise = np.stack([np.random.default_rng(it.seed).standard_normal(shape, np.float32).T for it in requests])
        conditions = {"text": Condition.stack([it.text for it in requests], config.conditions["text"].width)}
        if any(request.history is not None for request in requests):
            histories = [None if it.history is None else self._history(it.history) for it in requests]
            conditions["history"] = Condition.stack(histories, config.conditions["history"].width, HISTORY_FRAMES)
        conditions = {name: condition.to(self._device, self._dtype) for name, condition in conditions.items()}
        clips = sampler.sample(self._network, torch.from_numpy(noise).to(self._device), conditions, self.sampling)
        return clips.cpu().numpy() * self._scale + self._mean

    def _history(self, features: ndarray) -> ndarray:
        restarted = features.copy()
        restart_track(restarted)
        return ((restarted - self._mean) / self._scale)[:, : self._network.config.conditions["history"].width]
