"""Work that nobody wants any more stops, counted in the frames that are drawn after."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from omnimotion import assembly
from omnimotion.client import Client
from omnimotion_backend.rpc import calls
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_characters.rendering.scene import Scene
from omnimotion_engine import requests
from omnimotion_gateway.service import MotionServicer
from omnimotion_motion.errors import AbandonedError, UnavailableError
from omnimotion_proto.v1.gateway_pb2 import CancelJobRequest, SubmitJobRequest
from omnimotion_proto.v1.jobs_pb2 import Batch

VIDEO = {"text": "walk", "seconds": 5, "seed": 0, "output": {"format": "mp4"}}
MOST_DRAWN = 6
"""Of its 150 frames. Those that were begun ahead are finished."""


@pytest.fixture
def service(generator, monkeypatch):
    monkeypatch.setenv("OMNIMOTION_MAX_STREAMS", "1")
    return MotionServicer(lambda: generator._pipeline, Catalogue())


@pytest.fixture
def on_second_frame(monkeypatch):
    """Do something as a video's second frame is drawn. Gives the list of the frames that were drawn."""

    def arrange(action):
        drawn, draw = [], Scene.draw

        def watched(scene, frame, *size):
            drawn.append(frame)
            if frame == 1:
                action()
            return draw(scene, frame, *size)

        monkeypatch.setattr(Scene, "draw", watched)
        return drawn

    return arrange


def submitted(service, request, key=""):
    return service.SubmitJob(SubmitJobRequest(key=key, batch=Batch(requests=[requests.parse(request)]))).job.id


def test_a_video_stops_when_its_caller_goes_and_frees_its_slot(service, on_second_frame, monkeypatch):
    gone = threading.Event()
    monkeypatch.setattr(calls.Call, "wanted", property(lambda _: not gone.is_set()))
    drawn = on_second_frame(gone.set)
    with pytest.raises(AbandonedError):
        list(service.Generate(requests.parse(VIDEO)))
    assert 2 <= len(drawn) <= MOST_DRAWN
    gone.clear()
    assert list(service.Generate(requests.parse({"text": "walk", "seconds": 1})))[-1].summary.seconds == 1


def test_a_cancelled_video_stops_long_before_its_lease_is_renewed(service, generator, on_second_frame, monkeypatch):
    monkeypatch.setenv("OMNIMOTION_LEASE_SECONDS", "3600")
    worker = assembly.make_worker(Catalogue(), lambda: generator._pipeline)
    attempts, run = [], worker.runners["generation"]
    worker.runners["generation"] = lambda attempt: attempts.append(attempt) or run(attempt)
    job = submitted(service, VIDEO)

    def cancel():
        service.CancelJob(CancelJobRequest(id=job))
        attempts[0].revoked.wait(30)

    drawn = on_second_frame(cancel)
    worker.drain("generation")
    assert 2 <= len(drawn) <= MOST_DRAWN
    assert Catalogue().objects.names("jobs/") == []


def test_a_stopped_worker_gives_a_video_back(service, generator, on_second_frame):
    worker = assembly.make_worker(Catalogue(), lambda: generator._pipeline)
    job = submitted(service, VIDEO)
    drawn = on_second_frame(worker.stopping.set)
    with pytest.raises(UnavailableError):
        worker.run_one("generation")
    assert 2 <= len(drawn) <= MOST_DRAWN
    assert Client(service).job(job).counts == {"queued": 1}


def test_a_cancelled_job_gives_its_key_to_the_next(service):
    first = submitted(service, VIDEO, "night")
    service.CancelJob(CancelJobRequest(id=first))
    with ThreadPoolExecutor(4) as pool:
        (second,) = set(pool.map(lambda _: submitted(service, VIDEO, "night"), range(4)))
    assert [Client(service).job(job).counts for job in (first, second)] == [{"cancelled": 1}, {"queued": 1}]
    service.CancelJob(CancelJobRequest(id=second))
    assert submitted(service, VIDEO | {"text": "run"}, "night") not in (first, second)
