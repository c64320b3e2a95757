import numpy as np
import pytest

from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT
from omnimotion_training.actions import catalogue
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.performer import Performer
from omnimotion_training.evaluation import physics


def performed(actions, name, seed=0):
    return Performer(actions, Library(), np.random.default_rng(seed)).perform(name, 150)


def gap(joints, first, second):
    return quat.length(joints[..., JOINT[first], :] - joints[..., JOINT[second], :])


def test_a_keyed_hand_gets_to_its_place_in_its_shape_and_comes_back(toy_catalogue):
    lengths = set()
    for seed in range(4):
        made = performed(toy_catalogue, "point", seed)
        joints = made.motion.joint_positions()
        held = joints[(made.start + made.end) // 2]
        palm = (held[JOINT["right_wrist"]] + 2 * held[JOINT["right_middle1"]]) / 3
        assert palm == pytest.approx([-0.2, 1.2, 0.45], abs=0.05)
        assert gap(held, "right_index3", "right_wrist") > 0.14 > 0.11 > gap(held, "right_middle3", "right_wrist")
        assert joints[made.end + 8] == pytest.approx(joints[0], abs=0.02)
        lengths.add(made.end - made.start)
    assert len(lengths) > 2


def test_a_keyed_foot_steps_and_the_other_stays(toy_catalogue):
    joints = performed(toy_catalogue, "lunge").motion.joint_positions()
    stepping, standing = joints[:, JOINT["left_ankle"]], joints[:, JOINT["right_ankle"]]
    assert stepping[:, 2].max() == pytest.approx(0.55, abs=0.02)
    assert np.ptp(stepping[:, 1]) > 0.04
    assert np.ptp(standing, axis=0).max() < 0.01


def test_a_short_walk_goes_on_and_can_travel_aslant_without_sliding(toy_catalogue):
    made = performed(toy_catalogue, "drift")
    left, _, forward = made.motion.root_position[made.start + 149]
    assert np.hypot(left, forward) == pytest.approx(5, rel=0.25)
    assert 28 < np.degrees(np.arctan2(left, forward)) < 47
    assert physics.slides(made.motion).mean() < 0.05


def test_a_held_out_take_is_no_example(toy_catalogue, command, folder):
    (folder / "takes/split.json").write_text('{"test": ["jump.npz"]}')
    command("dataset", "add", "mine", "takes")
    with pytest.raises(OmniMotionError, match="jump, example 1: mine/jump is in the test split"):
        performed(toy_catalogue, "jump")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('on = "walk"', 'on = "wlak"', "drift is laid on wlak, which is no action"),
        ('take = "mine/walk"', 'on = "drift"', "in a circle"),
        ('palm = "down"', 'palm = "left"', "'left' is none of out, in"),
        ("t = 1.5", "t = 0.5", "keys must be in order of time"),
    ],
)
def test_a_mistake_in_a_table_is_named(toy_catalogue, folder, old, new, cause):
    table = folder / "tables/toys.toml"
    table.write_text(table.read_text().replace(old, new))
    with pytest.raises(OmniMotionError, match=cause):
        catalogue.load()
