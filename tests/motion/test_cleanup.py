import built
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_motion.cleanup import plant_feet
from omnimotion_training.evaluation import physics


def shifted(motion, shift):
    return motion.posed(motion.local_rotations, motion.root_position + shift)


@given(st.floats(-0.2, 0.2), st.floats(-0.04, 0.03))
def test_a_sliding_sunk_or_floating_walk_is_planted(slide, height):
    walk = built.walk()
    planted = plant_feet(shifted(walk, np.arange(120)[:, None] / 30 * [slide, 0, slide] + [0, height, 0]))
    assert len(physics.slides(planted)) > 100
    assert physics.slides(planted).mean() < 0.005
    assert physics.penetration(planted) < 0.005
    assert planted.root_position[-1, 2] == pytest.approx(walk.root_position[-1, 2], rel=0.05)


def test_a_clean_walk_is_left_almost_alone():
    assert built.apart(plant_feet(built.walk()), built.walk()) < 0.03


def test_a_jump_still_leaves_the_ground():
    assert plant_feet(built.jump(0.3)).root_position[:, 1].max() > built.stand().root_position[0, 1] + 0.27


@given(st.integers(0, 10**6))
def test_nothing_is_left_under_the_floor_whatever_the_pose(seed):
    motion = built.tumbling(seed)
    low = motion.posed(motion.local_rotations, motion.root_position * [1, 0, 1] + [0, 0.3, 0])
    assert physics.penetration(plant_feet(low)) < 0.01


@pytest.mark.parametrize("frames", [1, 2, 3, 4])
def test_the_shortest_motions_survive(frames):
    assert np.isfinite(plant_feet(built.walk()[:frames]).joint_positions()).all()
