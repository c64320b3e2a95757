"""Clips as the animation stacks of an FBX file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import face_rigs
from omnimotion_characters.formats.fbx_binary import OUR_MARK, ROTATION_ORDERS, Record, Stamp, encoded, leaf, properties
from omnimotion_characters.formats.fbx_scene import Scene
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION, FbxNode
from omnimotion_characters.formats.tracks import CONTACTS, Tracks
from omnimotion_motion import euler
from omnimotion_motion import quaternions as quat

TICKS_A_SECOND = 46_186_158_000
_TIME_MODES: dict[float, int] = {120: 1, 100: 2, 60: 3, 50: 4, 48: 5, 30: 6, 25: 10, 24: 11}
_CUSTOM_TIME_MODE = 14
LINEAR = 0x4
_KEY_VERSION = Record("KeyVer", encoded(4008))
_KEY_FLAGS = Record("KeyAttrFlags", encoded(np.array([LINEAR], np.int32)))
_KEY_TANGENTS = Record("KeyAttrDataFloat", encoded(np.zeros(4, np.float32)))
_SAME_PLACE = 1e-4
PLAIN_NODE = FbxNode(None, ROTATION_ORDERS[0], quat.IDENTITY, quat.IDENTITY, np.zeros(3), np.zeros(3))


@dataclass(frozen=True)
class Targets:
    """What a file's curves are connected to."""

    models: Mapping[int, int]
    """The id of each of the clips' nodes."""
    compositions: Sequence[FbxNode]
    """For each of the clips' nodes."""
    defaults: ndarray
    """(nodes, 10): what a node's transform is where it has no curve."""
    shapes: Sequence[Sequence[tuple[str, int]]]
    """For each mesh, the names and ids of its blend shapes' channels."""


def first_bone(tracks: Tracks) -> int:
    return next(node for node in range(len(tracks.names)) if node not in tracks.groups)


def custom_curves(tracks: Tracks) -> dict[str, ndarray]:
    """What is keyed as properties of the first bone, which engines import as curves."""
    curves: dict[str, ndarray] = {}
    has_shapes = tracks.with_mesh and tracks.graph and any(surface.shapes for surface in tracks.graph.surfaces)
    if tracks.face is not None and not has_shapes:
        curves |= face_rigs.named_curves(tracks.face, tracks.graph)
    if tracks.contacts is not None and tracks.contacts.any():
        curves |= {f"contact_{name}": marks for name, marks in zip(CONTACTS, tracks.contacts.T, strict=True)}
    return curves


def custom_properties(clips: Sequence[Tracks]) -> list[tuple[object, ...]]:
    names = dict.fromkeys(name for clip in clips for name in custom_curves(clip))
    return [(name, "Number", "", "A+U", 0.0) for name in names]


def time_settings(clip: Tracks) -> list[tuple[object, ...]]:
    return [
        ("TimeMode", "enum", "", "", _TIME_MODES.get(clip.fps, _CUSTOM_TIME_MODE)),
        _time("TimeSpanStart", 0),
        _time("TimeSpanStop", _ticks(clip)[-1]),
        ("CustomFrameRate", "double", "Number", "", float(clip.fps)),
    ]


def take(clip: Tracks) -> Record:
    """A clip's entry in the file's list of takes."""
    times = [leaf(name, np.int64(0), _ticks(clip)[-1]) for name in ("LocalTime", "ReferenceTime")]
    return Record("Take", [clip.name], [leaf("FileName", f"{clip.name}.tak"), *times])


def keyed_rotations(rotations: ndarray, compositions: Sequence[FbxNode]) -> ndarray:
    """(frames, nodes, 4) whole rotations without the nodes' pre- and post-rotations."""
    pre_rotations = np.array([node.pre_rotation for node in compositions]).reshape(-1, 4)
    post_rotations = np.array([node.post_rotation for node in compositions]).reshape(-1, 4)
    return quat.multiply(quat.multiply(quat.inverse(pre_rotations), rotations), post_rotations)


def keyed_angles(rotations: ndarray, compositions: Sequence[FbxNode]) -> ndarray:
    """(frames, nodes, 4) whole rotations as the (frames, nodes, 3) degrees about X, Y and Z that give them."""
    degrees = np.empty((*rotations.shape[:2], 3))
    for group in euler.joint_groups(*rotations.shape[:2]):
        keyed = keyed_rotations(rotations[:, group], compositions[group])
        for order in {node.order for node in compositions[group]}:
            nodes = [place for place, node in enumerate(compositions[group]) if node.order == order]
            by_axis = [order.index(axis) for axis in "xyz"]
            degrees[:, group][:, nodes] = euler.angles(keyed[:, nodes], order)[..., by_axis]
    return degrees


def add_take(scene: Scene, clip: Tracks, earlier_takes: int = 0) -> "Layer":
    """With a clip's name and length, and no keys yet."""
    ticks = _ticks(clip)
    edges = {"Start": 0, "Stop": ticks[-1]}
    span = [_time(kind + edge, tick) for kind in ("Local", "Reference") for edge, tick in edges.items()]
    mark = ("Description", "KString", "", "", f"{OUR_MARK}{earlier_takes}")
    stack = scene.add("AnimationStack", "AnimStack", clip.name, "", [properties([*span, mark])], None)
    return Layer(scene, stack, ticks)


def add_keys(layer: "Layer", clip: Tracks, targets: Targets) -> None:
    """Key every bone, so that none is left in the pose of the file's defaults or of its last take."""
    columns = clip.columns
    angles = keyed_angles(clip.keys[..., ROTATION], [targets.compositions[node] for node in columns])
    rest_angles = keyed_angles(clip.rest[None, :, ROTATION], targets.compositions)
    misplaced = ~np.isclose(clip.rest[:, TRANSLATION], targets.defaults[:, TRANSLATION], 1e-3, _SAME_PLACE).all(1)
    for node, model in targets.models.items():
        if node in clip.groups and node not in columns:
            continue
        keys = clip.keys[:, columns[node]] if node in columns else clip.rest[None, node]
        layer.animate(model, "Lcl Rotation", angles[:, columns[node]] if node in columns else rest_angles[:, node])
        composition = targets.compositions[node]
        if node in clip.moved or misplaced[node] or composition.from_pivot.any():
            from_pivot = quat.rotate(keys[:, ROTATION], composition.from_pivot)
            layer.animate(model, "Lcl Translation", keys[:, TRANSLATION] - composition.pivot - from_pivot)
    for name, curve in custom_curves(clip).items():
        layer.animate(targets.models[first_bone(clip)], name, curve[:, None])
    for channels in targets.shapes:
        for place, weights in clip.shape_curves([name for name, _ in channels]).items():
            layer.animate(channels[place][1], "DeformPercent", 100 * weights[:, None])
    layer.flush()


def _time(name: str, ticks: int) -> tuple[object, ...]:
    return name, "KTime", "Time", "", np.int64(ticks)


def _ticks(tracks: Tracks) -> ndarray:
    return np.rint(np.arange(len(tracks.keys)) * (TICKS_A_SECOND / tracks.fps)).astype(np.int64)


class Layer:
    """Gathers a clip's curves, and adds all those of one kind at once."""

    def __init__(self, scene: Scene, stack: int, ticks: ndarray) -> None:
        self._scene = scene
        self.stack = stack
        self._number = scene.add("AnimationLayer", "AnimLayer", "BaseLayer", "", [], stack)
        self._ticks = ticks
        self._gathered: dict[tuple[str, int], list[tuple[int, ndarray]]] = {}

    def animate(self, owner: int, slot: str, values: ndarray) -> None:
        """``values`` are (frames, 3) for a transform, or (frames, 1) for a number. One row stands for every frame."""
        self._gathered.setdefault((slot, len(values)), []).append((owner, values))

    def flush(self) -> None:
        for (slot, _), gathered in self._gathered.items():
            owners = np.array([owner for owner, _ in gathered], np.int64)
            curves = np.stack([values.T for _, values in gathered], 1, dtype=np.float32, casting="unsafe")
            is_transform = len(curves) == 3
            channels = ["d|X", "d|Y", "d|Z"] if is_transform else [f"d|{slot}"]
            stamp = Stamp(len(owners))
            firsts = [stamp.field(values[:, 0].astype(float)) for values in curves]
            defaults = properties(
                (channel, "Number", "", "A", first) for channel, first in zip(channels, firsts, strict=True)
            )
            name = slot.removeprefix("Lcl ")[0] if is_transform else slot
            nodes = self._scene.add_many(stamp, "AnimationCurveNode", "AnimCurveNode", name, [defaults])
            self._scene.link_many(nodes, np.full_like(nodes, self._number))
            self._scene.link_many(nodes, owners, slot)
            numbers = self._add_curves(curves.reshape(-1, curves.shape[2])).reshape(len(channels), -1)
            for channel, own in zip(channels, numbers, strict=True):
                self._scene.link_many(own, nodes, channel)
        self._gathered.clear()

    def _add_curves(self, curves: ndarray) -> ndarray:
        """From (curves, frames) values to their ids. One that does not change gets keys only at the clip's ends."""
        numbers = np.empty(len(curves), np.int64)
        changing = np.ptp(curves, axis=1) > 1e-6
        for chosen, frames in ((changing, slice(None)), (~changing, [0, -1][: len(self._ticks)])):
            if not chosen.any():
                continue
            keys = curves[chosen][:, frames]
            stamp = Stamp(len(keys))
            parts = [
                leaf("Default", stamp.field(keys[:, 0].astype(float))),
                _KEY_VERSION,
                leaf("KeyTime", self._ticks[frames]),
                leaf("KeyValueFloat", stamp.field(keys)),
                _KEY_FLAGS,
                _KEY_TANGENTS,
                leaf("KeyAttrRefCount", np.array([keys.shape[1]], np.int32)),
            ]
            numbers[chosen] = self._scene.add_many(stamp, "AnimationCurve", "AnimCurve", "", parts)
        return numbers
