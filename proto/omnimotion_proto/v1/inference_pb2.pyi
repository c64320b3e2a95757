from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Tensor(_message.Message):
    __slots__ = ("shape", "values")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    values: bytes
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., values: _Optional[bytes] = ...) -> None: ...

class ClipGoals(_message.Message):
    __slots__ = ("frames", "arrays", "onward_frame", "onward_place")
    class ArraysEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    ONWARD_FRAME_FIELD_NUMBER: _ClassVar[int]
    ONWARD_PLACE_FIELD_NUMBER: _ClassVar[int]
    frames: int
    arrays: _containers.MessageMap[str, Tensor]
    onward_frame: int
    onward_place: Tensor
    def __init__(self, frames: _Optional[int] = ..., arrays: _Optional[_Mapping[str, Tensor]] = ..., onward_frame: _Optional[int] = ..., onward_place: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class EncodeTextRequest(_message.Message):
    __slots__ = ("texts", "check_only")
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    CHECK_ONLY_FIELD_NUMBER: _ClassVar[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    check_only: bool
    def __init__(self, texts: _Optional[_Iterable[str]] = ..., check_only: _Optional[bool] = ...) -> None: ...

class EncodeTextResponse(_message.Message):
    __slots__ = ("features",)
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedCompositeFieldContainer[Tensor]
    def __init__(self, features: _Optional[_Iterable[_Union[Tensor, _Mapping]]] = ...) -> None: ...

class EncodeConditionRequest(_message.Message):
    __slots__ = ("condition", "frames", "goals")
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    GOALS_FIELD_NUMBER: _ClassVar[int]
    condition: str
    frames: Tensor
    goals: ClipGoals
    def __init__(self, condition: _Optional[str] = ..., frames: _Optional[_Union[Tensor, _Mapping]] = ..., goals: _Optional[_Union[ClipGoals, _Mapping]] = ...) -> None: ...

class EncodeConditionResponse(_message.Message):
    __slots__ = ("rows",)
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: Tensor
    def __init__(self, rows: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class SampleRequest(_message.Message):
    __slots__ = ("frames", "seed", "conditions", "guided", "goals", "background", "new_prompt")
    class ConditionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Tensor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    GUIDED_FIELD_NUMBER: _ClassVar[int]
    GOALS_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    NEW_PROMPT_FIELD_NUMBER: _ClassVar[int]
    frames: int
    seed: _containers.RepeatedScalarFieldContainer[int]
    conditions: _containers.MessageMap[str, Tensor]
    guided: _containers.RepeatedScalarFieldContainer[str]
    goals: ClipGoals
    background: bool
    new_prompt: bool
    def __init__(self, frames: _Optional[int] = ..., seed: _Optional[_Iterable[int]] = ..., conditions: _Optional[_Mapping[str, Tensor]] = ..., guided: _Optional[_Iterable[str]] = ..., goals: _Optional[_Union[ClipGoals, _Mapping]] = ..., background: _Optional[bool] = ..., new_prompt: _Optional[bool] = ...) -> None: ...

class SampleResponse(_message.Message):
    __slots__ = ("features",)
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    features: Tensor
    def __init__(self, features: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class GetCheckpointRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetCheckpointResponse(_message.Message):
    __slots__ = ("record",)
    RECORD_FIELD_NUMBER: _ClassVar[int]
    record: str
    def __init__(self, record: _Optional[str] = ...) -> None: ...
