import numpy as np
import pytest

from omnimotion import OmniMotionError
from omnimotion_engine import planning, requests


def plan(**fields):
    return planning.plan(requests.parse(fields))


@pytest.mark.parametrize(
    ("fields", "frames"),
    [
        ({"text": "walk"}, [150]),
        ({"text": "walk", "seconds": "2.5"}, [75]),
        ({"text": "walk", "seconds": np.float32(2), "seed": np.int64(3)}, [60]),
        ({"timeline": [{"text": "walk"}, {"text": "sit"}]}, [150, 150]),
        ({"timeline": [{"text": "walk"}, {"text": "sit"}], "seconds": 6}, [90, 90]),
        ({"timeline": [{"text": "walk", "seconds": 1}, {"text": "sit"}], "seconds": 6}, [30, 150]),
        ({"timeline": [{"text": "walk", "seconds": 1}, {"text": "sit", "seconds": 2}], "seconds": 6}, [60, 120]),
    ],
)
def test_seconds_are_shared_among_the_prompts(fields, frames):
    assert [segment.frames for segment in plan(**fields).timeline] == frames


@pytest.mark.parametrize("typed", ["walk_forward", " walk\tforward\r\n", "walk\u00a0forward", "walkForward"])
def test_a_prompt_means_the_same_however_it_is_spaced(typed):
    assert plan(text=typed).timeline[0].text.lower() == "walk forward"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "text: the prompt is empty"),
        ({"text": "?!"}, "text: the prompt has no words"),
        ({"text": "walk " * 300}, "1,500 characters is over the limit of 1,000"),
        ({"text": "walk \udcff"}, "text: must be text"),
        ({"text": 7}, "text: must be text, not 7"),
        ({"text": "walk", "secs": 2}, "has no field 'secs'; did you mean \"seconds\""),
        ({"text": "walk", "seconds": "2,5"}, "seconds: must be a number, not '2,5'"),
        ({"text": "walk", "seconds": True}, "seconds: must be a number"),
        ({"text": "walk", "seconds": "NaN"}, "seconds: must be from 0.5 to 3,600"),
        ({"text": "walk", "seed": -1}, "seed: must be a whole number"),
        ({"text": "walk", "seed": 1.5}, "seed: must be a whole number"),
        ({"text": "walk", "timeline": [{"text": "sit"}]}, "either text or a timeline"),
        ({"timeline": ["walk"]}, r"timeline\[0\]: must be an object"),
        ({"timeline": [{"text": "walk"}, {"text": "sit", "seconds": 0}]}, r"timeline\[1\].seconds: must be from"),
        ({"timeline": [{"text": "walk", "seconds": 3}, {"text": "sit"}], "seconds": 3}, "leaves a prompt less"),
        ({"text": "walk", "output": {"fps": 0}}, "fps: must be from 1"),
        ({"text": "walk", "output": {"format": "gif"}}, "output.format: unknown file type"),
        ({"text": "walk", "output": {"raw": "no"}}, "output.raw: must be true or false"),
    ],
)
def test_a_bad_request_is_refused_by_field(fields, message):
    with pytest.raises(OmniMotionError, match=message):
        plan(**fields)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_request_file_reads_as_windows_saves_it(folder, encoding):
    (folder / "request.json").write_bytes('{\r\n"text": "café walk",\r\n"seed": "7"\r\n}\r\n'.encode(encoding))
    assert planning.plan(requests.read(folder / "request.json")) == plan(text="café walk", seed=7)


@pytest.mark.parametrize(
    ("content", "message"),
    [('{\n"text": "walk",\n}', r"line \d: not valid JSON"), ('{"seed": 1, "seed": 2}', "'seed' is given twice")],
)
def test_a_broken_request_file_names_the_fault(folder, content, message):
    (folder / "request.json").write_text(content)
    with pytest.raises(OmniMotionError, match=message):
        requests.read(folder / "request.json")
