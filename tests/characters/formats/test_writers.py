import json
import struct
import subprocess
from pathlib import Path

import av
import built
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

from omnimotion import OmniMotionError, load
from omnimotion_motion import euler
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import MODEL_PELVIS, NAMES


@pytest.mark.parametrize("ending", [".npz", ".bvh", ".fbx"])
@pytest.mark.parametrize("seed", range(3))
def test_a_saved_motion_loads_as_it_was(folder, ending, seed):
    motion = built.tumbling(seed)
    motion.save(f"take{ending}")
    loaded = load(f"take{ending}")
    assert loaded.fps == 30
    assert built.apart(loaded, motion) < 1e-4


def test_npz_has_the_keys_that_smplx_tools_read(folder):
    built.walk().save("walk.npz", fps=60)
    with np.load("walk.npz", allow_pickle=False) as stored:
        assert (stored["poses"].shape, stored["expressions"].shape) == ((240, 165), (240, 100))
        assert (stored["mocap_frame_rate"], stored["gender"]) == (60, "neutral")
        assert np.allclose(stored["trans"][0] + MODEL_PELVIS, built.walk().root_position[0], atol=1e-5)


@given(st.integers(0, 10**6), st.permutations("xyz").map("".join))
def test_euler_angles_are_the_rotation(seed, order):
    rotations = built.tumbling(seed).local_rotations[:, 0]
    back = Rotation.from_euler(order.upper(), euler.angles(rotations, order), degrees=True).as_quat()
    assert np.abs(quat.dot(back, rotations)).min() > 1 - 1e-6


@given(st.sampled_from([quat.X, quat.Y, quat.Z]), st.floats(0, 0.3), st.sampled_from(["zxy", "zyx"]))
def test_euler_curves_do_not_jump_through_full_turns_and_cartwheels(axis, tilt, usual):
    turning = quat.about(axis, np.radians(np.arange(0, 720, 7.0)))
    rotations = quat.multiply(turning, quat.about(quat.unit(np.ones(3)), tilt))
    assert np.abs(np.diff(euler.curves(rotations[:, None], usual)[1], axis=0)).max() < 33


def test_a_glb_is_valid_and_plays_the_motion(folder, gltf_problems):
    motion = built.tumbling()
    motion.save("take.glb")
    assert gltf_problems("take.glb") == []
    content = (folder / "take.glb").read_bytes()
    size = struct.unpack_from("<I", content, 12)[0]
    document, binary = json.loads(content[20 : 20 + size]), content[28 + size :]
    nodes, animation = document["nodes"], document["animations"][0]
    for channel in animation["channels"]:
        accessor = document["accessors"][animation["samplers"][channel["sampler"]]["output"]]
        view = document["bufferViews"][accessor["bufferView"]]
        keys = np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"]).reshape(motion.frames, -1)
        nodes[channel["target"]["node"]][channel["target"]["path"]] = keys[-1].copy()

    def check(index, origin, turn):
        node = nodes[index]
        position = origin + turn.apply(node["translation"])
        assert np.allclose(position, motion.joint_positions()[-1, NAMES.index(node["name"])], atol=1e-4)
        return 1 + sum(
            check(child, position, turn * Rotation.from_quat(node["rotation"])) for child in node.get("children", [])
        )

    assert check(0, np.zeros(3), Rotation.identity()) == 55


def test_a_video_has_every_frame_and_the_figure_moves(folder):
    built.jump()[30:50].save("jump.mp4")
    with av.open("jump.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
        assert (len(frames), video.streams.video[0].average_rate) == (20, 30)
    tops = [np.flatnonzero((frame[..., 0] > frame[..., 2] + 40).any(1))[0] for frame in frames]
    assert np.ptp(tops) > 50


def test_a_strip_shows_a_figure_in_each_panel(folder):
    built.walk().save("walk.png")
    pixels = np.asarray(Image.open("walk.png")).astype(int)
    assert all((panel[..., 0] > panel[..., 2] + 40).mean() > 0.03 for panel in np.split(pixels, 10, axis=1))


def test_a_failed_write_leaves_the_old_file(folder, monkeypatch):
    def fill_the_disk(motion, path):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    built.walk().save("walk.npz")
    monkeypatch.setattr("omnimotion_characters.formats.npz.write", fill_the_disk)
    with pytest.raises(OmniMotionError, match=r"cannot write walk\.npz: No space left"):
        built.jump().save("walk.npz")
    assert [path.name for path in folder.iterdir()] == ["walk.npz"]
    assert load("walk.npz").frames == 120


def test_blender_puts_every_joint_where_we_do(folder, blender):
    motion, names = built.tumbling(frames=46), ["take.glb", "take.fbx", "take.bvh"]
    for name in names:
        motion.save(name)
    script = Path(__file__).with_name("in_blender.py")
    printed = blender(script, *names)
    for found in json.loads(printed.partition("FOUND")[2].partition("\n")[0]).values():
        assert found["seconds"] == pytest.approx(1.5, abs=1e-3)
        assert np.abs([found["joints"][name] for name in NAMES] - motion.joint_positions()[-1]).max() < 1e-3


def test_assimp_reads_the_fbx(folder, program):
    built.tumbling().save("take.fbx")
    subprocess.run([program("assimp"), "export", "take.fbx", "take.glb", "-fglb2"], check=True, capture_output=True)
    assert built.apart(load("take.glb"), built.tumbling()) < 1e-3
