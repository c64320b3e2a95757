import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import built
import pytest
from hypothesis import settings

from omnimotion import Generator
from omnimotion.cli import run

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OMNIMOTION_", "AWS_"))]:
        monkeypatch.delenv(name)
    # No test is to find this machine's own keys or role.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("OMNIMOTION_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def record_property(record_property):
    """Keep a figure as the text that a report shows, since a worker cannot send NumPy's numbers."""
    return lambda name, figure: record_property(name, str(figure))


@pytest.fixture(scope="session")
def generator():
    return Generator("starter", "cpu")


@pytest.fixture(scope="session")
def shared():
    data = Path(__file__).parents[2] / "shared" / "data"
    if not data.is_dir():
        pytest.skip("the shared data is not here")
    return data


@pytest.fixture
def command(folder, capsys):
    """Run a command that must succeed, and return what it printed."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return call


@pytest.fixture
def refusal(folder, capsys):
    """Run a command that must fail with one line and write nothing, and return that line."""

    def call(*arguments):
        before = sorted(folder.rglob("*"))
        status = run([str(argument) for argument in arguments])
        lines = capsys.readouterr().err.splitlines()
        assert status != 0
        assert len(lines) == 1, lines
        assert lines[0].startswith("error: ")
        assert sorted(folder.rglob("*")) == before
        return lines[0]

    return call


def _missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="session")
def program():
    """Find another tool. Without it a test is skipped, except in CI."""
    return lambda name: shutil.which(name) or _missing(name)


@pytest.fixture(scope="session")
def blender(program):
    """Run a script in Blender, and return what it printed."""

    def call(script, *arguments):
        command = [program("blender"), "--background", "--factory-startup", "--python-exit-code", "1"]
        # Blender takes the first Python on the path for its own.
        plain_path = os.environ | {"PATH": os.defpath}
        command += ["--python", script, "--", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, env=plain_path).stdout

    return call


@pytest.fixture(scope="session")
def gltf_problems(program):
    """The errors and warnings that the Khronos validator finds in a file."""
    validator = Path(sys.prefix) / "node_modules" / "gltf-validator"
    if not (program("node") and validator.exists()):
        _missing("the glTF validator")
    script = """require(process.argv[1]).validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[2])))
        .then(report => console.log(JSON.stringify(report.issues.messages)))"""

    def validate(path):
        report = subprocess.run(["node", "-e", script, validator, path], capture_output=True, check=True).stdout
        return [message for message in json.loads(report) if message["severity"] <= 1]

    return validate


@pytest.fixture(scope="session")
def capture_folder(tmp_path_factory):
    """A small source in the shared form: motions, captions and a split."""
    folder = tmp_path_factory.mktemp("capture")
    kinds = {
        "a person walks": lambda n: built.walk(speed=1 + 0.02 * n),
        "a person walks backwards": lambda n: built.walk(speed=-0.7 - 0.02 * n),
        "a person jumps": lambda n: built.jump(height=0.2 + 0.01 * n),
        "a person waves the left hand": lambda n: built.wave("left", hertz=1.6 + 0.05 * n),
    }
    captions, split = [], {"train": [], "val": [], "test": []}
    for kind, (text, make) in enumerate(kinds.items()):
        for number, part in enumerate(["train"] * 3 + ["val"] + ["test"] * 8):
            name = f"take{kind}_{number}.npz"
            make(number).save(folder / name)
            captions.append(json.dumps({"file": name, "text": text}))
            split[part].append(name)
    (folder / "captions.jsonl").write_text("\n".join(captions))
    (folder / "split.json").write_text(json.dumps(split))
    return folder
