"""``inspect``."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from omnimotion.cli.options import Json, Mapping, Take
from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError

if TYPE_CHECKING:
    from omnimotion_characters.inspection import Inspection

_LISTED_BONES = 200


def inspect(
    source: Annotated[Path, Argument(metavar="FILE", help="A motion file or a character.")],
    folder: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where to write the picture and the mapping file.")
    ] = Path(),
    take: Take = None,
    mapping: Mapping = None,
    as_json: Json = False,
) -> None:
    """Show a file's takes, people and joints, draw it, and write a mapping file to edit."""
    from omnimotion_characters import formats, inspection
    from omnimotion_characters.formats.inputs import Input
    from omnimotion_characters.retargeting.hints import Hints

    found = inspection.inspect(Input.read(source, Hints.read(mapping) if mapping else Hints()))
    if not (found.recordings or found.bones):
        raise OmniMotionError(f"{source}: {found.motion_problem}")
    chosen = formats.choose(found.recordings, take) if found.recordings else None
    report = _report(found)
    for entry, recording in zip(report["takes"], found.recordings, strict=True):
        entry["chosen"] = recording is chosen
    files.make_folder(folder)
    if picture := found.picture(chosen):
        report["picture"] = str(folder / f"{source.stem}.inspect.png")
        with files.replacing(Path(report["picture"])) as scratch:
            picture.save(scratch, "PNG")
    if content := found.mapping():
        report["mapping"] = str(_written(folder, source.stem, json.dumps(content, indent=2, ensure_ascii=False) + "\n"))
    print(json.dumps(report) if as_json else "\n".join(_lines(report)))
    if found.rig_problem and not found.recordings:
        raise OmniMotionError(f"{source}: {found.rig_problem}")


def _written(folder: Path, stem: str, text: str) -> Path:
    """A mapping file that is there may have been edited, so one that differs gets another name."""
    path = folder / f"{stem}.map.json"
    number = 1
    while path.exists() and path.read_bytes() != text.encode():
        number += 1
        path = folder / f"{stem}.map-{number}.json"
    if not path.exists():
        files.write_bytes(path, text.encode())
    return path


def _report(found: "Inspection") -> dict[str, Any]:
    takes = [
        {"take": each.take, "person": each.person, "seconds": round(each.motion.seconds, 3), "fps": each.motion.fps}
        for each in found.recordings
    ]
    report: dict[str, Any] = {"file": found.file.name, "takes": takes, "motion_problem": found.motion_problem}
    if found.bones:
        surfaces = found.rig.surfaces if found.rig else ()
        report["rig"] = {
            "problem": found.rig_problem,
            "bones": found.bones,
            "vertices": sum(len(surface.positions) for surface in surfaces),
            "shapes": list(dict.fromkeys(name for surface in surfaces for name in surface.shapes)),
            "size": round(found.rig.size, 3) if found.rig else None,
            "joints": found.joints,
            "follow": found.followers,
            "twist": {bone: round(share, 2) for bone, share in found.twists.items()},
        }
    return report


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield "Takes:" if report["takes"] else f"No takes: {report['motion_problem']}"
    for number, take in enumerate(report["takes"], 1):
        name = "/".join(filter(None, (take["take"], take["person"]))) or "(no name)"
        default = "  (chosen)" * (take["chosen"] and len(report["takes"]) > 1)
        yield f"  {number:>3}  {name}: {take['seconds']:.2f} s at {take['fps']:g} fps{default}"
    if people := list(dict.fromkeys(filter(None, (take["person"] for take in report["takes"])))):
        yield f"People: {', '.join(people)}"
    if rig := report.get("rig"):
        yield from _rig_lines(rig)
    if "picture" in report:
        yield f"Picture: {report['picture']}"
    if "mapping" in report:
        yield f"Mapping: {report['mapping']} (edit it, and give it as --rig-map or --map)"


def _rig_lines(rig: dict[str, Any]) -> Iterator[str]:
    if rig["problem"]:
        yield f"Not usable as a rig: {rig['problem']}"
    else:
        counts = f"{len(rig['bones']):,} nodes, {rig['vertices']:,} vertices, {len(rig['shapes']):,} shapes"
        yield f"As a rig: {counts}, and legs {rig['size']:g} times as long as ours"
    if not rig["joints"]:
        unlisted = len(rig["bones"][_LISTED_BONES:])
        yield f"Bones: {', '.join(filter(None, rig['bones'][:_LISTED_BONES]))}" + f" and {unlisted:,} more" * bool(
            unlisted
        )
        return
    yield "Joints:"
    yield from (f"  {ours:<18}{theirs}" for ours, theirs in rig["joints"].items())
    if rig["follow"]:
        yield "Bones that follow them:"
    for bone, ours in rig["follow"].items():
        yield f"  {ours:<18}{bone}" + (f"  (twist, {rig['twist'][bone]:.0%})" if bone in rig["twist"] else "")
