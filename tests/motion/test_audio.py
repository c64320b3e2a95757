import numpy as np
import pytest
import sounds

from omnimotion import OmniMotionError
from omnimotion_motion.audio import Sound, loudness


def bursts(rate, seconds=4, at=(1, 2.5)):
    times = np.arange(seconds * rate) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * times) * sum((times >= it) & (times < it + 0.5) for it in at)


def loud_frames(path):
    return np.flatnonzero(loudness(Sound.read(path).speech) > 0.06).tolist()


@pytest.mark.parametrize(
    ("name", "codec", "rate", "gains"),
    [
        ("a.wav", "pcm_s16le", 44100, [1, 1]),
        ("a.wav", "pcm_u8", 8000, [1]),
        ("a.wav", "pcm_s24le", 96000, [0, 0, 1, 0, 0, 0]),
        ("a.wav", "pcm_f32le", 22050, [1e-3]),
        ("a.wav", "pcm_s16le", 48000, [1, -1]),
        ("a.wav", "pcm_s16le", 48000, [0, 1]),
        ("a.flac", "flac", 32000, [1]),
        ("a.mp3", "libmp3lame", 44100, [1, 1]),
        ("a.m4a", "aac", 44100, [1, 1]),
        ("a.webm", "libopus", 48000, [1]),
        ("a.aiff", "pcm_s16be", 11025, [1]),
    ],
)
def test_any_type_rate_layout_and_level_sounds_in_the_same_frames(folder, name, codec, rate, gains):
    path = sounds.write(folder / name, np.outer(gains, bursts(rate)), rate, codec)
    assert loud_frames(path) == [*range(30, 45), *range(75, 90)]
    assert abs(len(Sound.read(path).music) - 120) <= 1


def test_sound_has_not_drifted_after_ten_minutes(folder):
    path = sounds.write(folder / "long.wav", bursts(16000, 600, [599]))
    assert loud_frames(path) == list(range(599 * 30, 599 * 30 + 15))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(9000), "is silent"),
        (np.random.default_rng(0).normal(0, 1e-4, 9000), "is silent"),
        (np.full(9000, 0.2), "is silent"),
        ([0.1], "is empty"),
        ([np.nan] * 9000, "not numbers"),
    ],
)
def test_audio_with_nothing_to_hear_is_refused(folder, samples, message):
    with pytest.raises(OmniMotionError, match=f"a.wav: .*{message}"):
        loud_frames(sounds.write(folder / "a.wav", samples))


@pytest.mark.parametrize("content", ["", "hello", "ffconcat version 1.0\nfile real.wav\n"])
def test_other_files_are_refused_and_a_playlist_is_not_followed(folder, content):
    sounds.write(folder / "real.wav", bursts(16000))
    (folder / "a.mp3").write_text(content)
    with pytest.raises(OmniMotionError, match="not audio that can be read"):
        loud_frames(folder / "a.mp3")
