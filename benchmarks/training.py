"""How training divides its time: python benchmarks/training.py [STEPS]

The data sets of the model card must have been added. Loading is all that makes a batch: drawing, cutting, goals,
references, audio, text and noise.
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch

from omnimotion import models
from omnimotion_engine import checkpoints
from omnimotion_training import config, curriculum
from omnimotion_training.trainer import Trainer

DATASETS = {"cmu": 1, "aistpp": 2, "rocketbox": 2, "mesh2motion": 2.5, "talk": 0.01}


def seconds_in(owner, method):
    """A list that gains the length of each call of an object's method."""
    work = getattr(owner, method)
    lengths = []

    def timed(*arguments):
        began = time.perf_counter()
        result = work(*arguments)
        lengths.append(time.perf_counter() - began)
        return result

    setattr(owner, method, timed)
    return lengths


def rows(name, start, steps):
    recipe = config.load(name, steps * (1 if start else 4), start and checkpoints.load_record(start, "denoiser"))
    stages = [stage.model_copy(update={"steps": steps}) for stage in recipe.curriculum]
    recipe = recipe.model_copy(update={"curriculum": stages})
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        trainer = Trainer(recipe, DATASETS, Path(folder), torch.device("cpu"), model=start)
        learning = seconds_in(trainer, "_step")
        drawing = seconds_in(trainer._problems, "_for_step")
        # In fine-tuning, a step includes a pass of the model that is rehearsed.
        teaching = seconds_in(trainer._rehearsal, "answered") if start else [0]
        for step, problem in enumerate(trainer._problems.for_training(trainer._corpus, 0)):
            stage = curriculum.at(trainer._record.periods, step).conditions
            trainer._step(problem)
            times[", ".join(stage)].append((learning[-1] + teaching[-1] + drawing[-1], drawing[-1]))
    for stage, steps in times.items():
        step, loading = map(statistics.fmean, zip(*steps[1:], strict=True))
        print(f"| `{name}` | {stage} | {step:.2f} s | {1 - loading / step:.0%} |", flush=True)


def main(steps=16):
    print("| Recipe | Conditions | A step | In the model and optimiser |\n|---|---|---|---|")
    rows("starter", None, int(steps))
    rows("fine-tune", models.find("starter"), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
