from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateRequest(_message.Message):
    __slots__ = ("name", "seed", "text", "seconds", "timeline", "output", "music", "speech", "reference", "start", "path", "targets", "keep", "edit", "loop", "speed", "direction", "cycle", "rest", "turn", "moods", "scene", "look", "hands")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    MUSIC_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    EDIT_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    CYCLE_FIELD_NUMBER: _ClassVar[int]
    REST_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    MOODS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    LOOK_FIELD_NUMBER: _ClassVar[int]
    HANDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    seed: int
    text: str
    seconds: float
    timeline: _containers.RepeatedCompositeFieldContainer[TimelineEntry]
    output: Output
    music: _containers.RepeatedCompositeFieldContainer[AudioCue]
    speech: _containers.RepeatedCompositeFieldContainer[AudioCue]
    reference: str
    start: Start
    path: _containers.RepeatedCompositeFieldContainer[PathPoint]
    targets: _containers.RepeatedCompositeFieldContainer[Target]
    keep: _containers.RepeatedCompositeFieldContainer[Keep]
    edit: Edit
    loop: bool
    speed: float
    direction: float
    cycle: bool
    rest: str
    turn: float
    moods: _containers.RepeatedCompositeFieldContainer[Mood]
    scene: Scene
    look: _containers.RepeatedCompositeFieldContainer[Look]
    hands: _containers.RepeatedCompositeFieldContainer[HandShape]
    def __init__(self, name: _Optional[str] = ..., seed: _Optional[int] = ..., text: _Optional[str] = ..., seconds: _Optional[float] = ..., timeline: _Optional[_Iterable[_Union[TimelineEntry, _Mapping]]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., music: _Optional[_Iterable[_Union[AudioCue, _Mapping]]] = ..., speech: _Optional[_Iterable[_Union[AudioCue, _Mapping]]] = ..., reference: _Optional[str] = ..., start: _Optional[_Union[Start, _Mapping]] = ..., path: _Optional[_Iterable[_Union[PathPoint, _Mapping]]] = ..., targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ..., keep: _Optional[_Iterable[_Union[Keep, _Mapping]]] = ..., edit: _Optional[_Union[Edit, _Mapping]] = ..., loop: _Optional[bool] = ..., speed: _Optional[float] = ..., direction: _Optional[float] = ..., cycle: _Optional[bool] = ..., rest: _Optional[str] = ..., turn: _Optional[float] = ..., moods: _Optional[_Iterable[_Union[Mood, _Mapping]]] = ..., scene: _Optional[_Union[Scene, _Mapping]] = ..., look: _Optional[_Iterable[_Union[Look, _Mapping]]] = ..., hands: _Optional[_Iterable[_Union[HandShape, _Mapping]]] = ...) -> None: ...

class Scene(_message.Message):
    __slots__ = ("things", "file", "file_scale")
    THINGS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    FILE_SCALE_FIELD_NUMBER: _ClassVar[int]
    things: _containers.RepeatedCompositeFieldContainer[Thing]
    file: str
    file_scale: float
    def __init__(self, things: _Optional[_Iterable[_Union[Thing, _Mapping]]] = ..., file: _Optional[str] = ..., file_scale: _Optional[float] = ...) -> None: ...

class Thing(_message.Message):
    __slots__ = ("name", "kind", "position", "size", "heading", "steps")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    HEADING_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    position: _containers.RepeatedScalarFieldContainer[float]
    size: _containers.RepeatedScalarFieldContainer[float]
    heading: float
    steps: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., position: _Optional[_Iterable[float]] = ..., size: _Optional[_Iterable[float]] = ..., heading: _Optional[float] = ..., steps: _Optional[int] = ...) -> None: ...

class Look(_message.Message):
    __slots__ = ("time", "until", "at", "position")
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    time: float
    until: float
    at: str
    position: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, time: _Optional[float] = ..., until: _Optional[float] = ..., at: _Optional[str] = ..., position: _Optional[_Iterable[float]] = ...) -> None: ...

class HandShape(_message.Message):
    __slots__ = ("time", "until", "side", "shape")
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    time: float
    until: float
    side: str
    shape: str
    def __init__(self, time: _Optional[float] = ..., until: _Optional[float] = ..., side: _Optional[str] = ..., shape: _Optional[str] = ...) -> None: ...

class Mood(_message.Message):
    __slots__ = ("time", "until", "mood", "strength")
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    MOOD_FIELD_NUMBER: _ClassVar[int]
    STRENGTH_FIELD_NUMBER: _ClassVar[int]
    time: float
    until: float
    mood: str
    strength: float
    def __init__(self, time: _Optional[float] = ..., until: _Optional[float] = ..., mood: _Optional[str] = ..., strength: _Optional[float] = ...) -> None: ...

class AudioCue(_message.Message):
    __slots__ = ("audio", "at")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    audio: str
    at: float
    def __init__(self, audio: _Optional[str] = ..., at: _Optional[float] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("position", "heading", "motion")
    POSITION_FIELD_NUMBER: _ClassVar[int]
    HEADING_FIELD_NUMBER: _ClassVar[int]
    MOTION_FIELD_NUMBER: _ClassVar[int]
    position: _containers.RepeatedScalarFieldContainer[float]
    heading: float
    motion: str
    def __init__(self, position: _Optional[_Iterable[float]] = ..., heading: _Optional[float] = ..., motion: _Optional[str] = ...) -> None: ...

class PathPoint(_message.Message):
    __slots__ = ("time", "x", "z", "heading")
    TIME_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    HEADING_FIELD_NUMBER: _ClassVar[int]
    time: float
    x: float
    z: float
    heading: float
    def __init__(self, time: _Optional[float] = ..., x: _Optional[float] = ..., z: _Optional[float] = ..., heading: _Optional[float] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("time", "joint", "position", "rotation", "until")
    TIME_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ROTATION_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    time: float
    joint: str
    position: _containers.RepeatedScalarFieldContainer[float]
    rotation: _containers.RepeatedScalarFieldContainer[float]
    until: float
    def __init__(self, time: _Optional[float] = ..., joint: _Optional[str] = ..., position: _Optional[_Iterable[float]] = ..., rotation: _Optional[_Iterable[float]] = ..., until: _Optional[float] = ...) -> None: ...

class Keep(_message.Message):
    __slots__ = ("motion", "start", "end", "at", "parts")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    motion: str
    start: float
    end: float
    at: float
    parts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, motion: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., at: _Optional[float] = ..., parts: _Optional[_Iterable[str]] = ...) -> None: ...

class Edit(_message.Message):
    __slots__ = ("motion", "start", "end")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    motion: str
    start: float
    end: float
    def __init__(self, motion: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class TimelineEntry(_message.Message):
    __slots__ = ("text", "seconds", "to", "on", "hand", "onto", "place")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    WITH_FIELD_NUMBER: _ClassVar[int]
    HAND_FIELD_NUMBER: _ClassVar[int]
    ONTO_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    text: str
    seconds: float
    to: str
    on: str
    hand: str
    onto: str
    place: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, text: _Optional[str] = ..., seconds: _Optional[float] = ..., to: _Optional[str] = ..., on: _Optional[str] = ..., hand: _Optional[str] = ..., onto: _Optional[str] = ..., place: _Optional[_Iterable[float]] = ..., **kwargs) -> None: ...

class Output(_message.Message):
    __slots__ = ("format", "fps", "in_place", "raw", "rig", "no_mesh", "size")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    IN_PLACE_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    RIG_FIELD_NUMBER: _ClassVar[int]
    NO_MESH_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    format: str
    fps: float
    in_place: bool
    raw: bool
    rig: str
    no_mesh: bool
    size: str
    def __init__(self, format: _Optional[str] = ..., fps: _Optional[float] = ..., in_place: _Optional[bool] = ..., raw: _Optional[bool] = ..., rig: _Optional[str] = ..., no_mesh: _Optional[bool] = ..., size: _Optional[str] = ...) -> None: ...

class StageRequest(_message.Message):
    __slots__ = ("name", "seed", "seconds", "scene", "output", "cast", "together")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    CAST_FIELD_NUMBER: _ClassVar[int]
    TOGETHER_FIELD_NUMBER: _ClassVar[int]
    name: str
    seed: int
    seconds: float
    scene: Scene
    output: Output
    cast: _containers.RepeatedCompositeFieldContainer[GenerateRequest]
    together: _containers.RepeatedCompositeFieldContainer[Together]
    def __init__(self, name: _Optional[str] = ..., seed: _Optional[int] = ..., seconds: _Optional[float] = ..., scene: _Optional[_Union[Scene, _Mapping]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., cast: _Optional[_Iterable[_Union[GenerateRequest, _Mapping]]] = ..., together: _Optional[_Iterable[_Union[Together, _Mapping]]] = ...) -> None: ...

class Together(_message.Message):
    __slots__ = ("action", "who", "time", "seconds", "position")
    ACTION_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    WITH_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    action: str
    who: _containers.RepeatedScalarFieldContainer[str]
    time: float
    seconds: float
    position: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, action: _Optional[str] = ..., who: _Optional[_Iterable[str]] = ..., time: _Optional[float] = ..., seconds: _Optional[float] = ..., position: _Optional[_Iterable[float]] = ..., **kwargs) -> None: ...
