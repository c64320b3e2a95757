"""Arranging a shot in Chromium: the timeline's lanes, the scene's things, and beginning the next."""

import json
from itertools import combinations
from pathlib import Path

import furnished
import rigged
import sounds

TABLE = {"name": "table", "position": [0, 0, 2], "size": [1, 0.75, 0.6]}
MUG = {"name": "mug", "kind": "prop", "position": [0.2, 0.75, 2], "size": [0.08, 0.1, 0.08]}
CHAIR = {"name": "chair", "kind": "seat", "position": [-1, 0, 0.5], "size": [0.45, 0.45, 0.45]}


def open_request(page, *files, **request):
    Path("shot.json").write_text(json.dumps({"text": "stands", "seed": 1} | request))
    page.drop("shot.json", *files)


def place_of(page, number):
    return [float(page.field(f"Thing {number} position {axis}").input_value()) for axis in "xyz"]


def test_what_happens_at_once_is_all_seen_on_the_timeline_and_new_keeps_only_the_character(page):
    files = [sounds.write(Path("beat.wav"), sounds.drums(110, 1)), sounds.write(Path("line.wav"), sounds.voice(1))]
    open_request(
        page,
        rigged.save_dressed("dressed.glb"),
        *files,
        seconds=1,
        music=[{"audio": "beat.wav"}],
        speech=[{"audio": "line.wav"}],
        moods=[{"mood": "happy"}],
        hands=[{"shape": "fist"}],
        path=[{"time": 0.5, "x": 0, "z": 0}],
        targets=[{"time": 0.5, "joint": "left_wrist", "position": [0.2, 1.1, 0.3]}],
        output={"rig": "dressed.glb"},
    )
    boxes = [entry.bounding_box() for entry in page.tab.locator(":is(#sounds, #goals, #acting) > *").all()]
    assert len(boxes) == 6
    assert all(abs(one["y"] - other["y"]) >= one["height"] for one, other in combinations(boxes, 2))
    assert page.tab.locator(".ingredients").text_content().startswith("1 path point, 1 target, 1 mood, 1 hand shape")

    page.click("New")
    page.tab.keyboard.type("waves")
    assert page.tab.locator(".file").all_inner_texts() == ["dressed.glb"]
    assert page.tab.locator(".lane button").count() == 0
    assert page.field("Prompt 1").input_value() == "waves"
    page.click("Undo")
    assert (page.take, page.field("Prompt 1").input_value()) == (1, "stands")


def test_a_prop_goes_with_its_table_and_comes_to_rest_and_a_chosen_thing_needs_no_words(page):
    open_request(page, seconds=0.5, scene={"things": [TABLE, MUG, CHAIR]})
    page.click("All")
    page.drag(page.button("table in the scene"), *(page.pixel([1, 0, 2]) - page.pixel([0, 0, 2])))
    x, _, z = place_of(page, 1)
    assert x > 0.5
    assert place_of(page, 2) == [round(x + 0.2, 2), 0.75, z]
    page.drag(page.button("mug in the scene"), *(page.pixel([0, 0.75, 2]) - page.pixel([1.2, 0.75, 2])))
    assert place_of(page, 2)[1] == 0

    page.type("Length in seconds", "", "Tab")
    page.type("Prompt 1", "", None)
    page.field("Prompt 1 on").select_option("chair")
    page.settle()
    assert json.loads(page.download("request").read_text())["timeline"] == [{"text": "sits down", "on": "chair"}]


def test_a_room_that_is_dropped_before_any_prompt_is_shown_with_its_things_to_choose_from(page):
    page.drop(furnished.save_room(Path("room.glb")))
    assert page.take == 1
    assert "Chair.001" in page.field("Prompt 1 on").get_by_role("option").all_inner_texts()
