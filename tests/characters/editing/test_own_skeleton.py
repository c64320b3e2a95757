"""An edit gives a take back in its own file, with nothing changed outside the span."""

import base64
import json
from dataclasses import replace
from pathlib import Path

import built
import foreign
import numpy as np
import pytest

import omnimotion
from omnimotion_characters import formats
from omnimotion_characters.editing import bvh, fbx, gltf
from omnimotion_characters.editing.takes import Edit
from omnimotion_characters.formats import fbx_binary
from omnimotion_characters.formats.gltf_document import Document, sampled
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both

WALK = built.lively(90)


def opened(path):
    return Input.read(Path(path), Hints())


def takes(path):
    return {".bvh": bvh, ".fbx": fbx}.get(Path(path).suffix, gltf).takes(opened(path))


def reworked(edit):
    """Its take with a dip and a raised arm in the span, as a model might give it."""
    motion, span = edit.recording.motion, edit.span
    shares = np.zeros(motion.frames)
    shares[span] = np.sin(np.linspace(0, np.pi, span.stop - span.start + 2)[1:-1]) ** 4
    rotations = motion.local_rotations.copy()
    for joint, axis, radians in ((JOINT["right_shoulder"], quat.Z, -1.2), (JOINT["left_hip"], quat.X, -0.5)):
        rotations[:, joint] = quat.multiply(quat.about(axis, radians * shares), rotations[:, joint])
    return motion.posed(rotations, motion.root_position + 0.1 * shares[:, None] * quat.X)


def assert_only_the_span_changed(source, result, start, end, tolerance=0.0):
    """Returns the edit. The span must read back as what was put in it."""
    edit = Edit.of(opened(source), start, end)
    motion = reworked(edit)
    assert edit.takes_back(motion, result)
    edit.save(motion, Path(result))
    before, after = dict(takes(source)), dict(takes(result))
    assert before.keys() == after.keys()
    for name, old in before.items():
        new = after[name]
        assert (new.graph.names, new.fps, new.transforms.shape) == (old.graph.names, old.fps, old.transforms.shape)
        seconds = np.arange(len(old.transforms)) / old.fps
        outside = (seconds < start - 1e-4) | (seconds > end - 1e-4) | (name != edit.recording.take)
        was, now = old.transforms[outside], new.transforms[outside]
        now[..., 3:7] *= np.sign(quat.dot(was[..., 3:7], now[..., 3:7]))[..., None]
        assert (np.abs(now - was) <= tolerance * (1 + np.abs(was))).all()
    read = formats.choose(formats.read(result), edit.recording.name or None).motion
    assert np.abs(read.joint_positions() - motion.joint_positions())[:, :22].max() < 0.04
    return edit


def stored_keys(path):
    document = Document(opened(path))
    samplers = [sampler for animation in document.json["animations"] for sampler in animation["samplers"]]
    return [document.accessor(sampler[end]) for sampler in samplers for end in ("input", "output")]


def stocky(motion=WALK):
    rig = foreign.rig(motion, "xsens", "a")
    rig.offsets[both("hip")] *= [1.6, 1, 1]
    return rig.with_twist_bones()


@pytest.mark.parametrize("span", [(1, 2), (0, 1.01), (2.05, 3)])
@pytest.mark.parametrize("form", ["plain", "z up", "mirrored", "t-pose"])
def test_a_bvh_keeps_every_byte_outside_the_span(folder, form, span):
    rig = stocky(WALK[np.r_[0, :90]] if form == "t-pose" else WALK)
    if form == "t-pose":
        rig.world[0] = quat.IDENTITY
        rig.root = rig.root + np.eye(91)[:, :1] * quat.X
    rig = (
        rig.mirrored()
        if form == "mirrored"
        else rig.turned(quat.between(quat.Y, quat.Z), 39)
        if form == "z up"
        else rig
    )
    (folder / "take.bvh").write_bytes(rig.bvh().replace("\n", " \r\n").encode())
    edit = assert_only_the_span_changed("take.bvh", "new.bvh", *span)
    old, new = ((folder / name).read_bytes().split(b"\n") for name in ("take.bvh", "new.bvh"))
    assert sum(first != second for first, second in zip(old, new, strict=True)) <= edit.span.stop - edit.span.start
    angles = np.loadtxt(new[-89:-1])[:, 3:]
    assert np.abs(np.diff(angles, axis=0)).max() < 45


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_a_file_of_several_takes_keeps_its_names_its_mesh_and_its_other_takes(folder, gltf_problems, ending):
    (folder / "hero.bvh").write_text(stocky().bvh())
    omnimotion.save_clips(
        {"idle": built.stand(20), "stroll": WALK}, f"pack.{ending}", rig="hero.bvh" if ending == "fbx" else None
    )
    assert_only_the_span_changed(f"pack.{ending}", f"new.{ending}", 1, 2, 1e-5)
    old, new = ((folder / f"{name}.{ending}").read_bytes() for name in ("pack", "new"))
    if ending == "glb":
        (before, before_binary), (after, after_binary) = foreign.split_glb(old), foreign.split_glb(new)
        assert gltf_problems("new.glb") == []
        assert after_binary.startswith(before_binary)
        assert [each["extras"].keys() for each in after["animations"]] == [
            each["extras"].keys() for each in before["animations"]
        ]
        for was, now in zip(stored_keys("pack.glb"), stored_keys("new.glb"), strict=True):
            assert np.array_equal(np.delete(was, slice(30, 60), 0), np.delete(now, slice(30, 60), 0))
        assert all(after[kind] == before[kind] for kind in ("nodes", "meshes", "skins"))
        assert [each["channels"] for each in after["animations"]] == [each["channels"] for each in before["animations"]]
    else:
        before, after = ({each.name: each for each in fbx_binary.decode(content).records} for content in (old, new))
        pairs = zip(before.pop("Objects").children, after.pop("Objects").children, strict=True)
        assert {first.name for first, second in pairs if first != second} == {"AnimationCurve"}
        assert before == after


@pytest.mark.parametrize("interpolation", ["LINEAR", "CUBICSPLINE"])
def test_sparse_gltf_curves_keep_their_shape_between_frames(folder, interpolation):
    WALK.save("baked.glb")
    source = Document(opened("baked.glb"))
    document, binary = foreign.split_glb((folder / "baked.glb").read_bytes())
    for sampler in document["animations"][0]["samplers"]:
        kept = np.r_[0:89:4, 89][: document["accessors"][sampler["input"]]["count"]]
        clock, values = (source.accessor(sampler[end]) for end in ("input", "output"))
        kept = kept.clip(max=len(clock) - 1)
        if interpolation == "CUBICSPLINE":
            slopes = np.gradient(values, clock[:, 0], axis=0)[kept]
            values = np.stack([slopes, values[kept], slopes], 1).reshape(-1, values.shape[1])
        for end, numbers in {
            "input": clock[kept],
            "output": values if interpolation == "CUBICSPLINE" else values[kept],
        }.items():
            document["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": 4 * numbers.size})
            view = {"bufferView": len(document["bufferViews"]) - 1, "count": len(numbers)}
            document["accessors"].append(document["accessors"][sampler[end]] | view)
            sampler |= {end: len(document["accessors"]) - 1, "interpolation": interpolation}
            binary += numbers.astype(np.float32).tobytes()
    document["buffers"] = [{"uri": "data:;base64," + base64.b64encode(binary).decode()}]
    (folder / "take.gltf").write_text(json.dumps(document))
    assert_only_the_span_changed("take.gltf", "new.glb", 1, 2, 1e-5)
    times = np.r_[0:0.96:0.013, 2.01:2.9:0.013]
    old, new = (
        [
            sampled(each.accessor(one["input"])[:, 0], each.accessor(one["output"]), one["interpolation"], times)
            for one in each.json["animations"][0]["samplers"]
        ]
        for each in (Document(opened("take.gltf")), Document(opened("new.glb")))
    )
    assert max(np.abs(first - second).max() for first, second in zip(old, new, strict=True)) < 1e-4


def test_a_text_fbx_comes_back_with_all_its_takes(folder):
    (folder / "take.fbx").write_text(foreign.fbx(stocky().turned(quat.IDENTITY, 100), ["stroll", "again"]))
    assert_only_the_span_changed("take.fbx", "new.fbx", 1, 2, 1e-5)


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_another_format_gets_the_takes_own_skeleton(folder, ending):
    (folder / "take.bvh").write_text(stocky().turned(quat.IDENTITY, 100).bvh())
    edit = Edit.of(opened("take.bvh"), 1, 2)
    edit.save(reworked(edit), folder / f"new.{ending}")
    ((_, take),) = takes(f"new.{ending}")
    assert set(stocky().names) <= set(take.graph.names)
    assert built.apart(omnimotion.load(f"new.{ending}"), reworked(edit)) < 0.04


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("samples/bvh/cmu_motionbuilder_walk.bvh", 1, 2),
        ("samples/bvh/zup_inches_mixed_orders.bvh", 0.8, 1.6),
        ("samples/fbx/motionbuilder_skinned_walk.fbx", 1.5, 2.7),
        ("samples/fbx/blender_cmu_daz_names.fbx", 1, 2),
        ("samples/fbx/maya_kenney_character.fbx", 0.2, 0.65),
        ("samples/rigs/cesium_man.gltf", 0.5, 1.5),
        ("samples/rigs/unreal_named_mannequin.glb", 0.3, 0.9),
        ("../failing/two_actors.glb", 0.5, 1.5),
    ],
)
def test_other_tools_files_change_only_in_the_span(shared, folder, name, start, end):
    assert_only_the_span_changed(shared / name, f"new.{name[-4:].lstrip('.').replace('gltf', 'glb')}", start, end, 1e-6)


def test_an_fbx_keeps_the_keys_between_its_frames(shared, folder):
    """This file has keys at 60 a second in a scene of 24."""
    source = shared / "samples/fbx/motionbuilder_skinned_walk.fbx"
    edit = Edit.of(opened(source), 1.5, 2.7)
    edit.save(reworked(edit), folder / "new.fbx")

    def curves(path):
        (objects,) = (each for each in fbx_binary.decode(path.read_bytes()).records if each.name == "Objects")
        found = [fbx._Keys.of(each) for each in objects.children if each.name == "AnimationCurve"]
        return [set(zip((keys.ticks / 46186158000).tolist(), keys.values.tolist(), strict=True)) for keys in found]

    lost = [
        second for old, new in zip(curves(source), curves(folder / "new.fbx"), strict=True) for second, _ in old - new
    ]
    assert 1.499 < min(lost) < max(lost) < 2.7


def test_a_motion_that_was_changed_outside_the_span_is_not_put_back(folder):
    (folder / "take.bvh").write_text(stocky().bvh())
    edit = Edit.of(opened("take.bvh"), 1, 2)
    motion = reworked(edit)
    assert not edit.takes_back(replace(motion, root_position=motion.root_position + 0.05), "new.bvh")
    assert not edit.takes_back(motion[:80], "new.bvh")
    assert not edit.takes_back(motion, "new.npz")
