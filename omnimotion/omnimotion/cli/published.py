"""``model``."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

from omnimotion.cli import display
from omnimotion.cli.options import Json
from omnimotion_motion.errors import OmniMotionError

app = Typer(help="Export, distil, publish and list models.", rich_markup_mode=None)


@app.command()
def publish(folder: Annotated[str, Argument(metavar="DIR")], name: Annotated[str, Argument(metavar="NAME")]) -> None:
    """Put a checkpoint in the store, under a name that --model then takes. A published model never changes."""
    from omnimotion import models
    from omnimotion_backend.stores.catalogue import Catalogue

    if name in models.built_in_models():
        raise OmniMotionError(f'"{name}" is a built-in model; choose another name')
    print(f"{name}: published as {Catalogue().publish(models.find(folder), name)}")


@app.command()
def export(
    model: Annotated[str, Argument(metavar="DIR")],
    float32: Annotated[bool, Option("--float32", help="Multiply exactly, and at half the speed.")] = False,
) -> None:
    """Write a checkpoint's graphs.zip, with which it generates fast and without torch."""
    from omnimotion import models
    from omnimotion_training import exporting

    folder = models.find(model)
    exporting.export(folder, int8=not float32)
    print(f"{folder}: exported; it now generates without torch")


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """List the built-in and the published models."""
    from omnimotion import models
    from omnimotion_backend.stores import location
    from omnimotion_backend.stores.catalogue import Catalogue
    from omnimotion_engine import checkpoints

    location.check_embedded_is_meant()
    catalogue = Catalogue()
    found = {name: checkpoints.load_record(folder, "denoiser") for name, folder in models.built_in_models().items()}
    found |= {name: catalogue.record_of(row["checkpoint"]) for name, row in catalogue.models().items()}
    if as_json:
        shown = {"conditions", "text_encoder"}
        rows = [
            {
                "name": name,
                "checkpoint": record.id,
                "parts": record.parts,
                "terms": record.terms,
                **record.model_dump(include=shown),
            }
            for name, record in found.items()
        ]
        print(json.dumps(rows))
    else:
        lines = (
            [name, record.id, " ".join(record.conditions), " ".join(record.terms)] for name, record in found.items()
        )
        display.table(["name", "checkpoint", "conditions", "data"], lines)
