"""Between a body part's frames and the transformer's tokens.

Noise is added to each token's principal components, which is all of it that a network this narrow could see. The
network starts from the best linear guess at the clean components, so its layers learn only what is not linear.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_denoiser.blocks import zeroed


def windows(frames: Tensor, per_token: int) -> Tensor:
    """(clips, frames, columns) to (clips, tokens, columns of twice a token's frames), centred on each token."""
    before = per_token // 2
    index = torch.arange(-before, frames.shape[1] + per_token - before).clamp(0, frames.shape[1] - 1)
    return frames[:, index.unfold(0, 2 * per_token, per_token)].flatten(2)


class PartCodec(nn.Module):
    basis: Tensor
    spread: Tensor

    def __init__(self, columns: int, per_token: int, components: int, width: int, fades: bool = True) -> None:
        super().__init__()
        self.per_token, self.fades = per_token, fades
        self.register_buffer("basis", torch.zeros(components, per_token * columns))
        self.register_buffer("spread", torch.ones(components))
        self.enter = zeroed(components, width)
        self.leave = zeroed(width, (1 + fades) * per_token * columns)

    @torch.no_grad()
    def fit(self, frames: Tensor, first_channel: int) -> None:
        """Find the components of (clips, frames, columns), and route them through channels of their own."""
        tokens = frames.reshape(-1, self.basis.shape[1]).double()
        variances, directions = torch.linalg.eigh(tokens.T @ tokens / len(tokens))
        self.basis.copy_(directions.flip(1).T[: len(self.basis)])
        self.spread.copy_(variances.flip(0)[: len(self.basis)].clamp(min=1e-3).sqrt())
        routed = max(0, min(len(self.basis), self.enter.out_features - first_channel))
        channels = slice(first_channel, first_channel + routed)
        self.enter.weight[channels, :routed] = torch.eye(routed)
        clean = (self.encode(frames) / self.spread.sqrt()).flatten(0, 1)[:, :routed]
        covariance = clean.T @ (windows(frames, self.per_token) if self.fades else frames).flatten(0, 1) / len(clean)
        self.leave.weight[:, channels] = covariance.T / self.spread[:routed]

    def encode(self, frames: Tensor) -> Tensor:
        """(clips, frames, columns) to (clips, tokens, components)."""
        return functional.linear(frames.reshape(len(frames), -1, self.basis.shape[1]), self.basis)

    def embed(self, noisy: Tensor, signal: Tensor) -> Tensor:
        """Components that are ``signal`` parts clean and the rest noise, to (clips, tokens, width)."""
        gain = signal * self.spread**1.5 / ((signal * self.spread) ** 2 + (1 - signal) ** 2)
        return self.enter(noisy * gain)

    def decode(self, hidden: Tensor) -> Tensor:
        """(clips, tokens, width) to (clips, frames, columns). Neighbouring tokens cross-fade, so no edge ticks."""
        if not self.fades:
            return self.leave(hidden).float()
        size = self.per_token
        first, second = self.leave(hidden).float().unflatten(-1, (2, size, -1)).unbind(2)
        fade = torch.sin((torch.arange(size, device=hidden.device) + 0.5) * (torch.pi / 2 / size))[:, None] ** 2
        between = torch.lerp(second[:, :-1], first[:, 1:], fade).flatten(1, 2)
        return torch.cat([first[:, 0, size // 2 :], between, second[:, -1, : size // 2]], 1)
