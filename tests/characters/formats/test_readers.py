import base64
import json
import os
import pickle
import tracemalloc
from contextlib import suppress

import built
import foreign
import joblib
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from omnimotion import OmniMotionError, load
from omnimotion_characters import formats
from omnimotion_characters.formats import gltf_document, pickles
from omnimotion_characters.formats.inputs import Input
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import both

MOTION = built.lively(20)
BVH = foreign.rig(MOTION).bvh()


def parse(content, name="take.bvh"):
    return formats.parse(Input(name, content if isinstance(content, bytes) else content.encode()))[0].motion


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + BVH.replace("\n", "\r\n"),
        BVH.replace("\n", "\r"),
        BVH.replace(" ", "\t").replace("\n", " \n\n"),
        BVH.replace("\n{", " {").rstrip(),
        BVH.replace("Frame Time", "frame time").replace("rotation", "Rotation"),
        BVH.replace("0.0333333", "0.033"),
    ],
    ids=range(6),
)
def test_a_bvh_reads_the_same_however_it_was_saved(saved):
    assert parse(saved).fps == 30
    assert built.apart(parse(saved), parse(BVH)) == 0


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (BVH[: BVH.rindex("\n", 0, -1)], "cut off: it declares 20 frames but holds 19"),
        (BVH.rpartition(" ")[0], r"take.bvh, line \d+: \d+ values, but the hierarchy declares 69 channels"),
        (BVH[:600], r"take.bvh"),
        (BVH.rpartition(" ")[0] + " nan", r"line \d+: 'nan' is not a usable number"),
        (BVH.replace(".", ","), "BVH takes a decimal point"),
        (BVH.replace("Frames: 20", "Frames: 999999999"), "over the limit"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("", "the file is empty"),
    ],
    ids=range(8),
)
def test_a_broken_bvh_names_its_fault(saved, message):
    with pytest.raises(OmniMotionError, match=message):
        parse(saved)


def test_fbx_takes_are_read_and_chosen_by_name(folder, command, refusal):
    (folder / "pack.fbx").write_text(
        foreign.fbx(foreign.rig(MOTION).turned(quat.IDENTITY, 100), ["rig|idle", "rig|stroll"])
    )
    assert built.apart(load("pack.fbx", take="Stroll"), parse(BVH)) < 1e-3
    assert "--take chooses among idle, stroll" in command("convert", "pack.fbx", "-o", "out.npz")
    assert 'no take "run"; there are idle, stroll' in refusal("convert", "pack.fbx", "--take", "run", "-o", "other.npz")
    (folder / "cut.fbx").write_bytes((folder / "pack.fbx").read_bytes()[:9000])
    assert "not a readable FBX file" in refusal("convert", "cut.fbx", "-o", "other.npz")


@pytest.mark.parametrize("fps", [24, 29.97, 120])
def test_our_own_glb_reads_back_exactly(folder, fps):
    built.tumbling().save("take.glb", fps=fps)
    built.tumbling().save("take.npz", fps=fps)
    assert load("take.glb").fps == fps
    assert built.apart(load("take.glb"), load("take.npz")) < 1e-4


def test_a_gltf_finds_its_buffer_but_not_outside_its_folder(folder):
    MOTION.save("take.glb")
    document, binary = foreign.split_glb((folder / "take.glb").read_bytes())
    (folder / "inner").mkdir()
    for name in ("inner/my keys.bin", "secret.bin"):
        (folder / name).write_bytes(binary)

    def with_buffer(uri):
        (folder / "inner" / "take.gltf").write_text(json.dumps(document | {"buffers": [{"uri": uri}]}))
        return load("inner/take.gltf")

    for uri in ("my%20keys.bin", "data:application/octet-stream;base64," + base64.b64encode(binary).decode()):
        assert built.apart(with_buffer(uri), MOTION) < 1e-4
    with pytest.raises(OmniMotionError, match="outside its folder"):
        with_buffer("../secret.bin")


def test_gltf_keys_are_interpolated_as_the_specification_says():
    clock, times = np.array([0.0, 2.0]), np.array([0.0, 0.5, 2.0, 3.0])
    assert gltf_document.sampled(clock, np.array([[0.0], [8.0]]), "STEP", times).ravel().tolist() == [0, 0, 8, 8]
    assert gltf_document.sampled(clock, np.array([[0.0], [8.0]]), None, times).ravel().tolist() == [0, 2, 8, 8]
    cubed = np.array([[0.0], [0], [0], [12], [8], [12]])
    assert gltf_document.sampled(clock, cubed, "CUBICSPLINE", times).ravel() == pytest.approx([0, 0.125, 8, 8])


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_a_pickle_of_arrays_and_tensors_is_read(protocol):
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    tree = {
        "c": array,
        "f": np.asfortranarray(array),
        "view": torch.tensor(array).transpose(0, 2)[1:],
        np.int64(3): np.str_("male"),
    }
    loaded = pickles.load(pickle.dumps(tree, protocol))
    assert loaded.keys() == tree.keys()
    assert all(np.array_equal(loaded[key], tree[key]) for key in tree)


@pytest.mark.parametrize("compress", [0, 3])
def test_a_joblib_file_is_read(folder, compress):
    joblib.dump(
        {0: {"a": np.eye(3), "b": np.array("female"), "c": np.array([1, "x"], object), "d": 2.5}}, "data.p", compress
    )
    loaded = pickles.load((folder / "data.p").read_bytes())[0]
    assert (loaded["a"].tolist(), str(loaded["b"]), loaded["c"], loaded["d"]) == (
        np.eye(3).tolist(),
        "female",
        [1, "x"],
        2.5,
    )


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("name", ["take.pkl", "take.npy", "take.npz"])
def test_a_pickle_that_holds_code_is_refused_and_not_run(folder, refusal, name):
    (folder / "take.pkl").write_bytes(pickle.dumps({"poses": Trap()}))
    np.save("take.npy", np.array({"poses": Trap()}))
    np.savez("take.npz", poses=np.array([Trap()]))
    assert "its pickle holds code" in refusal("convert", name, "-o", "out.bvh")


@pytest.mark.parametrize("up", [quat.Y, quat.Z, -quat.Y])
def test_smpl_parameters_are_stood_up(folder, up):
    np.savez("take.npz", **foreign.smplx(built.walk(), up))
    positions = load("take.npz").joint_positions()
    assert np.abs(positions[..., 1] - built.walk().joint_positions()[..., 1]).max() < 0.02


def test_a_dance_on_the_floor_is_not_stood_up(folder):
    motion = built.stand()
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(quat.about(quat.Y, np.linspace(-1.5, 1.5, 90)), quat.about(quat.X, np.pi / 2))
    np.savez("take.npz", **foreign.smplx(motion.posed(rotations, np.tile([0, 1.2, 0], (90, 1)))))
    assert load("take.npz").joint_positions()[..., 1].max() < 0.6


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"poses": np.full((5, 72), np.nan)}, '"poses" holds values that are not usable numbers'),
        ({"poses": np.zeros((5, 70))}, "SMPL has 72 columns"),
        ({"poses": np.zeros((0, 72))}, "it has no frames"),
        ({"poses": np.zeros((5, 72)), "trans": np.zeros((4, 3))}, '"trans" has 4 frames, but the poses have 5'),
        ({"poses": np.zeros((5, 72)), "omnimotion_format": 99}, "newer OmniMotion"),
        ({"joints": np.random.default_rng(0).normal(size=(9, 22, 3))}, "the limbs do not keep their lengths"),
        ({"weights": np.zeros(3)}, "it holds no motion"),
    ],
)
def test_bad_parameters_are_refused(folder, refusal, fields, message):
    np.savez("take.npz", **fields)
    assert message in refusal("convert", "take.npz", "-o", "out.bvh")


@pytest.mark.parametrize("form", ["smpl", "smplx", "millimetres, Z up", "coco"])
def test_bare_joint_positions_are_fitted(folder, form):
    positions = built.lively().joint_positions()
    pairs = [joint for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle") for joint in both(name)]
    saved = {
        "smpl": positions[:, :22],
        "smplx": positions,
        "millimetres, Z up": 1000 * quat.rotate(quat.between(quat.Y, quat.Z), positions[:, :22]),
        "coco": positions[:, [15] * 5 + pairs],
    }
    np.save("joints.npy", saved[form])
    motion = load("joints.npy")
    assert foreign.limb_error(motion, positions) < 0.5
    assert np.abs(motion.joint_positions() - positions)[:, :22].max() < (0.09 if form == "coco" else 0.04)
    assert foreign.turn_error(motion, built.lively()) < (40 if form == "coco" else 15)


def test_humanml3d_features_recover_a_turning_walk(folder):
    motion = built.lively()
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.about(quat.Y, np.linspace(0, 2, 60))
    positions = motion.posed(rotations, motion.root_position).joint_positions()[:, :22]
    np.save("take.npy", foreign.humanml3d(positions))
    assert load("take.npy").fps == 20
    assert np.abs(load("take.npy").joint_positions()[:, :22] - positions).max() < 0.1
    np.save("take.npy", foreign.humanml3d(positions) - 1)
    with pytest.raises(OmniMotionError, match="are normalised"):
        load("take.npy")


@pytest.fixture(scope="module")
def clean_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    for ending in ("npz", "glb"):
        MOTION.save(folder / f"take.{ending}")
    (folder / "take.pkl").write_bytes(pickle.dumps(foreign.smplx(MOTION[:2])))
    (folder / "take.bvh").write_text(foreign.rig(MOTION[:2]).bvh())
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["take.npz", "take.glb", "take.pkl", "take.bvh"])
@given(st.integers(0, 10**6))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(clean_files, name, seed):
    random, content = np.random.default_rng(seed), bytearray(clean_files[name])
    for place in random.integers(min(len(content), 20_000), size=2):
        content[place] = random.choice(list(b"0123456789-. \xff\0"))
    with suppress(OmniMotionError):
        assert np.isfinite(parse(bytes(content), name).joint_positions()).all()
    with pytest.raises(OmniMotionError):
        parse(clean_files[name][: random.integers(len(content) - 700)], name)


def test_a_pickle_cannot_claim_memory_that_it_does_not_fill():
    tracemalloc.start()
    with pytest.raises(OmniMotionError, match="cut off"):
        formats.parse(Input("a.pkl", pickle.BYTEARRAY8 + (2**28).to_bytes(8, "little")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26


def test_a_small_gltf_cannot_call_for_hours_of_keys(folder):
    built.lively()[:2].save("a.glb")
    document, binary = foreign.split_glb((folder / "a.glb").read_bytes())
    clock = document["accessors"][document["animations"][0]["samplers"][0]["input"]]
    first = document["bufferViews"][clock["bufferView"]].get("byteOffset", 0) + clock.get("byteOffset", 0)
    binary = binary[:first] + np.float32([0, 16000]).tobytes() + binary[first + 8 :]
    document["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(binary).decode()
    with pytest.raises(OmniMotionError, match="keys is over the limit"):
        formats.parse(Input("a.gltf", json.dumps(document).encode()))
