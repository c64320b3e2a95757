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

import recipes

from omnimotion import models
from omnimotion_core.stores import checkpoints
from omnimotion_training import config
from omnimotion_training.trainer import Trainer

DATASETS = {"cmu": 1, "aistpp": 2, "rocketbox": 2, "mesh2motion": 2.5, "talk": 0.01}


class Timed(Trainer):
    def _problem(self, *arguments):
        began = time.perf_counter()
        problem = super()._problem(*arguments)
        self.loading = time.perf_counter() - began
        return problem


def rows(name, start, steps):
    recipe = config.load(name, steps * (1 if start else 4), start and checkpoints.load_record(start, "denoiser"))
    stages = [stage.model_copy(update={"steps": steps}) for stage in recipe.curriculum]
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        trainer = Timed(
            recipe.model_copy(update={"curriculum": stages}), DATASETS, Path(folder), recipes.CPU, model=start
        )
        for _ in range(recipe.schedule.steps):
            stage, began = trainer._period.conditions, time.perf_counter()
            trainer._step()
            times[" ".join(stage)].append((time.perf_counter() - began, trainer.loading))
    for stage, its in times.items():
        whole, loading = map(statistics.fmean, zip(*its[1:], strict=True))
        print(f"| `{name}` | {stage} | {whole:.2f} s | {1 - loading / whole:.0%} |", flush=True)


def main(steps=16):
    print("| Recipe | Conditions | A step | In the model and optimiser |\n|---|---|---|---|")
    rows("starter", None, int(steps))
    rows("fine-tune", models.find("starter"), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
