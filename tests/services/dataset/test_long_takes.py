"""A long take at a high rate is read in blocks, and without the frames that resampling would drop."""

import built
import pytest

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_characters import formats
from omnimotion_characters.formats import limits
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting import animation


@pytest.mark.parametrize("ending", ["bvh", "npz", "glb", "fbx"])
def test_a_long_take_comes_out_as_it_would_if_read_whole(command, folder, monkeypatch, ending):
    path = folder / f"take.{ending}"
    built.walk().save(path, fps=120)
    command("dataset", "add", "whole", path)
    monkeypatch.setattr(limits, "_LONG_TAKE_FRAMES", 100)
    monkeypatch.setattr(animation, "_BLOCK_FRAMES", 50)
    command("dataset", "add", "thinned", path)
    (recording,) = formats.parse(Input(path.name, path.read_bytes(), wanted_fps=30))
    assert (recording.motion.frames, recording.motion.fps) == (120, 30)
    assert formats.load(path).frames == 480
    whole, thinned = (dataset.motion(dataset.takes()[0]) for dataset in (Dataset("whole"), Dataset("thinned")))
    assert built.apart(whole, thinned) < 0.002


def test_a_scene_graph_posed_in_blocks_gives_the_same_motion(folder, monkeypatch):
    built.walk().save("take.glb")
    whole = formats.load("take.glb")
    monkeypatch.setattr(animation, "_BLOCK_FRAMES", 50)
    assert built.apart(whole, formats.load("take.glb")) < 1e-4
