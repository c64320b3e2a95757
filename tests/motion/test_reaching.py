import built
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_motion import quaternions as quat
from omnimotion_motion import reaching
from omnimotion_motion.goals import Goals
from omnimotion_motion.skeleton import FOOT_JOINTS, JOINT, PARTS
from omnimotion_motion.transforms import headings

WALK = built.walk()
PLACES = WALK.joint_positions()


def sharpest_change(motion):
    return np.abs(np.diff(motion.joint_positions() - PLACES, 2, axis=0)).max()


@pytest.mark.parametrize("name", ["left_wrist", "right_index3", "right_elbow", "pelvis"])
@pytest.mark.parametrize(("frame", "seed"), [(0, 0), (37, 1), (80, 2), (119, 3)])
def test_a_near_target_is_reached_smoothly_with_the_feet_where_they_were(name, frame, seed):
    goals, joint = Goals.free(WALK.frames), JOINT[name]
    offset = np.random.default_rng(seed).uniform(-0.03, 0.03, 3) + np.array([0, -0.04 if name == "pelvis" else 0.04, 0])
    goals.positions[frame, joint] = PLACES[frame, joint] + offset
    met = reaching.reached(WALK, goals, 8, 0.3)
    assert quat.length(met.joint_positions()[frame, joint] - goals.positions[frame, joint]) < 0.005
    assert np.abs(met.joint_positions() - PLACES)[:, FOOT_JOINTS].max() < 0.003
    assert sharpest_change(met) < 0.03


def test_a_rotation_is_met():
    goals, wrist = Goals.free(WALK.frames), JOINT["left_wrist"]
    goals.rotations[50, wrist] = quat.multiply(quat.about(quat.Z, 0.7), WALK.world_pose()[0][50, wrist])
    met = reaching.reached(WALK, goals, 8, 0.3).world_pose()[0][50, wrist]
    assert abs(quat.dot(met, goals.rotations[50, wrist])) > 0.9999


@given(st.floats(-2, 2), st.floats(-3, 3))
def test_the_course_bends_to_a_waypoint_and_starts_where_it_did(x, heading):
    goals = Goals.free(WALK.frames)
    goals.positions[90, 0, ::2], goals.headings[90] = (x, 3), heading
    met = reaching.with_course_corrected(WALK, goals, 1)
    assert np.allclose(met.root_position[[0, 90], ::2], [WALK.root_position[0, ::2], (x, 3)], atol=1e-3)
    assert np.cos(headings(met)[90] - heading) > 0.998


def test_kept_joints_take_their_poses_exactly_and_ease_in():
    goals, arm, wave = Goals.free(WALK.frames), PARTS["right_arm"], built.wave("right")
    goals.poses[50:70, arm] = wave.local_rotations[30:50, arm]
    met = reaching.with_kept(WALK, goals)
    assert (met.local_rotations[50:70, arm] == wave.local_rotations[30:50, arm]).all()
    assert np.allclose(met.local_rotations[:, PARTS["legs"]], WALK.local_rotations[:, PARTS["legs"]], atol=1e-6)
    assert sharpest_change(met) < 0.05
