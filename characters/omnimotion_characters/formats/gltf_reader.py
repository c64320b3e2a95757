"""Read the animations and characters of glTF, GLB, VRM and VRM Animation files."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from omnimotion_characters.formats import face_rigs, gltf_faces, gltf_surfaces, own_clips
from omnimotion_characters.formats.gltf_document import Document, refusing_damage
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.retargeting.animation import Poses, Recording
from omnimotion_motion.errors import OmniMotionError


def read(file: Input) -> list[Recording]:
    with refusing_damage():
        document = Document(file)
        order = document.skeleton_nodes()
        graph = document.graph(order)
        recordings = graph.recordings(document.takes(order, graph.defaults, file.wanted_fps), file.hints)
        recordings = face_rigs.with_faces(recordings, partial(gltf_faces.shape_weights, document))
        return own_clips.marked(recordings, document.json)


def read_rig(file: Input) -> tuple[Graph, Poses | None]:
    """The character, and its first animation. It is still of use when its meshes or animations cannot be read."""
    with refusing_damage():
        document = Document(file)
        order = document.skeleton_nodes()
        graph = document.graph(order)
        try:
            with refusing_damage():
                surfaces = gltf_surfaces.read(document, order, graph.placed)
                graph = replace(graph, surfaces=gltf_faces.with_expressions(surfaces, document.json))
        except OmniMotionError as error:
            graph = replace(graph, unread_surfaces=str(error))
        with suppress(OmniMotionError, StopIteration):
            return graph, graph.world(next(document.takes(order, graph.defaults))[2], {})
        return graph, None
