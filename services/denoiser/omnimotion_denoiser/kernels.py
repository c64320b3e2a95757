"""Faster ways to run a trained network, none of which has to be compiled."""

import platform
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection

import torch
from torch import Tensor, nn

_MOST_GRAPHS = 64
_USUAL_ROWS = 64


class _Packed(nn.Module):
    """A linear layer with its weights in oneDNN's own layout.

    Torch otherwise lays them out again at each call, which for a clip's few tokens takes longer than the product.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, _USUAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.data

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(rows.contiguous(), self._weight, self._bias, "none", [], "")


def pack(module: nn.Module, names: Collection[str] | None = None) -> None:
    """Replace the linear layers in a module, or in its named children, on an x86 processor. They cannot be trained."""
    if not (torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")):
        return
    for name, child in module.named_children():
        if names is not None and name not in names:
            continue
        if isinstance(child, nn.Linear) and child.weight.is_cpu:
            setattr(module, name, _Packed(child))
        else:
            pack(child)


class Replayed:
    """A function of CUDA tensors, recorded as a graph for each set of shapes, so that a call is one launch."""

    def __init__(self, function: Callable[..., Tensor], device: torch.device) -> None:
        self._function = function
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._graphs: OrderedDict[object, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = OrderedDict()
        self._pool = torch.cuda.graph_pool_handle()
        self._in_use = threading.Lock()

    def __call__(self, *given: Tensor) -> Tensor:
        with self._in_use, torch.cuda.device(self._device):
            if (shapes := tuple(tensor.shape for tensor in given)) not in self._graphs:
                self._graphs[shapes] = self._recorded([tensor.clone() for tensor in given])
            self._graphs.move_to_end(shapes)
            if len(self._graphs) > _MOST_GRAPHS:
                self._graphs.popitem(last=False)
            graph, inputs, output = self._graphs[shapes]
            for held, new in zip(inputs, given, strict=True):
                held.copy_(new)
            graph.replay()
            # The graphs share their memory, so the next would overwrite it.
            return output.clone()

    def _recorded(self, inputs: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        # What the libraries set up on first use cannot be recorded.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._function(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            output = self._function(*inputs)
        return graph, inputs, output
