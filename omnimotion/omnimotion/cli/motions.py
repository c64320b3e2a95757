"""``generate`` and ``convert``."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from omnimotion.cli.options import Device, Fps, Json, Mapping, Model
from omnimotion_core.errors import OmniMotionError

_MAX_VARIATIONS = 1000
_Output = Option("--output", "-o", metavar="FILE", help="A .glb, .fbx, .bvh, .npz, .mp4 or .png file.")
_Rig = Annotated[Path | None, Option(metavar="F", help="Your character: a GLB, glTF, VRM, FBX or BVH humanoid.")]
_RigMapping = Annotated[Path | None, Option("--rig-map", metavar="F.json", help="A mapping file for the rig's joints.")]


def generate(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Several play one after another.")] = None,
    output: Annotated[Path | None, _Output] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The whole length; by default 5 a text.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default one is drawn, and printed.")] = None,
    variations: Annotated[int, Option(metavar="N", help="Write this many, as NAME-1, NAME-2 and so on.")] = 1,
    request: Annotated[Path | None, Option(metavar="F.json", help="A request file, which flags override.")] = None,
    rig: _Rig = None,
    rig_mapping: _RigMapping = None,
    fps: Fps = None,
    in_place: Annotated[bool, Option("--in-place", help="Take out the travel.")] = False,
    raw: Annotated[bool, Option("--raw", help="Skip the smoothing and the planting of feet.")] = False,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Make an animation from text."""
    from omnimotion.generator import load_pipeline, make_request
    from omnimotion_core import formats
    from omnimotion_gateway import requests

    text = texts[0] if texts and len(texts) == 1 else texts or None
    asked = make_request(text, request, seconds, seed, fps=fps, in_place=in_place or None, raw=raw or None)
    plan = requests.plan(asked)
    if not 1 <= variations <= _MAX_VARIATIONS:
        raise OmniMotionError(f"variations: must be from 1 to {_MAX_VARIATIONS:,}, not {variations}")
    output = output or requests.file_name(asked)
    if output is None:
        raise OmniMotionError("name the file to write, as in -o walk.glb")
    rig = rig or (request.parent / asked.output.rig if request and asked.output.rig else None)
    character = formats.load_rig(rig, mapping=rig_mapping) if rig else None
    formats.check_destination(output, character)
    paths = (
        [output.with_stem(f"{output.stem}-{number + 1}") for number in range(variations)]
        if variations > 1
        else [output]
    )
    for path in paths:
        formats.check_destination(path, character)
    pipeline = load_pipeline(model, device)
    for number, path in enumerate(paths):
        (motion,) = pipeline.run([replace(plan, seed=(plan.seed + number) % 2**64)])
        motion.save(path, rig=character)
        facts = {"file": str(path), "seconds": motion.seconds, "fps": motion.fps, "seed": motion.seed}
        print(json.dumps(facts) if as_json else f"{path}: {motion.seconds:g} s, seed {motion.seed}")


def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A BVH, FBX, glTF, VRM or SMPL-family file.")],
    output: Annotated[Path, _Output],
    rig: _Rig = None,
    rig_mapping: _RigMapping = None,
    fps: Fps = None,
    take: Annotated[
        str | None, Option(metavar="NAME|N", help="Of several in the file; by default the longest.")
    ] = None,
    mapping: Mapping = None,
) -> None:
    """Convert a motion to another format, or to a preview."""
    from omnimotion_core import formats

    character = formats.load_rig(rig, mapping=rig_mapping) if rig else None
    formats.check_destination(output, character)
    if output.exists() and source.exists() and output.samefile(source):
        raise OmniMotionError(f"cannot write {output}: it is the input, which would be lost")
    recordings = formats.read(source, mapping)
    chosen = formats.choose(recordings, take)
    chosen.motion.save(output, fps=fps, rig=character)
    others = f', take "{chosen.name}" (--take chooses among {formats.take_names(recordings)})'
    print(f"{output}: {chosen.motion.seconds:.2f} s{others if len(recordings) > 1 and take is None else ''}")
