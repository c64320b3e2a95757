"""The processor time that a face adds to making a 5-second clip.

python benchmarks/face_time.py ../shared/data
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from omnimotion.generator import load_pipeline
from omnimotion_engine import faces, planning
from omnimotion_proto.v1.request_pb2 import GenerateRequest

REPEATS = 15


def main(data: Path) -> None:
    speech = [{"audio": str(data / "samples/audio/speech_chivalry.wav")}]
    requests = {
        "plain": GenerateRequest(text="a person walks", seconds=5, seed=0),
        "speaking": GenerateRequest(text="says it angrily", speech=speech, seconds=5, seed=0),
    }
    for name, request in requests.items():
        plan = planning.plan(request)
        pipeline = load_pipeline(None, "cpu", plan)
        times = []
        for _ in range(REPEATS):
            began = time.process_time()
            bodies = pipeline.run([replace(plan, with_face=False)])
            made = time.process_time()
            list(faces.acted(plan, bodies))
            times.append((made - began, time.process_time() - made))
        body, face = 1000 * np.median(times, 0)
        print(f"{name}: body {body:.0f} ms, face {face:.1f} ms, which adds {face / body:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
