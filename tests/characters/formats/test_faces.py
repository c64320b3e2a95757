"""A face in each kind of file, on the mannequin and on other people's characters."""

import json
from pathlib import Path

import built
import foreign
import numpy as np
import pytest

import omnimotion
from omnimotion import FACE_SHAPES
from omnimotion_characters.body import face as mannequin
from omnimotion_characters.formats.gltf_document import Document
from omnimotion_characters.formats.gltf_surfaces import shape_names
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion.face import bones
from omnimotion_motion.face.moods import MOODS
from omnimotion_motion.face.shapes import SHAPE, pose
from omnimotion_motion.face.visemes import VISEMES
from omnimotion_motion.skeleton import JOINT

GLANCE = pose(eyeLookOutLeft=0.6, eyeLookInRight=0.6)
POSES = np.stack([pose(), VISEMES["aa"], VISEMES["PP"], VISEMES["U"], pose(eyeBlink=1), MOODS["angry"], GLANCE])
RPM = "samples/rigs/rpm_mixamo_names_blendshapes.glb"


@pytest.fixture
def talking():
    return built.stand(len(POSES)).with_face(POSES)


def channels(path):
    """The keys of a glTF file's first animation, by a node's name and then a path or a shape's name."""
    document = Document(Input(str(path), Path(path).read_bytes()))
    animation = document.json["animations"][0]
    keys = {}
    for channel in animation["channels"]:
        node = document.json["nodes"][channel["target"]["node"]]
        values = document.accessor(animation["samplers"][channel["sampler"]]["output"])
        if channel["target"]["path"] == "weights":
            names = shape_names(document.json["meshes"][node["mesh"]])
            keys[node["name"]] = dict(zip(names, values.reshape(-1, len(names)).T, strict=True))
        else:
            keys.setdefault(node["name"], {})[channel["target"]["path"]] = values
    return keys


def avatar(folder, names, change=lambda document, binary: binary):
    """The mannequin, with only some of its shapes, under other names."""
    built.stand(len(POSES)).with_face(POSES).save(folder / "source.glb")
    document, binary = foreign.split_glb((folder / "source.glb").read_bytes())
    mesh = document["meshes"][0]
    mesh["primitives"][0]["targets"] = [mesh["primitives"][0]["targets"][SHAPE[shape]] for shape in names.values()]
    mesh["extras"]["targetNames"] = list(names)
    del document["animations"]
    binary = change(document, binary)
    (folder / "hero.bin").write_bytes(binary)
    buffers = [{"uri": "hero.bin", "byteLength": len(binary)}]
    (folder / "hero.gltf").write_text(json.dumps(document | {"buffers": buffers}))
    return folder / "hero.gltf"


def test_the_mannequin_has_all_52_shapes_and_its_file_gives_the_face_back(talking, folder, gltf_problems):
    talking.save("talk.glb")
    assert np.array_equal(np.transpose([channels("talk.glb")["body"][name] for name in FACE_SHAPES]), POSES)
    assert gltf_problems("talk.glb") == []
    assert np.abs(omnimotion.load("talk.glb").face - POSES).max() < 1e-4


def test_a_plain_clip_carries_only_the_shapes_that_it_can_need(talking, folder):
    talking[[0, 4, 6]].save("plain.glb")
    assert len(channels("plain.glb")["body"]) == 11
    assert (folder / "plain.glb").stat().st_size < 800_000


def test_the_mannequins_shapes_do_what_their_names_say():
    body = mannequin.load()

    def moves(name):
        shape = body.shapes[SHAPE[name]]
        strongest = np.linalg.norm(shape.offsets, axis=1).argmax()
        return body.mesh.positions[shape.vertices[strongest]], shape.offsets[strongest]

    assert moves("jawOpen")[1][1] < -0.02
    assert moves("mouthLeft")[1][0] > 0.003
    assert moves("eyeBlinkLeft")[0][0] > 0.01 > 0 > moves("eyeBlinkLeft")[1][1]
    assert not np.isin(body.mesh.joints, [bones.JAW, *bones.EYES]).any()
    assert (body.mesh.weights.sum(1) == 255).all()


def test_ready_player_me_speaks_by_arkits_shapes_alone_and_blender_agrees(talking, shared, folder, blender):
    for name in ("talk.glb", "talk.fbx"):
        talking.save(name, rig=shared / RPM)
    keys = channels("talk.glb")
    shaped = [weights for weights in keys.values() if "jawOpen" in weights]
    assert len(shaped) == 4
    for weights in shaped:
        assert np.array_equal(np.transpose([weights[name] for name in FACE_SHAPES]), POSES)
        assert not np.any([curve for name, curve in weights.items() if name not in SHAPE])
    # Its shapes turn the eyeballs, so its bones must not turn them again.
    assert np.ptp(keys["LeftEye"]["rotation"], axis=0).max() < 1e-4
    assert np.abs(bones.gaze(omnimotion.load("talk.glb").local_rotations)[-1] - [0, 0.3]).max() < 0.01
    assert np.abs(omnimotion.load("talk.fbx").face - POSES).max() < 1e-4
    script = Path(__file__).with_name("shapes_in_blender.py")
    printed = blender(script, "talk.glb", "talk.fbx")
    for frames in json.loads(printed.partition("FOUND")[2].splitlines()[0]).values():
        assert np.abs(np.array([[frame[name] for name in FACE_SHAPES] for frame in frames]) - POSES).max() < 1e-3


def test_oculus_visemes_are_driven(talking, folder):
    names = {"viseme_aa": "jawOpen", "viseme_PP": "mouthPressLeft", "viseme_U": "mouthPucker", "belly": "cheekPuff"}
    talking.save("talk.glb", rig=avatar(folder, names))
    weights = channels("talk.glb")["body"]
    assert [weights[name].argmax() for name in names] == [1, 2, 3, 0]
    assert min(weights[name].max() for name in names if name != "belly") > 0.9


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrms_expressions_move_the_shapes_that_they_bind(talking, folder, version):
    presets = {"aa": "a", "ou": "u", "blink": "blink", "angry": "angry"}

    def bind(document, binary):
        node = next(place for place, entry in enumerate(document["nodes"]) if "mesh" in entry)
        old = [
            {"presetName": name, "binds": [{"mesh": 0, "index": place, "weight": 50}, {"mesh": -1, "index": -1}]}
            for place, name in enumerate(presets.values())
        ]
        new = {
            name: {"morphTargetBinds": [{"node": node, "index": place, "weight": 0.5}]}
            for place, name in enumerate(presets)
        }
        both = [
            {"VRM": {"blendShapeMaster": {"blendShapeGroups": old}}},
            {"VRMC_vrm": {"expressions": {"preset": new}}},
        ]
        document["extensions"] = both[version]
        return binary

    names = {"m0": "jawOpen", "m1": "mouthPucker", "m2": "eyeBlinkLeft", "m3": "browDownLeft"}
    talking.save("talk.glb", rig=avatar(folder, names, bind))
    weights = channels("talk.glb")["body"]
    assert [weights[name].argmax() for name in names] == [1, 3, 4, 5]
    assert [weights[name].max() for name in names] == pytest.approx([0.5, 0.5, 0.5, 0.3], abs=0.03)


def test_a_vrm_animation_has_expressions_and_a_gaze(talking, folder):
    talking.save("talk.vrma")
    keys = channels("talk.vrma")
    assert [keys[name]["translation"][:, 0].argmax() for name in ("aa", "ou", "blink", "angry")] == [1, 3, 4, 5]
    assert keys["lookAt"]["rotation"][-1] == pytest.approx([0, np.sin(0.15), 0, np.cos(0.15)], abs=1e-4)


def test_a_rig_with_only_bones_opens_its_jaw_and_turns_its_eyes(talking, folder):
    built.stand().save("bones.bvh")
    talking.save("talk.bvh", rig="bones.bvh")
    rotations = omnimotion.load("talk.bvh").local_rotations
    assert bones.jaw_opening(rotations)[:4] == pytest.approx([0, 0.55, 0, 0.15], abs=0.01)
    assert bones.gaze(rotations)[-1, :, 1] == pytest.approx([0.3, 0.3], abs=0.01)


def test_a_jaw_bone_rests_where_a_shape_already_opens_its_skin(talking, folder):
    def skin_the_chin_to_the_jaw(document, binary):
        body = mannequin.load().mesh
        on_chin = (body.joints == JOINT["head"]) & (body.positions[:, 1:2] < 1.54)
        return binary.replace(body.joints.tobytes(), np.where(on_chin, bones.JAW, body.joints).astype("u1").tobytes())

    assert omnimotion.load_rig(avatar(folder, {"jawOpen": "jawOpen"})).joints_done_by_shapes == []
    rig = omnimotion.load_rig(avatar(folder, {"jawOpen": "jawOpen"}, skin_the_chin_to_the_jaw))
    talking.save("talk.glb", rig=rig)
    talking.save("clip.glb", rig=rig, mesh=False)
    assert np.ptp(channels("talk.glb")["jaw"]["rotation"], axis=0).max() < 1e-4
    assert np.ptp(channels("clip.glb")["jaw"]["rotation"], axis=0).max() > 0.05


def test_an_fbx_clip_with_no_mesh_has_a_curve_for_each_shape_that_moves(talking, folder):
    talking.save("talk.fbx")
    talking.save("own.fbx", rig=avatar(folder, {"Jaw_Open": "jawOpen"}), mesh=False)
    assert np.abs(omnimotion.load("talk.fbx").face - POSES).max() < 1e-4
    assert b"cheekPuff" not in (folder / "talk.fbx").read_bytes()
    assert b"d|Jaw_Open" in (folder / "own.fbx").read_bytes()


def test_a_preview_of_a_speaker_has_a_close_up_in_its_corner(talking):
    def corner(frame):
        return np.asarray(Scene(talking if frame else talking[:1], 0).draw(frame, 400, 400), int)[:160, -160:]

    def skin_share(picture):
        return (picture[..., 0] > picture[..., 2] + 50).mean()

    assert skin_share(corner(0)) < 0.05 < 0.35 < skin_share(corner(1))
    changed_rows = np.flatnonzero((np.abs(corner(1) - corner(2)).max(2) > 60).any(1))
    assert len(changed_rows) > 10
    assert np.median(changed_rows) > 100


def test_stored_motions_open_with_their_face_or_with_one_at_rest():
    stored = Path(__file__).parents[2] / "stored"
    older = omnimotion.load(stored / "motion-1.npz")
    assert np.array_equal(older.face, np.zeros((older.frames, 52)))
    face = omnimotion.load(stored / "motion-1-with-face.npz").face
    assert np.array_equal(face, [pose(jawOpen=0.5), pose(eyeBlinkLeft=1)])
