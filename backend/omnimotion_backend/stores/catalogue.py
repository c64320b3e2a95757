"""Assets and published models: their bytes are objects, and the database says which exist."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from omnimotion_backend.stores import location, objects, tags
from omnimotion_backend.stores.database import Database, assets, items, jobs, models
from omnimotion_backend.stores.ledger import UNFINISHED, Ledger, checked_id
from omnimotion_engine import checkpoints
from omnimotion_motion.errors import ConflictError, NotFoundError, OmniMotionError, OverLimitError
from omnimotion_motion.settings import Settings

_SAMPLED_ASSETS = 20
"""Several, so that one lost object does not make the store look like another system's."""


class Catalogue:
    """The stores that the settings name. Nothing is reached until it is needed."""

    def __init__(self) -> None:
        self._settings = Settings()
        self.database = Database()
        self.objects = objects.configured()
        self.ledger = Ledger(self.database, self._settings.lease_seconds)

    def add_asset(self, name: str, chunks: Iterable[bytes]) -> str:
        name = re.split(r"[/\\]", name)[-1]
        if not 0 < len(name) <= 200 or not name.isprintable():
            raise OmniMotionError("name: the first message must give the file's name, of up to 200 characters")
        most = self._settings.max_upload_bytes
        with tempfile.TemporaryFile() as spool:
            for chunk in chunks:
                if spool.tell() + len(chunk) > most:
                    raise OverLimitError(f"{name}: it is over the limit of {most / 2**20:,.0f} MiB for an upload")
                spool.write(chunk)
            size = spool.tell()
            spool.seek(0)
            asset = tags.upload_id(name, iter(lambda: spool.read(tags.CHUNK_BYTES), b""))
            now = self.database.now
            with self.database.transaction() as connection:
                if connection.execute(assets.update().where(assets.c.id == asset).values(stored=now)).rowcount:
                    return asset
            spool.seek(0)
            self.objects.write(f"assets/{asset}", spool, size)
        with suppress(sql.exc.IntegrityError), self.database.transaction() as connection:
            connection.execute(
                assets.insert().values(id=asset, name=name, key=f"assets/{asset}", size=size, stored=now)
            )
        return asset

    def asset(self, asset: str, where: str) -> tuple[str, Iterator[bytes]]:
        """Its name, and its content."""
        with self.database.transaction() as connection:
            found = connection.execute(sql.select(assets).where(assets.c.id == checked_id(asset, where))).first()
        if found is None:
            raise NotFoundError(f"{where}: there is no asset {asset}; upload it first")
        return found.name, self.objects.chunks(found.key)

    def expire(self, seconds: float) -> tuple[int, int]:
        """Delete the jobs that ended this long ago, and uploads as old that no job waits for. Count both."""
        location.check_no_stopped_cluster()
        if not self.database.exists():
            raise NotFoundError(f"there are no jobs to expire: OmniMotion has no database at {self.database.place}")
        self._check_stores_match()
        cutoff = self.database.now - seconds
        unfinished = items.c.state.in_(UNFINISHED)
        with self.database.transaction() as connection:
            recent = sql.exists().where(items.c.job == jobs.c.id, unfinished | (items.c.due > cutoff))
            old_jobs = connection.scalars(sql.select(jobs.c.id).where(~recent)).all()
            needed = {
                id for ids in connection.scalars(sql.select(items.c.assets).where(unfinished)) for id in ids.split()
            }
            old = sql.select(assets.c.id).where(assets.c.job.is_(None), assets.c.stored <= cutoff)
            uploads = [asset for asset in connection.scalars(old) if asset not in needed]
            sources = set(connection.scalars(sql.select(assets.c.job).where(assets.c.id.in_(needed))))
        old_jobs = [job for job in old_jobs if job not in sources]
        # A job's objects go before its row, so that a run that is killed leaves none that the next cannot find.
        for job in old_jobs:
            with self.database.transaction() as connection:
                connection.execute(assets.delete().where(assets.c.job == job))
            objects.delete_all(self.objects, f"jobs/{job}/")
            with self.database.transaction() as connection:
                connection.execute(items.delete().where(items.c.job == job))
                connection.execute(jobs.delete().where(jobs.c.id == job))
        for asset in uploads:
            with self.database.transaction() as connection:
                if connection.execute(assets.delete().where(assets.c.id == asset, assets.c.stored <= cutoff)).rowcount:
                    self.objects.delete(f"assets/{asset}")
        return len(old_jobs), len(uploads)

    def _check_stores_match(self) -> None:
        """Deleting rows whose objects are in another store would leave those objects there for ever."""
        with self.database.transaction() as connection:
            keys = connection.scalars(sql.select(assets.c.key).limit(_SAMPLED_ASSETS)).all()
        if keys and not any(self.objects.names(key) for key in keys):
            raise ConflictError("the store holds none of this database's objects; check OMNIMOTION_STORAGE_URL")

    def keep_checkpoint(self, folder: Path, checkpoint: checkpoints.Checkpoint) -> None:
        """So that the jobs that are pinned to it can run, whichever is served."""
        if not self.objects.names(record := f"models/{checkpoint.id}/{checkpoints.RECORD}"):
            for name in checkpoint.array_files:
                objects.put(self.objects, f"models/{checkpoint.id}/{name}", folder / name)
            if (graphs := folder / checkpoints.GRAPHS).is_file():
                objects.put(self.objects, f"models/{checkpoint.id}/{graphs.name}", graphs)
            objects.put(self.objects, record, folder / checkpoints.RECORD)

    def publish(self, folder: Path, name: str) -> str:
        """A name never comes to mean another checkpoint."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
            raise OmniMotionError(f"{name!r} cannot name a model: use up to 64 letters, digits, '.', '_' and '-'")
        checkpoint = checkpoints.load(folder, "denoiser")[0]
        if checkpoint.fast_form:
            checkpoints.load_changes(folder, checkpoint.fast_form)
        if name not in self.models():
            self.keep_checkpoint(folder, checkpoint)
            with suppress(sql.exc.IntegrityError), self.database.transaction() as connection:
                connection.execute(
                    models.insert().values(name=name, checkpoint=checkpoint.id, published=self.database.now)
                )
        if self.models()[name]["checkpoint"] != checkpoint.id:
            raise ConflictError(f'the model "{name}" is published already, and never changes; choose another name')
        return checkpoint.id

    def models(self) -> dict[str, dict[str, Any]]:
        if not self.database.exists():
            return {}
        with self.database.transaction() as connection:
            return {
                row["name"]: dict(row) for row in connection.execute(models.select().order_by("published")).mappings()
            }

    def record_of(self, checkpoint: str) -> checkpoints.Checkpoint:
        return checkpoints.Checkpoint.model_validate_json(
            objects.get(self.objects, f"models/{checkpoint}/{checkpoints.RECORD}")
        )

    def model_folder(self, checkpoint: str) -> Path:
        """This machine's copy of a published checkpoint."""
        folder = self._settings.home / "models" / checked_id(checkpoint, "checkpoint")
        if not (folder / checkpoints.RECORD).exists():
            if not (keys := self.objects.names(f"models/{checkpoint}/")):
                raise NotFoundError(f"the checkpoint {checkpoint} is neither served nor published")
            # The record goes last, since it says that the copy is whole.
            for key in sorted(keys, key=lambda key: key.endswith(checkpoints.RECORD)):
                objects.save(self.objects, key, folder / key.rpartition("/")[2])
        return folder
