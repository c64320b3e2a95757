"""What the benchmarks share."""

import os
import platform
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from omnimotion_motion.hardware import usable_cores

COMMAND = [sys.executable, "-P", "-m", "omnimotion"]
PROMPTS = ["a person strolls to the window", "leap", "someone ducks, then throws a punch with the right hand"]


def milliseconds(works, rounds, warming=1):
    """Each work's median time. They take turns, so that a busy spell slows them alike."""
    times = {name: [] for name in works}
    for turn in range(warming + rounds):
        for name, work in works.items():
            began = time.perf_counter()
            work(turn)
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(taken[warming:]) for name, taken in times.items()}


def shown(taken):
    return f"{taken:.0f} ms" if taken < 1000 else f"{taken / 1000:.{2 if taken < 10_000 else 1}f} s"


def table(heads, rows):
    print("\n|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def hardware():
    import onnxruntime
    import torch

    name = platform.processor()
    with suppress(OSError, TypeError):
        name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    kind = torch.backends.cpu.get_cpu_capability()
    libraries = f"ONNX Runtime {onnxruntime.__version__}, torch {torch.__version__}"
    return f"{name}, {usable_cores()} cores, {kind}, {platform.system()}, {libraries}"


def output(*words):
    return subprocess.check_output([*map(str, words)], text=True)


def command(*arguments):
    return output(*COMMAND, *arguments)


def with_peak(*words):
    """A program's output, and its largest process in MiB, on Linux. A child of this one would count our memory too."""
    watcher = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    printed, _, peak = output(sys.executable, "-c", watcher, *words).strip().rpartition("\n")
    return printed, int(peak) / 1024


@contextmanager
def system(folder):
    """`omnimotion up`, and its address."""
    settings = os.environ | {"OMNIMOTION_HOME": str(folder)}
    with subprocess.Popen([*COMMAND, "up", "--listen=127.0.0.1:0"], env=settings, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().split()[2].rstrip(";")
        finally:
            process.terminate()
