from omnimotion_proto.v1 import jobs_pb2 as _jobs_pb2
from omnimotion_proto.v1 import motion_pb2 as _motion_pb2
from omnimotion_proto.v1 import request_pb2 as _request_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateResponse(_message.Message):
    __slots__ = ("chunk", "summary")
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    summary: _motion_pb2.Summary
    def __init__(self, chunk: _Optional[bytes] = ..., summary: _Optional[_Union[_motion_pb2.Summary, _Mapping]] = ...) -> None: ...

class StreamResponse(_message.Message):
    __slots__ = ("header", "frames", "summary")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    header: _motion_pb2.Header
    frames: _motion_pb2.Frames
    summary: _motion_pb2.Summary
    def __init__(self, header: _Optional[_Union[_motion_pb2.Header, _Mapping]] = ..., frames: _Optional[_Union[_motion_pb2.Frames, _Mapping]] = ..., summary: _Optional[_Union[_motion_pb2.Summary, _Mapping]] = ...) -> None: ...

class StageFramesResponse(_message.Message):
    __slots__ = ("name", "header", "frames", "goals", "summary")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    GOALS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    name: str
    header: _motion_pb2.Header
    frames: _motion_pb2.Frames
    goals: bytes
    summary: _motion_pb2.Summary
    def __init__(self, name: _Optional[str] = ..., header: _Optional[_Union[_motion_pb2.Header, _Mapping]] = ..., frames: _Optional[_Union[_motion_pb2.Frames, _Mapping]] = ..., goals: _Optional[bytes] = ..., summary: _Optional[_Union[_motion_pb2.Summary, _Mapping]] = ...) -> None: ...

class SteerRequest(_message.Message):
    __slots__ = ("playhead", "change", "clear", "drive")
    PLAYHEAD_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    CLEAR_FIELD_NUMBER: _ClassVar[int]
    DRIVE_FIELD_NUMBER: _ClassVar[int]
    playhead: float
    change: _request_pb2.GenerateRequest
    clear: _containers.RepeatedScalarFieldContainer[str]
    drive: Drive
    def __init__(self, playhead: _Optional[float] = ..., change: _Optional[_Union[_request_pb2.GenerateRequest, _Mapping]] = ..., clear: _Optional[_Iterable[str]] = ..., drive: _Optional[_Union[Drive, _Mapping]] = ...) -> None: ...

class Drive(_message.Message):
    __slots__ = ("x", "z", "facing")
    X_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    FACING_FIELD_NUMBER: _ClassVar[int]
    x: float
    z: float
    facing: float
    def __init__(self, x: _Optional[float] = ..., z: _Optional[float] = ..., facing: _Optional[float] = ...) -> None: ...

class SteerResponse(_message.Message):
    __slots__ = ("header", "frames", "holds_from", "refusal")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FROM_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    header: _motion_pb2.Header
    frames: _motion_pb2.Frames
    holds_from: float
    refusal: str
    def __init__(self, header: _Optional[_Union[_motion_pb2.Header, _Mapping]] = ..., frames: _Optional[_Union[_motion_pb2.Frames, _Mapping]] = ..., holds_from: _Optional[float] = ..., refusal: _Optional[str] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("name", "chunk")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    name: str
    chunk: bytes
    def __init__(self, name: _Optional[str] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ("asset",)
    ASSET_FIELD_NUMBER: _ClassVar[int]
    asset: str
    def __init__(self, asset: _Optional[str] = ...) -> None: ...

class DownloadRequest(_message.Message):
    __slots__ = ("asset",)
    ASSET_FIELD_NUMBER: _ClassVar[int]
    asset: str
    def __init__(self, asset: _Optional[str] = ...) -> None: ...

class DownloadResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    def __init__(self, chunk: _Optional[bytes] = ...) -> None: ...

class SubmitJobRequest(_message.Message):
    __slots__ = ("key", "batch", "import_takes", "captioning", "move_set", "stage")
    KEY_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    IMPORT_TAKES_FIELD_NUMBER: _ClassVar[int]
    CAPTIONING_FIELD_NUMBER: _ClassVar[int]
    MOVE_SET_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    key: str
    batch: _jobs_pb2.Batch
    import_takes: _jobs_pb2.Import
    captioning: _jobs_pb2.Captioning
    move_set: _jobs_pb2.MoveSet
    stage: _request_pb2.StageRequest
    def __init__(self, key: _Optional[str] = ..., batch: _Optional[_Union[_jobs_pb2.Batch, _Mapping]] = ..., import_takes: _Optional[_Union[_jobs_pb2.Import, _Mapping]] = ..., captioning: _Optional[_Union[_jobs_pb2.Captioning, _Mapping]] = ..., move_set: _Optional[_Union[_jobs_pb2.MoveSet, _Mapping]] = ..., stage: _Optional[_Union[_request_pb2.StageRequest, _Mapping]] = ...) -> None: ...

class SubmitJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _jobs_pb2.Job
    def __init__(self, job: _Optional[_Union[_jobs_pb2.Job, _Mapping]] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("id", "first_item")
    ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_ITEM_FIELD_NUMBER: _ClassVar[int]
    id: str
    first_item: int
    def __init__(self, id: _Optional[str] = ..., first_item: _Optional[int] = ...) -> None: ...

class GetJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _jobs_pb2.Job
    def __init__(self, job: _Optional[_Union[_jobs_pb2.Job, _Mapping]] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class WatchJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _jobs_pb2.Job
    def __init__(self, job: _Optional[_Union[_jobs_pb2.Job, _Mapping]] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("before",)
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    before: float
    def __init__(self, before: _Optional[float] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs",)
    JOBS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[_jobs_pb2.Job]
    def __init__(self, jobs: _Optional[_Iterable[_Union[_jobs_pb2.Job, _Mapping]]] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class CancelJobResponse(_message.Message):
    __slots__ = ("job",)
    JOB_FIELD_NUMBER: _ClassVar[int]
    job: _jobs_pb2.Job
    def __init__(self, job: _Optional[_Union[_jobs_pb2.Job, _Mapping]] = ...) -> None: ...

class DescribeModelRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeModelResponse(_message.Message):
    __slots__ = ("checkpoint", "conditions", "parts", "text_encoder", "terms", "actions")
    class TermsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_ENCODER_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    checkpoint: str
    conditions: _containers.RepeatedScalarFieldContainer[str]
    parts: _containers.RepeatedScalarFieldContainer[str]
    text_encoder: str
    terms: _containers.ScalarMap[str, str]
    actions: _containers.RepeatedCompositeFieldContainer[KnownAction]
    def __init__(self, checkpoint: _Optional[str] = ..., conditions: _Optional[_Iterable[str]] = ..., parts: _Optional[_Iterable[str]] = ..., text_encoder: _Optional[str] = ..., terms: _Optional[_Mapping[str, str]] = ..., actions: _Optional[_Iterable[_Union[KnownAction, _Mapping]]] = ...) -> None: ...

class KnownAction(_message.Message):
    __slots__ = ("name", "prompts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROMPTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    prompts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., prompts: _Optional[_Iterable[str]] = ...) -> None: ...
