"""The denoiser as a gRPC service."""

import numpy as np

from omnimotion_backend.rpc.tensors import packed, unpacked, unpacked_goals
from omnimotion_denoiser.batching import Batcher
from omnimotion_denoiser.config import DenoiserConfig
from omnimotion_engine.clips import HISTORY_FRAMES, LONGEST_FRAMES, ClipRequest
from omnimotion_motion import features
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1 import inference_pb2 as wire

_MOST_ROWS, _MOST_SEEDS = 512, 8


class DenoiserServicer:
    def __init__(self, batcher: Batcher) -> None:
        self._batcher, self._checkpoint = batcher, batcher.checkpoint
        self._conditions = DenoiserConfig.model_validate(self._checkpoint.config).network.conditions

    def GetCheckpoint(self, request: wire.GetCheckpointRequest) -> wire.GetCheckpointResponse:
        return wire.GetCheckpointResponse(record=self._checkpoint.model_dump_json())

    def Sample(self, request: wire.SampleRequest) -> wire.SampleResponse:
        (clip,) = self._batcher.sample([self._checked(request)], request.background)
        if not np.isfinite(clip).all():
            raise OmniMotionError("these conditions give a clip that is not numbers")
        return wire.SampleResponse(features=packed(clip))

    def _checked(self, request: wire.SampleRequest) -> ClipRequest:
        if not (1 <= request.frames <= LONGEST_FRAMES and 1 <= len(request.seed) <= _MOST_SEEDS):
            raise OmniMotionError(f"a clip needs 1 to {LONGEST_FRAMES} frames, and 1 to {_MOST_SEEDS} seeds")
        rows = {}
        for name, tensor in request.conditions.items():
            if name not in self._checkpoint.conditions:
                raise OmniMotionError(f"this model was not trained for {name[:40]!r}")
            counts = range(1, (_MOST_ROWS if name in ("text", "reference") else request.frames) + 1)
            shape = (HISTORY_FRAMES, features.WIDTH) if name == "history" else (counts, self._conditions[name].width)
            rows[name] = unpacked(tensor, f"conditions.{name}", *shape, gaps=name == "music")
        goals = unpacked_goals(request.goals) if request.HasField("goals") else None
        if goals is not None and goals.frames > request.frames:
            raise OmniMotionError("goals: they have more frames than the clip")
        text, history = rows.pop("text", None), rows.pop("history", None)
        return ClipRequest(request.frames, tuple(request.seed), text, history, rows, tuple(request.guided), goals)
