import built
import numpy as np
import pytest
import sounds

from omnimotion_engine.acting import Actor, Script
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals, transforms
from omnimotion_motion.audio import Cue, Sound
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import bones, moods
from omnimotion_motion.face.moods import MOODS, MoodSpan
from omnimotion_motion.face.shapes import FACE_SHAPES, PARTING, ROUNDING, SHAPE, columns, mouth_opening, pose
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.skeleton import JOINT


def still(frames):
    return Motion.at_rest()[np.zeros(frames, int)]


def acted(motion, script, size=None, loops=False, free=1.0):
    actor = Actor(loops=loops)
    pieces = []
    for first in range(0, motion.frames, size or motion.frames):
        piece = motion[first : first + (size or motion.frames)]
        shares = np.full(piece.frames, free)
        pieces.append(actor.act(piece, script, shares, shares))
    return joined(pieces)


@pytest.fixture
def line(folder):
    return Cue(Sound.read(sounds.write(folder / "line.wav", sounds.voice(4))), 1)


def test_there_are_52_shapes_with_apples_spellings():
    assert len(set(FACE_SHAPES)) == 52
    assert FACE_SHAPES[:2] + FACE_SHAPES[17:19] == ("eyeBlinkLeft", "eyeLookDownLeft", "jawOpen", "mouthClose")


@pytest.mark.parametrize("fps", [30, 24, 60])
@pytest.mark.parametrize("size", [1, 7, 100])
def test_pieces_of_any_size_get_the_same_face(line, fps, size):
    motion = transforms.resample(built.walk(frames=120), fps)
    script = Script(3, [line], [MoodSpan("angry", 1, 2)], [MoodSpan("happy", 0, 9)])
    whole, pieced = acted(motion, script), acted(motion, script, size)
    assert np.abs(whole.face - pieced.face).max() < 1e-3
    assert np.abs(whole.local_rotations - pieced.local_rotations).max() < 1e-4


def test_it_blinks_fully_quickly_unevenly_and_about_twenty_times_a_minute():
    lids = acted(still(3600), Script(0)).face[:, SHAPE["eyeBlinkLeft"]]
    blinks = signals.runs(lids > 0.99)
    assert 30 <= len(blinks) <= 50
    assert len(signals.runs(lids > 0.5)) == len(blinks)
    assert max(end - first for first, end in signals.runs(lids > 0.5)) <= 6
    assert np.diff([first for first, _ in blinks]).std() > 25
    assert not np.array_equal(lids, acted(still(3600), Script(1)).face[:, SHAPE["eyeBlinkLeft"]])


def test_the_eyes_rest_and_jump_together_and_a_silent_mouth_stays_shut():
    motion = acted(still(900), Script(0))
    gaze = np.degrees(bones.gaze(motion.local_rotations))
    assert np.abs(gaze[:, 0] - gaze[:, 1]).max() < 1e-3
    assert 0.8 < (np.abs(np.diff(gaze[:, 0, 1])) < 1e-3).mean() < 0.97
    assert 2 < np.abs(gaze).max() < 15
    assert not motion.face[:, SHAPE["jawOpen"]].any()


@pytest.mark.parametrize("side", [1, -1])
def test_the_gaze_gets_there_before_the_head(side):
    motion = still(60)
    turn = side * np.radians(60) * (1 - np.cos(np.pi * ((np.arange(60) - 15) / 20).clip(0, 1))) / 2
    motion.local_rotations[:, JOINT["neck"]] = quat.about(quat.Y, turn)
    made = acted(motion, Script(0))
    looking = turn + bones.gaze(made.local_rotations)[:, 0, 1]
    assert np.argmax(side * turn > 0.5) - np.argmax(side * looking > 0.5) >= 3
    assert made.face[26, SHAPE["eyeLookOutLeft" if side > 0 else "eyeLookOutRight"]] > 0.4


@pytest.mark.parametrize("frames", [30, 75, 200])
@pytest.mark.parametrize("seed", range(3))
def test_a_loop_has_no_jump_in_its_face(frames, seed):
    script = Script(seed, moods=[MoodSpan("angry", 0.2, 99)])
    face = acted(still(frames), script, loops=True).face
    assert np.abs(face[0] - face[-1]).max() < 0.2
    assert face[0, SHAPE["browDownLeft"]] == pytest.approx(face[-1, SHAPE["browDownLeft"]], abs=0.01)


def test_brows_and_nods_come_with_speech_and_not_without(shared):
    line = Cue(Sound.read(shared / "samples/audio/speech_chivalry.wav"), 2)
    motion = acted(still(450), Script(0, [line]))
    nods = np.degrees(quat.to_axis_angle(motion.local_rotations[:, JOINT["head"]])[:, 0])
    brows = motion.face[:, SHAPE["browInnerUp"]]
    assert 1.5 < nods.max() < 6
    assert 4 <= len(signals.runs(nods > 0.5)) <= 20
    assert brows.max() > 0.15
    assert not np.concatenate([nods[:50], nods[385:], brows[:50], brows[385:]]).any()


@pytest.mark.parametrize("mood", MOODS)
def test_a_mood_shows_for_its_time_and_leaves_the_lips_alone(line, mood):
    plain = acted(still(240), Script(0, [line])).face
    moved = acted(still(240), Script(0, [line], [MoodSpan(mood, 0.5, 7, 1)])).face
    lips = [*PARTING, *ROUNDING, *columns("jawOpen", "mouthClose", "mouthPress", "mouthRollLower")]
    assert np.array_equal(moved[:, lips], plain[:, lips])
    assert np.array_equal(moved[:15], plain[:15])
    assert np.array_equal(moved[225:], plain[225:])
    brows = columns("browDown", "browInnerUp", "mouthSmile", "noseSneer")
    assert moved[200, brows] == pytest.approx(MOODS[mood][brows], abs=1e-6)


def test_a_mood_that_is_asked_for_replaces_the_prompts():
    face = acted(still(90), Script(0, (), [MoodSpan("neutral", 1, 2)], [MoodSpan("happy", 0, 3)])).face
    assert (face[[0, 50, 85], SHAPE["mouthSmileLeft"]] > 0.5).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("says it angrily", ("angry", 0.8)),
        ("a very sad walk", ("sad", 1)),
        ("slightly nervous, he waits", ("afraid", 0.4)),
        ("waves without smiling", None),
        ("is not very happy but scared", ("afraid", 0.8)),
        ("an unhappy man", ("sad", 0.8)),
        ("made a saddle, then cries out", None),
    ],
)
def test_a_prompt_names_its_mood(text, named):
    assert moods.named_in(text) == named


def test_what_is_not_free_keeps_its_own_face_and_head(line):
    motion = built.lively().with_face(np.tile(pose(cheekPuff=1), (60, 1)))
    kept = acted(motion, Script(0, [line]), free=0.0)
    assert np.array_equal(kept.face, motion.face)
    assert np.abs(kept.local_rotations - motion.local_rotations).max() < 1e-6


def test_the_face_is_cut_joined_resampled_and_mirrored_with_the_body():
    face = np.linspace(0, 1, 30)[:, None] * pose(eyeBlinkLeft=1, mouthLeft=0.5, jawOpen=0.4, eyeLookOutLeft=0.2)
    motion = still(30).with_face(face)
    assert np.array_equal(joined([motion[:9], motion[9:]]).face, motion.face)
    assert transforms.resample(motion, 60).face[21] == pytest.approx(face[10:12].mean(0), abs=1e-6)
    mirrored = transforms.mirror(motion)
    assert mirrored.face[-1] == pytest.approx(pose(eyeBlinkRight=1, mouthRight=0.5, jawOpen=0.4, eyeLookOutRight=0.2))


def test_joints_and_shapes_say_the_same():
    face = np.tile(pose(jawOpen=0.5, mouthClose=0.2, eyeLookUp=0.3, eyeLookInLeft=0.4, eyeLookOutRight=0.4), (2, 1))
    motion = still(2).with_face(face)
    joints_alone = Motion.of(motion.local_rotations, motion.root_position).shown_face()
    assert joints_alone[0] == pytest.approx(face[0] - pose(jawOpen=0.2, mouthClose=0.2), abs=1e-5)
    assert mouth_opening(joints_alone) == pytest.approx(mouth_opening(face), abs=1e-5)
    assert np.array_equal(motion.shown_face(), face)
    with pytest.raises(OmniMotionError, match=r"must have the shape \(2, 52\), not \(2, 51\)"):
        motion.with_face(face[:, 1:])
