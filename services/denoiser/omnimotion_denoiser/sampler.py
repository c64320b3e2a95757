"""Deterministic sampling with classifier-free guidance, steered towards a clip's goals."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import SamplingConfig
from omnimotion_denoiser.network import Context, Network

_TURNING_FRAMES = 20
"""After its history, a clip has so long to go over to a new prompt."""


def _passes(
    conditions: Mapping[str, Condition], guided: Mapping[str, Tensor], new_prompt: Tensor
) -> dict[str, Condition]:
    """Every clip with and without what is guided, and the same with no history for those with a new prompt."""
    passes = {}
    for name, condition in conditions.items():
        given = torch.cat([condition.given, condition.given & ~guided[name][:, None]])
        features = condition.features.repeat(2, 1, 1)
        again = new_prompt.repeat(2)
        passes[name] = Condition(
            torch.cat([features, features[again]]), torch.cat([given, given[again] & (name != "history")])
        )
    return passes


def _first(context: Context, clips: int) -> Context:
    return Context(*(tensor[:clips] for tensor in context))._replace(rotations=context.rotations)


@torch.inference_mode()
def sample(
    network: Network,
    transform: Callable[..., Tensor],
    noise: Tensor,
    conditions: Mapping[str, Condition],
    guided: Mapping[str, Tensor],
    config: SamplingConfig,
    new_prompt: Tensor,
    corrections: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order.

    Args:
        transform: The network's, or a faster way to call it.
        guided: For each condition, (clips,) bool: whether guidance strengthens it.
        new_prompt: (clips,) bool: while the action is being settled, only these clips' first frames see
            their history, which would carry the old action on.
        corrections: What a prediction lacks to meet its goals. The next step starts from there, and the network makes
            natural motion of it. The result is always the network's own.
    """
    clips = len(noise)
    frames = noise.shape[1] * network.config.frames_per_token
    whole = network.context(_passes(conditions, guided, new_prompt), frames)
    single = _first(whole, clips)
    doubled = _first(whole, 2 * clips)
    again = new_prompt.repeat(2).nonzero()[:, 0]
    times = torch.arange(0, frames, network.config.frames_per_token, device=noise.device)
    turned = ((times - network.config.history_frames) / _TURNING_FRAMES).clamp(0, 1)[:, None]
    levels = np.linspace(config.first_level, config.last_level, config.steps)
    signals = 1 / (1 + np.exp(-levels))
    styled = guided.get("reference", torch.zeros(clips, dtype=torch.bool, device=noise.device))
    scales = torch.where(styled, min(config.reference_guidance, config.guidance), config.guidance)[:, None, None]
    noisy = noise
    previous = None

    def predict(level: float) -> Tensor:
        if level > config.guided_until or config.guidance == 1:
            return network.decode(transformed(noisy, level, single), single.jaw_offset)
        if len(again) and level < config.history_from:
            rows = torch.cat([noisy, noisy, noisy[new_prompt], noisy[new_prompt]])
            both, without_history = transformed(rows, level, whole).tensor_split([2 * clips])
            both = both.index_copy(0, again, torch.lerp(both[again], without_history, turned))
        else:
            both = transformed(noisy.repeat(2, 1, 1), level, doubled)
        return network.decode(guide(both), guide(doubled.jaw_offset.float()))

    def transformed(rows: Tensor, level: float, context: Context) -> Tensor:
        levels = rows.new_full((len(rows),), level)
        return transform(rows, levels, network.conditioning(levels, context.summary), *context[:4])

    def guide(both: Tensor) -> Tensor:
        return torch.lerp(both[clips:], both[:clips], scales)

    for step, level in enumerate(levels[:-1].tolist()):
        clean = predict(level)
        is_guided = level <= config.guided_until
        components = network.encode(clean)
        # Where guidance ends the prediction jumps, and the jump is no trend to carry on.
        estimate = components if previous is None or previous[1] != is_guided else 1.5 * components - 0.5 * previous[0]
        if corrections and level > config.steered_from:
            estimate = estimate + network.encode(corrections(clean))
        kept = float((1 - signals[step + 1]) / (1 - signals[step]))
        noisy = kept * noisy + float(signals[step + 1] - kept * signals[step]) * estimate
        previous = components, is_guided
    clean = predict(float(levels[-1]))
    for _ in range(config.steering_steps if corrections else 0):
        assert corrections
        noisy = noisy + float(signals[-1] * config.steering_gain) * network.encode(corrections(clean))
        clean = predict(float(levels[-1]))
    return clean
