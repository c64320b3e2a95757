"""Time `dataset add`, and take its peak memory, on Linux: python benchmarks/importing.py FOLDER_OF_ARCHIVES"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import COMMAND, with_peak

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_characters import formats

LONG_TAKES = [(0.1, "bvh", 30), (4, "bvh", 30), (40, "bvh", 30), (40, "bvh", 120), (40, "npz", 120), (40, "glb", 30)]
LONG_TAKES += [(40, "glb", 60), (40, "fbx", 30)]
"""Minutes, format and frame rate."""


def omnimotion(*arguments):
    """Its output, its seconds, and the peak memory of its largest process in MiB."""
    began = time.perf_counter()
    (output, peak) = with_peak(*COMMAND, *arguments)
    return json.loads(output), time.perf_counter() - began, peak


def row(label, name, path):
    report, seconds, peak = omnimotion("dataset", "add", name, path, "--json")
    print(
        f"| {label} | {report['added']:,} | {report['seconds'] / 60:,.1f} | {seconds:.1f} s | {peak:.0f} MiB |",
        flush=True,
    )


def main(source, scratch):
    os.environ["OMNIMOTION_HOME"] = str(scratch)
    print("| Input | Takes added | Minutes of motion | Time | Largest process |\n|---|---|---|---|---|")
    row("Its smallest archive", "part", min(source.glob("*.tar.*"), key=lambda path: path.stat().st_size))
    row("All of it", "whole", source)
    row("All of it again", "whole", source)
    for action in ("caption", "stats"):
        _, seconds, peak = omnimotion("dataset", action, "whole", "--json")
        print(f"| `dataset {action}` of it | | | {seconds:.1f} s | {peak:.0f} MiB |", flush=True)
    dataset = Dataset("part")
    motion = dataset.motion(max(dataset, key=lambda take: take.frames))
    to_and_fro = np.r_[: motion.frames, motion.frames - 2 : 0 : -1]
    for number, (minutes, ending, fps) in enumerate(LONG_TAKES):
        path = scratch / f"long{number}.{ending}"
        formats.save(motion[np.resize(to_and_fro, int(minutes * 60 * motion.fps))], path, fps=fps)
        row(f"One {ending.upper()} take at {fps} fps", path.stem, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
