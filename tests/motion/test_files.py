"""No command writes over what it reads, or into a folder that another is writing."""

import built
import pytest

from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError


@pytest.mark.parametrize(
    ("read", "arguments"),
    [
        ("walk.bvh", "convert walk.bvh"),
        ("walk.bvh", "pack walk.bvh"),
        ("walk.bvh", "generate walk --reference walk.bvh"),
        ("map.json", "convert walk.bvh --map map.json"),
        ("map.json", "convert walk.bvh --rig walk.bvh --rig-map map.json"),
        ("request.json", "generate --request request.json"),
    ],
)
def test_an_input_is_kept_under_any_of_its_names(folder, refusal, read, arguments):
    built.walk().save("walk.bvh")
    (folder / "map.json").write_text("{}")
    (folder / "request.json").write_text('{"text": "walk"}')
    (folder / "link.glb").hardlink_to(read)
    assert "it is an input" in refusal(*arguments.split(), "-o", "link.glb")


def test_one_commands_input_may_be_the_nexts_output(folder, command):
    built.walk().save("walk.bvh")
    command("convert", "walk.bvh", "-o", "walk.npz")
    assert "walk.bvh: " in command("convert", "walk.npz", "-o", "walk.bvh")


@pytest.mark.parametrize("action", ["train", "train-extractors"])
def test_two_runs_cannot_write_one_folder(folder, command, refusal, action):
    built.walk().save("walk.bvh")
    command("dataset", "add", "mine", "walk.bvh")
    with files.claiming(folder / "same"):
        assert "another command is writing same" in refusal(action, "--dataset", "mine", "-o", "same", "--steps", 1)


def test_a_claim_leaves_only_what_was_written(folder):
    with pytest.raises(OmniMotionError), files.claiming(folder / "runs/failed"):
        raise OmniMotionError("no data")
    with files.claiming(folder / "done"):
        files.write_bytes(folder / "done/model.json", b"{}")
    assert sorted(path.name for path in folder.rglob("*")) == ["done", "model.json"]
