"""A module with its optimisers, its schedule and its moving average."""

import copy
import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from omnimotion_training.config import ScheduleConfig
from omnimotion_training.muon import Muon
from omnimotion_training.processes import Processes

_ADAM_BETAS = (0.9, 0.98)
_OTHER_WEIGHT_DECAY = 0.01
"""Of all but the layers' matrices, whose decay the schedule sets."""
_GRADIENT_NORM = 1.0
_AVERAGE_WARM_UP = 12
"""Early on, the moving average reaches back over only one part in so many of the steps, and so forgets the start."""


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    loss: float
    validation_loss: float | None


class Learner:
    def __init__(
        self,
        module: nn.Module,
        schedule: ScheduleConfig,
        stage_starts: Collection[int] = (0,),
        processes: Processes | None = None,
    ) -> None:
        self.module = module
        self.schedule = schedule
        self.step = 0
        self._stage_starts = stage_starts
        self._processes = processes or Processes()
        self.average = copy.deepcopy(module).requires_grad_(False)
        self._optimisers = self._fresh_optimisers()

    def _fresh_optimisers(self) -> dict[str, torch.optim.Optimizer]:
        named = dict(self.module.named_parameters())
        decay = self.schedule.weight_decay
        matrices = [named.pop(name) for name in list(named) if "blocks." in name and named[name].ndim == 2]
        self._shared_out = matrices if self.schedule.optimiser == "muon" else []
        adamw = partial(torch.optim.AdamW, betas=_ADAM_BETAS, fused=True)
        return {
            "matrix": (Muon if self.schedule.optimiser == "muon" else adamw)(matrices, weight_decay=decay),
            "other": adamw(named.values(), weight_decay=_OTHER_WEIGHT_DECAY),
        }

    @property
    def rate_factor(self) -> float:
        """The share of the full learning rates that the next step takes."""
        schedule = self.schedule
        into_stage = self.step - max(start for start in self._stage_starts if start <= self.step)
        remaining = (schedule.steps - self.step) / (schedule.steps * schedule.decay_share)
        if schedule.cosine_steps:
            fallen = (1 - math.cos(math.pi * min(into_stage / schedule.cosine_steps, 1))) / 2
            remaining = 1 - (1 - schedule.cosine_floor) * fallen
        return min((into_stage + 1) / schedule.warm_up_steps, 1, remaining)

    def learn(self, loss: Tensor) -> None:
        if self.step in self._stage_starts:
            self._optimisers = self._fresh_optimisers()
        loss.backward()
        self._processes.sum_gradients(self.module.parameters())
        nn.utils.clip_grad_norm_(self.module.parameters(), _GRADIENT_NORM, foreach=True)
        # Orthogonalising the matrices' steps is costly, so the processes share it out.
        for weight in self._processes.others(self._shared_out):
            weight.grad = None
        rates = (self.schedule.matrix_rate, self.schedule.other_rate)
        for optimiser, rate in zip(self._optimisers.values(), rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * self.rate_factor
            optimiser.step()
            optimiser.zero_grad()
        self._processes.exchange([weight.detach() for weight in self._shared_out])
        self.step += 1
        share = max(1 - self.schedule.average, _AVERAGE_WARM_UP / (self.step + _AVERAGE_WARM_UP - 1))
        get_ema_multi_avg_fn(1 - share)(list(self.average.parameters()), list(self.module.parameters()), self.step)

    def state(self) -> dict[str, Tensor]:
        """Every process must ask at once."""
        if isinstance(muon := self._optimisers["matrix"], Muon):
            self._processes.exchange([muon.momentum(weight) for weight in self._shared_out])
        tensors = {f"module/{name}": value for name, value in self.module.state_dict().items()}
        tensors |= {f"average/{name}": value for name, value in self.average.state_dict().items()}
        for kind, optimiser in self._optimisers.items():
            for index, slots in optimiser.state_dict()["state"].items():
                tensors |= {f"{kind}/{index}/{slot}": value for slot, value in slots.items()}
        return {name: value.contiguous() for name, value in tensors.items()} | {"step": torch.tensor(self.step)}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        self.step = int(tensors["step"])
        self.module.load_state_dict(under("module/"))
        self.average.load_state_dict(under("average/"))
        for kind, optimiser in self._optimisers.items():
            indices = {int(name.partition("/")[0]) for name in under(f"{kind}/")}
            slots = {index: under(f"{kind}/{index}/") for index in indices}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": slots})
