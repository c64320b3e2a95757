"""Write a skeleton and its animation as FBX, the way engines import a clip for a character that they have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import fbx_binary
from omnimotion_characters.formats.fbx_binary import Record
from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION
from omnimotion_characters.formats.tracks import CONTACTS, Tracks
from omnimotion_motion import euler
from omnimotion_motion import quaternions as quat

_TICKS_A_SECOND = 46_186_158_000
_TIME_MODES = {120: 1, 100: 2, 60: 3, 50: 4, 48: 5, 30: 6, 25: 10, 24: 11}
_CUSTOM_TIME_MODE = 14
_ROTATION_ORDERS = ["zyx", "yzx", "xzy", "zxy", "yxz", "xyz"]
"""By FBX's number for each. It names an order by the axis that is applied first, so its XYZ is Rz Ry Rx."""
_LINEAR = 0x4


def _leaf(name: str, *values: object) -> Record:
    return Record(name, values)


def _properties(rows: Iterable[tuple[object, ...]]) -> Record:
    return Record("Properties70", (), [Record("P", row) for row in rows])


def _time(name: str, ticks: int) -> tuple[object, ...]:
    return name, "KTime", "Time", "", np.int64(ticks)


class _Scene:
    def __init__(self) -> None:
        self.objects: list[Record] = []
        self.links: list[Record] = []

    def add(
        self, kind: str, family: str, name: str, variety: str, children: list[Record], owner: int | None, slot: str = ""
    ) -> int:
        """Add an object, linked to an owner or to one of its properties, and return its id."""
        number = 1000 + len(self.objects)
        self.objects.append(Record(kind, (np.int64(number), f"{name}\0\1{family}", variety), children))
        if owner is not None:
            self.link(number, owner, slot)
        return number

    def link(self, number: int, owner: int, slot: str = "") -> None:
        self.links.append(_leaf("C", "OP" if slot else "OO", np.int64(number), np.int64(owner), *[slot] * bool(slot)))

    def animate(self, layer: int, model: int, slot: str, ticks: ndarray, values: ndarray) -> None:
        """``values`` are (frames, 3) for a transform, or (frames, 1) for a property of our own."""
        axes, name = (list("XYZ"), slot[4]) if values.shape[1] == 3 else ([slot], slot)
        defaults = _properties(
            (f"d|{axis}", "Number", "", "A", float(it)) for axis, it in zip(axes, values[0], strict=True)
        )
        node = self.add("AnimationCurveNode", "AnimCurveNode", name, "", [defaults], layer)
        self.link(node, model, slot)
        for axis, curve in zip(axes, values.T.astype(np.float32), strict=True):
            kept = slice(None) if np.ptp(curve) > 1e-6 else slice(None, None, max(len(curve) - 1, 1))
            keys = [
                _leaf("Default", float(curve[0])),
                _leaf("KeyVer", 4008),
                _leaf("KeyTime", ticks[kept]),
                _leaf("KeyValueFloat", curve[kept]),
                _leaf("KeyAttrFlags", np.array([_LINEAR], np.int32)),
                _leaf("KeyAttrDataFloat", np.zeros(4, np.float32)),
                _leaf("KeyAttrRefCount", np.array([len(ticks[kept])], np.int32)),
            ]
            self.add("AnimationCurve", "AnimCurve", "", "", keys, node, f"d|{axis}")


def _ticks(tracks: Tracks) -> ndarray:
    return np.rint(np.arange(len(tracks.keys)) * (_TICKS_A_SECOND / tracks.fps)).astype(np.int64)


def _curves(tracks: Tracks) -> dict[str, ndarray]:
    """What is keyed as properties of the root, which engines import as curves."""
    curves = {} if tracks.jaw_open is None or not tracks.jaw_open.any() else {"jawOpen": tracks.jaw_open}
    if tracks.contacts is not None and tracks.contacts.any():
        curves |= {f"contact_{name}": its for name, its in zip(CONTACTS, tracks.contacts.T, strict=True)}
    return curves


def write(clips: Sequence[Tracks], path: Path) -> None:
    clips, scene = [clip.in_centimetres() for clip in clips], _Scene()
    # A node has one order of rotations for every clip.
    orders, angles = euler.curves(np.concatenate([clip.keys[..., ROTATION] for clip in clips]), _ROTATION_ORDERS[0])
    models = _add_skeleton(scene, clips[0], orders, [*dict.fromkeys(name for clip in clips for name in _curves(clip))])
    for clip, its in zip(
        clips, np.split(angles, np.cumsum([len(clip.keys) for clip in clips[:-1]], dtype=int)), strict=True
    ):
        ticks, its = _ticks(clip), its - 360 * np.round(its[0] / 360)
        edges = (("Start", 0), ("Stop", ticks[-1]))
        span = [_time(f"{kind}{edge}", it) for kind in ("Local", "Reference") for edge, it in edges]
        stack = scene.add("AnimationStack", "AnimStack", clip.name, "", [_properties(span)], None)
        layer = scene.add("AnimationLayer", "AnimLayer", "BaseLayer", "", [], stack)
        for node, order in enumerate(orders):
            scene.animate(
                layer, models[node], "Lcl Rotation", ticks, its[:, node, [order.index(axis) for axis in "xyz"]]
            )
            if node in clip.moved:
                scene.animate(layer, models[node], "Lcl Translation", ticks, clip.keys[:, node, TRANSLATION])
        root = next(node for node in range(len(orders)) if node not in clip.groups)
        for name, curve in _curves(clip).items():
            scene.animate(layer, models[root], name, ticks, curve[:, None])
    path.write_bytes(fbx_binary.encode(_document(clips, scene)))


def _add_skeleton(scene: _Scene, tracks: Tracks, orders: list[str], curves: list[str]) -> dict[int, int]:
    """Return each node's id."""
    rest_angles = {order: euler.angles(tracks.rest[None, :, ROTATION], order)[0] for order in set(orders)}
    models = {-1: 0}
    for node, (name, order, rest) in enumerate(zip(tracks.labels(), orders, tracks.rest, strict=True)):
        by_axis = [order.index(axis) for axis in "xyz"]
        transform = {
            "Translation": rest[TRANSLATION],
            "Rotation": rest_angles[order][node, by_axis],
            "Scaling": rest[SCALE],
        }
        rows = [(f"Lcl {part}", f"Lcl {part}", "", "A", *map(float, values)) for part, values in transform.items()]
        rows += [
            ("RotationActive", "bool", "", "", 1),
            ("RotationOrder", "enum", "", "", _ROTATION_ORDERS.index(order)),
        ]
        rows += [("InheritType", "enum", "", "", 1), ("DefaultAttributeIndex", "int", "Integer", "", 0)]
        if node not in tracks.groups:
            rows, curves = rows + [(name, "Number", "", "A+U", 0.0) for name in curves], []
        parts = [_leaf("Version", 232), _properties(rows), _leaf("Shading", True), _leaf("Culling", "CullingOff")]
        variety, flag = ("Null", "Null") if node in tracks.groups else ("LimbNode", "Skeleton")
        models[node] = scene.add("Model", "Model", name, variety, parts, models[tracks.parents[node]])
        scene.add("NodeAttribute", "NodeAttribute", name, variety, [_leaf("TypeFlags", flag)], models[node])
    return models


def _take(clip: Tracks) -> Record:
    times = [_leaf(name, np.int64(0), _ticks(clip)[-1]) for name in ("LocalTime", "ReferenceTime")]
    return Record("Take", [clip.name], [_leaf("FileName", f"{clip.name}.tak"), *times])


def _document(clips: Sequence[Tracks], scene: _Scene) -> list[Record]:
    tracks, last_tick = clips[0], int(_ticks(clips[0])[-1])
    right = quat.X if abs(tracks.up[0]) < 0.5 else quat.Z
    settings: list[tuple[object, ...]] = []
    for name, axis in {"Up": tracks.up, "Front": quat.cross(right, tracks.up), "Coord": right}.items():
        index = int(np.abs(axis).argmax())
        settings += [
            (f"{name}Axis", "int", "Integer", "", index),
            (f"{name}AxisSign", "int", "Integer", "", int(np.sign(axis[index]))),
        ]
    settings += [
        (name, "double", "Number", "", 100.0 * tracks.metres) for name in ("UnitScaleFactor", "OriginalUnitScaleFactor")
    ]
    settings += [("TimeMode", "enum", "", "", _TIME_MODES.get(tracks.fps, _CUSTOM_TIME_MODE))]  # type: ignore[call-overload]
    settings += [
        _time("TimeSpanStart", 0),
        _time("TimeSpanStop", last_tick),
        ("CustomFrameRate", "double", "Number", "", float(tracks.fps)),
    ]
    stamp = {
        "Version": 1000,
        "Year": 1970,
        "Month": 1,
        "Day": 1,
        "Hour": 10,
        "Minute": 0,
        "Second": 0,
        "Millisecond": 0,
    }
    header = [_leaf("FBXHeaderVersion", 1003), _leaf("FBXVersion", fbx_binary.VERSION), _leaf("EncryptionType", 0)]
    header += [
        Record("CreationTimeStamp", (), [_leaf(*item) for item in stamp.items()]),
        _leaf("Creator", "OmniMotion"),
    ]
    counts = Counter(["GlobalSettings", *(record.name for record in scene.objects)])
    kinds = [Record("ObjectType", [kind], [_leaf("Count", count)]) for kind, count in counts.items()]
    active = _properties([("ActiveAnimStackName", "KString", "", "", tracks.name)])
    return [
        Record("FBXHeaderExtension", (), header),
        _leaf("FileId", fbx_binary.FILE_ID),
        _leaf("CreationTime", fbx_binary.CREATION_TIME),
        _leaf("Creator", "OmniMotion"),
        Record("GlobalSettings", (), [_leaf("Version", 1000), _properties(settings)]),
        Record(
            "Documents",
            (),
            [
                _leaf("Count", 1),
                Record("Document", (np.int64(1), "Scene", "Scene"), [active, _leaf("RootNode", np.int64(0))]),
            ],
        ),
        Record("References"),
        Record("Definitions", (), [_leaf("Version", 100), _leaf("Count", counts.total()), *kinds]),
        Record("Objects", (), scene.objects),
        Record("Connections", (), scene.links),
        Record("Takes", (), [_leaf("Current", tracks.name), *map(_take, clips)]),
    ]
