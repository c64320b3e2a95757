from dataclasses import replace

import built
import foreign
import numpy as np
import pytest
import smplx
import torch

from omnimotion_characters.body.smplx_body import body_for
from omnimotion_motion import features, published
from omnimotion_motion import quaternions as quat
from omnimotion_motion.landmarks import landmarks_of
from omnimotion_motion.skeleton import PARENTS, REST


@pytest.fixture
def made_up_smplx(tmp_path, monkeypatch):
    """A model file of SMPL-X's sizes, with our joints and random vertices."""
    random, vertices = np.random.default_rng(0), 10475
    template = random.normal(0, 0.3, (vertices, 3))
    template[100:155] = REST
    moves = (np.arange(vertices) // 55 != 1) & ((np.arange(vertices) < 100) | (np.arange(vertices) >= 155))
    arrays = {
        "v_template": template,
        "J_regressor": np.eye(55, vertices, 100),
        "shapedirs": random.standard_normal((vertices, 3, 400), np.float32) * 0.002 * moves[:, None, None],
        "posedirs": random.standard_normal((vertices, 3, 486), np.float32) * 0.002,
        "weights": random.dirichlet(np.full(55, 0.05), vertices),
        "f": random.permutation(np.arange(3 * vertices) % vertices).reshape(-1, 3),
        "lmk_faces_idx": random.integers(300, size=51),
        "lmk_bary_coords": random.dirichlet(np.ones(3), 51),
        "kintree_table": np.array([PARENTS, range(55)]),
        **{
            f"hands_{name}{side}": values
            for side in "lr"
            for name, values in (("components", np.eye(45)), ("mean", np.zeros(45)))
        },
    }
    np.savez(tmp_path / "SMPLX_NEUTRAL.npz", **arrays)
    monkeypatch.setenv("OMNIMOTION_SMPLX", str(tmp_path))
    return tmp_path / "SMPLX_NEUTRAL.npz"


def test_landmarks_are_those_of_the_smplx_package_and_make_1185_features(made_up_smplx):
    motion = built.lively(4)
    motion.expressions[:] = np.random.default_rng(1).normal(size=(4, 100))
    model = smplx.create(str(made_up_smplx), "smplx", use_pca=False, num_expression_coeffs=100, batch_size=4)
    angles = torch.from_numpy(quat.to_axis_angle(motion.local_rotations)).float().flatten(1)
    names = ("global_orient", "body_pose", "jaw_pose", "leye_pose", "reye_pose", "left_hand_pose", "right_hand_pose")
    pose = dict(zip(names, angles.split([3, 63, 3, 3, 3, 45, 45], 1), strict=True))
    theirs = model(expression=torch.from_numpy(motion.expressions), **pose).joints.detach().numpy()
    theirs += (motion.root_position - REST[0])[:, None]
    assert np.abs(landmarks_of(motion, *motion.world_pose()) - theirs[:, 55:]).max() < 1e-4
    assert published.from_compact(features.encode(motion), landmarks=True).shape == (4, 1185)


def test_the_published_features_hold_the_whole_motion():
    compact = features.encode(built.lively())
    theirs = published.from_compact(compact, landmarks=False)
    assert theirs.shape[1] == 753
    assert np.abs(published.to_compact(theirs, published.layout(landmarks=False)) - compact).max() < 1e-3


def test_with_the_users_model_a_glb_has_its_mesh_shape_and_face_and_a_preview_draws_it(
    made_up_smplx, folder, gltf_problems
):
    motion = replace(built.lively(3), betas=np.ones(16, np.float32))
    motion.expressions[1, 7] = 2
    motion.save("true.glb")
    document, content = foreign.split_glb((folder / "true.glb").read_bytes())
    body = document["meshes"][0]["primitives"][0]
    view = document["bufferViews"][document["accessors"][body["attributes"]["POSITION"]]["bufferView"]]
    ours = np.frombuffer(content, "<f4", 3 * 10475, view["byteOffset"]).reshape(-1, 3)
    model = smplx.create(str(made_up_smplx), "smplx", use_pca=False, num_betas=16)
    theirs = model(betas=torch.ones(1, 16)).vertices[0].detach().numpy()
    assert np.ptp(ours - theirs, axis=0).max() < 1e-4
    assert (len(body["targets"]), document["animations"][0]["channels"][-1]["target"]["path"]) == (100, "weights")
    assert [problem for problem in gltf_problems("true.glb") if problem["severity"] == 0] == []
    poses = torch.tensor(quat.to_axis_angle(motion.local_rotations[1:2]))
    joints = {"global_orient": poses[:, 0], "body_pose": poses[:, 1:22], "jaw_pose": poses[:, 22]}
    joints |= {"leye_pose": poses[:, 23], "reye_pose": poses[:, 24]}
    joints |= {"left_hand_pose": poses[:, 25:40].flatten(1), "right_hand_pose": poses[:, 40:].flatten(1)}
    model = smplx.create(str(made_up_smplx), "smplx", use_pca=False, num_betas=16, flat_hand_mean=True)
    posed = model(betas=torch.ones(1, 16), expression=torch.tensor(motion.expressions[1:2, :10]), **joints)
    assert np.ptp(body_for(motion).vertices(motion, 1) - posed.vertices[0].detach().numpy(), axis=0).max() < 1e-4
    motion.save("true.png")
    assert (folder / "true.png").stat().st_size > 10_000
