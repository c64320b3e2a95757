"""Deterministic sampling with classifier-free guidance, steered towards a clip's goals."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import SamplingConfig
from omnimotion_denoiser.network import Context, Network
from omnimotion_engine.clips import HISTORY_FRAMES

_TURNING_FRAMES = 20
"""After its history, a clip has so long to go over to a new prompt."""


def _passes(conditions: Mapping[str, Condition], guided: Mapping[str, Tensor], afresh: Tensor) -> dict[str, Condition]:
    """Every clip with and without what is guided, and then the same for those that begin afresh, with no history."""
    passes = {}
    for name, it in conditions.items():
        given = torch.cat([it.given, it.given & ~guided[name][:, None]])
        features, again = it.features.repeat(2, 1, 1), afresh.repeat(2)
        passes[name] = Condition(
            torch.cat([features, features[again]]), torch.cat([given, given[again] & (name != "history")])
        )
    return passes


@torch.inference_mode()
def sample(
    network: Network,
    refine: Callable[..., Tensor],
    noise: Tensor,
    conditions: Mapping[str, Condition],
    guided: Mapping[str, Tensor],
    config: SamplingConfig,
    afresh: Tensor,
    corrections: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order.

    Args:
        refine: The network's, or a faster way to call it.
        guided: For each condition, (clips,) bool: whether guidance heightens it.
        afresh: (clips,) bool: those with a new prompt. While the action is being settled, only their first frames see
            their history, which would carry the old action on.
        corrections: What a prediction lacks to meet its goals. The next step starts from there, and the network makes
            natural motion of it. The result is always the network's own.
    """
    clips, frames = len(noise), noise.shape[1] * network.config.frames_per_token
    whole = network.context(_passes(conditions, guided, afresh), frames)
    single, doubled, again = whole.first(clips), whole.first(2 * clips), afresh.repeat(2).nonzero()[:, 0]
    times = torch.arange(0, frames, network.config.frames_per_token, device=noise.device)
    turned = ((times - HISTORY_FRAMES) / _TURNING_FRAMES).clamp(0, 1)[:, None]
    levels = np.linspace(config.first_level, config.last_level, config.steps)
    signals = 1 / (1 + np.exp(-levels))
    styled = guided.get("reference", torch.zeros(clips, dtype=torch.bool, device=noise.device))
    scales = torch.where(styled, min(config.reference_guidance, config.guidance), config.guidance)[:, None, None]
    noisy, previous = noise, None

    def predict(level: float) -> Tensor:
        if level > config.guided_until or config.guidance == 1:
            return network.decode(refined(noisy, level, single), single.jaw)
        if len(again) and level < config.history_from:
            rows = torch.cat([noisy, noisy, noisy[afresh], noisy[afresh]])
            both, blind = refined(rows, level, whole).tensor_split([2 * clips])
            both = both.index_copy(0, again, torch.lerp(both[again], blind, turned))
        else:
            both = refined(noisy.repeat(2, 1, 1), level, doubled)
        return network.decode(heighten(both), None if doubled.jaw is None else heighten(doubled.jaw.float()))

    def refined(rows: Tensor, level: float, context: Context) -> Tensor:
        return refine(rows, rows.new_full((len(rows),), level), *context.tensors)

    def heighten(both: Tensor) -> Tensor:
        return torch.lerp(both[clips:], both[:clips], scales)

    for step, level in enumerate(levels[:-1].tolist()):
        clean, heightened = predict(level), level <= config.guided_until
        components = network.encode(clean)
        # Where guidance ends the prediction jumps, and the jump is no trend to carry on.
        aim = components if previous is None or previous[1] != heightened else 1.5 * components - 0.5 * previous[0]
        if corrections and level > config.steered_from:
            aim = aim + network.encode(corrections(clean))
        kept = float((1 - signals[step + 1]) / (1 - signals[step]))
        noisy = kept * noisy + float(signals[step + 1] - kept * signals[step]) * aim
        previous = components, heightened
    clean = predict(float(levels[-1]))
    for _ in range(config.steering_steps if corrections else 0):
        assert corrections
        noisy = noisy + float(signals[-1] * config.steering_gain) * network.encode(corrections(clean))
        clean = predict(float(levels[-1]))
    return clean
