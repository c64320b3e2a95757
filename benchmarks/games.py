"""Loops: python benchmarks/games.py"""

import numpy as np

import omnimotion
from omnimotion_motion.motion import joined
from omnimotion_training.evaluation import actions, physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

LOOPED = ["walk", "walk-backward", "walk-left", "jog", "run", "crawl", "jump", "jumping-jacks", "squats"]
LOOPED += ["kick-right", "punch-left", "wave", "clap", "dance", "idle"]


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


if __name__ == "__main__":
    loaded = omnimotion.Generator("starter", "cpu")
    loops(loaded)
