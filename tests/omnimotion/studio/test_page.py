"""The studio's page in real Chromium: takes, typing, goals, messages and sound."""

import json
import re
import signal
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import built
import numpy as np
import pytest
import rigged
import sounds
from browser import BLUE, GREEN, ORANGE, PURPLE, Page, coloured, expect, is_in_view
from servers import eventually, logged, running

import omnimotion

SCRIPT = "<img src=x onerror=alert(1)>"
LEFT_WRIST = omnimotion.JOINT_NAMES.index("left_wrist")
FRAME = 1 / 30


def colours(page):
    picture = page.picture()
    return [hue for hue in (ORANGE, BLUE, GREEN, PURPLE) if coloured(picture, hue).sum() > 100]


def request_of(page):
    return json.loads(page.download("request").read_text())


def test_a_variation_is_picked_and_carried_on_with_and_a_restart_loses_nothing(page, hosted, generator):
    page.generate("a person waves")
    page.tick("Four variations")
    assert colours(page) == [ORANGE, BLUE, GREEN, PURPLE]
    page.keep_picture("variations")
    page.click("Take 3")
    with hosted.stopped():
        page.wait_for("alert", "does not answer")
    expect(page.tab.locator("#alert")).to_be_empty()
    page.settle()
    assert colours(page) == [ORANGE, BLUE, GREEN, PURPLE]

    page.tick("Four variations")
    assert colours(page) == [ORANGE]
    assert (page.take, page.takes, page.field("Seed").input_value()) == (3, [4, 3, 2, 1], "3")
    assert built.apart(page.saved("fbx"), generator.generate("a person waves", seconds=2, seed=3)) < 1e-3
    page.type("Length in seconds", 3)
    assert page.text("heading") == "Take 5: a person waves, 3.0 s, seed 3"


def test_takes_are_kept_under_their_own_names_and_undo_goes_back_through_them(page, hosted):
    page.generate("a person jumps")
    first = page.download("glb")
    page.click("Another take")
    second_seed = page.field("Seed").input_value()
    page.press("n")
    page.type("Seed", 1)
    page.tick("In place")
    assert page.takes == [4, 3, 2, 1]
    assert page.download("glb").name == "jumps-take4-seed1.glb" != first.name

    page.press("Control+z")
    assert (page.take, page.field("In place").is_checked()) == (1, False)
    page.press("Control+Shift+z")
    assert (page.take, page.field("In place").is_checked()) == (4, True)
    page.click("Delete take 2")
    assert page.takes == [4, 3, 1]
    page.press("Control+z")
    page.click("Delete take 3")
    with hosted.stopped():
        page.wait_for("alert", "does not answer")
    page.reload()
    assert (page.take, page.takes) == (4, [4, 2, 1])
    page.press("[")
    assert page.field("Seed").input_value() == second_seed
    content = first.read_bytes()
    page.tab.get_by_role("button", name="Take 1 ").first.click()
    page.settle()
    assert page.download("glb").read_bytes() == content


def test_a_long_run_stays_in_view_also_after_a_reload_and_among_variations_that_part(page):
    page.generate("a person runs", seconds=15)
    assert np.linalg.norm(page.joint("pelvis", 15) - page.joint("pelvis", 0)) > 10
    for seconds in (0, 7.5, 15):
        page.type("Time", seconds)
        assert is_in_view(page.figure())
    page.reload()
    assert is_in_view(page.figure())
    assert page.field("Prompt 1").input_value() == "a person runs"

    page.tick("Four variations")
    page.type("Time", 15)
    picture = page.picture()
    for pane, hue in zip(np.array_split(picture, 4, axis=1), (ORANGE, BLUE, GREEN, PURPLE), strict=True):
        assert coloured(pane, hue).any(1).mean() > 0.25
    first_end = page.joint("pelvis", 15)
    page.tab.locator("#scene").click(position={"x": 0.9 * picture.shape[1], "y": 20})
    page.settle()
    assert page.take == 4
    assert np.linalg.norm(page.joint("pelvis", 15) - first_end) > 2


def test_numbers_are_taken_as_they_are_typed(page):
    page.generate("a person stands still", seconds="2,5")
    assert "2.5 s" in page.text("heading")
    page.click("Add Left hand target")
    page.type("Target 1 z", "-0.4")
    assert page.field("Target 1 z").input_value() == "-0.4"
    assert request_of(page)["targets"][0]["position"][2] == -0.4

    before = page.saved()
    page.type("Seed", 77, "Tab")
    assert "seed 77" in page.text("heading")
    assert built.apart(page.saved(), before) > 0.01
    page.type("Length in seconds", "3s")
    page.click("Generate")
    assert '"3s" is not a number' in page.text("alert")
    assert "2.5 s" in page.text("heading")

    page.click("Play")
    page.field("Time").click()
    page.tab.keyboard.type("1.2", delay=100)
    page.settle()
    assert (page.field("Time").input_value(), page.text("frame")) == ("1.2", "frame 36")
    page.press("Enter")
    for key, frame in (("ArrowRight", 37), ("Shift+ArrowLeft", 7), ("End", 75), ("Home", 0)):
        page.press(key)
        assert page.text("frame") == f"frame {frame}"


def test_path_points_are_walked_in_the_order_they_were_placed_and_can_be_dragged(page):
    page.generate("a person walks")
    page.click("Place path")
    corners = np.array([[1.2, 0, 1], [1.2, 0, 2.4], [-0.6, 0, 2.4], [-0.6, 0, 0.6]])
    for corner in corners:
        page.tab.mouse.click(*page.pixel(corner))
    page.settle()
    page.keep_picture("path")
    path = request_of(page)["path"]
    assert [[point["x"], 0, point["z"]] for point in path] == pytest.approx(corners, abs=0.05)
    assert page.tab.locator(".handle").all_inner_texts() == ["1", "2", "3", "4"]
    track = page.saved().root_position[:, ::2]
    distances = np.linalg.norm(track[:, None] - corners[:, ::2], axis=2)
    assert distances.min(0).max() < 0.1
    assert (np.diff(distances.argmin(0)) > 0).all()

    page.drag(page.button("Path point 4 in the scene"), *(page.pixel([-1.2, 0, 0.6]) - page.pixel(corners[3])))
    page.drag(page.button("Path point 1 on the timeline"), 20)
    first, *_, last = request_of(page)["path"]
    assert first["time"] > path[0]["time"]
    assert page.joint("pelvis", last["time"])[::2] == pytest.approx([-1.2, 0.6], abs=0.08)


def test_in_place_a_target_is_drawn_where_the_hand_meets_it(page):
    page.generate("a person walks forward", seconds=4)
    page.tick("In place")
    page.type("Time", 3)
    page.click("Add Left hand target")
    page.drag(page.button("Target 1 in the scene"), 0, -50)
    (target,) = request_of(page)["targets"]
    hand = page.saved().joint_positions()[90, LEFT_WRIST]
    assert page.text("notes") == ""
    assert target["position"][2] > hand[2] + 1
    assert page.centre(page.button("Target 1 in the scene")) == pytest.approx(page.pixel(hand), abs=6)


def test_a_saved_request_opens_and_its_misses_are_the_rigs_own(page, generator, command):
    character = rigged.mannequin()
    for side in ("left", "right"):
        character.move_branch(f"{side}_shoulder", np.diag([0.6, 1, 1]))
    character.save("short.glb")
    spread = {"left_wrist": [0.66, 1.35, 0.05], "right_wrist": [-0.66, 1.35, 0.05]}
    targets = [{"time": 1.5, "joint": joint, "position": place} for joint, place in spread.items()]
    request = {"text": "spreads both arms", "seconds": 2, "seed": 2**63 + 1, "targets": targets}
    assert generator.generate(request=request).misses == ()
    Path("spread.json").write_text(json.dumps(request | {"output": {"rig": "rigs/short.glb"}}))
    page.upload("Open", "spread.json")
    assert page.text("alert") == "spread.json names short.glb; drop the two together"
    page.upload("Open", "spread.json", "short.glb")
    assert f"seed {2**63 + 1}" in page.text("heading")

    def check_misses():
        told = re.findall(r"Target (\d): the (\w+) hand misses by (\d+) cm at 1.50 s", page.text("notes"))
        assert max(int(centimetres) for *_, centimetres in told) > 10
        return told

    for _, side, centimetres in check_misses():
        gap = np.linalg.norm(page.joint(f"{side}_wrist", 1.5) - spread[f"{side}_wrist"])
        assert 100 * gap == pytest.approx(int(centimetres), abs=1)
    zipfile.ZipFile(archive := page.download("request")).extractall("again")
    command("generate", "--request", "again/request.json", "-o", "again.glb")
    assert built.apart(omnimotion.load("again.glb"), page.saved("glb")) < 1e-4
    page.tick("In place")
    check_misses()
    page.drop(archive)
    assert not page.field("In place").is_checked()


def test_errors_stay_in_sight_in_the_pages_words_and_lose_nothing(page):
    page.generate(f"a person stands and waves the right hand {SCRIPT}")
    assert SCRIPT in page.text("heading")
    page.click("Add Left hand target")
    page.field("Seed").scroll_into_view_if_needed()
    for name, cause in (("hero.glb", "not a readable glTF"), ("song.wav", "not audio"), ("a.doc", "unknown file type")):
        Path(name).write_text("no such thing")
        page.drop(name)
        assert page.text("alert").startswith(f"{name}: {cause}")
        expect(page.tab.locator("#alert")).to_be_in_viewport(ratio=1)

    page.type("Target 1 time", 9)
    assert page.text("alert").startswith("Target 1, time: 9 s is past the end")
    expect(page.field("Target 1 time")).to_have_attribute("aria-invalid", "true")
    assert "take 2 has other settings" in page.text("unmade")
    page.upload("Music", sounds.write(Path("beat.wav"), sounds.drums(110, 3)))
    assert (page.take, page.text("alert")[:8]) == (2, "Target 1")
    page.reload()
    page.type("Target 1 time", 1)
    assert (page.take, page.text("alert")) == (3, "")
    assert "beat.wav" in zipfile.ZipFile(page.download("request")).namelist()

    page.type("Length in seconds", 601)
    assert page.text("alert").startswith("Length: the studio shows up to 600 s")
    page.click("Revert")
    assert (page.field("Length in seconds").input_value(), page.text("alert")) == ("2", "")
    expect(page.tab.locator("#unmade")).to_be_hidden()


def test_with_a_paused_server_save_gives_what_is_shown_and_cancel_gives_control_back(browser, home, folder):
    hero = rigged.mannequin()
    hero.move_branch("pelvis", 0.7 * np.eye(3))
    hero.save("hero.glb")
    with running(folder / "server", "serve", "--listen=127.0.0.1:0") as server:
        address = eventually(lambda: logged(folder / "server/serve.log", "listening"), 300)[0]["address"]
        with running(home, "studio", "--no-browser", "--listen=127.0.0.1:0", "--server", address) as studio:
            url = eventually(lambda: re.search(r"studio is at (\S+);", (home / "studio.log").read_text()))[1]
            with closing(Page(browser, url)) as page:
                page.drop("hero.glb")
                page.generate("a person waves")
                page.click("Add Left hand target")
                (target,) = json.loads(zipfile.ZipFile(page.download("request")).read("request.json"))["targets"]
                assert page.joint("left_wrist", target["time"]) == pytest.approx(target["position"], abs=0.03)
                shown = page.saved()
                server.send_signal(signal.SIGSTOP)
                try:
                    page.type("Prompt 1", "a person jumps", then=None)
                    page.button("Generate").click()
                    expect(page.tab.get_by_role("progressbar")).to_be_in_viewport()
                    assert built.apart(page.saved(), shown) == 0
                    assert page.download("fbx").name == "waves-take2-seed1.fbx"
                    page.click("Cancel")
                    assert page.field("Prompt 1").input_value() == "a person waves"
                finally:
                    server.send_signal(signal.SIGCONT)
                page.click("Bring my changes back")
                page.click("Generate")
                assert "a person jumps" in page.text("heading")

                server.send_signal(signal.SIGSTOP)
                try:
                    page.button("Another take").click()
                    expect(page.tab.get_by_role("progressbar")).to_be_visible()
                    studio.terminate()
                    assert studio.wait(60) == 0
                finally:
                    server.send_signal(signal.SIGCONT)
    assert "Traceback" not in (home / "studio.log").read_text()


# It taps the sound on its way to the loudspeaker, and notes the frame on screen as each click is heard.
LISTEN = """() => {
    const connect = AudioNode.prototype.connect;
    window.heard = [];
    AudioNode.prototype.connect = function (destination) {
        const context = this.context;
        const tap = context.createScriptProcessor(1024, 1, 1);
        let wasLoud = false;
        tap.onaudioprocess = ({ inputBuffer, playbackTime }) => {
            const first = inputBuffer.getChannelData(0).findIndex((sample) => Math.abs(sample) > 0.3);
            // A processor hands on its input two buffers after the graph has played it.
            if (first >= 0 && !wasLoud) heard.push(playbackTime + (first - 2 * 1024) / context.sampleRate);
            wasLoud = first >= 0;
        };
        window.context = context;
        connect.call(this, tap);
        connect.call(tap, destination);
        return connect.call(this, destination);
    };
    window.drawn = [];
    import("./scene/view.js").then(({ view }) => {
        const aim = view.camera.aim;
        let now;
        view.camera.aim = function (...size) {
            const { contextTime, performanceTime } = window.context?.getOutputTimestamp() ?? {};
            now = contextTime + (performance.now() - performanceTime) / 1000;
            aim.apply(this, size);
        };
        view.drawn.listen((seconds) => drawn.push([now, seconds]));
    });
}"""


def test_a_dropped_sound_is_on_the_timeline_and_is_heard_with_its_frame(page):
    samples = np.zeros(3 * sounds.RATE)
    clicks = np.arange(0.5, 3, 0.5)
    for seconds in clicks:
        samples[round(seconds * sounds.RATE) :][:400] = 0.9 * np.sin(np.arange(400) / 2)
    page.type("Prompt 1", "a person dances", then=None)
    page.drop(sounds.write(Path("clicks.wav"), samples))
    assert page.text("status").startswith("clicks.wav is used as music")
    page.click("Use as speech")
    expect(page.tab.locator("#sounds .speech")).to_have_text("clicks.wav")
    assert page.tab.locator("#sounds .music").count() == 0

    page.tab.evaluate(LISTEN)
    page.click("Repeat")
    page.click("Play")
    expect(page.button("Play")).to_have_attribute("aria-pressed", "false")
    heard, drawn = page.tab.evaluate("() => [heard, drawn.filter(([now, seconds]) => seconds > 0.2 && seconds < 3)]")
    began = np.median([now - seconds for now, seconds in drawn])
    lags = (np.array(heard) - began + 0.25) % 0.5 - 0.25
    assert abs(np.median(lags)) < FRAME / 2


def test_prompts_are_suggested_and_retimed_on_the_timeline(page):
    page.type("Prompt 1", "climbing", then=None)
    options = page.tab.get_by_role("listbox").get_by_role("option")
    expect(options).to_have_text(["a person climbs a ladder", "a person climbs a rope"])
    for key in ("ArrowDown", "ArrowDown", "Enter", "Shift+Enter"):
        page.press(key)
    page.tab.keyboard.type("cla")
    expect(options).to_have_text(["a person claps"])
    options.click()
    page.settle()
    assert page.tab.locator("#prompts .block").all_inner_texts() == ["a person climbs a rope", "a person claps"]

    page.drag(page.button("End of prompt 1"), -0.2 * page.tab.locator("#tracks").bounding_box()["width"])
    assert [entry["seconds"] for entry in request_of(page)["timeline"]] == pytest.approx([3, 5], abs=0.06)
    page.tab.mouse.click(*page.centre(page.field("Playhead")))
    page.settle()
    assert float(page.field("Time").input_value()) == pytest.approx(4, abs=0.1)


def test_the_figure_the_timeline_and_a_message_show_at_once_and_every_control_is_named(page, program):
    axe = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
    if not axe.exists():
        program("axe-core")
    page.tab.evaluate(axe.read_text("utf-8"))

    def violations():
        found = page.tab.evaluate("async () => (await axe.run()).violations")
        return [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]]

    goals = {
        "path": [{"time": 2, "x": 0.6, "z": 1.5}],
        "targets": [{"time": 4, "joint": "right_wrist", "position": [0.4, 2.3, 2]}],
    }
    timeline = [{"text": "a person walks", "seconds": 3}, {"text": "a person reaches up", "seconds": 2}]
    acting = {"music": [{"audio": "beat.wav"}], "moods": [{"time": 1, "until": 4, "mood": "happy"}]}
    Path("shelf.json").write_text(json.dumps({"seed": 1, "timeline": timeline, **goals, **acting}))
    page.drop("shelf.json", sounds.write(Path("beat.wav"), sounds.drums(110, 5)))
    page.type("Time", 4)
    page.type("Target 1 time", 9)
    for width, height in ((1920, 1080), (1366, 768)):
        page.tab.set_viewport_size({"width": width, "height": height})
        figure = page.figure()
        assert is_in_view(figure)
        for part in ("timeline", "alert", "notes", "generate"):
            expect(page.tab.locator(f"#{part}")).to_be_in_viewport(ratio=1)
        messages = page.tab.locator("#messages").bounding_box()
        assert not figure[: round(messages["height"]) + 10, : round(messages["width"]) + 10].any()
        page.keep_picture(f"whole-{width}")
    for folded in page.tab.locator("#sections details:not([open]) summary").all()[::-1]:
        folded.click()
    for name in ("Add Seat", "Add Prop", "Another character", "Add Paired action", "Add Gaze", "Add Hand shape"):
        page.click(name)
    assert violations() == []
    for name in ("Cycle", "Move set", "Drive", "Keys"):
        page.click(name)
        assert violations() == []
