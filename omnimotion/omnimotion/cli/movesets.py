"""``moveset``."""

import sys
import tempfile
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from omnimotion.cli import jobs
from omnimotion.cli.options import Device, Fps, Model, NoMesh, Server
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion_proto.v1.jobs_pb2 import MoveSet


def moveset(
    source: Annotated[str | None, Argument(metavar="[SET|FILE]", help="By default third-person.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .glb, .vrm or .fbx; a .toml copies the set.")
    ] = None,
    rig: Annotated[Path | None, Option(metavar="F", help="Your character.")] = None,
    rig_mapping: Annotated[Path | None, Option("--rig-map", metavar="F.json", help="A mapping file for it.")] = None,
    style: Annotated[str, Option(metavar="TEXT", help="Words that colour every clip.")] = "",
    reference: Annotated[Path | None, Option(metavar="F", help="A motion whose style every clip takes.")] = None,
    weapon: Annotated[str, Option(metavar="W", help="Whose attacks to add; by default unarmed.")] = "",
    seed: Annotated[int | None, Option(metavar="N", help="By default one is drawn, and printed.")] = None,
    fps: Fps = None,
    in_place: Annotated[bool, Option("--in-place", help="Take out the travel.")] = False,
    no_mesh: NoMesh = False,
    job: Annotated[bool, Option("--job", help="Queue it on the server, and print the job's id.")] = False,
    model: Model = None,
    device: Device = None,
    server: Server = None,
) -> None:
    """Make a game character's whole move set as one file, with each clip's facts in a JSON file beside it."""
    from omnimotion_characters import formats
    from omnimotion_engine import requests
    from omnimotion_engine.movesets import definition, writing
    from omnimotion_motion.settings import Settings
    from omnimotion_proto.v1.jobs_pb2 import MoveSet

    if output is None:
        raise OmniMotionError("name the file to write, as in -o moves.glb")
    text = definition.read(source or definition.DEFAULT_SET)
    if output.suffix.lower() == ".toml":
        with files.replacing(output) as scratch:
            scratch.write_text(text, "utf-8")
        print(f"{output}: a copy of the set, to change")
        return
    form = {"rig": rig, "fps": fps, "in_place": in_place, "no_mesh": no_mesh, "format": output.suffix[1:]}
    common = requests.parse({"seed": seed, "reference": reference, "output": form})
    asked = MoveSet(definition=text, weapon=weapon, style=style, reference=common.reference, output=common.output)
    if seed is not None:
        asked.seed = seed
    character = formats.load_rig(rig, mapping=rig_mapping) if rig else None
    writing.check(output, character, asked.output)
    files.protect(*filter(None, (rig, rig_mapping, reference)))
    formats.check_destination(output, character, mesh=not no_mesh)
    files.check_writable(writing.facts_path(output))
    if (server := server or (None if model or device else Settings().server)) or job:
        if model or device or rig_mapping:
            raise OmniMotionError("--model, --device and --rig-map cannot be used with --server or --job")
        asked.name = output.stem if requests.is_file_name(output.stem) else "moves"
        if job:
            jobs.make_move_set(server, asked, None)
        else:
            _from_server(server, asked, [output, writing.facts_path(output)])
        return

    from omnimotion.generator import load_pipeline
    from omnimotion_engine.assets import Assets
    from omnimotion_engine.movesets.making import Maker

    assets = Assets()
    assets.rigs |= {asked.output.rig: character} if character else {}
    maker = Maker(asked, assets)
    clips = maker.make(load_pipeline(model, device))
    writing.write(clips, maker.seed, output, character, asked.output)
    for name, clip in clips.items():
        for event in clip.lacking:
            print(f"warning: {name} shows no {event}; change its text or its seed", file=sys.stderr)
    print(f"{output}: {len(clips)} clips, seed {maker.seed}; their facts are in {writing.facts_path(output)}")


def _from_server(server: str | None, asked: "MoveSet", paths: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs.make_move_set(server, asked, Path(folder, "moves.zip"))
        with zipfile.ZipFile(Path(folder, "moves.zip")) as archive:
            for path in paths:
                with files.replacing(path) as scratch:
                    scratch.write_bytes(archive.read(asked.name + path.suffix.lower()))
    print(f"{paths[0]}: its seed and its clips' facts are in {paths[1]}")
