"""An import as a job."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

from omnimotion_backend.queue.dataset_work import changing
from omnimotion_backend.queue.worker import Attempt, PartialResultError
from omnimotion_backend.stores import objects
from omnimotion_dataset import importer
from omnimotion_motion import files
from omnimotion_proto.v1.jobs_pb2 import Import


def run(attempt: Attempt) -> tuple[bytes, None]:
    work, catalogue = Import.FromString(attempt.lease.payload), attempt.catalogue

    def fetch(chunks: Iterable[bytes], path: Path) -> Path:
        attempt.check()
        files.make_folder(path.parent)
        with path.open("wb") as file:
            file.writelines(chunks)
        return path

    with tempfile.TemporaryDirectory() as scratch, changing(attempt, work.dataset):
        root, prefix = Path(scratch, "source", work.prefix.rstrip("/") or "uploads"), work.prefix.rstrip("/")
        for name, asset in work.files.items():
            fetch(catalogue.asset(asset, name)[1], root / name)
        for key in [*catalogue.objects.names(f"{prefix}/"), *catalogue.objects.names(prefix)] if prefix else ():
            fetch(catalogue.objects.chunks(key), Path(scratch, "source", objects.checked_path(key, "prefix")))
        mapping = (
            fetch(catalogue.asset(work.mapping, "mapping")[1], Path(scratch, "map.json")) if work.mapping else None
        )
        audio = root / work.audio if work.audio else None
        address = f"store:/{prefix}" if prefix else work.origin or None
        report = importer.add(
            work.dataset, root / work.only, work.source or None, audio, mapping, lambda _: attempt.check(), address
        )
    result = json.dumps(vars(report)).encode()
    if report.refused:
        headline = f"{len(report.refused):,} of the files could not be read, and the others were added"
        raise PartialResultError(f"{headline}: {'; '.join(report.refused)}", result)
    return result, None
