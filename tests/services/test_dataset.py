import io
import json
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile

import built
import foreign
import numpy as np
import pytest
from PIL import Image

from omnimotion.cli import run
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_motion import quaternions as quat
from omnimotion_motion.transforms import Placement, headings
from omnimotion_training.evaluation import physics


@pytest.fixture
def takes(folder):
    (folder / "takes").mkdir()
    built.walk().save("takes/Take001_WalkHappy.npz")
    return folder / "takes"


def by_name(name="mine"):
    return {take.name: take for take in Dataset.existing(name)}


def given_captions(take):
    return [(caption.text, caption.start, caption.end) for caption in take.captions if not caption.fact]


def test_a_take_is_normalised_and_named_by_its_file_and_by_measurement(command, takes):
    moved = Placement(1.0, np.array([4, 0.5, 2])).apply(built.walk(-0.8, frames=400))
    (takes / "0042.bvh").write_text(foreign.rig(moved, "xsens").turned(quat.IDENTITY, 100).bvh())
    command("dataset", "add", "mine", takes)
    assert given_captions(by_name()["Take001_WalkHappy.npz"]) == [("walk happy", 0, 4)]
    take = by_name()["0042.bvh"]
    motion = Dataset("mine").motion(take)
    assert {(caption.text, caption.source) for caption in take.captions} == {("a person walks backward", "measured")}
    assert np.allclose([*motion.root_position[0, ::2], headings(motion)[0]], 0, atol=0.01)
    assert physics.slides(motion).mean() < 0.005
    assert (motion.captured[:16].any(), motion.captured[25:].any()) == (True, False)
    assert [(clip.start, clip.stop) for clip in take.clips()] == [(0, 150), (150, 300), (250, 400)]
    assert np.allclose(
        (np.array(take.from_source) @ [*100 * moved.root_position[200], 1])[:3], motion.root_position[200], atol=0.05
    )


def test_adding_again_does_only_the_new_work_and_takes_new_captions(command, takes, home):
    command("dataset", "add", "mine", takes)
    (stored,) = home.glob("datasets/mine/takes/*.npz")
    written = stored.stat().st_mtime_ns
    built.jump().save("takes/jump.npz")
    (takes / "captions.jsonl").write_text('{"file": "Take001_WalkHappy.npz", "text": "struts", "start": 1, "end": 99}')
    report = json.loads(command("dataset", "add", "mine", takes, "--json"))
    assert (report["added"], report["unchanged"], stored.stat().st_mtime_ns) == (1, 1, written)
    assert given_captions(by_name()["Take001_WalkHappy.npz"]) == [("struts", 1, 4)]
    assert json.loads(command("dataset", "list", "--json"))[0]["takes"] == 2
    command("dataset", "remove", "mine")
    assert json.loads(command("dataset", "list", "--json")) == []


@pytest.mark.parametrize(
    "line",
    [
        '\ufeff{"file": "Take001_WalkHappy.npz", "text": "café", "start": 1, "end": 2}\r\n\r\n',
        '{"File": ".\\\\take001_walkhappy", "Text": "\u00a0café ", "Start": "1", "End": "2.0", "mine": 1}',
    ],
)
def test_captions_read_the_same_however_they_were_typed(command, takes, line):
    (takes / "captions.jsonl").write_bytes(line.encode())
    command("dataset", "add", "mine", takes)
    assert given_captions(by_name()["Take001_WalkHappy.npz"]) == [("café", 1, 2)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("captions.jsonl", b'\n{"file": "a", "text": "caf\xe9"}', "captions.jsonl, line 2: not UTF-8"),
        ("captions.jsonl", b'{"file": "a", "text": "x", "start": "1,5"}', "captions.jsonl, line 1: start"),
        ("captions.jsonl", b'{"file": "a", "text": "x", "start": 3, "end": 2}', "no later than it starts"),
        ("split.json", b'{"train": ["a"], "test": ["A"]}', "is in both train and test"),
    ],
)
def test_broken_labels_stop_the_import_before_it_starts(refusal, takes, name, content, message):
    (takes / name).write_bytes(content)
    assert message in refusal("dataset", "add", "mine", takes)
    assert "no data set" in refusal("dataset", "stats", "mine")


def test_bad_files_are_reported_and_the_rest_go_on(takes, home, tmp_path, capsys):
    walk = (takes / "Take001_WalkHappy.npz").read_bytes()
    (takes / "cut.npz").write_bytes(walk[:500])
    (takes / "notes.json").write_text("{}")
    with zipfile.ZipFile(takes / "good.zip", "w") as archive:
        archive.writestr("day1/jump.bvh", foreign.rig(built.jump()).bvh())
        archive.writestr("__MACOSX/day1/._jump.bvh", b"\0\5")
    with zipfile.ZipFile(takes / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("huge.bvh", bytes(2**28 + 1))
    with tarfile.open(takes / "escape.tar", "w") as archive:
        for name in ("fine.npz", "../../escaped.npz"):
            member = tarfile.TarInfo(name)
            member.size = len(walk)
            archive.addfile(member, io.BytesIO(walk))
    (takes / "cut.zip").write_bytes((takes / "good.zip").read_bytes()[:-50])
    assert run(["dataset", "add", "mine", str(takes)]) == 1
    problems = capsys.readouterr().err
    for cause in (
        "bomb.zip: refused",
        "escape.tar: refused",
        "cut.zip: not a readable",
        "cut.npz: not a readable",
        "4 of the files",
    ):
        assert cause in problems
    assert set(by_name()) == {"Take001_WalkHappy.npz", "day1/jump.bvh"}
    assert not list(tmp_path.rglob("escaped.npz"))
    assert not list(home.glob("work/*.scratch"))


def test_a_killed_import_resumes_to_the_same_result(command, capture_folder, folder, home):
    shutil.make_archive("source/takes", "gztar", capture_folder)
    command("dataset", "add", "whole", "source")
    with subprocess.Popen([sys.executable, "-m", "omnimotion", "dataset", "add", "killed", "source"]) as process:
        while len(list(home.glob("datasets/killed/takes/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    report = json.loads(command("dataset", "add", "killed", "source", "--json"))
    assert report["added"] > 0 < report["unchanged"]
    assert by_name("killed") == by_name("whole")
    for take in Dataset("whole"):
        assert built.apart(Dataset("whole").motion(take), Dataset("killed").motion(take)) == 0


def test_stats_show_duplicates_and_faults(command, takes):
    walk, stand = built.walk(), built.stand(120)
    Placement(2.0, np.array([1, 0, 1])).apply(walk).save("takes/again.bvh", fps=60)
    built.walk(1.05).save("takes/similar.npz")
    frames = np.arange(120)[:, None]
    shifts = {
        "pop": (frames == 50) * [0.4, 0, 0],
        "floating": (frames > 60) * [0, 0.18, 0],
        "sliding": frames * [0.02, 0, 0],
    }
    for name, shift in shifts.items():
        stand.posed(stand.local_rotations, stand.root_position + shift).save(f"takes/{name}.npz")
    (takes / "split.json").write_text('{"test": ["again"]}')
    (takes / "LICENSE.txt").write_text("Ours.")
    command("dataset", "add", "mine", takes)
    stats = json.loads(command("dataset", "stats", "mine", "--json", "-o", "sheet.png"))
    found = {name: [fault.split(" at ")[0] for fault in faults] for name, faults in stats["problems"].items()}
    assert found == {"Take001_WalkHappy.npz": ["duplicate of again.bvh"]} | {f"{name}.npz": [name] for name in shifts}
    source = stats["sources"]["takes"]
    assert (source["frames"], source["clips"], source["splits"]) == (720, 6, {"train": 5, "test": 1})
    assert "a copy of LICENSE.txt" in source["terms"]
    assert stats["captions"]["file name"] == {
        "count": 6,
        "mean_words": 1.2,
        "type_token_ratio": 1,
        "top_verbs": {"slide": 1, "walk": 1},
    }
    assert np.asarray(Image.open("sheet.png")).std() > 10
    assert "type-token ratio" in command("dataset", "stats", "mine")


def test_audio_is_paired_by_stem_and_kept(command, takes, folder):
    (folder / "sound").mkdir()
    (folder / "sound" / "take001_walkhappy.WAV").write_bytes(b"RIFF")
    command("dataset", "add", "mine", takes, "--audio", "sound")
    shutil.rmtree("sound")
    command("dataset", "add", "mine", takes)
    (link,) = by_name()["Take001_WalkHappy.npz"].links
    assert (link.kind, (Dataset("mine").folder / link.asset).read_bytes()) == ("audio", b"RIFF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../up", "takes"], "cannot name a data set"),
        (["mine", "nowhere"], "no such file or folder"),
        (["mine", "takes", "--source", "beet2"], 'did you mean "beat2"'),
        (["mine", "takes", "--source", "LAFAN1"], "holds no files laid out as LAFAN1's are"),
    ],
)
def test_a_wrong_name_or_place_is_refused(refusal, takes, arguments, message):
    assert message in refusal("dataset", "add", *arguments)
