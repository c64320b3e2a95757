import built
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from omnimotion_motion import euler, features, kinematics, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, REST

seeds = st.integers(0, 10**6)


def rotations(seed):
    return quat.unit(np.random.default_rng(seed).normal(size=(20, 4)))


def same(first, second):
    return np.allclose(np.abs(quat.dot(first, second)), 1, atol=1e-5)


@given(seeds)
def test_quaternions_agree_with_scipy(seed):
    a, b, vectors = rotations(seed), rotations(seed + 1), rotations(seed + 2)[:, :3]
    assert same(quat.multiply(a, b), (Rotation.from_quat(a) * Rotation.from_quat(b)).as_quat())
    assert np.allclose(quat.rotate(a, vectors), Rotation.from_quat(a).apply(vectors))
    assert np.allclose(quat.to_matrix(a), Rotation.from_quat(a).as_matrix())
    assert np.allclose(quat.to_axis_angle(a), Rotation.from_quat(a).as_rotvec())


@given(seeds)
def test_every_form_of_a_rotation_comes_back(seed):
    a = rotations(seed)
    assert same(quat.from_6d(quat.to_6d(a)), a)
    assert same(quat.from_matrix(quat.to_matrix(a)), a)
    assert same(quat.from_axis_angle(quat.to_axis_angle(a)), a)


def test_opposite_directions_still_have_a_rotation_between_them():
    assert np.allclose(quat.rotate(quat.between(quat.Y, -quat.Y), quat.Y), -quat.Y, atol=1e-5)


def test_the_rest_pose_stands_on_the_floor_with_its_left_at_plus_x():
    positions = Motion.of(quat.identity(1, JOINT_COUNT), REST[:1]).joint_positions()[0]
    assert np.allclose(positions, REST, atol=1e-6)
    assert positions[JOINT["left_wrist"], 0] > 0.6
    assert 0 < positions[:, 1].min() < 0.03


@given(seeds)
def test_world_and_local_rotations_are_inverses(seed):
    local = built.tumbling(seed).local_rotations
    assert same(kinematics.to_local(kinematics.to_world(local)), local)


@given(seeds)
def test_moving_to_the_origin_can_be_undone(seed):
    motion = built.tumbling(seed)[10:]
    moved, back = transforms.to_origin(motion)
    assert np.allclose(moved.root_position[0, ::2], 0, atol=1e-5)
    assert built.apart(back.apply(moved), motion) < 1e-4


@given(seeds)
def test_features_describe_a_motion_exactly(seed):
    motion = transforms.to_origin(built.tumbling(seed))[0]
    body = np.s_[:, : JOINT["left_eye_smplhf"]]
    assert (
        np.abs(features.decode(features.encode(motion)).joint_positions() - motion.joint_positions())[body].max() < 1e-3
    )


def test_a_mirrored_left_wave_is_a_right_wave():
    heights = transforms.mirror(built.wave("left")).joint_positions()[..., 1].max(0)
    assert heights[JOINT["right_wrist"]] > 1.5 > 1.0 > heights[JOINT["left_wrist"]]


@given(st.sampled_from([24, 25, 29.97, 60, 120]))
def test_resampling_keeps_duration_and_poses(fps):
    motion = built.wave(hertz=1)
    other = transforms.resample(motion, fps)
    assert abs(other.seconds - motion.seconds) < 1 / fps
    assert built.apart(transforms.resample(other, 30)[:115], motion[:115]) < 0.01


def test_a_walk_in_place_goes_nowhere():
    assert np.ptp(transforms.in_place(built.walk()).root_position[:, 2]) < 0.02


def test_euler_curves_do_not_depend_on_how_many_joints_are_taken_at_once(monkeypatch):
    rotations = built.lively(20).local_rotations
    orders, degrees = euler.curves(rotations, "zxy")
    monkeypatch.setattr(euler, "_KEYS_AT_ONCE", 7 * len(rotations))
    assert euler.curves(rotations, "zxy")[0] == orders
    assert np.allclose(euler.curves(rotations, "zxy")[1], degrees)
