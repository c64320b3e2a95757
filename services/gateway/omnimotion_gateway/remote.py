"""The encoders and the denoiser, as gRPC services stand in for them."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from omnimotion_backend.rpc import addresses, calls
from omnimotion_backend.rpc.channels import Stub
from omnimotion_backend.rpc.tensors import MOST_BYTES, packed, packed_goals, packed_request, unpacked
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_engine.pipeline import Pipeline
from omnimotion_motion.errors import ConflictError
from omnimotion_motion.goals import Goals
from omnimotion_motion.settings import Settings
from omnimotion_proto.v1 import inference_pb2 as wire

SERVICES = {
    "text-encoder": wire.DESCRIPTOR.services_by_name["TextEncoderService"],
    "audio-encoder": wire.DESCRIPTOR.services_by_name["ConditionEncoderService"],
    "motion-encoder": wire.DESCRIPTOR.services_by_name["ConditionEncoderService"],
    "denoiser": wire.DESCRIPTOR.services_by_name["DenoiserService"],
}
_TEXTS_A_CALL = 100
_PATIENCE_SECONDS = 600
_ANY = range(2**31)


class Backend:
    """Gives a pipeline for the checkpoint that the denoiser holds. Every call of it names that checkpoint."""

    def __init__(self, background: bool = False) -> None:
        settings, self._background = Settings().model_dump(), background
        self._stubs = {
            part: Stub(settings[f"{part.replace('-', '_')}_address"] or addresses.DEFAULTS[part], service, MOST_BYTES)
            for part, service in SERVICES.items()
        }
        self._pipeline: Pipeline | None = None

    def __call__(self) -> Pipeline:
        if (pipeline := self._pipeline) is None:
            record = self._stubs["denoiser"].GetCheckpoint(wire.GetCheckpointRequest(), timeout=10).record
            parts = _Parts(self._stubs, Checkpoint.model_validate_json(record), self._background, self.forget)
            self._pipeline = pipeline = Pipeline(parts, _Encoders(parts), parts)
        return pipeline

    def is_whole(self) -> bool:
        """Each of the four services has a replica that answers."""
        return all(stub.answers() for stub in self._stubs.values())

    def forget(self) -> None:
        """The denoiser may have been given another checkpoint."""
        self._pipeline = None


class _Parts:
    def __init__(
        self, stubs: dict[str, Stub], checkpoint: Checkpoint, background: bool, on_conflict: Callable[[], None]
    ) -> None:
        self._stubs, self.checkpoint, self._background, self._on_conflict = stubs, checkpoint, background, on_conflict
        self._metadata = {calls.CHECKPOINT: checkpoint.id}

    def _call(self, part: str, request: Any) -> Any:
        try:
            method = getattr(self._stubs[part], type(request).__name__.removesuffix("Request"))
            return method(request, self._metadata, _PATIENCE_SECONDS)
        except ConflictError:
            self._on_conflict()
            raise

    def _rows(self, part: str, request: Any) -> ndarray:
        return unpacked(self._call(part, request).rows, part, _ANY, _ANY)

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        asked = (
            wire.EncodeTextRequest(texts=texts[it : it + _TEXTS_A_CALL]) for it in range(0, len(texts), _TEXTS_A_CALL)
        )
        return [unpacked(its, "text", _ANY, _ANY) for it in asked for its in self._call("text-encoder", it).features]

    def sample(self, requests: Sequence[ClipRequest]) -> list[ndarray]:
        replies = (self._call("denoiser", packed_request(it, self._background)) for it in requests)
        return [unpacked(reply.features, "clip", _ANY, _ANY) for reply in replies]


class _Encoders:
    def __init__(self, parts: _Parts) -> None:
        self._parts = parts

    def encode(self, condition: str, value: ndarray | Goals) -> ndarray:
        if isinstance(value, Goals):
            request = wire.EncodeConditionRequest(condition=condition, goals=packed_goals(value))
        else:
            request = wire.EncodeConditionRequest(condition=condition, frames=packed(value))
        return self._parts._rows(str(CONDITIONS[condition].service), request)
