import numpy as np
import pytest
import sounds

from omnimotion_core.audio import MUSIC_SAMPLES, levelled
from omnimotion_encoders import music


def drums(bpm, seconds, first_beat=0.2):
    return levelled(sounds.drums(bpm, seconds, first_beat, 30 * MUSIC_SAMPLES).reshape(-1, MUSIC_SAMPLES))


@pytest.mark.parametrize(("bpm", "first_beat"), np.random.default_rng(0).uniform([78, 0], [146, 0.4], (12, 2)).tolist())
def test_beats_are_found_to_a_frame(bpm, first_beat):
    found = music.beats_of(drums(bpm, 10, first_beat))
    true = 30 * (first_beat + np.arange(1, 9 * bpm // 60) * 60 / bpm)
    assert np.abs(true[:, None] - found).min(1).max() < 1.2
    assert abs(np.diff(found).mean() * bpm / 1800 - 1) < 0.02


def test_a_change_of_tempo_is_followed():
    found = music.beats_of(np.concatenate([drums(90, 40), drums(128, 40)]))
    tempos = [1800 / np.diff(its).mean() for its in (found[found < 1100], found[found > 1300])]
    assert tempos == pytest.approx([90, 128], rel=0.02)


@pytest.mark.parametrize("width", [music.RHYTHM_WIDTH, music.USUAL_WIDTH])
@pytest.mark.parametrize("frames", [1, 7, 40])
def test_there_is_a_row_for_each_frame_however_few(width, frames):
    rows = music.encode(drums(120, 2, 0)[:frames], width)
    assert rows.shape == (frames, width)
    assert np.isfinite(rows).all()
