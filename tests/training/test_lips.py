import numpy as np
import pytest
import sounds
import torch

from omnimotion.cli import run
from omnimotion_characters.formats import live_link
from omnimotion_motion.audio import Sound, loudness
from omnimotion_motion.face import lips
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.shapes import ROUNDING, SHAPE, pose
from omnimotion_training.lips import phones, trainer


def lopsided_take(folder, name, seconds=8, seed=0):
    """A speaker who talks out of the side of the mouth."""
    sound = sounds.write(folder / f"{name}.wav", sounds.voice(seconds, seed))
    levels = (loudness(Sound.read(sound).speech) / 0.1).clip(0, 1)
    (folder / f"{name}.csv").write_text(live_link.as_text(levels[:, None] * pose(jawOpen=0.4, mouthLeft=0.8), 30))
    return sound


def test_numpy_runs_the_network_that_torch_trains():
    inputs = np.random.default_rng(0).standard_normal((70, lips.HOPS * lips.BANDS), np.float32)
    with torch.no_grad():
        theirs = trainer.Network(Lips.load()).eval()(torch.from_numpy(inputs[None]))[0][0].numpy()
    assert np.abs(Lips.load().logits(inputs) - theirs).max() < 1e-3


def test_lips_learn_a_users_own_way_of_speaking(folder):
    (folder / "takes").mkdir()
    lopsided_take(folder / "takes", "one")
    assert run(["train-lips", "takes", "-o", "mine.npz", "--steps", "40"]) == 0
    unheard = Sound.read(lopsided_take(folder, "other", seed=1)).speech
    before, after = (Lips.load(path).speak(unheard)[0][:, SHAPE["mouthLeft"]] for path in (None, folder / "mine.npz"))
    assert before.max() < 0.02
    assert after.max() > 0.3
    assert np.corrcoef(after, loudness(unheard))[0, 1] > 0.6


@pytest.mark.parametrize(
    ("fault", "message"),
    [("no csv", "there is no one.csv beside it"), ("no sound", "it holds no sound"), ("cut", "they must match")],
)
def test_takes_that_do_not_pair_are_refused(folder, capsys, fault, message):
    sound = lopsided_take(folder, "one", 4)
    if fault == "cut":
        sounds.write(sound, sounds.voice(2))
    else:
        (sound if fault == "no sound" else sound.with_suffix(".csv")).unlink()
    assert run(["train-lips", ".", "-o", "mine.npz"]) == 1
    assert message in capsys.readouterr().err
    assert not (folder / "mine.npz").exists()


def test_a_consonant_takes_the_rounding_of_the_vowel_to_come():
    def rounding_in_t(vowel):
        face = phones.articulated([(0, 0.2, "AH"), (0.2, 0.28, "T"), (0.28, 0.5, vowel)], np.ones(50), 100)[0]
        return face[25, ROUNDING].sum()

    assert rounding_in_t("UW") > 0.4 > 0.01 > rounding_in_t("IY")
