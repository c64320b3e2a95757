"""Generate motion on a server."""

import queue
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from omnimotion.interface import MotionMaker, OnProgress, Steerable
from omnimotion_backend.rpc import motions, stages
from omnimotion_backend.rpc.channels import Connection
from omnimotion_backend.stores.objects import CHUNK_BYTES
from omnimotion_characters import formats
from omnimotion_characters.formats.stages import Player, Staging
from omnimotion_engine import planning, requests, spatial
from omnimotion_engine.assets import Assets
from omnimotion_engine.plan import Plan
from omnimotion_engine.playback import check_stick
from omnimotion_engine.requests import AnyRequest
from omnimotion_motion import aims, files
from omnimotion_motion.audio import Cue
from omnimotion_motion.errors import OmniMotionError, UnavailableError
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.things import Scene
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1 import gateway_pb2 as wire
from omnimotion_proto.v1.gateway_pb2_grpc import MotionServiceStub
from omnimotion_proto.v1.jobs_pb2 import Item, Job
from omnimotion_proto.v1.motion_pb2 import Header, Summary
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

if TYPE_CHECKING:
    from omnimotion_gateway.service import MotionServicer

_PATIENCE_SECONDS = 120


def connect(address: str) -> "Client":
    """A gateway at ``HOST:PORT``, with the methods of a ``Generator``. The token and TLS come from the settings."""
    connection = Connection(address)
    return Client(MotionServiceStub(connection), connection)


class Client(MotionMaker):
    def __init__(self, service: "MotionServiceStub | MotionServicer", connection: Connection | None = None) -> None:
        """With no server, ``service`` is the gateway's own handlers, in this process."""
        self.service = service
        self._connection = connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def upload(self, path: Path) -> str:
        """Store a file on the server, and return its asset id."""
        with path.open("rb") as file:
            chunks = (wire.UploadRequest(chunk=chunk) for chunk in iter(lambda: file.read(CHUNK_BYTES), b""))
            return str(self.service.Upload(chain([wire.UploadRequest(name=path.name)], chunks)).asset)

    def download(self, asset: str, path: Path) -> None:
        _write(path, (reply.chunk for reply in self.service.Download(wire.DownloadRequest(asset=asset))))

    def with_uploads(
        self, request: AnyRequest, assets: Assets | None = None, known: dict[str, str] | None = None
    ) -> AnyRequest:
        """The request with an asset id for each file that it names. ``known`` remembers them for the next."""
        request = deepcopy(request)
        known = {} if known is None else known
        for holder, field in requests.file_fields(request):
            if (name := getattr(holder, field)) not in known and assets and name in assets.in_memory:
                with tempfile.TemporaryDirectory() as folder:
                    formats.save(assets.in_memory[name], Path(folder, "motion.npz"))
                    known[name] = self.upload(Path(folder, "motion.npz"))
            elif name not in known:
                try:
                    known[name] = self.upload(Path(name))
                except OSError as error:
                    raise OmniMotionError(f"cannot read {name}: {error.strerror}") from error
            setattr(holder, field, known[name])
        return request

    def write(self, request: GenerateRequest | StageRequest, path: Path) -> Summary:
        """Have the server make a file. The request names assets, not files."""
        request = deepcopy(request)
        summary = Summary()
        request.output.format = path.suffix[1:]
        request.name = path.stem if requests.is_file_name(path.stem) else "motion"

        def chunks() -> Iterator[bytes]:
            service = self.service
            for reply in service.Stage(request) if isinstance(request, StageRequest) else service.Generate(request):
                summary.MergeFrom(reply.summary)
                yield reply.chunk

        _write(path, chunks())
        return summary

    def _whole(self, request: GenerateRequest, assets: Assets, on_progress: OnProgress) -> Motion:
        (header, coming) = self._stream(request, assets)
        pieces = []
        made = 0.0
        for piece in coming:
            pieces.append(piece)
            made += piece.seconds
            on_progress(made, header.frames / header.fps)
        asked = spatial.aims(request, round(made * FPS), None) if request.path or request.targets else None
        lap = (header.lap[0], header.lap[1], header.lap[2]) if header.lap else None
        motion = replace(joined(pieces), audio=_cues(request, assets), aims=asked, lap=lap)
        if plan := _plan_for_rigs(request, assets):
            motion = replace(_as_planned(motion, plan, 0), aims=plan.constraints.aims)
        if request.output.in_place and motion.aims is not None:
            motion = replace(motion, aims=aims.in_place(motion.aims, motion))
        return motion

    def _pieces(self, request: GenerateRequest, assets: Assets) -> Iterator[Motion]:
        pieces = self._stream(request, assets)[1]
        plan = _plan_for_rigs(request, assets)
        return _all_as_planned(pieces, plan) if plan else pieces

    def _stream(self, request: GenerateRequest, assets: Assets) -> tuple[Header, Iterator[Motion]]:
        replies = self.service.Stream(self.with_uploads(_without_rig(request), assets))
        header = next(replies).header
        return header, (motions.unpacked(reply.frames, header) for reply in replies if reply.HasField("frames"))

    def _staged(self, request: StageRequest, assets: Assets, on_progress: OnProgress) -> Staging:
        from omnimotion_engine.staging.production import scene_of

        made, summary = stages.unpacked(self.service.StageFrames(self.with_uploads(request, assets)))
        scene = scene_of(request, assets)
        cast = []
        for member in request.cast:
            rig = assets.rig(member.output.rig) if member.output.rig else None
            own_scene = scene.scaled(1 / rig.size) if rig else scene
            motion = replace(made[member.name], audio=_cues(member, assets), scene=own_scene)
            cast.append(Player(member.name, motion, rig))
        on_progress(summary.seconds * len(cast), summary.seconds * len(cast))
        return Staging(tuple(cast), scene, summary.seed, motions.misses_of(summary))

    def _steered(self, request: GenerateRequest, assets: Assets) -> Steerable:
        size = assets.rig(request.output.rig).size if request.output.rig else 1
        return _Steered(self, _without_rig(request), assets, size)

    def job(self, job: str) -> Job:
        found: Job = self.service.GetJob(wire.GetJobRequest(id=job, first_item=2**32 - 1)).job
        return found

    def items(self, job: str) -> Iterator[Item]:
        first = 0
        while page := self.service.GetJob(wire.GetJobRequest(id=job, first_item=first)).job.items:
            yield from page
            first = page[-1].number + 1

    def watch(self, job: str) -> Iterator[Job]:
        """A job's states until it ends. Once it has been seen, two minutes of a server's absence are ridden out."""
        lost_since = None
        seen = False
        while True:
            try:
                for reply in self.service.WatchJob(wire.WatchJobRequest(id=job)):
                    lost_since = None
                    seen = True
                    yield reply.job
                return
            except UnavailableError:
                lost_since = lost_since or time.monotonic()
                if not seen or time.monotonic() - lost_since > _PATIENCE_SECONDS:
                    raise
                time.sleep(1)


def _plan_for_rigs(request: GenerateRequest, assets: Assets) -> Plan | None:
    """Planning needs no model, so the scene, the gazes and the holds of the server's plan are the same here."""
    return planning.plan(request, assets) if request.look or request.HasField("scene") else None


def _as_planned(piece: Motion, plan: Plan, first_second: float) -> Motion:
    noted = plan.constraints.overlay.noted_on(piece, first_second, raw=plan.raw)
    return replace(noted, scene=Scene() if plan.in_place else plan.scene)


def _all_as_planned(pieces: Iterator[Motion], plan: Plan) -> Iterator[Motion]:
    frames_done = 0
    for piece in pieces:
        yield _as_planned(piece, plan, frames_done / piece.fps)
        frames_done += piece.frames


def _cues(request: GenerateRequest, assets: Assets) -> tuple[Cue, ...]:
    sounds = (*request.music, *request.speech)
    return tuple(Cue(assets.sound(sound.audio, "audio"), round(sound.at * FPS) / FPS) for sound in sounds)


def _without_rig(request: GenerateRequest) -> GenerateRequest:
    """A ``Motion`` is on our own skeleton."""
    is_placed = request.path or request.targets or request.look or request.HasField("scene")
    if request.output.rig and (is_placed or request.speed or request.cycle):
        raise OmniMotionError("output.rig: for goals at a rig's size, have the server write the file, with --server")
    request.output.ClearField("rig")
    return request


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines(chunks)


class _Steered:
    def __init__(self, client: Client, request: GenerateRequest, assets: Assets, rig_size: float) -> None:
        self._client = client
        self._rig_size = rig_size
        self._stick: wire.Drive | None = None
        self._assets = assets
        self._outbox: queue.SimpleQueue[wire.SteerRequest | None] = queue.SimpleQueue()
        message = wire.SteerRequest(change=client.with_uploads(request, assets))
        self._replies = client.service.Steer(iter(self._outbox.get, None))
        first = self._exchange(message)
        self._header = first.header
        self._unread = [motions.unpacked(first.frames, first.header)]

    def _exchange(self, message: wire.SteerRequest) -> wire.SteerResponse:
        self._outbox.put(message)
        try:
            return next(self._replies)
        except BaseException as error:
            self._outbox.put(None)
            if isinstance(error, StopIteration):
                raise OmniMotionError("the steered motion has ended") from None
            raise

    def advance(self, playhead: float) -> Motion | None:
        reply = self._exchange(wire.SteerRequest(playhead=playhead, drive=self._stick))
        self._stick = None
        if reply.refusal:
            raise OmniMotionError(reply.refusal)
        pieces = self._unread
        self._unread = []
        pieces += [motions.unpacked(reply.frames, self._header)] if reply.HasField("frames") else []
        return joined(pieces) if pieces else None

    def change(self, change: GenerateRequest, clear: Sequence[str]) -> float:
        if self._stick:
            self._exchange(wire.SteerRequest(drive=self._stick))
            self._stick = None
        reply = self._exchange(wire.SteerRequest(change=self._client.with_uploads(change, self._assets), clear=clear))
        if reply.refusal:
            raise OmniMotionError(reply.refusal)
        return float(reply.holds_from)

    def drive(self, x: float, z: float, facing: float | None) -> None:
        """The stick travels with the next playhead, so that a frame of a game costs one exchange."""
        check_stick(x, z, facing, self._rig_size)
        self._stick = wire.Drive(x=x / self._rig_size, z=z / self._rig_size, facing=facing)

    def close(self) -> None:
        self._outbox.put(None)
        with suppress(OmniMotionError):
            next(self._replies, None)
