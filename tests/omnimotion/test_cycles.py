"""Speeds, strides, loops, rests and turns."""

import json

import built
import foreign
import numpy as np
import pytest
import rigged

import omnimotion
from omnimotion_characters.formats import gltf_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import laps, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import both
from omnimotion_training.evaluation import physics


@pytest.fixture
def child(folder):
    """Six tenths of our size, with shorter shins, and a root bone."""
    built.stand().save("adult.glb")
    document, binary = foreign.split_glb((folder / "adult.glb").read_bytes())
    document["nodes"][55] |= {"scale": [0.6] * 3, "children": [len(document["nodes"])]}
    document["nodes"].append({"name": "root", "children": [0]})
    for joint in both("ankle"):
        document["nodes"][joint]["translation"] = [0.85 * value for value in document["nodes"][joint]["translation"]]
    del document["animations"], document["skins"][0]["inverseBindMatrices"]
    rigged.write_glb(folder / "child.glb", document, binary)
    return "child.glb"


def played(path, *names):
    """The named nodes' positions and rotations in a file's first clip."""
    document = gltf_reader.Document(Input.read(path, Hints()))
    graph = document.graph(order := document.skeleton_nodes())
    poses = graph.world(next(iter(document.takes(order, graph.defaults)))[2], {})
    nodes = [list(graph.names).index(name) for name in names]
    return poses.positions[:, nodes], poses.rotations[:, nodes]


def landings(loop, side):
    """The frames in two laps at which an ankle is furthest ahead of the pelvis."""
    positions = laps.extended(loop, laps.lap_of(loop), loop.frames // 2 + 3).joint_positions()
    lead = (positions[:, both("ankle")[side]] - positions[:, 0]) @ quat.unit(laps.lap_of(loop).shift)
    return [first + lead[first:end].argmax() for first, end in signals.runs(lead > lead.mean())[1:-1]]


@pytest.mark.parametrize(("text", "speed", "direction"), [("walk", 1.4, 0), ("walk backward", 0.8, 180)])
def test_a_cycle_has_its_speed_on_a_rig_an_even_root_and_a_closing_key(command, folder, child, text, speed, direction):
    asked = ("--cycle", "--speed", speed, "--direction", direction, "--seed", 1)
    facts = json.loads(command("generate", text, *asked, "--rig", child, "-o", "cycle.glb", "--json"))
    places, rotations = played(folder / "cycle.glb", "root", "left_foot", "right_foot", "left_ankle", "right_ankle")
    assert len(places) == round(facts["seconds"] * 30) + 1
    assert np.allclose(np.diff(places[:, 0], axis=0) * 30, [0, 0, speed * np.cos(np.radians(direction))], atol=0.01)
    assert np.allclose(np.abs(rotations[:, 0, 3]), 1, atol=1e-5)
    assert np.allclose(places[-1] - places[-1, 0], places[0] - places[0, 0], atol=1e-3)
    assert np.median(quat.length(np.diff(places[:, 1:, ::2], axis=0)).min(1)) * 30 < 0.02


def test_a_cycle_is_one_stride_from_the_left_foot(generator):
    cycle = generator.generate("run", cycle=True, speed=3, seed=2)
    assert 14 <= cycle.frames <= 30
    assert cycle.contacts[0, :2].any()
    assert not cycle.contacts[0, 2:].any()
    assert cycle.contacts[cycle.frames // 2, 2:].any()
    assert np.allclose(cycle.lap, [0, 0, 3 * cycle.seconds], atol=1e-3)


def test_a_prompt_settles_the_direction_that_is_not_given(generator):
    backing = generator.generate("a person walks backwards", speed=0.8, seconds=3, seed=1)
    assert np.allclose(backing.root_position[-1, ::2], [0, -0.8 * 89 / 30], atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_run_loop_of_two_seconds_has_even_steps(generator, seed):
    loop = generator.generate("a person runs", seconds=2, loop=True, seed=seed)
    assert loop.frames == 60
    assert max(np.ptp(np.diff(landings(loop, side))) for side in range(2)) <= 2


def test_the_root_bone_of_a_straight_walk_goes_straight_and_evenly(folder, child):
    built.walk(frames=90).save("walk.glb", rig=child)
    places, rotations = played(folder / "walk.glb", "root")
    assert np.abs(np.diff(places, 2, axis=0)).max() < 1e-5
    assert np.ptp(rotations, axis=0).max() < 1e-5


def test_actions_share_their_rest_pose_and_find_their_own_lengths(generator):
    jumps = [generator.generate("jump", rest="idle", seed=seed) for seed in range(10)]
    turn = generator.generate("turn left", turn=135, seed=2)
    assert all(1 < jump.seconds < 5 for jump in jumps)
    assert sum(jump.root_position[:, 1].max() > jump.root_position[0, 1] + 0.05 for jump in jumps) >= 8
    for motion in (*jumps, turn):
        assert np.allclose(motion.local_rotations[[0, -1], 1:22], turn.local_rotations[0, 1:22], atol=1e-3)
    assert np.degrees(np.diff(transforms.headings(turn)[[0, -1]])) == pytest.approx(135, abs=0.1)
    assert physics.slides(turn).mean() < 0.05


def test_a_file_gives_the_rest_pose_at_any_rate(command):
    built.walk()[7:].save("pose.npz")
    command("generate", "wave", "--rest", "pose.npz", "--speed", 0, "--seconds", 2, "--fps", 24, "-o", "wave.npz")
    wave = omnimotion.load("wave.npz")
    assert wave.frames == 48
    assert built.apart(wave[-1:], transforms.to_origin(built.walk()[7:8])[0]) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_body_that_is_told_to_stand_still_steps_to_its_goal(generator, seed):
    path = {"path": [{"time": 3, "x": 0, "z": 1}]}
    motion = generator.generate("stands still", seconds=3, seed=seed, request=path)
    positions = motion.joint_positions()[..., ::2]
    assert quat.length(positions[:, both("ankle")].mean(1) - positions[:, 0]).max() < 0.3
    assert physics.slides(motion).mean() < 0.03


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["walk", "--cycle", "--seconds", 2], "cycle: it is one stride long"),
        (["walk", "--speed", -1], "speed: must be from 0 to 12"),
        (["walk", "--speed", 1, "--rest", "idle"], "give no rest"),
        (["walk", "--turn", 1e6], "turn: must be from"),
        (["stand still", "--cycle"], "stays on the spot"),
        (["wave", "--rest", "missing.glb"], "missing.glb"),
    ],
)
def test_what_cannot_go_together_is_refused(refusal, flags, message):
    assert message in refusal("generate", *flags, "--seed", 1, "-o", "clip.glb")
