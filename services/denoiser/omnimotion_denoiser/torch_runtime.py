"""Run a network in torch: on a GPU, or while it is being trained."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from omnimotion_backend.stores import weights
from omnimotion_denoiser import stages
from omnimotion_denoiser.config import DenoiserConfig, NetworkConfig, SamplingConfig
from omnimotion_denoiser.denoiser import Denoiser
from omnimotion_denoiser.network import Network, build_network
from omnimotion_denoiser.runtime import Prepared
from omnimotion_engine.checkpoints import ENCODER_PREFIX, Checkpoint

_MOST_GRAPHS = 64


def load_network(folder: Path, config: NetworkConfig, stored: Mapping[str, ndarray]) -> Network:
    network = build_network(config)
    own = {name: array for name, array in stored.items() if not name.startswith(ENCODER_PREFIX)}
    weights.restore(network, own, folder)
    return network


def torch_denoiser(
    checkpoint: Checkpoint, network: Network, sampling: SamplingConfig, device: torch.device
) -> Denoiser:
    """It takes the network over, and moves it to the device."""
    return Denoiser(
        checkpoint, DenoiserConfig(network=network.config, sampling=sampling), TorchRuntime(network, device)
    )


class TorchRuntime:
    """In float32. In bfloat16, a clip would be rounded differently in each size of batch, by centimetres."""

    batch_clips = 32
    workers = 1

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network = network.eval().requires_grad_(False).to(device)
        self._device = device
        self._transform = Replayed(network.transform, device) if device.type == "cuda" else network.transform

    def divided(self) -> tuple[()]:
        return ()

    def _tensors(self, *arrays: Any) -> list[Tensor]:
        return [torch.as_tensor(array, device=self._device) for array in arrays]

    @torch.inference_mode()
    def prepare(self, noise: ndarray, levels: ndarray, conditions: Sequence[ndarray]) -> Prepared:
        conditioning, prefix, token_bias, mask, rotations, jaw_offset = stages.prepare(
            self._network, *self._tensors(noise, levels, *conditions)
        )
        return Prepared(conditioning, prefix, token_bias, mask, rotations, jaw_offset.cpu().numpy())

    @torch.inference_mode()
    def transform(self, noisy: ndarray, levels: ndarray, *prepared: Any) -> ndarray:
        return self._transform(*self._tensors(noisy, levels, *prepared)).cpu().numpy()

    @torch.inference_mode()
    def decode(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray:
        return self._network.decode(*self._tensors(hidden, jaw_offset)).cpu().numpy()

    @torch.inference_mode()
    def encode(self, frames: ndarray) -> ndarray:
        return self._network.encode(*self._tensors(frames)).cpu().numpy()

    @torch.inference_mode()
    def components(self, hidden: ndarray, jaw_offset: ndarray) -> ndarray:
        # Torch would fold the matrices again in every call, which is more work than they save.
        return self._network.encode(self._network.decode(*self._tensors(hidden, jaw_offset))).cpu().numpy()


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
