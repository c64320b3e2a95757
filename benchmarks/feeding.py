"""What the processor must do for each step of a run on a GPU: python benchmarks/feeding.py RUN [BATCHES]

RUN is the folder of a run, which is only read. No GPU is needed: these are the costs that would leave one waiting.
"""

import sys
import time
from itertools import islice
from pathlib import Path

import torch
from torch.profiler import profile

from omnimotion_training import run_state
from omnimotion_training.trainer import Trainer


def main(folder, batches=40):
    batches = int(batches)
    record, _ = run_state.load(Path(folder))
    run = record.config.run.model_copy(update={"workers": 1, "compile": False})
    recipe = record.config.model_copy(update={"run": run})
    trainer = Trainer(recipe, record.datasets, Path(folder), torch.device("cpu"), resume=True)

    problems = trainer._problems.for_training(trainer._corpus, 0)
    # The first batches of each length fill caches.
    for _ in islice(problems, batches):
        pass
    began = time.perf_counter()
    receiving = 0
    for _ in range(batches):
        busy = time.process_time()
        problem = next(problems)
        receiving += time.process_time() - busy
    print(f"a worker draws a batch in {1000 * (time.perf_counter() - began) / batches:.0f} ms")
    print(f"the process that steps spends {1000 * receiving / batches:.1f} ms on receiving it")

    trainer._step(problem)
    with profile() as operators:
        trainer._step(problem)
    called = [event for event in operators.events() if event.name.startswith("aten::")]
    outermost = [event for event in called if not (event.cpu_parent and event.cpu_parent.name.startswith("aten::"))]
    print(f"a step calls {len(outermost):,} of torch's operators, views included")


if __name__ == "__main__":
    main(*sys.argv[1:])
