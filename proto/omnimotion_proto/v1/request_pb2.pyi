from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateRequest(_message.Message):
    __slots__ = ("name", "seed", "text", "seconds", "timeline", "output")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    name: str
    seed: int
    text: str
    seconds: float
    timeline: _containers.RepeatedCompositeFieldContainer[TimelineEntry]
    output: Output
    def __init__(self, name: _Optional[str] = ..., seed: _Optional[int] = ..., text: _Optional[str] = ..., seconds: _Optional[float] = ..., timeline: _Optional[_Iterable[_Union[TimelineEntry, _Mapping]]] = ..., output: _Optional[_Union[Output, _Mapping]] = ...) -> None: ...

class TimelineEntry(_message.Message):
    __slots__ = ("text", "seconds")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    text: str
    seconds: float
    def __init__(self, text: _Optional[str] = ..., seconds: _Optional[float] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("format", "fps", "in_place", "raw", "rig")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    IN_PLACE_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    RIG_FIELD_NUMBER: _ClassVar[int]
    format: str
    fps: float
    in_place: bool
    raw: bool
    rig: str
    def __init__(self, format: _Optional[str] = ..., fps: _Optional[float] = ..., in_place: _Optional[bool] = ..., raw: _Optional[bool] = ..., rig: _Optional[str] = ...) -> None: ...
