"""Data sets in the object store. A machine works on its own copy, and merges it with the store's, take by take."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Literal, TypeVar

from omnimotion_backend.stores import dataset_merge, duplicate_takes, objects
from omnimotion_backend.stores.dataset_merge import Contents
from omnimotion_backend.stores.datasets import MANIFEST, Dataset, Manifest, encoded, parsed
from omnimotion_backend.stores.objects import Objects
from omnimotion_backend.stores.take_history import Entry, Record, Tombstone
from omnimotion_motion import files
from omnimotion_motion.errors import AbandonedError, ConflictError, OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

Side = Literal["local", "store"]
_TRANSFERS = 8
_CONFLICTS_SHOWN = 10
_Result = TypeVar("_Result")


def _for_each(work: Callable[[str], _Result], names: Iterable[str]) -> list[_Result]:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        return list(pool.map(work, names))


class _LocalCopy:
    """The data set's folder. Files are named from it, as they are below its prefix in the store."""

    def __init__(self, dataset: Dataset) -> None:
        self.folder = dataset.folder
        paths = (
            path
            for pattern in (MANIFEST, "takes/[!.]*", "removed/[!.]*", "assets/[!.]*")
            for path in self.folder.glob(pattern)
        )
        self.names = {path.relative_to(self.folder).as_posix() for path in paths}

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        files.make_folder((self.folder / name).parent)
        files.write_bytes(self.folder / name, content)

    def delete(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


class _StoredCopy:
    def __init__(self, store: Objects, dataset: Dataset, local: _LocalCopy) -> None:
        self._store = store
        self._local = local
        self._prefix = f"datasets/{dataset.name}/"
        listed = store.listed(self._prefix)
        self._tags = {objects.checked_path(key.removeprefix(self._prefix), key): tag for key, tag in listed.items()}
        self.names = set(self._tags)

    def read(self, name: str) -> bytes:
        if name in self._local.names and objects.tag_of(self._local.folder / name) == self._tags[name]:
            return self._local.read(name)
        return objects.get(self._store, self._prefix + name)

    def write(self, name: str, content: bytes) -> None:
        objects.put(self._store, self._prefix + name, content)

    def delete(self, name: str) -> None:
        self._store.delete(self._prefix + name)

    def upload(self, name: str) -> None:
        objects.put(self._store, self._prefix + name, self._local.folder / name)

    def download(self, name: str) -> None:
        objects.save(self._store, self._prefix + name, self._local.folder / name)


_Copy = _LocalCopy | _StoredCopy


def _contents(copy: _Copy, where: str) -> Contents:
    def entry(name: str) -> Entry:
        kind: type[Entry] = Record if name.startswith("takes/") else Tombstone
        return parsed(kind, copy.read(name), f"{name} of {where}")

    contents = Contents()
    if MANIFEST in copy.names:
        contents.origins = parsed(Manifest, copy.read(MANIFEST), f"{MANIFEST} of {where}").checked(where).origins
    # Records come second: a take is there for as long as its record is.
    for folder in ("removed/", "takes/"):
        names = sorted(name for name in copy.names if name.startswith(folder) and name.endswith(".json"))
        contents.entries |= zip((PurePosixPath(name).stem for name in names), _for_each(entry, names), strict=True)
    return contents


def _apply(target: _Copy, before: Contents, after: Contents, transfer: Callable[[str], None]) -> int:
    """Change a copy in an order that leaves only whole takes wherever it is cut off, and count the files written."""

    def write_entry(key: str) -> None:
        entry = after.entries[key]
        if isinstance(entry, Record):
            target.write(f"takes/{key}.json", encoded(entry))
            outdated = [f"removed/{key}.json"]
        else:
            target.write(f"removed/{key}.json", encoded(entry))
            outdated = [f"takes/{key}.json", f"takes/{key}.npz"]
        for name in outdated:
            if name in target.names:
                target.delete(name)

    # Motions and assets are named by their content, so one that is there is current.
    records = after.records()
    missing = ({f"takes/{key}.npz" for key in records} | after.assets()) - target.names
    _for_each(transfer, (objects.checked_path(name, "a take's record") for name in sorted(missing)))
    needs_manifest = MANIFEST not in target.names and bool(records or after.origins)
    if new_manifest := needs_manifest or after.origins != before.origins:
        target.write(MANIFEST, encoded(Manifest(origins=before.origins | after.origins)))
    changed = [key for key, entry in after.entries.items() if entry != before.entries.get(key)]
    _for_each(write_entry, (key for key in changed if key not in records))
    _for_each(write_entry, (key for key in changed if key in records))
    if before.origins.keys() - after.origins.keys():
        target.write(MANIFEST, encoded(Manifest(origins=after.origins)))
    _for_each(target.delete, (before.assets() - after.assets()) & target.names)
    return len(missing) + new_manifest + len(changed)


def _merge_into(side: Side, store: Objects, dataset: Dataset, prefer: Side | None) -> int:
    with dataset.writing():
        local = _LocalCopy(dataset)
        stored = _StoredCopy(store, dataset, local)
        here = _contents(local, f'the data set "{dataset.name}"')
        there = _contents(stored, f'the store\'s data set "{dataset.name}"')
        before, incoming = (here, there) if side == "local" else (there, here)
        after, conflicts = dataset_merge.merge(before, incoming, target_wins=prefer == side)
        if conflicts and prefer is None:
            more = f" and {len(conflicts) - _CONFLICTS_SHOWN:,} more" if len(conflicts) > _CONFLICTS_SHOWN else ""
            raise ConflictError(
                f"this copy and the store's disagree on {', '.join(conflicts[:_CONFLICTS_SHOWN])}{more}, so nothing "
                f"was merged; choose with dataset pull {dataset.name} --prefer local, or --prefer store"
            )
        if side == "store":
            return _apply(stored, before, after, stored.upload)
        if written := _apply(local, before, after, stored.download):
            duplicate_takes.mark(dataset)
        return written


def pull(store: Objects, dataset: Dataset, prefer: Side | None = None) -> int:
    """Merge the store's changes into this copy, and count the files written. ``prefer`` settles conflicts."""
    return _merge_into("local", store, dataset, prefer)


def push(store: Objects, dataset: Dataset, prefer: Side | None = None) -> int:
    """Merge this copy's changes into the store, and count the files written. ``prefer`` settles conflicts."""
    return _merge_into("store", store, dataset, prefer)


def exists(store: Objects, dataset: Dataset) -> bool:
    """Whether a job would find it: in this machine's folder, or in a store that is shared."""
    if (dataset.folder / MANIFEST).exists():
        return True
    return bool(Settings().storage_url and store.names(f"datasets/{dataset.name}/{MANIFEST}"))


def remove(store: Objects, dataset: Dataset) -> None:
    """Delete the store's copy. Its takes leave tombstones, so that no other machine's copy brings them back."""
    with dataset.writing():
        stored = _StoredCopy(store, dataset, _LocalCopy(dataset))
        before = _contents(stored, f'the store\'s data set "{dataset.name}"')
        tombstones: dict[str, Entry] = {key: record.tombstone() for key, record in before.records().items()}
        _apply(stored, before, Contents(entries=before.entries | tombstones), stored.upload)
        _for_each(stored.delete, (name for name in stored.names if not name.startswith("removed/")))


@contextmanager
def undone_on_failure(store: Objects, dataset: Dataset) -> Iterator[None]:
    """Take back the takes that failed work added, here and in the store. Work that will be tried again keeps them."""
    before = _LocalCopy(dataset).names
    try:
        yield
    except (UnavailableError, AbandonedError, ConflictError):
        raise
    except Exception:
        with suppress(OmniMotionError), dataset.writing():
            _undo(store, dataset, before)
        raise


def _undo(store: Objects, dataset: Dataset, before: set[str]) -> None:
    local = _LocalCopy(dataset)
    if any(name.startswith("takes/") for name in before - local.names):
        return  # The new takes have replaced old ones, and are all that is left of them.

    def delete(names: Iterable[str]) -> None:
        for name in names:
            local.delete(name)
            with suppress(OmniMotionError):
                store.delete(f"datasets/{dataset.name}/{name}")

    added = local.names - before
    # A record sorts before its motion, and so goes first.
    delete(sorted(name for name in added if not name.startswith("assets/")))
    in_use = _contents(_LocalCopy(dataset), f'the data set "{dataset.name}"').assets()
    delete(name for name in added - in_use if name.startswith("assets/"))
