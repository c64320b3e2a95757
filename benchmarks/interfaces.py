"""Time each feature through each interface: python benchmarks/interfaces.py [WORD...]

With words, it times only the rows whose names hold one of them.
It needs what `omnimotion up` does. Each time runs from the request, with its files, to the file on the caller's disk.
"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import inputs
from timing import PROMPTS, command, milliseconds, shown, system, table

import omnimotion
from omnimotion_engine import requests
from omnimotion_proto.v1.gateway_pb2 import SubmitJobRequest
from omnimotion_proto.v1.jobs_pb2 import Batch, Captioning, Import
from omnimotion_proto.v1.request_pb2 import StageRequest

LENGTHS = (5, 60)
INTERFACES = ("Python", "gRPC", "A job", "A command with `--server`", "A command")
FOR_GAMES = {
    "A cycle": {"text": "jogs", "cycle": True, "speed": 2.4},
    "An action at rest": {"text": "kicks", "rest": "idle"},
}
STAGES = ((1, 5), (4, 60))
"""Couples and seconds."""


def job(client, **work):
    *_, ended = client.watch(client.service.SubmitJob(SubmitJobRequest(**work)).job.id)
    assert {*ended.counts} == {"done"}, ended
    return next(client.items(ended.id))


def timed(works, commands, rounds):
    warm = [milliseconds({name: work}, rounds, rounds > 1)[name] for name, work in works.items()]
    return [*warm, *milliseconds(commands, 1, 0).values()]


def generating(local, client, address, folder, asked):
    asked = {"text": PROMPTS[2], "seed": 1} | asked
    (file := folder / "request.json").write_text(json.dumps(asked))
    output = folder / f"made.{asked.get('output', {}).get('format', 'glb')}"

    def uploaded():
        return client.with_uploads(requests.parse(asked))

    works = {
        "Python": lambda _: local.generate(request=asked).save(output, rig=asked.get("output", {}).get("rig")),
        "gRPC": lambda _: client.write(uploaded(), output),
        "Job": lambda _: client.download(job(client, batch=Batch(requests=[uploaded()])).asset, output),
    }
    commands = {
        "--server": lambda _: command("generate", "--request", file, "-o", output, "--server", address),
        "Command": lambda _: command("generate", "--request", file, "-o", output),
    }
    rounds = 1 if output.suffix == ".mp4" or asked.get("seconds", 0) > LENGTHS[0] else 3
    return timed(works, commands, rounds)


def staging(local, client, address, folder, asked):
    (file := folder / "request.json").write_text(json.dumps(asked))
    output = folder / "made.glb"
    request = requests.parse_as(StageRequest, asked)
    works = {
        "Python": lambda _: local.stage(asked).save(output),
        "gRPC": lambda _: client.write(request, output),
        "Job": lambda _: client.download(job(client, stage=request).asset, output),
    }
    commands = {
        "--server": lambda _: command("stage", file, "-o", output, "--server", address),
        "Command": lambda _: command("stage", file, "-o", output),
    }
    return timed(works, commands, 1)


def move_set(address, folder):
    words = "moveset", "--seed", "1", "-o", folder / "moves.glb"
    return timed(
        {}, {"--server": lambda _: command(*words, "--server", address), "Command": lambda _: command(*words)}, 1
    )


def data_sets(local, client, folder, count):
    (takes := folder / f"takes{count}").mkdir()
    for seed in range(count):
        local.generate(PROMPTS[seed % 3], seconds=10, seed=seed).save(takes / f"{seed}.bvh")

    def queued(_):
        uploads = {path.name: client.upload(path) for path in takes.iterdir()}
        job(client, import_takes=Import(dataset=takes.name, files=uploads))

    works = {
        "add": lambda _: command("dataset", "add", takes.name, takes),
        "import": queued,
        "caption": lambda _: command("dataset", "caption", takes.name),
        "captioning": lambda _: job(client, captioning=Captioning(dataset=takes.name)),
    }
    return [count, *map(shown, milliseconds(works, 1, 0).values())]


def main(folder, words):
    def chosen(names):
        return [name for name in names if not words or any(word in name for word in words)]

    os.environ["OMNIMOTION_HOME"] = str(folder / "own")
    local = omnimotion.Generator("starter", "cpu")
    asked = [
        inputs.conditions(local, folder, seconds) | inputs.scenes(seconds) | inputs.outputs(local, folder, seconds)
        for seconds in LENGTHS
    ]
    with system(folder / "served") as address, omnimotion.connect(address) as client:

        def row(name):
            times = (generating(local, client, address, folder, requests[name]) for requests in asked)
            return [name, *(" / ".join(map(shown, pair)) for pair in zip(*times, strict=True))]

        table(["5 s / 60 s", *INTERFACES], map(row, chosen(asked[0])))
        setting = local, client, address, folder
        others = {name: partial(generating, *setting, request) for name, request in FOR_GAMES.items()}
        others |= {
            f"A stage of {2 * couples} for {seconds} s": partial(staging, *setting, inputs.stage(couples, seconds))
            for couples, seconds in STAGES
        }
        rows = [[name, *map(shown, others[name]())] for name in chosen(others)]
        rows += [[name, "", "", "", *map(shown, move_set(address, folder))] for name in chosen(["A move set"])]
        table(["", *INTERFACES], rows)
        for name in chosen(["BVH takes of 10 s"]):
            heads = [name, "`dataset add`", "As a job", "`dataset caption`", "As a job"]
            table(heads, (data_sets(local, client, folder, count) for count in (2, 100)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
