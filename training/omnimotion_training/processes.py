"""The processes that ``torchrun`` starts. Each works on its share of the same batch, so many train as one would."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """It is the one that writes and reports."""
        return self.rank == 0

    def share(self, clips: int) -> slice:
        return slice(self.rank, clips, self.count)

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The others wait, and then find the caches that the leader made."""
        if not self.leads:
            distributed.barrier()
        yield
        if self.leads and self.count > 1:
            distributed.barrier()

    def follow_leader(self, model: nn.Module) -> None:
        """Begin from the leader's weights, since machines that differ may round differently."""
        for tensor in model.state_dict().values() if self.count > 1 else ():
            distributed.broadcast(tensor, 0)

    def summed(self, value: torch.Tensor) -> torch.Tensor:
        if self.count > 1:
            distributed.all_reduce(value)
        return value

    def _owner(self, index: int) -> int:
        """Four matrices make a layer, so each process gets whole layers."""
        return index // 4 % self.count

    def others(self, weights: Sequence[nn.Parameter]) -> list[nn.Parameter]:
        return [weight for index, weight in enumerate(weights) if self._owner(index) != self.rank]

    def exchange(self, weights: Sequence[torch.Tensor]) -> None:
        """Give every process each weight as its owner has it."""
        for index, weight in enumerate(weights if self.count > 1 else ()):
            distributed.broadcast(weight, self._owner(index))

    def sum_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        """A weight that no process used keeps no gradient, and so takes no step, as it would with one process."""
        if self.count == 1:
            return
        weights = list(parameters)
        used = self.summed(
            torch.tensor([weight.grad is not None for weight in weights], device=weights[0].device).int()
        )
        weights = [weight for weight, users in zip(weights, used.tolist(), strict=True) if users]
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        flat = self.summed(torch.cat([gradient.flatten() for gradient in gradients]))
        for weight, gradient in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view_as(weight)


@contextmanager
def joined(device: torch.device) -> Iterator[tuple[Processes, torch.device]]:
    """Join the others, if there are any. Each takes its own GPU."""
    if not distributed.is_torchelastic_launched():
        yield Processes(), device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # The optimisers import this. Imported later, it would hold the group, whose threads can then abort Python's exit.
    import_module("torch.distributed.nn")
    # The leader may spend hours on the caches of a large corpus.
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=24))
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size()), device
    finally:
        distributed.destroy_process_group()
