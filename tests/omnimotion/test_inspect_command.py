import json
from pathlib import Path

import built
import glb_player
import numpy as np
import rigged
from PIL import Image

import omnimotion
from omnimotion.cli import run


def twisted():
    character = rigged.tubes()
    character.hand_over("left_shoulder", character.add_bone("sleeve", "left_collar", character.places["left_shoulder"]))
    rigged.rename(character, "mixamo", None)
    return character


def test_it_lists_takes_and_joints_and_writes_a_mapping_that_changes_nothing(command):
    omnimotion.save_clips(
        {"stroll": built.walk(frames=30), "hop": built.jump()}, "hero.glb", rig=twisted().save("rig.glb")
    )
    printed = command("inspect", "hero.glb")
    assert "stroll: 1.00 s at 30 fps" in printed
    assert "hop" in printed
    assert "left_elbow        mixamorig:LeftForeArm" in printed
    assert json.loads(Path("hero.map.json").read_text())["follow"] == {"sleeve": "left_shoulder"}
    assert np.asarray(Image.open("hero.inspect.png")).std() > 10
    built.kick().save("kick.npz")
    command("convert", "kick.npz", "--rig", "rig.glb", "-o", "found.glb")
    command("convert", "kick.npz", "--rig", "rig.glb", "--rig-map", "hero.map.json", "-o", "mapped.glb")
    assert np.allclose(glb_player.Played("mapped.glb").skin(), glb_player.Played("found.glb").skin())


def test_an_edited_mapping_is_used_and_never_written_over(command):
    twisted().save("hero.glb")
    edited = json.dumps({"joints": {"neck": None}})
    Path("hero.map.json").write_text(edited)
    report = json.loads(command("inspect", "hero.glb", "--map", "hero.map.json", "--json"))
    assert "neck" not in report["rig"]["joints"]
    assert Path("hero.map.json").read_text() == edited
    assert json.loads(Path(report["mapping"]).read_text())["joints"]["neck"] is None


def test_a_refused_rig_still_gets_its_picture_and_its_mapping(folder, capsys):
    character = rigged.tubes()
    character.hand_over("left_shoulder", "left_collar")
    assert run(["inspect", character.save("torn.glb"), "-o", "report"]) == 1
    assert "its skin would be torn" in capsys.readouterr().err
    assert sorted(path.name for path in Path("report").iterdir()) == ["torn.inspect.png", "torn.map.json"]


def test_it_lists_the_people_of_a_take(command, shared):
    report = json.loads(command("inspect", shared.parent / "failing/two_actors.glb", "--json"))
    assert len({take["person"] for take in report["takes"]}) == 2


def test_a_file_of_parameters_has_a_picture_and_no_joints_to_map(command, refusal, folder):
    built.walk().save("walk.npz")
    assert "4.00 s" in command("inspect", "walk.npz")
    assert sorted(path.name for path in folder.iterdir()) == ["walk.inspect.png", "walk.npz"]
    Path("empty.bvh").write_text(" ")
    assert "the file is empty" in refusal("inspect", "empty.bvh")
