"""Perform the action catalogue into the data set `actions`, in place of any earlier one.

    python scripts/build_actions.py [--takes 20] [NAME...]

The data sets that the catalogue names must have been added, and mended by `mend_captures.py`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import catalogue
from omnimotion_training.actions.building import Builder


def store(dataset, takes, names):
    builder = Builder(catalogue.load(), takes)
    return sum(builder.store(Dataset(dataset), name) for name in names)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="by default, every action")
    parser.add_argument("--takes", type=int, default=20, help="of an action of the usual weight")
    parser.add_argument("--dataset", default="actions")
    options = parser.parse_args()
    actions = catalogue.load()
    dataset = Dataset(options.dataset)
    builder = Builder(actions, options.takes)
    if dataset.folder.exists():
        dataset.remove()
    with dataset.writing():
        builder.store_origin(dataset)
        names = options.names or list(actions.actions)
        cores = usable_cores()
        with ProcessPoolExecutor(cores) as pool:
            shares = [names[core::cores] for core in range(cores)]
            frames = sum(pool.map(partial(store, options.dataset, options.takes), shares))
    print(f"{dataset.name}: {len(dataset.takes()):,} takes, {frames / FPS / 3600:.1f} hours")


if __name__ == "__main__":
    main()
