"""A reference, goals and audio, through the shipped model."""

import json
from dataclasses import replace

import av
import built
import numpy as np
import pytest
import sounds

import omnimotion
from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.audio import Sound, loudness
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import JOINT, PARTS
from omnimotion_training.evaluation import flesh, physics, rhythm
from omnimotion_training.evaluation.figure import Figure

SHELF = {
    "timeline": [{"text": "walks to the shelf", "seconds": 4}, {"text": "reaches up", "seconds": 3}],
    "path": [{"time": 2, "x": 0, "z": 2}, {"time": 4, "x": 1.5, "z": 3, "heading": 45}],
    "targets": [{"time": 6, "joint": "right_wrist", "position": [1.6, 1.7, 3.4]}],
}


@pytest.fixture(scope="module")
def take(generator):
    """Far from the origin, and turned."""
    return generator.generate("walk", seconds=8, seed=3, request={"start": {"position": [7, 0, -4], "heading": 120}})


def no_jump(motion):
    return np.abs(np.diff(motion.world_pose(22)[1], 2, axis=0)).max() * (motion.fps / 30) ** 2 < 0.14


@pytest.mark.parametrize(("raw", "metres"), [(True, 0.06), (False, 0.01)])
def test_a_path_and_a_target_are_met(generator, raw, metres):
    motion = generator.generate(request=SHELF, seed=7, raw=raw)
    assert quat.length(motion.root_position[[60, 120], ::2] - [[0, 2], [1.5, 3]]).max() < metres
    assert np.degrees(transforms.headings(motion)[120]) == pytest.approx(45, abs=10)
    assert quat.length(motion.joint_positions()[180, JOINT["right_wrist"]] - [1.6, 1.7, 3.4]) < metres
    assert raw or (no_jump(motion) and not motion.misses and physics.slides(motion).mean() < 0.03)


def test_a_goal_beyond_the_clip_steers_it_but_a_prompt_to_stand_is_not_made_to_travel(generator):
    goal = {"path": [{"time": 15, "x": -10, "z": 4}]}
    first = next(generator.stream("a person walks", request=goal, seed=0))
    assert first.root_position[-1, 0] < -2
    waits = generator.generate(["stand still", "a person walks"], seconds=15, request=goal, seed=0)
    assert quat.length(waits.root_position[200, ::2]) < 0.6
    assert not waits.misses


def test_an_unreachable_target_is_reported_and_the_body_stays_whole(command, folder):
    targets = [{"time": 2, "joint": "left_wrist", "position": [0, 4, 0.3]}]
    (folder / "high.json").write_text(json.dumps({"text": "reach up", "targets": targets, "seed": 0}))
    (miss,) = json.loads(command("generate", "--request", "high.json", "-o", "high.npz", "--json"))["misses"]
    motion = omnimotion.load("high.npz")
    assert miss["goal"] == "targets[0]"
    assert miss["metres"] == pytest.approx(quat.length(motion.joint_positions()[60, 20] - [0, 4, 0.3]), abs=1e-3)
    assert physics.penetration(motion) < 0.02
    assert motion.root_position[:, 1].max() < 1.5


def test_hands_further_apart_than_arms_reach_are_both_reported(generator):
    wide = [{"time": 2, "joint": f"{side}_wrist", "position": [x, 1.3, 0]} for side, x in (("left", 2), ("right", -2))]
    motion = generator.generate("stand", request={"targets": wide}, seed=0)
    assert [0.8 < miss.metres < 2 for miss in motion.misses] == [True, True]


@pytest.mark.parametrize("raw", [True, False])
def test_kept_spans_come_back_unchanged(generator, take, raw):
    keep = [{"motion": take, "end": 1.5}, {"motion": take, "start": 6.5, "end": 8}]
    motion = generator.generate("walk", request={"keep": keep}, seed=1, raw=raw)
    assert max(built.apart(motion[:45], take[:45]), built.apart(motion[195:], take[195:])) < 1e-5
    assert raw or no_jump(motion)


def test_a_lone_pose_stands_where_the_motion_has_got_to(generator, take):
    motion = generator.generate("walk forward", request={"keep": [{"motion": take, "start": 2, "at": 4}]}, seed=1)
    assert np.allclose(motion.local_rotations[120, 1:], take.local_rotations[60, 1:], atol=1e-6)
    assert motion.root_position[120, 2] > 1.5
    opening = generator.generate("walk", request={"keep": [{"motion": take, "start": 2, "at": 0}]}, seed=1)
    assert np.allclose(opening.root_position[0, ::2], 0, atol=1e-4)
    assert no_jump(motion)


def test_kept_parts_are_completed(generator):
    wave, arm = built.wave("right"), PARTS["right_arm"]
    keep = [{"motion": wave, "end": wave.seconds, "parts": ["right_arm"]}]
    motion = generator.generate("walk forward", request={"keep": keep}, seconds=wave.seconds, seed=1)
    assert np.allclose(motion.local_rotations[:, arm], wave.local_rotations[:, arm], atol=1e-6)
    assert motion.root_position[-1, 2] > 0.7


def test_edit_keeps_everything_outside_the_span_at_the_files_own_rate(command, refusal, take):
    replace(transforms.resample(take, 60)[:-1], betas=np.ones(16, np.float32)).save("take.npz")
    command("generate", "jump", "--edit", "take.npz", "--between", "3:5.5", "--seed", 1, "-o", "new.npz")
    old, new = omnimotion.load("take.npz"), omnimotion.load("new.npz")
    assert (new.fps, new.frames) == (60, 479)
    assert (new.betas == 1).all()
    assert max(built.apart(new[:180], old[:180]), built.apart(new[330:], old[330:])) < 1e-4
    assert built.apart(new, old) > 0.15
    assert no_jump(new)
    assert "it is an input" in refusal("generate", "--edit", "take.npz", "--between", "3:4", "-o", "take.npz")
    assert "as in 3:4.5" in refusal("generate", "--edit", "take.npz", "--between", "3-4", "-o", "a.npz")
    assert "go together" in refusal("generate", "--edit", "take.npz", "-o", "a.npz")


def test_a_motion_starts_where_it_is_told_or_follows_on(generator, take):
    assert np.allclose(take.root_position[0, ::2], [7, -4], atol=0.01)
    assert np.degrees(transforms.headings(take)[0]) == pytest.approx(120, abs=10)
    following = generator.generate("sit down", request={"start": {"motion": take}}, seed=0)
    assert following.frames == 150
    assert no_jump(joined([take[-20:], following[:20]]))


@pytest.mark.parametrize("form", [{}, {"fps": 24}, {"fps": 60, "in_place": True}])
def test_a_stream_is_the_whole_motion_in_pieces(generator, form):
    pieces = list(generator.stream(["walk", "jump"], seconds=13, seed=2, **form))
    plain = generator.generate(["walk", "jump"], seconds=13, seed=2)
    expected = transforms.resample(transforms.in_place(plain) if form.get("in_place") else plain, form.get("fps", 30))
    assert len(pieces) >= 3
    assert built.apart(joined(pieces), expected) < 1e-4


def test_a_reference_gives_its_style_for_the_whole_length(generator):
    crouched = generator.generate("walk in a low crouch", seed=0)
    plain, styled = (
        generator.generate("a person walks", seconds=15, seed=1, reference=reference) for reference in (None, crouched)
    )
    heights = [motion.root_position[-100:, 1].mean() for motion in (crouched, styled, plain)]
    assert abs(heights[1] - heights[0]) < abs(heights[1] - heights[2])
    assert Figure(styled[-100:]).speed.mean() > 0.2


def test_one_frame_will_do_as_a_reference(generator, take):
    assert Figure(generator.generate("a person walks", reference=take[40:41], seed=0)).speed.mean() > 0.3


@pytest.mark.parametrize("bpm", [90, 125])
def test_a_dance_keeps_the_beat(generator, folder, bpm):
    song, gains = sounds.write(folder / "song.wav", sounds.drums(bpm, 12)), []
    for seed in range(3):
        speed = rhythm.kinetic_speed(generator.generate(music=song, seed=seed))
        on, off = (rhythm.beat_alignment(speed, 6 + (np.arange(40) + offset) * 1800 / bpm) for offset in (0, 0.3))
        gains.append(on - off)
    assert np.mean(gains) > 0.1


def test_the_jaw_follows_speech_and_rests_when_it_ends_mid_clip(generator, folder, shared):
    voice = Sound.read(shared / "samples/audio/speech_chivalry.wav").stereo(sounds.RATE)[0, : 7 * sounds.RATE]
    line = sounds.write(folder / "line.wav", voice)
    motion = generator.generate(speech=line, seconds=12, seed=0)
    jaw = rhythm.jaw_opening(motion)
    assert rhythm.correlation(jaw, loudness(Sound.read(line).speech)) > 0.5
    assert np.abs(jaw[225:]).max() < 0.3 * jaw.max()
    quiet = generator.generate(speech=sounds.write(folder / "quiet.wav", voice / 200), seconds=12, seed=0)
    assert rhythm.correlation(rhythm.jaw_opening(quiet), jaw) > 0.99


@pytest.mark.parametrize(("music", "seconds", "frames"), [(0.1, None, 15), (2, None, 60), (2, 7, 210)])
def test_music_may_be_shorter_than_a_clip(generator, folder, music, seconds, frames):
    motion = generator.generate(
        music=sounds.write(folder / "a.wav", sounds.drums(120, music, 0)), seconds=seconds, seed=0
    )
    assert motion.frames == frames
    assert physics.penetration(motion) < 0.02


def test_a_video_carries_the_audio_at_its_time_and_files_are_found_beside_the_request(command, refusal, folder):
    (folder / "scene").mkdir()
    sounds.write(folder / "scene/line.wav", np.sin(np.arange(8000) / 5) / 2)
    (folder / "scene/a.json").write_text(json.dumps({"speech": [{"audio": "line.wav", "at": 0.5}]}))
    command("generate", "--request", "scene/a.json", "--fps", 10, "-o", "a.mp4")
    with av.open("a.mp4") as video:
        assert video.streams.video[0].frames == 10
    heard = np.flatnonzero(loudness(Sound.read(folder / "a.mp4").speech) > 0.05)
    assert heard.tolist() == list(range(15, 30))
    sounds.write(folder / "silence.wav", np.zeros(20000))
    assert "silence.wav: the audio is silent" in refusal("generate", "--music", "silence.wav", "-o", "b.glb")


def test_a_kept_face_comes_back_too(generator, take):
    smiling = replace(take, expressions=np.ones_like(take.expressions))
    keep = [{"motion": smiling, "end": 1, "parts": ["face"]}]
    assert generator.generate("wave", request={"keep": keep}, seed=0).expressions[:, 0].sum() == 30


def _strayed(motion):
    return np.linalg.norm(motion.root_position[:, ::2] - motion.root_position[0, ::2], axis=1).max()


def test_a_dancer_keeps_to_her_place_and_mostly_faces_as_she_began(generator, folder):
    song = sounds.write(folder / "song.wav", sounds.drums(110, 40))
    start = {"start": {"position": [5, 0, -3], "heading": 90}}
    dances = [
        generator.generate(text, music=song, seed=1, request=start) for text in ("dances salsa", "dances hip hop")
    ]
    assert max(map(_strayed, dances)) < 2
    assert np.mean([np.cos(transforms.headings(dance) - np.pi / 2) > 0.5 for dance in dances]) > 0.7


def test_a_steered_dancer_keeps_her_place_through_changes(generator, folder):
    song = sounds.write(folder / "song.wav", sounds.drums(110, 40))
    pieces = []
    with generator.steer("dances salsa", music=song, seed=1) as live:
        for second in range(4, 40, 4):
            pieces.append(live.advance(second))
            live.change("dances hip hop" if second % 8 else "dances salsa")
    assert _strayed(joined(pieces)) < 2


def test_arms_stay_out_of_the_body_that_they_touch(generator):
    texts = ["put the hands on the hips", "fold the arms", "run backward", "duck", "clap", "facepalm"]
    assert np.mean([flesh.arm_inside(generator.generate(text, seed=1)).mean() for text in texts]) < 0.01
