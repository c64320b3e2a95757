"""Small requests that once took gigabytes."""

import json

import numpy as np
import pytest
import sounds

from omnimotion import OmniMotionError
from omnimotion_engine import planning, requests

MANY_WORD_PIECES = "walk " + "!?" * 300


@pytest.fixture
def songs(folder):
    samples = np.tile(sounds.drums(120, 10, rate=8000), 20)
    return [{"audio": str(sounds.write(folder / f"{number}.wav", samples, 8000))} for number in range(3)]


@pytest.mark.parametrize("length", [{"seconds": 2}, {"timeline": [{"text": "dance", "seconds": 2}]}])
def test_little_more_audio_is_decoded_than_is_heard(songs, length):
    plan = planning.plan(requests.parse({"music": songs, "speech": songs[:1], **length}))
    decoded = [len(cue.sound.music) for cue in plan.music] + [len(plan.speech[0].sound.speech)]
    assert all(62 * 30 <= frames < 64 * 30 for frames in decoded)


def test_too_much_audio_is_refused_but_one_file_may_play_many_times(songs, monkeypatch):
    monkeypatch.setattr(planning, "MAX_AUDIO_SECONDS", 500)
    with pytest.raises(OmniMotionError, match="together the files are over the limit of 500 s"):
        planning.plan(requests.parse({"music": songs}))
    assert planning.plan(requests.parse({"music": songs[:1] * 5})).frames == 200 * 30


def test_a_motion_with_too_many_frames_to_hold_is_refused_but_can_be_streamed(generator):
    with pytest.raises(OmniMotionError, match="499,000 frames is over the limit of 108,000"):
        generator.generate("walk", seconds=499, fps=1000)
    assert next(generator.stream("walk", seconds=499, fps=1000)).fps == 1000


def test_many_long_prompts_give_the_same_motion_when_each_is_encoded_in_its_turn(generator, monkeypatch):
    at_once = generator.generate(["walk", "jump"], seconds=2, seed=1)
    monkeypatch.setattr("omnimotion_engine.pipeline._MOST_CHARACTERS_AT_ONCE", 0)
    assert np.array_equal(generator.generate(["walk", "jump"], seconds=2, seed=1).root_position, at_once.root_position)
    with pytest.raises(OmniMotionError, match="word pieces"):
        generator.stream(["walk", MANY_WORD_PIECES])


def test_a_batch_with_too_many_word_pieces_is_refused_by_its_line(refusal, folder):
    (folder / "batch.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in ("walk", MANY_WORD_PIECES)))
    assert "line 2: text: 603 word pieces is over the limit of 512" in refusal("jobs", "submit", "batch.jsonl")


def test_a_long_motion_gives_up_its_decoded_sound_and_can_still_play_it(generator, songs, monkeypatch):
    monkeypatch.setattr("omnimotion_engine.pipeline._LONG_FRAMES", 0)
    motion = generator.generate(music=songs[0]["audio"], seconds=1)
    assert "music" not in vars(motion.audio[0].sound)
    assert len(motion.soundtrack()) > 40_000
