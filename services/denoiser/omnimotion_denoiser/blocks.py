"""A transformer layer that is modulated by the noise level and attends to a prefix."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser import fusing

FRAME_WAVELENGTHS = (20, 1200)
"""The shortest and longest wavelengths that encode a time, in frames: from a few tokens to several clips."""
MODULATIONS = 6
"""A layer takes a shift, a scale and a gate for its attention, and again for its feed-forward half."""


def zero_initialised(inputs: int, outputs: int) -> nn.Linear:
    """A layer that adds nothing until it has learned something."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def sinusoids(values: Tensor, count: int, shortest: float, longest: float) -> Tensor:
    """(...) to (..., count): cosines, then sines, of wavelengths from ``shortest`` to ``longest``."""
    wavelengths = shortest * (longest / shortest) ** torch.linspace(0, 1, count // 2, device=values.device)
    angles = values[..., None] * (2 * torch.pi / wavelengths)
    return torch.cat([angles.cos(), angles.sin()], -1)


def rotary(frames: Tensor, head_width: int) -> Tensor:
    """Rotary position embedding. Half of each head turns with time. The other does not, for the untimed prefix."""
    cosines, sines = sinusoids(frames, head_width // 2, *FRAME_WAVELENGTHS).chunk(2, -1)
    ones = torch.ones_like(cosines)
    zeros = torch.zeros_like(sines)
    all_cosines = torch.cat([cosines, ones, cosines, ones], -1)
    signed_sines = torch.cat([-sines, zeros, sines, zeros], -1)
    return torch.stack([all_cosines, signed_sines])[:, :, None, None]


def normalised(hidden: Tensor) -> Tensor:
    return functional.layer_norm(hidden, [int(hidden.shape[-1])])


@fusing.traced_as(fusing.modulated_norm)
def _modulated(hidden: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, normalised(hidden).to(scale.dtype), scale)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.requires_grad and query.is_cpu:
        # On sequences this short, the fused kernel's backward pass takes several times as long as these products'.
        scores = (query * query.shape[-1] ** -0.5) @ key.mT + mask
        return scores.softmax(-1) @ value
    return functional.scaled_dot_product_attention(query, key, value, mask)


@fusing.traced_as(fusing.rotary_attention)
def _rotary_attention(projected: Tensor, rotations: Tensor, prefix: Tensor | None, mask: Tensor, heads: int) -> Tensor:
    """From each token's query, key and value, side by side, to what it has attended to."""
    by_head = projected.unflatten(-1, (3, heads, -1))
    query_key = by_head[:, :, :2]
    value = by_head[:, :, 2]
    swapped_halves = query_key.roll(int(by_head.shape[-1]) // 2, -1)
    query, key = torch.addcmul(query_key * rotations[0], swapped_halves, rotations[1]).unbind(2)
    if prefix is not None:
        key = torch.cat([prefix[:, :, 0], key], 1)
        value = torch.cat([prefix[:, :, 1], value], 1)
    attended = _attention(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), mask)
    return attended.transpose(1, 2).flatten(2)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, feed_forward: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.attention_output = zero_initialised(width, width)
        self.feed_forward_input = nn.Linear(width, feed_forward)
        self.feed_forward_output = zero_initialised(feed_forward, width)

    def forward(
        self, hidden: Tensor, modulation: Tensor, rotations: Tensor, prefix: Tensor | None, mask: Tensor
    ) -> Tensor:
        """Apply attention and then the feed-forward network, each as a residual.

        Args:
            hidden: (clips, tokens, width), float32 whatever the weights are.
            modulation: (clips, ``MODULATIONS``, width).
            rotations: (2, tokens, 1, 1, head width): the cosines and signed sines of each token's time.
            prefix: (clips, prefix tokens, 2, heads, head width): further keys and values.
            mask: (clips, 1, 1, keys), to be added to the attention scores.
        """
        shift, scale, gate, feed_shift, feed_scale, feed_gate = modulation.split([1] * MODULATIONS, 1)
        projected = self.query_key_value(_modulated(hidden, shift, scale))
        attended = self.attention_output(_rotary_attention(projected, rotations, prefix, mask, self.heads))
        hidden = torch.addcmul(hidden, attended, gate)
        widened = self.feed_forward_input(_modulated(hidden, feed_shift, feed_scale))
        return torch.addcmul(hidden, self.feed_forward_output(functional.silu(widened)), feed_gate)
