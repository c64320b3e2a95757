"""Deterministic sampling with classifier-free guidance, steered towards a clip's goals."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import SamplingConfig
from omnimotion_denoiser.network import Network


def _with_and_without(conditions: Mapping[str, Condition], guided: Mapping[str, Tensor]) -> dict[str, Condition]:
    return {
        name: Condition(it.features.repeat(2, 1, 1), torch.cat([it.given, it.given & ~guided[name][:, None]]))
        for name, it in conditions.items()
    }


@torch.inference_mode()
def sample(
    network: Network,
    refine: Callable[..., Tensor],
    noise: Tensor,
    conditions: Mapping[str, Condition],
    guided: Mapping[str, Tensor],
    config: SamplingConfig,
    corrections: Callable[[Tensor], Tensor] | None = None,
    afresh: Tensor | None = None,
) -> Tensor:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order.

    Args:
        refine: The network's, or a faster way to call it.
        guided: For each condition, (clips,) bool: whether guidance heightens it.
        corrections: What a prediction lacks to meet its goals. The next step starts from there, and the network makes
            natural motion of it. The result is always the network's own.
        afresh: (clips,) bool: those whose action is settled before they see their history.
    """
    clips, frames = len(noise), noise.shape[1] * network.config.frames_per_token
    doubled = network.context(_with_and_without(conditions, guided), frames)
    single, blind = doubled.first(clips), doubled
    if afresh is not None:
        hidden = Condition(conditions["history"].features, conditions["history"].given & ~afresh[:, None])
        blind = network.context(_with_and_without({**conditions, "history": hidden}, guided), frames)
    levels = np.linspace(config.first_level, config.last_level, config.steps)
    signals = 1 / (1 + np.exp(-levels))
    styled = guided.get("reference", torch.zeros(clips, dtype=torch.bool, device=noise.device))
    scales = torch.where(styled, min(config.reference_guidance, config.guidance), config.guidance)[:, None, None]
    noisy, previous = noise, None

    def predict(level: float) -> Tensor:
        if level > config.guided_until or config.guidance == 1:
            return network.decode(refine(noisy, noisy.new_full((clips,), level), *single.tensors), single.jaw)
        context = blind if level < config.history_from else doubled
        both = refine(noisy.repeat(2, 1, 1), noisy.new_full((2 * clips,), level), *context.tensors)
        return network.decode(heighten(both), None if context.jaw is None else heighten(context.jaw.float()))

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
