"""Loops, named clips, contact marks, jaws, and goals at a rig's own size."""

import json
import subprocess

import built
import foreign
import glb_player
import numpy as np
import pytest
import rigged

import omnimotion
from omnimotion_characters.formats import gltf_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import JOINT, both
from omnimotion_training.evaluation import physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure


# The starter's wave often swings too little, looped or not.
@pytest.mark.parametrize(
    ("text", "action", "of_ten"), [("walk forward", "walk", 8), ("wave", "wave", 3), ("jump", "jump", 7)]
)
def test_a_loop_has_no_seam_and_is_still_its_action(generator, text, action, of_ten):
    loop = generator.generate(text, seconds=4, seed=1, loop=True, in_place=True, fps=60)
    jerks = physics.jerks(joined([loop, loop]))
    assert loop.frames == 240
    assert jerks[235:242].mean() < 1.2 * np.percentile(jerks, 90)
    loops = (generator.generate(text, seconds=4, seed=seed, loop=True) for seed in range(10))
    assert sum(CHECKS[action](Figure(loop)) for loop in loops) >= of_ten


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_a_batch_comes_back_as_named_clips_of_one_file(command, refusal, folder, gltf_problems, ending):
    lines = [{"name": "stroll", "text": "walk", "seconds": 2}, {"name": "hello", "text": "wave", "seconds": 1}]
    (folder / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    job = command("jobs", "submit", "batch.jsonl").strip()
    command("jobs", "fetch", job, "-o", f"all.{ending}")
    command("jobs", "fetch", job, "-o", "each")
    for name in ("stroll", "hello"):
        assert built.apart(omnimotion.load(f"all.{ending}", take=name), omnimotion.load(f"each/{name}.glb")) < 1e-3
    assert ending != "glb" or gltf_problems("all.glb") == []
    assert "hold several clips" in refusal("pack", "each/stroll.glb", "each/hello.glb", "-o", "all.bvh")


def test_contacts_are_marked_and_other_readers_take_the_marks(folder, program):
    (walk := built.walk()).save("walk.glb")
    marks = foreign.split_glb((folder / "walk.glb").read_bytes())[0]["animations"][0]["extras"]["footContacts"]
    times = (np.arange(walk.frames) + 0.5) / 30
    assert [any(start < time < end for start, end in marks["right_toes"]) for time in times] == walk.contacts[
        :, 3
    ].tolist()
    assert 0.2 < walk.contacts[:, 3].mean() < 0.8
    omnimotion.save_clips({"walk": walk, "kick": built.kick()}, "two.fbx")
    assert b"contact_right_toes" in (folder / "two.fbx").read_bytes()
    listed = subprocess.run([program("assimp"), "info", "two.fbx", "-r"], capture_output=True, text=True).stdout
    assert "'walk'" in listed
    assert "'kick'" in listed


def test_a_rig_with_no_jaw_bone_speaks_through_its_jaw_open_shape(folder, gltf_problems):
    built.stand().save("hero.glb")
    document, binary = foreign.split_glb((folder / "hero.glb").read_bytes())
    document["nodes"][JOINT["jaw"]]["name"] = "hat"
    mesh = document["meshes"][0]
    mesh["primitives"][0]["targets"] = [{"POSITION": mesh["primitives"][0]["attributes"]["POSITION"]}] * 2
    del document["animations"]
    mesh |= {"weights": [0.25, 0], "extras": {"targetNames": ["smile", "Face.JawOpen"]}}
    (folder / "hero.bin").write_bytes(binary)
    (folder / "hero.gltf").write_text(
        json.dumps(document | {"buffers": [{"uri": "hero.bin", "byteLength": len(binary)}]})
    )
    talking = built.stand(5)
    talking.local_rotations[:, JOINT["jaw"]] = quat.about(quat.X, np.array([0, 0.1, 0.2, 0.9, -0.1]))
    talking.save("talk.glb", rig="hero.gltf")
    after, content = foreign.split_glb((folder / "talk.glb").read_bytes())
    animation = after["animations"][0]
    assert animation["channels"][-1]["target"]["path"] == "weights"
    view = after["bufferViews"][after["accessors"][animation["samplers"][-1]["output"]]["bufferView"]]
    weights = np.frombuffer(content, "<f4", 10, view["byteOffset"]).reshape(5, 2)
    assert np.allclose(weights.T, [[0.25] * 5, [0, 0.25, 0.5, 1, 0]], atol=1e-5)
    assert gltf_problems("talk.glb") == []


def test_goals_are_met_at_a_rigs_own_size_and_by_its_own_names(command, folder):
    built.stand().save("adult.glb")
    document, binary = foreign.split_glb((folder / "adult.glb").read_bytes())
    document["nodes"][55]["scale"] = [0.6] * 3
    for joint in both("elbow") + both("wrist"):
        document["nodes"][joint]["translation"] = [0.75 * metres for metres in document["nodes"][joint]["translation"]]
    document["nodes"][JOINT["right_wrist"]]["name"] = "RightHand"
    del document["animations"], document["skins"][0]["inverseBindMatrices"]
    (folder / "child.bin").write_bytes(binary)
    (folder / "child.gltf").write_text(
        json.dumps(document | {"buffers": [{"uri": "child.bin", "byteLength": len(binary)}]})
    )
    request = {
        "text": "walk forward and reach out",
        "seed": 0,
        "path": [{"time": 3, "x": 0.5, "z": 1.2}],
        "targets": [{"time": 4, "joint": "RightHand", "position": [0.4, 0.85, 1.55]}],
        "output": {"rig": "child.gltf"},
    }
    (folder / "reach.json").write_text(json.dumps(request))
    assert "misses" not in json.loads(command("generate", "--request", "reach.json", "-o", "reach.glb", "--json"))
    played = gltf_reader.Document(Input.read(folder / "reach.glb", Hints()))
    graph = played.graph(order := played.skeleton_nodes())
    places = graph.world(list(played.takes(order, graph.defaults))[-1][2], {}).positions
    assert quat.length(places[120, list(graph.names).index("RightHand")] - [0.4, 0.85, 1.55]) < 0.01
    assert quat.length(places[90, list(graph.names).index("pelvis"), ::2] - [0.5, 1.2]) < 0.01


@pytest.mark.parametrize("loop", [False, True])
def test_a_rig_meets_its_target_in_place_too(generator, folder, loop):
    character = rigged.tubes()
    character.move_branch("spine1", 0.8 * np.eye(3))
    rig = omnimotion.load_rig(character.save(folder / "short.glb"))
    target = {"time": 2, "joint": "right_wrist", "position": [-0.2, 1.2, 2.3]}
    request = {"text": "walks", "seed": 0, "targets": [target], "output": {"rig": rig}}
    motion = generator.generate(request=request, seconds=4, in_place=True, loop=loop)
    motion.save("made.glb", rig=rig)
    bones = glb_player.Played("made.glb").bones
    wrist = bones["right_wrist"][:, :3, 3]
    assert wrist[60] == pytest.approx(rig.size * motion.joint_positions()[60, JOINT["right_wrist"]], abs=0.01)
    assert wrist[60, 1] == pytest.approx(1.2, abs=0.01)
    assert np.ptp(bones["pelvis"][:, 2, 3]) < 0.3
    assert not rig.misses(motion)
    assert not loop or np.allclose(wrist[-1], wrist[0], atol=1e-3)


def test_a_target_that_is_out_of_reach_in_place_is_reported_on_a_rig(generator, folder):
    rig = omnimotion.load_rig(rigged.tubes().save(folder / "tubes.glb"))
    far = {"time": 0.5, "joint": "right_wrist", "position": [0, 1.2, 30]}
    motion = generator.generate("stands", seconds=1, seed=0, in_place=True, request={"targets": [far]})
    assert [miss.metres > 20 for miss in rig.misses(motion)] == [True]
