import numpy as np
import pytest
import sounds

from omnimotion import OmniMotionError
from omnimotion_motion import signals
from omnimotion_motion.audio import Sound, loudness


def bursts(rate, seconds=4, at=(1, 2.5)):
    times = np.arange(seconds * rate) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * times) * sum((times >= start) & (times < start + 0.5) for start in at)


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


CODECS = {".mp3": "libmp3lame", ".flac": "flac", ".wav": "pcm_s16le", ".ogg": "libopus", ".m4a": "aac", ".aac": "aac"}
LYRICS3 = b"LYRICSBEGININD0000210LYR00300" + b"la " * 100 + b"000329LYRICS200" + b"TAG" + b" " * 125


def encoded(folder, ending, rate=48000, channels=1, **options):
    samples = np.outer(np.ones(channels), bursts(rate))
    return sounds.write(folder / f"clean{ending}", samples, rate, CODECS[ending], **options).read_bytes()


def burst_starts(content):
    return [first for first, _ in signals.runs(loudness(Sound("a", content).speech) > 0.06, at_least=5, bridge=4)]


@pytest.mark.parametrize("ending", CODECS)
@pytest.mark.parametrize("tail", [bytes(5000), b"\xff" * 700, LYRICS3], ids=["zeros", "ones", "lyrics3"])
def test_what_follows_the_sound_in_a_file_is_ignored(folder, ending, tail):
    clean = encoded(folder, ending)
    assert burst_starts(clean + tail) == burst_starts(clean)
    assert len(Sound("a", clean + tail).speech) == pytest.approx(len(Sound("a", clean).speech), abs=1)


@pytest.mark.parametrize("ending", [".wav", ".flac", ".ogg", ".m4a"])
def test_tags_need_not_be_utf8(folder, ending):
    clean = encoded(folder, ending, title="Cafe au lait")
    assert b"Cafe au" in clean
    if ending == ".ogg":
        # Its pages have checksums, so the tag is written as it is to be.
        latin = encoded(folder, ending, title="Café au lait", metadata_encoding="latin-1")
    else:
        latin = clean.replace(b"Cafe au", "Café au".encode("latin-1"))
    assert burst_starts(latin) == [30, 75]


@pytest.mark.parametrize("ending", [".mp3", ".flac", ".aac"])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_damaged_bytes_leave_the_rest_in_time(folder, ending, seed):
    clean = encoded(folder, ending)
    random = np.random.default_rng(seed)
    damaged = bytearray(clean)
    first = int(len(clean) * random.uniform(0.42, 0.5))
    damaged[first : first + 100] = random.bytes(100)
    assert burst_starts(bytes(damaged))[-1] == pytest.approx(burst_starts(clean)[-1], abs=1)


def test_audio_that_is_largely_damaged_is_refused(folder):
    damaged = np.frombuffer(encoded(folder, ".m4a"), np.uint8).copy()
    damaged[len(damaged) // 10 : len(damaged) // 2] = 0
    with pytest.raises(OmniMotionError, match="s of the audio is damaged"):
        burst_starts(damaged.tobytes())


@pytest.mark.parametrize(
    ("ending", "rate", "channels"), [(".mp3", 48000, 1), (".mp3", 22050, 2), (".aac", 32000, 2), (".ogg", 48000, 1)]
)
def test_two_files_joined_are_heard_in_turn_though_the_rate_changes(folder, ending, rate, channels):
    content = encoded(folder, ending) + encoded(folder, ending, rate, channels)
    assert burst_starts(content) == pytest.approx([30, 75, 150, 195], abs=4)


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
