"""Check a job whole, and only then queue it."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from omnimotion_backend.rpc import calls
from omnimotion_backend.stores import objects, shared_datasets
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.ledger import NewItem
from omnimotion_engine import planning, requests
from omnimotion_engine.pipeline import Pipeline
from omnimotion_gateway import move_set_job, stage_job
from omnimotion_gateway.stored_assets import StoredAssets, ending_of
from omnimotion_motion.errors import NotFoundError, OmniMotionError, OverLimitError, UnavailableError
from omnimotion_motion.settings import Settings
from omnimotion_proto.v1.gateway_pb2 import SubmitJobRequest
from omnimotion_proto.v1.jobs_pb2 import Batch, Import
from omnimotion_proto.v1.request_pb2 import GenerateRequest

_MOST_FILES = 100_000
_LONGEST_PATH = 4096
_OPEN_ASSETS = 32


def submit(request: SubmitJobRequest, catalogue: Catalogue, model: Callable[[], Pipeline]) -> str:
    """Return the job's id."""
    if len(request.key) > 200 or not request.key.isprintable():
        raise OmniMotionError("key: must be up to 200 printable characters")
    work = request.WhichOneof("work")
    ledger = catalogue.ledger
    if work is None:
        raise OmniMotionError("the job is empty: give a batch, a move set, a stage, an import or a captioning")
    asked = Batch(requests=request.batch.requests) if work == "batch" else getattr(request, work)
    digest = hashlib.sha256(work.encode() + (payload := asked.SerializeToString(deterministic=True))).hexdigest()
    if request.key and (known := ledger.known(request.key, digest)):
        return known
    if work == "batch":
        pipeline = model()
        return ledger.add(
            "generation", request.key, digest, pipeline.checkpoint.id, _motions(request.batch, catalogue, pipeline)
        )
    if work in ("move_set", "stage"):
        pipeline = model()
        whole = (stage_job if work == "stage" else move_set_job).item_of(asked, catalogue, pipeline)
        return ledger.add("generation", request.key, digest, pipeline.checkpoint.id, [whole])
    dataset = Dataset(getattr(request, work).dataset)
    if work == "captioning" and not (
        shared_datasets.exists(catalogue.objects, dataset) or ledger.changes(dataset.name)
    ):
        raise NotFoundError(f'no data set "{dataset.name}"')
    needed = _sources(request.import_takes, catalogue) if work == "import_takes" else ""
    item = NewItem(f"{dataset.name}.json", payload, needed, dataset.name)
    return ledger.add("captioning" if work == "captioning" else "import", request.key, digest, "", [item])


def _motions(batch: Batch, catalogue: Catalogue, pipeline: Pipeline) -> list[NewItem]:
    if not batch.requests:
        raise OmniMotionError("the batch holds no requests")
    if len(batch.requests) > (most := Settings().max_batch):
        raise OverLimitError(f"{len(batch.requests):,} requests is over the limit of {most:,} for a batch")
    items = []
    names = dict[str, str]()
    assets = StoredAssets(catalogue)
    opened = set[str]()
    for number, given in enumerate(batch.requests):
        calls.current().check()
        where = f"line {batch.lines[number]}" if number < len(batch.lines) else f"request {number + 1}"
        request = GenerateRequest()
        needed = {getattr(holder, field) for holder, field in requests.file_fields(given)}
        if len(opened := opened | needed) > _OPEN_ASSETS:
            assets = StoredAssets(catalogue)
            opened = needed
        request.CopyFrom(given)
        try:
            plan = planning.plan(request, assets)
            pipeline.check(plan)
            assets.rig_for(request.output)
            request.seed = plan.seed
            request.output.format = ending_of(request.output)
            request.name = request.name or f"{number + 1:0{len(str(len(batch.requests)))}}"
            name = str(requests.file_name(request) or Path())
            if (other := names.setdefault(name.casefold(), where)) != where:
                raise OmniMotionError(f"{other} writes {name} too")
        except UnavailableError:
            raise
        except OmniMotionError as error:
            raise type(error)(f"{where}: {error}") from error
        items.append(NewItem(name, request.SerializeToString(), " ".join(needed)))
    return items


def _sources(work: Import, catalogue: Catalogue) -> str:
    """The assets that an import needs."""
    if bool(work.files) == bool(work.prefix):
        raise OmniMotionError("an import takes either files or a prefix")
    if len(work.files) > _MOST_FILES:
        raise OverLimitError(f"files: {len(work.files):,} is over the limit of {_MOST_FILES:,}; upload archives")
    if work.only and work.only not in work.files:
        raise OmniMotionError("only: must be one of the files")
    if len(work.origin) > _LONGEST_PATH or "\0" in work.origin:
        raise OmniMotionError(f"origin: must be a path of up to {_LONGEST_PATH:,} characters")
    if work.audio not in ("", "."):
        objects.checked_path(work.audio.rstrip("/"), "audio")
    if work.prefix:
        prefix = objects.checked_path(work.prefix.rstrip("/"), "prefix")
        if not (catalogue.objects.names(f"{prefix}/") or catalogue.objects.names(prefix)):
            raise NotFoundError(f"prefix: the bucket holds nothing at {prefix!r}")
    needed = {objects.checked_path(name, "files"): asset for name, asset in work.files.items()}
    for where, asset in [*needed.items(), *([("mapping", work.mapping)] if work.mapping else [])]:
        catalogue.asset(asset, where)
    return " ".join([*needed.values(), work.mapping])
