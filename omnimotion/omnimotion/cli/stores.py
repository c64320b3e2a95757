"""``migrate``, ``backup`` and ``restore``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from omnimotion.cli.options import Model
from omnimotion_motion.errors import ConflictError

if TYPE_CHECKING:
    from omnimotion_backend.stores.backups import Record

_Folder = Annotated[Path, Argument(metavar="DIR")]


def migrate(model: Model = None) -> None:
    """Bring the database up to date, and store a model for the jobs that will be pinned to it."""
    from omnimotion import models
    from omnimotion_backend.stores.catalogue import Catalogue
    from omnimotion_engine import checkpoints

    catalogue = Catalogue()
    folder = models.find(model)
    catalogue.database.migrate()
    catalogue.keep_checkpoint(folder, checkpoint := checkpoints.load_record(folder, "denoiser"))
    print(f"the database is up to date, and the store holds the checkpoint {checkpoint.id}")


def backup(folder: _Folder) -> None:
    """Copy the database, the object store and the data sets to a new folder. The services may go on running."""
    from omnimotion_backend.stores import backups

    record = backups.back_up(folder)
    print(f"{folder}: {_contents(record)}")


def restore(folder: _Folder) -> None:
    """Copy a backup into empty stores."""
    from omnimotion_backend.stores import backups

    record, kept = backups.restore(folder)
    print(f"restored {_contents(record)}")
    if kept:
        raise ConflictError(
            f"all is restored but the data sets that are here in another state, and stay so: {', '.join(kept)}"
        )


def _contents(record: "Record") -> str:
    return f"{record.jobs:,} jobs, {len(record.objects):,} objects and {len(record.dataset_names()):,} data sets"
