"""A module with its optimisers, its schedule and its moving average."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from omnimotion_training.config import ScheduleConfig


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    loss: float
    validation_loss: float | None


class Learner:
    def __init__(self, module: nn.Module, schedule: ScheduleConfig) -> None:
        self.module, self.schedule, self.step = module, schedule, 0
        self.average = copy.deepcopy(module).requires_grad_(False)
        named = dict(module.named_parameters())
        matrices = [name for name, weight in named.items() if "blocks." in name and weight.ndim == 2]
        self._optimisers = {
            "matrix": torch.optim.Muon(
                [named.pop(name) for name in matrices],
                weight_decay=schedule.weight_decay,
                adjust_lr_fn="match_rms_adamw",
            ),
            "other": torch.optim.AdamW(named.values(), betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        }

    @property
    def pace(self) -> float:
        """The share of the full learning rates that the next step takes."""
        schedule = self.schedule
        remaining = (schedule.steps - self.step) / (schedule.steps * schedule.decay_share)
        return min((self.step + 1) / schedule.warm_up_steps, 1, remaining)

    def learn(self, loss: Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self.module.parameters(), 1.0, foreach=True)
        rates = (self.schedule.matrix_rate, self.schedule.other_rate)
        for optimiser, rate in zip(self._optimisers.values(), rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * self.pace
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        share = max(1 - self.schedule.average, 12 / (self.step + 11))
        with torch.no_grad():
            for average, weight in zip(self.average.parameters(), self.module.parameters(), strict=True):
                average.lerp_(weight, share)

    def state(self) -> dict[str, Tensor]:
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
