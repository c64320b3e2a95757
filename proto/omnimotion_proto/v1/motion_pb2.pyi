from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Header(_message.Message):
    __slots__ = ("joints", "fps", "seed", "frames", "metres", "up", "face_shapes", "lap")
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    METRES_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    FACE_SHAPES_FIELD_NUMBER: _ClassVar[int]
    LAP_FIELD_NUMBER: _ClassVar[int]
    joints: _containers.RepeatedCompositeFieldContainer[Joint]
    fps: float
    seed: int
    frames: int
    metres: float
    up: _containers.RepeatedScalarFieldContainer[float]
    face_shapes: _containers.RepeatedScalarFieldContainer[str]
    lap: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, joints: _Optional[_Iterable[_Union[Joint, _Mapping]]] = ..., fps: _Optional[float] = ..., seed: _Optional[int] = ..., frames: _Optional[int] = ..., metres: _Optional[float] = ..., up: _Optional[_Iterable[float]] = ..., face_shapes: _Optional[_Iterable[str]] = ..., lap: _Optional[_Iterable[float]] = ...) -> None: ...

class Joint(_message.Message):
    __slots__ = ("name", "parent", "offset", "animated", "rotation", "scale")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    ANIMATED_FIELD_NUMBER: _ClassVar[int]
    ROTATION_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    name: str
    parent: int
    offset: _containers.RepeatedScalarFieldContainer[float]
    animated: bool
    rotation: _containers.RepeatedScalarFieldContainer[float]
    scale: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., parent: _Optional[int] = ..., offset: _Optional[_Iterable[float]] = ..., animated: _Optional[bool] = ..., rotation: _Optional[_Iterable[float]] = ..., scale: _Optional[_Iterable[float]] = ...) -> None: ...

class Frames(_message.Message):
    __slots__ = ("times", "root_positions", "rotations", "contacts", "expressions", "misses", "translations", "face", "props")
    TIMES_FIELD_NUMBER: _ClassVar[int]
    ROOT_POSITIONS_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    CONTACTS_FIELD_NUMBER: _ClassVar[int]
    EXPRESSIONS_FIELD_NUMBER: _ClassVar[int]
    MISSES_FIELD_NUMBER: _ClassVar[int]
    TRANSLATIONS_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    PROPS_FIELD_NUMBER: _ClassVar[int]
    times: _containers.RepeatedScalarFieldContainer[float]
    root_positions: _containers.RepeatedScalarFieldContainer[float]
    rotations: _containers.RepeatedScalarFieldContainer[float]
    contacts: _containers.RepeatedScalarFieldContainer[bool]
    expressions: _containers.RepeatedScalarFieldContainer[float]
    misses: _containers.RepeatedCompositeFieldContainer[Miss]
    translations: _containers.RepeatedScalarFieldContainer[float]
    face: _containers.RepeatedScalarFieldContainer[float]
    props: _containers.RepeatedCompositeFieldContainer[PropFrames]
    def __init__(self, times: _Optional[_Iterable[float]] = ..., root_positions: _Optional[_Iterable[float]] = ..., rotations: _Optional[_Iterable[float]] = ..., contacts: _Optional[_Iterable[bool]] = ..., expressions: _Optional[_Iterable[float]] = ..., misses: _Optional[_Iterable[_Union[Miss, _Mapping]]] = ..., translations: _Optional[_Iterable[float]] = ..., face: _Optional[_Iterable[float]] = ..., props: _Optional[_Iterable[_Union[PropFrames, _Mapping]]] = ...) -> None: ...

class PropFrames(_message.Message):
    __slots__ = ("name", "positions", "rotations", "held")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    name: str
    positions: _containers.RepeatedScalarFieldContainer[float]
    rotations: _containers.RepeatedScalarFieldContainer[float]
    held: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, name: _Optional[str] = ..., positions: _Optional[_Iterable[float]] = ..., rotations: _Optional[_Iterable[float]] = ..., held: _Optional[_Iterable[bool]] = ...) -> None: ...

class Miss(_message.Message):
    __slots__ = ("goal", "joint", "time", "metres", "degrees")
    GOAL_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    METRES_FIELD_NUMBER: _ClassVar[int]
    DEGREES_FIELD_NUMBER: _ClassVar[int]
    goal: str
    joint: str
    time: float
    metres: float
    degrees: float
    def __init__(self, goal: _Optional[str] = ..., joint: _Optional[str] = ..., time: _Optional[float] = ..., metres: _Optional[float] = ..., degrees: _Optional[float] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("seconds", "fps", "seed", "misses")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MISSES_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    fps: float
    seed: int
    misses: _containers.RepeatedCompositeFieldContainer[Miss]
    def __init__(self, seconds: _Optional[float] = ..., fps: _Optional[float] = ..., seed: _Optional[int] = ..., misses: _Optional[_Iterable[_Union[Miss, _Mapping]]] = ...) -> None: ...
