"""The denoiser as a gRPC service."""

import numpy as np

from omnimotion_backend.rpc.tensors import packed, unpacked, unpacked_goals
from omnimotion_denoiser.batching import Batcher
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_motion import features
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1 import inference_pb2 as wire

_MOST_ROWS = 512
_MOST_SEEDS = 8


class DenoiserServicer:
    def __init__(self, batcher: Batcher) -> None:
        self._batcher = batcher
        self._checkpoint = batcher.checkpoint
        self._conditions = self._checkpoint.condition_configs

    def GetCheckpoint(self, request: wire.GetCheckpointRequest) -> wire.GetCheckpointResponse:
        return wire.GetCheckpointResponse(record=self._checkpoint.model_dump_json())

    def Sample(self, request: wire.SampleRequest) -> wire.SampleResponse:
        (clip,) = self._batcher.sample([self._checked(request)], request.background)
        if not np.isfinite(clip).all():
            raise OmniMotionError("these conditions give a clip that is not numbers")
        return wire.SampleResponse(features=packed(clip))

    def _checked(self, request: wire.SampleRequest) -> ClipRequest:
        lengths = self._checkpoint.lengths
        if not (1 <= request.frames <= lengths.longest_frames and 1 <= len(request.seed) <= _MOST_SEEDS):
            raise OmniMotionError(f"a clip needs 1 to {lengths.longest_frames} frames, and 1 to {_MOST_SEEDS} seeds")
        rows = {}
        for name, tensor in request.conditions.items():
            self._checkpoint.require(name)
            kind = CONDITIONS[name]
            counts = range(1, (request.frames if kind.per_frame else _MOST_ROWS) + 1)
            shape = (
                (lengths.history_frames, features.WIDTH)
                if name == "history"
                else (counts, self._conditions[name].width)
            )
            rows[name] = unpacked(tensor, f"conditions.{name}", *shape, gaps=kind.whole_piece)
        goals = unpacked_goals(request.goals, lengths.longest_frames) if request.HasField("goals") else None
        if goals is not None and goals.frames > request.frames:
            raise OmniMotionError("goals: they have more frames than the clip")
        text = rows.pop("text", None)
        history = rows.pop("history", None)
        return ClipRequest(
            request.frames, tuple(request.seed), text, history, rows, tuple(request.guided), goals, request.new_prompt
        )
