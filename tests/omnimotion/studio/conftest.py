from contextlib import closing

import pytest
from browser import Hosted, Page, chromium

from omnimotion.studio.app import Source

ACTIONS = [["a person climbs a ladder", "goes up a ladder"], ["a person claps"], ["a person climbs a rope"]]


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as launched:
        yield launched


@pytest.fixture
def hosted(generator, home, caplog):
    with closing(Hosted(Source(generator, ["--model=starter"], lambda: ACTIONS), home / "studio")) as studio:
        yield studio
    assert [record.exc_text for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
def page(browser, hosted, folder):
    with closing(Page(browser, hosted.url)) as opened:
        yield opened
