"""Stand-ins for the rivals' compute: stock torch transformers with random weights, at the published sizes and steps.

They make no motion, and leave out their samplers' arithmetic and any clean-up.
"""

from dataclasses import dataclass

import torch
from torch import nn


@dataclass(frozen=True)
class Stack:
    layers: int
    width: int
    feed_forward: int
    tokens: int
    passes: int = 1
    """Side by side, for guidance."""
    calls: int = 1

    def work(self, dtype):
        layer = nn.TransformerEncoderLayer(self.width, self.width // 64, self.feed_forward, batch_first=True)
        stack = nn.TransformerEncoder(layer, self.layers, enable_nested_tensor=False).to(dtype).eval()
        tokens = torch.randn(self.passes, self.tokens, self.width, dtype=dtype)
        return torch.inference_mode()(lambda turn: stack(tokens))


_WORDS = 10
"""Tokens of a short prompt, with no padding."""
RIVALS = {
    "MotionLCM": (Stack(24, 1024, 4096, _WORDS), [Stack(9, 256, 1024, 16), Stack(9, 256, 1024, 150)]),
    "DiP": (Stack(6, 768, 3072, _WORDS), [Stack(8, 512, 1024, 60, passes=2, calls=25)]),
    "MDM": (Stack(12, 512, 2048, _WORDS), [Stack(8, 512, 1024, 101, passes=2, calls=50)]),
    "Kimodo": (None, [Stack(16, 1024, 2048, 202, passes=3, calls=200)]),
}
"""Each one's text encoder, and its networks, for 5 seconds of motion. DiP and MDM work at 20 fps, and DiP makes 2
seconds in 10 steps. Kimodo's text encoder of 8 billion weights is left out."""
