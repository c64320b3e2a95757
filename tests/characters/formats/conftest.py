import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def npm_package(program):
    """Find the folder of a package that ``run`` installs. Without it a test is skipped, except in CI."""

    def find(name):
        program("node")
        folder = Path(sys.prefix) / "node_modules" / name
        if not folder.is_dir():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return folder

    return find
