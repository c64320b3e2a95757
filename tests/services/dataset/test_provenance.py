"""Adding again: the same file, a changed file, another folder of the same name; and removing takes."""

import json
import shutil

import pytest
from captures import Labels, labels, licences, write

from omnimotion_backend.stores.datasets import Dataset

LABELLED = {
    "a/in/walk.bvh": 10,
    "a/in/walk.ogg": "steps",
    "a/in/captions.jsonl": [("walk.bvh", "struts")],
    "a/in/split.json": {"test": ["walk.bvh"]},
    "a/in/LICENSE": "non-commercial",
}
KEPT = Labels("struts", "test", "steps")


@pytest.fixture
def added(command):
    write(LABELLED)
    command("dataset", "add", "mine", "a/in")


@pytest.mark.parametrize("others", [{}, {"b/captions.jsonl": [("run.bvh", "runs")], "b/split.json": {"val": ["run"]}}])
def test_the_same_file_from_a_folder_that_says_nothing_of_it_keeps_its_labels(command, added, others):
    write({"b/walk.bvh": 10, "b/run.bvh": 11} | others)
    command("dataset", "add", "mine", "b")
    assert (labels()[10], licences()[10]) == (KEPT, {"non-commercial"})


def test_a_source_can_withdraw_its_own_labels(command, added):
    write({"a/in/run.bvh": 11, "a/in/captions.jsonl": [("run", "runs\0")], "a/in/split.json": {"val": ["run"]}})
    assert "walk.bvh has lost its captions" in command("dataset", "add", "mine", "a/in", "--json")
    assert labels() == {10: Labels(audio="steps"), 11: Labels("runs", "val")}


def test_an_empty_file_of_captions_erases_nothing(command, added):
    write({"a/in/captions.jsonl": ""})
    assert "captions.jsonl names no file" in command("dataset", "add", "mine", "a/in", "--json")
    assert labels() == {10: KEPT}


def test_a_second_folder_of_the_same_name_is_another_source(command, added):
    write({"b/in/walk.bvh": 11, "b/in/day1/LICENSE-day1.txt": "free"})
    report = json.loads(command("dataset", "add", "mine", "b/in", "--json"))
    assert report["notes"] == ["walk.bvh of the source in (2) was added beside the one of in"]
    assert labels() == {10: KEPT, 11: Labels("walk")}
    assert licences() == {10: {"non-commercial"}, 11: {"free"}}
    assert Dataset("mine").terms().count("a copy of") == 2


def test_terms_outlast_their_file(command, added):
    write({"a/in/LICENSE": "changed"})
    command("dataset", "add", "mine", "a/in")
    assert licences() == {10: {"non-commercial", "changed"}}


@pytest.mark.parametrize("path", ["a/in", "a/in/walk.bvh", "a"])
def test_a_changed_file_replaces_its_take_and_keeps_its_labels(command, added, folder, path):
    for name in LABELLED:
        (folder / name).unlink()
    write({"a/in/walk.bvh": 20})
    assert "replaced: 1 " in command("dataset", "add", "mine", path)
    assert (labels(), licences()) == ({20: KEPT}, {20: {"non-commercial"}})
    (take,) = Dataset("mine")
    assert take.given_captions()[0].end == 20 / 30
    assert len(list(Dataset("mine").folder.glob("takes/*"))) == 2


def test_a_folder_that_has_moved_is_the_same_source(command, added):
    write({"a/in/run.bvh": 11})
    command("dataset", "add", "mine", "a/in")
    shutil.move("a", "b")
    write({"b/in/run.bvh": 12})
    command("dataset", "add", "mine", "b/in")
    assert (sorted(labels()), list(Dataset("mine").origins())) == ([10, 12], ["in"])


def test_a_file_that_can_no_longer_be_read_keeps_its_take(refusal, added):
    write({"a/in/walk.bvh": "HIERARCHY"})
    assert "walk.bvh" in refusal("dataset", "add", "mine", "a/in")
    assert labels() == {10: KEPT}


def test_a_file_of_one_archive_does_not_replace_its_namesake_in_another(command, folder):
    write({"in/day1.zip": {"take1.bvh": 10}})
    command("dataset", "add", "mine", "in")
    (folder / "in/day1.zip").unlink()
    for frames in (11, 12):
        write({"in/day2.zip": {"take1.bvh": frames}})
        command("dataset", "add", "mine", "in")
        assert sorted(labels()) == [10, frames]


def test_one_take_is_removed_with_all_that_only_it_used(command, refusal, added):
    write({"b/in/walk.bvh": 11})
    command("dataset", "add", "mine", "b/in")
    key = next(take.key for take in Dataset("mine") if take.frames == 10)
    assert f"{key} (walk.bvh of in)" in refusal("dataset", "remove", "mine", "--take", "walk.bvh")
    assert 'did you mean "walk.bvh"' in refusal("dataset", "remove", "mine", "--take", key, "--take", "wlak.bvh")
    assert len(labels()) == 2
    command("dataset", "remove", "mine", "--take", key)
    (take,) = dataset = Dataset("mine")
    assert (take.frames, take.duplicate_of, dataset.terms()) == (11, None, "not given")
    assert not list(dataset.folder.glob("assets/*"))


def test_partners_stay_linked_when_one_changes_or_goes(command):
    for frames in (11, 12):
        write({"in/fight1_subject1.bvh": 10, "in/fight1_subject2.bvh": frames})
        command("dataset", "add", "mine", "in", "--source", "lafan1")
        first, second = sorted(Dataset("mine"), key=lambda take: take.frames)
        assert [link.name for link in first.links + second.links] == [second.key, first.key]
    command("dataset", "remove", "mine", "--take", second.name)
    assert Dataset("mine").take(first.key).links == []
