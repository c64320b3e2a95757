"""Generate motion in this process."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from omnimotion import models
from omnimotion.asking import PathLike
from omnimotion.interface import MotionMaker, OnProgress, Steerable
from omnimotion.loading import OpenedModel
from omnimotion_characters.formats.stages import Staging
from omnimotion_denoiser.denoiser import Denoiser
from omnimotion_encoders.text import open_text_encoder
from omnimotion_engine import checkpoints, planning
from omnimotion_engine.assets import Assets
from omnimotion_engine.clips import Encoding, TextEncoding
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan
from omnimotion_motion.motion import Motion
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest


def load_pipeline(model: PathLike | None, device: str | None, plan: Plan | None = None) -> Pipeline:
    """A ``plan`` that the model cannot make is refused before the wait."""
    folder = models.find(model)
    checkpoint = checkpoints.load_record(folder, "denoiser")
    if plan:
        plan.check(checkpoint)
        plan.check_fits_in_memory()
    return Pipeline(*load_parts(folder, device))


def load_parts(folder: Path, device: str | None) -> tuple[TextEncoding, Encoding, Denoiser]:
    # The text encoder loads, or downloads, while the denoiser does.
    with ThreadPoolExecutor(1) as pool:
        text_encoder = pool.submit(open_text_encoder, checkpoints.load_record(folder, "denoiser").text_encoder)
        model = OpenedModel(folder)
        denoiser = model.denoiser(device)
        return text_encoder.result(), model.encoders(), denoiser


class Generator(MotionMaker):
    """A loaded model. Make one and keep it: loading takes far longer than generating.

    Args:
        model: ``"starter"``, a published name, or a checkpoint's folder. The default is ``OMNIMOTION_MODEL``.
        device: ``"cpu"``, ``"cuda"`` or the like. The default is CUDA where torch is installed and can use it.
    """

    def __init__(self, model: PathLike | None = None, device: str | None = None) -> None:
        self._pipeline = load_pipeline(model, device)

    def _whole(self, request: GenerateRequest, assets: Assets, on_progress: OnProgress) -> Motion:
        return self._pipeline.run([planning.plan(request, assets)], on_progress)[0]

    def _pieces(self, request: GenerateRequest, assets: Assets) -> Iterator[Motion]:
        return self._pipeline.stream(planning.plan(request, assets))

    def _staged(self, request: StageRequest, assets: Assets, on_progress: OnProgress) -> Staging:
        from omnimotion_engine.staging.production import Production

        return Production(request, assets).perform(self._pipeline, on_progress)

    def _steered(self, request: GenerateRequest, assets: Assets) -> Steerable:
        from omnimotion_engine.steering import Steering

        return Steering(self._pipeline, request, assets)
