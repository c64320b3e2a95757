"""Learned encoders of a speech waveform. Both take (clips, frames, samples of a frame) and give a row a frame."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from omnimotion_motion.audio import SPEECH_SAMPLES

_BANDS = 24
_HOPS = 2


class FilterEncoder(nn.Module):
    """A bank of learned filters, whose log energies go through two convolutions.

    The filters start as a spectrum's, so it hears loudness from the first step, and half an hour of speech trains it.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        taps = 2 * SPEECH_SAMPLES // _HOPS
        cycles = torch.logspace(-2.1, -0.45, _BANDS)[:, None]
        times = torch.arange(taps) - taps / 2
        windows = torch.exp(-((times * cycles / 2.5) ** 2)) * torch.hann_window(taps)
        waves = torch.cat([part(2 * torch.pi * cycles * times) * windows for part in (torch.cos, torch.sin)])
        # Stored large, so that a step of the optimiser is a small change to them.
        self.filters = nn.Parameter(10 * waves)
        self.near = nn.Conv1d(_BANDS * _HOPS, width, 5, padding=2, padding_mode="replicate")
        self.far = nn.Conv1d(width, width, 7, padding=9, dilation=3, padding_mode="replicate")

    def forward(self, waveform: Tensor) -> Tensor:
        hop = SPEECH_SAMPLES // _HOPS
        hops = functional.pad(waveform.flatten(1), (hop // 2, hop - hop // 2)).reshape(waveform.shape[0], -1, hop)
        windows = torch.cat([hops[:, :-1], hops[:, 1:]], 2)
        energies = (windows @ self.filters.T).float().square().unflatten(-1, (2, _BANDS)).sum(2)
        heard = self.near((torch.log1p(energies / 0.3) / 3).reshape(*waveform.shape[:2], -1).transpose(1, 2))
        return (heard + self.far(functional.silu(heard))).transpose(1, 2)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()

        def convolution(channels: int, step: int) -> list[nn.Module]:
            return [nn.Conv1d(channels, outputs, 15, step, padding=7), _ChannelNorm(outputs)]

        self.main = nn.Sequential(*convolution(inputs, stride), nn.LeakyReLU(), *convolution(outputs, 1))
        changes = stride > 1 or inputs != outputs
        self.short_cut = nn.Sequential(*convolution(inputs, stride)) if changes else nn.Identity()

    def forward(self, signal: Tensor) -> Tensor:
        return functional.leaky_relu(self.main(signal) + self.short_cut(signal))


class _ChannelNorm(nn.LayerNorm):
    """Unlike a batch norm, it makes a clip's features depend neither on its batch nor on the number of processes."""

    def forward(self, signal: Tensor) -> Tensor:
        return super().forward(signal.transpose(1, 2)).transpose(1, 2)


class ResidualEncoder(nn.Module):
    """EMAGE's: six residual convolutions, whose strides multiply to a frame's samples."""

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = [1, *[width // 4] * 3, *[width // 2] * 2, width]
        self.layers = nn.Sequential(*map(_Residual, channels, channels[1:], (5, 6, 1, 6, 1, 3)))

    def forward(self, waveform: Tensor) -> Tensor:
        return self.layers(waveform.flatten(1)[:, None]).transpose(1, 2)
