"""Parts of a layer that ONNX Runtime has single operators for.

On so few tokens, the dozens of small operations that they are otherwise traced as take as long as the large products.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor

_NORM_EPSILON = 1e-5
"""Torch's default."""


def traced_as(nodes: Callable[..., Any]) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """In a graph, ``nodes`` takes the function's place. It is given the graph, and then the same arguments."""

    def decorate(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        class Fused(torch.autograd.Function):
            symbolic = staticmethod(nodes)

            @staticmethod
            def forward(context: Any, *arguments: Any) -> Tensor:
                return function(*arguments)

        @wraps(function)
        def either(*arguments: Any) -> Tensor:
            return Fused.apply(*arguments) if torch.jit.is_tracing() else function(*arguments)

        return either

    return decorate


def _integers(graph: Any, values: int | list[int]) -> Any:
    return graph.op("Constant", value_t=torch.tensor(values))


def modulated_norm(graph: Any, hidden: Any, shift: Any, scale: Any) -> Any:
    """For one clip, whose modulation can then be the norm's own gain and bias."""
    return graph.op("LayerNormalization", hidden, scale, shift, axis_i=-1, epsilon_f=_NORM_EPSILON)


def rotary_attention(graph: Any, projected: Any, rotations: Any, prefix: Any, mask: Any, heads: int) -> Any:
    query, key, value = graph.op("Split", projected, axis_i=-1, outputs=3)

    # These are the same in every layer, and the runtime keeps one copy.
    by_half = graph.op("Reshape", rotations, _integers(graph, [2, 0, 2, -1]))
    cosines = _picked(graph, _picked(graph, by_half, axis=0, index=0), axis=1, index=0)
    sines = _picked(graph, _picked(graph, by_half, axis=0, index=1), axis=1, index=1)
    tokens = graph.op("Shape", rotations, start_i=1, end_i=2)
    bias = graph.op("Expand", mask, graph.op("Concat", tokens, _integers(graph, [1]), axis_i=0))

    first_position = _integers(graph, [0])
    query, key = (
        graph.op("com.microsoft::RotaryEmbedding", rows, first_position, cosines, sines) for rows in (query, key)
    )
    if prefix is not None:
        prefix_rows = graph.op("Reshape", prefix, _integers(graph, [0, 0, -1]))
        prefix_key, prefix_value = graph.op("Split", prefix_rows, axis_i=-1, outputs=2)
        key = graph.op("Concat", prefix_key, key, axis_i=1)
        value = graph.op("Concat", prefix_value, value, axis_i=1)
    left_out = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
    inputs = [query, key, value, left_out, left_out, bias]
    attended = graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=heads)
    return attended.setType(projected.type().with_sizes([None, None, None]))


def _picked(graph: Any, tensor: Any, axis: int, index: int) -> Any:
    return graph.op("Gather", tensor, _integers(graph, index), axis_i=axis)
