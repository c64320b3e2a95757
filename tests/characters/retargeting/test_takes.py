"""Takes whose files mislead: by their zero poses, their joints' names, their height, or the number of their people."""

from dataclasses import replace

import built
import foreign
import numpy as np
import pytest

from omnimotion import load
from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.support import travelling
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, both

MOTION = built.lively()


def read(text):
    return formats.parse(Input("take.bvh", text.encode()))


def degrees_apart(first, second, joints):
    cosines = np.abs(quat.dot(first.world_pose(22)[0], second.world_pose(22)[0]))[:, joints]
    return np.degrees(2 * np.arccos(cosines.clip(0, 1))).mean(0).max()


@pytest.mark.parametrize("seed", range(4))
def test_a_zero_pose_that_is_a_tangle_does_not_bow_a_neck_that_leans(seed):
    rig = foreign.rig(MOTION)
    rig.offsets = rig.offsets.copy()
    rig.offsets[JOINT["head"]] = quat.rotate(quat.about(quat.X, np.radians(25)), 0.1 * quat.Y)
    tangle = quat.unit(np.random.default_rng(seed).normal(size=(22, 4)))
    (recording,) = read(rig.rested(tangle).bvh())
    assert degrees_apart(recording.motion, MOTION, [0, 3, 6, 9, 12, 15]) < 8


def test_a_wrist_that_never_turns_gives_way_to_the_hand_below_it():
    rotations = MOTION.local_rotations.copy()
    rotations[:, both("wrist")] = quat.about(quat.Z, np.linspace(0.5, 1.2, 60))[:, None]
    motion = MOTION.posed(rotations, MOTION.root_position)
    rig = foreign.rig(motion, "xsens")
    rig = replace(
        rig,
        names=[*rig.names, "LeftHand", "RightHand"],
        parents=[*rig.parents, *both("wrist")],
        offsets=np.concatenate([rig.offsets, 0.2 * rig.offsets[both("wrist")]]),
        world=rig.world[:, [*range(20), *both("elbow"), *both("wrist")]],
    )
    assert degrees_apart(read(rig.bvh())[0].motion, motion, both("wrist")) < 10


@pytest.mark.parametrize(("speed", "direction"), [(0.4, quat.Z), (1.3, quat.Z), (-0.8, quat.Z), (0.3, quat.X)])
@pytest.mark.parametrize("frames", [31, 150])
def test_a_gait_in_place_travels_at_the_speed_of_its_feet(speed, direction, frames):
    walk = built.walk(speed, frames, direction)
    in_place = replace(walk, root_position=walk.root_position * quat.Y)
    way = walk.root_position[-1] - walk.root_position[0]
    assert quat.length(travelling(in_place).root_position[-1] - in_place.root_position[0] - way) < 0.05 * quat.length(
        way
    )


@pytest.mark.parametrize(("speed", "travels"), [(0.3, False), (1.2, True)])
def test_a_wandering_shuffle_is_a_dance_and_a_wandering_walk_is_on_a_treadmill(speed, travels):
    walk = built.walk(speed, 300)
    wandering = 0.16 * np.sin(np.linspace(0, 2 * np.pi, 300))[:, None] * quat.X
    motion = replace(walk, root_position=(walk.root_position * quat.Y + wandering).astype(np.float32))
    assert (travelling(motion).root_position[-1, 2] > 1) == travels


@pytest.mark.parametrize("motion", [built.walk(), built.walk(speed=0), built.kick(), built.jump(), built.wave()])
def test_what_travels_or_stays_by_its_own_feet_is_left_alone(motion):
    assert travelling(motion) is motion


@pytest.mark.parametrize("ending", ["bvh", "glb"])
def test_our_own_skeleton_is_grounded_if_it_floats_throughout(folder, ending):
    replace(MOTION, root_position=MOTION.root_position + 0.4 * quat.Y).save(f"take.{ending}")
    assert built.apart(load(f"take.{ending}"), MOTION) < 0.01
    leap = built.jump(height=0.6)[41:52]
    leap.save(f"leap.{ending}")
    assert built.apart(load(f"leap.{ending}"), leap) < 1e-3


def test_a_skeleton_whose_root_never_leaves_the_origin_keeps_its_feet_down():
    squat = built.stand(60, lift=-0.4 * np.sin(np.linspace(0, np.pi, 60)) ** 2)
    (recording,) = read(replace(foreign.rig(squat), root=np.zeros((60, 3))).bvh())
    assert built.apart(recording.motion, squat) < 0.04


def test_feet_under_controls_are_joined_to_shins_that_stretch(shared):
    motion = load(shared.parent / "failing" / "ik_feet.glb")
    strides = motion.joint_positions()[:, both("ankle"), 2]
    assert (motion.frames, np.ptp(motion.root_position[:, 2]) < 0.1) == (30, True)
    assert np.ptp(strides, axis=0).min() > 0.3
    # In the file, the lower foot goes from 4 to 24 cm up.
    assert np.ptp(motion.joint_positions()[:, both("ankle"), 1].min(1)) == pytest.approx(0.2, abs=0.02)
    assert np.corrcoef(strides.T)[0, 1] < -0.8


def together(first, second):
    """One BVH file with both rigs."""
    (top, rows), (other_top, other_rows) = (rig.bvh().split("MOTION\n") for rig in (first, second))
    lines, other_lines = rows.splitlines(), other_rows.splitlines()
    frames = [f"{one} {other}" for one, other in zip(lines[2:], other_lines[2:], strict=True)]
    return top + other_top.removeprefix("HIERARCHY\n") + "\n".join(["MOTION", *lines[:2], *frames])


def test_every_person_of_a_file_is_listed_but_a_copy_of_one_is_not():
    wave = built.wave()[:60]
    wave = replace(wave, root_position=wave.root_position + 2 * quat.X)
    first, second = read(together(foreign.rig(wave), foreign.rig(MOTION)))
    assert (first.name, second.name) == ("person1", "person2")
    assert np.abs(first.motion.root_position - wave.root_position).max() < 0.03
    assert built.apart(second.motion, MOTION) < 0.05
    assert len(read(together(foreign.rig(MOTION), foreign.rig(MOTION)))) == 1


def test_the_second_of_two_actors_is_the_walker(shared, command):
    path = shared.parent / "failing" / "two_actors.glb"
    assert "scene/Armature, scene/B_Armature" in command("convert", path, "-o", "out.npz")
    for take in (2, "b_armature"):
        assert np.ptp(load(path, take=take).root_position[:, 2]) > 1.5
