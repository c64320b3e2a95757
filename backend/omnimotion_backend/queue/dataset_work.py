"""What jobs that change a data set share."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from omnimotion_backend.queue.worker import Attempt
from omnimotion_backend.stores import shared_datasets
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion.settings import Settings


@contextmanager
def changing(attempt: Attempt, name: str) -> Iterator[Dataset]:
    """This machine's copy of a data set, up to date. What was changed is then stored."""
    dataset, shared, store = Dataset(name), Settings().storage_url, attempt.catalogue.objects
    if shared:
        shared_datasets.pull(store, dataset)
    with shared_datasets.undone_on_failure(store, dataset) if shared else nullcontext():
        yield dataset
        attempt.check()
        if shared:
            shared_datasets.push(store, dataset)
