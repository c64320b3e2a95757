"""A stage on a server: checked, made and written, for a call or as a job of one item."""

from collections.abc import Callable
from pathlib import Path

from omnimotion_backend.rpc import motions
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.ledger import NewItem
from omnimotion_characters.formats import stages
from omnimotion_engine import misses, requests
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.staging.production import Production
from omnimotion_gateway.stored_assets import StoredAssets, ending_of, file_of
from omnimotion_proto.v1.motion_pb2 import Summary
from omnimotion_proto.v1.request_pb2 import StageRequest

MARK = b"\0stage"
"""Its item's payload begins with this. No message can, since no field has the number 0."""


def file_name(request: StageRequest) -> str:
    """Also refuses a format that cannot hold a stage."""
    named = StageRequest(name=request.name or "stage")
    named.output.format = ending_of(request.output)
    path = requests.file_name(named) or Path()
    stages.check_format(path, **requests.appearance(request.output))
    return str(path)


def item_of(given: StageRequest, catalogue: Catalogue, pipeline: Pipeline) -> NewItem:
    """Check it whole, and settle its seed."""
    name = file_name(given)
    production = Production(given, StoredAssets(catalogue))
    production.check(pipeline)
    asked = StageRequest(seed=production.seed)
    asked.MergeFrom(given)
    needed = {getattr(holder, field) for holder, field in requests.file_fields(asked)}
    return NewItem(name, MARK + asked.SerializeToString(), " ".join(needed))


def made(
    request: StageRequest,
    assets: StoredAssets,
    pipeline: Pipeline,
    check_wanted: Callable[[], None],
    most_misses: int = misses.MOST_REPORTED,
) -> tuple[bytes, Summary]:
    """Its file. ``check_wanted`` raises to stop the work."""
    name = file_name(request)
    staging = Production(request, assets).perform(pipeline, lambda *_: check_wanted())

    def save(path: Path) -> None:
        appearance = requests.appearance(request.output)
        stages.save(staging.cast, staging.scene, path, on_progress=lambda _: check_wanted(), **appearance)

    motion = staging.cast[0].motion
    worst = misses.worst(staging.misses, most_misses)
    return file_of(name, save), motions.summary(motion.frames, motion.fps, staging.seed, worst)
