"""Cycles, a stick and a move set, across real processes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import built
import foreign
import numpy as np
import rigged
from browser import chromium

from omnimotion_characters.formats.scene_graph import world_matrices
from omnimotion_engine import requests
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import both
from omnimotion_proto.v1 import gateway_pb2 as wire


def test_a_cycle_is_still_a_loop_and_a_stick_gives_the_embedded_motion(client, generator):
    cycles = [maker.generate("walk", cycle=True, speed=1.2, seed=1) for maker in (client, generator)]
    assert cycles[0].lap == cycles[1].lap
    assert built.apart(*cycles) < 1e-4

    def driven(maker):
        with maker.steer(seed=1) as live:
            pieces = [live.advance(0)]
            for tenth in range(1, 15):
                live.drive((tenth / 10, 1), facing=0 if tenth > 8 else None)
                if tenth == 5:
                    live.change("waving")
                pieces.append(live.advance(tenth / 10))
        return joined(pieces)

    assert built.apart(driven(client), driven(generator)) < 1e-4


def test_a_driven_rig_has_the_sticks_speed_at_its_own_size_and_planted_feet(client, folder):
    built.stand().save("adult.glb")
    document, binary = foreign.split_glb((folder / "adult.glb").read_bytes())
    document["nodes"][55]["scale"] = [0.7] * 3
    for joint in both("ankle"):
        document["nodes"][joint]["translation"] = [0.8 * value for value in document["nodes"][joint]["translation"]]
    del document["animations"], document["skins"][0]["inverseBindMatrices"]
    rigged.write_glb(folder / "child.glb", document, binary)
    opening = requests.parse({"seed": 1, "output": {"rig": client.upload(folder / "child.glb")}})
    messages = [wire.SteerRequest(playhead=tick / 30, drive=wire.Drive(z=0.8)) for tick in range(120)]
    messages[0].change.CopyFrom(opening)
    messages[50].drive.x = np.nan
    replies = list(client.service.Steer(iter(messages)))
    assert [number for number, reply in enumerate(replies) if reply.refusal] == [50]

    joints = replies[0].header.joints
    moves, turns = (
        np.concatenate([getattr(reply.frames, name) for reply in replies]).reshape(-1, len(joints), width)
        for name, width in (("translations", 3), ("rotations", 4))
    )
    scales = np.broadcast_to([joint.scale for joint in joints], moves.shape)
    places = world_matrices(np.concatenate([moves, turns, scales], 2), [joint.parent for joint in joints], {})
    place = {joint.name: places[30:, number, :3:2, 3] for number, joint in enumerate(joints)}
    assert np.allclose((place["pelvis"][90] - place["pelvis"][0]) / 3, [0, 0.8], atol=0.05)
    feet = np.stack([place[f"{side}_{part}"] for side in ("left", "right") for part in ("ankle", "foot")], 1)
    # Our own feet slip for a few frames where plans are joined. Feet that were not planted again would never be still.
    slides = quat.length(np.diff(feet, axis=0)).min(1) * 30
    assert np.median(slides) < 0.005
    assert slides.mean() < 0.05


def test_the_server_makes_a_move_set(client, command, folder):
    built.stand().save("hero.glb")
    (folder / "set.toml").write_text('[clips]\nwalk = { kind = "cycle", text = "walk", speed = 1, direction = 0 }')
    command("moveset", "set.toml", "--rig", "hero.glb", "--seed", 1, "-o", "moves.glb")
    assert json.loads((folder / "moves.json").read_text())["clips"]["walk"]["speed"] == 1
    assert foreign.split_glb((folder / "moves.glb").read_bytes())[0]["animations"][0]["name"] == "walk"


def test_the_playable_example_follows_the_keyboard(client, system, program):
    command = [sys.executable, Path(__file__).parents[2] / "examples/play/play.py", system.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}) as game:
        try:
            address = re.search(r"http://\S+/", game.stdout.readline())[0]
            with chromium(program("chromium")) as browser:
                page = browser.new_page()
                page.goto(address)
                for keys, place in ((["w"], r"x -?0\.\d m, z [2-9]"), (["d", "c"], r"x -[2-9]")):
                    for key in keys:
                        page.keyboard.down(key)
                    page.locator("#status", has_text=re.compile(place)).wait_for(timeout=60_000)
                    page.keyboard.up(keys[0])
                assert re.fullmatch(r"x -\S+ m, z [2-9]\S+ m", page.inner_text("#status"))
        finally:
            game.terminate()
