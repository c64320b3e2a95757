"""A stage over gRPC and as a job."""

import json

import numpy as np
import rigged
import sounds

THINGS = [
    {"name": "table", "position": [0, 0, 0.6], "size": [0.6, 0.8, 0.4]},
    {"name": "mug", "kind": "prop", "position": [0, 0.8, 0.5], "size": [0.07, 0.12, 0.07]},
]
REQUEST = {
    "seed": 3,
    "seconds": 5.5,
    "scene": {"things": THINGS},
    "cast": [
        {"name": "ann", "start": {"heading": 0}, "speech": [{"audio": "line.wav"}]},
        {"name": "bo", "output": {"rig": "short.glb"}},
    ],
    "together": [{"action": "hand-over", "who": ["ann", "bo"], "time": 3.5, "with": "mug"}],
}


def test_a_stage_is_the_same_embedded_over_grpc_and_as_a_job(generator, client, command, folder):
    short = rigged.mannequin()
    rigged.scale(short, 0.85, 1)
    short.save(folder / "short.glb")
    sounds.write(folder / "line.wav", sounds.voice(1))
    (folder / "scene.json").write_text(json.dumps(REQUEST))
    embedded, served = generator.stage(REQUEST), client.stage(REQUEST)
    assert (served.seed, served.misses) == (3, embedded.misses)
    assert np.array_equal(served["bo"].local_rotations, embedded["bo"].local_rotations)

    embedded.save("scene.glb")
    expected = (folder / "scene.glb").read_bytes()
    served.save("scene.glb")
    assert (folder / "scene.glb").read_bytes() == expected
    assert command("stage", "scene.json", "-o", "scene.glb") == "scene.glb: 5.5 s, seed 3\n"
    assert (folder / "scene.glb").read_bytes() == expected
    job = command("stage", "scene.json", "-o", "scene.glb", "--job").strip()
    command("jobs", "wait", job)
    command("jobs", "fetch", job, "-o", "results")
    assert (folder / "results/scene.glb").read_bytes() == expected


def test_the_server_refuses_a_bad_stage_before_it_is_queued(client, refusal, folder):
    (folder / "scene.json").write_text(json.dumps({"cast": [{"name": "ann"}, {"name": "ann"}]}))
    assert "another character is already called" in refusal("stage", "scene.json", "-o", "scene.glb", "--job")
