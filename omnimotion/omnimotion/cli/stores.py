"""``migrate``, ``backup`` and ``restore``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from omnimotion.cli.options import Model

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
    """Copy the database and the object store to a new folder. The services may go on running."""
    from omnimotion_backend.stores import backups

    record = backups.back_up(folder)
    print(f"{folder}: {record.jobs:,} jobs and {len(record.objects):,} objects")


def restore(folder: _Folder) -> None:
    """Copy a backup into empty stores."""
    from omnimotion_backend.stores import backups

    record = backups.restore(folder)
    print(f"restored {record.jobs:,} jobs and {len(record.objects):,} objects")
