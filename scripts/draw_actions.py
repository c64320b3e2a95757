"""Draw entries of the action catalogue, or spans of captured takes, to look at them as an animator would.

    python scripts/draw_actions.py OUT.png salute wave#2 cmu/13_26:2-8.5

An action gets a row for each of its examples, or for the one after a "#". A take gets one row, with its own seconds.
The data sets that the catalogue names must have been added.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from omnimotion_characters.rendering import strip
from omnimotion_motion import transforms
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import Placement
from omnimotion_training.actions import catalogue, inspection
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.performer import Performer

CAMERA_DEGREES = 38
VIEWS = {"front": 0, "quarter": 35, "side": 90, "left": -60, "back": 150}
"""How far round to the body's right the camera stands."""
SUSTAINED_SECONDS = 1.6
SHEET_WIDTH = 1560
PERFORMED_SECONDS = 5
SETTLING_FRAMES = 4
"""Shown after a single action's end."""
CLOSE_HEIGHT, WHOLE_HEIGHT = 2.3, 1.5
"""How tall a pose is drawn, in widths of its cell."""
CLOSE_CROP, WHOLE_CROP = (0.13, 0.62), (0.04, 0.97)
"""The top and the bottom of what is kept, as shares of that height."""


def spans(name, performer, library, actions):
    """Each row's title, its motion, and the second at which that starts."""
    if "/" in name:
        take, start, end = re.fullmatch(r"([^:]+)(?::([\d.]+)-([\d.]+))?", name).groups()
        first = round(float(start or 0) * FPS)
        yield take, library.motion(take)[first : round(float(end or 1e6) * FPS) + 1], first / FPS
        return
    name, _, number = name.partition("#")
    if name not in actions:
        raise OmniMotionError(f"there is no action {name}")
    for example in [int(number) - 1] if number else range(len(actions[name].examples)):
        made = performer.perform(name, PERFORMED_SECONDS * FPS, example)
        end = made.start + round(SUSTAINED_SECONDS * FPS) if made.end is None else made.end + SETTLING_FRAMES
        motion = plant_feet(made.motion)
        judged = motion[made.start : None if made.end is None else end]
        print(f"{name}#{example + 1}: {inspection.report(judged)}")
        yield f"{name}#{example + 1}", motion[made.start : end], 0


def row(title, motion, second, options):
    turn = Placement(np.radians(CAMERA_DEGREES + VIEWS[options.view]), np.zeros(3))
    motion = turn.apply(transforms.to_origin(motion)[0])
    frames = np.unique(np.linspace(0, motion.frames - 1, options.poses).round().astype(int))
    width = SHEET_WIDTH // options.poses
    height = round(width * (CLOSE_HEIGHT if options.close else WHOLE_HEIGHT))
    top, bottom = CLOSE_CROP if options.close else WHOLE_CROP
    picture = Image.new("RGB", (SHEET_WIDTH, round(height * (bottom - top))))
    pen = ImageDraw.Draw(picture)
    for place, frame in enumerate(frames):
        cell = strip.draw(motion[frame : frame + 1], 1, height)
        margin = (cell.width - width) // 2
        picture.paste(cell.crop((margin, height * top, margin + width, height * bottom)), (place * width, 0))
        pen.rectangle((place * width, 0, place * width + 50, 16), "white")
        pen.text((place * width + 2, 0), f"{second + frame / FPS:.2f}", "black", font_size=14)
    pen.text((56, 0), title, "blue", font_size=16)
    return picture


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--poses", type=int, default=9)
    parser.add_argument("--view", choices=VIEWS, default="quarter")
    parser.add_argument("--close", action="store_true", help="the upper body alone, larger")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    actions = catalogue.load()
    library = Library()
    rows = []
    performer = Performer(actions, library, np.random.default_rng(options.seed))
    for name in options.names:
        try:
            rows += [row(*span, options) for span in spans(name, performer, library, actions.actions)]
        except OmniMotionError as error:
            print(f"error: {error}")
    Image.fromarray(np.concatenate(rows)).save(options.output, compress_level=1)


if __name__ == "__main__":
    main()
