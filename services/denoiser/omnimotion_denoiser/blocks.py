"""A transformer layer that is modulated by the noise level and attends to a prefix."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def zeroed(inputs: int, outputs: int) -> nn.Linear:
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
    """Half of each head turns with time. The other half does not, for the prefix, which has none."""
    cosines, sines = sinusoids(frames, head_width // 2, 20, 1200).chunk(2, -1)
    still = (0, head_width // 4)
    cosines, sines = functional.pad(cosines, still, value=1), functional.pad(sines, still)
    return torch.stack([torch.cat([cosines, cosines], -1), torch.cat([-sines, sines], -1)])[:, :, None, None]


def normalised(hidden: Tensor) -> Tensor:
    return functional.layer_norm(hidden, hidden.shape[-1:])


def _modulated(hidden: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, normalised(hidden).to(scale.dtype), scale)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.requires_grad and query.is_cpu:
        # On sequences this short, the fused kernel's backward pass takes several times as long as these products'.
        return ((query * query.shape[-1] ** -0.5) @ key.mT + mask).softmax(-1) @ value
    return functional.scaled_dot_product_attention(query, key, value, mask)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, feed_forward: int) -> None:
        super().__init__()
        self.heads = heads
        self.attend = nn.Linear(width, 3 * width, bias=False)
        self.merge = zeroed(width, width)
        self.widen = nn.Linear(width, feed_forward)
        self.narrow = zeroed(feed_forward, width)

    def forward(self, hidden: Tensor, modulation: Tensor, turns: Tensor, prefix: Tensor | None, mask: Tensor) -> Tensor:
        """Refine the tokens.

        Args:
            hidden: (clips, tokens, width), float32 whatever the weights are.
            modulation: (clips, 6, 1, width): a shift, a scale and a gate for each half of the layer.
            turns: (2, tokens, 1, 1, head width): the cosines and signed sines of each token's time.
            prefix: (clips, prefix tokens, 2, heads, head width): further keys and values.
            mask: (clips, 1, 1, keys), to be added to the attention scores.
        """
        shift, scale, gate, wide_shift, wide_scale, wide_gate = modulation.unbind(1)
        projected = self.attend(_modulated(hidden, shift, scale)).unflatten(-1, (3, self.heads, -1))
        timed, value = projected[:, :, :2], projected[:, :, 2]
        timed = torch.addcmul(timed * turns[0], timed.roll(timed.shape[-1] // 2, -1), turns[1])
        query, key = timed.unbind(2)
        if prefix is not None:
            key, value = torch.cat([prefix[:, :, 0], key], 1), torch.cat([prefix[:, :, 1], value], 1)
        attended = _attention(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), mask)
        hidden = torch.addcmul(hidden, self.merge(attended.transpose(1, 2).flatten(2)), gate)
        wide = self.widen(_modulated(hidden, wide_shift, wide_scale))
        return torch.addcmul(hidden, self.narrow(functional.silu(wide)), wide_gate)
