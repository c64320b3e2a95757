"""What `jobs` sends, reports and writes."""

import json

import built

from omnimotion.cli import run
from omnimotion_backend.stores.datasets import Dataset


def test_an_import_with_an_unreadable_file_fails_and_keeps_the_others(folder, capsys):
    (folder / "day").mkdir()
    built.walk().save("day/walk.bvh")
    (folder / "day/cut.bvh").write_text("HIERARCHY\nROOT")
    assert run(["jobs", "import", "mine", "day"]) == 1
    job, errors = capsys.readouterr()
    assert "1 of the files could not be read" in errors and "cut.bvh" in errors
    assert [take.file for take in Dataset("mine")] == ["walk.bvh"]
    assert run(["jobs", "wait", job.strip()]) == run(["jobs", "fetch", job.strip(), "-o", "out"]) == 1
    report = json.loads((folder / "out/mine.json").read_text())
    assert (report["added"], len(report["refused"])) == (1, 1)
