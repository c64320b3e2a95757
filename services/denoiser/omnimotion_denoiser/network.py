"""The diffusion transformer: from a noisy clip and its conditions to the clean clip."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_core.motion.features import PART_COLUMNS
from omnimotion_denoiser.blocks import Block, rotary, sinusoids, zeroed
from omnimotion_denoiser.conditions import AlignedProjection, Condition, PrefixProjection
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.parts import PartCodec

_CLOCK_WIDTH = 32


@dataclass(frozen=True)
class Context:
    """Everything about a batch of clips that stays the same from one denoising step to the next."""

    prefix: Tensor
    """(clips, rows, layers, 2, heads, head width) keys and values if they are cached, else (clips, rows, width)."""
    summary: Tensor
    added: Tensor
    mask: Tensor
    rotary: Tensor

    def first(self, clips: int) -> "Context":
        shortened = {name: getattr(self, name)[:clips] for name in ("prefix", "summary", "added", "mask")}
        return replace(self, **shortened)


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width, per_token = config.width, config.frames_per_token
        self.parts = nn.ModuleDict(
            {part: PartCodec(config.part_columns(part), per_token, size, width) for part, size in config.parts.items()}
        )
        self.conditions = nn.ModuleDict(
            {
                name: AlignedProjection(it.width, width, per_token) if it.aligned else PrefixProjection(it.width, width)
                for name, it in config.conditions.items()
            }
        )
        self.clock = nn.Linear(2 * _CLOCK_WIDTH, width)
        self.level = nn.Sequential(nn.Linear(_CLOCK_WIDTH, width), nn.SiLU(), nn.Linear(width, width))
        self.modulate = zeroed(width, (6 * config.layers + 1) * width)
        self.remember = nn.Linear(width, config.layers * 2 * width) if config.cached_prefix else None
        self.blocks = nn.ModuleList(Block(width, config.heads, config.feed_forward) for _ in range(config.layers))
        with torch.no_grad():
            self.clock.weight *= 0.3
            self.modulate.bias[:-width].view(-1, 3, width)[:, 1:] = 1

    def _codecs(self) -> list[tuple[str, PartCodec]]:
        return cast("list[tuple[str, PartCodec]]", list(self.parts.items()))

    def fit(self, frames: Tensor, conditions: Mapping[str, Condition], names: Collection[str]) -> None:
        """Set the fixed transforms of the named parts and conditions from a sample of the training data."""
        channel = 0
        for part, codec in self._codecs():
            if part in names:
                # A part that joins a trained network gets no channels: they already mean something.
                codec.fit(frames[..., PART_COLUMNS[part]], channel if "body" in names else self.config.width)
            channel += len(codec.basis)
        for name, projection in self.conditions.items():
            if name in names and name in conditions and isinstance(projection, PrefixProjection):
                projection.fit(conditions[name])

    def encode(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to the (clips, tokens, components) that noise is added to."""
        return torch.cat([codec.encode(frames[..., PART_COLUMNS[part]]) for part, codec in self._codecs()], -1)

    def context(self, conditions: Mapping[str, Condition], frames: int) -> Context:
        """Prepare the conditions. One that is left out is hidden from every clip."""
        config, like = self.config, self.clock.weight
        tokens = frames // config.frames_per_token
        times = torch.arange(tokens, device=like.device) * float(config.frames_per_token)
        clocks = [sinusoids(since, _CLOCK_WIDTH, 20, 1200) for since in (times, times.flip(0))]
        added = self.clock(torch.cat(clocks, -1).to(like.dtype)).expand(len(conditions["text"].given), -1, -1)
        rows, summaries, visible = [], [], []
        for name, condition in conditions.items():
            if config.conditions[name].aligned:
                added = added + self.conditions[name](condition, tokens)
            else:
                projected, summary = self.conditions[name](condition)
                rows.append(projected)
                summaries.append(summary)
                visible.append(condition.given)
        prefix, seen = torch.cat(rows, 1), functional.pad(torch.cat(visible, 1), (0, tokens), value=True)
        if self.remember is None:
            times = functional.pad(times, (prefix.shape[1], 0))
        else:
            prefix = self.remember(prefix).unflatten(-1, (config.layers, 2, config.heads, -1))
        mask = torch.where(seen, 0, -torch.inf)[:, None, None].to(prefix.dtype)
        turns = rotary(times, config.width // config.heads).to(prefix.dtype)
        return Context(prefix, torch.stack(summaries).sum(0), added, mask, turns)

    def forward(self, noisy: Tensor, levels: Tensor, context: Context) -> Tensor:
        """Predict the clean (clips, frames, columns) from (clips, tokens, components) at (clips,) levels."""
        config, signal = self.config, levels.sigmoid()[:, None, None]
        hidden, dtype = context.added.float(), self.clock.weight.dtype
        for (_, codec), components in zip(self._codecs(), noisy.split(list(config.parts.values()), -1), strict=True):
            hidden = hidden + codec.embed(components, signal)
        setting = self.level(sinusoids(levels, _CLOCK_WIDTH, 2, 60).to(dtype)) + context.summary
        modulation = self.modulate(functional.silu(setting)).view(len(noisy), -1, 1, config.width)
        prefixes = context.prefix.unbind(2) if config.cached_prefix else [None] * config.layers
        if not config.cached_prefix:
            hidden = torch.cat([context.prefix, hidden], 1)
        *layers, last = modulation.split(6, 1)
        for block, layer, prefix in zip(self.blocks, layers, prefixes, strict=True):
            hidden = block(hidden, layer, context.rotary, prefix, context.mask)
        hidden = hidden[:, -noisy.shape[1] :] * (1 + last[:, 0].float())
        return torch.cat([codec.decode(hidden) for _, codec in self._codecs()], -1)
