"""The encoders as gRPC services."""

from omnimotion_backend.rpc.tensors import packed, unpacked, unpacked_goals
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import Encoding, TextEncoding
from omnimotion_engine.conditions import CONDITIONS
from omnimotion_motion import audio
from omnimotion_motion.errors import OmniMotionError, OverLimitError
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1 import inference_pb2 as wire

_MOST_TEXTS = 100
_MOST_CHARACTERS = 20_000
_MOST_PIECE_FRAMES = (audio.MAX_SECONDS + 2) * FPS


class TextServicer:
    def __init__(self, encoder: TextEncoding) -> None:
        self._encoder = encoder

    def EncodeText(self, request: wire.EncodeTextRequest) -> wire.EncodeTextResponse:
        if len(request.texts) > _MOST_TEXTS or any(len(text) > _MOST_CHARACTERS for text in request.texts):
            raise OverLimitError(f"texts: the limit is {_MOST_TEXTS} of {_MOST_CHARACTERS:,} characters each")
        if request.check_only:
            self._encoder.check(list(request.texts))
            return wire.EncodeTextResponse()
        return wire.EncodeTextResponse(features=map(packed, self._encoder.encode(list(request.texts))))


class ConditionServicer:
    """Encodes the conditions that the table gives to one ``service``."""

    def __init__(self, encoders: Encoding, checkpoint: Checkpoint, service: str) -> None:
        self._encoders = encoders
        self._checkpoint = checkpoint
        self._service = service

    def EncodeCondition(self, request: wire.EncodeConditionRequest) -> wire.EncodeConditionResponse:
        name = request.condition
        self._checkpoint.require(name)
        kind = CONDITIONS[name]
        if kind.service != self._service:
            raise OmniMotionError(f"the {self._service} does not encode {name}")
        longest = self._checkpoint.lengths.longest_frames
        if kind.input_columns is None:
            rows = self._encoders.encode(name, unpacked_goals(request.goals, longest))
        else:
            frames = range(1, (_MOST_PIECE_FRAMES if kind.whole_piece else longest) + 1)
            rows = self._encoders.encode(name, unpacked(request.frames, name, frames, kind.input_columns))
        return wire.EncodeConditionResponse(rows=packed(rows))
