import json
import os
from pathlib import Path

import pytest
from servers import TOKEN, System, eventually, running

import omnimotion
from omnimotion import OmniMotionError
from omnimotion.cluster import find_program


@pytest.fixture(scope="session")
def system(tmp_path_factory):
    try:
        for name in ("redis-server", "minio", "postgres"):
            find_program(name)
    except OmniMotionError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    home, settings = tmp_path_factory.mktemp("system"), {"token": TOKEN, "lease_seconds": 5, "grace_seconds": 5}
    with running(home, "up", "--listen", "127.0.0.1:0", "--device", "cpu", **settings) as process:
        eventually(lambda: "ready at" in (home / "up.log").read_text() or process.poll() is not None, 400)
        assert process.poll() is None, (home / "up.log").read_text()
        yield System(home)
    assert not any(
        Path(f"/proc/{pid}").exists() for pid in json.loads((home / "cluster/pids.json").read_text()).values()
    )


@pytest.fixture
def client(system, monkeypatch):
    """Commands reach the system too."""
    for name, value in system.settings.items():
        monkeypatch.setenv(name, value)
    with omnimotion.connect(system.address) as connected:
        yield connected
