"""Change some keys of one take in a binary FBX file, and leave every other record as it is."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.editing.angles import continuing, nearest_to
from omnimotion_characters.editing.respliced import Take, changed
from omnimotion_characters.formats import fbx_binary, fbx_reader, fbx_takes
from omnimotion_characters.formats.fbx_binary import Encoded, File, Record, leaf, properties
from omnimotion_characters.formats.fbx_scene import Scene
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION, FbxNode, Graph
from omnimotion_motion import quaternions as quat

_FIRST_VERSION_WITH_IDS = 7000
_STEP, _CUBIC = 0x2, 0x8
_SPLINE_REACH = 2
"""In keys."""
_SAME_FRAME = 0.02
"""In frames."""
_TYPES = {b"f": "<f4", b"d": "<f8", b"i": "<i4", b"l": "<i8"}
_KEY_RECORDS = ("KeyTime", "KeyValueFloat", "KeyAttrFlags", "KeyAttrDataFloat", "KeyAttrRefCount")


def takes(file: Input) -> list[tuple[str, Take]]:
    graph, found, _, starts, _ = fbx_reader.read_takes(file)
    return [
        (name, Take(graph, transforms, fps, start))
        for (name, fps, transforms), start in zip(found, starts, strict=True)
    ]


def character(file: Input) -> Graph:
    return fbx_reader.read_rig(file)[0]


def write(file: Input, number: int, take: Take, transforms: ndarray, span: slice, path: Path) -> bool:
    """Nothing is written for a text file, for FBX 6, or for a take whose layers are blended."""
    if not file.content.startswith(fbx_binary.MAGIC):
        return False
    try:
        stack = _Stack(fbx_binary.decode(file.content), take, number)
        turned = changed(take.transforms[span], transforms[span], ROTATION)
        for node in turned:
            stack.turn(node, transforms[:, node, ROTATION], span)
        for node in {*turned, *changed(take.transforms[span], transforms[span], TRANSLATION)}:
            stack.move(node, transforms[:, node], span)
    except (struct.error, zlib.error, ValueError, LookupError, TypeError, AttributeError):
        return False
    path.write_bytes(fbx_binary.encode(stack.file()))
    return True


def _array(record: Record) -> ndarray:
    assert isinstance(record.values, Encoded)
    content = record.values.content
    count, is_deflated = struct.unpack_from("<II", content, 1)
    dtype = np.dtype(_TYPES[content[:1]])
    stored = zlib.decompressobj().decompress(content[13:], count * dtype.itemsize) if is_deflated else content[13:]
    return np.frombuffer(stored, dtype, count)


@dataclass(frozen=True)
class _Keys:
    ticks: ndarray
    values: ndarray
    flags: ndarray
    tangents: ndarray
    """(keys, 4), as bits."""

    @classmethod
    def of(cls, curve: Record) -> "_Keys":
        records = {child.name: child for child in curve.children}
        ticks, values, flags, tangents, counts = (_array(records[name]) for name in _KEY_RECORDS)
        return cls(ticks, values, np.repeat(flags, counts), np.repeat(tangents.view("<i4").reshape(-1, 4), counts, 0))

    @classmethod
    def linear(cls, ticks: ndarray, values: ndarray) -> "_Keys":
        flags = np.full(len(ticks), fbx_takes.LINEAR, np.int32)
        return cls(ticks, values.astype(np.float32), flags, np.zeros((len(ticks), 4), np.int32))

    def with_span(self, frame_ticks: ndarray, old: ndarray, new: ndarray, span: slice) -> "_Keys":
        """``old`` has its value in each frame, and ``new`` those of the span."""
        tolerance = _SAME_FRAME * (frame_ticks[-1] - frame_ticks[0]) / max(len(frame_ticks) - 1, 1)
        earlier = (np.searchsorted(self.ticks, frame_ticks + tolerance, "right") - 1).clip(0)
        on_frame = np.abs(self.ticks[earlier] - frame_ticks) <= tolerance
        ticks = np.where(on_frame, self.ticks[earlier], frame_ticks)
        values = np.where(on_frame, self.values[earlier], old)
        values[span] = new
        replaced = (self.ticks >= ticks[span.start] - tolerance) & (self.ticks <= ticks[span.stop - 1] + tolerance)
        frames = np.arange(len(ticks))
        beside = (frames == span.start - 1) | (frames == span.stop)
        if (self.flags & _CUBIC).any() and np.ptp(self.values) > 0:
            # A spline's automatic tangents change beside new keys, so the frames of its next segments are pinned.
            first, last = earlier[span.start] - _SPLINE_REACH, earlier[span.stop - 1] + _SPLINE_REACH
            beside = (earlier >= first) & (earlier <= last)
        in_span = (frames >= span.start) & (frames < span.stop)
        added = in_span | (beside & ~on_frame)
        inserted = _Keys.linear(ticks[added], values[added])
        # A curve of steps goes on as steps.
        inserted.flags[((self.flags[earlier] & _STEP > 0) & (frames >= span.stop))[added]] = _STEP
        pairs = zip(vars(self).values(), vars(inserted).values(), strict=True)
        merged = [np.concatenate([own[~replaced], more]) for own, more in pairs]
        order = np.argsort(merged[0], kind="stable")
        return _Keys(*(column[order] for column in merged))

    def records(self) -> list[Record]:
        attributes = np.column_stack([self.flags, self.tangents])
        starts = np.flatnonzero(np.r_[True, (attributes[1:] != attributes[:-1]).any(1)])
        counts = np.diff(starts, append=len(attributes)).astype(np.int32)
        tangents = self.tangents[starts].ravel().view(np.float32)
        arrays = (self.ticks.astype(np.int64), self.values.astype(np.float32), self.flags[starts], tangents, counts)
        return [leaf(name, array) for name, array in zip(_KEY_RECORDS, arrays, strict=True)]


class _Stack:
    """The curves of one take."""

    def __init__(self, file: File, take: Take, number: int) -> None:
        if file.version < _FIRST_VERSION_WITH_IDS:
            raise LookupError("its objects have no ids")
        self._file = file
        self._take = take
        sections = {record.name: record for record in file.records}
        self._objects = {record.scalars()[0]: record for record in sections["Objects"].children}
        self._owned: dict[int, list[tuple[int, bytes]]] = {}
        for link in sections["Connections"].children:
            _, child, owner, *slot = link.scalars()
            self._owned.setdefault(owner, []).append((child, slot[-1] if slot else b""))
        models = self._of_kind("Model")
        self._models = {
            node: models[made.model] for node, made in enumerate(take.graph.fbx_nodes) if made.model is not None
        }
        keyed_stacks = [layers for stack in self._of_kind("AnimationStack") if (layers := self._keyed_layers(stack))]
        (self._layer,) = keyed_stacks[number]
        self._added = Scene(max(self._objects) + 1)
        seconds = take.start_seconds + np.arange(len(take.transforms)) / take.fps
        self._ticks = np.rint(seconds * _ticks_a_second(sections["FBXHeaderExtension"])).astype(np.int64)

    def _of_kind(self, kind: str) -> list[int]:
        return [number for number, record in self._objects.items() if record.name == kind]

    def _children(self, owner: int) -> set[int]:
        return {child for child, _ in self._owned.get(owner, ())}

    def _keyed_layers(self, stack: int) -> list[int]:
        curve_nodes = {child for model in self._models.values() for child, slot in self._owned.get(model, ()) if slot}
        keyed = {node for node in curve_nodes if any(self._keys(curve) for curve in self._children(node))}
        return [layer for layer in self._children(stack) if keyed & self._children(layer)]

    def _keys(self, curve: int | None) -> bool:
        times = self._objects[curve].child("KeyTime") if curve in self._objects else None
        return times is not None and isinstance(times.values, Encoded) and any(times.values.content[1:5])

    def _curves(self, node: int, slot: str) -> tuple[int | None, list[int | None]]:
        """The curve node of one of a node's properties, and its curve for each axis."""
        in_layer = self._children(self._layer)
        links = self._owned.get(self._models[node], ())
        holder = next((child for child, name in links if name == slot.encode() and child in in_layer), None)
        by_axis = {name: curve for curve, name in self._owned.get(holder or -1, ())}
        return holder, [by_axis.get(f"d|{axis}".encode()) for axis in "XYZ"]

    def turn(self, node: int, rotations: ndarray, span: slice) -> None:
        composition = self._take.graph.fbx_nodes[node]
        old, new = (
            fbx_takes.keyed_rotations(each[:, None], [composition])[:, 0]
            for each in (self._take.transforms[:, node, ROTATION], rotations)
        )
        _, curves = self._curves(node, "Lcl Rotation")
        keys = [_Keys.of(self._objects[curve]) if curve and self._keys(curve) else None for curve in curves]
        rough = np.stack([np.interp(self._ticks, own.ticks, own.values) if own else 0 * self._ticks for own in keys], 1)
        in_order = ["xyz".index(axis) for axis in composition.order]
        old_degrees = nearest_to(old, composition.order, rough[:, in_order])
        new_degrees = continuing(new, composition.order, old_degrees, span)
        by_axis = np.argsort(in_order)
        self._key(node, "Lcl Rotation", old_degrees[:, by_axis], new_degrees[:, by_axis], span)

    def move(self, node: int, transforms: ndarray, span: slice) -> None:
        composition = self._take.graph.fbx_nodes[node]
        old, new = (_keyed_translations(each, composition) for each in (self._take.transforms[:, node], transforms))
        self._key(node, "Lcl Translation", old, new[span], span)

    def _key(self, node: int, slot: str, old: ndarray, new: ndarray, span: slice) -> None:
        differs = ~np.isclose(old[span], new, 1e-6, 1e-6).all(0)
        holder, curves = self._curves(node, slot)
        channels = [f"d|{axis}" for axis in "XYZ"]
        if holder is None and differs.any():
            defaults = properties(
                (name, "Number", "", "A", value) for name, value in zip(channels, old[0].tolist(), strict=True)
            )
            holder = self._added.add("AnimationCurveNode", "AnimCurveNode", slot[4], "", [defaults], self._layer)
            self._added.link(holder, self._models[node], slot)
        for axis in np.flatnonzero(differs).tolist():
            curve = curves[axis]
            has_keys = curve is not None and self._keys(curve)
            keys = _Keys.of(self._objects[curve]) if has_keys else _Keys.linear(self._ticks[:1], old[:1, axis])
            records = keys.with_span(self._ticks, old[:, axis], new[:, axis], span).records()
            if curve is None:
                header = [leaf("Default", float(old[0, axis])), leaf("KeyVer", 4008)]
                self._added.add("AnimationCurve", "AnimCurve", "", "", header + records, holder, channels[axis])
            else:
                others = [child for child in self._objects[curve].children if child.name not in _KEY_RECORDS]
                self._objects[curve] = self._objects[curve]._replace(children=others + records)

    def file(self) -> File:
        added = self._added.counts()

        def counted(record: Record, more: int) -> list[Record]:
            return [
                leaf("Count", each.scalars()[0] + more) if each.name == "Count" else each for each in record.children
            ]

        def updated(section: Record) -> Record:
            match section.name:
                case "Objects":
                    return section._replace(children=[*self._objects.values(), *self._added.objects])
                case "Connections":
                    return section._replace(children=[*section.children, *self._added.links])
                case "Definitions" if added:
                    children = [
                        kind._replace(children=counted(kind, added[kind.scalars()[0].decode(errors="replace")]))
                        if kind.name == "ObjectType"
                        else kind
                        for kind in counted(section, added.total())
                    ]
                    return section._replace(children=children)
            return section

        return self._file._replace(records=[updated(section) for section in self._file.records])


def _keyed_translations(transforms: ndarray, composition: FbxNode) -> ndarray:
    from_pivot = quat.rotate(transforms[:, ROTATION], composition.from_pivot)
    return transforms[:, TRANSLATION] - composition.pivot - from_pivot


def _ticks_a_second(header: Record) -> int:
    """Since 2019.5 a file may count time in a smaller number, unless its flag is 127."""
    flags = header.child("OtherFlags")
    definition = flags.child("TCDefinition") if flags else None
    return 141_120_000 if definition and definition.scalars()[0] != 127 else fbx_takes.TICKS_A_SECOND
