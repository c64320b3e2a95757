"""A user's binary FBX file, written back record for record with more takes."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from omnimotion_characters.formats import fbx_binary, fbx_scenery, fbx_takes
from omnimotion_characters.formats.fbx_binary import File, Record, leaf
from omnimotion_characters.formats.fbx_meshes import add_bind_pose
from omnimotion_characters.formats.fbx_scene import SCENE_ROOT, Scene, definitions
from omnimotion_characters.formats.fbx_surfaces import image_beside
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.tracks import Tracks, unused_name

_FIRST_VERSION_WITH_IDS = 7000
_ANIMATION = ("AnimationStack", "AnimationLayer", "AnimationCurveNode", "AnimationCurve")
_SKELETON = ("Model", "NodeAttribute")
_FIRST_NEW_ID = 1000
_ROOM_FOR_NEW_IDS = 10**9


def original_of(tracks: Tracks) -> "Original | None":
    """Nothing if the rig is not a file that can be written back: text, of FBX 6, or oddly laid out."""
    if not (tracks.rig and tracks.graph and tracks.rig.content.startswith(fbx_binary.MAGIC)):
        return None
    try:
        file = fbx_binary.decode(tracks.rig.content)
        return Original(file, tracks) if file.version >= _FIRST_VERSION_WITH_IDS else None
    except (struct.error, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


class Original:
    """Without its mesh, the file keeps all its nodes, since Unity matches a clip to a character by their paths."""

    def __init__(self, file: File, tracks: Tracks) -> None:
        assert tracks.rig and tracks.graph
        self._file = file
        sections = {record.name: record for record in file.records}
        objects = {record.scalars()[0]: record for record in sections["Objects"].children}
        links = [(record, *record.scalars()[1:3]) for record in sections["Connections"].children]
        self._first_id = _free_ids(objects)
        model_ids = [number for number, record in objects.items() if record.name == "Model"]
        compositions = [tracks.graph.fbx_nodes[place] for place in tracks.places]
        models = {node: model_ids[made.model] for node, made in enumerate(compositions) if made.model is not None}
        if any(_ascii(_name(objects[model])) != _ascii(tracks.names[node]) for node, model in models.items()):
            raise LookupError("the file's models are not in the order in which they were read")

        if tracks.with_mesh:
            objects = {number: _with_image(record, tracks.rig) for number, record in objects.items()}
        else:
            kept = {number: record for number, record in objects.items() if record.name in _SKELETON}
            objects = {number: _emptied(record) for number, record in kept.items()}
            present = {SCENE_ROOT, *objects}
            links = [(link, number, owner) for link, number, owner in links if {number, owner} <= present]
        self._targets = fbx_takes.Targets(
            models, compositions, tracks.graph.defaults[tracks.places], _shapes(objects, links)
        )
        self._taken = {_name(record) for record in objects.values() if record.name == "AnimationStack"}
        bind_pose = Scene(self._first_id)
        if not tracks.with_mesh:  # With the skin goes the only sure record of how the character stands at rest.
            add_bind_pose(
                bind_pose, {model: tracks.graph.placed[tracks.places[node]] for node, model in models.items()}
            )
        self._first_id = bind_pose.next_id
        self._counts = Counter(["GlobalSettings", *(record.name for record in objects.values())]) + bind_pose.counts()
        self._links = fbx_binary.packed((link for link, _, _ in links), file.version)
        takes = sections["Takes"].children if tracks.with_mesh and "Takes" in sections else ()
        self._takes = [take for take in takes if take.name == "Take"]

        # The first bone gains properties, so it is encoded anew for each file.
        still = [record for record in objects.values() if record.name not in _ANIMATION]
        self._first_bone = objects[models[fbx_takes.first_bone(tracks)]]
        place = next(place for place, record in enumerate(still) if record is self._first_bone)
        still += bind_pose.objects
        self._before = fbx_binary.packed(still[:place], file.version)
        self._after = fbx_binary.packed(still[place + 1 :], file.version)
        animation = (record for record in objects.values() if record.name in _ANIMATION)
        self._animation = fbx_binary.packed(animation, file.version)

    def with_clips(self, clips: Sequence[Tracks]) -> File:
        """The new takes come first, since that is the one that viewers play."""
        scene = Scene(self._first_id, self._file.version)
        named: list[Tracks] = []
        for clip in clips:
            named.append(replace(clip, name=unused_name(clip.name, self._taken | {other.name for other in named})))
            take = fbx_takes.add_take(scene, named[-1], len(self._taken))
            fbx_takes.add_keys(take, named[-1], self._targets)
            fbx_scenery.add_pieces(scene, clip.pieces, take, with_mesh=clip.with_mesh)
        first_bone = _with_properties(self._first_bone, fbx_takes.custom_properties(clips))
        active = [("ActiveAnimStackName", "KString", "", "", named[0].name)]
        takes = [leaf("Current", named[0].name), *map(fbx_takes.take, named), *self._takes]

        def updated(section: Record) -> Record:
            children: Sequence[Any]
            match section.name:
                case "GlobalSettings":
                    return _with_properties(section, fbx_takes.time_settings(named[0]))
                case "Definitions":
                    return definitions(self._counts + scene.counts(), _templates(section))
                case "Documents":
                    children = [
                        _with_properties(child, active) if child.name == "Document" else child
                        for child in section.children
                    ]
                case "Objects":
                    children = [self._before, first_bone, self._after, *scene.objects, self._animation]
                case "Connections":
                    children = [self._links, *scene.links]
                case _:
                    return section
            return section._replace(children=children)

        sections = [updated(section) for section in self._file.records if section.name != "Takes"]
        return self._file._replace(records=[*sections, Record("Takes", (), takes)])


def _free_ids(taken: Iterable[int]) -> int:
    """The first of a long run of ids that the file does not use."""
    first = _FIRST_NEW_ID
    for number in sorted(taken):
        if first <= number < first + _ROOM_FOR_NEW_IDS:
            first = number + 1
    return first


def _name(record: Record) -> str:
    return record.scalars()[1].partition(b"\0\1")[0].decode(errors="replace")


def _ascii(name: str) -> str:
    """What is left of a name however its other bytes were decoded."""
    return "".join(letter for letter in name if letter.isascii() and letter.isalnum())


def _templates(section: Record) -> dict[str, list[Record]]:
    kinds = [child for child in section.children if child.name == "ObjectType"]
    return {
        kind.scalars()[0].decode(errors="replace"): [child for child in kind.children if child.name != "Count"]
        for kind in kinds
    }


def _shapes(objects: dict[int, Record], links: list[tuple[Record, int, int]]) -> list[list[tuple[str, int]]]:
    """For each deformer, the names and ids of its blend shapes' channels."""
    deformers = {number: record for number, record in objects.items() if record.name == "Deformer"}
    channels: dict[int, list[tuple[str, int]]] = {}
    for _, number, owner in links:
        if number in deformers and deformers[number].scalars()[2] == b"BlendShapeChannel":
            channels.setdefault(owner, []).append((_name(deformers[number]), number))
    return list(channels.values())


def _with_properties(record: Record, rows: Sequence[tuple[object, ...]]) -> Record:
    """With these in place of any of the same names."""
    names = {str(row[0]).encode() for row in rows}
    old = record.child("Properties70") or Record("Properties70")
    kept = [row for row in old.children if not names & set(row.scalars()[:1])]
    new = old._replace(children=[*kept, *fbx_binary.properties(rows).children])
    children = [new if child is old else child for child in record.children]
    return record._replace(children=children if record.child("Properties70") else [*children, new])


def _with_image(record: Record, rig: Input) -> Record:
    """A texture's file is brought inside, since the result may be written to another folder."""
    content = record.child("Content") if record.name == "Video" else None
    if record.name != "Video" or (content and any(content.scalars())):
        return record
    places = filter(None, (record.child("RelativeFilename"), record.child("Filename")))
    image = image_beside(rig, [path.decode(errors="replace") for place in places for path in place.scalars()])
    others = [child for child in record.children if child is not content]
    return record._replace(children=[*others, leaf("Content", image)]) if image else record


def _emptied(record: Record) -> Record:
    """A mesh's node as an empty one."""
    number, _, variety = record.scalars()[:3]
    if record.name != "Model" or variety != b"Mesh":
        return record
    return record._replace(values=(np.int64(number), f"{_name(record)}\0\1Model", "Null"))
