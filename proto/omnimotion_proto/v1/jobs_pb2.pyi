from omnimotion_proto.v1 import motion_pb2 as _motion_pb2
from omnimotion_proto.v1 import request_pb2 as _request_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATE_UNSPECIFIED: _ClassVar[State]
    STATE_QUEUED: _ClassVar[State]
    STATE_RUNNING: _ClassVar[State]
    STATE_DONE: _ClassVar[State]
    STATE_FAILED: _ClassVar[State]
    STATE_CANCELLED: _ClassVar[State]
STATE_UNSPECIFIED: State
STATE_QUEUED: State
STATE_RUNNING: State
STATE_DONE: State
STATE_FAILED: State
STATE_CANCELLED: State

class Batch(_message.Message):
    __slots__ = ("requests", "lines")
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[_request_pb2.GenerateRequest]
    lines: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, requests: _Optional[_Iterable[_Union[_request_pb2.GenerateRequest, _Mapping]]] = ..., lines: _Optional[_Iterable[int]] = ...) -> None: ...

class MoveSet(_message.Message):
    __slots__ = ("definition", "weapon", "style", "reference", "seed", "output", "name")
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    WEAPON_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    definition: str
    weapon: str
    style: str
    reference: str
    seed: int
    output: _request_pb2.Output
    name: str
    def __init__(self, definition: _Optional[str] = ..., weapon: _Optional[str] = ..., style: _Optional[str] = ..., reference: _Optional[str] = ..., seed: _Optional[int] = ..., output: _Optional[_Union[_request_pb2.Output, _Mapping]] = ..., name: _Optional[str] = ...) -> None: ...

class Import(_message.Message):
    __slots__ = ("dataset", "files", "prefix", "source", "audio", "mapping", "origin", "only")
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    DATASET_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    MAPPING_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    files: _containers.ScalarMap[str, str]
    prefix: str
    source: str
    audio: str
    mapping: str
    origin: str
    only: str
    def __init__(self, dataset: _Optional[str] = ..., files: _Optional[_Mapping[str, str]] = ..., prefix: _Optional[str] = ..., source: _Optional[str] = ..., audio: _Optional[str] = ..., mapping: _Optional[str] = ..., origin: _Optional[str] = ..., only: _Optional[str] = ...) -> None: ...

class Captioning(_message.Message):
    __slots__ = ("dataset",)
    DATASET_FIELD_NUMBER: _ClassVar[int]
    dataset: str
    def __init__(self, dataset: _Optional[str] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "kind", "state", "created", "checkpoint", "counts", "items")
    class CountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    state: State
    created: float
    checkpoint: str
    counts: _containers.ScalarMap[str, int]
    items: _containers.RepeatedCompositeFieldContainer[Item]
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., state: _Optional[_Union[State, str]] = ..., created: _Optional[float] = ..., checkpoint: _Optional[str] = ..., counts: _Optional[_Mapping[str, int]] = ..., items: _Optional[_Iterable[_Union[Item, _Mapping]]] = ...) -> None: ...

class Item(_message.Message):
    __slots__ = ("number", "name", "state", "attempts", "error", "asset", "summary")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ASSET_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    number: int
    name: str
    state: State
    attempts: int
    error: str
    asset: str
    summary: _motion_pb2.Summary
    def __init__(self, number: _Optional[int] = ..., name: _Optional[str] = ..., state: _Optional[_Union[State, str]] = ..., attempts: _Optional[int] = ..., error: _Optional[str] = ..., asset: _Optional[str] = ..., summary: _Optional[_Union[_motion_pb2.Summary, _Mapping]] = ...) -> None: ...
