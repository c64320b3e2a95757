"""``generate``, ``convert`` and ``pack``."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from omnimotion.cli.options import Device, Fps, Json, Mapping, Model, NoMesh, Server, Take
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion.staged import Staged
    from omnimotion_characters.formats.rigs import Rig
    from omnimotion_motion.motion import Miss, Motion
    from omnimotion_proto.v1.motion_pb2 import Summary
    from omnimotion_proto.v1.request_pb2 import GenerateRequest

    _Made = Iterator[tuple[dict[str, Any], tuple[Miss, ...]]]

_MAX_VARIATIONS = 1000
_SHOWN_MISSES = 5
_Output = Option("--output", "-o", metavar="FILE", help="A .glb, .fbx, .bvh, .vrma, .npz, .mp4 or .png file.")
_Rig = Annotated[Path | None, Option(metavar="F", help="Your character: a GLB, glTF, VRM, FBX or BVH humanoid.")]
_RigMapping = Annotated[Path | None, Option("--rig-map", metavar="F.json", help="A mapping file for the rig's joints.")]
_Size = Annotated[str | None, Option(metavar="WxH", help="Of a video or a picture, in pixels.")]


def generate(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Several play one after another.")] = None,
    output: Annotated[Path | None, _Output] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The whole length; by default 5 a text.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="By default one is drawn, and printed.")] = None,
    variations: Annotated[int, Option(metavar="N", help="Write this many, as NAME-1, NAME-2 and so on.")] = 1,
    request: Annotated[Path | None, Option(metavar="F.json", help="A request file, which flags override.")] = None,
    music: Annotated[Path | None, Option(metavar="F", help="Audio to dance to. It sets the length.")] = None,
    speech: Annotated[Path | None, Option(metavar="F", help="Audio to speak. It sets the length.")] = None,
    reference: Annotated[Path | None, Option(metavar="F", help="A motion whose style to take.")] = None,
    edit: Annotated[Path | None, Option(metavar="F", help="A motion to give back with one span made anew.")] = None,
    between: Annotated[str | None, Option(metavar="START:END", help="That span, in seconds.")] = None,
    take: Annotated[str | None, Option(metavar="NAME|N", help="The take to edit; by default the longest.")] = None,
    rig: _Rig = None,
    rig_mapping: _RigMapping = None,
    no_mesh: NoMesh = False,
    size: _Size = None,
    fps: Fps = None,
    loop: Annotated[bool, Option("--loop", help="Make the last frame lead into the first.")] = False,
    speed: Annotated[float | None, Option(metavar="M/S", help="Travel evenly, at the rig's own size.")] = None,
    direction: Annotated[float | None, Option(metavar="DEG", help="Travel this far left of the facing.")] = None,
    cycle: Annotated[bool, Option("--cycle", help="Make one stride, as a loop from the left foot.")] = False,
    rest: Annotated[str | None, Option(metavar="idle|F", help="Start and end in this pose.")] = None,
    turn: Annotated[float | None, Option(metavar="DEG", help="End turned this far to the left, at rest.")] = None,
    in_place: Annotated[bool, Option("--in-place", help="Take out the travel.")] = False,
    raw: Annotated[bool, Option("--raw", help="Skip the smoothing and the planting of feet.")] = False,
    model: Model = None,
    device: Device = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make an animation from text, music, speech, a reference clip and targets, in any mix."""
    from omnimotion.asking import make_request
    from omnimotion_characters import formats
    from omnimotion_engine import requests
    from omnimotion_engine.assets import Assets
    from omnimotion_motion.settings import Settings

    text = texts[0] if texts and len(texts) == 1 else texts or None
    conditions: dict[str, Any] = {"music": music, "speech": speech, "reference": reference, "edit": edit}
    form: dict[str, Any] = {"loop": loop or None, "fps": fps, "in_place": in_place or None, "raw": raw or None}
    form |= {"no_mesh": no_mesh or None, "size": size}
    form |= {"speed": speed, "direction": direction, "cycle": cycle or None, "rest": rest, "turn": turn}
    span = _span(between)
    asked = make_request(
        Assets(), text, request, seconds=seconds, seed=seed, between=span, **conditions, **form, rig=rig
    )
    if take is not None and not asked.HasField("edit"):
        raise OmniMotionError("--take chooses among the takes of the file that --edit names")
    if not 1 <= variations <= _MAX_VARIATIONS:
        raise OmniMotionError(f"variations: must be from 1 to {_MAX_VARIATIONS:,}, not {variations}")
    output = output or requests.file_name(asked)
    if output is None:
        raise OmniMotionError("name the file to write, as in -o walk.glb")
    numbered = [output.with_stem(f"{output.stem}-{number}") for number in range(1, variations + 1)]
    paths = numbered if variations > 1 else [output]
    character = formats.load_rig(asked.output.rig, mapping=rig_mapping) if asked.output.rig else None
    for path in [output, *paths]:
        formats.check_destination(path, character, **requests.appearance(asked.output))
    _check_inputs_are_kept(paths, [Path(getattr(*field)) for field in requests.file_fields(asked)])
    if server := server or (None if model or device else Settings().server):
        if model or device or rig_mapping or take:
            raise OmniMotionError("--model, --device, --rig-map and --take cannot be used with --server")
        made = _from_server(server, asked, paths)
    else:
        made = _embedded(model, device, asked, paths, take, character)
    for path, (facts, misses) in zip(paths, made, strict=True):
        report(path, facts, misses, as_json)


def report(path: Path, facts: dict[str, Any], misses: tuple["Miss", ...], as_json: bool) -> None:
    from omnimotion_engine.misses import worst

    listed = {"misses": [asdict(miss) for miss in misses]} if misses else {}
    line = f"{path}: {facts['seconds']:g} s, seed {facts['seed']}"
    print(json.dumps({"file": str(path)} | facts | listed) if as_json else line)
    for miss in worst(misses, _SHOWN_MISSES):
        print(f"warning: {miss}", file=sys.stderr)
    if len(misses) > _SHOWN_MISSES:
        print(f"warning: {len(misses) - _SHOWN_MISSES:,} more are missed; --json lists them", file=sys.stderr)


def _check_inputs_are_kept(outputs: list[Path], inputs: list[Path]) -> None:
    """Writing would refuse too, but only after the work is done."""
    files.protect(*inputs)
    for output in outputs:
        files.check_writable(output)


def facts_of(result: "Motion | Staged | Summary") -> dict[str, Any]:
    return {"seconds": result.seconds, "fps": result.fps, "seed": result.seed}


def _embedded(
    model: str | None,
    device: str | None,
    asked: "GenerateRequest",
    paths: list[Path],
    take: str | None,
    rig: "Rig | None",
) -> "_Made":
    from omnimotion import motions
    from omnimotion.generator import load_pipeline
    from omnimotion_engine import misses, planning, requests
    from omnimotion_engine.assets import Assets

    assets = Assets()
    assets.rigs |= {asked.output.rig: rig} if rig else {}
    edit = assets.edit(asked, take)
    plan = planning.plan(asked, assets)
    pipeline = load_pipeline(model, device, plan)
    for number, path in enumerate(paths):
        (motion,) = pipeline.run([replace(plan, seed=(plan.seed + number) % 2**64)])
        motions.Motion.adopt(motion, edit).save(path, rig=rig, **requests.appearance(asked.output))
        yield facts_of(motion), misses.of_result(motion, rig)


def _from_server(address: str, asked: "GenerateRequest", paths: list[Path]) -> "_Made":
    from omnimotion.client import connect
    from omnimotion_backend.rpc.motions import misses_of

    with connect(address) as client:
        asked = client.with_uploads(asked)
        for path in paths:
            summary = client.write(asked, path)
            asked.seed = (summary.seed + 1) % 2**64
            yield facts_of(summary), misses_of(summary)


def _span(between: str | None) -> tuple[float, float] | None:
    if between is None:
        return None
    try:
        start, end = map(float, between.split(":"))
    except ValueError as error:
        raise OmniMotionError(f"--between: must be two times in seconds, as in 3:4.5, not {between!r}") from error
    return start, end


def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A BVH, FBX, glTF, VRM or SMPL-family file.")],
    output: Annotated[Path, _Output],
    rig: _Rig = None,
    rig_mapping: _RigMapping = None,
    fps: Fps = None,
    no_mesh: NoMesh = False,
    size: _Size = None,
    take: Take = None,
    mapping: Mapping = None,
) -> None:
    """Convert a motion to another format, or to a preview."""
    from omnimotion_characters import formats
    from omnimotion_characters.formats.limits import picture_size

    character = formats.load_rig(rig, mapping=rig_mapping) if rig else None
    pixels = picture_size(size)
    formats.check_destination(output, character, mesh=not no_mesh, size=pixels)
    _check_inputs_are_kept([output], [source])
    recordings = formats.read(source, mapping)
    chosen = formats.choose(recordings, take)
    formats.save(chosen.motion, output, fps=fps, rig=character, mesh=not no_mesh, size=pixels)
    others = f', take "{chosen.name}" (--take chooses among {formats.take_names(recordings)})'
    print(f"{output}: {chosen.motion.seconds:.2f} s{others if len(recordings) > 1 and take is None else ''}")


def pack(
    sources: Annotated[list[Path], Argument(metavar="IN...", help="Motion files. Each clip is named after its file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .glb, .vrm or .fbx file.")],
    rig: _Rig = None,
    rig_mapping: _RigMapping = None,
    fps: Fps = None,
    no_mesh: NoMesh = False,
) -> None:
    """Write several motions as named clips of one file."""
    from omnimotion_characters import formats

    character = formats.load_rig(rig, mapping=rig_mapping) if rig else None
    formats.check_destination(output, character, mesh=not no_mesh)
    _check_inputs_are_kept([output], sources)
    clips: dict[str, Motion] = {}
    notes = []
    for source in sources:
        if source.stem in clips:
            raise OmniMotionError(f'two files would both make a clip named "{source.stem}"')
        recordings = formats.read(source)
        chosen = formats.choose(recordings, None)
        clips[source.stem] = chosen.motion
        if others := [recording for recording in recordings if recording is not chosen]:
            notes.append(f'{source}: packed "{chosen.name}", and left out {formats.take_names(others)}')
    formats.save_clips(clips, output, fps=fps, rig=character, mesh=not no_mesh)
    print(*notes, f"{output}: {len(clips):,} clips", sep="\n")
