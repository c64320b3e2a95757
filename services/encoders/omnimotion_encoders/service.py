"""The three encoders as gRPC services."""

from omnimotion_backend.rpc.tensors import packed, unpacked, unpacked_goals
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_engine.clips import LONGEST_FRAMES, Encoding, TextEncoding
from omnimotion_motion import audio, features
from omnimotion_motion.errors import OmniMotionError, OverLimitError
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1 import inference_pb2 as wire

_MOST_TEXTS, _MOST_CHARACTERS = 100, 20_000
_CLIP = range(1, LONGEST_FRAMES + 1)


class TextServicer:
    def __init__(self, encoder: TextEncoding) -> None:
        self._encoder = encoder

    def EncodeText(self, request: wire.EncodeTextRequest) -> wire.EncodeTextResponse:
        if len(request.texts) > _MOST_TEXTS or any(len(text) > _MOST_CHARACTERS for text in request.texts):
            raise OverLimitError(f"texts: the limit is {_MOST_TEXTS} of {_MOST_CHARACTERS:,} characters each")
        return wire.EncodeTextResponse(features=map(packed, self._encoder.encode(list(request.texts))))


class _LearnedServicer:
    def __init__(self, encoders: Encoding, checkpoint: Checkpoint) -> None:
        self._encoders, self._conditions = encoders, checkpoint.conditions

    def _for(self, condition: str) -> Encoding:
        if condition not in self._conditions:
            raise OmniMotionError(f"this model was not trained for {condition}")
        return self._encoders


class AudioServicer(_LearnedServicer):
    def EncodeMusic(self, request: wire.EncodeMusicRequest) -> wire.EncodeMusicResponse:
        samples = unpacked(request.samples, "samples", range(1, (audio.MAX_SECONDS + 2) * FPS), audio.MUSIC_SAMPLES)
        return wire.EncodeMusicResponse(rows=packed(self._for("music").music(samples)))

    def EncodeSpeech(self, request: wire.EncodeSpeechRequest) -> wire.EncodeSpeechResponse:
        samples = unpacked(request.samples, "samples", _CLIP, audio.SPEECH_SAMPLES)
        return wire.EncodeSpeechResponse(rows=packed(self._for("speech").speech(samples)))


class MotionServicer(_LearnedServicer):
    def EncodeReference(self, request: wire.EncodeReferenceRequest) -> wire.EncodeReferenceResponse:
        values = unpacked(request.features, "features", _CLIP, features.WIDTH)
        return wire.EncodeReferenceResponse(rows=packed(self._for("reference").reference(values)))

    def EncodeControl(self, request: wire.EncodeControlRequest) -> wire.EncodeControlResponse:
        return wire.EncodeControlResponse(rows=packed(self._for("control").control(unpacked_goals(request.goals))))
