"""``dataset``."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from omnimotion.cli import display
from omnimotion.cli.options import Json, Mapping
from omnimotion_motion.errors import OmniMotionError

app = Typer(help="Build training sets from motion capture.", rich_markup_mode=None)
_Name = Annotated[str, Argument(metavar="NAME")]
_Prefer = Annotated[Literal["local", "store"] | None, Option(help="Whose change stands where the two conflict.")]


@app.command()
def add(
    name: _Name,
    path: Annotated[Path, Argument(metavar="PATH", help="A folder, an archive or a file of motions.")],
    source: Annotated[str | None, Option(metavar="KIND", help="A public source, such as amass or beat2.")] = None,
    audio: Annotated[
        Path | None, Option(metavar="DIR", help="Audio to pair with the motions of the same stem.")
    ] = None,
    mapping: Mapping = None,
    as_json: Json = False,
) -> None:
    """Normalise and caption motions, and add them to a data set, which is made if it is new."""
    from omnimotion_dataset import importer

    with display.Status() as status:
        report = importer.add(
            name, path, source, audio, mapping, lambda so_far: status.count("file", so_far.done, so_far.files)
        )
    if as_json:
        print(json.dumps(vars(report)))
    else:
        for line in [f"left out: {line}" for line in report.refused] + [f"note: {line}" for line in report.notes]:
            print(line, file=sys.stderr)
        print(
            f"{name}: added {report.added:,} takes ({report.seconds / 60:,.1f} minutes) with {report.captions:,} "
            f"captions of their own and {report.measured_captions:,} measured; {report.unchanged:,} were there already"
        )
        if report.replaced:
            print(f"replaced: {report.replaced:,} older takes of files that have changed")
        if flagged := +(report.flagged + Counter(duplicate=report.duplicates)):
            print(f"flagged: {_tally(flagged)}; dataset stats {name} --json lists them")
    if report.refused:
        raise OmniMotionError(f"{len(report.refused):,} of the files could not be read; the others were added")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} {count:,}" for kind, count in counts.items()) or "none"


@app.command()
def caption(name: _Name, as_json: Json = False) -> None:
    """Write each clip a structured caption: by the vision model at OMNIMOTION_CAPTION_URL, or else by measuring."""
    from omnimotion_backend.stores.datasets import Dataset
    from omnimotion_captioner import captioner

    with display.Status() as status:
        report = captioner.caption(
            Dataset.existing(name), lambda so_far: status.count("clip", so_far.done, so_far.clips)
        )
    if as_json:
        print(json.dumps(vars(report)))
    else:
        for line in report.failed:
            print(f"measured instead: {line}", file=sys.stderr)
        print(f"{name}: {report.written:,} clips captioned ({report.writer}); {report.unchanged:,} had been already")
    if report.failed:
        raise OmniMotionError(f"the model did not caption {len(report.failed):,} of the clips; run again to retry")


@app.command()
def stats(
    name: _Name,
    sheet: Annotated[
        Path | None, Option("--output", "-o", metavar="F.png", help="The contact sheet; by default in the data set.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a data set holds, and draw a contact sheet of it."""
    from omnimotion_backend.stores.datasets import Dataset
    from omnimotion_dataset import statistics

    dataset = Dataset.existing(name)
    sheet = sheet or dataset.folder / "contact-sheet.png"
    if sheet.suffix.lower() != ".png":
        raise OmniMotionError(f"cannot write {sheet}: a contact sheet is a .png file")
    statistics.write_contact_sheet(dataset, sheet)
    found = statistics.measure(dataset)
    if as_json:
        print(json.dumps(found.model_dump() | {"contact_sheet": str(sheet)}))
        return
    display.table(
        ["source", "task", "quality", "takes", "clips", "frames", "hours"],
        (
            [
                origin,
                source.task or "-",
                str(source.quality or "-"),
                f"{source.takes:,}",
                f"{source.clips:,}",
                f"{source.frames:,}",
                f"{source.hours:.2f}",
            ]
            for origin, source in found.sources.items()
        ),
    )
    print()
    display.table(
        ["captions by", "count", "words", "type-token ratio", "top verbs"],
        (
            [
                writer,
                f"{captions.count:,}",
                f"{captions.mean_words:.1f}",
                f"{captions.type_token_ratio:.3f}",
                " ".join(list(captions.top_verbs)[:6]),
            ]
            for writer, captions in found.captions.items()
        ),
    )
    for origin, source in found.sources.items():
        print(f"\n{origin}\n  splits: {_tally(source.splits)}")
        print(f"  flagged: {_tally(source.flagged)}\n  linked: {_tally(source.linked)}")
        print(f"  terms: {source.terms or 'not given'}")
    print(f"\ncontact sheet: {sheet}")


@app.command("list")
def list_datasets(as_json: Json = False) -> None:
    """List the data sets."""
    from omnimotion_backend.stores import datasets
    from omnimotion_motion.timing import FPS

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
def remove(
    name: _Name,
    takes: Annotated[
        list[str] | None, Option("--take", metavar="TAKE", help="Only this take, by its path in its source or its key.")
    ] = None,
    local: Annotated[bool, Option("--local", help="Leave the shared store's copy as it is.")] = False,
) -> None:
    """Delete a data set, or some of its takes. The files that it was made from are left alone."""
    from omnimotion_backend.stores import location, objects, shared_datasets
    from omnimotion_backend.stores.datasets import Dataset
    from omnimotion_motion.settings import Settings

    if takes:
        from omnimotion_dataset.removal import remove_takes

        print(f"{name}: removed {remove_takes(Dataset.existing(name), takes):,} takes")
        return
    dataset = Dataset(name)
    if not local:
        location.check_no_stopped_cluster()
    if Settings().storage_url and not local and shared_datasets.exists(store := objects.configured(), dataset):
        shared_datasets.remove(store, dataset)
        dataset.remove()
        print(f"{name}: removed, here and from the store")
    else:
        Dataset.existing(name).remove()
        print(f"{name}: removed")


@app.command()
def push(name: _Name, prefer: _Prefer = None) -> None:
    """Merge a data set's changes into the object store's copy."""
    from omnimotion_backend.stores import location, objects, shared_datasets
    from omnimotion_backend.stores.datasets import Dataset

    location.check_no_stopped_cluster()
    print(f"{name}: sent {shared_datasets.push(objects.configured(), Dataset.existing(name), prefer):,} files")


@app.command()
def pull(name: _Name, prefer: _Prefer = None) -> None:
    """Merge the object store's copy of a data set into this one, to train or evaluate on it here."""
    from omnimotion_backend.stores import location, objects, shared_datasets
    from omnimotion_backend.stores.datasets import Dataset

    location.check_no_stopped_cluster()
    fetched = shared_datasets.pull(objects.configured(), Dataset(name), prefer)
    print(f"{Dataset.existing(name).name}: fetched {fetched:,} files")
