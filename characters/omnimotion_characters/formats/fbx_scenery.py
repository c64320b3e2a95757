"""The things and the sound of a scene, in an FBX file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from omnimotion_characters.formats import fbx_meshes, fbx_takes
from omnimotion_characters.formats.fbx_binary import ROTATION_ORDERS, leaf, properties
from omnimotion_characters.formats.fbx_scene import SCENE_ROOT, Scene
from omnimotion_characters.formats.surfaces import surface_of
from omnimotion_characters.scenery import SetPiece
from omnimotion_motion import euler

_SOUND_FILE = "sound.wav"


def add_pieces(scene: Scene, pieces: Sequence[SetPiece], take: fbx_takes.Layer, *, with_mesh: bool) -> None:
    """With no mesh, only what moves is written, as an empty node."""
    surfaces = {}
    for piece in pieces:
        if not (with_mesh or piece.moves):
            continue
        (order,), _ = euler.curves(piece.rotations[:, None], fbx_takes.PLAIN_NODE.order)
        angles = fbx_takes.keyed_angles(piece.rotations[:, None], [replace(fbx_takes.PLAIN_NODE, order=order)])[:, 0]
        transform = {"Lcl Translation": piece.positions, "Lcl Rotation": angles}
        rows: list[tuple[object, ...]] = [
            ("RotationActive", "bool", "", "", 1),
            ("RotationOrder", "enum", "", "", ROTATION_ORDERS.index(order)),
            *((slot, slot, "", "A", *values[0].tolist()) for slot, values in transform.items()),
        ]
        model = fbx_meshes.add_model(scene, piece.name, "Mesh" if with_mesh else "Null", rows, SCENE_ROOT)
        if with_mesh:
            surfaces[model] = surface_of(piece)
        for slot, values in transform.items() if piece.moves else ():
            take.animate(model, slot, values)
    fbx_meshes.add_rigid_meshes(scene, surfaces)
    take.flush()


def add_sound(scene: Scene, sound: bytes, seconds: float, take: fbx_takes.Layer) -> None:
    """A WAV file, inside this one, as a clip on the take's audio track."""
    track = scene.add("AudioLayer", "AudioLayer", "sound", "", [], take.stack)
    rows: list[tuple[object, ...]] = [(name, "KString", "XRefUrl", "", _SOUND_FILE) for name in ("Path", "RelPath")]
    rows.append(("ClipOut", "KTime", "Time", "", np.int64(round(seconds * fbx_takes.TICKS_A_SECOND))))
    scene.add("Audio", "Audio", "sound", "Clip", [properties(rows), leaf("Content", sound)], track)
