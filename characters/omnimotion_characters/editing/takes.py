"""A take that is being edited, and the file that it goes back into."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from types import ModuleType

import numpy as np
from numpy import ndarray

from omnimotion_characters import formats
from omnimotion_characters.editing import bvh, fbx, gltf
from omnimotion_characters.editing.respliced import Take, respliced
from omnimotion_characters.formats import bvh_writer, fbx_writer, glb
from omnimotion_characters.formats.inputs import Input, blaming
from omnimotion_characters.formats.scene_graph import TRANSLATION
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.retargeting import people
from omnimotion_characters.retargeting.animation import Animation, Recording
from omnimotion_characters.retargeting.retarget import driving_joints
from omnimotion_characters.retargeting.up_axis import nearest_axis
from omnimotion_motion import files, splicing
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS

_FAMILIES = {".bvh": bvh, ".fbx": fbx, **dict.fromkeys((".glb", ".gltf", ".vrm", ".vrma"), gltf)}
"""The formats with skeletons of their own. Each module has ``takes``, ``character`` and ``write``."""
_WRITERS = {".bvh": bvh_writer, ".fbx": fbx_writer, ".glb": glb}
_UNMOVED, _UNTURNED = 1e-3, 1e-5
"""A millimetre, and half a degree as one less the cosine of its half. A stream sends single precision."""


def _family(name: str) -> ModuleType | None:
    return _FAMILIES.get(PurePath(name).suffix.lower())


@dataclass(frozen=True, eq=False)
class Edit:
    """A span of one take of a file, in seconds."""

    file: Input
    recording: Recording
    start: float
    end: float

    @classmethod
    def of(cls, file: Input, start: float, end: float, take: str | int | None = None) -> "Edit":
        recording = formats.choose(formats.parse(file), take)
        # Where a T-pose was dropped, the file's clock runs ahead of the motion's. The span is inside both.
        ahead = recording.first_frame / recording.motion.fps
        return cls(file, recording, start, end - ahead if end - ahead > start else end)

    @property
    def span(self) -> slice:
        motion = self.recording.motion
        return splicing.frames_between(self.start, self.end, motion.fps, motion.frames)

    def takes_back(self, motion: Motion, path: str | os.PathLike[str]) -> bool:
        """Whether a motion is this take, changed only in the span, and a file of this name can hold its skeleton."""
        take = self.recording.motion
        if not _family(self.file.name) or PurePath(path).suffix.lower() not in _WRITERS:
            return False
        if motion.frames != take.frames or not math.isclose(motion.fps, take.fps, rel_tol=1e-6):
            return False
        turns = 1 - np.abs(quat.dot(motion.local_rotations, take.local_rotations)).min(1)
        shifts = quat.length(motion.root_position - take.root_position)
        # The face is acted by the request's own times, to the nearest of the model's frames.
        margin = self.recording.first_frame + math.ceil(take.fps / FPS)
        near_span = slice(max(self.span.start - margin, 0), self.span.stop + margin)
        return not np.delete((turns > _UNTURNED) | (shifts > _UNMOVED), near_span).any()

    def save(self, motion: Motion, path: Path, *, mesh: bool = True) -> None:
        """Write the take on its own skeleton, whole or not at all. In its own format, the rest of its file is kept."""
        family = _family(self.file.name)
        assert family
        with blaming(self.file.name):
            takes: list[tuple[str, Take]] = family.takes(self.file)
            frames = self.recording.first_frame + motion.frames
            number = next(
                number
                for number, (name, take) in enumerate(takes)
                if name == self.recording.take and len(take.transforms) == frames
            )
            name, take = takes[number]
            transforms, pelvis = self._transforms(take, motion)
            take = replace(take, contacts=np.pad(motion.contacts, [(self.recording.first_frame, 0), (0, 0)]))
        span = slice(self.span.start + self.recording.first_frame, self.span.stop + self.recording.first_frame)
        with files.replacing(path) as scratch:
            if (
                mesh
                and family is _family(str(path))
                and family.write(self.file, number, take, transforms, span, scratch)
            ):
                return
            takes[number] = name, replace(take, transforms=transforms)
            others = [each for place, each in enumerate(takes) if place != number and path.suffix.lower() != ".bvh"]
            clips = self._clips([takes[number], *others], pelvis, path, family)
            _WRITERS[path.suffix.lower()].write([replace(clip, with_mesh=mesh) for clip in clips], scratch)

    def _transforms(self, take: Take, motion: Motion) -> tuple[ndarray, int]:
        """The take's transforms with the motion's span, and the node of its pelvis."""
        recording, hints = self.recording, self.file.hints
        whole = Animation(take.graph.skeleton(), take.graph.world(take.transforms, {}), take.fps, take.graph.up)
        person = next(person for person in people.people_in(whole, hints) if person.name == recording.person)
        found = {
            joint: person.joints[node] for joint, node in driving_joints(people.alone(whole, person), hints).items()
        }
        transforms = take.transforms.astype(float)
        if self.span.stop > self.span.start:
            played = replace(take, transforms=transforms[recording.first_frame :])
            transforms[recording.first_frame :] = respliced(played, found, recording.from_file, motion, self.span)
        return transforms, found[0]

    def _clips(self, takes: list[tuple[str, Take]], pelvis: int, path: Path, family: ModuleType) -> list[Tracks]:
        """The takes as keys in every frame, for a file that is written anew."""
        graph = family.character(self.file)
        skeleton = graph.skeleton()
        # An FBX file's own root is none of its nodes.
        depth = 1 if graph.fbx_nodes else 0
        tops = [skeleton.ancestry(node)[depth] for node in (pelvis, *range(depth, len(graph.names)))]
        nodes = [node for top in dict.fromkeys(tops) for node in (top, *skeleton.below(top))]
        places = {node: place for place, node in enumerate(nodes)}
        to_ours = self.recording.from_file[:3, :3]
        clips = []
        for name, take in takes:
            keys = take.transforms[:, nodes]
            shifted = ~np.isclose(keys[..., TRANSLATION], graph.rest[nodes, TRANSLATION]).all((0, 2))
            clips.append(
                Tracks(
                    name=name or path.stem,
                    fps=take.fps,
                    names=[graph.names[node] for node in nodes],
                    parents=[places.get(graph.parents[node], -1) for node in nodes],
                    rest=graph.rest[nodes],
                    keys=keys,
                    moved=np.flatnonzero(shifted).tolist(),
                    up=nearest_axis(to_ours[1]) if graph.up is None else graph.up,
                    metres=graph.metres or float(quat.length(to_ours[0])),
                    groups={places[node] for node in graph.groups if node in places},
                    rig=self.file,
                    places=nodes,
                    graph=graph,
                )
            )
        return clips
