"""The public ``MotionService``."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain

from omnimotion_backend.rpc import calls, motions, stages
from omnimotion_backend.stores import ledger
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.objects import CHUNK_BYTES
from omnimotion_engine import misses, planning, requests, rigged_stream
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.staging.production import Production
from omnimotion_engine.steering import Steering
from omnimotion_gateway import stage_job, submission
from omnimotion_gateway.stored_assets import StoredAssets, ending_of, written
from omnimotion_motion.errors import OmniMotionError, OverLimitError, UnavailableError
from omnimotion_motion.motion import Miss
from omnimotion_motion.settings import Settings
from omnimotion_proto.v1 import gateway_pb2 as wire
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

SERVICE = wire.DESCRIPTOR.services_by_name["MotionService"]
MOST_BYTES = 2**26
_WATCH_SECONDS = 0.25
"""Between looks at a job. A new watcher looks more often, since a short job may be about to end."""
_LOOKS_A_SECOND = 10
"""Of all watchers together."""


class MotionServicer:
    def __init__(
        self, pipeline: Callable[[], Pipeline], catalogue: Catalogue, on_submit: Callable[[], None] = lambda: None
    ) -> None:
        self._pipeline = pipeline
        self._catalogue = catalogue
        self._ledger = catalogue.ledger
        self._on_submit = on_submit
        self._most_streams = Settings().max_streams
        self._streams = threading.Semaphore(self._most_streams)
        self._watchers: set[object] = set()

    @contextmanager
    def _stream(self) -> Iterator[StoredAssets]:
        if not self._streams.acquire(blocking=False):
            raise OverLimitError(f"the server is full: it makes {self._most_streams} motions at once; try again soon")
        try:
            yield StoredAssets(self._catalogue)
        finally:
            self._streams.release()

    def Generate(self, request: GenerateRequest) -> Iterator[wire.GenerateResponse]:
        with self._stream() as assets:
            plan = planning.plan(request, assets)
            rig = assets.rig_for(request.output)
            request.name = request.name or "motion"
            request.output.format = ending_of(request.output)
            name = str(requests.file_name(request))
            (motion,) = self._pipeline().run([plan])
            content = written(motion, name, rig, assets.edit(request), request.output, calls.current().check)
            yield from _chunks(content)
            missed = misses.of_result(motion, rig)
            yield wire.GenerateResponse(summary=motions.summary(motion.frames, motion.fps, plan.seed, missed))

    def Stage(self, request: StageRequest) -> Iterator[wire.GenerateResponse]:
        with self._stream() as assets:
            content, summary = stage_job.made(request, assets, self._pipeline(), calls.current().check)
            yield from _chunks(content)
            yield wire.GenerateResponse(summary=summary)

    def StageFrames(self, request: StageRequest) -> Iterator[wire.StageFramesResponse]:
        with self._stream() as assets:
            check_wanted = calls.current().check
            yield from stages.packed(Production(request, assets).perform(self._pipeline(), lambda *_: check_wanted()))

    def Stream(self, request: GenerateRequest) -> Iterator[wire.StreamResponse]:
        with self._stream() as assets:
            plan = planning.plan(request, assets)
            sent = 0
            missed = list[Miss]()
            frames = plan.delivered_frames
            rig = assets.rig_for(request.output)
            pieces = self._pipeline().stream(plan)
            if plan.repeats or plan.rest:
                # It comes in one piece, whose length the model may choose.
                whole = next(pieces)
                frames = whole.frames
                pieces = iter([whole])
            for tracks, piece in rigged_stream.planted(pieces, rig, frames):
                if not sent:
                    yield wire.StreamResponse(header=motions.header(tracks, piece, frames))
                yield from (
                    wire.StreamResponse(frames=message) for message in motions.packed(tracks, sent, piece.misses)
                )
                sent = sent + len(tracks.keys)
                missed = misses.worst([*missed, *piece.misses])
            yield wire.StreamResponse(summary=motions.summary(sent, plan.fps, plan.seed, missed))

    def Steer(self, messages: Iterator[wire.SteerRequest]) -> Iterator[wire.SteerResponse]:
        with self._stream() as assets:
            if (first := next(messages, None)) is None:
                return
            with closing(Steering(self._pipeline(), first.change, assets)) as live:
                rigged = rigged_stream.LiveRig(assets.rig_for(first.change.output))
                sent = 0
                if first.HasField("drive"):
                    _drive(live, first.drive)
                for message in chain([wire.SteerRequest(playhead=first.playhead)], messages):
                    reply = _changed(live, message)
                    if message.HasField("playhead") and (piece := live.advance(message.playhead)):
                        tracks = rigged.tracks(piece, live.foreseen)
                        if not sent:
                            reply = wire.SteerResponse(header=motions.header(tracks, piece, 0), holds_from=0)
                        for frames in motions.packed(tracks, sent, piece.misses):
                            reply.frames.MergeFrom(frames)
                        sent += piece.frames
                    yield reply

    def Upload(self, messages: Iterator[wire.UploadRequest]) -> wire.UploadResponse:
        first = next(messages, wire.UploadRequest())

        def chunks() -> Iterator[bytes]:
            yield from (message.chunk for message in chain([first], messages))
            # To a server, a cancelled upload can look like one that has ended.
            calls.current().check()

        return wire.UploadResponse(asset=self._catalogue.add_asset(first.name, chunks()))

    def Download(self, request: wire.DownloadRequest) -> Iterator[wire.DownloadResponse]:
        return (wire.DownloadResponse(chunk=chunk) for chunk in self._catalogue.asset(request.asset, "asset")[1])

    def SubmitJob(self, request: wire.SubmitJobRequest) -> wire.SubmitJobResponse:
        job = submission.submit(request, self._catalogue, self._pipeline)
        self._on_submit()
        return wire.SubmitJobResponse(job=self._ledger.job(job))

    def GetJob(self, request: wire.GetJobRequest) -> wire.GetJobResponse:
        return wire.GetJobResponse(job=self._ledger.job(request.id, request.first_item))

    def WatchJob(self, request: wire.WatchJobRequest) -> Iterator[wire.WatchJobResponse]:
        told = None
        began = time.monotonic()
        own = object()
        self._watchers.add(own)
        try:
            while calls.current().wanted:
                if (job := self._ledger.job(request.id)) != told:
                    yield wire.WatchJobResponse(job=job)
                if ledger.has_ended(told := job):
                    return
                # Jobs wait while callers do. If their watchers' looks added up, they would keep the callers waiting.
                pause = min(0.02 + (time.monotonic() - began) / 20, _WATCH_SECONDS)
                time.sleep(max(pause, (len(self._watchers) - 1) / _LOOKS_A_SECOND))
        finally:
            self._watchers.remove(own)

    def ListJobs(self, request: wire.ListJobsRequest) -> wire.ListJobsResponse:
        return wire.ListJobsResponse(jobs=self._ledger.latest(request.before if request.HasField("before") else None))

    def CancelJob(self, request: wire.CancelJobRequest) -> wire.CancelJobResponse:
        self._ledger.cancel(request.id)
        return wire.CancelJobResponse(job=self._ledger.job(request.id))

    def DescribeModel(self, request: wire.DescribeModelRequest) -> wire.DescribeModelResponse:
        model = self._pipeline().checkpoint
        actions = model.vocabulary.actions if model.vocabulary else []
        return wire.DescribeModelResponse(
            checkpoint=model.id,
            conditions=model.conditions,
            parts=model.parts,
            text_encoder=model.text_encoder,
            terms=model.terms,
            actions=[wire.KnownAction(name=action.name, prompts=action.prompts) for action in actions],
        )


def _chunks(content: bytes) -> Iterator[wire.GenerateResponse]:
    for first in range(0, len(content), CHUNK_BYTES):
        yield wire.GenerateResponse(chunk=content[first : first + CHUNK_BYTES])


def _changed(live: Steering, message: wire.SteerRequest) -> wire.SteerResponse:
    reply = wire.SteerResponse()
    try:
        if message.HasField("change") or message.clear:
            reply.holds_from = live.change(message.change, list(message.clear))
        if message.HasField("drive"):
            _drive(live, message.drive)
    except UnavailableError:
        raise
    except OmniMotionError as error:
        reply.refusal = str(error)
    return reply


def _drive(live: Steering, stick: wire.Drive) -> None:
    live.drive(stick.x, stick.z, stick.facing if stick.HasField("facing") else None)
