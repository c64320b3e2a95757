"""The chart's own commands and settings, run from the built wheel. The tests follow one deployment, in order."""

import json
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import built
import pytest
import sounds
from infra.chart import RELEASE, of_kind, pod_of, rendered
from infra.node import ADDRESSES, Image, Node
from servers import eventually

import omnimotion
from omnimotion_backend.stores.database import Database
from omnimotion_proto.v1.gateway_pb2 import DescribeModelRequest

VALUES = {"tls": {"addresses": ADDRESSES}, "autoscaling": {"keda": True}}
TINY = """
[network]
layers = 1
width = 32
heads = 2
feed_forward = 64
parts = { body = 24, hands = 4, jaw = 1 }
[data]
frames_per_batch = 480
lengths = { 60 = 1 }
wordings_per_example = 1
[run]
validation_batches = 1
preview_texts = []
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory, program):
    for name in ("helm", "bwrap", "redis-server", "minio"):
        program(name)
    made = Node(tmp_path_factory.mktemp("node"), Image(tmp_path_factory.mktemp("image")))
    try:
        made.apply(rendered(VALUES))
        yield made
    finally:
        for pod in made.pods:
            pod.kill()
        shutil.rmtree(made.image.folder)


@pytest.fixture
def client(node, monkeypatch, tmp_path):
    """Commands reach the gateway too."""
    (tmp_path / "ca.crt").write_text(node.secrets[f"{RELEASE}-tls"]["ca.crt"])
    monkeypatch.setenv("OMNIMOTION_TLS_CA", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("OMNIMOTION_TOKEN", node.secrets[RELEASE]["token"])
    monkeypatch.setenv("OMNIMOTION_SERVER", address := f"{node.part('gateway').address}:50051")
    with omnimotion.connect(address) as connected:
        yield connected


def submitted(command, count, seconds):
    line = {"text": "walk", "seconds": seconds, "output": {"format": "npz"}}
    Path("batch.jsonl").write_text("\n".join([json.dumps(line)] * count))
    return command("jobs", "submit", "batch.jsonl").strip()


def test_it_completes_a_stream_a_batch_an_import_and_a_captioning(node, client, command, folder, capture_folder):
    sounds.write(folder / "song.wav", sounds.drums(110, 8))
    assert sum(piece.frames for piece in client.stream("dance", music="song.wav", reference=built.walk())) == 240
    jobs = [submitted(command, 5, 2), command("jobs", "import", "studio", capture_folder).strip()]
    for job in [*jobs, command("jobs", "caption", "studio").strip()]:
        command("jobs", "wait", job)
    command("jobs", "fetch", jobs[0], "-o", "out")
    assert [omnimotion.load(path).frames for path in (folder / "out").iterdir()] == [60] * 5
    assert json.loads(node.part("worker-captioning").log.read_text().splitlines()[-1])["message"] == "done"
    asked = ["curl", "-s", "--noproxy", "*", f"{node.part('worker-generation').address}:9090"]
    assert 'omnimotion_items_total{kind="generation",outcome="done"} 5' in subprocess.check_output(asked, text=True)


def test_librosa_finds_its_cache(node):
    node.part("audio-encoder").run("sh", "-ec", "NUMBA_DEBUG_CACHE=1 python /opt/omnimotion/warm.py")
    told = node.part("audio-encoder").log.read_text()
    assert "data loaded from" in told
    assert "data saved to" not in told


def test_kedas_query_counts_the_waiting_work(node, client, command, monkeypatch):
    url = node.secrets[RELEASE]["postgresql-url"].partition("@")[0]
    monkeypatch.setenv("OMNIMOTION_DATABASE_URL", f"{url}@{node.part('postgresql').address}/postgres")
    scalers, job = of_kind(rendered(VALUES), "ScaledObject").values(), submitted(command, 9, 3000)
    with Database().transaction() as connection:
        counts = [
            connection.exec_driver_sql(scaler["spec"]["triggers"][0]["metadata"]["query"]).scalar()
            for scaler in scalers
        ]
    command("jobs", "cancel", job)
    assert sorted(counts) == [0, 0, 9]


@contextmanager
def under_load(client):
    """Any request that fails raises at the end."""
    done = threading.Event()

    def ask():
        while not done.wait(0.1):
            assert client.generate("walk", seconds=6).frames == 180

    with ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(ask) for _ in range(3)]
        try:
            yield
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [None] * 3


def test_a_new_denoiser_gets_work_and_losing_one_fails_no_request(node, client):
    first = node.part("denoiser")
    with under_load(client):
        added = node.start(first.manifest, count=2)
        eventually(lambda: all(pod.calls("Sample") for pod in added), 60)
        assert first.stop() == 0
        added[0].signal(signal.SIGKILL)
        added[0].kill()
        node.publish()
        served = len(added[1].calls("Sample"))
        eventually(lambda: len(added[1].calls("Sample")) > served + 20)


def test_two_nodes_train_and_publish_a_model(node):
    run = {"name": "hero", "datasets": ["studio:2"], "nodes": 2, "existingClaim": "runs"}
    run |= {"arguments": ["--config=/runs/tiny.toml", "--steps=4"], "resources": {"requests": {"cpu": 1}}}
    (node.folder / "runs").mkdir()
    (node.folder / "runs/tiny.toml").write_text(TINY)
    job = next(
        manifest for name, manifest in of_kind(rendered(VALUES | {"training": run}), "Job").items() if "train" in name
    )
    for pod in node.start(pod_of(job), count=job["spec"]["completions"]):
        assert "hero: published as" in pod.log.read_text()


def test_a_new_checkpoint_rolls_out_under_a_stream_and_a_batch(node, client, command, monkeypatch):
    old = client.service.DescribeModel(DescribeModelRequest()).checkpoint
    node.part("worker-generation").signal(signal.SIGSTOP)
    job = submitted(command, 60, 10)
    with ThreadPoolExecutor(4) as pool, client.steer("walk") as live:
        leaving = node.apply(rendered(VALUES | {"model": "hero", "previous": {"model": "starter"}}))
        assert {pod.name for pod in leaving} >= {f"{RELEASE}-gateway-0", f"{RELEASE}-worker-generation-0"}
        for pod in leaving:
            pod.signal(signal.SIGCONT)
        stopped = [pool.submit(pod.stop) for pod in leaving]
        eventually(lambda: any('"stopping"' in pod.log.read_text() for pod in leaving))
        live.change("wave")
        assert live.advance(9).frames == 277
    assert [stopping.result() for stopping in stopped] == [0] * 4
    for pod in node.apply(rendered(VALUES | {"model": "hero"})):
        pod.kill()
    monkeypatch.setenv("OMNIMOTION_SERVER", address := f"{node.part('gateway').address}:50051")
    with omnimotion.connect(address) as new:
        assert new.service.DescribeModel(DescribeModelRequest()).checkpoint != old
        for job_id in (job, submitted(command, 2, 1)):
            command("jobs", "wait", job_id)
        assert (new.job(job).checkpoint, new.job(job).counts) == (old, {"done": 60})
    assert not [pod.name for pod in node.pods if "FAILED_PRECONDITION" in pod.log.read_text()]
