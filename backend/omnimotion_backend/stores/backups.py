"""Copy the database and the object store to a folder, and back.

A backup is laid out as the embedded stores are: a SQLite file, which migrates as any database does, and a folder.
"""

import shutil
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql
from pydantic import BaseModel, ValidationError

from omnimotion_backend.stores import location, objects
from omnimotion_backend.stores.database import TABLES, Database, assets, jobs
from omnimotion_motion import files
from omnimotion_motion.errors import ConflictError, OmniMotionError, first_problem

FORMAT_VERSION = 1
_RECORD, _DATABASE, _STORE = "backup.json", "omnimotion.sqlite", "store"
_PREFIXES = ("assets/", "jobs/", "models/", "datasets/")
_TRANSFERS = 8
_ROWS_AT_A_TIME = 1000


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    jobs: int = 0
    database: str = ""
    objects: dict[str, str] = {}
    """Each key, with its content's tag. ``database`` is the SQLite file's."""


def _copy_rows(source: sql.Connection, target: sql.Connection) -> None:
    for table in TABLES.sorted_tables:
        for rows in source.execute(table.select().execution_options(yield_per=_ROWS_AT_A_TIME)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])


def _tags(root: Path, keys: Collection[str]) -> dict[str, str]:
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        return dict(zip(keys, pool.map(objects.tag_of, (root / key for key in keys)), strict=True))


def back_up(folder: Path) -> Record:
    """Whole or not at all, while the services run. An object is stored before its row, so the rows are read first."""
    if folder.exists():
        raise OmniMotionError(f"cannot back up to {folder}: it exists already")
    files.check_writable(folder)
    location.check_no_stopped_cluster()
    with closing(Database()) as database:
        if not database.exists():
            raise OmniMotionError(f"there is nothing to back up: OmniMotion has no database at {database.place}")
    store = objects.configured()
    with tempfile.TemporaryDirectory(".partial", ".", folder.parent) as scratch:
        (made := Path(scratch, "backup")).mkdir()
        with closing(Database(made / _DATABASE)) as copy, copy.transaction() as target:
            with closing(Database()) as database, database.transaction(snapshot=True) as source:
                _copy_rows(source, target)
            needed, count = set(target.scalars(sql.select(assets.c.key))), len(target.execute(jobs.select()).all())
        listed = (key for prefix in _PREFIXES for key in store.listed(prefix))
        # What a job has stored but not committed will be made again.
        keys = [objects.checked_path(key, "the store") for key in listed if key in needed or key[:5] != "jobs/"]
        if lost := needed - {*keys}:
            raise OmniMotionError(f"the store holds no {min(lost)}; if jobs are being expired, try again afterwards")
        with ThreadPoolExecutor(_TRANSFERS) as pool:
            list(pool.map(lambda key: objects.save(store, key, made / _STORE / key), keys))
        record = Record(jobs=count, database=objects.tag_of(made / _DATABASE), objects=_tags(made / _STORE, keys))
        files.write_bytes(made / _RECORD, record.model_dump_json(indent=1).encode())
        made.rename(folder)
    return record


def _checked(folder: Path) -> Record:
    try:
        record = Record.model_validate_json(files.read_bytes(folder / _RECORD, 2**32))
    except ValidationError as error:
        raise OmniMotionError(f"{folder / _RECORD} is damaged: {first_problem(error)}") from error
    if record.format_version > FORMAT_VERSION:
        raise OmniMotionError(f"the backup in {folder} was written by a newer OmniMotion; upgrade to open it")
    wanted = {f"{_STORE}/{objects.checked_path(key, _RECORD)}": tag for key, tag in record.objects.items()}
    for name, tag in _tags(folder, wanted := wanted | {_DATABASE: record.database}).items():
        if tag != wanted[name]:
            raise OmniMotionError(f"the backup in {folder} is damaged: {name} does not match its checksum")
    return record


def restore(folder: Path) -> Record:
    """Into an empty database. The rows go last and together, so a restore that was cut off can be run again."""
    record, store = _checked(folder), objects.configured()
    with closing(Database()) as database, tempfile.TemporaryDirectory() as scratch:
        with database.transaction() as connection:
            if used := [
                table.name for table in TABLES.sorted_tables if connection.execute(table.select().limit(1)).first()
            ]:
                raise ConflictError(f"a backup is restored only into an empty database, and this one has {used[0]}")
        # Opening it may migrate it, and the backup is to stay as it is.
        copy = Database(Path(shutil.copyfile(folder / _DATABASE, Path(scratch, _DATABASE))))
        with closing(copy), copy.transaction() as source:
            with ThreadPoolExecutor(_TRANSFERS) as pool:
                list(pool.map(lambda key: objects.put(store, key, folder / _STORE / key), record.objects))
            with database.transaction() as target:
                _copy_rows(source, target)
    return record
