"""Write binary FBX: the user's own file with more takes, or else a new one with the skeleton and any meshes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from omnimotion_characters.formats import fbx_binary, fbx_meshes, fbx_scenery, fbx_takes
from omnimotion_characters.formats.fbx_binary import ROTATION_ORDERS, File, Packed, Record, leaf, properties
from omnimotion_characters.formats.fbx_original import original_of
from omnimotion_characters.formats.fbx_scene import SCENE_ROOT, Scene, definitions
from omnimotion_characters.formats.fbx_takes import PLAIN_NODE
from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION, FbxNode
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_motion import euler
from omnimotion_motion import quaternions as quat

FIRST_ID = 1000
_IDS_A_NODE = 2
"""Its model and its attribute."""


@dataclass(frozen=True)
class _Part:
    """Objects that are encoded once for all the clips on a rig."""

    objects: Packed
    links: Packed
    counts: Counter[str]
    shapes: list[list[tuple[str, int]]]
    next_id: int

    @classmethod
    def of(cls, scene: Scene, shapes: list[list[tuple[str, int]]]) -> "_Part":
        return cls(
            fbx_binary.packed(scene.objects), fbx_binary.packed(scene.links), scene.counts(), shapes, scene.next_id
        )


def write(clips: Sequence[Tracks], path: Path) -> None:
    original = clips[0].once(original_of)
    file = original.with_clips(clips) if original else _new_file([clip.in_centimetres() for clip in clips])
    path.write_bytes(fbx_binary.encode(file))


def _new_file(clips: Sequence[Tracks]) -> File:
    tracks = clips[0]
    compositions = compositions_of(clips)
    skeleton = _skeleton(tracks, compositions, fbx_takes.custom_properties(clips))
    meshes = tracks.once(_meshes)
    animation = Scene(meshes.next_id)
    targets = fbx_takes.Targets(_model_ids(tracks), compositions, tracks.rest, meshes.shapes)
    for clip in clips:
        take = fbx_takes.add_take(animation, clip)
        fbx_takes.add_keys(take, clip, targets)
        fbx_scenery.add_pieces(animation, clip.pieces, take, with_mesh=clip.with_mesh)
    return file_of(
        clips,
        skeleton.counts + meshes.counts + animation.counts(),
        [skeleton.objects, meshes.objects, *animation.objects],
        [skeleton.links, meshes.links, *animation.links],
    )


def file_of(clips: Sequence[Tracks], counts: Counter[str], objects: Sequence[Any], links: Sequence[Any]) -> File:
    """With a take listed for each clip, and the first's axes, unit and frame rate."""
    tracks = clips[0]
    active = properties([("ActiveAnimStackName", "KString", "", "", tracks.name)])
    document = Record("Document", (np.int64(1), "Scene", "Scene"), [active, leaf("RootNode", np.int64(SCENE_ROOT))])
    return File(
        [
            *_heading(),
            Record("GlobalSettings", (), [leaf("Version", 1000), properties(_settings(tracks))]),
            Record("Documents", (), [leaf("Count", 1), document]),
            Record("References"),
            definitions(Counter(["GlobalSettings"]) + counts, {}),
            Record("Objects", (), objects),
            Record("Connections", (), links),
            Record("Takes", (), [leaf("Current", tracks.name), *map(fbx_takes.take, clips)]),
        ]
    )


def _model_ids(tracks: Tracks, first_id: int = FIRST_ID) -> dict[int, int]:
    return {node: first_id + _IDS_A_NODE * node for node in range(len(tracks.names))}


def compositions_of(clips: Sequence[Tracks]) -> list[FbxNode]:
    """An FBX rig's nodes keep their pre-rotations and orders. Others get orders that avoid gimbal lock."""
    tracks = clips[0]
    if tracks.graph and tracks.graph.fbx_nodes:
        own = (tracks.graph.fbx_nodes[place] for place in tracks.places)
        return [replace(node, pivot=np.zeros(3), from_pivot=np.zeros(3)) for node in own]
    orders, _ = euler.curves(np.concatenate([clip.keys[..., ROTATION] for clip in clips]), PLAIN_NODE.order)
    compositions = [PLAIN_NODE] * len(tracks.names)
    for node, order in zip(tracks.columns, orders, strict=True):
        compositions[node] = replace(PLAIN_NODE, order=order)
    return compositions


def _skeleton(tracks: Tracks, compositions: list[FbxNode], custom_properties: list[tuple[object, ...]]) -> _Part:
    """The rig's last one is kept, since most clips leave its orders and its properties as they were."""
    needs = [node.order for node in compositions], custom_properties
    met, skeleton = tracks.prepared.get(_skeleton, (None, None))
    if met != needs:
        scene = Scene(FIRST_ID)
        add_skeleton(scene, tracks, compositions, custom_properties, SCENE_ROOT)
        skeleton = _Part.of(scene, [])
        tracks.prepared[_skeleton] = needs, skeleton
    return skeleton


def add_skeleton(
    scene: Scene, tracks: Tracks, compositions: list[FbxNode], custom_properties: list[tuple[object, ...]], parent: int
) -> dict[int, int]:
    """Returns the id of each node's model."""
    models = _model_ids(tracks, scene.next_id)
    angles = fbx_takes.keyed_angles(tracks.rest[None, :, ROTATION], compositions)[0]
    beside = np.array([[(node.pre_rotation, node.post_rotation) for node in compositions]])
    pre_and_post = euler.angles(beside, ROTATION_ORDERS[0])[0, ..., ::-1].tolist()
    first_bone = fbx_takes.first_bone(tracks)
    for node, (name, rest) in enumerate(zip(tracks.labels(), tracks.rest, strict=True)):
        transform = {"Translation": rest[TRANSLATION], "Rotation": angles[node], "Scaling": rest[SCALE]}
        rows: list[tuple[object, ...]] = [
            ("RotationActive", "bool", "", "", 1),
            ("RotationOrder", "enum", "", "", ROTATION_ORDERS.index(compositions[node].order)),
        ]
        rows += [(f"Lcl {part}", f"Lcl {part}", "", "A", *values.tolist()) for part, values in transform.items()]
        for kind, degrees in zip(("PreRotation", "PostRotation"), pre_and_post[node], strict=True):
            rows += [(kind, "Vector3D", "Vector", "", *degrees)] if any(degrees) else []
        rows += custom_properties if node == first_bone else []
        variety, flag = ("Null", "Null") if node in tracks.groups else ("LimbNode", "Skeleton")
        model = fbx_meshes.add_model(scene, name, variety, rows, models.get(tracks.parents[node], parent))
        scene.add("NodeAttribute", "NodeAttribute", name, variety, [leaf("TypeFlags", flag)], model)
    return models


def _meshes(tracks: Tracks) -> _Part:
    scene = Scene(FIRST_ID + _IDS_A_NODE * len(tracks.names))
    shapes = []
    if tracks.graph and (surfaces := tracks.surfaces()):
        models = dict(zip(tracks.places, _model_ids(tracks).values(), strict=True))
        above_bones = tracks.parents[fbx_takes.first_bone(tracks)]
        armature = tracks.graph.placed[tracks.places[above_bones]] if above_bones >= 0 else np.eye(4)
        shapes = fbx_meshes.add_meshes(scene, surfaces, models, tracks.graph.placed, armature, {})
    elif tracks.graph:
        # Unity drops a file's only top node from its paths, so the meshes' nodes stay beside the skeleton.
        for name in dict.fromkeys(surface.name for surface in tracks.graph.surfaces if surface.skinned):
            fbx_meshes.add_model(scene, name, "Null", [], SCENE_ROOT)
    return _Part.of(scene, shapes)


def _settings(tracks: Tracks) -> list[tuple[object, ...]]:
    right = quat.X if abs(tracks.up[0]) < 0.5 else quat.Z
    settings: list[tuple[object, ...]] = []
    for name, axis in {"Up": tracks.up, "Front": quat.cross(right, tracks.up), "Coord": right}.items():
        index = int(np.abs(axis).argmax())
        settings.append((f"{name}Axis", "int", "Integer", "", index))
        settings.append((f"{name}AxisSign", "int", "Integer", "", int(np.sign(axis[index]))))
    for name in ("UnitScaleFactor", "OriginalUnitScaleFactor"):
        settings.append((name, "double", "Number", "", 100.0 * tracks.metres))
    return settings + fbx_takes.time_settings(tracks)


def _heading() -> list[Record]:
    stamp = {"Version": 1000, "Year": 1970, "Month": 1, "Day": 1, "Hour": 10, "Minute": 0, "Second": 0}
    header = [
        leaf("FBXHeaderVersion", 1003),
        leaf("FBXVersion", fbx_binary.VERSION),
        leaf("EncryptionType", 0),
        Record("CreationTimeStamp", (), [*(leaf(*item) for item in stamp.items()), leaf("Millisecond", 0)]),
        leaf("Creator", "OmniMotion"),
    ]
    return [
        Record("FBXHeaderExtension", (), header),
        leaf("FileId", fbx_binary.FILE_ID),
        leaf("CreationTime", fbx_binary.CREATION_TIME),
        leaf("Creator", "OmniMotion"),
    ]
