"""Captions, splits and audio go to the take that they were meant for, and to no other."""

import json

import built
import pytest
from captures import Labels, labels, write

from omnimotion.cli import run
from omnimotion_backend.stores.datasets import Dataset


def notes(command, *arguments):
    return json.loads(command("dataset", "add", "mine", *arguments, "--json"))["notes"]


def day(frames, text, split):
    files = {"take1.bvh": frames, "captions.jsonl": [("take1.bvh", text)], "split.json": {split: ["take1"]}}
    return files | {"take1.ogg": f"sound of {text}"}


@pytest.mark.parametrize("packed", [False, True])
def test_each_folder_or_archive_has_its_own_labels(command, packed):
    for name, files in {"day1": day(10, "walks", "val"), "day2": day(11, "limps", "test")}.items():
        write({f"in/{name}.zip": files} if packed else {f"in/{name}/{file}": files[file] for file in files})
    assert notes(command, "in") == []
    assert labels() == {10: ("walks", "val", "sound of walks"), 11: ("limps", "test", "sound of limps")}


def test_a_name_means_the_file_at_that_path_even_once_it_is_gone(command, folder):
    write({f"in/{file}": content for file, content in day(10, "walks", "test").items()} | {"in/day2/take1.bvh": 11})
    for _ in range(2):
        command("dataset", "add", "mine", "in")
        assert labels()[10] == ("walks", "test", "sound of walks")
        assert labels()[11][:2] == (None, "train")
        (folder / "in/take1.bvh").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("file", "name"),
    [("captions.jsonl", "take1"), ("labels/captions.jsonl", "day1/take1.bvh"), ("day1/captions.jsonl", "day1\\take1")],
)
def test_a_name_may_be_any_tail_of_a_path_that_only_one_file_has(command, file, name):
    write({"in/day1/take1.bvh": 10, "in/day2/take2.bvh": 11, f"in/{file}": [(name, "walks")]})
    assert notes(command, "in") == []
    assert labels() == {10: Labels("walks"), 11: Labels()}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"captions.jsonl": [("take1", "x")]}, "line 1: take1 could be day1/take1.bvh or day2/take1.bvh"),
        ({"split.json": {"test": ["take1.bvh"]}}, "split.json: take1.bvh could be day1/take1.bvh or day2/take1.bvh"),
        ({"split.json": {"test": ["day1/take1"], "val": ["day1/take1.bvh"]}}, "is in both val and test"),
        ({"split.json": {"test": ["day1/take1"]}, "day1/split.json": {"train": ["take1"]}}, "is in both test, by"),
        ({"day2/split.json": {"test": ["tkae1.bvh"]}}, "there is no tkae1.bvh; did you mean take1.bvh?"),
        ({"split.json": '{"test": ["day1/take1"], "test": ["day2/take1"]}'}, "test is there twice"),
    ],
)
def test_labels_that_could_mean_two_things_stop_the_import(refusal, files, message):
    write({f"in/{name}": content for name, content in ({"day1/take1.bvh": 10, "day2/take1.bvh": 11} | files).items()})
    assert message in refusal("dataset", "add", "mine", "in")
    assert Dataset("mine").takes() == []


@pytest.mark.parametrize("source", ["in", "in/pack.zip"])
@pytest.mark.parametrize("inside", [False, True])
def test_names_that_mean_nothing_are_reported(command, source, inside):
    files = {"captions.jsonl": [("wlak1.bvh", "x"), ("walk1#run", "x")], "split.json": {"test": ["walk2.bvh"]}}
    write({"in/pack.zip": {"walk1.bvh": 10, "walk3.bvh": 11, "jump.bvh": 12} | (files if inside else {})})
    write({} if inside else {f"in/{name}": content for name, content in files.items()})
    where = "pack.zip/" * inside
    assert notes(command, source) == [
        f"{where}captions.jsonl names wlak1.bvh, which was not added; did you mean walk1.bvh?",
        f"{where}captions.jsonl names walk1#run, but the takes of that file are unnamed",
        f"{where}split.json names walk2.bvh, which was not added",
    ]


def test_labels_of_a_lone_files_neighbours_are_not_reported(command):
    write({"in/a.bvh": 10, "in/b.bvh": 11, "in/captions.jsonl": [("a.bvh", "walks"), ("b.bvh", "limps")]})
    assert (notes(command, "in/a.bvh"), labels()) == ([], {10: Labels("walks")})


def test_one_take_of_a_file_has_its_own_labels(command, folder):
    built.walk(frames=10).save("run.npz")
    built.walk(frames=11).save("limp.npz")
    write(
        {"in/captions.jsonl": [("pack.glb#Run", "runs"), ("pack", "moves")], "in/split.json": {"test": ["pack#limp"]}}
    )
    command("pack", "run.npz", "limp.npz", "-o", "in/pack.glb")
    assert notes(command, "in") == []
    assert labels() == {10: Labels("moves + runs"), 11: Labels("moves", "test")}
    command("dataset", "remove", "mine", "--take", "pack.glb#run")
    assert list(labels()) == [11]
    assert json.loads(command("dataset", "add", "mine", "in", "--json"))["added"] == 1


@pytest.mark.parametrize(
    ("motions", "sounds", "paired"),
    [
        (["day1", "day2"], ["day2"], [None, "day2"]),
        (["day1"], ["day2"], [None]),
        (["mon", "tue"], ["tue"], [None, "tue"]),
        (["motion"], ["audio"], ["audio"]),
        (["mon/bvh", "tue/bvh"], ["tue/wav"], [None, "tue/wav"]),
        (["bvh/mon", "bvh/tue"], ["wav/mon", "wav/tue"], ["wav/mon", "wav/tue"]),
    ],
)
def test_audio_goes_to_the_nearest_motion_of_its_stem(command, motions, sounds, paired):
    write({f"in/{place}/take1.bvh": 10 + number for number, place in enumerate(motions)})
    write({f"in/{place}/take1.ogg": place for place in sounds})
    assert notes(command, "in") == []
    assert [labels()[10 + number].audio for number in range(len(motions))] == paired


def test_audio_that_two_takes_could_have_is_reported_and_given_to_neither(folder, capsys):
    write({"in/mon/take1.bvh": 10, "in/tue/take1.bvh": 11, "sound/take1.wav": "whose"})
    assert run(["dataset", "add", "mine", "in", "--audio", "sound"]) == 0
    assert "take1.wav was not paired: it could belong to mon/take1.bvh or tue/take1.bvh" in capsys.readouterr().err
    assert labels() == {10: Labels(), 11: Labels()}
