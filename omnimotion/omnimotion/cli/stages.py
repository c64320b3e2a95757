"""``stage``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from omnimotion.cli import jobs, motions
from omnimotion.cli.options import Device, Fps, Json, Model, NoMesh, Server
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError


def stage(
    request: Annotated[Path, Argument(metavar="FILE.json", help="The cast, the scene and what they do together.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .glb, .fbx, .mp4 or .png file.")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The whole length.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default one is drawn, and printed.")] = None,
    fps: Fps = None,
    no_mesh: NoMesh = False,
    size: Annotated[str | None, Option(metavar="WxH", help="Of a video or a picture, in pixels.")] = None,
    job: Annotated[bool, Option("--job", help="Queue it on the server, and print the job's id.")] = False,
    model: Model = None,
    device: Device = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make a scene of several characters, and write them, their things and their sound as one file."""
    from omnimotion.asking import make_stage_request
    from omnimotion_characters.formats import stages
    from omnimotion_engine import requests
    from omnimotion_engine.assets import Assets
    from omnimotion_motion.settings import Settings

    assets = Assets()
    asked = make_stage_request(assets, request, seconds=seconds, seed=seed, fps=fps, no_mesh=no_mesh or None, size=size)
    output = output or requests.file_name(asked)
    if output is None:
        raise OmniMotionError("name the file to write, as in -o scene.glb")
    appearance = requests.appearance(asked.output)
    stages.check_format(output, **appearance)
    files.protect(*(Path(getattr(*field)) for field in requests.file_fields(asked)))
    if not job:
        files.check_writable(output)
    server = server or (None if model or device else Settings().server)
    if (server and model) or ((server or job) and device):
        raise OmniMotionError("--model cannot be used with --server, nor --device with --server or --job")
    if job:
        jobs.submit_stage(server, model, asked, output)
    elif server:
        from omnimotion.client import connect
        from omnimotion_backend.rpc.motions import misses_of

        with connect(server) as client:
            summary = client.write(client.with_uploads(asked), output)
        motions.report(output, motions.facts_of(summary), misses_of(summary), as_json)
    else:
        from omnimotion.generator import load_pipeline
        from omnimotion.staged import Staged
        from omnimotion_engine.staging.production import Production

        production = Production(asked, assets)
        staged = Staged(production.perform(load_pipeline(model, device)))
        staged.save(output, **appearance)
        motions.report(output, motions.facts_of(staged), staged.misses, as_json)
