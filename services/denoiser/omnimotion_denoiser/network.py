"""The diffusion transformer: from a noisy clip and its conditions to the clean clip."""

from collections.abc import Collection, Mapping
from typing import ClassVar, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.blocks import FRAME_WAVELENGTHS, MODULATIONS, Block, rotary, sinusoids, zero_initialised
from omnimotion_denoiser.classifier import ActionClassifier
from omnimotion_denoiser.conditions import AlignedProjection, Condition, LinearProjection, PrefixProjection
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.parts import PartCodec
from omnimotion_engine.conditions import CONDITIONS, ConditionConfig

_SINUSOIDS = 32
_LEVEL_WAVELENGTHS = (2, 60)
"""Noise levels run from about -8 to 3."""
_TIME_EMBEDDING_GAIN = 0.3
"""At first, a token's time should not drown the motion that is added to it."""


class Context(NamedTuple):
    """Everything about a batch of clips that stays the same from one denoising step to the next."""

    prefix: Tensor
    """(clips, rows, layers, 2, heads, head width) keys and values if they are cached, else (clips, rows, width)."""
    token_bias: Tensor
    """(clips, tokens, width): each token's time and aligned conditions."""
    mask: Tensor
    """(clips, 1, 1, keys), to be added to the attention scores."""
    rotations: Tensor
    """The rotary position embedding, which all clips share."""
    summary: Tensor
    """(clips, width): the prefix in brief."""
    jaw_offset: Tensor
    """(clips, frames, 3): what conditions add straight to the predicted jaw."""


class Network(nn.Module):
    """The noise level and the prefix's summary modulate every layer (adaLN), and neighbouring tokens cross-fade."""

    _cross_fades: ClassVar[bool] = True
    _noise_level_tokens: ClassVar[int] = 0

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.parts = nn.ModuleDict(
            {
                part: PartCodec(config.part_width(part), config.frames_per_token, components, width, self._cross_fades)
                for part, components in config.parts.items()
            }
        )
        self.conditions = nn.ModuleDict(
            {name: self._projection(condition) for name, condition in config.conditions.items()}
        )
        self.time_embedding = nn.Linear(2 * _SINUSOIDS, width)
        self.level_embedding = nn.Sequential(nn.Linear(_SINUSOIDS, width), nn.SiLU(), nn.Linear(width, width))
        # After those of the layers comes one scale for the output.
        self.modulation = zero_initialised(self._modulation_inputs(), (MODULATIONS * config.layers + 1) * width)
        self.prefix_key_value = nn.Linear(width, config.layers * 2 * width) if config.cached_prefix else None
        self.blocks = nn.ModuleList(Block(width, config.heads, config.feed_forward) for _ in range(config.layers))
        self.jaw = nn.ModuleDict(
            {
                name: zero_initialised(condition.width, 3)
                for name, condition in config.conditions.items()
                if condition.drives_jaw and "jaw" in config.parts
            }
        )
        self.classifier = None
        if config.classes:
            text_width = config.conditions["text"].width
            self.classifier = ActionClassifier(text_width, config.detectors or width, config.classes, width)
        with torch.no_grad():
            self.time_embedding.weight *= _TIME_EMBEDDING_GAIN
            # Each shift starts at 0, and each scale and gate at 1.
            self.modulation.bias[:-width].view(-1, 3, width)[:, 1:] = 1

    @property
    def device(self) -> torch.device:
        return self.time_embedding.weight.device

    @property
    def dtype(self) -> torch.dtype:
        return self.time_embedding.weight.dtype

    def _modulation_inputs(self) -> int:
        return self.config.width

    def _projection(self, condition: ConditionConfig) -> nn.Module:
        if condition.aligned:
            return AlignedProjection(condition.width, self.config.width, self.config.frames_per_token)
        return self._prefix_projection(condition.width)

    def _prefix_projection(self, inputs: int) -> nn.Module:
        return PrefixProjection(inputs, self.config.summary_width or 2 * self.config.width, self.config.width)

    def _codecs(self) -> list[tuple[str, PartCodec]]:
        return cast("list[tuple[str, PartCodec]]", list(self.parts.items()))

    def fit(self, frames: Tensor, conditions: Mapping[str, Condition], names: Collection[str]) -> None:
        """Set the fixed transforms of the named parts and conditions from a sample of the training data."""
        channel = 0
        for part, codec in self._codecs():
            if part in names:
                # A part that joins a trained network gets no channels: they already mean something.
                first_channel = channel if "body" in names else self.config.width
                codec.fit(frames[..., self.config.part_columns(part)], first_channel)
            channel += len(codec.basis)
        for name, projection in self.conditions.items():
            if name not in names or not isinstance(projection, PrefixProjection):
                continue
            if name in conditions:
                projection.fit(conditions[name])
            else:
                projection.zero_initialise_summary()

    def encode(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to the (clips, tokens, components) that noise is added to."""
        columns = self.config.part_columns
        return torch.cat([codec.encode(frames[..., columns(part)]) for part, codec in self._codecs()], -1)

    def frames_of(self, components: Tensor) -> Tensor:
        by_part = zip(self._codecs(), components.split(list(self.config.parts.values()), -1), strict=True)
        return torch.cat([codec.frames_of(own) for (_, codec), own in by_part], -1)

    def context(self, conditions: Mapping[str, Condition], frames: int, most_prefix_rows: int | None = None) -> Context:
        """Prepare the conditions. One that is left out is hidden from every clip.

        Args:
            most_prefix_rows: Each clip keeps only its first so many given rows. Most of a batch's prefix is padding.
        """
        config = self.config
        clips = conditions["text"].given.shape[0]
        tokens = frames // config.frames_per_token
        times = torch.arange(tokens, device=self.device).float() * config.frames_per_token
        token_bias = self._embed_times(times, times[-1]).expand(clips, -1, -1)
        summary = self.classifier(conditions["text"]) if self.classifier else token_bias.new_zeros(clips, config.width)
        jaw_offset = token_bias.new_zeros(clips, frames, 3)
        prefix_rows = []
        prefix_given = []
        for name, condition in conditions.items():
            if name in self.jaw:
                jaw_offset = jaw_offset + self.jaw[name](condition.features) * condition.given[..., None]
            if config.conditions[name].aligned:
                token_bias = token_bias + self.conditions[name](condition, tokens)
                continue
            rows, condition_summary = self.conditions[name](condition)
            if CONDITIONS[name].per_frame:
                rows = rows + self._embed_times(torch.arange(rows.shape[1]).to(times), times[-1])
            prefix_rows.append(rows)
            prefix_given.append(condition.given)
            summary = summary + condition_summary
        joined = Condition(torch.cat(prefix_rows, 1), torch.cat(prefix_given, 1))
        if most_prefix_rows:
            joined = joined.packed(most_prefix_rows)
        prefix = joined.features
        untimed_tokens = self._noise_level_tokens
        if self.prefix_key_value is None:
            untimed_tokens = untimed_tokens + prefix.shape[1]
        else:
            prefix = self.prefix_key_value(prefix).unflatten(-1, (config.layers, 2, config.heads, -1))
        prefix_mask = torch.where(joined.given, 0.0, -torch.inf)
        mask = functional.pad(prefix_mask, (0, self._noise_level_tokens + tokens))[:, None, None]
        rotations = rotary(functional.pad(times, (untimed_tokens, 0)), config.width // config.heads)
        return Context(prefix, token_bias, mask.to(prefix.dtype), rotations.to(prefix.dtype), summary, jaw_offset)

    def _embed_times(self, times: Tensor, last: Tensor) -> Tensor:
        """From the frames since the clip's start, and those left until its end."""
        waves = [sinusoids(frames, _SINUSOIDS, *FRAME_WAVELENGTHS) for frames in (times, last - times)]
        return self.time_embedding(torch.cat(waves, -1).to(self.dtype))

    def forward(self, noisy: Tensor, levels: Tensor, context: Context) -> Tensor:
        """Predict the clean (clips, frames, columns) from (clips, tokens, components) at (clips,) levels."""
        conditioning = self.conditioning(levels, context.summary)
        hidden = self.transform(
            noisy, levels, conditioning, context.prefix, context.token_bias, context.mask, context.rotations
        )
        return self.decode(hidden, context.jaw_offset)

    def conditioning(self, levels: Tensor, summary: Tensor) -> Tensor:
        """(clips, rows, width): what the layers are told of the noise level and the summary.

        It does not depend on the motion, so a sampler can work it out for all its steps at once.
        """
        return self._modulations(functional.silu(self._embed_level(levels) + summary))

    def _embed_level(self, levels: Tensor) -> Tensor:
        return self.level_embedding(sinusoids(levels, _SINUSOIDS, *_LEVEL_WAVELENGTHS).to(self.dtype))

    def _modulations(self, inputs: Tensor) -> Tensor:
        return self.modulation(inputs).unflatten(-1, (-1, self.config.width))

    def transform(
        self,
        noisy: Tensor,
        levels: Tensor,
        conditioning: Tensor,
        prefix: Tensor,
        token_bias: Tensor,
        mask: Tensor,
        rotations: Tensor,
    ) -> Tensor:
        """Run the layers, and give the last one's (clips, tokens, width). ``Context`` describes the later arguments."""
        config = self.config
        signal = levels.sigmoid()[:, None, None]
        hidden = token_bias.float()
        for (_, codec), components in zip(self._codecs(), noisy.split(list(config.parts.values()), -1), strict=True):
            hidden = hidden + codec.embed(components, signal)
        hidden, modulations = self._with_noise_level(hidden, conditioning)
        if not config.cached_prefix:
            hidden = torch.cat([prefix, hidden], 1)
        layer_prefixes = prefix.unbind(2) if config.cached_prefix else [None] * config.layers
        *layer_modulations, output_scale = modulations.split([MODULATIONS] * config.layers + [1], 1)
        for block, modulation, layer_prefix in zip(self.blocks, layer_modulations, layer_prefixes, strict=True):
            hidden = block(hidden, modulation, rotations, layer_prefix, mask)
        return hidden[:, -noisy.shape[1] :] * (1 + output_scale.float())

    def _with_noise_level(self, hidden: Tensor, conditioning: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens that enter the first layer, and the layers' modulations."""
        return hidden, conditioning

    def decode(self, hidden: Tensor, jaw_offset: Tensor) -> Tensor:
        """To (clips, frames, columns). It is linear, so guidance can mix its inputs, and decode once."""
        parts = {part: codec.decode(hidden) for part, codec in self._codecs()}
        if self.jaw:
            parts["jaw"] = parts["jaw"] + jaw_offset
        return torch.cat(list(parts.values()), -1)

    def components(self, hidden: Tensor, jaw_offset: Tensor) -> Tensor:
        """``encode(decode(...))``, for the steps that need no frames."""
        parts = {part: codec.components(hidden) for part, codec in self._codecs()}
        if self.jaw:
            parts["jaw"] = parts["jaw"] + dict(self._codecs())["jaw"].encode(jaw_offset)
        return torch.cat(list(parts.values()), -1)


class PublishedNetwork(Network):
    """OmniMotion-X as published: the noise level is a token, nothing modulates the layers, and no tokens cross-fade."""

    _cross_fades = False
    _noise_level_tokens = 1

    def _prefix_projection(self, inputs: int) -> nn.Module:
        return LinearProjection(inputs, self.config.width)

    def _modulation_inputs(self) -> int:
        # With one input, which is always zero, the modulation is just the gains and biases of the layer norms.
        return 1

    def conditioning(self, levels: Tensor, summary: Tensor) -> Tensor:
        token = self._embed_level(levels) + summary
        return torch.cat([token[:, None], self._modulations(token[:, :1] * 0)], 1)

    def _with_noise_level(self, hidden: Tensor, conditioning: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([conditioning[:, :1], hidden], 1), conditioning[:, 1:]


def build_network(config: NetworkConfig) -> Network:
    return PublishedNetwork(config) if config.plain else Network(config)
