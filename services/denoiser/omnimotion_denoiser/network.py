"""The diffusion transformer: from a noisy clip and its conditions to the clean clip."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.blocks import Block, rotary, sinusoids, zeroed
from omnimotion_denoiser.conditions import AlignedProjection, Condition, PlainProjection, PrefixProjection
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.parts import PartCodec
from omnimotion_engine.conditions import ConditionConfig

_CLOCK_WIDTH = 32
_TIMED = ("history", "control", "music", "speech")
"""Conditions whose rows are the clip's frames. In the prefix, they are told their times."""


@dataclass(frozen=True)
class Context:
    """Everything about a batch of clips that stays the same from one denoising step to the next."""

    prefix: Tensor
    """(clips, rows, layers, 2, heads, head width) keys and values if they are cached, else (clips, rows, width)."""
    summary: Tensor
    added: Tensor
    mask: Tensor
    rotary: Tensor
    jaw: Tensor | None
    """(clips, frames, 3): what conditions add straight to the predicted jaw."""

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self.prefix, self.summary, self.added, self.mask, self.rotary

    def first(self, clips: int) -> "Context":
        shortened = {name: getattr(self, name)[:clips] for name in ("prefix", "summary", "added", "mask")}
        return replace(self, **shortened, jaw=None if self.jaw is None else self.jaw[:clips])


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width, per_token = config.width, config.frames_per_token
        self.parts = nn.ModuleDict(
            {
                part: PartCodec(config.part_width(part), per_token, size, width, fades=not config.plain)
                for part, size in config.parts.items()
            }
        )
        self.conditions = nn.ModuleDict({name: self._projection(it) for name, it in config.conditions.items()})
        self.clock = nn.Linear(2 * _CLOCK_WIDTH, width)
        self.level = nn.Sequential(nn.Linear(_CLOCK_WIDTH, width), nn.SiLU(), nn.Linear(width, width))
        # With one input, which is always zero, the modulation is just the gains and biases of the layer norms.
        self.modulate = zeroed(1 if config.plain else width, (6 * config.layers + 1) * width)
        self.remember = nn.Linear(width, config.layers * 2 * width) if config.cached_prefix else None
        self.blocks = nn.ModuleList(Block(width, config.heads, config.feed_forward) for _ in range(config.layers))
        driving = {name: it for name, it in config.conditions.items() if it.drives_jaw and "jaw" in config.parts}
        self.jaw = nn.ModuleDict({name: zeroed(it.width, 3) for name, it in driving.items()})
        with torch.no_grad():
            self.clock.weight *= 0.3
            self.modulate.bias[:-width].view(-1, 3, width)[:, 1:] = 1

    def _projection(self, condition: ConditionConfig) -> nn.Module:
        config = self.config
        if condition.aligned:
            return AlignedProjection(condition.width, config.width, config.frames_per_token)
        return (PlainProjection if config.plain else PrefixProjection)(condition.width, config.width)

    def _codecs(self) -> list[tuple[str, PartCodec]]:
        return cast("list[tuple[str, PartCodec]]", list(self.parts.items()))

    def fit(self, frames: Tensor, conditions: Mapping[str, Condition], names: Collection[str]) -> None:
        """Set the fixed transforms of the named parts and conditions from a sample of the training data."""
        channel = 0
        for part, codec in self._codecs():
            if part in names:
                # A part that joins a trained network gets no channels: they already mean something.
                codec.fit(
                    frames[..., self.config.part_columns(part)], channel if "body" in names else self.config.width
                )
            channel += len(codec.basis)
        for name, projection in self.conditions.items():
            if name in names and isinstance(projection, PrefixProjection):
                projection.fit(conditions[name]) if name in conditions else projection.hush()

    def encode(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to the (clips, tokens, components) that noise is added to."""
        columns = self.config.part_columns
        return torch.cat([codec.encode(frames[..., columns(part)]) for part, codec in self._codecs()], -1)

    def context(self, conditions: Mapping[str, Condition], frames: int) -> Context:
        """Prepare the conditions. One that is left out is hidden from every clip."""
        config, like = self.config, self.clock.weight
        tokens = frames // config.frames_per_token
        times = torch.arange(tokens, device=like.device) * float(config.frames_per_token)
        added = self._clock(times, times[-1]).expand(len(conditions["text"].given), -1, -1)
        rows, visible, summary, jaw = [], [], added.new_zeros(len(added), config.width), None
        for name, condition in conditions.items():
            if name in self.jaw:
                jaw = self.jaw[name](condition.features) * condition.given[..., None] + (0 if jaw is None else jaw)
            if config.conditions[name].aligned:
                added = added + self.conditions[name](condition, tokens)
                continue
            projected, its_summary = self.conditions[name](condition)
            if name in _TIMED:
                projected = projected + self._clock(torch.arange(projected.shape[1]).to(times), times[-1])
            rows.append(projected)
            visible.append(condition.given)
            summary = summary if its_summary is None else summary + its_summary
        prefix, moving = torch.cat(rows, 1), tokens + config.plain
        seen = functional.pad(torch.cat(visible, 1), (0, moving), value=True)
        if self.remember is not None:
            prefix = self.remember(prefix).unflatten(-1, (config.layers, 2, config.heads, -1))
        times = functional.pad(times, ((moving if config.cached_prefix else seen.shape[1]) - tokens, 0))
        mask = torch.where(seen, 0, -torch.inf)[:, None, None].to(prefix.dtype)
        turns = rotary(times, config.width // config.heads).to(prefix.dtype)
        return Context(prefix, summary, added, mask, turns, jaw)

    def _clock(self, times: Tensor, last: Tensor) -> Tensor:
        clocks = [sinusoids(since, _CLOCK_WIDTH, 20, 1200) for since in (times, last - times)]
        return self.clock(torch.cat(clocks, -1).to(self.clock.weight.dtype))

    def forward(self, noisy: Tensor, levels: Tensor, context: Context) -> Tensor:
        """Predict the clean (clips, frames, columns) from (clips, tokens, components) at (clips,) levels."""
        return self.decode(self.refine(noisy, levels, *context.tensors), context.jaw)

    def refine(self, noisy: Tensor, levels: Tensor, *context: Tensor) -> Tensor:
        """The last layer's (clips, tokens, width), given a context's tensors."""
        prefix, summary, added, mask, turns = context
        config, signal = self.config, levels.sigmoid()[:, None, None]
        hidden, dtype = added.float(), self.clock.weight.dtype
        for (_, codec), components in zip(self._codecs(), noisy.split(list(config.parts.values()), -1), strict=True):
            hidden = hidden + codec.embed(components, signal)
        setting = self.level(sinusoids(levels, _CLOCK_WIDTH, 2, 60).to(dtype)) + summary
        if config.plain:
            hidden, setting = torch.cat([setting[:, None], hidden], 1), setting[:, :1] * 0
        modulation = self.modulate(functional.silu(setting)).view(len(noisy), -1, 1, config.width)
        prefixes = prefix.unbind(2) if config.cached_prefix else [None] * config.layers
        if not config.cached_prefix:
            hidden = torch.cat([prefix, hidden], 1)
        *layers, last = modulation.split(6, 1)
        for block, layer, its_prefix in zip(self.blocks, layers, prefixes, strict=True):
            hidden = block(hidden, layer, turns, its_prefix, mask)
        return hidden[:, -noisy.shape[1] :] * (1 + last[:, 0].float())

    def decode(self, hidden: Tensor, jaw: Tensor | None) -> Tensor:
        """To (clips, frames, columns). It is linear, so guidance can mix its inputs, and decode once."""
        parts = {part: codec.decode(hidden) for part, codec in self._codecs()}
        if jaw is not None:
            parts["jaw"] = parts["jaw"] + jaw
        return torch.cat(list(parts.values()), -1)
