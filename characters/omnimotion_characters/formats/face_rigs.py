"""How a character's face is moved: by its shapes, by the shapes behind a VRM's expressions, or by its bones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats import face_shapes
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face import bones
from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE, pose
from omnimotion_motion.motion import Motion

_GLANCE = pose(eyeLookUp=0.5, eyeLookOutLeft=0.5, eyeLookInRight=0.5)
_TRIALS = (([bones.JAW], pose(jawOpen=0.5)), (bones.EYES, _GLANCE))
"""Joints, and weights that do their work."""
_CARRIED_WEIGHT = 0.5


def curves(face: ndarray, names: Sequence[str], graph: Graph | None) -> dict[int, ndarray]:
    """The (frames,) weights of those of a mesh's shapes that are driven, by their places among its names."""
    surfaces = graph.surfaces if graph else ()
    binds = next((surface.expressions for surface in surfaces if surface.shapes.keys() == set(names)), None)
    if not (graph and binds) or face_shapes.has_lips(names):
        return face_shapes.curves(face, names)
    expressions = expression_names(graph)
    driven = {expressions[place]: curve for place, curve in face_shapes.curves(face, expressions).items()}
    summed: dict[int, ndarray] = {}
    for expression in sorted(binds.keys() & driven.keys()):
        for name, weight in binds[expression].items():
            place = names.index(name)
            summed[place] = (summed.get(place, 0) + weight * driven[expression]).clip(0, 1)
    return summed


def expression_names(graph: Graph) -> list[str]:
    return list(dict.fromkeys(expression for surface in graph.surfaces for expression in surface.expressions))


def named_curves(face: ndarray, graph: Graph | None) -> dict[str, ndarray]:
    """The curves that move, for a clip that is apart from its meshes: under their shapes' names, or else ARKit's."""
    named: dict[str, ndarray] = {}
    for names in dict.fromkeys(tuple(surface.shapes) for surface in (graph.surfaces if graph else ())):
        named |= {names[place]: curve for place, curve in curves(face, names, graph).items()}
    named = named or dict(zip(FACE_SHAPES, face.T, strict=True))
    return {name: curve for name, curve in named.items() if curve.any()}


def joints_done_by_shapes(graph: Graph, found: Mapping[int, int]) -> list[int]:
    """The jaw, if a shape opens the skin that it carries, and the eyes likewise. With both, it would move twice as far.

    Args:
        found: The graph's node for each of our joints that it has.
    """
    done = []
    for joints, trial in _TRIALS:
        nodes = [found[joint] for joint in joints if joint in found]
        for surface in graph.surfaces if nodes else ():
            shapes = list(surface.shapes.values())
            driven = curves(trial[None], list(surface.shapes), graph)
            moved = np.concatenate([[], *(shapes[place][0] for place in driven if driven[place].any())]).astype(int)
            if (np.isin(surface.nodes[moved], nodes) & (surface.weights[moved] > _CARRIED_WEIGHT)).any():
                done += joints
                break
    return done


def moves_its_eyes(graph: Graph, found: Mapping[int, int]) -> bool:
    """By bones or by shapes."""
    driven = (curves(_GLANCE[None], list(surface.shapes), graph).values() for surface in graph.surfaces)
    return any(eye in found for eye in bones.EYES) or any(curve.any() for own in driven for curve in own)


def at_rest(motion: Motion, joints: list[int]) -> Motion:
    if not joints:
        return motion
    rotations = motion.local_rotations.copy()
    rotations[:, joints] = quat.IDENTITY
    return replace(motion, local_rotations=rotations)


def with_faces(
    recordings: list[Recording], weights_of: Callable[[Recording], Iterable[tuple[str, ndarray]]]
) -> list[Recording]:
    """With the weights that a file gives ARKit's shapes. Among several people, it is not known whose they are."""
    takes = [recording.take for recording in recordings]
    return [
        _with_face(recording, weights_of(recording)) if takes.count(recording.take) == 1 else recording
        for recording in recordings
    ]


def _with_face(recording: Recording, named_weights: Iterable[tuple[str, ndarray]]) -> Recording:
    motion = recording.motion
    face = np.zeros_like(motion.face)
    for name, weights in named_weights:
        column = SHAPE.get(face_shapes.meaning(name) or "")
        if column is not None and len(weights) == motion.frames:
            face[:, column] = np.fmax(face[:, column], weights.clip(0, 1))
    if not face.any():
        return recording
    rotations = bones.woken(face, motion.local_rotations)
    return replace(recording, motion=replace(motion, face=face, local_rotations=rotations))
