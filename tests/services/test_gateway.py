"""The gateway and the inner services, across real processes."""

import json
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import built
import foreign
import grpc
import numpy as np
import pytest
import sounds
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from servers import TOKEN, eventually, logged, running

import omnimotion
from omnimotion_backend.rpc import tensors
from omnimotion_characters import formats
from omnimotion_engine import requests
from omnimotion_gateway.remote import Backend
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import ConflictError, OmniMotionError, OverLimitError
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import both
from omnimotion_proto.v1 import gateway_pb2 as wire
from omnimotion_proto.v1 import inference_pb2 as inner

Code = grpc.StatusCode


def status(address, method, message, token=TOKEN, timeout=60, **metadata):
    """Of a call as any gRPC client makes it."""
    content = message if isinstance(message, bytes) else message.SerializeToString()
    sent = {name.replace("_", "-"): value for name, value in metadata.items()}
    sent |= {"authorization": f"Bearer {token}"} if token else {}
    with grpc.insecure_channel(address) as channel:
        try:
            list(channel.unary_stream(f"/omnimotion.v1.{method}")(content, timeout, list(sent.items())))
        except grpc.RpcError as error:
            return error.code()
    return Code.OK


def test_under_load_a_seed_still_gives_the_motion_that_it_does_embedded(client, generator):
    prompts = ["a person walks", "someone dances wildly", "jump"]

    def make(maker, seed):
        return maker.generate(prompts[seed % 3], seconds=7, seed=seed)

    with ThreadPoolExecutor(6) as pool:
        served = list(pool.map(make, [client] * 12, range(12)))
    assert max(built.apart(motion, make(generator, seed)) for seed, motion in enumerate(served)) < 1e-5


def test_one_request_gives_one_motion_embedded_over_grpc_and_as_a_job(client, generator, command, folder):
    built.walk().save("style.bvh")
    request = {
        "name": "all",
        "seed": 5,
        "timeline": [{"text": "walk", "seconds": 6}, {"text": "dance", "seconds": 3}],
        "reference": "style.bvh",
        "music": [{"audio": sounds.write(folder / "song.wav", sounds.drums(110, 3)).name, "at": 6}],
        "speech": [{"audio": sounds.write(folder / "line.wav", sounds.voice(2)).name, "at": 1}],
        "path": [{"time": 6, "x": 1, "z": 4}],
        "targets": [{"time": 8, "joint": "left_wrist", "position": [1, 5, 4]}],
        "output": {"format": "npz"},
    }
    (folder / "all.json").write_text(json.dumps(request))
    embedded, remote = generator.generate(request="all.json"), client.generate(request="all.json")
    printed = json.loads(command("generate", "--request", "all.json", "-o", "written.npz", "--json"))
    job = command("jobs", "submit", "all.json").strip()
    assert "left_wrist misses" in command("jobs", "wait", job)
    command("jobs", "fetch", job, "-o", "out")
    for motion in (remote, omnimotion.load("written.npz"), omnimotion.load("out/all.npz")):
        assert built.apart(motion, embedded) < 1e-3
    assert (remote.seed, len(remote.audio), remote.misses[0].goal, printed["misses"][0]["goal"]) == (
        5,
        2,
        *["targets[0]"] * 2,
    )
    assert (remote.contacts == embedded.contacts).all()


def test_a_prop_and_a_gaze_are_the_same_over_grpc(client, generator):
    mug = {"name": "mug", "kind": "prop", "position": [0, 1, 0.5], "size": [0.08, 0.1, 0.08]}
    request = {"scene": {"things": [mug]}, "look": [{"at": "mug"}], "seed": 0}
    request["timeline"] = [{"text": "waits", "with": "mug", "seconds": 3}]
    embedded = generator.generate(request=request)
    for served in (client.generate(request=request), joined(list(client.stream(request=request)))):
        assert built.apart(served, embedded) < 1e-5
        assert np.allclose(served.props["mug"].positions, embedded.props["mug"].positions, atol=1e-4)


def test_the_server_writes_onto_a_rig_and_the_command_needs_no_torch(client, folder):
    built.stand().save("hero.glb")
    program = "import sys, omnimotion.cli as it; assert it.run(sys.argv[1:]) == 0; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, "generate", "walk", "--rig", "hero.glb", "-o", "a.glb"], check=True)
    assert max(clip.motion.frames for clip in formats.read("a.glb")) == 150


def test_the_server_gives_an_edited_take_back_in_its_own_file(client, command, folder):
    built.walk().save("take.bvh")
    old = (folder / "take.bvh").read_text().replace("left_", "l_")
    (folder / "take.bvh").write_text(old)
    command("generate", "--edit", "take.bvh", "--between", "1:2", "-o", "command.bvh")
    client.generate(edit="take.bvh", between=(1, 2)).save("python.bvh")
    for name in ("command.bvh", "python.bvh"):
        pairs = zip(old.splitlines(), (folder / name).read_text().splitlines(), strict=True)
        assert sum(first != second for first, second in pairs) == 30


def test_a_stream_and_a_steered_motion_on_a_rig_are_its_local_transforms(client, folder):
    rig = foreign.rig(built.stand(2), "xsens", "a")
    rig.offsets[both("hip")] *= [2, 1, 1]
    (folder / "wide.bvh").write_text(rig.with_twist_bones().turned(quat.IDENTITY, 70).bvh())
    fields = {"text": "walk forward", "seconds": 12, "seed": 1, "output": {"rig": client.upload(folder / "wide.bvh")}}
    first, *replies, _ = client.service.Stream(requests.parse(fields))
    whole = omnimotion.load_rig("wide.bvh").tracks(client.generate("walk forward", seconds=12, seed=1), "")
    assert [joint.name for joint in first.header.joints] == whole.labels()

    def places(messages):
        rotations = np.concatenate([message.frames.rotations for message in messages]).reshape(-1, len(whole.names), 4)
        offsets = np.concatenate([message.frames.translations for message in messages]).reshape(len(rotations), -1, 3)
        return world_positions(rotations, offsets)

    def world_positions(rotations, offsets):
        world = kinematics.to_world(rotations, parents := tuple(whole.parents))
        return kinematics.positions(world, offsets[:, 0], offsets, parents) * first.header.metres

    streamed, expected = places(replies), world_positions(whole.keys[..., 3:7], whole.keys[..., :3])
    assert np.abs((streamed - streamed[:, :1]) - (expected - expected[:, :1])).max() < 0.08
    lowest = np.argsort(streamed[..., 1].mean(0))[:6]
    assert quat.length(np.diff(streamed[:, lowest][..., ::2], axis=0)).min(1).mean() * 30 < 0.02
    messages = [
        wire.SteerRequest(change=requests.parse(fields)),
        *(wire.SteerRequest(playhead=tenths / 10) for tenths in range(1, 20)),
    ]
    steered = places(list(client.service.Steer(iter(messages))))
    assert np.abs(steered - streamed[: len(steered)]).max() < 0.25


def test_a_stream_has_a_header_stamped_frames_and_a_summary(client):
    request = requests.parse({"text": "walk", "seconds": 7, "seed": 1, "output": {"fps": 60}})
    first, *frames, last = client.service.Stream(request)
    assert (len(first.header.joints), first.header.joints[21].name, first.header.frames) == (55, "right_wrist", 420)
    assert tuple(first.header.face_shapes) == omnimotion.FACE_SHAPES
    assert sum(len(reply.frames.face) for reply in frames) == 420 * 52
    assert np.allclose(np.concatenate([message.frames.times for message in frames]), np.arange(420) / 60)
    assert (last.summary.seconds, last.summary.seed) == (7, 1)
    assert "music" in client.service.DescribeModel(wire.DescribeModelRequest()).conditions


def test_ten_minutes_and_a_hundred_megabytes_pass(client, folder):
    assert client.generate("a person walks", seconds=600, seed=0).frames == 18000
    (folder / "large.bin").write_bytes(content := np.random.default_rng(0).bytes(10**8))
    client.download(client.upload(folder / "large.bin"), folder / "back.bin")
    assert (folder / "back.bin").read_bytes() == content


def test_a_reader_that_never_reads_holds_up_nobody_and_its_cancelling_ends_the_work(client, system):
    unread = client.stream("a person walks", seconds=3600, fps=120)
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda seed: client.generate("jump", seconds=2, seed=seed), range(4)))
    assert [motion.seed for motion in made] == [0, 1, 2, 3]
    unread.close()
    del unread
    eventually(
        lambda: [
            call for call in system.log("gateway", "call") if (call["method"], call["code"]) == ("Stream", "CANCELLED")
        ]
    )


def test_steering_is_the_same_as_embedded_and_a_refused_change_ends_nothing(client, generator):
    def play(maker):
        with maker.steer("a person stands still", seed=3) as live:
            pieces = [live.advance(1.0)]
            with pytest.raises(OmniMotionError, match="the prompt has no words"):
                live.change("?")
            holds_from = live.change("walk forward")
            return holds_from, joined([*pieces, live.advance(4.0), live.advance(9.0)])

    (holds_from, remote), (_, embedded) = play(client), play(generator)
    assert (holds_from, remote.frames) == (pytest.approx(37 / 30), 277)
    assert built.apart(remote, embedded) < 1e-3
    assert remote.face.max() > 0.99
    assert np.abs(remote.face - embedded.face).max() < 0.02


def test_an_idle_stream_survives_eager_keep_alives(system):
    options = [("grpc.keepalive_time_ms", 100), ("grpc.http2.max_pings_without_data", 0)]

    def messages():
        yield wire.SteerRequest(change=requests.parse({"text": "walk"})).SerializeToString()
        time.sleep(6)
        yield wire.SteerRequest(playhead=1).SerializeToString()

    with grpc.insecure_channel(system.address, options) as channel:
        steer = channel.stream_stream("/omnimotion.v1.MotionService/Steer", None, wire.SteerResponse.FromString)
        replies = list(steer(messages(), metadata=[("authorization", f"Bearer {TOKEN}")]))
    assert replies[1].frames.times[-1] == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("method", "message", "token", "code"),
    [
        ("Stream", {"text": "walk"}, None, Code.UNAUTHENTICATED),
        ("Stream", {"text": "walk"}, "wrong", Code.UNAUTHENTICATED),
        ("Stream", {"reference": "0" * 32}, TOKEN, Code.NOT_FOUND),
        ("Stream", {"reference": "../../style.bvh"}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", {"text": "walk", "output": {"rig": "/tmp/hero.glb"}}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", {"text": "walk", "name": "../a"}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", {"text": "walk", "seconds": "NaN"}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", {"text": "walk", "seconds": 4000}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", {"path": [{"time": 1, "x": "NaN", "z": 0}]}, TOKEN, Code.INVALID_ARGUMENT),
        ("Generate", b"\xff\xff\xff", TOKEN, Code.INVALID_ARGUMENT),
        ("Download", wire.DownloadRequest(asset="assets/../models"), TOKEN, Code.INVALID_ARGUMENT),
        ("GetJob", wire.GetJobRequest(id="f" * 32), TOKEN, Code.NOT_FOUND),
        ("SubmitJob", wire.SubmitJobRequest(batch={"requests": [{}] * 20_001}), TOKEN, Code.RESOURCE_EXHAUSTED),
        (
            "SubmitJob",
            wire.SubmitJobRequest(import_takes={"dataset": "a", "prefix": "../b"}),
            TOKEN,
            Code.INVALID_ARGUMENT,
        ),
        ("Generate", {"text": "walk", "seconds": 1}, TOKEN, Code.OK),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str | dict) else "",
)
def test_the_gateway_answers_with_the_right_status(system, method, message, token, code):
    message = requests.parse(message) if isinstance(message, dict) else message
    assert status(system.address, f"MotionService/{method}", message, token) == code


def test_the_inner_services_refuse_bad_tensors_other_checkpoints_and_strangers(client, system):
    checkpoint = client.service.DescribeModel(wire.DescribeModelRequest()).checkpoint

    def asked(part, method, message, checkpoint=checkpoint, **others):
        address = system.settings[f"OMNIMOTION_{part}_ADDRESS"]
        return status(address, method, message, omnimotion_checkpoint=checkpoint, **others)

    def sampled(frames=30, **conditions):
        return asked(
            "DENOISER", "DenoiserService/Sample", inner.SampleRequest(frames=frames, seed=[1], conditions=conditions)
        )

    text = np.zeros((3, 384))
    for bad in (text * np.nan, text + np.inf, text[0], text[:, :7], text[:0]):
        assert sampled(text=tensors.packed(bad)) == Code.INVALID_ARGUMENT
    assert sampled(text=inner.Tensor(shape=[3, 384], values=b"abc")) == Code.INVALID_ARGUMENT
    assert sampled(smell=tensors.packed(text)) == sampled(10**9) == Code.INVALID_ARGUMENT
    assert sampled(text=tensors.packed(text)) == Code.OK
    goals = inner.EncodeConditionRequest(
        condition="control", goals={"frames": 9, "arrays": {"positions": tensors.packed(text)}}
    )
    assert asked("MOTION_ENCODER", "ConditionEncoderService/EncodeCondition", goals) == Code.INVALID_ARGUMENT
    assert (
        asked(
            "AUDIO_ENCODER", "ConditionEncoderService/EncodeCondition", inner.EncodeConditionRequest(condition="music")
        )
        == Code.INVALID_ARGUMENT
    )
    words = ("TEXT_ENCODER", "TextEncoderService/EncodeText", inner.EncodeTextRequest(texts=["walk"]))
    assert (asked(*words, "0" * 32), asked(*words, token=None)) == (Code.FAILED_PRECONDITION, Code.UNAUTHENTICATED)


def test_a_deadline_ends_the_work_and_a_request_id_reaches_every_log(system):
    long = requests.parse({"text": "walk", "seconds": 3600})
    assert (
        status(system.address, "MotionService/Generate", long, timeout=2, x_request_id="mine") == Code.DEADLINE_EXCEEDED
    )
    for part in ("gateway", "text-encoder", "denoiser"):
        eventually(lambda part=part: [call for call in system.log(part, "call") if call["request_id"] == "mine"], 30)


@pytest.mark.parametrize("part", ["gateway", "text-encoder", "audio-encoder", "motion-encoder", "denoiser"])
def test_every_service_has_health_reflection_and_metrics(system, part):
    facts = system.log(part, "listening")[-1]
    with grpc.insecure_channel(facts["address"]) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=facts["service"]))
        assert health.status == health.SERVING
        assert facts["service"] in ProtoReflectionDescriptorDatabase(channel).get_services()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{facts['metrics']}") as page:
        assert b"omnimotion_calls_total" in page.read()


def test_other_addresses_need_a_token_and_tls(refusal, monkeypatch):
    for arguments in (["serve"], ["serve", "denoiser"], ["up"]):
        assert "needs OMNIMOTION_TOKEN" in refusal(*arguments, "--listen", "0.0.0.0:0")
    monkeypatch.setenv("OMNIMOTION_TOKEN", TOKEN)
    assert "OMNIMOTION_TLS_CERT" in refusal("serve", "--listen", "[::]:0")
    assert "is not an address" in refusal("serve", "--listen", "50051")


def test_one_process_serves_over_tls_runs_jobs_keeps_its_limits_and_stops_gracefully(
    folder, program, command, monkeypatch
):
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run([program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names], check=True)
    settings = {"token": TOKEN, "tls_cert": "cert.pem", "tls_key": "key.pem", "max_streams": 1, "max_upload_bytes": 999}
    with running(folder / "server", "serve", "--listen", "127.0.0.1:0", **settings) as process:
        address = eventually(lambda: logged(folder / "server/serve.log", "listening"), 300)[0]["address"]
        assert status(address, "MotionService/ListJobs", b"") == Code.UNAVAILABLE
        monkeypatch.setenv("OMNIMOTION_TOKEN", f"{TOKEN}\n")
        monkeypatch.setenv("OMNIMOTION_TLS_CA", "cert.pem")
        (folder / "one.jsonl").write_text('{"text": "wave", "seconds": 1}')
        job = command("jobs", "submit", "one.jsonl", "--server", address).strip()
        assert "1 done" in command("jobs", "wait", job, "--server", address)
        with omnimotion.connect(address) as client, client.steer("walk") as live:
            with pytest.raises(OverLimitError, match="the server is full"):
                client.generate("walk")
            with pytest.raises(OverLimitError, match="limit"):
                client.upload(folder / "key.pem")
            process.terminate()
            eventually(lambda: logged(folder / "server/serve.log", "stopping"))
            assert live.advance(6).frames == 187
        assert process.wait(60) == 0


def test_services_that_hold_different_checkpoints_do_not_work_together(system, folder, monkeypatch):
    other = Path(__file__).parents[1] / "stored/checkpoint-1"
    with running(folder / "other", "serve", "text-encoder", "--listen", "127.0.0.1:0", "--model", other):
        address = eventually(lambda: logged(folder / "other/serve.log", "listening"))[0]["address"]
        for name, value in (system.settings | {"OMNIMOTION_TEXT_ENCODER_ADDRESS": address}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(ConflictError, match="holds the checkpoint"):
            Backend()().text_encoder.encode(["walk"])
