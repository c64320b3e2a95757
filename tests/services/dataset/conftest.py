from concurrent.futures import ThreadPoolExecutor

import pytest

from omnimotion_backend import worker_pools


@pytest.fixture(autouse=True)
def _convert_in_threads(monkeypatch):
    """These tests import hundreds of times, and a worker process takes a second to start."""
    monkeypatch.setattr(worker_pools, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))


@pytest.fixture
def go_to(tmp_path, monkeypatch):
    """Switch between homes that share one store."""
    (tmp_path / "store").mkdir()

    def switch(name):
        home = tmp_path / "homes" / name
        if not home.exists():
            home.mkdir(parents=True)
            (home / "store").symlink_to(tmp_path / "store")
        monkeypatch.setenv("OMNIMOTION_HOME", str(home))
        return home

    return switch
