"""Captioning as a job."""

import json

from omnimotion_backend.queue.dataset_work import changing
from omnimotion_backend.queue.worker import Attempt
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_captioner import captioner
from omnimotion_proto.v1.jobs_pb2 import Captioning


def run(attempt: Attempt) -> tuple[bytes, None]:
    with changing(attempt, Captioning.FromString(attempt.lease.payload).dataset) as dataset:
        report = captioner.caption(Dataset.existing(dataset.name), lambda _: attempt.check())
    return json.dumps(vars(report)).encode(), None
