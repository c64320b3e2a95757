import csv

import numpy as np
import pytest

from omnimotion_characters.formats import live_link
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.shapes import SHAPE

HEADER = "Timecode,BlendShapeCount,JawOpen,EyeBlinkLeft,HeadYaw\n"


def phone_take(start=15 * 3600 + 58, frames=range(20, 140)):
    """As the app writes it: the time of day, at 60 frames a second, with a fraction of a frame."""
    lines = []
    for frame in frames:
        seconds = (start + frame // 60) % 86400
        timecode = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame % 60:02}.437"
        lines.append(f"{timecode},61,{frame / 200},0.25,-0.3\n")
    return HEADER + "".join(lines)


@pytest.mark.parametrize("fps", [24, 30, 60, 45])
def test_what_is_written_is_read_back(fps):
    face = np.random.default_rng(0).random((100, 52))
    text = live_link.as_text(face, fps)
    rows = list(csv.DictReader(text.splitlines()))
    assert len(rows[0]) == 63
    assert (rows[0]["Timecode"], rows[fps]["Timecode"]) == ("00:00:00:00.000", "00:00:01:00.000")
    assert float(rows[7]["MouthLeft"]) == pytest.approx(face[7, SHAPE["mouthLeft"]], abs=1e-4)
    motion = live_link.parse(text).motion()
    assert motion.fps == fps
    assert np.abs(motion.face - face).max() < 2e-3


@pytest.mark.parametrize(
    "text",
    [
        phone_take(),
        phone_take(start=86399),
        phone_take(frames=[frame for frame in range(20, 140) if frame % 10 != 3]),
        phone_take().replace(",", ";").replace(".", ","),
        phone_take().replace("JawOpen", "jawOpen").replace("\n", ",\r\n") + "\n\n",
        phone_take().replace("15:00:58:50.437,61,0.25,0.25,-0.3", "15:00:58:50.437,0"),
    ],
    ids=["plain", "past midnight", "dropped frames", "decimal commas", "untidy", "face lost"],
)
def test_a_take_as_people_have_it_gives_the_same_face(text):
    motion = live_link.parse(text).motion()
    assert (motion.fps, motion.frames) == (60, 120)
    assert motion.face[:, SHAPE["jawOpen"]] == pytest.approx(np.arange(20, 140) / 200, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,text\na,b", "not a take from Live Link Face"),
        ("Timecode,Nose\n00:00:00:00,1", "none of its columns"),
        (HEADER, "no frames"),
        (HEADER + "00:00:00:00,61,0.5", "line 2: 3 values, but the header names 5"),
        (HEADER + "00:00:00:00,61,55,0,0", 'line 2: "55" is not a weight'),
        (HEADER + "00:00:00:00,61,nan,0,0", 'line 2: "nan" is not a weight'),
        (HEADER + "0.5,61,0,0,0", 'line 2: "0.5" is not a timecode'),
        (HEADER + "00:00:05:00,61,0,0,0\n00:00:01:00,61,0,0,0", "line 3: its timecode is earlier"),
    ],
)
def test_a_bad_file_is_refused_by_cause(text, message):
    with pytest.raises(OmniMotionError, match=message):
        live_link.parse(text)
