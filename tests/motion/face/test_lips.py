"""The lips that ship, on real voices and on sounds that are no speech."""

import subprocess
import sys

import numpy as np
import pytest
import sounds

from omnimotion_motion.audio import SPEECH_SAMPLES, Sound, levelled
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face import lips
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.shapes import MOUTH, ROUNDING, SHAPE, mouth_opening


@pytest.fixture(scope="module")
def babble():
    return levelled(sounds.voice(4, rate=lips.RATE).reshape(-1, SPEECH_SAMPLES))


def test_any_span_comes_out_as_it_does_in_the_whole(babble):
    whole = Lips.load().speak(babble, -10, 130)[0]
    pieces = [Lips.load().speak(babble, first, first + 7)[0] for first in range(-10, 130, 7)]
    assert np.abs(np.concatenate(pieces) - whole).max() < 1e-4
    assert whole.max() <= 1
    assert whole[:, MOUTH].max() > 0.1
    assert not np.delete(whole, MOUTH, 1).any()
    assert (whole[:, SHAPE["mouthClose"]] <= whole[:, SHAPE["jawOpen"]]).all()


def test_it_looks_ahead_by_nine_frames_at_most(babble):
    assert np.abs(Lips.load().speak(babble[:69])[0][:60] - Lips.load().speak(babble)[0][:60]).max() < 1e-4


@pytest.mark.parametrize("level", [0, 0.003, 0.03])
def test_the_mouth_rests_in_silence_and_in_noise(level):
    noise = np.random.default_rng(0).normal(0, level, (120, SPEECH_SAMPLES)).astype(np.float32)
    assert Lips.load().speak(noise)[0][15:-10].max() < 0.01


def test_the_mouth_shuts_in_a_noisy_pause(shared):
    face = Lips.load().speak(Sound.read(shared.parent / "failing/noisy_speech.wav").speech)[0]
    resting = face.max(1) < 0.01
    assert np.convolve(resting, np.ones(105), "valid").max() == 105
    assert mouth_opening(face).max() > 0.3


def test_a_real_voice_shuts_its_lips_for_bilabials_and_rounds_them_for_oo(shared):
    """The times are PocketSphinx's, for a reader kept out of training."""
    face = Lips.load().speak(Sound.read(shared / "speech/1040-133433-0000.opus").speech)[0]

    def during(start, end):
        return face[round(start * 30) - 1 : round(end * 30) + 1]

    for span in ((0.45, 0.51), (2.78, 3.01), (5.43, 5.47), (6.21, 6.26)):
        assert mouth_opening(during(*span)).min() < 0.01
    assert during(0.36, 0.45)[:, SHAPE["jawOpen"]].max() > 0.25
    assert during(2.54, 2.68)[:, ROUNDING].sum(1).max() > 3 * during(1.07, 1.18)[:, ROUNDING].sum(1).max()
    assert not during(3.4, 4.6).any()


def test_it_runs_without_torch():
    program = "import sys, numpy; from omnimotion_motion.face.lips import Lips\n"
    program += "Lips.load().speak(numpy.ones((9, 540), 'f4')); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("fault", ["text", "other arrays", "wrong size", "not numbers"])
def test_a_file_that_is_not_lips_is_refused(folder, fault):
    path = folder / "mine.npz"
    weights = dict(Lips.load().weights)
    if fault == "text":
        path.write_text("hello")
    elif fault == "other arrays":
        np.savez(path, poses=np.zeros(3))
    else:
        Lips(weights | {"last": weights["last"][1:] if fault == "wrong size" else weights["last"] * np.nan}).save(path)
    with pytest.raises(OmniMotionError, match=r"mine\.npz: not lips that"):
        Lips.load(path)
