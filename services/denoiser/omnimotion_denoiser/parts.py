"""Between a body part's frames and the transformer's tokens.

Noise is added to each token's principal components, which is all of it that a network this narrow could see. The
network starts from the best linear guess at the clean components, so its layers learn only what is not linear.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.blocks import zero_initialised

_SMALLEST_VARIANCE = 1e-3
"""Of a component. One that the sample never moves would otherwise be divided by zero."""


def windows(frames: Tensor, per_token: int) -> Tensor:
    """(clips, frames, columns) to (clips, tokens, columns of twice a token's frames), centred on each token."""
    before = per_token // 2
    index = torch.arange(-before, frames.shape[1] + per_token - before).clamp(0, frames.shape[1] - 1)
    return frames[:, index.unfold(0, 2 * per_token, per_token)].flatten(2)


class PartCodec(nn.Module):
    basis: Tensor
    """(components, columns of a token's frames): the principal directions."""
    deviations: Tensor
    """(components,): the standard deviation along each."""

    def __init__(self, columns: int, per_token: int, components: int, width: int, cross_fades: bool = True) -> None:
        super().__init__()
        self.per_token = per_token
        self.cross_fades = cross_fades
        self.register_buffer("basis", torch.zeros(components, per_token * columns))
        self.register_buffer("deviations", torch.ones(components))
        self.input_projection = zero_initialised(components, width)
        self.output_projection = zero_initialised(width, (1 + cross_fades) * per_token * columns)

    @torch.no_grad()
    def fit(self, frames: Tensor, first_channel: int) -> None:
        """Find the components of (clips, frames, columns), and route them through channels of their own."""
        tokens = frames.reshape(-1, self.basis.shape[1]).double()
        variances, directions = torch.linalg.eigh(tokens.T @ tokens / len(tokens))
        self.basis.copy_(directions.flip(1).T[: len(self.basis)])
        self.deviations.copy_(variances.flip(0)[: len(self.basis)].clamp(min=_SMALLEST_VARIANCE).sqrt())
        routed = max(0, min(len(self.basis), self.input_projection.out_features - first_channel))
        channels = slice(first_channel, first_channel + routed)
        self.input_projection.weight[channels, :routed] = torch.eye(routed)
        clean = (self.encode(frames) / self.deviations.sqrt()).flatten(0, 1)[:, :routed]
        outputs = windows(frames, self.per_token) if self.cross_fades else frames
        covariance = clean.T @ outputs.flatten(0, 1) / len(clean)
        self.output_projection.weight[:, channels] = covariance.T / self.deviations[:routed]

    def encode(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to (clips, tokens, components)."""
        return functional.linear(frames.reshape(frames.shape[0], -1, self.basis.shape[1]), self.basis)

    def frames_of(self, components: Tensor) -> Tensor:
        """The smallest (clips, frames, columns) that ``encode`` to these (clips, tokens, components)."""
        return (components @ self.basis).unflatten(-1, (self.per_token, -1)).flatten(1, 2)

    def embed(self, noisy: Tensor, signal: Tensor) -> Tensor:
        """Components that are ``signal`` parts clean and the rest noise, to (clips, tokens, width)."""
        noisy_variance = (signal * self.deviations) ** 2 + (1 - signal) ** 2
        # The Wiener filter, over the square root of each deviation, so that large components do not drown small ones.
        gain = signal * self.deviations**1.5 / noisy_variance
        return self.input_projection(noisy * gain)

    def decode(self, hidden: Tensor) -> Tensor:
        """(clips, tokens, width) to (clips, frames, columns). Neighbouring tokens cross-fade, so no edge ticks."""
        if not self.cross_fades:
            return self.output_projection(hidden).float()
        size = self.per_token
        first_half, second_half = self.output_projection(hidden).float().unflatten(-1, (2, size, -1)).unbind(2)
        between = torch.lerp(second_half[:, :-1], first_half[:, 1:], self._fade()[:, None]).flatten(1, 2)
        return torch.cat([first_half[:, 0, size // 2 :], between, second_half[:, -1, : size // 2]], 1)

    def _fade(self) -> Tensor:
        """The later token's share of each frame from one token's middle to the next's."""
        size = self.per_token
        return torch.sin((torch.arange(size, device=self.basis.device) + 0.5) * (torch.pi / 2 / size)) ** 2

    def components(self, hidden: Tensor) -> Tensor:
        """``encode(decode(hidden))``, with the two folded into small matrices. A graph does that once, as it opens."""
        if not self.cross_fades:
            return self.encode(self.decode(hidden))
        own, of_previous, of_next, at_start, at_end = self._folded_matrices()
        with_one = functional.pad(hidden, (0, 1), value=1)
        opening = torch.cat([with_one[:, :1] @ at_start, (with_one @ of_previous)[:, :-1]], 1)
        closing = torch.cat([(with_one @ of_next)[:, 1:], with_one[:, -1:] @ at_end], 1)
        return with_one @ own + opening + closing

    def _folded_matrices(self) -> tuple[Tensor, ...]:
        """Each is (width + 1, components), with the bias last.

        They give a token's components from itself, from the token before and from the one after, and then what the
        first token and the last give in place of the neighbour that they lack.
        """
        size = self.per_token
        layer = self.output_projection
        halves = torch.cat([layer.weight, layer.bias[:, None]], 1).reshape(2, size, -1, layer.in_features + 1)
        # A half runs from one token's middle to the next's, so its later frames are a token's first.
        basis = self.basis.reshape(self.basis.shape[0], size, -1).roll(size // 2, 1)
        by_frame = (basis.transpose(0, 1) @ halves).flatten(0, 1)
        opens = (torch.arange(size, device=basis.device) >= size // 2).float()
        closes = 1 - opens
        fade = self._fade()
        none = torch.zeros_like(fade)
        shares_of_halves = [
            (opens * fade, closes * (1 - fade)),
            (none, opens * (1 - fade)),
            (closes * fade, none),
            (opens * (1 - fade), none),
            (none, closes * fade),
        ]
        shares = torch.stack([torch.cat(pair) for pair in shares_of_halves])
        matrices = (shares @ by_frame.flatten(1)).reshape(len(shares_of_halves), -1, layer.in_features + 1)
        return matrices.transpose(1, 2).unbind(0)
