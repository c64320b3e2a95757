"""A disk that is really full, and a store that really refuses."""

import io
import json
import os
import re
import subprocess
import sys

import built
import pytest
from servers import eventually

from omnimotion import OmniMotionError, assembly
from omnimotion.client import Client
from omnimotion.cluster import free_ports
from omnimotion_backend.stores import objects
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_engine import requests
from omnimotion_gateway.service import MotionServicer
from omnimotion_proto.v1.gateway_pb2 import SubmitJobRequest
from omnimotion_proto.v1.jobs_pb2 import Batch, Import


@pytest.fixture
def small_disk(program):
    """The start of a command that sees a disk of so many bytes at a folder."""

    def sandbox(folder, size):
        folder.mkdir(parents=True, exist_ok=True)
        return [program("bwrap"), "--die-with-parent", "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", folder]

    return sandbox


def on_disk(sandbox, *arguments):
    """Run a job in the caller. Gives its items, and the files that are then on the disk."""
    script = 'job=$("$0" -m omnimotion jobs "$@"); "$0" -m omnimotion jobs status $job --json; find $DISK -type f'
    command = [*sandbox, "sh", "-c", script, sys.executable, *arguments]
    status, *left = subprocess.check_output(command, env=os.environ | {"DISK": sandbox[-1]}, text=True).splitlines()
    return json.loads(status)["items"], left


def test_a_result_that_does_not_fit_fails_and_leaves_nothing(home, folder, small_disk):
    lines = ({"text": "walk", "seconds": seconds, "output": {"format": "bvh"}} for seconds in (1, 25, 300))
    (folder / "batch.jsonl").write_text("\n".join(map(json.dumps, lines)))
    items, left = on_disk(small_disk(home / "store/jobs", 500_000), "submit", "batch.jsonl")
    assert len(left) == sum(item["state"] == "done" for item in items) <= 1
    assert all(item["error"].endswith("No space left on device") for item in items[1:])


def test_an_import_that_does_not_fit_fails_and_leaves_only_whole_takes(home, capture_folder, small_disk):
    (item,), left = on_disk(small_disk(home / "datasets", 150_000), "import", "mine", capture_folder)
    assert (item["state"], item["error"].rpartition(": ")[2]) == ("failed", "No space left on device")
    assert not [name for name in left if name.endswith(".partial")]
    assert {name[:-5] for name in left if "takes/" in name and name.endswith(".json")} <= {name[:-4] for name in left}


@pytest.fixture
def small_store(tmp_path, small_disk, program, monkeypatch):
    address = f"127.0.0.1:{free_ports(['it'])['it']}"
    settings = {"MINIO_ROOT_USER": "user", "MINIO_ROOT_PASSWORD": "password", "MINIO_UPDATE": "off"}
    command = [program("minio"), "server", "--certs-dir", tmp_path, "--address", address, tmp_path / "disk"]
    monkeypatch.setenv("OMNIMOTION_STORAGE_URL", f"http://user:password@{address}/bucket")
    environment = os.environ | settings | {"MINIO_BROWSER": "off"}
    with subprocess.Popen([*small_disk(tmp_path / "disk", 2**24), *command], env=environment) as process:
        try:
            eventually(lambda: objects.put(objects.configured(), "first", b"1") is None)
            yield objects.configured()
        finally:
            process.kill()


@pytest.mark.parametrize("cause", ["XMinioStorageFull", "SignatureDoesNotMatch"])
def test_a_store_that_refuses_fails_jobs_with_its_reason(small_store, generator, folder, monkeypatch, cause):
    client, catalogue = Client(MotionServicer(lambda: generator._pipeline, Catalogue())), Catalogue()
    built.walk(frames=3000).save("walk.npz")
    batch = Batch(requests=[requests.parse({"text": "walk", "seconds": 40})])
    takes = Import(dataset="mine", files={"walk.npz": client.upload(folder / "walk.npz")})
    jobs = [
        client.service.SubmitJob(SubmitJobRequest(**fields)).job.id
        for fields in ({"batch": batch}, {"import_takes": takes})
    ]
    if cause == "XMinioStorageFull":
        with pytest.raises(OmniMotionError, match=cause):
            for number in range(400):
                small_store.write(f"filler/{number}", io.BytesIO(bytes(50_000)), 50_000)
    else:
        monkeypatch.setenv("OMNIMOTION_STORAGE_URL", os.environ["OMNIMOTION_STORAGE_URL"].replace("password", "wrong"))
        catalogue = Catalogue()
    worker = assembly.make_worker(catalogue, lambda: generator._pipeline)
    for job, kind in zip(jobs, ("generation", "import"), strict=True):
        worker.drain(kind)
        assert client.job(job).counts == {"failed": 1}
        # Which code a full MinIO gives depends on whether the object's first bytes still fit.
        assert re.search("StorageFull|disk is full" if "Full" in cause else cause, next(client.items(job)).error)
    assert (small_store.listed("jobs/") | small_store.listed("datasets/"), Dataset("mine").takes()) == ({}, [])
