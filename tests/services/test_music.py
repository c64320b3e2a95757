import librosa
import numpy as np
import pytest
import sounds

from omnimotion_encoders import beats, music
from omnimotion_motion.audio import MUSIC_SAMPLES, levelled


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


@pytest.mark.parametrize("seed", range(4))
def test_onsets_and_beats_are_those_that_librosa_finds(seed):
    random = np.random.default_rng(seed)
    framed = drums(bpm := random.uniform(78, 146), 8) + random.normal(0, 0.02, (240, MUSIC_SAMPLES)).astype(np.float32)
    sizes = {"sr": beats.RATE, "hop_length": MUSIC_SAMPLES // beats.HOPS}
    mels = librosa.feature.melspectrogram(y=framed.ravel(), n_fft=beats.WINDOW, n_mels=64, **sizes)
    theirs = librosa.onset.onset_strength(S=librosa.power_to_db(mels, top_db=60), center=False)[:480]
    onsets = beats.analysed(framed)[2]
    assert np.abs(onsets - theirs / theirs.std()).max() < 1e-3
    settings = {"bpm": bpm, "tightness": 400, "trim": False}
    tracked = beats.tracked(onsets, np.full(480, round(3600 / bpm)))
    assert tracked.tolist() == librosa.beat.beat_track(onset_envelope=onsets, **settings, **sizes)[1].tolist()
