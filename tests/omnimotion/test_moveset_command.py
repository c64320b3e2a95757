import json
import os
import re
import subprocess
import zipfile

import built
import numpy as np
import pytest
from servers import eventually

import omnimotion
from omnimotion_engine.movesets import definition
from omnimotion_motion import transforms
from omnimotion_motion.skeleton import JOINT

SMALL = """
[clips]
idle_loop = { kind = "idle", text = "stand still", seconds = 1 }
walk_loop = { kind = "cycle", text = "walk", speed = 1.2, direction = 0 }
walk_start = { kind = "transition", text = "start walking", from = "idle_loop", to = "walk_loop" }
jump = { kind = "jump", text = "jump" }
[weapons.fists]
punch = { kind = "action", text = "punch", events = ["impact"] }
"""


def test_a_sets_clips_join_one_another_and_have_their_facts_beside_them(command, folder, gltf_problems):
    built.stand().save("hero.glb")
    (folder / "small.toml").write_text(SMALL)
    assert "7 clips, seed 1" in command("moveset", "small.toml", "--rig", "hero.glb", "-o", "moves.glb", "--seed", 1)
    facts = json.loads((folder / "moves.json").read_text())["clips"]
    clips = {name: omnimotion.load("moves.glb", take=name) for name in facts}
    order = ["idle_loop", "punch", "jump_start", "jump_air", "jump_land", "idle_loop", "walk_start", "walk_loop"]
    for before, after in zip(order, [*order[1:], "walk_loop"], strict=True):
        poses = (transforms.to_origin(frame)[0] for frame in (clips[before][-1:], clips[after][:1]))
        assert built.apart(*poses) < 0.015, (before, after)
    for name, clip in clips.items():
        assert facts[name]["seconds"] == pytest.approx((clip.frames - 1) / 30, abs=1e-3)
        assert facts[name]["loop"] == name.endswith("loop")
    walk = clips["walk_loop"]
    assert facts["walk_loop"]["speed"] == pytest.approx(1.2, abs=0.01)
    assert np.ptp(walk.root_position[:, 2]) == pytest.approx(1.2 * facts["walk_loop"]["seconds"], rel=0.02)
    assert facts["walk_loop"]["contacts"]["left_toes"]
    assert 0 < facts["punch"]["events"]["impact"] < facts["punch"]["seconds"]
    assert clips["jump_air"].joint_positions()[..., 1].min(1).max() > 0.04
    assert gltf_problems("moves.glb") == []


def test_a_set_runs_as_a_job_with_the_same_result(command, folder):
    (folder / "small.toml").write_text(SMALL.split("walk_start")[0])
    asked = ("moveset", "small.toml", "--style", "tired", "--seed", 1, "-o", "moves.glb")
    command(*asked)
    command("jobs", "fetch", command(*asked, "--job").strip(), "-o", "fetched")
    with zipfile.ZipFile(folder / "fetched/moves.zip") as archive:
        for name in ("moves.glb", "moves.json"):
            assert archive.read(name) == (folder / name).read_bytes()


def test_a_style_colours_a_set_and_leaves_each_clip_its_action(command, folder):
    crouch = 'crouch_loop = { kind = "cycle", text = "walk in a crouch", speed = 0.9, direction = 0 }\n'
    (folder / "small.toml").write_text(SMALL.split("walk_start")[0] + crouch)
    for name, style in (("plain", ""), ("zombie", "like a zombie")):
        command("moveset", "small.toml", "--style", style, "--seed", 1, "-o", f"{name}.glb")

    def height(file, take, joint):
        return omnimotion.load(file, take=take).joint_positions()[:, JOINT[joint], 1].mean()

    assert height("zombie.glb", "walk_loop", "left_wrist") > height("plain.glb", "walk_loop", "left_wrist") + 0.1
    assert height("zombie.glb", "crouch_loop", "pelvis") < height("zombie.glb", "walk_loop", "pelvis") - 0.1


def test_the_built_in_set_can_be_copied_and_is_whole_with_every_weapon(command, folder):
    command("moveset", "-o", "mine.toml")
    for weapon in ("unarmed", "sword", "greatsword", "knife", "spear", "pistol", "rifle", "bow", "magic"):
        moves = definition.moves_in((folder / "mine.toml").read_text(), weapon)
        assert len(moves) + 2 * sum(move.kind == "jump" for move in moves.values()) >= 60


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speed = 1.2", "speed = 99", "walk_loop: speed"),
        ("speed = 1.2", "sped = 1.2", "sped"),
        ('to = "walk_loop"', 'to = "jump"', "walk_start.to"),
        ("idle_loop = ", "standing = ", "no idle"),
        ('text = "jump"', 'text = "jump", speed = 1', "takes no speed"),
        ("[clips]", "[clips", "not valid TOML"),
    ],
)
def test_a_faulty_set_is_refused_by_the_name_of_its_fault(refusal, folder, old, new, message):
    (folder / "small.toml").write_text(SMALL.replace(old, new))
    assert message in refusal("moveset", "small.toml", "-o", "moves.glb")


def test_an_unknown_weapon_or_set_or_format_is_refused(refusal):
    assert "it has unarmed, sword" in refusal("moveset", "--weapon", "spoon", "-o", "moves.glb")
    assert "the sets are third-person" in refusal("moveset", "racing", "-o", "moves.glb")
    assert "hold several clips" in refusal("moveset", "-o", "moves.bvh")


PLAYER = """extends SceneTree
func _init():
	var scene = load("res://moves.glb").instance()
	get_root().add_child(scene)
	var player = scene.get_node("AnimationPlayer")
	var skeleton = scene.find_node("Skeleton")
	var found = {}
	for name in player.get_animation_list():
		var clip = player.get_animation(name)
		var places = []
		player.play(name)
		for share in [0, 0.5]:
			player.seek(share * clip.length, true)
			places.append(skeleton.get_bone_global_pose(skeleton.find_bone("pelvis")).origin)
		found[name] = {"seconds": clip.length, "loop": clip.loop, "half_way": places[1].z - places[0].z}
	print("found ", to_json(found))
	quit()
"""


def test_godot_imports_a_set_and_plays_it(command, folder, program):
    godot = [program("godot3-server"), "--path", folder]
    (folder / "small.toml").write_text(SMALL)
    command("moveset", "small.toml", "-o", "moves.glb", "--seed", 1)
    (folder / "project.godot").touch()
    (folder / "player.gd").write_text(PLAYER)
    settings = {"HOME": str(folder.parent), "PATH": os.environ["PATH"]}
    # This build of Godot hangs as its editor quits, so the editor is stopped once it has imported the file.
    with subprocess.Popen([*godot, "--editor"], env=settings, stderr=subprocess.DEVNULL) as editor:
        try:
            eventually(lambda: any(path.stat().st_size for path in folder.glob(".import/moves.glb-*.md5")), 90)
        finally:
            editor.kill()
    playing = subprocess.run([*godot, "-s", "player.gd"], env=settings, capture_output=True, text=True, timeout=30)
    found = json.loads(re.search("found (.*)", playing.stdout)[1])
    facts = json.loads((folder / "moves.json").read_text())["clips"]
    assert {name: clip["loop"] for name, clip in found.items()} == {name: clip["loop"] for name, clip in facts.items()}
    for name, clip in found.items():
        assert clip["seconds"] == pytest.approx(facts[name]["seconds"], abs=1e-3)
    assert found["walk_loop"]["half_way"] == pytest.approx(1.2 * facts["walk_loop"]["seconds"] / 2, abs=0.08)
