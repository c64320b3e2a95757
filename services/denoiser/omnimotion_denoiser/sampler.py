"""Deterministic sampling with classifier-free guidance on the text."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import SamplingConfig
from omnimotion_denoiser.network import Network


def _with_and_without_text(conditions: Mapping[str, Condition]) -> dict[str, Condition]:
    return {
        name: Condition(it.features.repeat(2, 1, 1), torch.cat([it.given, it.given & (name != "text")]))
        for name, it in conditions.items()
    }


@torch.inference_mode()
def sample(network: Network, noise: Tensor, conditions: Mapping[str, Condition], config: SamplingConfig) -> Tensor:
    """Turn (clips, tokens, components) noise into (clips, frames, columns), by DPM-Solver++ of second order."""
    clips, frames = len(noise), noise.shape[1] * network.config.frames_per_token
    doubled = network.context(_with_and_without_text(conditions), frames)
    single = doubled.first(clips)
    levels = np.linspace(config.first_level, config.last_level, config.steps)
    signals = 1 / (1 + np.exp(-levels))
    noisy, previous = noise, None
    for step, level in enumerate(levels.tolist()):
        if level <= config.guided_until and config.guidance != 1:
            both = network(noisy.repeat(2, 1, 1), noisy.new_full((2 * clips,), level), doubled)
            clean = torch.lerp(both[clips:], both[:clips], config.guidance)
        else:
            clean = network(noisy, noisy.new_full((clips,), level), single)
        if step + 1 < config.steps:
            components = network.encode(clean)
            guided = level <= config.guided_until
            # Where guidance ends the prediction jumps, and the jump is no trend to carry on.
            aim = components if previous is None or previous[1] != guided else 1.5 * components - 0.5 * previous[0]
            kept = float((1 - signals[step + 1]) / (1 - signals[step]))
            noisy = kept * noisy + float(signals[step + 1] - kept * signals[step]) * aim
            previous = components, guided
    return clean
