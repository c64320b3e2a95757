"""Fuzz a parser, guided by coverage, on Linux: python tests/fuzzing/fuzz.py PARSER [SECONDS]

It needs atheris. Seconds are of processor time, 600 by default. The corpus stays in runs/fuzzing. An input that ends in
anything but a clean refusal, passes 2 GiB or takes 10 seconds is a finding. The smallest for each place goes to the
folder findings, from which the tests play it again.
"""

import os
import random
import re
import resource
import signal
import sys
import time
import traceback
import zlib
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import atheris  # noqa: E402

MEMORY_BYTES, INPUT_SECONDS = 2**31, 10
VALUE = re.compile(rb'-?\d[\d.e+-]*|"[^"]{0,30}"|\[[^\[\]]*\]|\{[^{}]*\}')
ODD = b'0 -1 1 2 0.5 1e-30 1e30 1e999 16000 499999 4294967296 99999999999999999999 NaN null true "" "a" [] [[]] {} [0]'


def mutated(content, most, seed):
    """Changing a byte mostly breaks a text's syntax, so half of the changes put one value in another's place."""
    chance = random.Random(seed)
    if chance.random() < 0.5 or not (values := list(VALUE.finditer(content, 1))):
        return atheris.Mutate(content, most)
    old, new = chance.choice(values), chance.choice([chance.choice(ODD.split()), chance.choice(values)[0]])
    return (content[: old.start()] + new + content[old.end() :])[:most]


class TooSlow(BaseException):
    pass


def too_slow(*_):
    raise TooSlow


def main(name, seconds):
    with atheris.instrument_imports(
        include=["omnimotion_motion", "omnimotion_characters", "omnimotion_engine", "omnimotion_dataset"]
    ):
        from fuzzing.parsers import PARSERS

        from omnimotion import OmniMotionError

        seeds = (parser := PARSERS[name]).seeds()
        for seed in seeds:
            parser.parse(seed)
    (corpus := HERE.parents[1] / "runs/fuzzing" / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + MEMORY_BYTES,) * 2)
    signal.signal(signal.SIGPROF, too_slow)
    found, runs, end = {}, 0, time.process_time() + seconds

    def attempt(content):
        nonlocal runs
        runs += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, INPUT_SECONDS)
            parser.parse(content)
        except OmniMotionError:
            pass
        except (Exception, TooSlow) as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "omnimotion_" in frame.filename]
            place = "slow" if isinstance(error, TooSlow) else ours[-1].name.strip("_<>") if ours else "outside"
            path = HERE / "findings" / f"{name}-{place}-{type(error).__name__}.zlib".lower()
            if len(content) < found.get(path, 2**30):
                found[path] = len(content)
                path.write_bytes(zlib.compress(content))
        if time.process_time() > end:
            print(f"{name}: {runs:,} inputs in {seconds} s, and {len(found)} findings", *found, sep="\n", flush=True)
            os._exit(bool(found))

    flags = ["-timeout=100000", "-max_len=20000", f"-artifact_prefix={corpus}-", "-report_slow_units=100000"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], attempt, custom_mutator=mutated)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 600)
