"""Jobs on real Redis, MinIO and PostgreSQL, with real workers."""

import json
import time
from pathlib import Path

import built
import pytest
from servers import eventually

import omnimotion
from omnimotion_backend.stores import objects
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.datasets import Dataset


@pytest.fixture
def submit(client, command, folder):
    def call(lines, *flags):
        (folder / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return command("jobs", "submit", "batch.jsonl", *flags).strip()

    return call


def test_a_batch_of_200_survives_the_death_of_every_part(system, client, submit, command, folder):
    job = submit({"text": "walk", "seconds": 20, "seed": seed, "output": {"format": "npz"}} for seed in range(200))

    def done():
        return client.job(job).counts["done"]

    for part in ("worker-generation", "denoiser", "gateway", "redis", "minio", "postgres"):
        before = eventually(done)
        assert before < 200, f"the batch ended before {part} was killed"
        system.kill(part)
        began, before = time.monotonic(), eventually(done)
        eventually(lambda before=before: done() > before)
        print(f"{part}: results again {time.monotonic() - began:.1f} s after it was started")
    command("jobs", "wait", job)
    command("jobs", "fetch", job, "-o", "out")
    assert [omnimotion.load(path).frames for path in (folder / "out").iterdir()] == [600] * 200
    assert len({item.asset for item in client.items(job)}) == 200


def test_a_long_item_outlives_its_lease_and_the_visibility_timeout_and_resumes_from_its_last_clip(
    system, client, submit, command, generator
):
    job = submit([{"text": "walk", "seconds": 900, "seed": 2, "output": {"format": "npz"}}])

    def clips_made():
        return len(
            [
                call
                for call in system.log("denoiser", "call")
                if call["request_id"] == f"{job}-0" and call["method"] == "Sample"
            ]
        )

    eventually(clips_made)
    time.sleep(6)
    assert next(client.items(job)).attempts == 1
    system.kill("worker-generation")
    command("jobs", "wait", job)
    assert 180 <= clips_made() <= 182
    command("jobs", "fetch", job, "-o", "out")
    assert (
        built.apart(omnimotion.load("out/1.npz")[:2000], generator.generate("walk", seconds=70, seed=2)[:2000]) < 1e-3
    )
    eventually(lambda: len(Catalogue().objects.listed(f"jobs/{job}/")) == 1)


def test_an_item_that_keeps_killing_its_worker_fails_and_the_next_runs(system, client, submit):
    job = submit([{"text": "walk", "seconds": 3600}])
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: next(client.items(job)).attempts == attempt)
        system.kill("worker-generation")
    assert "its worker died 3 times" in eventually(lambda: next(client.items(job)).error)
    assert list(client.watch(submit([{"text": "wave", "seconds": 1}])))[-1].counts == {"done": 1}


def test_workers_hold_no_model(system):
    for kind in ("generation", "import"):
        assert "libtorch" not in Path(f"/proc/{system.pid(f'worker-{kind}')}/maps").read_text()


def test_a_key_runs_a_job_once_and_a_job_can_be_cancelled(submit, command, refusal, folder):
    lines = [{"text": "walk", "seconds": 3000}] * 6
    job = submit(lines, "--key", "night-1")
    assert submit(lines, "--key", "night-1") == job
    (folder / "other.jsonl").write_text('{"text": "run"}')
    assert "asks for something else" in refusal("jobs", "submit", "other.jsonl", "--key", "night-1")
    assert "6 cancelled" in command("jobs", "cancel", job)
    assert json.loads(command("jobs", "list", "--json"))[0]["id"] == job


def test_imports_and_captioning_end_up_in_the_store(client, command, capture_folder, folder):
    store = Catalogue().objects
    built.kick().save("kick.bvh")
    objects.put(store, "incoming/day 1/kick.bvh", folder / "kick.bvh")
    command("jobs", "import", "studio", capture_folder)
    second = command("jobs", "import", "studio", "--prefix", "incoming/").strip()
    command("jobs", "wait", command("jobs", "caption", "studio").strip())
    command("jobs", "fetch", second, "-o", ".")
    assert json.loads((folder / "studio.json").read_text())["added"] == 1
    command("dataset", "pull", "studio")
    takes = (dataset := Dataset("studio")).takes()
    assert (len(takes), all(take.descriptions for take in takes)) == (49, True)
    assert dataset.motion(takes[0]).frames == takes[0].frames
    assert "sent 0 files" in command("dataset", "push", "studio")


def test_a_published_model_is_used_by_name_and_never_changes_and_a_job_keeps_its_checkpoint(
    client, submit, command, refusal, folder, monkeypatch
):
    old = Path(__file__).parents[1] / "stored/checkpoint-1"
    command("model", "publish", old, "old")
    assert "never changes" in refusal("model", "publish", "starter", "old")
    assert [model["name"] for model in json.loads(command("model", "list", "--json"))] == ["starter", "old"]
    monkeypatch.delenv("OMNIMOTION_SERVER")
    job = submit(
        [{"text": "walk", "seconds": 1, "seed": 0, "output": {"format": "npz", "raw": True}}], "--model", "old"
    )
    command("jobs", "wait", job)
    command("jobs", "fetch", job, "-o", "out")
    assert built.apart(omnimotion.load("out/1.npz"), omnimotion.load(old / "walk.npz")) < 0.02
    command("jobs", "expire", "--days", 0)
    assert "there is no job" in refusal("jobs", "status", job)
    assert not Catalogue().objects.listed(f"jobs/{job}/") | Catalogue().objects.listed("assets/")
