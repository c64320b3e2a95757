"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[str | None, Option(metavar="NAME|DIR", help="The model; by default starter.")]
Device = Annotated[str | None, Option(metavar="D", help="cpu, cuda or the like; by default CUDA where there is one.")]
Fps = Annotated[float | None, Option(metavar="N", help="Frames a second of the result.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
Mapping = Annotated[
    Path | None, Option("--map", metavar="F.json", help="A mapping file: joint names, up axis or frame rate.")
]
NoMesh = Annotated[bool, Option("--no-mesh", help="Write the skeleton and the clip alone.")]
Take = Annotated[str | None, Option(metavar="NAME|N", help="Of several in the file; by default the longest.")]
Server = Annotated[str | None, Option(metavar="HOST:PORT", help="A gateway to use in place of this machine.")]
