"""Data sets in the object store. A machine works on its own copy, and sends back what changed."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from omnimotion_backend.stores import objects
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.objects import Objects
from omnimotion_motion.errors import AbandonedError, OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

_TRANSFERS = 8


def _own(dataset: Dataset) -> dict[str, Path]:
    paths = [dataset.folder / "dataset.json", *dataset.folder.glob("takes/[!.]*"), *dataset.folder.glob("assets/[!.]*")]
    return {path.relative_to(dataset.folder).as_posix(): path for path in paths if path.is_file()}


def _stored(store: Objects, dataset: Dataset) -> dict[str, str]:
    prefix = f"datasets/{dataset.name}/"
    return {objects.checked_path(key.removeprefix(prefix), key): tag for key, tag in store.listed(prefix).items()}


def _rounds(names: list[str]) -> list[list[str]]:
    """A take exists once its record does, so records go last."""
    records = [name for name in names if name.startswith("takes/") and name.endswith(".json")]
    return [sorted({*names} - {*records}), records]


@contextmanager
def undone_on_failure(store: Objects, dataset: Dataset) -> Iterator[None]:
    """Take back the files that failed work added, here and in the store. Work that will be tried again keeps them."""
    before = {*_own(dataset)}
    try:
        yield
    except (UnavailableError, AbandonedError):
        raise
    except Exception:
        with suppress(OmniMotionError), dataset.writing():
            for name in reversed([*chain(*_rounds([*_own(dataset).keys() - before]))]):
                (dataset.folder / name).unlink()
                with suppress(OmniMotionError):
                    store.delete(f"datasets/{dataset.name}/{name}")
        raise


def exists(store: Objects, dataset: Dataset) -> bool:
    """With no store of its own, a data set is only in its folder."""
    shared = Settings().storage_url
    return bool(store.listed(f"datasets/{dataset.name}/dataset.json") if shared else _own(dataset))


def pull(store: Objects, dataset: Dataset) -> int:
    """Fetch the files that differ here, and count them. Takes that only this copy has stay."""
    own, stored = _own(dataset), _stored(store, dataset)
    names = [name for name, tag in stored.items() if name not in own or objects.tag_of(own[name]) != tag]
    with dataset.writing(), ThreadPoolExecutor(_TRANSFERS) as pool:
        for batch in _rounds(names):
            list(
                pool.map(
                    lambda name: objects.save(store, f"datasets/{dataset.name}/{name}", dataset.folder / name), batch
                )
            )
    return len(names)


def push(store: Objects, dataset: Dataset) -> int:
    """Send the files that differ there, and count them."""
    own, stored = _own(dataset), _stored(store, dataset)
    names = [name for name, path in own.items() if stored.get(name) != objects.tag_of(path)]
    with dataset.writing(), ThreadPoolExecutor(_TRANSFERS) as pool:
        for batch in _rounds(names):
            list(pool.map(lambda name: objects.put(store, f"datasets/{dataset.name}/{name}", own[name]), batch))
    return len(names)
