"""``dataset push`` and ``pull`` between two homes, and jobs beside them."""

import json
import shutil
from pathlib import Path

import pytest
from captures import Labels, labels, licences, write

from omnimotion_backend.stores.datasets import Dataset

STORED = Path(__file__).parents[2] / "stored/backup-1/store/datasets"


@pytest.fixture
def relabel(command):
    def add(caption="walks", split="train", frames=10):
        write({"in/a.bvh": frames, "in/captions.jsonl": [("a", caption)], "in/split.json": {split: ["a"]}})
        command("dataset", "add", "mine", "in")

    return add


@pytest.fixture
def sync(command, go_to):
    def at(home, *actions):
        go_to(home)
        return [command("dataset", *action.split(), "mine") for action in actions]

    return at


@pytest.fixture
def in_step(relabel, sync):
    sync("ann")
    relabel()
    sync("ann", "push")
    sync("bo", "pull")


def test_an_older_caption_never_replaces_a_newer_one(in_step, relabel, sync):
    for caption in ("limps", "walks"):
        relabel(caption)
        sync("bo", "pull", "push")
        assert sync("ann", "push") == ["mine: sent 0 files\n"]
        for home in ("ann", "bo"):
            sync(home, "pull")
            assert labels() == {10: Labels(caption)}


def test_changes_to_different_labels_of_one_take_are_both_kept(in_step, relabel, sync):
    relabel(split="test")
    sync("bo", "caption", "push")
    sync("ann")
    relabel("limps")
    sync("ann", "push", "pull")
    assert (labels(), len(Dataset("mine").takes()[0].descriptions)) == ({10: Labels("limps", "test")}, 1)


@pytest.mark.parametrize("prefer", ["local", "store"])
@pytest.mark.parametrize(
    ("anns", "bos", "cause"),
    [
        ({"caption": "hops"}, {"caption": "limps"}, "a.bvh (captions)"),
        ({"frames": 11}, {"frames": 12}, "a.bvh (two versions of the motion)"),
        ({"frames": 11}, {"split": "test"}, "a.bvh (split changed, but removed on the other side)"),
    ],
)
def test_a_true_conflict_stops_until_a_side_is_chosen(in_step, relabel, sync, refusal, anns, bos, cause, prefer):
    relabel(**bos)
    sides = {"store": labels()}
    sync("bo", "push")
    sync("ann")
    relabel(**anns)
    sides["local"] = labels()
    for action in ("push", "pull"):
        assert cause in refusal("dataset", action, "mine")
    assert labels() == sides["local"]
    sync("ann", f"pull --prefer {prefer}", "push")
    for home in ("ann", "bo"):
        sync(home, "pull", "push")
        assert labels() == sides[prefer]


def test_a_removed_take_stays_removed_until_it_is_added_again(in_step, relabel, sync, tmp_path):
    sync("bo", "remove --take a.bvh", "pull", "push")
    sync("ann", "push", "pull")
    assert (labels(), list(tmp_path.glob("store/datasets/mine/takes/*"))) == ({}, [])
    relabel()
    sync("ann", "push")
    sync("bo", "push", "pull")
    assert labels() == {10: Labels("walks")}


def test_a_take_that_is_added_again_with_its_first_caption_is_newer_than_any_copy(in_step, relabel, sync):
    relabel("limps")
    sync("bo", "push", "remove --take a.bvh")
    relabel("walks")
    sync("bo", "push")
    sync("ann", "pull")
    assert labels() == {10: Labels("walks")}


def test_two_homes_folders_of_one_name_keep_their_own_terms(command, sync):
    for frames, home in enumerate(["ann", "bo"], 10):
        write({f"{home}/in/a.bvh": frames, f"{home}/in/LICENSE": home})
        sync(home)
        command("dataset", "add", "mine", f"{home}/in")
        sync(home, "push")
    for home in ("ann", "bo", "ann"):
        sync(home, "pull", "push")
        assert (licences(), len(Dataset("mine").origins())) == ({10: {"ann"}, 11: {"bo"}}, 2)


def test_a_copy_of_another_homes_test_take_is_marked(in_step, command, sync):
    write({"other/b.bvh": 10, "other/split.json": {"test": ["b"]}})
    sync("cy")
    command("dataset", "add", "mine", "other")
    sync("cy", "push")
    sync("ann", "pull")
    assert [take.name for take in Dataset("mine") if take.duplicate_of] == ["a.bvh"]


def test_takes_stored_with_no_history_merge_or_stop(go_to, sync, refusal, tmp_path):
    for place in (tmp_path / "store", go_to("bo"), go_to("ann")):
        shutil.copytree(STORED, place / "datasets")
    assert sync("ann", "push", "pull") == ["mine: sent 0 files\n", "mine: fetched 0 files\n"]
    (take,) = dataset = Dataset("mine")
    dataset.put(take.model_copy(update={"split": "test"}))
    sync("ann", "push")
    sync("bo", "pull")
    assert Dataset("mine").takes()[0].split == "test"
    shutil.copytree(STORED, go_to("cy") / "datasets")
    (record,) = Dataset("mine").folder.glob("takes/*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"split": "val"}))
    assert "(split)" in refusal("dataset", "push", "mine")


def test_a_job_keeps_local_changes_and_does_not_bring_back_what_was_removed(client, command, relabel):
    def run_job(*arguments):
        command("jobs", "wait", command("jobs", *arguments).strip())
        command("dataset", "pull", "mine")

    relabel()
    command("dataset", "push", "mine")
    relabel("limps")
    run_job("caption", "mine")
    assert (labels(), len(Dataset("mine").takes()[0].descriptions)) == ({10: Labels("limps")}, 1)
    command("dataset", "remove", "mine")
    write({"other/run.bvh": 11})
    run_job("import", "mine", "other")
    assert list(labels()) == [11]
