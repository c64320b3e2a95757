"""Train the lips' network. ``omnimotion_motion.face.lips`` runs the same layers without torch."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_motion.audio import Sound
from omnimotion_motion.face import lips
from omnimotion_motion.face.lips import BLOCKS, SEALED, TAPS, WIDTH, Lips
from omnimotion_training.lips import phones
from omnimotion_training.lips.batches import Batch, Batches
from omnimotion_training.lips.recordings import Recording, sounds_in

FRESH_STEPS, TUNING_STEPS = 12000, 600
_FRESH_RATE, _TUNING_RATE = 3e-3, 6e-4
_LAST_LAYER_TUNING_RATE = 1e-2
"""A user may move shapes that the shipped lips have learned to hold at zero."""
_CLIPS = 16
_WARM_UP_SHARE = 0.03
_WEIGHT_DECAY = 0.1
_DROPOUT = 0.1
_SHAPE_EMPHASIS = 0.5
"""Of the sum over the mouth's shapes, against each of the other losses."""
_RESTING_LOGIT = -3.0


class Network(nn.ModuleDict):
    def __init__(self, start: Lips | None) -> None:
        shapes = {name: shape for name, shape in lips.weight_shapes().items() if len(shape) == 2}
        super().__init__({name: nn.Linear(shape[0], shape[1]) for name, shape in shapes.items()})
        self._exported = list(shapes)
        # Naming each hop's phone is a richer lesson than the mouth alone. It is left out of the weights that are saved.
        self["phones"] = nn.Linear(WIDTH, lips.HOPS * len(phones.PHONES))
        nn.init.constant_(self["last"].get_parameter("bias"), _RESTING_LOGIT)
        if start:
            for name in shapes:
                matrix, bias = start.weights[name].T, start.weights[f"{name}_bias"]
                self[name].load_state_dict({"weight": torch.tensor(matrix), "bias": torch.tensor(bias)})

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the outputs, and of the phones."""
        hidden = self["first"](inputs)
        # Drawing random numbers would take a third of a step, so the blocks share them, rolled.
        kept = functional.dropout(torch.ones_like(hidden), _DROPOUT, self.training)
        for block, (spacing, ahead) in enumerate(BLOCKS):
            frames = hidden.shape[1] - spacing * (TAPS - 1)
            normalised = functional.rms_norm(hidden, [WIDTH], eps=1e-5)
            taps = torch.cat([normalised.narrow(1, tap * spacing, frames) for tap in range(TAPS)], 2)
            mixed = self[f"mix{block}"](taps).relu() * kept[:, -frames:].roll(block, 0)
            hidden = hidden.narrow(1, spacing * (TAPS - 1 - ahead), frames) + self[f"out{block}"](mixed)
        hidden = functional.rms_norm(hidden, [WIDTH], eps=1e-5)
        return self["last"](hidden).float(), self["phones"](hidden).float()

    def exported(self) -> Lips:
        weights = {}
        for name in self._exported:
            stored = self[name].state_dict()
            weights[name] = stored["weight"].numpy().T
            weights[f"{name}_bias"] = stored["bias"].numpy()
        return Lips(weights)


def _loss(network: Network, batch: Batch) -> Tensor:
    with torch.autocast("cpu", enabled=fastest_dtype(torch.device("cpu")) == torch.bfloat16):
        logits, phone_logits = network(torch.from_numpy(batch.inputs))
    wanted = torch.from_numpy(batch.outputs)
    errors = functional.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), reduction="none")
    errors = (errors * ~wanted.isnan()).mean((0, 1))
    indices = torch.from_numpy(batch.phones).flatten()
    naming = functional.cross_entropy(phone_logits.reshape(len(indices), -1), indices, ignore_index=-1, reduction="sum")
    return _SHAPE_EMPHASIS * errors[:SEALED].sum() + errors[SEALED:].sum() + naming / len(indices) / 2


def _rate_factor(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, math.cos(progress * math.pi / 2) ** 2)


def train(
    recordings: Sequence[Recording],
    start: Lips | None,
    steps: int,
    music: Path | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> Lips:
    """Teach new lips, or tune those of ``start``. The tracks in the folder ``music`` are played behind the voices."""
    torch.manual_seed(0)
    tracks = [lips.spectra(Sound.read(path).speech.ravel()) for path in sounds_in(music)] if music else []
    batches = Batches(recordings, tracks, seed=0)
    network = Network(start)
    rate = _TUNING_RATE if start else _FRESH_RATE
    last = list(network["last"].parameters())
    others = [parameter for name, parameter in network.named_parameters() if not name.startswith("last")]
    groups: list[dict[str, Any]] = [
        {"params": others},
        {"params": last, "lr": _LAST_LAYER_TUNING_RATE if start else rate},
    ]
    optimiser = torch.optim.AdamW(groups, rate, (0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda done: _rate_factor((done + 1) / (steps + 1)))
    for step in range(1, steps + 1):
        loss = _loss(network, batches.draw(_CLIPS))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        on_step(step, loss.item())
    return network.exported()
