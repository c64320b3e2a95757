"""Keep the distributed system busy, then flood it, on Linux: python benchmarks/soak.py [MINUTES]

It needs what `omnimotion up` does. Requests come at an even rate, whether or not the last was answered. They take turns
among all the conditions, half as files and half as streams, and every 25th is a job.
"""

import itertools
import json
import sys
import tempfile
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import inputs
import numpy as np
from interfaces import job
from timing import PROMPTS, shown, system, table

import omnimotion
from omnimotion_engine import requests
from omnimotion_proto.v1.jobs_pb2 import Batch
from omnimotion_proto.v1.request_pb2 import GenerateRequest


class Load:
    def __init__(self, client, folder):
        asked = inputs.conditions(omnimotion.Generator("starter", "cpu"), folder, 5).values()
        self._client = client
        self._numbers = itertools.count()
        self._requests = [client.with_uploads(requests.parse(fields)) for fields in asked]

    def one(self, jobs=True):
        """When it began, how long it took, and how it ended."""
        number = next(self._numbers)
        began = time.monotonic()
        service = self._client.service
        own = GenerateRequest(text=f"{PROMPTS[number % 3]}, take {number}", seed=number)
        request = requests.overridden(self._requests[number // 2 % len(self._requests)], own)
        try:
            if jobs and number % 25 == 0:
                job(self._client, batch=Batch(requests=[request]))
            else:
                deque((service.Generate if number % 2 else service.Stream)(request), maxlen=0)
            return began, time.monotonic() - began, "OK"
        except omnimotion.OmniMotionError as error:
            return began, time.monotonic() - began, error.__cause__.code().name

    def capacity(self, count):
        """Requests a second, for 8 clients who ask as fast as they are answered."""
        with ThreadPoolExecutor(8) as pool:
            began = time.monotonic()
            assert {outcome[2] for outcome in pool.map(lambda _: self.one(), range(count))} == {"OK"}
            return count / (time.monotonic() - began)

    def paced(self, pool, rate, seconds, jobs=True):
        began = time.monotonic()
        sent = []
        for number in range(round(rate * seconds)):
            time.sleep(max(began + number / rate - time.monotonic(), 0))
            sent.append(pool.submit(self.one, jobs))
        return sent


def usage(folder):
    """Each part's memory in MiB, and its seconds of processor time."""
    pids = json.loads((folder / "cluster/pids.json").read_text())
    fields = {name: Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for name, pid in pids.items()}
    return {
        name: (int(stat[21]) / 256, (int(stat[11]) + int(stat[12])) / 100, pids[name]) for name, stat in fields.items()
    }


def outcomes(title, sent):
    results = [future.result() for future in sent]
    times = {
        code: [1000 * outcome[1] for outcome in results if outcome[2] == code]
        for code in Counter(outcome[2] for outcome in results)
    }
    rows = (
        [code, f"{len(taken):,}", *map(shown, np.percentile(taken, [50, 99, 100]))] for code, taken in times.items()
    )
    table([title, "Requests", "Median", "99th percentile", "Longest"], rows)
    return results


def main(folder, minutes):
    with system(folder) as address, omnimotion.connect(address) as client, ThreadPoolExecutor(400) as pool:
        (load := Load(client, folder)).capacity(100)
        print(f"capacity: {(capacity := load.capacity(800)):.1f} requests a second")
        sent = []
        used = [usage(folder)]
        for _ in range(4):
            sent += load.paced(pool, 0.8 * capacity, 15 * minutes)
            used.append(usage(folder))
        usual = np.percentile([outcome[1] for outcome in outcomes(f"{minutes:g} minutes at 80%", sent)], 99)
        assert all(usage[2] == used[0][name][2] for name, usage in used[-1].items()), "a part was started again"
        flood = load.paced(pool, 5 * capacity, 20, jobs=False)
        after = load.paced(pool, 0.5 * capacity, 20)
        outcomes("20 s at 500%", flood)
        after = outcomes("Then 20 s at 50%", after)
        peak = usage(folder)
        slow = [began + taken for began, taken, code in after if code != "OK" or taken > usual]
        print(f"\nback within the soak's 99th percentile {max(slow, default=after[0][0]) - after[0][0]:.1f} s after it")

        def row(name):
            cores = (used[-1][name][1] - used[0][name][1]) / (60 * minutes)
            return [name, " / ".join(f"{usage[name][0]:.0f}" for usage in used), f"{peak[name][0]:.0f}", f"{cores:.2f}"]

        table(["Part", "MiB at the start, and after each quarter", "After the flood", "Cores"], map(row, used[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 20)
