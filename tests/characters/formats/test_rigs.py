import json

import built
import foreign
import numpy as np
import pytest

import omnimotion
from omnimotion_characters.formats import bvh_reader, fbx_reader, gltf_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.skeleton import JOINT, LIMB_BONES, both

MOTIONS = {"walk": built.lively(), "kick": built.kick("left"), "wave": built.wave("right")}
SAMPLE_RIGS = [
    "rigs/arnaud_maya.fbx",
    "rigs/cesium_man.gltf",
    "rigs/cryptovoxels.vrm",
    "rigs/mannequiny.glb",
    "rigs/rpm_mixamo_names_blendshapes.glb",
    "rigs/unreal_named_mannequin.glb",
    "fbx/maya_kenney_character.fbx",
    "fbx/ascii_maya_humanik_no_keys.fbx",
    "bvh/bandai_namco_bow.bvh",
    "bvh/cmu_motionbuilder_walk.bvh",
    "bvh/noitom_neuron_no_frames.bvh",
    "bvh/zup_inches_mixed_orders.bvh",
]


def played(path):
    """A file's first animation as the file has it: its nodes' names, parents and (frames, nodes, 3) positions."""
    file = Input.read(path, Hints())
    if path.suffix in (".fbx", ".bvh"):
        graph, poses = (fbx_reader if path.suffix == ".fbx" else bvh_reader).read_rig(file)
    else:
        document = gltf_reader.Document(file)
        graph = document.graph(order := document.skeleton_nodes())
        poses = graph.world(next(document.takes(order, graph.defaults))[2], {})
    return list(graph.names), poses.positions


def in_our_space(rig, path):
    """The played positions in our joints' order, axes and size."""
    humanoid, (names, positions) = rig.humanoid, played(path)
    ours = np.zeros((len(positions), 55, 3))
    for joint, node in humanoid.found.items():
        name = rig.graph.names[node]
        ours[:, joint] = positions[:, names.index(name if name in names else name.replace(" ", "_"))]
    return quat.rotate(quat.inverse(humanoid.to_scene), ours) / humanoid.scale


def assert_true_to(motion, positions, record=lambda name, value: None):
    lengths = quat.length(positions[:, list(LIMB_BONES)] - positions[:, list(LIMB_BONES.values())])
    feet = both("ankle") + [joint for joint in both("foot") if positions[:, joint].any()]
    slide = quat.length(np.diff(positions[:, feet], axis=0) * [1, 0, 1]).min(1).mean() * motion.fps
    record("limb_degrees", error := foreign.limb_error(motion, positions))
    record("slide_cm_per_s", 100 * slide)
    assert error < 5
    assert slide < 0.02
    assert np.ptp(lengths, axis=0).max() < 1e-3
    assert np.ptp(positions[:, both("ankle"), 1].min(1)) < 0.03
    assert 0.03 < positions[:, both("ankle"), 1].min() < 0.2


@pytest.fixture
def stocky(folder):
    """An A-posed, wide, long-shinned character with twist bones, in centimetres."""
    rig = foreign.rig(built.stand(2), "xsens", "a")
    rig.offsets[both("hip")] *= [2, 1, 1]
    rig.offsets[both("knee")] *= 0.6
    (folder / "stocky.bvh").write_text(rig.with_twist_bones().turned(quat.IDENTITY, 70).bvh())
    return omnimotion.load_rig("stocky.bvh")


@pytest.mark.parametrize("ending", ["glb", "fbx", "bvh"])
def test_a_motion_goes_onto_other_proportions_with_its_feet_planted(stocky, folder, ending):
    for motion in MOTIONS.values():
        motion.save(f"out.{ending}", rig=stocky)
        positions = in_our_space(stocky, folder / f"out.{ending}") * (stocky.humanoid.scale if ending == "glb" else 1)
        assert_true_to(motion, positions)
        assert 0.05 < positions[:, both("ankle"), 1].min() < 0.13


def test_a_walk_in_place_stays_in_place_at_any_rate(stocky, folder):
    transforms.in_place(built.walk()).save("out.bvh", rig=stocky, fps=60)
    positions = in_our_space(stocky, folder / "out.bvh")
    assert len(positions) == 240
    assert np.ptp(positions[:, 0], axis=0).max() < 0.1


@pytest.mark.parametrize("name", SAMPLE_RIGS)
def test_every_sample_rig_walks_kicks_and_waves(shared, folder, name, record_property):
    rig, out = (
        omnimotion.load_rig(shared / "samples" / name),
        folder / f"out.{name.rpartition('.')[2].replace('gltf', 'glb')}",
    )
    for motion in MOTIONS.values():
        motion.save(out, rig=rig)
        assert_true_to(motion, in_our_space(rig, out), record_property)


@pytest.mark.parametrize("name", [name for name in SAMPLE_RIGS if not name.endswith(".bvh")])
def test_a_sample_rig_gains_no_gltf_errors(shared, folder, name, gltf_problems):
    source = shared / "samples" / name
    MOTIONS["walk"].save("out.glb", rig=source)
    before = {problem["code"] for problem in gltf_problems(source)} if source.suffix != ".fbx" else set()
    assert {problem["code"] for problem in gltf_problems("out.glb")} <= before


def test_a_gltf_character_comes_back_whole_with_one_more_animation(folder, command, gltf_problems):
    built.stand().save("hero.glb")
    document, binary = foreign.split_glb((folder / "hero.glb").read_bytes())
    built.stand()[:1].save("skin.png")
    document["nodes"][55]["name"] = "root"
    (folder / "hero.bin").write_bytes(binary)
    separate = document | {"buffers": [{"uri": "hero.bin", "byteLength": len(binary)}], "images": [{"uri": "skin.png"}]}
    (folder / "hero.gltf").write_text(json.dumps(separate))
    built.walk().save("walk.npz")
    command("convert", "walk.npz", "--rig", "hero.gltf", "-o", "stroll.glb")
    after, after_binary = foreign.split_glb((folder / "stroll.glb").read_bytes())
    assert gltf_problems("stroll.glb") == []
    assert all(after[kind] == document[kind] for kind in ("nodes", "meshes", "materials", "skins"))
    assert after_binary.startswith(binary + (folder / "skin.png").read_bytes())
    assert [animation["name"] for animation in after["animations"]] == ["stroll", "hero"]
    names, positions = played(folder / "stroll.glb")
    assert np.allclose(positions[-1, names.index("root")], [0, 0, 3.97], atol=0.05)
    assert (
        np.abs(positions[:, names.index("left_wrist")] - built.walk().joint_positions()[:, JOINT["left_wrist"]]).max()
        < 0.04
    )


@pytest.mark.parametrize(
    ("rig", "output", "message"),
    [
        ("chain.bvh", "out.glb", "chain.bvh: not a humanoid skeleton: found no left_wrist, left_ankle"),
        ("stocky.bvh", "out.npz", "cannot write out.npz with a rig"),
        ("stocky.bvh", "out.vrma", "only with a VRM as the rig, or with no rig"),
        ("stocky.bvh", "out.vrm", "only with a VRM as the rig"),
        ("stocky.bvh", "stocky.bvh", "it is the rig itself"),
        ("hero.obj", "out.glb", 'unknown file type ".obj"'),
    ],
)
def test_a_rig_that_will_not_do_is_refused(stocky, folder, refusal, rig, output, message):
    chain = foreign.Rig(list("abcd"), [-1, 0, 1, 2], np.tile(quat.Y, (4, 1)), quat.identity(1, 4), np.zeros((1, 3)))
    (folder / "chain.bvh").write_text(chain.bvh())
    assert message in refusal("generate", "walk", "--rig", rig, "-o", output)
