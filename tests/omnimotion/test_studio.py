"""The studio in real Chromium. STUDIO_PICTURES names a folder for its screenshots."""

import json
import os
import re
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import built
import foreign
import numpy as np
import pytest
import sounds
from browser import BLUE, GREEN, ORANGE, PURPLE, Page, chromium
from servers import eventually, logged, running
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import omnimotion

SCRIPT = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as launched:
        yield launched


@contextmanager
def studio(home, *flags):
    with running(home, "studio", "--no-browser", "--listen=127.0.0.1:0", *flags):
        yield eventually(lambda: re.search(r"studio is at (\S+);", (home / "studio.log").read_text()))[1]
    assert "Traceback" not in (home / "studio.log").read_text()


@contextmanager
def opened(browser, url):
    page = Page(browser, url)
    page.tab.on("dialog", lambda dialog: page.faults.append(dialog.message))
    page.type("Seed", "1")
    yield page
    page.tab.close()
    assert page.faults == []
    assert [address for address in page.asked if not address.startswith((url, f"blob:{url}", "data:"))] == []


@pytest.fixture
def page(browser, home):
    with studio(home) as url, opened(browser, url) as studio_page:
        yield studio_page


def generate(page, *prompts, seconds=0):
    page.type("Prompts", "\n".join(prompts))
    page.type("Seconds", seconds)
    page.button("Generate").click()


def keep_picture(page, name):
    if folder := os.environ.get("STUDIO_PICTURES"):
        page.picture(Path(folder, f"{name}.png"))


def test_a_prompt_moves_the_figure_along_a_dragged_path_to_music_and_downloads(page, folder, command, gltf_problems):
    generate(page, "a person walks forward")
    page.told("5.0 s, seed 1")
    before = eventually(lambda: (pixels := page.figure()).sum() > 300 and [pixels])[0]
    eventually(lambda: ((now := page.figure()) & ~before).sum() > 0.5 * now.sum() > 100)
    keep_picture(page, "walk")

    page.button("Add").click()
    page.type("Time", "1")
    start = float(eventually(lambda: page.field("x, z").input_value()))

    def square():
        """The handle that drags a point over the floor."""
        time.sleep(1)
        return (found := np.argwhere(page.coloured(105, 60))).size > 40 and found.mean(0)[::-1].tolist()

    page.tab.mouse.move(*(at := eventually(square)), steps=2)
    page.tab.mouse.down()
    page.tab.mouse.move(at[0] + 160, at[1], steps=4)
    page.tab.mouse.up()
    eventually(lambda: float(page.field("x, z").input_value()) > start + 0.5)
    time.sleep(1)
    (point,) = json.loads(page.download("request", folder).read_text())["path"]
    walk = omnimotion.load(page.download("npz", folder))
    assert point["x"] > start + 0.5
    assert walk.root_position[-1, ::2] == pytest.approx([point["x"], point["z"]], abs=0.02)
    keep_picture(page, "path")

    sounds.write(folder / "song.wav", sounds.drums(110, 8))
    page.upload("Music", folder / "song.wav")
    page.told("8.0 s")
    sound = page.tab.locator("#studio-sound")
    eventually(lambda: sound.evaluate("it => !it.paused && it.currentTime > 0.5 && Math.abs(it.duration - 8) < 0.01"))
    page.type("Time", "6")
    eventually(lambda: sound.evaluate("it => it.paused && Math.abs(it.currentTime - 6) < 0.05"))
    assert gltf_problems(dance := page.download("glb", folder)) == []
    zipfile.ZipFile(page.download("request", folder)).extractall("again")
    command("generate", "--request", "again/request.json", "-o", "again.npz")
    assert built.apart(omnimotion.load("again.npz"), omnimotion.load(dance)) < 1e-3


def test_a_bad_upload_is_explained_and_the_work_is_kept_and_names_stay_text(page, folder):
    generate(page, f"wave {SCRIPT}", "jump", seconds=3)
    assert SCRIPT in page.told("3.0 s")
    before = omnimotion.load(page.download("npz", folder))
    for kind, ending, message in (
        ("Speech", "wav", "not audio"),
        ("Rig", "bvh", "not a BVH"),
        ("Reference", "doc", "type"),
    ):
        page.upload(kind, {"name": f"{SCRIPT}.{ending}", "mimeType": "text/plain", "buffer": b"no such thing"})
        assert f"{SCRIPT}.{ending}: " in page.told(message, "alert")
    keep_picture(page, "refusal")
    assert built.apart(omnimotion.load(page.download("npz", folder)), before) == 0

    page.type("Seconds", 600)
    page.field("Four variations").check()
    bar = page.button("Cancel").locator("xpath=preceding::*[@role='progressbar'][1]")
    eventually(lambda: 0 < float(bar.get_attribute("aria-valuenow")) < 100)
    page.button("Cancel").click()
    page.told("Cancelled")
    assert built.apart(omnimotion.load(page.download("npz", folder)), before) == 0


def test_through_a_server_four_variations_of_a_dropped_rig_reach_a_target(browser, home, folder, generator):
    (folder / "hero.bvh").write_text(foreign.rig(built.lively()).bvh())
    with running(folder / "server", "serve", "--listen=127.0.0.1:0"):
        address = eventually(lambda: logged(folder / "server/serve.log", "listening"), 300)[0]["address"]
        with studio(home, "--server", address) as url, opened(browser, url) as page:
            dropped = """(button, text) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], "hero.bvh"));
                button.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
            }"""
            page.button("Rig").evaluate(dropped, (folder / "hero.bvh").read_text())
            page.button("hero.bvh").wait_for()
            page.field("Four variations").check()
            generate(page, "a person reaches up", seconds=3)
            page.told("3.0 s")
            eventually(lambda: all(page.figure(colour).sum() > 30 for colour in (ORANGE, BLUE, GREEN, PURPLE)))
            keep_picture(page, "variations")
            page.choose("Kind", "Left hand")
            page.button("Add").click()
            page.type("x, y, z", "0.55")
            page.choose("Variation", "3 green")
            request = eventually(
                lambda: (
                    (content := zipfile.ZipFile(page.download("request", folder)).read("request.json")).count(b"0.55")
                    and content
                )
            )
            made = omnimotion.load(page.download("npz", folder))
            assert "mixamorig" in page.download("bvh", folder).read_text()
    (target,) = (request := json.loads(request))["targets"]
    assert (request["seed"], request["output"], target["joint"]) == (3, {"rig": "rig.bvh"}, "left_wrist")
    assert made.joint_positions()[round(30 * target["time"]), 20] == pytest.approx(target["position"], abs=0.02)


def test_it_answers_only_its_own_page_on_loopback(home, refusal):
    assert "needs OMNIMOTION_INSECURE=1" in refusal("studio", "--listen", "0.0.0.0:0")
    with studio(home) as url:
        socket = url.replace("http", "ws")
        connect(socket, origin=url, proxy=None).close()
        with pytest.raises(InvalidStatus, match="403"):
            connect(socket, origin="http://other.example", proxy=None)
