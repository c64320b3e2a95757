"""Files that hold several characters, things and sound."""

import io
import json
import wave
from dataclasses import replace
from pathlib import Path

import av
import built
import foreign
import numpy as np
import pytest
import rigged
import sounds
import ufbx
from PIL import Image
from scipy.spatial import KDTree

from omnimotion_characters import formats
from omnimotion_characters.formats import stages
from omnimotion_characters.formats.portraits import figure_of
from omnimotion_characters.rendering.figure import mannequin
from omnimotion_motion import grips
from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import Cue, Sound
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.transforms import Placement

CHAIR = Thing("chair", "seat", [1, 0, 2], [0.4, 0.5, 0.8], np.pi / 2)
ROOM = Scene((CHAIR, Thing("stairs", "steps", [-2, 0, -2], [1, 0.5, 1], 0.3)))


def walker(x, heading=0.0):
    return Placement(heading, np.array([x, 0, 0])).apply(built.walk(frames=12))


@pytest.fixture(scope="module")
def cast(tmp_path_factory):
    """The mannequin, a textured rig, and a small one in centimetres that faces the other way."""
    folder = tmp_path_factory.mktemp("cast")
    child = rigged.mannequin()
    child.move_branch("pelvis", np.diag([-1.0, 1, -1]))
    rigged.scale(child, 0.7, 0.01)
    sounds.write(folder / "line.wav", sounds.drums(120, 1, first_beat=0))
    speaking = replace(walker(0), audio=(Cue(Sound.read(folder / "line.wav"), 0.2),))
    return [
        stages.Player("ann", walker(-1.5, 0.5), formats.load_rig(rigged.save_dressed(folder / "dressed.glb"))),
        stages.Player("bo", speaking),
        stages.Player("cy", walker(3, -2), formats.load_rig(child.save(folder / "child.glb"))),
    ]


def last_skin(player):
    figure = figure_of(player.rig, player.motion) if player.rig else mannequin(player.motion)
    return figure.pose(player.motion.frames - 1)[0] * player.size


def test_blender_shows_each_character_and_thing_in_its_place(cast, folder, blender):
    paths = [folder / name for name in ("stage.glb", "stage.fbx", "alone.glb", "alone.fbx")]
    for path in paths[:2]:
        stages.save(cast, ROOM, path)
    child = cast[2]
    for path in paths[2:]:
        formats.save(replace(child.motion, scene=ROOM.scaled(1 / child.size)), path, rig=child.rig)
    blender(Path(__file__).with_name("stage_in_blender.py"), *paths)
    things = [thing.triangles.reshape(-1, 3) for thing in ROOM]
    for path in paths:
        found = json.loads(Path(f"{path}.json").read_text())
        players = cast if path.stem == "stage" else [child]
        expected = np.concatenate([*map(last_skin, players), *things])
        # Alone, a character keeps its own axes, and the things turn with it.
        expected *= 1 if path.stem == "stage" else [-1, 1, -1]
        assert KDTree(found["vertices"]).query(expected)[0].max() < 0.03, path
        assert KDTree(expected).query(found["vertices"])[0].max() < 0.08, path
        assert found["armatures"] == len(players)
        assert {"chair", "stairs"} <= set(found["names"])
        assert found["images"] == (path.stem == "stage")


def test_blender_moves_a_held_prop_with_the_hand(folder, blender):
    mug = Thing("mug", "prop", [5, 0, 5], [0.1, 0.2, 0.3])
    hold = grips.hold("mug", mug.size, ("right",), -np.inf, np.inf, facing=0.4, taken=None, left=None)
    motion = replace(walker(0, np.pi / 2), holds=(hold,))
    track = motion.props["mug"]
    expected = quat.rotate(track.rotations[-1], mug.own_triangles.reshape(-1, 3)) + track.positions[-1]
    paths = [folder / "held.glb", folder / "held.fbx"]
    for path in paths:
        stages.save([stages.Player("ann", motion)], Scene((mug,)), path)
    blender(Path(__file__).with_name("stage_in_blender.py"), *paths)
    for path in paths:
        assert KDTree(json.loads(Path(f"{path}.json").read_text())["vertices"]).query(expected)[0].max() < 1e-3


def first_sound(content):
    with wave.open(io.BytesIO(content)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return np.flatnonzero(samples)[0] / file.getframerate()


def test_a_glb_is_valid_and_has_one_animation_and_the_sound(cast, folder, gltf_problems):
    for name, mesh in (("bare.glb", False), ("stage.glb", True)):
        stages.save(cast, ROOM, folder / name, mesh=mesh)
        assert gltf_problems(folder / name) == []
    document, binary = foreign.split_glb((folder / "stage.glb").read_bytes())
    assert [animation["name"] for animation in document["animations"]] == ["stage"]
    view = document["bufferViews"][document["extensions"]["KHR_audio_emitter"]["audio"][0]["bufferView"]]
    assert 0.2 <= first_sound(binary[view["byteOffset"] :][: view["byteLength"]]) < 0.4


def test_an_fbx_has_one_take_and_the_sound(cast, folder):
    stages.save(cast, ROOM, folder / "stage.fbx")
    scene = ufbx.load_file("stage.fbx")
    assert len(scene.anim_stacks) == 1
    assert 0.2 <= first_sound(scene.audio_layers[0].clips[0].content) < 0.4


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_each_character_is_read_back_by_name(cast, folder, ending):
    stages.save(cast, ROOM, folder / f"stage.{ending}")
    assert [recording.person for recording in formats.read(f"stage.{ending}")] == ["ann", "bo", "cy"]


def test_real_characters_share_a_valid_file(shared, folder, gltf_problems):
    names = ["cryptovoxels.vrm", "cesium_man.gltf", "arnaud_maya.fbx"]
    rigs = [formats.load_rig(shared / "samples/rigs" / name) for name in names]
    cast = [stages.Player(f"player{number}", walker(number), rig) for number, rig in enumerate(rigs)]
    own_problems = set()
    for player in cast:
        formats.save(player.motion, "alone.glb", rig=player.rig)
        own_problems |= {problem["code"] for problem in gltf_problems("alone.glb")}
    stages.save(cast, ROOM, folder / "stage.glb")
    assert {problem["code"] for problem in gltf_problems("stage.glb")} <= own_problems


def test_a_video_has_everyones_sound(cast, folder):
    stages.save(cast, ROOM, folder / "stage.mp4", size=(96, 64))
    with av.open("stage.mp4") as video:
        assert video.streams.video[0].frames == 12
        assert max(np.abs(frame.to_ndarray()).max() for frame in video.decode(audio=0)) > 0.01


def test_a_picture_shows_things_and_a_wall_hides_nobody(folder):
    def pixels(*things):
        formats.save(replace(built.stand(1), scene=Scene(things)), "room.png", size=(200, 200))
        red, green, blue = np.asarray(Image.open("room.png"), int).transpose(2, 0, 1)
        return (red - blue > 10).sum(), ((green - red > 15) & (green - blue > 10)).sum()

    body, seat = pixels(replace(CHAIR, position=[-0.8, 0, 0]))
    assert seat > 500
    assert pixels(Thing("wall", "obstacle", [0, 0, 1], [40, 3, 0.1]))[0] > 0.8 * body


def test_a_format_for_one_body_is_refused(cast, folder):
    with pytest.raises(OmniMotionError, match=r"a stage is written as \.glb, \.fbx, \.mp4, \.png"):
        stages.save(cast, ROOM, folder / "stage.bvh")
