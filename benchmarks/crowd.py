"""Sixteen characters under random sticks at once, over gRPC and in real time: python benchmarks/crowd.py [SECONDS]"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from driving import random_stick
from timing import COMMAND

import omnimotion
from omnimotion.cluster import free_ports

CHARACTERS = 16
HERTZ = 30


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def lateness(live, seconds, seed):
    """For each reply, by how long the frames before it had run out."""
    holds = list(random_stick(seconds, seed))
    given = live.advance(0).seconds
    began = time.perf_counter()
    late = []
    while (now := time.perf_counter() - began) < seconds:
        while holds and holds[0][0] <= now:
            _, velocity, facing, text = holds.pop(0)
            if text:
                live.change(text)
        live.drive(velocity, facing)
        frames = live.advance(now)
        late.append(time.perf_counter() - began - given)
        given += frames.seconds if frames else 0
        time.sleep(max(now + 1 / HERTZ - (time.perf_counter() - began), 0))
    return late


def wait_for(port, server):
    while server.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)


def main(seconds, home):
    port = free_ports(["gateway"])["gateway"]
    command = [*COMMAND, "serve", f"--listen=127.0.0.1:{port}"]
    with subprocess.Popen(command, env=os.environ | {"OMNIMOTION_HOME": home}, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(port, server)
            with omnimotion.connect(f"127.0.0.1:{port}") as client, ThreadPoolExecutor(CHARACTERS) as pool:
                lives = [client.steer(seed=seed) for seed in range(CHARACTERS)]
                before = cpu_seconds(server), time.process_time()
                late = np.concatenate([*pool.map(lateness, lives, [seconds] * CHARACTERS, range(CHARACTERS))])
                cores = np.subtract((cpu_seconds(server), time.process_time()), before) / seconds
                for live in lives:
                    live.close()
        finally:
            server.terminate()
    print(f"{CHARACTERS} characters: {np.mean(late > 0):.1%} of {len(late):,} replies came late", end="")
    print(f", by {max(late.max(), 0):.2f} s at worst; the server used {cores[0]:.2f} cores, the clients {cores[1]:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(float(sys.argv[1]) if len(sys.argv) > 1 else 60, scratch)
