"""What jobs that change a data set share."""

from collections.abc import Iterator
from contextlib import contextmanager

from omnimotion_backend.queue.worker import Attempt
from omnimotion_backend.stores import shared_datasets
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion.settings import Settings


@contextmanager
def changing(attempt: Attempt, name: str) -> Iterator[Dataset]:
    """This machine's copy of a data set, merged with the store's before the work and after it."""
    dataset = Dataset(name)
    if not Settings().storage_url:
        yield dataset
        attempt.check()
        return
    store = attempt.catalogue.objects
    shared_datasets.pull(store, dataset)
    with shared_datasets.undone_on_failure(store, dataset):
        yield dataset
        attempt.check()
        shared_datasets.push(store, dataset)
