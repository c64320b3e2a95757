"""The add-on as an animator uses it, in one run of Blender. ``BPY_PYTHON`` names a Python with ``bpy`` for it."""

import json
import os
import shlex
import socket
import subprocess
import tomllib
import zipfile
from importlib.metadata import version
from pathlib import Path

import glb_player
import numpy as np
import pytest
import rigged
import sounds
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion.cli import run

SEED = 3
MILLIMETRE = 1e-3
Y_UP_TO_Z_UP = Rotation.from_euler("x", 90, degrees=True)


def hero(*, rooted=False):
    character = rigged.mannequin()
    rigged.rename(character, "mixamo", np.random.default_rng(0))
    if rooted:
        character.parents = {"root": None} | character.parents | {"pelvis": "root"}
        character.places["root"] = np.zeros(3)
    return character


def described(character):
    def name(key):
        return character.names.get(key, key)

    return {
        "bones": [(name(key), name(above), character.places[key].tolist()) for key, above in character.parents.items()],
        "vertices": character.vertices.tolist(),
        "triangles": character.triangles.tolist(),
        "weights": {
            name(key): [(vertex, share) for vertex, share in enumerate(shares.tolist()) if share]
            for key, shares in character.weights.items()
        },
    }


@pytest.fixture(scope="module")
def blender_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("blender")


@pytest.fixture(scope="module")
def seen(blender_folder, request):
    """What each of the script's scenarios saw."""
    assert run(["blender-addon", "-o", str(blender_folder / "omnimotion_blender.zip")]) == 0
    sounds.write(blender_folder / "line.wav", sounds.voice(1.4))
    script = Path(__file__).with_name("in_blender.py")
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        given = {"seed": SEED, "hero": described(hero()), "rooted": described(hero(rooted=True))}
        given["closed_address"] = f"127.0.0.1:{closed.getsockname()[1]}"
        (blender_folder / "given.json").write_text(json.dumps(given))
        for name in [name for name in os.environ if name.startswith("OMNIMOTION_")]:
            patch.delenv(name)
        patch.setenv("OMNIMOTION_HOME", str(blender_folder / "home"))
        for kind in ("RESOURCES", "SCRIPTS", "CONFIG"):
            (blender_folder / kind).mkdir()
            patch.setenv(f"BLENDER_USER_{kind}", str(blender_folder / kind))
        if python := os.environ.get("BPY_PYTHON"):
            subprocess.run([*shlex.split(python), script, blender_folder], check=True)
        else:
            request.getfixturevalue("blender")(script, blender_folder)
    results = json.loads((blender_folder / "seen.json").read_text())

    def scenario(name):
        assert "failure" not in results[name], results[name]["failure"]
        return results[name]

    return scenario


def places(bones, names):
    """(bones, frames, 3)."""
    return np.array([bones[name] for name in names])[..., :3, 3]


def from_command(command, rig, *arguments):
    """Each bone's matrices, in Blender's axes."""
    command("generate", *arguments, "--seed", SEED, "--rig", rig, "-o", "wanted.glb")
    to_blender = np.eye(4)
    to_blender[:3, :3] = Y_UP_TO_Z_UP.as_matrix()
    return {name: to_blender @ matrices for name, matrices in glb_player.Played("wanted.glb").bones.items()}


def levels(scenario):
    return [level for level, _ in scenario["messages"]]


def differing(first, second):
    return {name for name in first | second if first.get(name) != second.get(name)}


def test_a_mixamo_armature_moves_as_the_command_has_it_from_where_it_stands(
    seen, blender_folder, command, record_property
):
    result = seen("mixamo")
    arguments = ("a person walks", "--speech", blender_folder / "line.wav", "--seconds", 2, "--fps", 24)
    wanted = places(from_command(command, hero().save("hero.glb"), *arguments), result["bones"])
    wanted = wanted @ Rotation.from_euler("z", 40, degrees=True).as_matrix().T + [3, -2, 0.5]
    error = np.linalg.norm(places(result["bones"], result["bones"]) - wanted, axis=-1).max()
    record_property("worst_mm", error / MILLIMETRE)
    assert error < MILLIMETRE
    assert result["messages"] == [["INFO", f'Made "a person walks", frames 10 to 57, with seed {SEED}']]


def test_no_rotation_mode_spins_between_keys(seen):
    result = seen("mixamo")
    on_keys, between = (places(result[kind], result["bones"]) for kind in ("bones", "between"))
    assert np.linalg.norm((on_keys[:, 1:] + on_keys[:, :-1]) / 2 - between, axis=-1).max() < 0.03


def test_the_faces_shape_keys_speak_and_the_others_are_left(seen, blender_folder, generator):
    shapes = seen("mixamo")["shapes"]
    face = generator.generate("a person walks", speech=blender_folder / "line.wav", seconds=2, seed=SEED, fps=24).face
    assert not any("belly" in path for path in shapes)
    for name in ("jawOpen", "mouthFunnel"):
        frames, weights = np.transpose(shapes[f'key_blocks["{name}"].value[0]'])
        assert frames.tolist() == list(range(10, 58))
        assert weights == pytest.approx(face[:, omnimotion.FACE_SHAPES.index(name)], abs=1e-3)


def test_connected_hips_travel_at_the_speed_asked_for_in_the_scenes_units(seen, command, record_property):
    result = seen("rooted")
    arguments = ("a person walks", "a person runs", "--seconds", 2, "--speed", 1.5, "--fps", 30 / 1.001)
    body = [name for name in result["bones"] if name != "root"]
    wanted = places(from_command(command, hero(rooted=True).save("hero.glb"), *arguments), body)
    error = np.linalg.norm(places(result["bones"], body) / 100 - wanted, axis=-1).max()
    record_property("worst_mm", error / MILLIMETRE)
    assert error < MILLIMETRE


def test_a_mirrored_armature_with_its_origin_at_its_hips_walks_forward_on_its_own_floor(seen):
    result = seen("mirrored")
    toes = places(result["bones"], ["mixamorig:LeftToeBase", "mixamorig:RightToeBase"])
    (hips,) = places(result["bones"], ["mixamorig:Hips"])
    assert levels(result) == ["INFO"]
    assert toes[..., 2].min() == pytest.approx(2.02, abs=0.04)
    assert hips[-1, :2] == pytest.approx([0, -1], abs=0.2)


def test_a_rigid_face_is_keyed_and_a_shape_key_with_a_driver_is_not(seen):
    result = seen("mirrored")
    jaw = 'key_blocks["jawOpen"].value[0]'
    assert len(result["face"][jaw]) == 30
    assert result["body"]
    assert jaw not in result["body"]


def test_a_constraint_that_overrules_the_keys_is_named(seen):
    result = seen("rooted")
    assert levels(result) == ["INFO", "WARNING"]
    assert 'the constraint "IK" of "mixamorig:LeftForeArm"' in result["messages"][1][1]


def test_rigifys_deform_bones_move_as_the_command_has_them(seen, blender_folder, command, record_property):
    result = seen("rigify")
    arguments = ("a person walks", "--speech", blender_folder / "line.wav", "--seconds", 1.5)
    wanted = from_command(command, blender_folder / "rigify.glb", *arguments)
    parts = ("spine", "thigh", "shin", "foot", "toe", "shoulder", "upper_arm", "forearm", "hand", "f_", "thumb")
    body = [name for name in result["bones"] if name.startswith(tuple(f"DEF-{part}" for part in parts))]
    error = np.linalg.norm(places(result["bones"], body) - places(wanted, body), axis=-1).max()
    record_property("worst_mm", error / MILLIMETRE)
    assert len(body) == 61
    assert error < MILLIMETRE
    assert levels(result) == ["INFO"]
    # No joint comes after these to show how they are turned.
    for name in ("DEF-spine.006", "DEF-toe.L", "DEF-hand.R"):
        turns = [Rotation.from_matrix(np.array(bones[name])[:, :3, :3]) for bones in (result["bones"], wanted)]
        apart = (turns[0] * turns[0][0].inv()).inv() * (turns[1] * turns[1][0].inv())
        assert np.degrees(apart.magnitude()).max() < 0.5


def test_rigifys_keys_are_on_its_fk_controls(seen):
    keys = seen("rigify")["after"]["keys rig"]
    moving = {path.split('"')[1] for path, points in keys.items() if len(points) > 1}
    assert {"root", "torso", "spine_fk.003", "neck", "head", "thigh_fk.L", "hand_fk.R", "jaw_master", "eye.L"} <= moving
    assert not [path for path in keys if path.split('"')[1].startswith(("DEF-", "ORG-", "MCH-")) or "_ik" in path]
    assert [points for path, points in keys.items() if "IK_FK" in path] == [[[1, 1]]] * 4
    assert not [path for path, points in keys.items() if "_fk" in path and "location" in path and len(points) > 1]


@pytest.mark.parametrize(
    ("scenario", "changed"),
    [
        ("mixamo", {"actions", "keys Hero", "pose Hero", "keys Key"}),
        ("redone_by_hand", {"keys Hero", "pose Hero"}),
        ("rigify", {"actions", "keys rig", "pose rig"}),
    ],
)
def test_nothing_else_changes_and_undo_takes_it_back(seen, scenario, changed):
    result = seen(scenario)
    assert (
        {name for name in changed if name.startswith("keys")} <= differing(result["before"], result["after"]) <= changed
    )
    assert differing(result["before"], result["undone"]) <= {"object Cube"}  # Any undo plays its keys again.


def test_the_action_that_an_armature_had_is_kept(seen):
    assert "Earlier" in seen("mixamo")["after"]["actions"]
    assert seen("mixamo")["earlier_is_kept"]


def test_redoing_frames_leaves_the_curves_around_them_as_they_were(seen):
    result = seen("redone_by_hand")
    frames = np.arange(10, 57.1, 0.5)
    earlier, later = (places(result[kind], result["bones"]) for kind in ("earlier", "bones"))
    moved = np.linalg.norm(later - earlier, axis=-1).max(0)
    assert levels(result) == ["INFO"]
    assert moved[(frames <= 22) | (frames >= 43)].max() < 0.1 * MILLIMETRE
    assert moved[(frames >= 23) & (frames <= 42)].max() > 0.02
    assert moved[np.isin(frames, (23, 42))].max() < 0.08
    far = [
        {
            path: [key for key in points if key[0] < 20 or key[0] > 45]
            for path, points in result[when]["keys Hero"].items()
        }
        for when in ("before", "after")
    ]
    assert far[0] == far[1]


def test_redone_frames_of_an_ik_action_go_over_to_fk_and_back(seen):
    result = seen("redone_with_ik")
    body = [name for name in result["bones"] if name.startswith("DEF-")]
    earlier, later = (places(result[kind], body) for kind in ("earlier", "bones"))
    moved = np.linalg.norm(later - earlier, axis=-1).max(0)
    assert levels(result) == ["INFO"]
    assert np.delete(moved, np.s_[11:28]).max() < 0.1 * MILLIMETRE
    assert moved[[11, 27]].max() < 0.02
    assert moved.max() > 0.005
    assert result["keys"]['pose.bones["thigh_parent.L"]["IK_FK"][0]'] == [[11, 0], [12, 1], [28, 1], [29, 0]]
    assert not [path for path in result["keys"] if '"root"' in path or "f_index" in path]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("no prompt", "Give a prompt"),
        ("no sound", "absent.mp3"),
        ("no humanoid", '"Stick": '),
        ("no action", '"Plain" has no action'),
        ("no such frames", "has frames 1 to 40"),
        ("no command", "Set Command"),
        ("no server", "127.0.0.1"),
    ],
)
def test_a_failure_names_its_cause_and_changes_nothing(seen, case, cause):
    result = seen("refusals")[case]
    assert levels(result) == ["ERROR"]
    assert cause in result["messages"][0][1]
    assert result["unchanged"]


def test_blender_has_its_turn_while_the_command_runs_and_can_end_it(seen):
    result = seen("cancelled")
    assert len(result["running"]) == 1
    assert not result["can_start_another"]
    assert result["left_running"] == result["files"] == []
    assert result["unchanged"]


def test_the_zip_has_this_version_and_this_installations_command(command, refusal):
    assert ".zip" in refusal("blender-addon", "-o", "addon.py")
    command("blender-addon")
    with zipfile.ZipFile("omnimotion_blender.zip") as archive:
        manifest = tomllib.loads(archive.read("omnimotion_blender/blender_manifest.toml").decode())
        program = json.loads(archive.read("omnimotion_blender/installation.json"))["program"]
    assert manifest["version"] == version("omnimotion")
    assert os.access(program, os.X_OK)
