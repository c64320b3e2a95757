"""Open a checkpoint's denoiser and encoders: on the CPU from its graphs, and on a GPU in torch."""

from functools import cached_property
from pathlib import Path

from omnimotion_backend.graphs import archive
from omnimotion_backend.graphs.archive import Graph
from omnimotion_denoiser.accelerators import accelerator
from omnimotion_denoiser.denoiser import Denoiser, read_fastest
from omnimotion_denoiser.runtime import GraphRuntime
from omnimotion_encoders.runtime import GraphEncoders
from omnimotion_engine.checkpoints import GRAPHS
from omnimotion_motion import extras, files
from omnimotion_motion.settings import Settings


class OpenedModel:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.checkpoint, self._config, self._stored = read_fastest(folder)

    def denoiser(self, device: str | None) -> Denoiser:
        if (chosen := accelerator(device)) is None:
            return Denoiser(self.checkpoint, self._config, GraphRuntime(self._graphs, self._stored, self._folder))
        from omnimotion_denoiser.torch_runtime import load_network, torch_denoiser

        network = load_network(self._folder, self._config.network, self._stored)
        return torch_denoiser(self.checkpoint, network, self._config.sampling, chosen)

    def encoders(self) -> GraphEncoders:
        return GraphEncoders(self.checkpoint, self._graphs, self._stored, self._folder)

    @cached_property
    def _graphs(self) -> dict[str, Graph]:
        """A checkpoint without graphs of its own is left as it is, and they are kept in the cache."""
        cached = Settings().home / "cache" / "graphs" / f"{archive.key_of(self.checkpoint)}.zip"
        for path in (self._folder / GRAPHS, cached):
            if graphs := archive.read(path, self.checkpoint):
                return graphs
        extras.require(f"{self._folder} has no {GRAPHS} for this release, and making one", "torch", "onnx")
        from omnimotion_training.exporting import exported

        files.make_folder(cached.parent)
        files.write_bytes(cached, exported(self._folder))
        return archive.read(cached, self.checkpoint) or {}
