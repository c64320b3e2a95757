"""Draw stages large, to be judged by eye.

python scripts/draw_stage.py pairs FOLDER [ACTION ...] [--rigs A B] [--seeds N] [--model M] [--video]
python scripts/draw_stage.py scene REQUEST.json PICTURE.png [--times S ...] [--model M]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import omnimotion
from omnimotion_characters import formats, scenery
from omnimotion_characters.formats.portraits import figure_of
from omnimotion_characters.rendering.camera import Viewpoint
from omnimotion_characters.rendering.company import Company
from omnimotion_characters.rendering.scene import Scene
from omnimotion_engine.staging import pairs
from omnimotion_motion import props

MEETING_SECONDS = 2.5
MUG = {"name": "mug", "kind": "prop", "position": [-1.3, 0.8, 0.35], "size": [0.07, 0.12, 0.07]}
TABLE = {"name": "table", "position": [-1.3, 0, 0.5], "size": [0.5, 0.8, 0.4]}
PAIR_VIEWS = np.radians([-38, 110])
"""From the side of a pair that stands along X, and from behind one shoulder on the other side."""
PAIR_PANEL = 400, 480
PAIR_POSES = 5
SCENE_PANEL = 400, 250
SCENE_COLUMNS = 4
LABEL_COLOUR = 90, 96, 110


def pair_request(action: str, rigs: Sequence[str | None]) -> dict:
    """Two who walk up to each other for one action. In a hand-over, the first fetches a mug."""
    cast = [
        {"name": name, "start": {"position": [x, 0, 0]}, "output": {"rig": rig}}
        for name, x, rig in zip(("first", "second"), (-1.3, 1.3), rigs, strict=True)
    ]
    together = {"action": action, "who": ["first", "second"], "time": MEETING_SECONDS}
    if pairs.load()[action].passing is None:
        return {"cast": cast, "together": [together]}
    cast[0]["start"] = {"position": [-1.3, 0, -0.2], "heading": 0}
    together |= {"with": "mug", "time": 2 * MEETING_SECONDS, "position": [0, 0, -0.2]}
    return {"cast": cast, "together": [together], "scene": {"things": [TABLE, MUG]}}


def scene_of(staged: omnimotion.Staged, view: Viewpoint | None = None, lag_seconds: float = 0) -> Scene:
    (motion, figure), *others = (
        (motion, rig and figure_of(rig, motion).scaled(rig.size))
        for motion, rig in zip(staged.values(), staged.rigs.values(), strict=True)
    )
    held = props.shared(formats.props_of(staged[name], staged.rigs[name]) for name in staged)
    return Scene(motion, lag_seconds, figure, Company(others, scenery.pieces_of(staged.scene, held)), view)


def panels(
    staged: omnimotion.Staged, seconds: Sequence[float], size: tuple[int, int], views: Sequence[Viewpoint | None]
) -> list[Image.Image]:
    """Every time from the first view, and then from the next."""
    motion = next(iter(staged.values()))
    pictures = []
    for view in views:
        scene = scene_of(staged, view)
        for second in seconds:
            pictures.append(scene.draw(min(round(second * motion.fps), motion.frames - 1), *size))
            ImageDraw.Draw(pictures[-1]).text((6, 4), f"{second:.2f} s", LABEL_COLOUR, font_size=14)
    return pictures


def sheet(pictures: Sequence[Image.Image], columns: int) -> Image.Image:
    width, height = pictures[0].size
    whole = Image.new("RGB", (columns * width, -(-len(pictures) // columns) * height), "white")
    for place, picture in enumerate(pictures):
        whole.paste(picture, (place % columns * width, place // columns * height))
    return whole


def telling_seconds(action: pairs.PairedAction) -> list[float]:
    """Before the touch, at its start, middle and end, and after it."""
    touching = [key.t for role in action.roles for key in (*role.left, *role.right) if key.touches]
    first, last = min(touching), max(touching)
    if last - first < 0.3:
        return [first - 0.25, first, last + 0.15, last + 0.45, last + 0.9]
    return [first - 0.35, first, (first + last) / 2, last, last + 0.45]


def draw_pairs(generator: omnimotion.Generator, arguments: argparse.Namespace) -> None:
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.actions or pairs.load():
        for seed in range(1, arguments.seeds + 1):
            request = pair_request(name, [rig if rig != "-" else None for rig in arguments.rigs])
            staged = generator.stage(request, seed=seed)
            seconds = request["together"][0]["time"] + np.array(telling_seconds(pairs.load()[name]))
            path = arguments.folder / f"{name}-{seed}.png"
            sheet(panels(staged, seconds, PAIR_PANEL, [*map(Viewpoint, PAIR_VIEWS)]), PAIR_POSES).save(path)
            if arguments.video:
                staged.save(path.with_suffix(".mp4"))
            print(path, *staged.misses, sep="\n  ")


def moments(staged: omnimotion.Staged, seconds: Sequence[float] | None = None) -> Image.Image:
    """By default twelve that are evenly spaced, clear of both ends."""
    seconds = seconds or np.linspace(0, staged.seconds, 3 * SCENE_COLUMNS + 2)[1:-1].tolist()
    return sheet(panels(staged, seconds, SCENE_PANEL, [None]), SCENE_COLUMNS)


def draw_scene(generator: omnimotion.Generator, arguments: argparse.Namespace) -> None:
    staged = generator.stage(arguments.request)
    moments(staged, arguments.times).save(arguments.picture)
    print(arguments.picture, *staged.misses, sep="\n  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    of_pairs = commands.add_parser("pairs", help="A sheet for each paired action, from two sides.")
    of_pairs.add_argument("folder", type=Path)
    of_pairs.add_argument("actions", nargs="*")
    of_pairs.add_argument("--rigs", nargs=2, default=["-", "-"], help="Two files, or - for the mannequin.")
    of_pairs.add_argument("--seeds", type=int, default=1)
    of_pairs.add_argument("--video", action="store_true")
    of_pairs.set_defaults(draw=draw_pairs)
    of_scene = commands.add_parser("scene", help="A sheet of moments from a stage's request.")
    of_scene.add_argument("request", type=Path)
    of_scene.add_argument("picture", type=Path)
    of_scene.add_argument("--times", nargs="+", type=float)
    of_scene.set_defaults(draw=draw_scene)
    for command in (of_pairs, of_scene):
        command.add_argument("--model")
    given = parser.parse_args()
    given.draw(omnimotion.Generator(given.model), given)
