"""The encoders and the denoiser, as gRPC services stand in for them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from numpy import ndarray

from omnimotion_backend.rpc import addresses, calls
from omnimotion_backend.rpc.channels import Connection
from omnimotion_backend.rpc.tensors import ANY_SIZE, MOST_BYTES, packed, packed_goals, packed_request, unpacked
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_engine.pipeline import Pipeline
from omnimotion_motion.errors import ConflictError
from omnimotion_motion.goals import Goals
from omnimotion_motion.settings import Settings
from omnimotion_proto.v1 import inference_pb2 as wire
from omnimotion_proto.v1.inference_pb2_grpc import (
    ConditionEncoderServiceStub,
    DenoiserServiceStub,
    TextEncoderServiceStub,
)

SERVICES = {
    "text-encoder": wire.DESCRIPTOR.services_by_name["TextEncoderService"],
    "audio-encoder": wire.DESCRIPTOR.services_by_name["ConditionEncoderService"],
    "motion-encoder": wire.DESCRIPTOR.services_by_name["ConditionEncoderService"],
    "denoiser": wire.DESCRIPTOR.services_by_name["DenoiserService"],
}
_TEXTS_A_CALL = 100
_PATIENCE_SECONDS = 600
_CHECKPOINT_PATIENCE_SECONDS = 10


class Backend:
    """Gives a pipeline for the checkpoint that the denoiser holds. Every call of it names that checkpoint."""

    def __init__(self, background: bool = False) -> None:
        settings = Settings().model_dump()
        self._background = background
        self._connections = {
            part: Connection(
                settings[f"{part.replace('-', '_')}_address"] or addresses.DEFAULTS[part],
                MOST_BYTES,
                queues=part == "denoiser",
            )
            for part in SERVICES
        }
        self._pipeline: Pipeline | None = None

    def __call__(self) -> Pipeline:
        if (pipeline := self._pipeline) is None:
            pipeline = self._pipeline = self._connect()
        return pipeline

    def _connect(self) -> Pipeline:
        denoiser = DenoiserServiceStub(self._connections["denoiser"])
        record = denoiser.GetCheckpoint(wire.GetCheckpointRequest(), _CHECKPOINT_PATIENCE_SECONDS).record
        pin = _Pin(Checkpoint.model_validate_json(record), self.forget)
        encoders = {
            part: ConditionEncoderServiceStub(self._connections[part]) for part in ("audio-encoder", "motion-encoder")
        }
        return Pipeline(
            _TextEncoder(TextEncoderServiceStub(self._connections["text-encoder"]), pin),
            _Encoders(encoders, pin),
            _Denoiser(denoiser, pin, self._background),
        )

    def is_whole(self) -> bool:
        """Each of the four services has a replica that answers."""
        return all(connection.answers() for connection in self._connections.values())

    def forget(self) -> None:
        """The denoiser may have been given another checkpoint."""
        self._pipeline = None


class _Pin:
    """Holds calls to one checkpoint."""

    def __init__(self, checkpoint: Checkpoint, on_conflict: Callable[[], None]) -> None:
        self.checkpoint = checkpoint
        self._metadata = ((calls.CHECKPOINT, checkpoint.id),)
        self._on_conflict = on_conflict

    @contextmanager
    def metadata(self) -> Iterator[tuple[tuple[str, str], ...]]:
        try:
            yield self._metadata
        except ConflictError:
            self._on_conflict()
            raise


class _TextEncoder:
    def __init__(self, stub: TextEncoderServiceStub, pin: _Pin) -> None:
        self._stub = stub
        self._pin = pin

    def check(self, texts: Sequence[str]) -> None:
        self._ask(texts, check_only=True)

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        return self._ask(texts, check_only=False)

    def _ask(self, texts: Sequence[str], check_only: bool) -> list[ndarray]:
        encoded = []
        for first in range(0, len(texts), _TEXTS_A_CALL):
            request = wire.EncodeTextRequest(texts=texts[first : first + _TEXTS_A_CALL], check_only=check_only)
            with self._pin.metadata() as metadata:
                reply = self._stub.EncodeText(request, _PATIENCE_SECONDS, metadata)
            encoded += [unpacked(tensor, "text", ANY_SIZE, ANY_SIZE) for tensor in reply.features]
        return encoded


class _Encoders:
    def __init__(self, stubs: dict[str, ConditionEncoderServiceStub], pin: _Pin) -> None:
        self._stubs = stubs
        self._pin = pin

    def encode(self, condition: str, value: ndarray | Goals) -> ndarray:
        if isinstance(value, Goals):
            request = wire.EncodeConditionRequest(condition=condition, goals=packed_goals(value))
        else:
            request = wire.EncodeConditionRequest(condition=condition, frames=packed(value))
        stub = self._stubs[str(CONDITIONS[condition].service)]
        with self._pin.metadata() as metadata:
            rows = stub.EncodeCondition(request, _PATIENCE_SECONDS, metadata).rows
        return unpacked(rows, condition, ANY_SIZE, ANY_SIZE, gaps=CONDITIONS[condition].whole_piece)


class _Denoiser:
    def __init__(self, stub: DenoiserServiceStub, pin: _Pin, background: bool) -> None:
        self.checkpoint = pin.checkpoint
        self._stub = stub
        self._pin = pin
        self._background = background

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        return [self._clip(request) for request in requests]

    def _clip(self, request: ClipRequest) -> ndarray:
        with self._pin.metadata() as metadata:
            reply = self._stub.Sample(packed_request(request, self._background), _PATIENCE_SECONDS, metadata)
        return unpacked(reply.features, "clip", ANY_SIZE, ANY_SIZE)
