"""Jobs with no servers: SQLite, a folder, and the caller as the worker."""

import json
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import omnimotion
from omnimotion_backend.queue.worker import Worker
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.database import TABLES, Database
from omnimotion_backend.stores.ledger import Ledger, NewItem
from omnimotion_motion.errors import AbandonedError, NotFoundError, OmniMotionError


def test_the_migrations_make_the_tables_and_a_newer_database_is_refused():
    with Database().transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), TABLES) == []
        connection.exec_driver_sql("update alembic_version set version_num = '999'")
    with pytest.raises(OmniMotionError, match="written by a newer"):
        Catalogue().models()


def test_only_the_latest_attempt_can_commit():
    ledger = Ledger(Database(), lease_seconds=0.01)
    job = ledger.add("generation", "", "", "", [NewItem("a.glb", b"")])
    first = ledger.claim("generation")
    assert ledger.claim("generation") is None
    time.sleep(0.05)
    assert ledger.waiting()["generation"] == 1
    ledger.commit(ledger.claim("generation"), "second", 1, None)
    with pytest.raises(AbandonedError):
        ledger.commit(first, "first", 1, None)
    assert ledger.job(job).counts == {"done": 1}


def test_changes_to_one_data_set_run_one_at_a_time_in_order():
    ledger = Catalogue().ledger
    for kind, dataset in (("import", "a"), ("captioning", "a"), ("import", "a"), ("import", "b")):
        ledger.add(kind, "", "", "", [NewItem(dataset, b"", dataset=dataset)])
        time.sleep(0.005)
    assert ledger.claim("captioning") is None
    first, other = ledger.claim("import"), ledger.claim("import")
    assert (first.name, other.name, ledger.claim("import")) == ("a", "b", None)
    ledger.fail(first, "no")
    assert (ledger.claim("import"), ledger.claim("captioning").name) == (None, "a")


def test_one_items_failure_leaves_the_others_alone():
    catalogue = Catalogue()
    job = catalogue.ledger.add("import", "", "", "", [NewItem(name, b"") for name in "201"])
    Worker(catalogue, {"import": lambda work: (b"%d" % (2 // int(work.lease.name)), None)}, 2).drain("import")
    items = catalogue.ledger.job(job, 0).items
    assert "ZeroDivisionError" in items[1].error
    assert [b"".join(catalogue.asset(items[number].asset, "")[1]) for number in (0, 2)] == [b"1", b"2"]


def test_expiry_spares_what_a_waiting_job_needs():
    catalogue = Catalogue()
    needed, spare = (catalogue.add_asset(name, [b"abc"]) for name in ("a.bvh", "b.bvh"))
    catalogue.ledger.add("generation", "", "", "", [NewItem("a.glb", b"", needed)])
    assert (catalogue.expire(3600), catalogue.expire(0)) == ((0, 0), (0, 1))
    assert catalogue.asset(needed, "")[0] == "a.bvh"
    with pytest.raises(NotFoundError):
        catalogue.asset(spare, "")


def test_a_batch_as_windows_saves_it_runs_in_the_caller(command, folder, generator):
    lines = [
        '{"text": "wave", "seconds": 1, "seed": 4}',
        "",
        '{"name": "go", "text": "walk", "output": {"format": "BVH"}}',
    ]
    (folder / "batch.jsonl").write_bytes("\r\n".join([*lines, ""]).encode("utf-8-sig"))
    job = command("jobs", "submit", "batch.jsonl").strip()
    assert json.loads(command("jobs", "status", job, "--json"))["counts"] == {"done": 2}
    command("jobs", "fetch", job, "-o", "out")
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["1.glb", "go.bvh"]
    assert omnimotion.load("out/1.glb").frames == 30


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "walk",}', "line 3: not valid JSON"),
        ('{"txt": "walk"}', "line 3: the request has no field 'txt'"),
        ('{"text": "walk", "seconds": 0}', "line 3: seconds: must be from"),
        ('{"reference": "missing.bvh"}', "line 3: cannot read missing.bvh"),
        ('{"reference": "batch.jsonl"}', "line 3: cannot read batch.jsonl: unknown file type"),
        ('{"name": "A", "text": "run"}', "line 3: line 1 writes A.glb too"),
    ],
)
def test_a_batch_is_checked_whole_before_anything_is_queued(command, refusal, folder, line, message):
    (folder / "batch.jsonl").write_text('{"name": "a", "text": "walk"}\n\n' + line)
    assert message in refusal("jobs", "submit", "batch.jsonl")
    assert json.loads(command("jobs", "list", "--json")) == []
