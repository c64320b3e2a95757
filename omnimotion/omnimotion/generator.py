"""Generate motion in this process."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from omnimotion import models
from omnimotion_core.motion.motion import Motion
from omnimotion_core.stores import checkpoints
from omnimotion_encoders.text import TextEncoder
from omnimotion_gateway import requests
from omnimotion_gateway.pipeline import Pipeline
from omnimotion_proto.v1.request_pb2 import GenerateRequest

_Request = Mapping[str, Any] | str | os.PathLike[str]


def make_request(
    text: str | Sequence[str] | None, request: _Request | None, seconds: float | None, seed: int | None, **output: Any
) -> GenerateRequest:
    """A request, from a file or its JSON form, with every argument that is not ``None`` laid over it."""
    prompts = {"timeline": [{"text": it} for it in text]} if isinstance(text, list | tuple) else {"text": text}
    changes = requests.parse({**prompts, "seconds": seconds, "seed": seed, "output": output})
    if isinstance(request, str | os.PathLike):
        return requests.overridden(requests.read(Path(request)), changes)
    return requests.overridden(requests.parse({} if request is None else request), changes)


def load_pipeline(model: str | os.PathLike[str] | None, device: str | None) -> Pipeline:
    folder = models.find(model)
    checkpoint = checkpoints.load_record(folder, "denoiser")
    # The text encoder loads, or downloads, while torch is imported.
    with ThreadPoolExecutor(1) as pool:
        text_encoder = pool.submit(TextEncoder, checkpoint.text_encoder)
        from omnimotion_denoiser.denoiser import Denoiser
        from omnimotion_denoiser.devices import choose_device

        denoiser = Denoiser.load(folder, choose_device(device))
        return Pipeline(text_encoder.result(), denoiser)


class Generator:
    """A loaded model. Make one and keep it: loading takes far longer than generating.

    Args:
        model: ``"starter"``, or the folder of a model that you trained. The default is ``OMNIMOTION_MODEL``.
        device: ``"cpu"``, ``"cuda"`` or the like. The default is CUDA where there is one.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None, device: str | None = None) -> None:
        self._pipeline = load_pipeline(model, device)

    def generate(
        self,
        text: str | Sequence[str] | None = None,
        *,
        seconds: float | None = None,
        seed: int | None = None,
        request: _Request | None = None,
        fps: float | None = None,
        in_place: bool | None = None,
        raw: bool | None = None,
    ) -> Motion:
        """Make a motion. The other arguments override the fields of ``request``.

        Args:
            text: What the body does, or a list of prompts to play one after another.
            seconds: The length of the whole motion; by default 5 for each prompt.
            seed: With none, one is drawn, and the motion's ``seed`` tells which.
            request: A request as a dictionary, or the path of one in a JSON file.
            fps: Frames a second; by default 30.
            in_place: Take out the travel.
            raw: Skip the smoothing and the planting of feet.

        Raises:
            OmniMotionError: for bad input, with one line that names the cause.
        """
        plan = requests.plan(make_request(text, request, seconds, seed, fps=fps, in_place=in_place, raw=raw))
        return self._pipeline.run([plan])[0]
