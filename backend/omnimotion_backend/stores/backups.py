"""Copy the database, the object store and this machine's data sets to a folder, and back.

A backup is laid out as the embedded stores are: a SQLite file, which migrates as any database does, and folders.
"""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql
from pydantic import BaseModel, ValidationError

from omnimotion_backend.stores import datasets, location, objects, shared_datasets
from omnimotion_backend.stores.database import TABLES, Database, assets, jobs, models
from omnimotion_backend.stores.objects import Objects
from omnimotion_engine import checkpoints
from omnimotion_motion import files, local_cluster
from omnimotion_motion.errors import ConflictError, OmniMotionError, first_problem
from omnimotion_motion.settings import Settings

FORMAT_VERSION = 2
_RECORD = "backup.json"
_DATABASE = "omnimotion.sqlite"
_STORE = "store"
_DATASETS = "datasets/"
_PREFIXES = ("assets/", "jobs/", "models/", _DATASETS)
_TRANSFERS = 8
_ROWS_AT_A_TIME = 1000
_MAX_RECORD_BYTES = 2**32


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    jobs: int = 0
    database: str = ""
    """The SQLite file's tag."""
    objects: dict[str, str] = {}
    """Each key, with its content's tag."""
    local: dict[str, str] = {}
    """Likewise each file of the data sets in the home, which may hold changes that were never pushed."""

    def local_file(self, key: str) -> str:
        """Where it is in the backup. One that is the same as the store's is kept only once."""
        return f"{_STORE}/{key}" if self.objects.get(key) == self.local[key] else key

    def dataset_names(self) -> list[str]:
        keys = self.objects.keys() | self.local.keys()
        return [name for name in _by_dataset(keys) if f"{_DATASETS}{name}/dataset.json" in keys]


def _by_dataset(keys: Iterable[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for key in sorted(keys):
        if key.startswith(_DATASETS):
            grouped[key.split("/")[1]].append(key)
    return grouped


def _for_each(work: Callable[[str], object], keys: Iterable[str]) -> None:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(work, keys))


def _tags(root: Path, keys: Collection[str]) -> dict[str, str]:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        return dict(zip(keys, pool.map(objects.tag_of, (root / key for key in keys)), strict=True))


def _copy_rows(source: sql.Connection, target: sql.Connection) -> None:
    for table in TABLES.sorted_tables:
        selected = source.execute(table.select().execution_options(yield_per=_ROWS_AT_A_TIME))
        for rows in selected.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])


def _copy_database(file: Path) -> tuple[int, set[str]]:
    """Return the number of jobs, and the keys of the objects that its rows name."""
    with closing(Database()) as database, closing(Database(file)) as copy, copy.transaction() as target:
        if database.exists():
            with database.transaction(snapshot=True) as source:
                _copy_rows(source, target)
        elif Settings().database_url or not datasets.names():
            raise OmniMotionError(f"there is nothing to back up: OmniMotion has no database at {database.place}")
        published = target.scalars(sql.select(models.c.checkpoint))
        needed = {f"models/{checkpoint}/{checkpoints.RECORD}" for checkpoint in published}
        needed.update(target.scalars(sql.select(assets.c.key)))
        return len(target.execute(jobs.select()).all()), needed


def _is_take_record(key: str) -> bool:
    return "/takes/" in key and key.endswith(".json")


def _copy_objects(source: Objects, list_keys: Callable[[], Iterable[str]], folder: Path) -> dict[str, str]:
    """A take's record is written after its motion and audio, so those are listed again once the records are copied."""
    records = [key for key in list_keys() if _is_take_record(key)]

    def copy(key: str) -> None:
        objects.save(source, key, folder / objects.checked_path(key, "the store"))

    _for_each(copy, records)
    others = [key for key in list_keys() if not _is_take_record(key)]
    _for_each(copy, others)
    return _tags(folder, sorted(records + others))


def back_up(folder: Path) -> Record:
    """Whole or not at all, while the services run. An object is stored before its row, so the rows are read first."""
    if folder.exists():
        raise OmniMotionError(f"cannot back up to {folder}: it exists already")
    files.check_writable(folder)
    location.check_no_stopped_cluster()
    store = objects.configured()
    home = objects.Folder(Settings().home)
    with tempfile.TemporaryDirectory(".partial", ".", folder.parent) as scratch:
        made = Path(scratch, "backup")
        job_count, needed = _copy_database(made / _DATABASE)

        def stored_keys() -> list[str]:
            listed = {key for prefix in _PREFIXES for key in store.names(prefix)}
            if lost := needed - listed:
                raise OmniMotionError(
                    f"the store holds no {min(lost)}; check OMNIMOTION_STORAGE_URL, "
                    "or if jobs are being expired, try again afterwards"
                )
            # What a job has stored but not committed will be made again.
            return [key for key in listed if key in needed or not key.startswith("jobs/")]

        record = Record(
            jobs=job_count,
            database=objects.tag_of(made / _DATABASE),
            objects=_copy_objects(store, stored_keys, made / _STORE),
            local=_copy_objects(home, lambda: home.names(_DATASETS), made),
        )
        for key in record.local:
            if record.local_file(key) != key:
                (made / key).unlink()
        files.write_bytes(made / _RECORD, record.model_dump_json(indent=1).encode())
        made.rename(folder)
    return record


def _checked(folder: Path) -> Record:
    try:
        record = Record.model_validate_json(files.read_bytes(folder / _RECORD, _MAX_RECORD_BYTES))
    except ValidationError as error:
        raise OmniMotionError(f"{folder / _RECORD} is damaged: {first_problem(error)}") from error
    if record.format_version > FORMAT_VERSION:
        raise OmniMotionError(f"the backup in {folder} was written by a newer OmniMotion; upgrade to open it")
    wanted = {f"{_STORE}/{objects.checked_path(key, _RECORD)}": tag for key, tag in record.objects.items()}
    wanted |= {record.local_file(objects.checked_path(key, _RECORD)): tag for key, tag in record.local.items()}
    wanted[_DATABASE] = record.database
    for name, tag in _tags(folder, wanted).items():
        if tag != wanted[name]:
            raise OmniMotionError(f"the backup in {folder} is damaged: {name} does not match its checksum")
    return record


def _differing(target: Objects, backed_up: dict[str, str]) -> set[str]:
    """The data sets that the target has in another state than the backup's, which may be a later one."""
    present = target.listed(_DATASETS)
    changed = _by_dataset(key for key, tag in present.items() if backed_up.get(key) != tag)
    return changed.keys() & _by_dataset(backed_up).keys()


def _put_all(target: Objects, keys: Iterable[str], file_of: Callable[[str], Path], except_datasets: set[str]) -> None:
    left_out = tuple(f"{_DATASETS}{name}/" for name in except_datasets)
    keys = [key for key in keys if not key.startswith(left_out)]
    for records in (False, True):
        chosen = (key for key in keys if _is_take_record(key) == records)
        _for_each(lambda key: objects.put(target, key, file_of(key)), chosen)


def _restore_files(folder: Path, record: Record) -> set[str]:
    settings = Settings()
    store = objects.configured()
    home = objects.Folder(settings.home)
    kept_in_store = _differing(store, record.objects)
    kept_at_home = _differing(home, record.objects | record.local)
    _put_all(store, record.objects, lambda key: folder / _STORE / key, kept_in_store)
    _put_all(home, record.local, lambda key: folder / record.local_file(key), kept_at_home)
    # Where the store is this machine's own, `dataset list` and `train` are expected to see what it holds.
    if not settings.storage_url or local_cluster.running(settings.home):
        for name in _by_dataset(record.objects).keys() - _by_dataset(record.local).keys() - kept_at_home:
            shared_datasets.pull(store, datasets.Dataset(name))
    return kept_in_store | kept_at_home


def restore(folder: Path) -> tuple[Record, list[str]]:
    """Into an empty database. The rows go last and together, so a restore that was cut off can be run again.

    Returns:
        What the backup holds, and the data sets that were left as they are because they differ from its own.
    """
    record = _checked(folder)
    location.check_no_stopped_cluster()
    with closing(Database()) as database, tempfile.TemporaryDirectory() as scratch:
        with database.transaction() as connection:
            for table in TABLES.sorted_tables:
                if connection.execute(table.select().limit(1)).first():
                    raise ConflictError(
                        f"a backup is restored only into an empty database, and this one has {table.name}"
                    )
        # Opening it may migrate it, and the backup is to stay as it is.
        copy = Database(Path(shutil.copyfile(folder / _DATABASE, Path(scratch, _DATABASE))))
        with closing(copy), copy.transaction() as source:
            kept = _restore_files(folder, record)
            with database.transaction() as target:
                _copy_rows(source, target)
    return record, sorted(kept)
