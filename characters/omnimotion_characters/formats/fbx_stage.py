"""Write an FBX file of several characters, their things and their sound, with one take, in centimetres with Y up."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.body import face
from omnimotion_characters.formats import fbx_binary, fbx_meshes, fbx_scenery, fbx_takes, fbx_writer
from omnimotion_characters.formats.fbx_scene import SCENE_ROOT, Scene
from omnimotion_characters.formats.scene_graph import TRANSLATION, world_matrices
from omnimotion_characters.formats.surfaces import Material, Surface
from omnimotion_characters.formats.tracks import Tracks
from omnimotion_characters.retargeting.animation import similarity
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.shapes import FACE_SHAPES

_METRES = 0.01
_MANNEQUIN = Material("mannequin", (0.84, 0.31, 0.1, 1))


def write(name: str, cast: Sequence[Tracks], pieces: Sequence[SetPiece], sound: bytes, path: Path) -> None:
    """Each character has a top node and a namespace with its clip's name. ``sound`` is a WAV file, or empty."""
    whole = replace(cast[0], name=name, up=quat.Y, metres=_METRES)
    scene = Scene(fbx_writer.FIRST_ID)
    take = fbx_takes.add_take(scene, whole)
    textures: dict[bytes, int] = {}
    for tracks in cast:
        _add_character(scene, tracks, take, textures)
    in_centimetres = [piece.in_space(quat.IDENTITY, 1 / _METRES) for piece in pieces]
    fbx_scenery.add_pieces(scene, in_centimetres, take, with_mesh=whole.with_mesh)
    if sound:
        fbx_scenery.add_sound(scene, sound, len(whole.keys) / whole.fps, take)
    path.write_bytes(fbx_binary.encode(fbx_writer.file_of([whole], scene.counts(), scene.objects, scene.links)))


def _add_character(scene: Scene, given: Tracks, take: fbx_takes.Layer, textures: dict[bytes, int]) -> None:
    scale = given.metres / _METRES
    turn = quat.inverse(given.to_scene)
    to_file = similarity(turn, scale)
    names = [f"{given.name}:{label.rpartition(':')[2]}" for label in given.labels()]
    tracks = replace(given, names=names, rest=_lengthened(given.rest, scale), keys=_lengthened(given.keys, scale))

    degrees = fbx_takes.keyed_angles(turn[None, None], [fbx_takes.PLAIN_NODE])[0, 0].tolist()
    top = fbx_meshes.add_model(
        scene, given.name, "Null", [("Lcl Rotation", "Lcl Rotation", "", "A", *degrees)], SCENE_ROOT
    )
    compositions = fbx_writer.compositions_of([tracks])
    models = fbx_writer.add_skeleton(scene, tracks, compositions, fbx_takes.custom_properties([tracks]), top)

    surfaces = given.surfaces() if given.graph else [_mannequin()] * given.with_mesh
    own = [replace(surface.moved(to_file), name=f"{given.name}:{surface.name}") for surface in surfaces]
    at_rest = given.graph.placed if given.graph else world_matrices(given.rest[None], given.parents, {})[0]
    placed = to_file @ at_rest @ similarity(quat.IDENTITY, 1 / scale)
    places = given.places or list(models)
    above_bones = tracks.parents[fbx_takes.first_bone(tracks)]
    armature = placed[places[above_bones]] if above_bones >= 0 else similarity(turn)
    by_place = dict(zip(places, models.values(), strict=True))
    shapes = fbx_meshes.add_meshes(scene, own, by_place, placed, armature, textures)
    fbx_takes.add_keys(take, tracks, fbx_takes.Targets(models, compositions, tracks.rest, shapes))


def _lengthened(transforms: ndarray, scale: float) -> ndarray:
    lengthened = transforms.copy()
    lengthened[..., TRANSLATION] *= scale
    return lengthened


def _mannequin() -> Surface:
    body = face.load()
    mesh = body.mesh
    return Surface(
        name="body",
        positions=mesh.positions,
        triangles=mesh.triangles.astype(int),
        materials=[_MANNEQUIN],
        triangle_materials=np.zeros(len(mesh.triangles), int),
        nodes=mesh.joints.astype(int),
        weights=mesh.weights / 255,
        skinned=True,
        normals=mesh.normals,
        colours=np.pad(body.colours / 255, ((0, 0), (0, 1)), constant_values=1),
        shapes={name: (shape.vertices, shape.offsets) for name, shape in zip(FACE_SHAPES, body.shapes, strict=True)},
    )
