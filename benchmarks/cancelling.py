"""Time from a cancel until its slot is free: python benchmarks/cancelling.py

A server with one stream is asked for a minute of video, which is cancelled at several stages, as a call and as a job.
"""

import os
import tempfile
import time
from contextlib import suppress

from timing import system, table

import omnimotion
from omnimotion.assembly import WORKER_SLOTS
from omnimotion_engine import requests
from omnimotion_motion.errors import OmniMotionError, OverLimitError
from omnimotion_proto.v1.gateway_pb2 import CancelJobRequest, SubmitJobRequest
from omnimotion_proto.v1.jobs_pb2 import Batch

VIDEO = requests.parse({"text": "walk", "seconds": 60, "output": {"format": "mp4"}})
SECONDS_BEFORE_CANCEL = (0.3, 1, 3, 8)


def seconds_until(condition):
    began = time.monotonic()
    while not condition():
        time.sleep(0.01)
    return time.monotonic() - began


def has_free_stream(client):
    """An empty request is refused as bad only once it has a stream."""
    try:
        list(client.service.Generate(requests.parse({})))
    except OmniMotionError as error:
        return not isinstance(error, OverLimitError)


def abandoned_call(client, seconds):
    with suppress(OmniMotionError):
        list(client.service.Generate(VIDEO, timeout=seconds))
    return seconds_until(lambda: has_free_stream(client))


def cancelled_job(client, seconds):
    """Until an item that was waiting for a slot has one."""

    def submit(count):
        return client.service.SubmitJob(SubmitJobRequest(batch=Batch(requests=[VIDEO] * count))).job.id

    full = submit(WORKER_SLOTS)
    seconds_until(lambda: client.job(full).counts.get("running") == WORKER_SLOTS)
    waiting = submit(1)
    time.sleep(seconds)
    client.service.CancelJob(CancelJobRequest(id=full))
    taken = seconds_until(lambda: client.job(waiting).counts.get("running"))
    client.service.CancelJob(CancelJobRequest(id=waiting))
    return taken


def main():
    os.environ["OMNIMOTION_MAX_STREAMS"] = "1"
    with tempfile.TemporaryDirectory() as folder, system(folder) as address, omnimotion.connect(address) as client:
        client.generate("walk", seconds=1)
        rows = [
            [f"{seconds:g} s", *(f"{work(client, seconds):.2f} s" for work in (abandoned_call, cancelled_job))]
            for seconds in SECONDS_BEFORE_CANCEL
        ]
    table(["Cancelled after", "A call", "A job"], rows)


if __name__ == "__main__":
    main()
