"""Draw a model's first seed for each of a file's prompts, as sheets for a judge to label by eye.

    python scripts/draw_prompts.py FOLDER [--model MODEL] [--prompts FILE.toml]

The file lists prompts by family, and is by default the held-out one. A prompt gets two rows: the whole body, and its
upper half from nearer, for the hands. FOLDER/labels.csv lists the prompts, with a column for the judge to fill in.
"""

import argparse
import csv
import tomllib
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import omnimotion
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, both
from omnimotion_training import evaluation

HELD_OUT = Path(evaluation.__file__).with_name("held_out_prompts.toml")
PROMPTS_ON_A_SHEET = 3
POSES = 8
CELL_WIDTH = 196
BODY_HEIGHT = 270
TITLE_HEIGHT = 24
NEAR_PIXELS = 640
"""The side of the picture that a near view is cut from."""
SHEET_WIDTH = POSES * CELL_WIDTH
BLOCK_HEIGHT = TITLE_HEIGHT + BODY_HEIGHT + CELL_WIDTH
LEAST_NEAR_METRES = 0.75


def texts_in(value):
    """A family is a list of prompts, or a table that holds one."""
    if isinstance(value, str):
        return [value]
    return [text for inner in (value.values() if isinstance(value, dict) else value) for text in texts_in(inner)]


def telling_frames(motion):
    """Half by time and half by how far the joints have moved, so that a quick action does not fall between poses."""
    steps = np.linalg.norm(np.diff(motion.joint_positions(), axis=0), axis=-1).mean(1)
    progress = np.r_[0, np.cumsum(steps + steps.mean() + 1e-6)]
    return np.searchsorted(progress, np.linspace(0, progress[-1], POSES)).clip(0, motion.frames - 1)


def near_view(scene, number, joints):
    """A square that holds the head and both hands."""
    shown = joints[[JOINT["head"], *both("middle3"), *both("wrist")]]
    marks = scene.marks(number, shown, NEAR_PIXELS, NEAR_PIXELS)
    metre = np.ptp(scene.marks(number, shown[0] + np.array([[0, 0, 0], [0, 1, 0]]), NEAR_PIXELS, NEAR_PIXELS)[:, 1])
    half = max(np.ptp(marks, axis=0).max() + 0.3 * metre, LEAST_NEAR_METRES * metre) / 2
    centre = ((marks.min(0) + marks.max(0)) / 2).clip(half, NEAR_PIXELS - half)
    picture = scene.draw(number, NEAR_PIXELS, NEAR_PIXELS).crop((*(centre - half), *(centre + half)))
    return picture.resize((CELL_WIDTH, CELL_WIDTH), Image.Resampling.LANCZOS)


def block(title, motion):
    picture = Image.new("RGB", (SHEET_WIDTH, BLOCK_HEIGHT), "white")
    pen = ImageDraw.Draw(picture)
    if motion:
        frames = telling_frames(motion)
        poses = motion[frames]
        scene = Scene(poses, 0)
        for number, joints in enumerate(poses.joint_positions()):
            left = number * CELL_WIDTH
            picture.paste(scene.draw(number, CELL_WIDTH, BODY_HEIGHT), (left, TITLE_HEIGHT))
            picture.paste(near_view(scene, number, joints), (left, TITLE_HEIGHT + BODY_HEIGHT))
            pen.text((left + 4, TITLE_HEIGHT + 2), f"{frames[number] / motion.fps:.1f} s", "black", font_size=13)
        leftward, _, forward = motion.root_position[-1] - motion.root_position[0]
        title += f"    (ends {forward:.1f} m forward, {leftward:.1f} m left)"
    pen.text((4, 2), title, "blue", font_size=17)
    return picture


def draw(generator, families, folder):
    folder.mkdir(parents=True, exist_ok=True)
    # A judge's labels are never written over.
    with (folder / "labels.csv").open("x", newline="", encoding="utf-8") as file:
        labels = csv.writer(file)
        labels.writerow(["sheet", "family", "prompt", "refusal", "recognisable and natural"])
        for family, prompts in families.items():
            texts = texts_in(prompts)
            for number, first in enumerate(range(0, len(texts), PROMPTS_ON_A_SHEET), 1):
                sheet = f"{family}-{number}.png"
                blocks = []
                for text in texts[first : first + PROMPTS_ON_A_SHEET]:
                    try:
                        blocks.append(block(text, generator.generate(text, seed=0)))
                        labels.writerow([sheet, family, text, "", ""])
                    except OmniMotionError as error:
                        blocks.append(block(f"{text}    REFUSED", None))
                        labels.writerow([sheet, family, text, error, "no"])
                Image.fromarray(np.concatenate(blocks)).save(folder / sheet)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--prompts", type=Path, default=HELD_OUT)
    options = parser.parse_args()
    if (options.folder / "labels.csv").exists():
        parser.error(f"{options.folder} already holds labels; name another folder")
    draw(omnimotion.Generator(options.model), tomllib.loads(options.prompts.read_text("utf-8")), options.folder)


if __name__ == "__main__":
    main()
