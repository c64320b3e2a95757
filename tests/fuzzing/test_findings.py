import zlib
from pathlib import Path

import pytest
from fuzzing.parsers import PARSERS

from omnimotion import OmniMotionError

FINDINGS = sorted((Path(__file__).parent / "findings").iterdir())


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.stem)
def test_what_once_crashed_a_parser_is_refused_in_one_line(path):
    with pytest.raises(OmniMotionError) as refusal:
        PARSERS[path.stem.partition("-")[0]].parse(zlib.decompress(path.read_bytes()))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", PARSERS)
def test_the_fuzzer_starts_from_inputs_that_are_read(name):
    seeds = PARSERS[name].seeds()
    assert len({seed[0] for seed in seeds}) == len(PARSERS[name].kinds)
    for seed in seeds:
        PARSERS[name].parse(seed)
