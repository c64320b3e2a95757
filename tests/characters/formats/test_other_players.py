"""What we write, as three.js in Chromium and as Blender play it."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlparse

import built
import foreign
import numpy as np
import pytest
import rigged
from playwright.sync_api import sync_playwright
from scipy.spatial import KDTree

import omnimotion
from omnimotion_characters.formats import surfaces, vrm_bones
from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE, pose
from omnimotion_motion.face.visemes import VISEMES
from omnimotion_motion.skeleton import JOINT, NAMES

WALK = built.lively(40)
FRAMES = [0, 13, 38]
HERE = Path(__file__).parent


def our_joints(rig, motion=WALK):
    """By the rig's names, in its scene and in metres."""
    places = rig.humanoid.pose(motion).positions * rig.graph.metres
    return {name: places[:, joint] for name, joint in rig.joints.items()}


@pytest.fixture(scope="module")
def in_three(program, npm_package):
    modules = npm_package("@pixiv/three-vrm-animation").parents[1]

    def serve(route):
        path = urlparse(route.request.url).path.lstrip("/")
        in_modules = modules.parent / path if path.startswith("node_modules/") else Path(path)
        route.fulfill(path=HERE / path if path.endswith(".html") else in_modules)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.route("http://localhost/**", serve)  # Answered from files, so that nothing is served or fetched.
        page.goto("http://localhost/in_three.html")
        page.wait_for_function("window.play !== undefined")
        times = [frame / 30 for frame in FRAMES]
        yield lambda file, vrma=None, call="play": page.evaluate(f"given => {call}(...given)", [file, vrma, times])


def worst_millimetres(played, ours):
    return 1000 * max(quat.length(played[name] - places[FRAMES]).max() for name, places in ours.items())


def test_three_plays_our_glb(in_three, folder, record_property):
    WALK.save("own.glb")
    errors = [
        worst_millimetres(in_three("own.glb"), dict(zip(NAMES, WALK.joint_positions().swapaxes(0, 1), strict=True)))
    ]
    character = rigged.in_a_pose(rigged.mannequin())
    random = np.random.default_rng(0)
    rigged.add_twist_bones(character, random)
    character.armature = np.diag([-0.01, 0.01, 0.01])
    rig = omnimotion.load_rig(character.save("hero.glb"))
    WALK.save("walk.glb", rig=rig)
    errors.append(worst_millimetres(in_three("walk.glb"), our_joints(rig)))
    record_property("millimetres", errors)
    assert max(errors) < 1


def test_three_vrm_plays_our_vrma_on_a_vrm_1(in_three, folder, gltf_problems, record_property):
    rig = omnimotion.load_rig(rigged.save_vrm(rigged.tubes(), "hero.vrm"))
    WALK.save("walk.vrma", rig=rig)
    record_property("millimetres", error := worst_millimetres(in_three("hero.vrm", "walk.vrma"), our_joints(rig)))
    assert error < 1
    assert gltf_problems("walk.vrma") == []

    # With no rig, the clip is for any avatar, whose limbs then point as ours do.
    WALK.save("any.vrma")
    played = {name: np.array(places) for name, places in in_three("hero.vrm", "any.vrma").items()}
    ours = WALK.joint_positions()[FRAMES]
    for start, end in rigged.LIMBS.items():
        cosines = quat.dot(
            quat.unit(played[end] - played[start]), quat.unit(ours[:, JOINT[end]] - ours[:, JOINT[start]])
        )
        assert cosines.min() > np.cos(np.radians(4))


def test_three_vrm_plays_our_vrma_on_a_vrm_0(in_three, folder, shared, record_property):
    Path("hero.vrm").write_bytes((shared / "samples/rigs/cryptovoxels.vrm").read_bytes())
    rig = omnimotion.load_rig("hero.vrm")
    WALK.save("walk.vrma", rig=rig)
    WALK.save("walk.vrm", rig=rig)
    in_its_map = {rig.graph.names[node] for node in rig.graph.roles.values()}
    ours = {name: places for name, places in our_joints(rig).items() if name in in_its_map}
    errors = [worst_millimetres(in_three(*files), ours) for files in (["hero.vrm", "walk.vrma"], ["walk.vrm"])]
    record_property("millimetres", errors)
    assert max(errors) < 1


def test_three_gives_the_face_its_weights(in_three, folder, shared):
    face = np.random.default_rng(0).random((WALK.frames, 52))
    for rig in (None, shared / "samples/rigs/rpm_mixamo_names_blendshapes.glb"):
        WALK.with_face(face).save("face.glb", rig=rig)
        played = [[frame[name] for name in FACE_SHAPES] for frame in in_three("face.glb", call="shapes")]
        assert np.abs(played - face[FRAMES]).max() < 1e-4


def test_three_vrm_plays_our_expressions_and_gaze(in_three, folder):
    face = np.zeros((WALK.frames, 52))
    face[FRAMES] = VISEMES["aa"], pose(eyeBlink=1), pose(eyeLookOutLeft=0.4, eyeLookInRight=0.4)
    WALK.with_face(face).save("face.vrma")
    WALK.with_face(face).save("own.glb")
    document, binary = foreign.split_glb(Path("own.glb").read_bytes())
    binds = {"aa": "jawOpen", "blink": "eyeBlinkLeft"}
    presets = {
        name: {"morphTargetBinds": [{"node": len(document["nodes"]) - 1, "index": SHAPE[shape], "weight": 1}]}
        for name, shape in binds.items()
    }
    vrm = {
        "specVersion": "1.0",
        "meta": {"name": "hero", "authors": ["tests"], "licenseUrl": "https://vrm.dev/licenses/1.0/"},
        "humanoid": {"humanBones": {bone: {"node": JOINT[name]} for name, bone in vrm_bones.names_for(NAMES).items()}},
        "expressions": {"preset": presets},
        "lookAt": {"type": "bone"},
    }
    Path("hero.bin").write_bytes(binary)
    document |= {"extensionsUsed": ["VRMC_vrm"], "extensions": {"VRMC_vrm": vrm}}
    Path("hero.gltf").write_text(json.dumps(document | {"buffers": [{"uri": "hero.bin", "byteLength": len(binary)}]}))
    played = [
        [frame[name] for name in (*binds.values(), "yaw")] for frame in in_three("hero.gltf", "face.vrma", "shapes")
    ]
    assert np.abs(played - np.diag([1, 1, np.degrees(0.2)])).max() < 0.02


def test_a_character_packed_with_meshopt_is_a_rig_and_a_take(in_three, folder, npm_package, gltf_problems):
    WALK.save("plain.glb", rig=rigged.in_a_pose(rigged.mannequin()).save("hero.glb"))
    pack = ["node", npm_package("gltfpack") / "cli.js", "-i", "plain.glb", "-o", "packed.glb", "-cc", "-kn"]
    subprocess.run(pack, check=True, capture_output=True)
    assert b"meshopt_compression" in Path("packed.glb").read_bytes()
    assert built.apart(omnimotion.load("packed.glb"), omnimotion.load("plain.glb")) < 0.01
    rig = omnimotion.load_rig("packed.glb")
    assert len(rig.skin.triangles) == len(omnimotion.load_rig("hero.glb").skin.triangles)
    (kick := built.kick()).save("kick.glb", rig=rig)
    assert worst_millimetres(in_three("kick.glb"), our_joints(rig, kick)) < 1
    assert gltf_problems("kick.glb") == gltf_problems("packed.glb")


def assert_blender_agrees(rigs, blender, record_property):
    """``rigs`` holds the rig for each file that is to be written. Returns what Blender found in each."""
    for name, rig in rigs.items():
        WALK.save(name, rig=rig)
    blender(HERE / "skin_in_blender.py", *rigs)
    found = {name: json.loads(Path(f"{name}.json").read_text()) for name in rigs}
    for name, rig in rigs.items():
        (moves,) = rig.moves(rig.clip(WALK, ""), slice(-1, None))
        skin = surfaces.merged(rig.surfaces, len(moves)).posed(moves) * rig.graph.metres
        joint_error = max(quat.length(found[name]["joints"][bone] - ours[-1]) for bone, ours in our_joints(rig).items())
        skin_error = max(
            KDTree(skin).query(found[name]["skin"])[0].max(), KDTree(found[name]["skin"]).query(skin)[0].max()
        )
        record_property(name, [1000 * joint_error, 1000 * skin_error])
        assert Path(name).stem in found[name]["action"]
        assert max(joint_error, skin_error) < 1e-3, name
    return found


def test_blender_plays_a_whole_character_through_fbx_and_back(folder, blender, record_property):
    built.stand(3).save("first.fbx", rig=rigged.save_dressed("hero.glb"))
    from_fbx = omnimotion.load_rig("first.fbx")
    mirrored = rigged.tubes()
    mirrored.parents["pelvis"] = mirrored.add_bone(
        "centre", mirrored.add_bone("master", None, (0, 0, 0)), (0, 0.6, 0.02)
    )
    mirrored.add_bone("control", "master", (0.3, 0, 0.5))
    mirrored.armature = np.diag([-1.0, 1, 1])
    rigs = {"again.fbx": from_fbx, "back.glb": from_fbx, "mirrored.fbx": omnimotion.load_rig(mirrored.save("m.glb"))}
    found = assert_blender_agrees(rigs, blender, record_property)
    for name in ("again.fbx", "back.glb"):
        assert (found[name]["materials"], found[name]["images"], list(found[name]["shapes"])) == (1, 1, ["jawOpen"])


def test_blender_plays_other_tools_fbx_characters(folder, blender, shared, record_property):
    names = ("rigs/arnaud_maya", "fbx/maya_kenney_character", "fbx/motionbuilder_skinned_walk")
    rigs = {Path(name).name: omnimotion.load_rig(shared / f"samples/{name}.fbx") for name in names}
    outputs = {f"{name}.{ending}": rig for name, rig in rigs.items() for ending in ("fbx", "glb")}
    assert_blender_agrees(outputs, blender, record_property)
