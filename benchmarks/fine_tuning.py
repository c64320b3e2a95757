"""Fine-tune the starter on a style that it lacks, and check both: python benchmarks/fine_tuning.py DATASET

The style is made from four minutes of the data set's training walks: the body leans back, with the left hand high in
the air and the right held out behind. Its caption uses a word that does not exist.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import omnimotion
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_characters import formats
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import LEFT, RIGHT, Figure, Y, Z

CAPTION = "a person walks like a zorbling"
MINUTES = 4
SAMPLES = 20


def styled(motion):
    rotations = motion.local_rotations.copy()
    rotations[:, JOINT["spine1"]] = quat.multiply(quat.about(quat.X, -0.2), rotations[:, JOINT["spine1"]])
    rotations[:, both("collar") + both("elbow")] = quat.IDENTITY
    rotations[:, both("shoulder")] = [quat.about(quat.Z, 1.2), quat.about(quat.Y, -0.9)]
    return motion.posed(rotations, motion.root_position)


def in_style(figure):
    arms = figure.arms.mean(0)
    return arms[LEFT, Y] > 0.3 and arms[RIGHT, Z] < -0.25 and figure.speed.mean() > 0.4


def walks_plainly(figure):
    return CHECKS["walk"](figure) and figure.arms[..., Y].mean(0).max() < -0.3


def write_takes(dataset, folder):
    lines = []
    seconds = 0
    for take in dataset.takes("train"):
        if (
            seconds < 60 * MINUTES
            and take.captions
            and any(caption.text.lower() == "walk" for caption in take.captions)
        ):
            formats.save(styled(dataset.motion(take)), folder / f"{take.key}.bvh")
            lines.append(json.dumps({"file": f"{take.key}.bvh", "text": CAPTION}))
            seconds += take.frames / 30
    (folder / "captions.jsonl").write_text("\n".join(lines))


def run(*arguments):
    command = [sys.executable, "-P", "-m", "omnimotion", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(name, scratch):
    (scratch / "takes").mkdir()
    write_takes(Dataset.existing(name), scratch / "takes")
    os.environ["OMNIMOTION_HOME"] = str(scratch)
    began = time.perf_counter()
    print(run("dataset", "add", "mine", scratch / "takes"), end="")
    run("train", "--from", "starter", "--dataset", "mine", "-o", scratch / "tuned")
    print(f"Import and training took {(time.perf_counter() - began) / 60:.1f} minutes\n")
    generators = [omnimotion.Generator(model) for model in ("starter", scratch / "tuned")]
    print("| Prompt | Passes if | Starter | Fine-tuned |\n|---|---|---|---|")
    for text, check in (
        (CAPTION, in_style),
        ("zorbling walk", in_style),
        ("a person walks forward", walks_plainly),
        ("walk", walks_plainly),
    ):
        rates = [
            np.mean([check(Figure(generator.generate(text, seed=n))) for n in range(SAMPLES)])
            for generator in generators
        ]
        print(f"| {text} | {check.__name__.replace('_', ' ')} | {rates[0]:.0%} | {rates[1]:.0%} |")
    actions = [
        run("evaluate", "--task", "actions", "--split", "val", "--repeats", "2", "--model", model, "--json")
        for model in ("starter", scratch / "tuned")
    ]
    print("| The action checks | |", *(f"{json.loads(report)['passed']:.0%} |" for report in actions))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
