"""What `jobs` sends, reports and writes."""

import json

import built
import pytest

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


@pytest.fixture
def finished(command, folder):
    """Run a batch of one-second walks, each with these further fields."""

    def call(*lines):
        walks = (json.dumps({"text": "walk", "seconds": 1} | line) for line in lines)
        (folder / "batch.jsonl").write_text("\n".join(walks))
        return command("jobs", "submit", "batch.jsonl").strip()

    return call


def test_one_jobs_results_replace_anothers_only_when_asked(finished, command, refusal, folder):
    first, second = finished({"seed": 1}), finished({"seed": 2}, {"seed": 3})
    command("jobs", "fetch", first, "-o", "out")
    kept = (folder / "out/1.glb").read_bytes()
    command("jobs", "fetch", first, "-o", "out")
    assert "1.glb with other content" in refusal("jobs", "fetch", second, "-o", "out")
    assert (folder / "out/1.glb").read_bytes() == kept
    command("jobs", "fetch", second, "-o", "out", "--overwrite")
    assert (folder / "out/1.glb").read_bytes() != kept


@pytest.mark.parametrize("use", [{"reference": "hero.glb"}, {"output": {"rig": "hero.glb"}}])
def test_fetching_never_replaces_a_batchs_own_inputs(finished, refusal, folder, use):
    built.walk().save("hero.glb")
    hero = (folder / "hero.glb").read_bytes()
    job = finished({"name": "hero"} | use)
    for destination in (["."], [".", "--overwrite"], ["hero.glb"]):
        assert "hero.glb: it is an input" in refusal("jobs", "fetch", job, "-o", *destination)
    assert (folder / "hero.glb").read_bytes() == hero
