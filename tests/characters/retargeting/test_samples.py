"""Files as other tools really save them."""

import foreign
import numpy as np
import pytest

from omnimotion import OmniMotionError, load
from omnimotion_characters import formats
from omnimotion_characters.retargeting import retarget
from omnimotion_characters.retargeting.animation import Poses
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both

SECONDS = {
    "bvh/100style_skeleton.bvh": 6,
    "bvh/bandai_namco_bow.bvh": 4.6,
    "bvh/boxing_ab_spine.bvh": 3,
    "bvh/cmu_daz_walk.bvh": 2.48,
    "bvh/cmu_max_names_jumping_jacks.bvh": 4.17,
    "bvh/cmu_motionbuilder_walk.bvh": 3,
    "bvh/fair_child_dab.bvh": 11.3,
    "bvh/fingers_yup_rest_zup_motion.bvh": 0.83,
    "bvh/makehuman_benchmark_pose.bvh": 0.04,
    "bvh/makehuman_walk.bvh": 0.58,
    "bvh/pymo_walk.bvh": 3,
    "bvh/rokoko_dance.bvh": 3,
    "bvh/toolbox_walk_no_toes.bvh": 4.2,
    "bvh/univrm_test_motion.bvh": 3,
    "bvh/xsens_names_arms_down.bvh": 0.51,
    "bvh/zup_inches_mixed_orders.bvh": 2.5,
    "fbx/blender_cmu_daz_names.fbx": 3.67,
    "fbx/maya_kenney_character.fbx": 0.83,
    "fbx/motionbuilder_run.fbx": 0.67,
    "fbx/motionbuilder_skinned_walk.fbx": 4.17,
    "rigs/cesium_man.gltf": 2,
    "rigs/mannequiny.glb": 1.5,
    "rigs/unreal_named_mannequin.glb": 1.21,
    "rigs/vrm_animation_test.vrma": 3,
    "smpl/glamr_video_running.pkl": 6.77,
    "smpl/humanml3d_263_100style_aeroplane.npy": 17.6,
    "smpl/single_pose.smpl": 0.03,
    "smpl/smplx_amass_keys_no_fps.npz": 1.13,
}


def twist_degrees(motion, joints, axis):
    rotations = motion.local_rotations[:, joints]
    return np.degrees(2 * np.arctan2(np.abs(rotations[..., :3] @ axis), np.abs(rotations[..., 3]))).mean(0).max()


@pytest.mark.parametrize("name", list(SECONDS))
def test_every_humanoid_converts_upright_with_its_limbs_true(shared, name, monkeypatch, record_property):
    sources, posed = [], retarget._posed

    def noting(poses: Poses, *arguments):
        sources.append(poses.positions)
        return posed(poses, *arguments)

    monkeypatch.setattr(retarget, "_posed", noting)
    recordings = formats.read(shared / "samples" / name)
    for recording, positions in zip(recordings, sources, strict=False):
        record_property(
            "limb_degrees", error := foreign.limb_error(recording.motion, positions @ recording.from_file[:3, :3].T)
        )
        assert error < 5
        assert np.linalg.det(recording.from_file) > 0
    motion = formats.choose(recordings, None).motion
    positions = motion.joint_positions()
    assert motion.seconds == pytest.approx(SECONDS[name], abs=0.05)
    assert abs(positions[..., 1].min()) < 0.12
    assert (positions[:, JOINT["head"], 1] - motion.root_position[:, 1]).mean() > 0.4
    assert twist_degrees(motion, both("elbow") + both("wrist"), quat.X) < 60
    assert twist_degrees(motion, [JOINT["neck"], JOINT["head"]], quat.Y) < 25


def test_one_take_as_bvh_and_as_fbx_is_one_motion(shared):
    bvh, fbx = (
        load(shared / "samples" / name)
        for name in ("bvh/toolbox_walk_no_toes.bvh", "fbx/motionbuilder_skinned_walk.fbx")
    )
    assert foreign.turn_error(bvh, fbx) < 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bvh/dog_biped.bvh", "goes on four legs"),
        ("bvh/noitom_neuron_no_frames.bvh", "it has no frames"),
        ("fbx/ascii_maya_humanik_no_keys.fbx", "it has no frames"),
        ("rigs/cryptovoxels.vrm", "it has no frames"),
        ("fbx/ascii_3dsmax_zup_chain.fbx", "not a humanoid"),
        ("fbx/ascii_blender279_v6100_chain.fbx", "not a humanoid"),
        ("fbx/ascii_maya_three_takes_chain.fbx", "not a humanoid"),
    ],
)
def test_what_is_not_human_motion_is_refused_by_cause(shared, name, cause):
    with pytest.raises(OmniMotionError, match=cause):
        load(shared / "samples" / name)
