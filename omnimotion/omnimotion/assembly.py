"""Put the parts together as servers and workers."""

import threading
from collections.abc import Callable, Collection
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

from omnimotion import models
from omnimotion_backend.queue.worker import Attempt, Runner, Worker
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.ledger import KINDS
from omnimotion_engine import checkpoints
from omnimotion_engine.pipeline import Pipeline
from omnimotion_motion.settings import Settings

if TYPE_CHECKING:
    from omnimotion_backend.queue.sweeper import Notify
    from omnimotion_backend.rpc.server import Server

WORKER_SLOTS = 4
_loading = threading.RLock()


class Embedded:
    """A model in this process, which threads share. It is loaded when it is first needed."""

    def __init__(self, model: Any, device: str | None) -> None:
        self.folder = models.find(model)
        self._load = cache(partial(self._loaded, device))

    def _loaded(self, device: str | None) -> tuple[Pipeline, Pipeline]:
        from omnimotion.generator import load_parts
        from omnimotion_denoiser.batching import Background, Batcher

        text_encoder, encoders, denoiser = load_parts(self.folder, device)
        batcher = Batcher.of(denoiser)
        return Pipeline(text_encoder, encoders, batcher), Pipeline(text_encoder, encoders, Background(batcher))

    def live(self) -> Pipeline:
        with _loading:
            return self._load()[0]

    def background(self) -> Pipeline:
        with _loading:
            return self._load()[1]


def make_worker(
    catalogue: Catalogue, served: Callable[[], Pipeline], kinds: Collection[str] = KINDS, slots: int = WORKER_SLOTS
) -> Worker:
    @lru_cache(1)
    def published(checkpoint: str) -> Embedded:
        return Embedded(catalogue.model_folder(checkpoint), None)

    def pipeline_for(checkpoint: str) -> Pipeline:
        if served().checkpoint.id != checkpoint:
            getattr(served, "forget", lambda: None)()
        if (pipeline := served()).checkpoint.id == checkpoint:
            return pipeline
        with _loading:
            return published(checkpoint).background()

    def run(kind: str, attempt: Attempt) -> Any:
        if kind == "import":
            from omnimotion_dataset.job import run as import_takes

            return import_takes(attempt)
        if kind == "captioning":
            from omnimotion_captioner.job import run as caption

            return caption(attempt)
        from omnimotion_gateway.job import run as generate

        return generate(pipeline_for, attempt)

    runners: dict[str, Runner] = {kind: partial(run, kind) for kind in kinds}
    return Worker(catalogue, runners, slots)


def for_jobs(model: str | None, device: str | None) -> Callable[[], Pipeline]:
    """The services, if the settings name a denoiser, and else a model in this process."""
    from omnimotion_gateway.remote import Backend

    return Backend(background=True) if Settings().denoiser_address and not model else Embedded(model, device).background


def notifier() -> "Notify | None":
    """What wakes the workers, if there is a broker."""
    if not Settings().broker_url:
        return None
    from omnimotion_backend.queue.broker import Notifier

    return Notifier().notify


def run_gateway(address: str, embedded: Embedded | None) -> None:
    """With no broker, it runs the jobs too."""
    from omnimotion_backend.queue.sweeper import Sweeper, in_process
    from omnimotion_backend.rpc import monitoring, server
    from omnimotion_gateway import service
    from omnimotion_gateway.remote import Backend

    catalogue = Catalogue()
    if embedded:
        _warm(embedded.live())
    worker = make_worker(catalogue, embedded.background if embedded else Backend(background=True))
    sweeper = Sweeper(catalogue.ledger, notifier() or in_process(worker))
    for kind in KINDS:
        monitoring.WAITING_ITEMS.labels(kind).set_function(partial(lambda kind: sweeper.waiting.get(kind, 0), kind))
    backend = Backend()
    servicer = service.MotionServicer(embedded.live if embedded else backend, catalogue, sweeper.prompt)
    try:
        server.Server(service.SERVICE, servicer, address, service.MOST_BYTES).run(
            lambda: bool(embedded) or backend.is_whole()
        )
    finally:
        worker.stopping.set()


def _warm(pipeline: Pipeline) -> None:
    from omnimotion_engine.plan import Plan, Segment

    pipeline.run([Plan((Segment("walk", 150),), 0)])
    if "music" in pipeline.checkpoint.conditions:
        _warm_music(pipeline.encoders)


def _warm_music(encoders: Any) -> None:
    """librosa, which the wide set of features needs, compiles itself on first use."""
    import numpy as np

    from omnimotion_motion.audio import MUSIC_SAMPLES

    encoders.encode("music", np.random.default_rng(0).standard_normal((150, MUSIC_SAMPLES), np.float32))


def inner_server(part: str, address: str, model: str | None, device: str | None) -> "Server":
    from omnimotion.loading import OpenedModel
    from omnimotion_backend.rpc.server import Server
    from omnimotion_backend.rpc.tensors import MOST_BYTES
    from omnimotion_encoders import service
    from omnimotion_gateway.remote import SERVICES

    folder = models.find(model)
    checkpoint = checkpoints.load_record(folder, "denoiser")
    servicer = object()
    if part == "text-encoder":
        from omnimotion_encoders.text import open_text_encoder

        servicer = service.TextServicer(open_text_encoder(checkpoint.text_encoder))
    elif part == "denoiser":
        from omnimotion_denoiser.batching import Batcher
        from omnimotion_denoiser.service import DenoiserServicer

        servicer = DenoiserServicer(Batcher.of(OpenedModel(folder).denoiser(device)))
    else:
        encoders = OpenedModel(folder).encoders()
        if part == "audio-encoder" and "music" in checkpoint.conditions:
            _warm_music(encoders)
        servicer = service.ConditionServicer(encoders, checkpoint, part)
    return Server(SERVICES[part], servicer, address, MOST_BYTES, checkpoint.id)
