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


@pytest.mark.parametrize(
    ("first_bpm", "second_bpm", "seconds"), [(90, 130, 12), (140, 100, 6), (110, 120, 8), (90, 128, 40)]
)
def test_a_change_of_tempo_is_followed_at_once(first_bpm, second_bpm, seconds):
    found = music.beats_of(np.concatenate([drums(first_bpm, seconds), drums(second_bpm, seconds)]))
    for start, bpm in ((0, first_bpm), (seconds, second_bpm)):
        true = 30 * (start + np.arange(0.2, seconds, 60 / bpm)[2:-2])
        assert np.abs(true[:, None] - found).min(1).max() < 1.2
        assert ((found > true[0] - 2) & (found < true[-1] + 2)).sum() == len(true)


@pytest.mark.parametrize("hiss", [0, 0.004])
@pytest.mark.parametrize("width", [music.RHYTHM_WIDTH, music.USUAL_WIDTH])
def test_silence_has_no_beat_and_its_rows_are_not_given(hiss, width):
    silence = np.zeros((90, MUSIC_SAMPLES), np.float32)
    framed = np.concatenate([silence, drums(120, 4, 0), silence, drums(96, 5, 0), silence])
    framed += np.random.default_rng(0).normal(0, hiss, framed.shape).astype(np.float32)
    given = ~np.isnan(music.encode(framed, width)).all(1)
    assert np.concatenate([given[90:200], given[300:435]]).all()
    assert not np.concatenate([given[:87], given[212:297], given[452:]]).any()
    true = np.concatenate([90 + 15 * np.arange(8), 300 + 18.75 * np.arange(8)])
    assert music.beats_of(framed) == pytest.approx(true, abs=1.2)


def test_a_rest_within_the_music_is_counted_through():
    framed = drums(120, 10, 0)
    framed[120:150] = 0
    assert np.isfinite(music.encode(framed, music.RHYTHM_WIDTH)).all()
    assert music.beats_of(framed)[:19] == pytest.approx(15 * np.arange(19), abs=1.2)


def test_music_that_has_not_begun_gives_no_rows():
    assert np.isnan(music.encode(np.zeros((60, MUSIC_SAMPLES), np.float32), music.RHYTHM_WIDTH)).all()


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
    onsets = beats.analysed(framed)[1]
    assert np.abs(onsets - theirs / theirs.std()).max() < 1e-3
    settings = {"bpm": bpm, "tightness": 400, "trim": False}
    tracked = beats.tracked(onsets, np.full(480, round(3600 / bpm)))
    assert tracked.tolist() == librosa.beat.beat_track(onset_envelope=onsets, **settings, **sizes)[1].tolist()
