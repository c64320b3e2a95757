"""Time the distributed system beside the embedded model: python benchmarks/services.py

It needs what `omnimotion up` does. The clients share the machine's cores with the servers.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import recipes
from timing import COMMAND, PROMPTS, milliseconds, system

import omnimotion
from omnimotion_engine.clips import ClipRequest
from omnimotion_motion import features
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import joined
from omnimotion_training.evaluation import physics

CHANGES = [
    ("a person walks", "jump"),
    ("a person stands still", "wave"),
    ("jog", "stop and stand"),
    ("walk", "turn left"),
]


def millimetres(first, second):
    return 1000 * quat.length(first.joint_positions() - second.joint_positions()).max()


def seconds_for(clients, work):
    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        results = list(pool.map(work, range(clients)))
    return time.perf_counter() - began, results


def batching_changes_only_rounding():
    pipeline = recipes.starter()
    denoiser = pipeline.denoiser
    texts = pipeline.text_encoder.encode(PROMPTS)
    requests = [ClipRequest(150, (seed,), texts[seed % 3]) for seed in range(8)]
    alone, together = (features.decode(denoiser.sample(batch)[0]) for batch in (requests[:1], requests))
    print(f"a raw clip, alone and in a batch of 8: {millimetres(alone, together):.3f} mm apart")


def latency(local, remote):
    def rested(work):
        def timed(turn):
            time.sleep(0.05)  # The other's threads spin for a while after their work.
            work(turn)

        return timed

    works = {
        "embedded clip": lambda turn: local.generate(PROMPTS[turn % 3], seed=turn),
        "clip over gRPC": lambda turn: remote.generate(PROMPTS[turn % 3], seed=turn),
        "a stream's first frames": lambda turn: next(remote.stream(PROMPTS[turn % 3], seconds=5.1, seed=turn)),
    }
    times = {"rest": rested(lambda turn: None)}
    for name, work in works.items():
        times |= {name: rested(work), f"after {name}": lambda turn: time.sleep(0.1)}
    taken = milliseconds(times, 60, 6)
    for name in works:
        own, embedded = (taken[key] - taken["rest"] for key in (name, "embedded clip"))
        print(f"{name}: {own:.0f} ms, {own / embedded:.2f} times embedded")
    both = [maker.generate(PROMPTS[0], seconds=20, seed=1) for maker in (local, remote)]
    print(f"20 s, embedded and over gRPC: {millimetres(*both):.3f} mm apart")


def load(remote):
    def clips(count):
        return lambda client: [remote.generate(PROMPTS[turn % 3], seed=client * 100 + turn) for turn in range(count)]

    rates = [(30 / seconds_for(1, clips(30))[0], 96 / seconds_for(8, clips(12))[0]) for _ in range(5)]
    one, eight = np.median(rates, 0)
    print(f"clips a second: {one:.1f} for one client, {eight:.1f} for 8, {eight / one:.2f} times")
    unread = remote.stream(PROMPTS[0], seconds=3600, fps=120)
    for name in ("beside a reader that has just stopped", "once it has filled its window"):
        taken, _ = seconds_for(
            16, lambda turn: deque(remote.stream(PROMPTS[turn % 3], seconds=30, seed=turn), maxlen=0)
        )
        print(f"16 streams of 30 s, {name}: each {30 / taken:.1f} times real time")
    del unread

    def character(number):
        """Plays in real time, with a change every 4 seconds. How many of its frames came late?"""
        time.sleep(number / 4)
        with remote.steer(PROMPTS[0], seed=number) as live:
            have = live.advance(0).seconds
            began = time.perf_counter()
            late = []
            for tick in range(1, 160):
                time.sleep(max(began + tick / 10 - time.perf_counter(), 0))
                if tick % 40 == 0:
                    live.change(PROMPTS[tick // 40 % 3])
                piece = live.advance(time.perf_counter() - began)
                late.append(max(time.perf_counter() - began - have, 0))
                have += piece.seconds if piece else 0
        return late

    late = np.concatenate(seconds_for(16, character)[1])
    print(f"16 steered characters: {np.mean(late > 0):.1%} of replies came late, the worst by {late.max():.2f} s")


def steering(remote):
    shown = []
    jerks = []
    for seed, (first, second) in enumerate(CHANGES * 3):
        played = []
        for change in (None, second):
            with remote.steer(first, seed=seed) as live:
                before = live.advance(2)
                if change:
                    live.change(change)
                played.append(joined([before, live.advance(4)]))
        apart = quat.length(played[0].joint_positions() - played[1].joint_positions()).max(1)
        shown.append(np.argmax(apart > 0.05) / 30 - 2)
        jerk = physics.jerks(played[1])
        jerks.append([jerk[before.frames - 3 : before.frames + 2].mean(), jerk.mean()])
    print(f"a change shows, by 5 cm, {statistics.median(shown):.2f} s after the playhead; at worst {max(shown):.2f} s")
    print("jerk at the change {:.0f}, and throughout {:.0f}".format(*np.mean(jerks, 0)))


def batch(folder, address, local):
    lines = ({"text": PROMPTS[seed % 3], "seed": seed, "output": {"format": "npz"}} for seed in range(200))
    for name, batch in (
        ("many", list(lines)),
        ("one", [{"text": "walk", "seconds": 20, "seed": 1, "output": {"format": "npz"}}]),
    ):
        (folder / "batch.jsonl").write_text("\n".join(map(json.dumps, batch)))
        began = time.perf_counter()
        server = f"--server={address}"
        job = subprocess.check_output([*COMMAND, "jobs", "submit", folder / "batch.jsonl", server], text=True).strip()
        subprocess.check_output([*COMMAND, "jobs", "wait", job, server])
        subprocess.check_output([*COMMAND, "jobs", "fetch", job, "-o", folder / name, server])
        print(f"a batch of {len(batch)}, submitted, awaited and fetched: {time.perf_counter() - began:.1f} s")
    apart = millimetres(omnimotion.load(folder / "one/1.npz"), local.generate("walk", seconds=20, seed=1))
    print(f"20 s, embedded and as a job: {apart:.3f} mm apart")


def main(folder):
    local = omnimotion.Generator("starter", "cpu")
    batching_changes_only_rounding()
    with system(folder) as address, omnimotion.connect(address) as remote:
        latency(local, remote)
        steering(remote)
        load(remote)
        batch(folder, address, local)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
