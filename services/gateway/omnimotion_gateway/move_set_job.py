"""A move set, as a job of one item."""

import io
import tempfile
import zipfile
from pathlib import Path

from omnimotion_backend.queue.worker import Attempt
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_backend.stores.ledger import NewItem
from omnimotion_engine import requests
from omnimotion_engine.movesets import writing
from omnimotion_engine.movesets.making import Maker
from omnimotion_engine.pipeline import Pipeline
from omnimotion_gateway.stored_assets import StoredAssets, ending_of
from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1.jobs_pb2 import MoveSet
from omnimotion_proto.v1.motion_pb2 import Summary

ENDING = ".zip"
"""Of its item's name. No single motion is written as this."""


def _file_name(asked: MoveSet) -> Path:
    return Path(f"{asked.name}.{ending_of(asked.output)}")


def item_of(given: MoveSet, catalogue: Catalogue, pipeline: Pipeline) -> NewItem:
    """Check it whole, and settle its seed and its name."""
    asked = MoveSet(name="moves")
    asked.MergeFrom(given)
    if not requests.is_file_name(asked.name):
        raise OmniMotionError(f"name: {requests.shown(asked.name)} cannot name a file; use letters, digits and '_'")
    assets = StoredAssets(catalogue)
    writing.check(_file_name(asked), assets.rig_for(asked.output), asked.output)
    maker = Maker(asked, assets)
    for plan in maker.plans.values():
        pipeline.check(plan)
    asked.seed = maker.seed
    needed = filter(None, (asked.reference, asked.output.rig))
    return NewItem(asked.name + ENDING, asked.SerializeToString(), " ".join(needed))


def run(pipeline: Pipeline, attempt: Attempt) -> tuple[bytes, Summary]:
    asked = MoveSet.FromString(attempt.lease.payload)
    assets = StoredAssets(attempt.catalogue)
    clips = Maker(asked, assets).make(pipeline, attempt.check)
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        path = folder / _file_name(asked)
        writing.write(clips, asked.seed, path, assets.rig_for(asked.output), asked.output)
        for written in (path, writing.facts_path(path)):
            archive.writestr(zipfile.ZipInfo(written.name), written.read_bytes())
    return content.getvalue(), Summary(seconds=sum(clip.motion.seconds for clip in clips.values()), seed=asked.seed)
