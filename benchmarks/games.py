"""Loops, and the cost of a rig: python benchmarks/games.py RIG..."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import milliseconds

import omnimotion
from omnimotion_motion.motion import joined
from omnimotion_training.evaluation import actions, physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

LOOPED = ["walk-forward", "walk-backward", "sidestep-left", "jog", "run", "crawl", "jump", "jumping-jacks", "squat"]
LOOPED += ["kick-right", "punch-left", "wave", "clap", "dance", "stand-still"]


def loops(generator):
    ratios = []
    passed = []
    for action in LOOPED:
        for seed in range(3):
            asked = {"text": actions.wordings("train")[action][0], "seed": seed}
            jerks = physics.jerks(joined([loop := generator.generate(**asked, loop=True, in_place=True), loop]))[2:152]
            # Every jerk whose four frames lie within 3 of the seam.
            ratios.append([jerks[143:148].mean(), jerks[:143].mean()])
            passed.append([CHECKS[action](Figure(generator.generate(**asked, loop=loop))) for loop in (True, False)])
    seam, rest = np.array(ratios).T
    print(f"{len(ratios)} loops: jerk at the seam {seam.mean() / rest.mean():.2f} times the rest's", end="")
    print(f"; median {np.median(seam / rest):.2f}, worst {max(seam / rest):.2f}")
    print("pass their action's check: {:.0%} as loops, {:.0%} otherwise".format(*np.mean(passed, 0)))


def rigs(generator, paths, folder):
    motion = generator.generate("a person walks", seed=0)
    for path in paths:
        rig = omnimotion.load_rig(path)
        works = {"generating": lambda turn: generator.generate("a person walks", seed=turn)}
        for ending in ("glb", "fbx"):
            works[ending] = lambda turn, rig=rig, ending=ending: motion.save(folder / f"a.{ending}", rig=rig)
        print(Path(path).name, *(f"{name} {taken:.0f} ms" for name, taken in milliseconds(works, 3).items()), sep=", ")


if __name__ == "__main__":
    loaded = omnimotion.Generator("starter", "cpu")
    loops(loaded)
    with tempfile.TemporaryDirectory() as scratch:
        rigs(loaded, sys.argv[1:], Path(scratch))
