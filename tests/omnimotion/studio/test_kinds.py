"""Characters, cycles, move sets and driving in Chromium; a random walk over the controls; and Firefox."""

import json
import os
import random
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import built
import foreign
import numpy as np
import pytest
import rigged
import sounds
from browser import DEEP_BLUE, ORANGE, RED, coloured, expect, is_in_view, pixels_of
from firefox import ENTER, firefox
from servers import eventually

import omnimotion

WALK_STEPS = int(os.environ.get("STUDIO_WALK_STEPS", 30))
WALK_SEED = int(os.environ.get("STUDIO_WALK_SEED", 0))
SMALL_SET = """
[clips.idle_loop]
kind = "idle"
text = "a person stands still"
seconds = 2
[clips.walk]
kind = "cycle"
text = "a person walks"
speed = 1.3
"""


def test_a_character_has_its_texture_and_its_face_from_glb_fbx_and_meshopt(page, program):
    rigged.save_dressed("dressed.glb")
    built.stand(2).save("dressed.fbx", rig="dressed.glb")
    packer = Path(sys.prefix, "node_modules/gltfpack/cli.js")
    subprocess.run([program("node"), packer, "-i", "dressed.glb", "-o", "packed.glb", "-c", "-kn", "-ke"], check=True)
    page.type("Seed", 1, "Tab")
    page.drop(sounds.write(Path("line.wav"), sounds.voice(2)), on="[data-role=speech]")
    for name in ("dressed.fbx", "packed.glb", "dressed.glb"):
        page.drop(name)
        picture = page.picture()
        red, blue = (coloured(picture, hue) for hue in (RED, DEEP_BLUE))
        assert is_in_view(red | blue), name
        assert min(red.sum(), blue.sum()) > 1000
        assert np.argwhere(red)[:, 0].mean() < np.argwhere(blue)[:, 0].mean()

    page.click("Face")
    page.type("Time", page.saved().face[:, omnimotion.FACE_SHAPES.index("jawOpen")].argmax() / 30)
    speaking = page.picture()
    page.tab.evaluate("async () => { (await import('./screen.js')).screen.picked.model.shapeWeights = () => [0]; }")
    assert (np.abs(page.picture() - speaking).max(2) > 10).sum() > 200


def test_a_cycle_and_a_move_set_are_made_and_each_clip_plays(page):
    Path("bones.bvh").write_text(foreign.rig(built.lively()).bvh())
    page.upload("Character", "bones.bvh")
    assert is_in_view(page.figure())
    page.click("Cycle")
    page.type("Speed, m/s", 2, "Tab")
    page.type("Direction, °", 90, "Tab")
    page.type("Gait", "a person walks")
    seconds = page.saved().seconds
    assert (page.joint("pelvis", seconds) - page.joint("pelvis", 0)) / seconds == pytest.approx([2, 0, 0], abs=0.05)

    page.click("Remove bones.bvh")
    Path("mine.toml").write_text(SMALL_SET)
    page.drop("mine.toml")
    page.click("Generate")
    page.tab.get_by_role("button", name=re.compile("^walk")).click()
    facts = json.loads(page.download("json").read_text())["clips"]
    walk = omnimotion.load(page.download("glb"), take="walk")
    assert list(facts) == ["idle_loop", "walk"]
    assert page.text("duration") == f"of {facts['walk']['seconds']:.2f} s"
    assert page.joint("left_ankle", 0.5) == pytest.approx(walk.joint_positions()[15, 7], abs=1e-3)


def test_the_keyboard_drives_a_rig_and_the_drive_is_kept(page):
    page.drop(rigged.save_dressed("dressed.glb"))
    page.click("Drive")
    page.click("Front")
    page.button("Start driving").click()
    page.wait_for("heading", "Driving")
    page.tab.keyboard.down("d")
    eventually(lambda: page.joint("pelvis", 1e3)[0] > 1)
    page.tab.keyboard.up("d")
    page.press("Escape")
    page.wait_for("heading", "Take 1: driven")
    x, _, z = page.saved().root_position[-1]
    assert x > 0.5 > abs(z)


def test_a_scene_is_furnished_and_a_prop_is_carried_past_a_wall_that_hides_nobody(page):
    page.generate("a person walks", seconds="")
    page.tab.get_by_text("Scene", exact=True).click()
    for kind in ("Obstacle", "Prop", "Seat"):
        page.click(f"Add {kind}")
    page.field("Prompt 1 with").select_option("mug")
    page.click("Then: add a prompt")
    page.tab.keyboard.type("sits down")
    page.field("Prompt 2 on").select_option("chair")
    page.type("Thing 3 name", "stool")
    page.drag(page.button("stool in the scene"), *(page.pixel([-1.5, 0, 2]) - page.pixel([-1.5, 0, 3])))
    request = json.loads(page.download("request").read_text())
    stool = np.array(request["scene"]["things"][2]["position"])
    assert request["timeline"][1] == {"text": "sits down", "on": "stool"}
    assert stool == pytest.approx([-1.5, 0, 2], abs=0.25)
    assert page.joint("pelvis", 1e3) == pytest.approx([stool[0], 0.55, stool[2]], abs=0.25)
    assert b'"name":"mug"' in page.download("glb").read_bytes()

    wall = {"name": "wall", "position": [1, 0, 2], "size": [8, 3, 0.1]}
    Path("room.json").write_text(json.dumps({"text": "waves", "seconds": 1, "scene": {"things": [wall]}}))
    page.drop("room.json")
    page.click("Follow")
    assert page.figure().sum() > 1000


def test_a_cast_shakes_hands_and_its_request_makes_the_same_file(page, command):
    page.generate("a person stands still", seconds=7)
    page.tab.get_by_text("Together", exact=True).click()
    page.click("Another character")
    page.drop(rigged.save_dressed("dressed.glb"))
    page.click("Add Paired action")
    page.type("Name", "eve")
    assert page.text("heading").startswith("Take 5: ann and eve, handshake")
    gaps = [page.joint("right_wrist", time, 0) - page.joint("right_wrist", time, 1) for time in np.arange(4, 7, 0.25)]
    assert np.linalg.norm(gaps, axis=1).min() < 0.25
    assert min(page.figure(hue).sum() for hue in (ORANGE, RED, DEEP_BLUE)) > 300
    zipfile.ZipFile(page.download("request")).extractall("again")
    shown = page.download("glb")
    command("stage", "again/request.json", "-o", f"again/{shown.name}")
    assert Path("again", shown.name).read_bytes() == shown.read_bytes()

    page.click("Add Left hand target")
    page.type("Target 1 time", 5)
    assert page.text("alert").startswith("eve, target 1: the body is busy with paired action 1")
    page.click("Remove this character")
    assert page.text("heading").startswith("Take 6: a person stands still")


def test_a_random_walk_over_the_controls_never_blanks_the_page_and_saves_what_is_shown(page, hosted):
    chance = random.Random(WALK_SEED)
    keyboard = page.tab.keyboard
    sounds.write(Path("beat.wav"), sounds.drums(110, 2))
    Path("broken.glb").write_bytes(b"glTF")
    rigged.mannequin().save("hero.glb")
    words = {
        "combobox": ["a person walks", "a person waves", "kick", ""],
        "number": ["1", "1,5", "2", "-0.4", "0.8", "x", ""],
    }

    def any_of(selector):
        controls = page.tab.locator(f":is({selector}):visible:enabled")
        return controls.nth(chance.randrange(count)) if (count := controls.count()) else None

    def press_a_control():
        # These are tried apart: they open a chooser or a dialog, or work for long.
        slow = (
            ".slot, [data-kind=set], [data-kind=drive], [data-command=open], [data-command=help], [data-command=save]"
        )
        part = chance.choice(["#sections", "#sections", "#making", "#takes", "header", "#tools", "#messages"])
        if control := any_of(f"{part} :is(button, [type=checkbox], details:not([open]) > summary):not({slow})"):
            control.click()

    def type_in_a_field():
        kind = chance.choice([*words])
        if control := any_of(
            "[role=combobox]" if kind == "combobox" else "#sections input.number:not([data-path$=fps])"
        ):
            control.click()
            keyboard.press("Control+a")
            keyboard.press("Delete")
            keyboard.type(chance.choice(words[kind]))
            keyboard.press(chance.choice(["Enter", "Tab"]))

    def press_a_key():
        page.tab.locator("#scene").focus()
        keyboard.press(chance.choice(["Control+z", "Control+y", "n", "[", "]", "End", "Escape", "Shift+Delete"]))

    def drop_a_file():
        page.drop(chance.choice(["beat.wav", "broken.glb", "hero.glb"]))

    def restart():
        with hosted.stopped():
            page.wait_for("alert", "does not answer")
        expect(page.tab.locator("#alert")).not_to_contain_text("does not answer")

    page.generate("a person walks")
    actions = {press_a_control: 12, type_in_a_field: 5, press_a_key: 4, drop_a_file: 2, page.reload: 1, restart: 0.5}
    compared = 0
    for step in range(WALK_STEPS):
        for action in chance.choices([*actions], [*actions.values()], k=chance.choice([1, 2])):
            if action in (restart, press_a_control):
                page.settle()  # Or else the control that is chosen may be gone before it is pressed.
            action()
        page.settle()
        page.tab.locator("#scene").focus()
        page.settle()
        assert "internal error" not in page.text("alert"), step
        assert (page.picture()[..., 2] > 150).sum() > 150, step
        if page.text("heading").startswith("Take"):
            file = page.download("glb")
            assert f"-take{page.take}-" in file.name, step
            if b"Armature" not in file.read_bytes() and page.field("Name").count() == 0:
                saved = omnimotion.load(file)
                hand = page.joint("right_wrist", (saved.frames - 1) / saved.fps)
                assert hand == pytest.approx(saved.joint_positions()[-1, 21], abs=1e-3), step
                compared += 1
    assert compared


def test_the_main_path_works_in_firefox(hosted, folder, program, generator):
    with firefox(program, folder) as window:
        window.call("Navigate", url=hosted.url)
        window.type("Seed", "5")
        window.type("Length in seconds", "2,5")
        window.type("Prompt 1", f"a person walks{ENTER}")
        eventually(lambda: window.text("#heading") == "Take 1: a person walks, 2.5 s, seed 5")
        window.click('[aria-label="Add Path point"]')
        window.type("Path point 1 x", f"-0.4{ENTER}")
        eventually(lambda: window.text("#heading").startswith("Take") and window.text("#unmade") == "")
        eventually(lambda: window.run("return document.body.ariaBusy") == "false")
        window.click("#play")
        eventually(lambda: window.text("#frame") != "frame 0")
        # A canvas keeps its pixels only until the end of the frame that drew them.
        grab = "requestAnimationFrame(() => arguments[0](document.getElementById('scene').toDataURL()))"
        assert is_in_view(coloured(pixels_of(window.call("ExecuteAsyncScript", script=grab, args=[])), ORANGE))
        window.click("#play")
        window.click("[data-command=save]")
        (file,) = eventually(
            lambda: not [*folder.glob("*.part")] and [path for path in folder.glob("*.glb") if path.stat().st_size]
        )
    request = {"path": [{"time": 1.8, "x": -0.4, "z": 2}]}
    expected = generator.generate("a person walks", seconds=2.5, seed=5, request=request)
    assert built.apart(omnimotion.load(file), expected) < 1e-3
