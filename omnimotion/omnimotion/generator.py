"""Generate motion in this process."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from omnimotion import models
from omnimotion.asking import PathLike
from omnimotion.interface import MotionMaker, OnProgress, Steerable
from omnimotion_encoders.text import open_text_encoder
from omnimotion_engine import checkpoints, planning
from omnimotion_engine.assets import Assets
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan
from omnimotion_motion.motion import Motion
from omnimotion_proto.v1.request_pb2 import GenerateRequest


def load_pipeline(model: PathLike | None, device: str | None, plan: Plan | None = None) -> Pipeline:
    """A ``plan`` that the model cannot make is refused before the wait."""
    folder = models.find(model)
    checkpoint = checkpoints.load_record(folder, "denoiser")
    if plan:
        plan.check(checkpoint)
        plan.check_fits_in_memory()
    # The text encoder loads, or downloads, while torch is imported.
    with ThreadPoolExecutor(1) as pool:
        text_encoder = pool.submit(open_text_encoder, checkpoint.text_encoder)
        from omnimotion_denoiser.denoiser import Denoiser, load_network, read_checkpoint
        from omnimotion_denoiser.devices import choose_device
        from omnimotion_encoders.learned import Encoders

        checkpoint, config, stored = read_checkpoint(folder)
        network = load_network(folder, config.network, stored)
        denoiser = Denoiser(checkpoint, network, config.sampling, choose_device(device))
        return Pipeline(text_encoder.result(), Encoders.load(folder, checkpoint, stored), denoiser)


class Generator(MotionMaker):
    """A loaded model. Make one and keep it: loading takes far longer than generating.

    Args:
        model: ``"starter"``, a published name, or a checkpoint's folder. The default is ``OMNIMOTION_MODEL``.
        device: ``"cpu"``, ``"cuda"`` or the like. The default is CUDA where there is one.
    """

    def __init__(self, model: PathLike | None = None, device: str | None = None) -> None:
        self._pipeline = load_pipeline(model, device)

    def _whole(self, request: GenerateRequest, assets: Assets, on_progress: OnProgress) -> Motion:
        return self._pipeline.run([planning.plan(request, assets)], on_progress)[0]

    def _pieces(self, request: GenerateRequest, assets: Assets) -> Iterator[Motion]:
        return self._pipeline.stream(planning.plan(request, assets))

    def _steered(self, request: GenerateRequest, assets: Assets) -> Steerable:
        from omnimotion_engine.steering import Steering

        return Steering(self._pipeline, request, assets)
