"""Jobs belong to the database. A worker holds a lease on an item, and only the latest attempt may commit."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sql

from omnimotion_backend.stores.database import Database, assets, items, jobs
from omnimotion_motion.errors import AbandonedError, ConflictError, NotFoundError, OmniMotionError
from omnimotion_proto.v1.jobs_pb2 import Item, Job, State
from omnimotion_proto.v1.motion_pb2 import Summary

KINDS = ("generation", "import", "captioning")
UNFINISHED = ("queued", "running")
MOST_LOST = 3
"""An item whose worker has died this often fails, since it is the likely cause."""
PAGE_ITEMS = 1000
PAGE_JOBS = 100
REVOKED = "the item was cancelled, or given to another worker"
_ERROR_CHARACTERS = 1000


@dataclass(frozen=True)
class NewItem:
    name: str
    payload: bytes
    assets: str = ""
    """The ids of those that it needs."""
    dataset: str | None = None


@dataclass(frozen=True)
class Lease:
    job: str
    number: int
    attempt: int
    lost: int
    name: str
    payload: bytes
    checkpoint: str


def checked_id(text: str, what: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", text):
        raise OmniMotionError(f"{what}: {text[:60]!r} is not an id, which is 32 hexadecimal digits")
    return text


def has_ended(job: Job) -> bool:
    return not any(job.counts.get(state) for state in UNFINISHED)


def state_name(state: int) -> str:
    return State.Name(state).removeprefix("STATE_").lower()


class Ledger:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self.lease_seconds = lease_seconds

    def known(self, key: str, digest: str) -> str | None:
        """The job that was submitted with this key, if one was. A job that was cancelled gives up its key."""
        cancelled = sql.exists().where(items.c.job == jobs.c.id, items.c.state == "cancelled")
        with self._database.transaction() as connection:
            connection.execute(jobs.update().where(jobs.c.key == key, cancelled).values(key=None))
            found = connection.execute(sql.select(jobs).where(jobs.c.key == key)).first()
        if found and found.digest != digest:
            raise ConflictError(f"the key {key!r} belongs to the job {found.id}, which asks for something else")
        return found.id if found else None

    def add(self, kind: str, key: str, digest: str, checkpoint: str, new: Sequence[NewItem]) -> str:
        job = uuid.uuid4().hex
        now = self._database.now
        try:
            with self._database.transaction() as connection:
                row = {"id": job, "kind": kind, "key": key or None, "digest": digest, "checkpoint": checkpoint}
                created = connection.scalar(jobs.insert().values(**row, created=now).returning(jobs.c.created))
                same = {"job": job, "kind": kind, "state": "queued", "attempt": 0, "lost": 0, "due": created}
                connection.execute(
                    items.insert(), [same | asdict(item) | {"number": number} for number, item in enumerate(new)]
                )
        except sql.exc.IntegrityError:
            if not key:
                raise
            # Another caller has just taken the key, and may have cancelled that job since.
            return self.known(key, digest) or self.add(kind, key, digest, checkpoint, new)
        return job

    def job(self, job: str, first_item: int | None = None) -> Job:
        if not (found := self._jobs(jobs.c.id == checked_id(job, "job"))):
            raise NotFoundError(f"there is no job {job}")
        if first_item is not None:
            shown = (items.c[name] for name in ("number", "name", "state", "attempt", "error", "result", "summary"))
            chosen = sql.select(*shown).where(items.c.job == job, items.c.number >= min(first_item, 2**30))
            with self._database.transaction() as connection:
                found[0].items.extend(map(_item, connection.execute(chosen.order_by(items.c.number).limit(PAGE_ITEMS))))
        return found[0]

    def latest(self, before: float | None) -> list[Job]:
        return self._jobs(sql.true() if before is None else jobs.c.created < before)

    def _jobs(self, condition: sql.ColumnElement[bool]) -> list[Job]:
        if not self._database.exists():
            return []
        with self._database.transaction() as connection:
            rows = connection.execute(
                sql.select(jobs).where(condition).order_by(jobs.c.created.desc()).limit(PAGE_JOBS)
            )
            found = {
                row.id: Job(id=row.id, kind=row.kind, created=row.created, checkpoint=row.checkpoint) for row in rows
            }
            counts = sql.select(items.c.job, items.c.state, sql.func.count()).where(items.c.job.in_(found))
            for job, state, count in connection.execute(counts.group_by(items.c.job, items.c.state)):
                found[job].counts[state] = count
        for job in found.values():
            begun = "running" if {*job.counts} != {"queued"} else "queued"
            ending = next((state for state in ("cancelled", "failed") if state in job.counts), "done")
            job.MergeFrom(Job(state=f"STATE_{(ending if has_ended(job) else begun).upper()}"))
        return list(found.values())

    def changes(self, dataset: str) -> bool:
        """Some unfinished item is for this data set."""
        with self._database.transaction() as connection:
            return bool(
                connection.scalar(
                    sql.exists().where(items.c.dataset == dataset, items.c.state.in_(UNFINISHED)).select()
                )
            )

    def cancel(self, job: str) -> None:
        self.job(job)
        unfinished = (items.c.job == job) & items.c.state.in_(UNFINISHED)
        with self._database.transaction() as connection:
            connection.execute(
                items.update().where(unfinished).values(state="cancelled", holding=None, due=self._database.now)
            )

    def waiting(self) -> dict[str, int]:
        """Queue again whatever has lost its lease, and count what waits, by kind."""
        now = self._database.now
        lapsed = items.update().where(items.c.state == "running", items.c.due < now).values(holding=None)
        with self._database.transaction() as connection:
            error = f"its worker died {MOST_LOST} times while making it, perhaps for lack of memory"
            connection.execute(lapsed.where(items.c.lost >= MOST_LOST - 1).values(state="failed", error=error))
            connection.execute(lapsed.values(state="queued", lost=items.c.lost + 1, due=0))
            counts = sql.select(items.c.kind, sql.func.count()).where(items.c.state == "queued").group_by(items.c.kind)
            return dict.fromkeys(KINDS, 0) | {row[0]: row[1] for row in connection.execute(counts)}

    def claim(self, kind: str, job: str | None = None) -> Lease | None:
        """The item of a kind that has waited longest. Changes to one data set run in the order they came."""
        now = self._database.now
        other, other_job = items.alias(), jobs.alias()
        ahead = sql.exists().where(
            other.c.dataset == items.c.dataset,
            other.c.state.in_(UNFINISHED),
            other_job.c.id == other.c.job,
            other_job.c.created < jobs.c.created,
        )
        free = (items.c.state == "queued") & (items.c.kind == kind) & (items.c.due <= now)
        free &= (items.c.job == job if job else sql.true()) & (items.c.dataset.is_(None) | ~ahead)
        first = (
            sql.select(items, jobs.c.checkpoint).join(jobs).where(free).order_by(items.c.due, items.c.number).limit(1)
        )
        try:
            with self._database.transaction() as connection:
                if (row := connection.execute(first.with_for_update(of=items, skip_locked=True)).first()) is None:
                    return None
                taken = {"state": "running", "attempt": row.attempt + 1, "holding": row.dataset}
                chosen = items.update().where(items.c.job == row.job, items.c.number == row.number)
                connection.execute(chosen.values(**taken, due=now + self.lease_seconds))
        except sql.exc.IntegrityError:
            return None
        return Lease(row.job, row.number, row.attempt + 1, row.lost, row.name, row.payload, row.checkpoint)

    def _change(self, connection: sql.Connection, lease: Lease, **values: Any) -> None:
        if not connection.execute(items.update().where(_held(lease)).values(**values)).rowcount:
            raise AbandonedError(REVOKED)

    def check_held(self, lease: Lease) -> None:
        with self._database.transaction() as connection:
            if not connection.scalar(sql.exists().where(_held(lease)).select()):
                raise AbandonedError(REVOKED)

    def renew(self, lease: Lease) -> None:
        with self._database.transaction() as connection:
            self._change(connection, lease, due=self._database.now + self.lease_seconds)

    def release(self, lease: Lease, cause: str, wait_seconds: float) -> None:
        """Give an item back, for no fault of its own."""
        with self._database.transaction() as connection:
            self._change(
                connection, lease, state="queued", holding=None, error=cause, due=self._database.now + wait_seconds
            )

    def fail(self, lease: Lease, error: str) -> None:
        with self._database.transaction() as connection:
            self._change(
                connection, lease, state="failed", holding=None, error=_storable(error), due=self._database.now
            )

    def commit(self, lease: Lease, key: str, size: int, summary: Summary | None, error: str | None = None) -> None:
        """Make a stored object the item's one result. With an ``error``, the item has failed even so."""
        outcome = {"state": "failed", "error": _storable(error)} if error else {"state": "done", "error": None}
        asset = uuid.uuid4().hex
        now = self._database.now
        with self._database.transaction() as connection:
            packed = summary.SerializeToString() if summary else None
            self._change(connection, lease, **outcome, holding=None, result=asset, summary=packed, due=now)
            connection.execute(
                assets.insert().values(id=asset, name=lease.name, key=key, size=size, job=lease.job, stored=now)
            )


def _held(lease: Lease) -> sql.ColumnElement[bool]:
    same_item = (items.c.job == lease.job) & (items.c.number == lease.number)
    return same_item & (items.c.attempt == lease.attempt) & (items.c.state == "running")


def _storable(error: str) -> str:
    return error[:_ERROR_CHARACTERS].replace("\0", "")


def _item(row: sql.Row[Any]) -> Item:
    return Item(
        number=row.number,
        name=row.name,
        state=f"STATE_{row.state.upper()}",
        attempts=row.attempt,
        error=row.error,
        asset=row.result,
        summary=Summary.FromString(row.summary) if row.summary else None,
    )
