"""``jobs``."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from omnimotion.cli import display, motions
from omnimotion.cli.options import Json, Mapping, Model, NoMesh, Server
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion.client import Client
    from omnimotion_proto.v1.jobs_pb2 import Item, Job, MoveSet
    from omnimotion_proto.v1.request_pb2 import StageRequest

app = Typer(help="Queue batches, imports and captioning, and follow them.", rich_markup_mode=None)
_Id = Annotated[str, Argument(metavar="ID")]
_Name = Annotated[str, Argument(metavar="NAME", help="The data set.")]
_Key = Annotated[str, Option(metavar="K", help="Submitting the same job twice with one key runs it once.")]
_SHOWN_FAILURES = 20


@dataclass(frozen=True)
class _Connection:
    client: "Client"
    dispatch: Callable[[], None] = lambda: None
    """Sees to it, from now on, that waiting work is run."""
    runs_jobs: bool = False


@contextmanager
def _connect(server: str | None, model: str | None = None, *, submitting: bool = False) -> Iterator[_Connection]:
    """A gateway, or else the stores that the settings name, through the gateway's own code."""
    from omnimotion.client import Client, connect
    from omnimotion_motion.settings import Settings

    if server := server or Settings().server:
        if model:
            raise OmniMotionError("--model cannot be used with --server")
        with connect(server) as client:
            yield _Connection(client)
        return
    from omnimotion import assembly, models
    from omnimotion_backend.queue.sweeper import Sweeper, in_process
    from omnimotion_backend.stores import location
    from omnimotion_backend.stores.catalogue import Catalogue
    from omnimotion_engine.pipeline import Pipeline
    from omnimotion_gateway.service import MotionServicer

    if not submitting:
        location.check_embedded_is_meant()
    catalogue = Catalogue()
    served = assembly.for_jobs(model, None)
    notify = assembly.notifier()
    worker = assembly.make_worker(catalogue, served)
    sweepers: list[Sweeper] = []

    def pinned() -> Pipeline:
        if model or not Settings().denoiser_address:
            catalogue.keep_checkpoint(models.find(model), served().checkpoint)
        return served()

    def dispatch() -> None:
        sweepers.append(Sweeper(catalogue.ledger, notify or in_process(worker)))

    try:
        yield _Connection(Client(MotionServicer(pinned, catalogue)), dispatch, notify is None)
    finally:
        worker.stopping.set()
        for sweeper in sweepers:
            sweeper.stop()


def _submit(connection: _Connection, key: str, **work: Any) -> None:
    from omnimotion_proto.v1.gateway_pb2 import SubmitJobRequest

    job = connection.client.service.SubmitJob(SubmitJobRequest(key=key, **work)).job
    print(job.id, flush=True)
    if connection.runs_jobs:
        ended = _wait(connection, job.id)
        for line in _problems([_item_facts(item) for item in connection.client.items(job.id)]):
            print(line, file=sys.stderr)
        _check_done(ended)
    else:
        connection.dispatch()


def _wait(connection: _Connection, job_id: str) -> "Job":
    connection.client.job(job_id)  # A mistyped id starts no work.
    connection.dispatch()
    with display.Status() as status:
        for job in connection.client.watch(job_id):
            total = sum(job.counts.values())
            status.count("item", total - job.counts.get("queued", 0) - job.counts.get("running", 0), total)
    return job


def make_move_set(server: str | None, asked: "MoveSet", archive: Path | None) -> None:
    """Queue it. With an ``archive`` to download its result to, wait for that in place of printing the job's id."""
    from omnimotion_proto.v1.gateway_pb2 import SubmitJobRequest

    with _connect(server, submitting=True) as connection:
        client = connection.client
        asked.reference = asked.reference and client.upload(Path(asked.reference))
        asked.output.rig = asked.output.rig and client.upload(Path(asked.output.rig))
        if archive is None:
            _submit(connection, "", move_set=asked)
            return
        ended = _wait(connection, client.service.SubmitJob(SubmitJobRequest(move_set=asked)).job.id)
        (item,) = client.items(ended.id)
        if item.error:
            raise OmniMotionError(item.error)
        _check_done(ended)
        client.download(item.asset, archive)


def submit_stage(server: str | None, model: str | None, asked: "StageRequest", output: Path) -> None:
    """Queue it. Its result has the name and the type of ``output``."""
    from omnimotion_engine import requests

    asked.name = output.stem if requests.is_file_name(output.stem) else "stage"
    asked.output.format = output.suffix[1:]
    with _connect(server, model, submitting=True) as connection:
        _submit(connection, "", stage=connection.client.with_uploads(asked))


@app.command()
def submit(
    file: Annotated[Path, Argument(metavar="FILE.jsonl", help="A request on each line.")],
    key: _Key = "",
    model: Model = None,
    server: Server = None,
) -> None:
    """Check a batch whole, queue it, and print its id. With no server and no broker, run it too."""
    from omnimotion_engine import requests
    from omnimotion_proto.v1.jobs_pb2 import Batch

    lines = requests.read_batch(file)
    batch = Batch()
    uploaded: dict[str, str] = {}
    with _connect(server, model, submitting=True) as connection:
        for number, request in lines.items():
            try:
                batch.requests.append(connection.client.with_uploads(request, known=uploaded))
            except OmniMotionError as error:
                raise OmniMotionError(f"{file}, line {number}: {error}") from error
        batch.lines.extend(lines)
        _submit(connection, key, batch=batch)


@app.command("import")
def import_takes(
    name: _Name,
    path: Annotated[Path | None, Argument(metavar="[PATH]", help="A folder, an archive or a file to upload.")] = None,
    prefix: Annotated[str, Option(metavar="P", help="In place of PATH, a folder or a file in the bucket.")] = "",
    source: Annotated[str, Option(metavar="KIND", help="A public source, such as amass or beat2.")] = "",
    audio: Annotated[str, Option(metavar="DIR", help="A folder within the source, of audio to pair.")] = "",
    mapping: Mapping = None,
    key: _Key = "",
    server: Server = None,
) -> None:
    """Queue a dataset add. Only the files that it reads are uploaded."""
    from omnimotion_characters.retargeting.hints import Hints
    from omnimotion_dataset import sources, uploads
    from omnimotion_proto.v1.jobs_pb2 import Import

    layout = sources.named(source or None)
    hints = Hints.read(mapping) if mapping else Hints()
    work = Import(dataset=name, prefix=prefix, source=source, audio=audio)
    selection = uploads.select(path, layout, hints) if path else uploads.Selection()
    if path:
        work.origin = str(path.resolve())
        work.only = "" if path.is_dir() else path.name
    for line in selection.unreadable:
        print(f"left out: {line}", file=sys.stderr)
    with _connect(server, submitting=True) as connection, TemporaryDirectory() as scratch:
        upload = connection.client.upload
        work.files.update({within: upload(file) for within, file in selection.files.items()})
        if selection.neighbours:
            (empty := Path(scratch, "empty")).touch()
            work.files.update(dict.fromkeys(selection.neighbours, upload(empty)))
        work.mapping = upload(mapping) if mapping else ""
        _submit(connection, key, import_takes=work)
    if selection.unreadable:
        raise OmniMotionError(f"{len(selection.unreadable):,} of the files could not be read; the job has the others")


@app.command()
def caption(name: _Name, key: _Key = "", server: Server = None) -> None:
    """Queue a dataset caption."""
    from omnimotion_proto.v1.jobs_pb2 import Captioning

    with _connect(server, submitting=True) as connection:
        _submit(connection, key, captioning=Captioning(dataset=name))


def _facts(job: "Job") -> dict[str, Any]:
    from omnimotion_backend.stores.ledger import state_name

    created = datetime.fromtimestamp(job.created).astimezone().isoformat(timespec="seconds")
    facts = {"id": job.id, "kind": job.kind, "state": state_name(job.state), "created": created}
    return facts | {"checkpoint": job.checkpoint, "counts": dict(sorted(job.counts.items()))}


def _item_facts(item: "Item") -> dict[str, Any]:
    from omnimotion_backend.rpc.motions import misses_of
    from omnimotion_backend.stores.ledger import state_name

    facts = {"name": item.name, "state": state_name(item.state), "attempts": item.attempts, "error": item.error or None}
    made = {"seed": item.summary.seed, "worst_miss": next(map(str, misses_of(item.summary)), None)}
    return facts | (made if item.HasField("summary") else {})


def _tally(facts: dict[str, Any]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in facts["counts"].items())


def _report(connection: _Connection, job: "Job", as_json: bool) -> None:
    facts = _facts(job)
    items = [_item_facts(item) for item in connection.client.items(job.id)]
    if as_json:
        print(json.dumps(facts | {"items": items}))
        return
    print(f"{job.id}: {facts['state']} ({_tally(facts)})")
    for line in _problems(items):
        print(line)


def _problems(items: list[dict[str, Any]]) -> list[str]:
    """The first few, with failures before missed goals."""
    failures = [f"{item['name']}: {item['error']}" for item in items if item["error"]]
    misses = [f"{item['name']}: {item['worst_miss']}" for item in items if item.get("worst_miss")]
    return (failures + misses)[:_SHOWN_FAILURES]


def _check_done(job: "Job") -> None:
    if (facts := _facts(job))["state"] != "done":
        raise OmniMotionError(f"not all of the job is done: {_tally(facts)}")


@app.command("list")
def list_jobs(server: Server = None, as_json: Json = False) -> None:
    """List the latest 100 jobs."""
    from omnimotion_proto.v1.gateway_pb2 import ListJobsRequest

    with _connect(server) as connection:
        rows = [_facts(job) for job in connection.client.service.ListJobs(ListJobsRequest()).jobs]
    if as_json:
        print(json.dumps(rows))
    else:
        names = ["id", "kind", "state", "created"]
        display.table([*names, "items"], ([*(row[name] for name in names), _tally(row)] for row in rows))


@app.command()
def status(job: _Id, server: Server = None, as_json: Json = False) -> None:
    """Show where a job has got to, and why any item failed."""
    with _connect(server) as connection:
        _report(connection, connection.client.job(job), as_json)


@app.command()
def wait(job: _Id, server: Server = None, as_json: Json = False) -> None:
    """Wait until a job ends, and fail unless all of it is done."""
    with _connect(server) as connection:
        _report(connection, ended := _wait(connection, job), as_json)
    _check_done(ended)


@app.command()
def cancel(job: _Id, server: Server = None, as_json: Json = False) -> None:
    """Stop a job. Its finished items stay."""
    from omnimotion_proto.v1.gateway_pb2 import CancelJobRequest

    with _connect(server) as connection:
        _report(connection, connection.client.service.CancelJob(CancelJobRequest(id=job)).job, as_json)


@app.command()
def fetch(
    job: _Id,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A folder, or a .glb, .vrm or .fbx for all.")],
    rig: Annotated[Path | None, Option(metavar="F", help="For one file: the character to put its clips on.")] = None,
    no_mesh: NoMesh = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace other files of the same names in DIR.")] = False,
    server: Server = None,
) -> None:
    """Download the results that a job has, and fail unless that is all of them."""
    from omnimotion import results
    from omnimotion_characters import formats

    packed = output.suffix.lower() in formats.CLIP_HOLDERS and not output.is_dir()
    if (rig or no_mesh) and not packed:
        flag, field = ("--rig", "rig") if rig else ("--no-mesh", "no_mesh")
        raise OmniMotionError(f"{flag} is for one file of clips; for a file each, give output.{field} in the requests")
    with _connect(server) as connection, display.Status() as progress, TemporaryDirectory() as scratch:
        client = connection.client
        found = client.job(job)
        done = [item for item in client.items(job) if item.asset]
        if packed:
            _check_done(found)
            results.check_destination(client, output)
        folder = Path(scratch) if packed else output
        paths = results.download(client, done, folder, overwrite, partial(progress.count, "file"))
        if packed:
            motions.pack(paths, output, rig, no_mesh=no_mesh)
            return
    print(f"{output}: {len(done):,} files")
    _check_done(found)


@app.command()
def expire(days: Annotated[float, Option(metavar="N", min=0, max=1e5, help="How old they must be.")]) -> None:
    """Delete ended jobs with their results, and uploads that no job waits for."""
    from omnimotion_backend.stores.catalogue import Catalogue

    print("deleted {:,} jobs and {:,} uploads".format(*Catalogue().expire(days * 86400)))
