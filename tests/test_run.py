"""``python3 run``, without installing anything."""

import shutil
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path):
    """A copy of the script, so that its .venv is not ours."""
    module = ModuleType("run")
    module.__file__ = str(shutil.copy(ROOT / "run", tmp_path))
    SourceFileLoader("run", module.__file__).exec_module(module)
    return module


@pytest.mark.parametrize(
    ("command", "extras"),
    [
        ("generate train -o a.glb", []),
        ("studio --device cpu --model starter", []),
        ("generate walk --device=cuda:0", ["train"]),
        (f"generate walk --model {ROOT / 'tests/stored/checkpoint-1'}", ["train"]),
        ("serve --device cuda", ["server", "train"]),
        ("model export mine", ["train"]),
        ("train-lips takes -o actor.npz", ["train"]),
        ("model list", []),
        ("", []),
    ],
)
def test_only_the_extras_that_a_command_needs_are_installed(run, command, extras):
    assert run.extras_for(command.split()) == extras


def test_an_unsupported_python_or_platform_is_named_before_anything_is_made(run, monkeypatch):
    monkeypatch.setattr(run.platform, "machine", lambda: "riscv64")
    with pytest.raises(SystemExit, match="for riscv64"):
        run.main(["generate"])
    run.NEWEST_PYTHON = (3, 10)
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 to 3\.10, and this is 3\.1"):
        run.main(["generate"])
    assert not run.VENV.exists()


def test_an_environment_of_another_python_is_made_again(run, monkeypatch):
    create = run.venv.create
    monkeypatch.setattr(run.venv, "create", lambda folder, clear, with_pip: create(folder, clear=clear))
    run.make_environment()
    (stamp := run.VENV / "omnimotion.done").touch()
    run.make_environment()
    assert stamp.exists()
    record = run.VENV / "pyvenv.cfg"
    record.write_text(record.read_text().replace(f"version = 3.{sys.version_info[1]}", "version = 3.99"))
    run.make_environment()
    assert (stamp.exists(), run.PYTHON.exists()) == (False, True)


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("Retrying after NewConnectionError(...)\nERROR: No matching distribution found for av", "needs a network"),
        ("ERROR: No matching distribution found for av", "no release for this Python and platform: ERROR: No match"),
        ("OSError: [Errno 28] No space left on device", "the disk is full"),
    ],
)
def test_a_failed_install_names_its_own_cause(run, printed, cause):
    assert cause in run.cause_of(printed)
