import json

import built
import foreign
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion import OmniMotionError, load
from omnimotion_core import formats
from omnimotion_core.formats.inputs import Input
from omnimotion_core.motion import quaternions as quat
from omnimotion_core.motion.skeleton import JOINT

MOTION = built.lively()


def read(rig):
    return formats.parse(Input("take.bvh", rig.bvh().encode()))[0]


def assert_same(motion, expected=MOTION):
    assert motion.frames == expected.frames
    assert foreign.limb_error(motion, expected.joint_positions()) < 3
    assert foreign.turn_error(motion, expected) < 22
    assert np.abs(motion.root_position - expected.root_position).max() < 0.04


@pytest.mark.parametrize("twist_bones", [False, True])
@pytest.mark.parametrize("rest", ["t", "a", "down", "collapsed"])
@pytest.mark.parametrize("naming", list(foreign.NAMINGS))
def test_any_names_and_rest_pose_give_the_same_motion(naming, rest, twist_bones):
    rig = foreign.rig(MOTION, naming, rest)
    assert_same(read(rig.with_twist_bones() if twist_bones else rig).motion)


@given(
    st.sampled_from(["t", "a", "collapsed"]),
    st.sampled_from([quat.Y, quat.Z, -quat.Z]),
    st.floats(0.01, 1e4),
    st.booleans(),
)
def test_units_and_up_axis_are_worked_out(rest, up, scale, rest_turns_too):
    turn = quat.between(quat.Y, up)
    rig = foreign.rig(MOTION, rest=rest).turned(turn, scale)
    rig = rig.rested(np.tile(turn, (22, 1))) if rest_turns_too else rig
    recording = read(rig)
    assert_same(recording.motion)
    placed = rig.root @ recording.from_file[:3, :3].T + recording.from_file[:3, 3]
    assert np.abs(placed - recording.motion.root_position).max() < 0.03


def test_a_left_handed_file_keeps_its_left_arm():
    assert_same(read(foreign.rig(MOTION).mirrored()).motion)


def test_someone_who_lies_throughout_is_not_stood_up():
    standing = built.stand()
    rotations = standing.local_rotations.copy()
    rotations[:, 0] = quat.about(quat.X, -np.pi / 2)
    lying = standing.posed(rotations, np.tile([0.3, 0.11, 0.2], (90, 1)))
    assert read(foreign.rig(lying)).motion.joint_positions()[:, JOINT["head"], 1].max() < 0.4


def test_an_added_t_pose_is_dropped():
    rig = foreign.rig(MOTION[np.r_[0, :60]])
    rig.world[0] = quat.IDENTITY
    rig.root = rig.root + np.eye(61)[:, :1] * [1, 0, 0]
    assert_same(read(rig).motion)


def test_a_mapping_file_overrules_misleading_names(folder):
    rig = foreign.rig(MOTION)
    rig.names[JOINT["left_collar"]], rig.names[JOINT["left_wrist"]] = "LeftHandle", "Paw"
    (folder / "take.bvh").write_text(rig.turned(quat.between(quat.Y, quat.X)).bvh())
    with pytest.raises(OmniMotionError, match='found no elbow above "LeftHandle"'):
        load("take.bvh")
    (folder / "map.json").write_text(json.dumps({"joints": {"left_wrist": "Paw"}, "up": "+X"}))
    assert_same(load("take.bvh", mapping="map.json"))


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"joints": {"left_wirst": "a"}}, 'no joint "left_wirst"; did you mean "left_wrist"'),
        ({"joints": {"left_wrist": "LeftHand"}}, 'no such joint; did you mean "mixamorig:LeftHand"'),
        ({"joints": {"head": None}}, "leaves out head"),
        ({"up": "sky"}, "up: must be an axis"),
    ],
)
def test_a_wrong_mapping_is_refused(folder, mapping, message):
    (folder / "take.bvh").write_text(foreign.rig(MOTION).bvh())
    (folder / "map.json").write_text(json.dumps(mapping))
    with pytest.raises(OmniMotionError, match=message):
        load("take.bvh", mapping="map.json")


def test_a_chain_of_bones_is_no_humanoid():
    chain = foreign.Rig(
        list("abcdef"), list(range(-1, 5)), np.tile(quat.Y, (6, 1)), quat.identity(3, 6), np.zeros((3, 3))
    )
    with pytest.raises(OmniMotionError, match="not a humanoid skeleton"):
        read(chain)
