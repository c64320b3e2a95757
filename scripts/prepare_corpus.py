"""Make every data set that the starter learns from, under OMNIMOTION_HOME, and print the large recipe's command.

    python scripts/prepare_corpus.py DATA

DATA holds a folder for each source that the model card lists. Steps that are done already are skipped, except that
`actions` and `talk` are built anew with --rebuild, as they must be after a change to the catalogue.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from omnimotion_backend.stores import datasets

SCRIPTS = Path(__file__).parent
WEIGHTS = {
    "actions": 1,
    "cmu": 1,
    "accad": 3,
    "o3de": 35,
    "100style": 4,
    "reactidle": 0.5,
    "rocketbox": 1.5,
    "aistpp": 1,
    "talk": 0.01,
}
"""o3de's few captions each cover a minute of the starts, stops and turns that a stick needs."""
ONLY_IN_THE_CATALOGUE = ("quaternius", "mesh2motion", "kaykit")
"""Game clips are learned from only where the catalogue picks them, so that they make nobody a cartoon."""


def run(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rebuild", action="store_true")
    options = parser.parse_args()
    present = datasets.names()
    for name in [*WEIGHTS, *ONLY_IN_THE_CATALOGUE]:
        if name not in ("actions", "talk", *present):
            run("-m", "omnimotion", "dataset", "add", name, options.data / name)
    run(SCRIPTS / "mend_captures.py")
    if not any(take.links for take in datasets.Dataset("aistpp")):
        run(SCRIPTS / "construct_dance.py", options.data, "aistpp")
    if options.rebuild or "actions" not in present:
        run(SCRIPTS / "build_actions.py")
        run(SCRIPTS / "construct_dance.py", options.data, "actions")
    if options.rebuild or "talk" not in present:
        if "talk" in present:
            datasets.Dataset("talk").remove()
        with tempfile.TemporaryDirectory() as scratch:
            talk = Path(scratch, "talk")
            run(SCRIPTS / "construct_talk.py", options.data, talk)
            run("-m", "omnimotion", "dataset", "add", "talk", talk, "--audio", talk / "audio")
    flags = " ".join(f"--dataset {name}:{weight:g}" for name, weight in WEIGHTS.items())
    print(f"omnimotion train --config next-starter {flags} --resume -o next-starter")


if __name__ == "__main__":
    main()
