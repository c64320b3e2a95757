"""Rigs as riggers leave them, judged by where their skin goes when another player plays our keys."""

import json
from dataclasses import replace

import built
import glb_player
import numpy as np
import pytest
import rigged
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion_motion import aims
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import JOINT, NAMES, both

MOTION = joined([built.lively(20), built.kick()[25:55], built.wave()[40:55]])
SEEDS = 60


def played(character, motion=MOTION, frames=slice(None, None, 8), **loading):
    motion.save("out.glb", rig=omnimotion.load_rig(character.save("rig.glb"), **loading))
    return glb_player.Played("out.glb", frames)


def turned(motion, joints, axis, degrees):
    rotations = motion.local_rotations.copy()
    rotations[:, joints] = quat.about(axis, np.radians(degrees))
    return motion.posed(rotations, motion.root_position)


def test_whatever_a_rigger_adds_the_skin_goes_where_the_plain_rigs_does(folder, record_property):
    errors = {}
    refused = []
    for seed in range(SEEDS):
        plain, varied, factor, done = rigged.vary(seed)
        wanted = played(plain).skin()
        try:
            errors[seed, *done] = quat.length(played(varied).skin() / factor - wanted).max()
        except omnimotion.OmniMotionError as error:
            refused.append((seed, str(error)))
    record_property("worst_cm", 100 * max(errors.values()))
    record_property("refused", len(refused))
    assert {case: error for case, error in errors.items() if error > 0.02} == {}
    assert len(refused) <= 0.05 * SEEDS, refused


@pytest.mark.parametrize("name", ["rigify_full", "rigify_deform", "biped_twist", "mmd_twintails", "mirrored_armature"])
def test_the_whole_skin_of_other_tools_layouts_walks_and_squats(shared, command, name):
    inputs = shared.parent / "failing"
    command("convert", inputs / "walk_squat.npz", "--rig", inputs / f"{name}.glb", "-o", "out.glb")
    result = glb_player.Played("out.glb")
    skin = result.skin()
    rest = result.array(result.document["meshes"][0]["primitives"][0]["attributes"]["POSITION"])
    assert (skin[-1, :, 2] - skin[0, :, 2]).min() > 1.5
    assert skin[-1, :, 1].max() < 0.75 * skin[0, :, 1].max()
    assert np.abs(skin[:20, :, 0] - skin[:20, :, 0].mean(1, keepdims=True)).max() < 0.42  # No arm stays out.
    knees = (np.abs(rest[:, 1] - 0.52) < 0.08) & (rest[:, 2] > -0.06)
    heels = rest[:, 1] < 0.12
    assert skin[-1, knees, 2].mean() > skin[-1, heels, 2].mean() + 0.05
    # Pieces that touch at rest still do.
    near = np.argwhere(quat.length(rest[:, None] - rest) < 0.03)
    assert quat.length(skin[::10, near[:, 0]] - skin[::10, near[:, 1]]).max() < 0.16


@pytest.mark.parametrize("name", ["rigify_full", "rigify_deform"])
def test_rigifys_deform_bones_are_the_ones_chosen(shared, name):
    chosen = {
        NAMES[joint]: bone for bone, joint in omnimotion.load_rig(shared.parent / f"failing/{name}.glb").joints.items()
    }
    wanted = {"pelvis": "spine", "spine3": "spine.003", "neck": "spine.004", "head": "spine.006"}
    wanted |= {
        "left_collar": "shoulder.L",
        "right_collar": "shoulder.R",
        "left_elbow": "forearm.L",
        "right_hip": "thigh.R",
    }
    assert {joint: chosen.get(joint) for joint in wanted} == {joint: f"DEF-{bone}" for joint, bone in wanted.items()}


def test_twist_bones_share_the_roll_of_the_hand_and_of_the_upper_arm(folder):
    character = rigged.tubes()
    for bone, start, kept in (("left_elbow", 0.5, np.greater), ("left_shoulder", 0, np.less)):
        first, last = character.places[bone], character.places[rigged.LIMBS[bone]]
        twist = character.add_bone(f"{bone}_twist", bone, first + start * (last - first))
        character.hand_over(bone, twist, kept(character.vertices[:, 0], (first[0] + last[0]) / 2))
    rolled = turned(omnimotion.Motion.at_rest(), [JOINT["left_shoulder"], JOINT["left_wrist"]], quat.X, 80)
    bones = played(character, rolled).bones

    def roll(name):
        return Rotation.from_matrix(bones[name][0, :3, :3]).as_rotvec(degrees=True)[0]

    assert roll("left_elbow_twist") - roll("left_elbow") == pytest.approx(40, abs=4)
    assert 10 < roll("left_shoulder_twist") < 0.5 * roll("left_shoulder")


def test_unreals_ik_bones_follow_their_hands_and_feet(folder):
    character = rigged.tubes()
    rigged.add_helpers(character, np.random.default_rng(0))
    character.add_bone("ik_hand_gun", "root", (0, 1, 0.3))
    bones = played(character).bones
    pairs = {
        "ik_foot_l": "left_ankle",
        "ik_foot_r": "right_ankle",
        "ik_hand_l": "left_wrist",
        "ik_hand_gun": "right_wrist",
    }
    for control, bone in pairs.items():
        assert np.abs(bones[control] - bones[bone]).max() < 1e-3


def test_feet_under_controls_stay_on_their_legs(folder):
    character = rigged.tubes()
    for side in ("left", "right"):
        character.parents[f"{side}_ankle"] = character.add_bone(
            f"{side}_control", None, character.places[f"{side}_ankle"]
        )
    assert quat.length(played(character).skin() - played(rigged.tubes()).skin()).max() < 0.003


def test_a_prop_that_followed_a_constraint_goes_with_the_hand(folder):
    character = rigged.tubes()
    grip = character.places["right_wrist"] + (-0.08, -0.03, 0)
    character.add_tube(character.add_bone("sword", None, grip), grip, grip + np.array([0, 0, 0.8]), 0.02)
    bones = played(character).bones
    assert np.ptp(np.linalg.inv(bones["right_wrist"]) @ bones["sword"], axis=0).max() < 1e-3


def test_skin_that_would_stay_behind_is_refused_until_a_mapping_settles_it(folder, refusal):
    character = rigged.tubes()
    place = np.array([1.5, 1.5, -1])
    character.add_tube(character.add_bone("familiar", None, place), place, place + 0.2, 0.1)
    MOTION.save("walk.npz")
    message = refusal("convert", "walk.npz", "--rig", character.save("rig.glb"), "-o", "out.glb")
    assert 'the skin of its bone "familiar" would be left behind' in message
    for joint, travels in (("pelvis", True), (None, False)):
        (folder / "map.json").write_text(json.dumps({"follow": {"familiar": joint}}))
        skin = played(character, built.walk(), mapping="map.json").skin()
        assert (skin[-1, -1, 2] - skin[0, -1, 2] > 3) == travels


def test_a_limb_whose_skin_would_not_follow_is_refused(folder):
    character = rigged.tubes()
    character.hand_over("left_shoulder", "left_collar")
    with pytest.raises(omnimotion.OmniMotionError, match=r'torn: the part round "left_shoulder".*by "left_collar"'):
        played(character)


def test_a_limb_that_is_skinned_to_its_upper_bone_alone_is_stiff_but_not_refused(folder):
    character = rigged.tubes()
    character.hand_over("left_elbow", "left_shoulder")
    assert played(character, built.walk()).skin()[-1, :, 2].min() > 2


def test_a_skeleton_with_no_mesh_still_has_its_twist_bones_follow(folder):
    character = rigged.tubes()
    character.add_bone("beside", "left_collar", character.places["left_shoulder"])
    character.add_bone("below", "beside", character.places["left_elbow"])
    MOTION.save("skeleton.glb", rig=character.save("rig.glb"), mesh=False)
    built.kick().save("out.glb", rig="skeleton.glb")
    bones = glb_player.Played("out.glb").bones
    assert np.abs(bones["below"] - bones["left_elbow"]).max() < 1e-3


def test_an_uneven_scale_is_borne_if_slight_and_refused_if_it_would_shear(folder):
    character = rigged.tubes()
    character.armature = np.diag([1, 1.08, 1])
    assert quat.length(played(character).skin() - played(rigged.tubes()).skin()).max() < 0.03
    character.armature = np.diag([1, 2, 1])
    with pytest.raises(omnimotion.OmniMotionError, match="scaled unevenly"):
        played(character)


def test_all_of_a_vrms_bone_map_is_used(folder):
    character = rigged.tubes()
    for number, key in enumerate(("jaw", "left_eye", "right_eye")):
        character.add_bone(key, "head", character.places["head"] + (0.03 * (0, 1, -1)[number], 0.05, 0.05))
    character.names = {key: f"b{number}" for number, key in enumerate(character.parents)}
    rig = omnimotion.load_rig(rigged.save_vrm(character, "hero.vrm", back=("spine", None, "chest")))
    keys = {name: key for key, name in character.names.items()}
    chosen = {NAMES[joint]: keys[name] for name, joint in rig.joints.items()}
    assert (chosen["jaw"], chosen["left_eye_smplhf"]) == ("jaw", "left_eye")
    assert [chosen.get(f"spine{number}") for number in (1, 2, 3)] == [None, "spine1", "spine3"]


def deepest(points, solid):
    """How far inside the convex hull of a solid the deepest of some points is, over all frames."""
    depths = []
    for inner, outer in zip(points, solid, strict=True):
        faces = ConvexHull(outer).equations
        depths.append(-(inner @ faces[:, :3].T + faces[:, 3]).max(1).min())
    return max(depths)


def parts(character, skin, *names):
    return skin[:, sum(character.weights[name] for name in names) > 0.6]


def test_hands_stay_out_of_a_wide_belly_and_a_large_head(folder, record_property):
    character = rigged.stylised(rigged.mannequin())
    salute = turned(
        turned(built.stand(10), [JOINT["right_shoulder"]], quat.Z, -50), [JOINT["right_elbow"]], quat.Z, -85
    )
    for motion, bulk in ((built.walk(frames=40), ("pelvis", "spine1", "spine2")), (salute, ("head",))):
        skin = played(character, motion, slice(None, None, 4)).skin()
        depth = deepest(parts(character, skin, "left_wrist", "right_wrist"), parts(character, skin, *bulk))
        record_property(f"{bulk[0]}_cm", 100 * depth)
        assert depth < 0.05  # The hull is larger than the body, most of all between the ears and the crown.


@pytest.mark.parametrize("aimed", ["head", "left_collar", "right_wrist"])
def test_a_hand_stays_out_of_a_wide_thigh_while_another_joint_has_a_target(folder, aimed):
    character = rigged.mannequin()
    hips = sum(character.weights[name] for name in ("pelvis", "left_hip", "right_hip"))
    character.vertices[:, ::2] *= 1 + 0.8 * hips[:, None]
    standing = built.stand(10)
    held = aims.over(np.arange(10), JOINT[aimed], standing.joint_positions()[0, JOINT[aimed]])
    skin = played(character, replace(standing, aims=held)).skin()
    assert deepest(parts(character, skin, "left_wrist"), parts(character, skin, "left_hip")) < 0.035


def test_a_large_head_does_not_sink_into_the_chest(folder):
    character = rigged.stylised(rigged.mannequin())
    depths = []
    for degrees in (0, 40):
        skin = played(character, turned(built.stand(10), [JOINT["neck"], JOINT["head"]], quat.X, degrees)).skin()
        depths.append(deepest(parts(character, skin, "head"), parts(character, skin, "spine2", "spine3")))
    assert depths[1] < max(depths[0], 0) + 0.04


def test_a_bulky_body_stays_out_of_the_floor(folder, record_property):
    character = rigged.stylised(rigged.mannequin())
    standing = built.stand(10)
    for degrees in (90, -90):
        lying = replace(turned(standing, [0], quat.X, degrees), root_position=0 * standing.root_position + [0, 0.12, 0])
        record_property("lying_cm", 100 * (lowest := played(character, lying).skin()[..., 1].min()))
        assert -0.02 < lowest < 0.02
    on_toes = turned(built.jump(), both("ankle"), quat.X, 40)
    assert played(character, on_toes, slice(None)).skin()[..., 1].min() > -0.02


def test_a_body_like_ours_is_left_as_the_motion_has_it(folder):
    bones = played(rigged.mannequin(), built.walk(), slice(None)).bones
    for name in ("left_wrist", "right_elbow", "head"):
        assert quat.length(bones[name][:, :3, 3] - built.walk().joint_positions()[:, JOINT[name]]).max() < 0.04


@pytest.mark.parametrize("seed", [801, 900])
def test_copies_that_carry_a_bare_limbs_skin_go_with_that_limb(folder, seed):
    """One has half of a twist bone's skin at the shoulder. The others have the whole arm's, and hang from nothing."""
    plain, varied, factor, _ = rigged.vary(seed)
    assert quat.length(played(varied).skin() / factor - played(plain).skin()).max() < 0.02


def sample_character(path):
    """A sample rig's bones and skin, to be changed and saved again."""
    rig = omnimotion.load_rig(path)
    skin = rig.skin
    to_ours = quat.to_matrix(quat.inverse(rig.humanoid.to_scene)) / rig.humanoid.scale
    keys = {node: f"x{node}" for node in range(len(rig.graph.names))} | {-1: None}
    keys |= {node: NAMES[joint] for joint, node in rig.humanoid.found.items()}
    return rigged.Character(
        {keys[node]: keys[parent] for node, parent in enumerate(rig.graph.parents)},
        {keys[node]: to_ours @ matrix[:3, 3] for node, matrix in enumerate(rig.graph.placed)},
        skin.vertices @ to_ours.T,
        skin.triangles,
        {keys[node]: (skin.weights * (skin.nodes == node)).sum(1) for node in np.unique(skin.nodes)},
    )


@pytest.mark.parametrize(
    ("name", "is_flat"),
    [
        ("rigs/mannequiny.glb", True),
        ("rigs/cryptovoxels.vrm", False),
        ("rigs/rpm_mixamo_names_blendshapes.glb", False),
        ("fbx/maya_kenney_character.fbx", True),
        ("fbx/motionbuilder_skinned_walk.fbx", True),
    ],
)
def test_a_real_rig_without_its_names_or_its_tree_keeps_its_fingers_and_its_back(shared, folder, name, is_flat):
    character = sample_character(shared / "samples" / name)
    wanted = {key for key in character.parents if key in NAMES and "eye" not in key and key != "jaw"}
    if is_flat:
        rigged.flatten(character)
    rigged.rename(character, "numbers", np.random.default_rng(1))
    chosen = omnimotion.load_rig(character.save("rig.glb")).joints
    assert {key: chosen.get(character.names[key]) for key in wanted} == {key: JOINT[key] for key in wanted}


def test_flattened_fingers_that_their_skin_does_not_show_are_refused_until_mapped(shared, folder):
    character = sample_character(shared / "samples/rigs/cryptovoxels.vrm")
    rigged.flatten(character)
    with pytest.raises(omnimotion.OmniMotionError, match="cannot tell which bones are its fingers"):
        omnimotion.load_rig(character.save("rig.glb"))
    (folder / "map.json").write_text(json.dumps({"joints": {key: key for key in character.parents if key in NAMES}}))
    assert omnimotion.load_rig("rig.glb", mapping="map.json").joints["left_index2"] == JOINT["left_index2"]
