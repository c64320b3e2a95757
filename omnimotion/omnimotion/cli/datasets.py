"""``dataset``."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from omnimotion.cli import display
from omnimotion.cli.options import Json
from omnimotion_core.errors import OmniMotionError

app = Typer(help="Build training sets from motion capture.", rich_markup_mode=None)
_Name = Annotated[str, Argument(metavar="NAME")]


@app.command()
def add(
    name: _Name,
    path: Annotated[Path, Argument(metavar="PATH", help="A folder, an archive or a file of motions.")],
    as_json: Json = False,
) -> None:
    """Normalise and caption motions, and add them to a data set, which is made if it is new."""
    from omnimotion_dataset import importer

    with display.Status() as status:
        report = importer.add(name, path, lambda so_far: status.show(f"{so_far.added:,} takes added"))
    if as_json:
        print(json.dumps(asdict(report)))
    else:
        for line in [f"left out: {line}" for line in report.refused] + [f"note: {line}" for line in report.notes]:
            print(line, file=sys.stderr)
        print(
            f"{name}: added {report.added:,} takes ({report.seconds / 60:,.1f} minutes) with {report.captions:,} "
            f"captions of their own and {report.measured_captions:,} measured; {report.unchanged:,} were there already"
        )
    if report.refused:
        raise OmniMotionError(f"{len(report.refused):,} of the files could not be read; the others were added")


@app.command("list")
def list_datasets(as_json: Json = False) -> None:
    """List the data sets."""
    from omnimotion_core.motion.motion import FPS
    from omnimotion_core.stores import datasets

    rows = [
        {
            "name": name,
            "takes": len(takes := datasets.Dataset(name).takes()),
            "minutes": round(sum(take.frames for take in takes) / FPS / 60, 1),
            "captions": sum(len(take.captions) for take in takes),
        }
        for name in datasets.names()
    ]
    if as_json:
        print(json.dumps(rows))
    else:
        display.table(["name", "takes", "minutes", "captions"], ([*map(str, row.values())] for row in rows))


@app.command()
def remove(name: _Name) -> None:
    """Delete a data set. The files that it was made from are left alone."""
    from omnimotion_core.stores.datasets import Dataset

    Dataset.existing(name).remove()
    print(f"{name}: removed")
