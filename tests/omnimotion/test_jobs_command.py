"""What `jobs` sends, reports and writes."""

import json
import zipfile
from pathlib import Path

import built
import foreign
import pytest
import sounds
import sqlalchemy as sql
from downloads import CASES, write

from omnimotion.cli import run
from omnimotion_backend.stores.database import Database, assets
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset import sources, uploads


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


def uploaded_names():
    with Database().transaction() as connection:
        return sorted(connection.scalars(sql.select(assets.c.name).where(assets.c.job.is_(None))))


def labels(name):
    return {take.file: (take.split, take.captions, take.links) for take in Dataset(name)}


def test_an_import_uploads_only_what_it_reads_and_gives_what_dataset_add_does(command, folder):
    day = folder / "day"
    strays = [".env", ".git/config", "notes.txt", "id_rsa", "keys/account.json", "pom.xml", "memo.wav", "other.bin"]
    for name in strays:
        write(day / name, {".json": '{"private_key": "hush"}', ".xml": "<hush/>"}.get(Path(name).suffix, "hush"))
    with zipfile.ZipFile(day / "backup.zip", "w") as archive:
        archive.writestr("passwords.txt", "hush")
    with zipfile.ZipFile(day / "more.zip", "w") as archive:
        archive.writestr("kick.bvh", foreign.rig(built.kick()).bvh())
    built.walk().save(day / "walk.bvh")
    built.jump().save("jump.glb")
    glb = (folder / "jump.glb").read_bytes()
    json_end = 20 + int.from_bytes(glb[12:16], "little")
    scene = json.loads(glb[20:json_end])
    scene["buffers"][0]["uri"] = "jump%20keys.bin"
    (day / "jump.gltf").write_text(json.dumps(scene))
    (day / "jump keys.bin").write_bytes(glb[json_end + 8 :])
    sounds.write(day / "kick.wav", sounds.voice(1))
    write(day / "captions.jsonl", '{"file": "walk.bvh", "text": "strolls"}')
    write(day / "split.json", '{"test": ["walk.bvh"]}')
    write(day / "LICENSE", "Free to use.")
    command("jobs", "import", "queued", "day")
    read = ["LICENSE", "captions.jsonl", "jump keys.bin", "jump.gltf", "kick.wav", "more.zip", "split.json", "walk.bvh"]
    assert uploaded_names() == read
    command("dataset", "add", "direct", "day")
    assert (labels("queued"), Dataset("queued").origins()) == (labels("direct"), Dataset("direct").origins())
    assert len(labels("queued")) == 3


def test_a_lone_file_brings_its_labels_and_replaces_its_earlier_take(command, folder):
    built.jump().save("take2.bvh")
    write(folder / "captions.jsonl", '{"file": "take1.bvh", "text": "strolls"}')
    write(folder / "split.json", '{"val": ["take1.bvh"], "test": ["take2.bvh"]}')
    for frames in (60, 90):
        built.walk(frames=frames).save("take1.bvh")
        command("jobs", "import", "mine", "take1.bvh")
    assert [(take.frames, take.split, take.captions[0].text) for take in Dataset("mine")] == [(90, "val", "strolls")]
    assert "take2.bvh" not in uploaded_names()


def test_a_file_that_may_be_no_motion_and_cannot_be_read_stays_here_and_is_reported(folder, capsys):
    write(folder / "day/settings.json", '{"password": "hush",}')
    built.walk().save("day/walk.bvh")
    assert run(["jobs", "import", "mine", "day"]) == 1
    assert "left out: settings.json" in capsys.readouterr().err
    assert (uploaded_names(), list(labels("mine"))) == (["walk.bvh"], ["walk.bvh"])


UNREAD = {
    "idea400": "face_motion_data/smplx_322/humanml/1.npy",
    "humanml3d": "new_joint_vecs/M000021.npy",
    "aistpp": "keypoints3d/gHO_sBM_cAll_d19_mHO0_ch01.pkl",
    "humansc3d": "train/s01/gpp/001.json",
    "interhuman": "motions/7.pkl",
    "trumans": "smplx_result_in_cam/2023-01-14@22-06-10_smplx_results.pkl",
    "circle": "s1/reach_001/take.bvh",
}
"""The files that these cases have for an import to pass over."""


@pytest.mark.parametrize("kind", list(CASES))
def test_all_that_a_public_source_needs_is_chosen_for_upload(folder, kind):
    for name, content in (CASES[kind].files | {"notes.txt": "hush"}).items():
        write(folder / name, content)
    chosen = uploads.select(folder, sources.named(kind), Hints()).files
    assert chosen.keys() == CASES[kind].files.keys() - {UNREAD.get(kind)}
