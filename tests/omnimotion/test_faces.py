"""The face of a generated motion, and what sound makes the body do."""

import json

import built
import numpy as np
import pytest
import sounds

import omnimotion
from omnimotion import FACE_SHAPES, OmniMotionError
from omnimotion_engine import planning
from omnimotion_motion.audio import Sound
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.shapes import MOUTH, pose
from omnimotion_motion.motion import joined
from omnimotion_proto.v1.request_pb2 import GenerateRequest

WAITING = "a person stands still"


def shape(motion, name):
    return motion.face[:, FACE_SHAPES.index(name)]


@pytest.fixture
def line(folder):
    return sounds.write(folder / "line.wav", sounds.voice(3))


def test_every_motion_blinks_and_glances_with_its_mouth_shut(generator, folder):
    motion = generator.generate("a person waves", seconds=4, seed=0)
    assert motion.face.shape == (120, 52)
    assert shape(motion, "eyeBlinkLeft").max() > 0.99
    assert np.ptp(shape(motion, "eyeLookOutLeft") - shape(motion, "eyeLookInLeft")) > 0.03
    assert not motion.face[:, MOUTH].any()
    motion.save("wave.npz")
    assert np.array_equal(omnimotion.load("wave.npz").face, motion.face)


def test_generating_streaming_and_steering_give_one_face(generator, line):
    request = {"speech": [{"audio": line, "at": 4}], "moods": [{"time": 1, "until": 5, "mood": "sad"}]}
    whole = generator.generate("says it angrily", seconds=8, seed=5, request=request)
    streamed = joined(list(generator.stream("says it angrily", seconds=8, seed=5, request=request)))
    with generator.steer("says it angrily", seed=5, request=request) as live:
        steered = joined([live.advance(tenth / 10) for tenth in range(80)])
    assert np.abs(streamed.face - whole.face).max() < 0.02
    # The eyes follow the head, which steering moves otherwise.
    apart_from_gaze = [column for column, name in enumerate(FACE_SHAPES) if "Look" not in name]
    assert np.abs(steered.face[:240] - whole.face)[:, apart_from_gaze].max() < 1e-3
    spoken = Lips.load().speak(Sound.read(line).speech)[0]
    assert shape(whole, "jawOpen")[120:210] == pytest.approx(spoken[:, FACE_SHAPES.index("jawOpen")], abs=1e-3)
    assert shape(whole, "browDownLeft")[[10, 90, 230]] == pytest.approx([0.8, 0.16, 0.8])


def test_a_steered_mood_fades_in_and_out(generator):
    with generator.steer("a person smiles", seed=0) as live:
        pieces = [live.advance(1)]
        live.change(request={"moods": [{"mood": "Furious", "strength": 1}]})
        pieces.append(live.advance(2))
        live.change("a person waits", clear="moods")
        motion = joined([*pieces, live.advance(3)])
    assert shape(motion, "mouthSmileLeft")[[30, 60, 90]] == pytest.approx([0.56, 0, 0])
    assert shape(motion, "browDownLeft")[[30, 60, 90]] == pytest.approx([0, 1, 0])
    assert np.abs(np.diff(shape(motion, "browDownLeft"))).max() < 0.2


def test_an_edit_leaves_the_face_outside_its_span(generator):
    take = built.walk(frames=150).with_face(np.tile(pose(cheekPuff=0.5), (150, 1)))
    edited = generator.generate("waves happily", seed=0, request={"edit": {"motion": take, "start": 2, "end": 4}})
    outside = np.r_[:60, 121:150]
    assert np.array_equal(edited.face[outside], take.face[outside])
    assert shape(edited, "mouthSmileLeft")[90] > 0.5
    assert np.abs(np.diff(shape(edited, "cheekPuff"))).max() < 0.25


def test_a_users_own_lips_are_used(generator, line, folder, monkeypatch):
    weights = Lips.load().weights
    bias = weights["last_bias"].copy()
    bias[MOUTH.index(FACE_SHAPES.index("cheekPuff"))] = 99
    Lips(weights | {"last_bias": bias}).save(folder / "mine.npz")
    monkeypatch.setenv("OMNIMOTION_LIPS", "mine.npz")
    assert shape(generator.generate(speech=line, seed=0), "cheekPuff").max() > 0.9


@pytest.mark.parametrize(
    ("mood", "message"),
    [
        ({"mood": "peckish"}, r"moods\[0\].mood: no mood 'peckish'; there are neutral, happy"),
        ({"mood": "sad", "time": 9}, r"moods\[0\].time: must be from 0 to the end"),
        ({"mood": "sad", "time": 2, "until": 1}, r"moods\[0\].until: must be after"),
        ({"mood": "sad", "strength": 70}, r"moods\[0\].strength: must be from 0 to 1, not 70"),
    ],
)
def test_a_bad_mood_is_refused(generator, mood, message):
    with pytest.raises(OmniMotionError, match=message):
        generator.generate("wave", request={"moods": [mood]})


@pytest.fixture
def late_drums(folder):
    return sounds.write(folder / "late.wav", np.concatenate([np.zeros(4 * sounds.RATE), sounds.drums(120, 4, 0)]))


@pytest.mark.parametrize(
    ("text", "prompts"),
    [(None, [WAITING, "a person dances"]), ("breakdancing", [WAITING, "breakdancing"]), ("walks", ["walks"])],
)
def test_only_dancing_waits_for_the_music(late_drums, text, prompts):
    plan = planning.plan(GenerateRequest(text=text, music=[{"audio": str(late_drums)}]))
    assert (plan.prompts, plan.frames) == (prompts, 240)


def test_nobody_dances_to_a_silent_intro(generator, late_drums):
    speeds = np.linalg.norm(np.diff(generator.generate(music=late_drums, seed=0).joint_positions(), axis=0), axis=2)
    assert speeds[:105].mean() < 0.25 * speeds[150:].mean()


def test_a_job_gives_the_same_face(generator, command, line, folder):
    request = {"text": "says it sadly", "speech": [{"audio": "line.wav"}], "seed": 3}
    (folder / "batch.jsonl").write_text(json.dumps(request | {"name": "line", "output": {"format": "npz"}}))
    command("jobs", "fetch", command("jobs", "submit", "batch.jsonl").strip(), "-o", "out")
    face = omnimotion.load("out/line.npz").face
    assert face[:, MOUTH].max() > 0.3
    assert np.abs(face - generator.generate(request=request).face).max() < 0.02
