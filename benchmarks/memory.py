"""Print the peak memory of the largest requests, on Linux: python benchmarks/memory.py [WORD]...

A word chooses the rows that have it. The hours take some minutes each.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from timing import COMMAND, table, with_peak

RATE = 8000
LONG_PROMPT = "a person walks " + "!?" * 240


def write_hour(path):
    """A click every half second, which compresses to very little."""
    second = np.zeros((1, RATE), np.int16)
    second[0, [*range(40), *range(RATE // 2, RATE // 2 + 40)]] = 20_000
    with av.open(str(path), "w") as container:
        stream = container.add_stream("flac", RATE, layout="mono")
        for number in range(3600):
            frame = av.AudioFrame.from_ndarray(second, "s16", "mono")
            frame.sample_rate = RATE
            frame.pts = number * RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def requests(folder):
    """Each row's request, and the file type that it is written as."""
    write_hour(folder / "hour.flac")
    hours = [{"audio": str(shutil.copy(folder / "hour.flac", folder / f"{number}.flac"))} for number in range(12)]
    prompts = [{"text": f"{LONG_PROMPT} {number}", "seconds": 0.5} for number in range(1000)]
    fastest = {"text": "walk", "seconds": 108, "output": {"fps": 1000}}
    return {
        "2 s, with twelve hour-long FLACs": ({"music": hours, "seconds": 2}, "glb"),
        "100 long prompts": ({"timeline": prompts[:100]}, "glb"),
        "1,000 long prompts": ({"timeline": prompts}, "glb"),
        **{f"108 s at 1,000 fps, as {kind}": (fastest, kind) for kind in ("glb", "fbx", "bvh", "npz")},
        "An hour of music and of speech": ({"music": hours[:1], "speech": hours[1:2]}, "glb"),
    }


def rows(folder, words):
    for name, (request, kind) in requests(folder).items():
        if not words or any(word in name for word in words):
            (folder / "request.json").write_text(json.dumps(request))
            _, peak = with_peak(*COMMAND, "generate", "--request", folder / "request.json", "-o", folder / f"a.{kind}")
            yield name, f"{peak:,.0f} MiB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table(["Request", "Peak memory"], rows(Path(scratch), sys.argv[1:]))
