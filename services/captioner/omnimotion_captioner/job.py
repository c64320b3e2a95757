"""Captioning as a job."""

import json

from omnimotion_backend.queue.dataset_work import changing
from omnimotion_backend.queue.worker import Attempt, PartialResultError
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_captioner import captioner
from omnimotion_proto.v1.jobs_pb2 import Captioning


def run(attempt: Attempt) -> tuple[bytes, None]:
    with changing(attempt, Captioning.FromString(attempt.lease.payload).dataset) as dataset:
        report = captioner.caption(Dataset.existing(dataset.name), lambda _: attempt.check())
    result = json.dumps(vars(report)).encode()
    if report.failed:
        headline = f"the model did not caption {len(report.failed):,} of the clips, which were measured instead"
        raise PartialResultError(f"{headline}: {'; '.join(report.failed)}", result)
    return result, None
