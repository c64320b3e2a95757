import json

import built
import foreign
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion import OmniMotionError, load
from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.animation import Animation, Poses, Skeleton
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.retarget import retarget
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, NAMES, PARENTS, REST, both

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


@pytest.mark.parametrize("loose", [("ankle",), ("hip", "collar", "shoulder")])
def test_limbs_that_hang_from_the_rigs_root_are_joined_up(loose):
    parents = [0 if joint == 0 or NAMES[joint].endswith(loose) else PARENTS[joint] + 1 for joint in range(22)]

    def rooted(rotations, positions):
        return Poses(np.insert(rotations, 0, quat.IDENTITY, 1), np.insert(positions, 0, 0, 1))

    skeleton = Skeleton(
        ("Armature", *foreign.rig(MOTION).names), (-1, *parents), rooted(quat.identity(1, 22), REST[None, :22])
    )
    assert_same(retarget(Animation(skeleton, rooted(*MOTION.world_pose(22)), 30), Hints()).motion)


def test_twists_that_the_joints_positions_belie_are_not_believed():
    rotations, positions = MOTION.world_pose(22)
    rotations[:, :10] = quat.multiply(rotations[:, :10], quat.about(quat.Y, 1.5))
    skeleton = Skeleton(tuple(foreign.rig(MOTION).names), PARENTS[:22], Poses(quat.identity(1, 22), REST[None, :22]))
    motion = retarget(Animation(skeleton, Poses(rotations, positions), 30), Hints()).motion
    assert np.abs(motion.joint_positions() - MOTION.joint_positions())[:, :22].max() < 0.09


def test_a_short_legged_cartoon_that_sits_is_no_animal():
    rotations = built.stand().local_rotations
    rotations[:, both("hip")] = quat.about(quat.X, -1.5)
    rotations[:, both("shoulder")] = quat.about(quat.Y, np.array([-1.4, 1.4]))
    rig = foreign.rig(built.stand().posed(rotations, np.tile([0, 0.1, 0], (90, 1))))
    rig.offsets[both("knee") + both("ankle")] *= 0.4
    assert read(rig).motion.joint_positions()[0, JOINT["head"], 1] > 0.6


def test_a_rest_pose_with_its_palms_forward_does_not_twist_the_arms():
    rest = quat.identity(22)
    rest[both("shoulder") + both("elbow") + both("wrist")] = quat.about(quat.X, -np.pi / 2)
    assert_same(read(foreign.rig(MOTION).rested(rest)).motion)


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
