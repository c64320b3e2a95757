"""Time generation beside the plain recipe, through Python and the command line: python benchmarks/generation.py"""

import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import omnimotion
from omnimotion import models
from omnimotion_core.hardware import usable_cores
from omnimotion_denoiser.denoiser import Denoiser, load_network, read_checkpoint
from omnimotion_denoiser.devices import fastest_dtype
from omnimotion_encoders.learned import Encoders
from omnimotion_encoders.text import TextEncoder
from omnimotion_gateway.pipeline import Pipeline
from omnimotion_gateway.plan import Plan, Segment

PROMPTS = ["a person strolls to the window", "leap", "someone ducks, then throws a punch with the right hand"]
CPU = torch.device("cpu")


def milliseconds(works, rounds):
    """Each work's median time. They take turns, so that a busy spell slows them alike."""
    times = {name: [] for name in works}
    for turn in range(rounds + 1):
        for name, work in works.items():
            began = time.perf_counter()
            work(turn)
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(its[1:]) for name, its in times.items()}


def plain_pipeline():
    """The same weights in float32, with 50 steps that are all guided."""
    folder = models.find("starter")
    checkpoint, config, stored = read_checkpoint(folder)
    sampling = config.sampling.model_copy(update={"steps": 50, "guided_until": 100})
    denoiser = Denoiser(checkpoint, load_network(folder, config.network, stored), sampling, CPU, torch.float32)
    return Pipeline(TextEncoder(checkpoint.text_encoder), Encoders.load(folder, checkpoint, stored), denoiser)


def main(folder):
    generator, plain = omnimotion.Generator("starter", "cpu"), plain_pipeline()
    print(f"{platform.machine()}, {usable_cores()} cores, {fastest_dtype(CPU)}, torch {torch.__version__}\n")
    print("| Motion | Default | Times real time | Plain | Times plain |\n|---|---|---|---|---|")
    for seconds, rounds in ((1, 12), (5, 24), (60, 3)):

        def default(turn, seconds=seconds):
            generator.generate(PROMPTS[turn % 3], seconds=seconds, seed=turn)

        def plainly(turn, seconds=seconds):
            plain.run([Plan((Segment(PROMPTS[turn % 3], 30 * seconds),), turn)])

        fast, slow = milliseconds({"default": default, "plain": plainly}, rounds).values()
        print(f"| {seconds} s | {fast:,.0f} ms | {1000 * seconds / fast:.0f} | {slow:,.0f} ms | {slow / fast:.1f} |")

    print("\n| Writing | 5 s | 60 s |\n|---|---|---|")
    motions = {seconds: generator.generate(PROMPTS[0], seconds=seconds, seed=0) for seconds in (5, 60)}
    for ending in ("glb", "bvh", "npz", "png", "mp4"):
        path = folder / f"motion.{ending}"
        works = {seconds: lambda turn, it=motion, path=path: it.save(path) for seconds, motion in motions.items()}
        if ending == "mp4":
            del works[60]
        print(f"| {ending} |", *(f"{it:,.0f} ms |" for it in milliseconds(works, 2).values()))

    commands = {
        'python -c "import torch"': ["-c", "import torch"],
        "omnimotion generate": ["-m", "omnimotion", "generate", PROMPTS[0], "-o", folder / "motion.glb"],
        "omnimotion convert": ["-m", "omnimotion", "convert", folder / "motion.npz", "-o", folder / "motion.glb"],
        "omnimotion --help": ["-m", "omnimotion", "--help"],
    }
    works = {
        name: lambda turn, it=it: subprocess.run([sys.executable, "-P", *it], check=True, capture_output=True)
        for name, it in commands.items()
    }
    print("\n| Cold command | Time |\n|---|---|")
    for name, taken in milliseconds(works, 3).items():
        print(f"| `{name}` | {taken / 1000:.2f} s |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
