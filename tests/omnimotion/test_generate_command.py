import json
import os
import re
import shutil
import socket
import subprocess
import sys

import built
import foreign
import numpy as np
import pytest

from omnimotion import load, models


def in_new_process(*arguments, **environment):
    command = [sys.executable, "-m", "omnimotion", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.fixture
def no_network():
    """Settings that send the hub's client to a port of ours at which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}


def test_a_prompt_becomes_a_valid_glb_and_needs_no_network_after_the_first_run(
    folder, generator, no_network, gltf_problems
):
    done = in_new_process("generate", "a person walks in a circle", "-o", "walk.glb", "--seed", "1", **no_network)
    assert (done.returncode, done.stdout, done.stderr) == (0, "walk.glb: 5 s, seed 1\n", "")
    assert gltf_problems("walk.glb") == []


def test_a_first_run_with_no_network_says_so(folder, tmp_path, no_network):
    done = in_new_process("generate", "walk", "-o", "walk.glb", HF_HUB_CACHE=str(tmp_path / "empty"), **no_network)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "the first run needs a network" in done.stderr
    assert list(folder.iterdir()) == []


def test_help_and_refusals_do_not_wait_for_torch():
    script = "import sys; from omnimotion.cli import run; run(['--help']); run(['generate', '', '-o', 'x.glb']); "
    assert subprocess.run([sys.executable, "-c", script + "sys.exit('torch' in sys.modules)"]).returncode == 0


def test_each_variation_is_what_its_seed_makes_alone(command, generator):
    printed = command("generate", "jump", "-o", "jump.npz", "--variations", 2, "--seed", 7, "--device", "cpu", "--json")
    assert [json.loads(line)["seed"] for line in printed.splitlines()] == [7, 8]
    assert built.apart(load("jump-2.npz"), generator.generate("jump", seed=8)) < 1e-4


def test_a_requests_rig_is_found_beside_it(command, folder):
    (folder / "job").mkdir()
    (folder / "job" / "hero.bvh").write_text(foreign.rig(built.stand(1)).bvh())
    (folder / "job" / "request.json").write_text(json.dumps({"text": "walk", "output": {"rig": "hero.bvh"}}))
    command("generate", "--request", "job/request.json", "-o", "walk.bvh")
    assert "JOINT mixamorig:LeftHand" in (folder / "walk.bvh").read_text()


def test_a_request_file_can_name_its_result(command, folder):
    request = {"name": "stroll", "text": "walk", "seed": 0, "output": {"format": "bvh", "fps": 60, "in_place": True}}
    (folder / "request.json").write_text(json.dumps(request))
    command("generate", "--request", "request.json", "--seconds", 3)
    motion = load("stroll.bvh")
    assert (motion.frames, motion.fps) == (180, 60)
    assert np.ptp(motion.root_position, axis=0).max() < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["", "-o", "a.glb"], "the prompt is empty"),
        (["-o", "a.glb"], "the prompt is empty"),
        (["walk " * 999, "-o", "a.glb"], "over the limit of 1,000"),
        (["walk", "-o", "a.glb", "--seconds", "0"], "seconds: must be from 0.5"),
        (["walk", "-o", "a.glb", "--seconds", "-3"], "seconds: must be from 0.5"),
        (["walk", "-o", "a.glb", "--seconds", "inf"], "seconds: must be"),
        (["walk", "-o", "a.glb", "--seconds", "soon"], "Invalid value for '--seconds'"),
        (["walk", "-o", "a.glb", "--variations", "0"], "variations: must be from 1"),
        (["walk", "-o", "a.gif"], 'unknown file type ".gif"'),
        (["walk", "-o", "missing/a.glb"], "there is no folder missing"),
        (["walk"], "name the file to write"),
        (["walk", "-o", "a.glb", "--model", "huge"], "neither a folder nor one of starter"),
        (["walk", "-o", "a.glb", "--model", "."], "holds no model.json"),
        (["walk", "-o", "a.glb", "--device", "tpu"], "this machine has no 'tpu'"),
        (["--request", "none.json", "-o", "a.glb"], "cannot read none.json"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(refusal, arguments, message):
    assert message in refusal("generate", *arguments)


def _cut_weights(model):
    weights = next(model.glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:1000])


def _edit(key, number):
    def damage(model):
        record = model / "model.json"
        record.write_text(re.sub(rf'"{key}": \d+', f'"{key}": {number}', record.read_text("utf-8"), count=1), "utf-8")

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (_cut_weights, "does not match its checksum"),
        (lambda model: next(model.glob("*.safetensors")).unlink(), "is missing"),
        (lambda model: (model / "model.json").write_text('{"format_'), "is damaged: model.json"),
        (_edit("layers", 5), "its config and its weights disagree"),
        (_edit("heads", 7), "is damaged: config.network"),
        (_edit("contacts", 2), "feature layout"),
        (_edit("format_version", 99), "written by a newer OmniMotion"),
    ],
)
def test_a_damaged_checkpoint_is_named(refusal, folder, damage, message):
    damage(shutil.copytree(models.find("starter"), folder / "mine"))
    assert message in refusal("generate", "walk", "-o", "a.glb", "--model", "mine")


def test_convert_changes_format_and_rate_but_never_overwrites_its_input(command, refusal):
    built.walk().save("walk.npz")
    command("convert", "walk.npz", "-o", "walk.bvh", "--fps", 60)
    assert built.apart(load("walk.bvh")[::2], built.walk()) < 1e-4
    assert "it is an input" in refusal("convert", "walk.bvh", "-o", "./walk.bvh")
