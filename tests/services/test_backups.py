"""Backups, and through one that is kept, every stored format."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import built
import numpy as np
import pytest
import sqlalchemy as sql

import omnimotion
from omnimotion.cli import run
from omnimotion_backend.stores import objects
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.datasets import Dataset

STORED = Path(__file__).parents[1] / "stored"


def contents(command, folder):
    """Every job with its items, and every result's bytes."""
    jobs = {
        listed["id"]: command("jobs", "status", listed["id"], "--json")
        for listed in json.loads(command("jobs", "list", "--json"))
    }
    for job in (job for job, status in jobs.items() if json.loads(status)["state"] == "done"):
        command("jobs", "fetch", job, "-o", folder / job)
    return jobs, {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


def test_a_backup_restores_into_empty_stores_with_everything_intact(client, command, refusal, folder, monkeypatch):
    monkeypatch.delenv("OMNIMOTION_SERVER")
    built.walk().save("walk.bvh")
    (folder / "batch.jsonl").write_text('{"text": "walk", "seconds": 1, "reference": "walk.bvh"}\n' * 12)
    for arguments in (["submit", "batch.jsonl"], ["import", "kept", "walk.bvh"]):
        command("jobs", "wait", command("jobs", *arguments).strip())
    before = contents(command, folder / "before"), command("model", "list")
    command("backup", "backup")
    assert "only into an empty database" in refusal("restore", "backup")
    assert "exists already" in refusal("backup", "backup")

    url = os.environ["OMNIMOTION_DATABASE_URL"]
    with sql.create_engine(
        url.replace("postgresql", "postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    ).connect() as connection:
        connection.exec_driver_sql("create database restored")
    monkeypatch.setenv("OMNIMOTION_DATABASE_URL", url.removesuffix("postgres") + "restored")
    monkeypatch.setenv("OMNIMOTION_STORAGE_URL", os.environ["OMNIMOTION_STORAGE_URL"] + "-restored")
    command("restore", "backup")
    assert (contents(command, folder / "after"), command("model", "list")) == before
    assert len(before[0][1]) >= 13
    command("dataset", "pull", "kept")
    assert [take.frames for take in Dataset("kept")] == [120]

    for name in ("DATABASE", "STORAGE", "BROKER"):
        monkeypatch.delenv(f"OMNIMOTION_{name}_URL")
    monkeypatch.setenv("OMNIMOTION_HOME", str(folder / "laptop"))
    command("restore", "backup")
    assert "kept" in command("dataset", "list")
    assert (contents(command, folder / "embedded"), command("model", "list")) == before


def caption_walk(command, folder, text):
    (folder / "day").mkdir(exist_ok=True)
    built.walk().save("day/walk.bvh")
    (folder / "day/captions.jsonl").write_text(json.dumps({"file": "walk.bvh", "text": text}))
    command("dataset", "add", "mine", "day")


def own_captions():
    return [caption.text for take in Dataset("mine") for caption in take.captions if not caption.fact]


def test_a_backup_has_the_changes_that_were_never_pushed(command, folder, monkeypatch):
    caption_walk(command, folder, "pushed")
    command("dataset", "push", "mine")
    caption_walk(command, folder, "changed since")
    assert "1 data sets" in command("backup", "backup")
    assert len(list((folder / "backup").rglob("*.npz"))) == 1
    monkeypatch.setenv("OMNIMOTION_HOME", str(folder / "other"))
    command("restore", "backup")
    assert own_captions() == ["changed since"]
    assert len(Dataset("mine").motion(*Dataset("mine")).root_position) == 120
    command("dataset", "remove", "mine")
    command("dataset", "pull", "mine")
    assert own_captions() == ["pushed"]


def test_a_restore_never_puts_older_captions_over_newer_ones(command, folder, capsys):
    caption_walk(command, folder, "older")
    command("dataset", "push", "mine")
    command("backup", "backup")
    command("restore", "backup")
    caption_walk(command, folder, "newer")
    command("dataset", "push", "mine")
    assert run(["restore", "backup"]) == 1
    assert "and stay so: mine" in capsys.readouterr().err
    assert own_captions() == ["newer"]
    assert "sent 0 files" in command("dataset", "push", "mine")


def test_a_database_is_not_backed_up_or_expired_with_another_systems_store(refusal, home, monkeypatch):
    Catalogue().add_asset("walk.bvh", [b"motion"])
    monkeypatch.setenv("OMNIMOTION_DATABASE_URL", f"sqlite:///{home / 'omnimotion.sqlite'}")
    monkeypatch.setenv("OMNIMOTION_HOME", str(home / "other"))
    assert "check OMNIMOTION_STORAGE_URL" in refusal("backup", "backup")
    assert "check OMNIMOTION_STORAGE_URL" in refusal("jobs", "expire", "--days", 0)


def test_a_kept_backup_of_version_2_opens_with_its_local_data_set(command):
    command("restore", STORED / "backup-2")
    assert own_captions() == ["changed since"]
    assert Dataset("mine").motion(*Dataset("mine")).frames == 30


def test_writers_that_come_at_once_to_a_new_bucket_all_succeed(client, monkeypatch):
    url, keys = os.environ["OMNIMOTION_STORAGE_URL"], [f"assets/{number}" for number in range(16)]
    for number in range(10):
        monkeypatch.setenv("OMNIMOTION_STORAGE_URL", f"{url}-new-{number}")
        store = objects.configured()
        with ThreadPoolExecutor(len(keys)) as pool:
            list(pool.map(partial(objects.put, store, content=b"motion"), keys))
        assert {*store.listed("assets/")} == {*keys}


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"x"), Path.unlink])
def test_a_damaged_backup_is_refused_before_anything_is_restored(folder, refusal, harm):
    harm(next(shutil.copytree(STORED / "backup-1", folder / "backup").glob("store/jobs/*/*")))
    assert "store/jobs/" in refusal("restore", "backup")
    assert Catalogue().models() == {}


def test_a_kept_backup_opens_with_its_jobs_motions_model_and_data_set(command, folder):
    """It holds version 1 of the database, of a data set and of a motion, and version 2 of a checkpoint."""
    command("restore", STORED / "backup-1")
    waiting, done = (listed["id"] for listed in json.loads(command("jobs", "list", "--json")))
    command("jobs", "wait", waiting)
    for job in (waiting, done):
        command("jobs", "fetch", job, "-o", job)
    then, now = (omnimotion.load(folder / job / "walk.npz") for job in (done, waiting))
    assert (then.frames, then.fps) == (15, 30)
    assert built.apart(then, now) < 0.02
    assert omnimotion.Generator("tiny", "cpu").generate("walk", seconds=1).frames == 30
    (take,) = dataset = Dataset("mine")
    assert (take.split, take.captions[0].text) == ("train", "a person waves")
    assert built.apart(dataset.motion(take), omnimotion.load(STORED / "motion-1.npz")) < 1e-3
    assert np.ptp(dataset.motion(take).joint_positions()[:, 21, 0]) > 0.1
