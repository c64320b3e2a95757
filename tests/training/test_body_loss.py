import built
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from omnimotion_motion import features
from omnimotion_motion import quaternions as quat
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_training import body_loss
from omnimotion_training.data import game_goals

WALK = features.encode(built.walk(frames=60))[:, :300]
ANCHORING = torch.from_numpy(features.anchoring_filter(len(WALK)))


def scored(predicted, pelvis_goal_at=None):
    joints = torch.zeros(1, len(WALK), BODY_JOINT_COUNT, 2, dtype=torch.bool)
    if pelvis_goal_at:
        joints[0, pelvis_goal_at, 0, 0] = True
    clips = (torch.from_numpy(values[None]) for values in (predicted, WALK))
    errors = body_loss.errors(
        *clips, joints, torch.zeros(1, len(WALK), dtype=torch.bool), ANCHORING, torch.tensor([False])
    )
    return {name: float(value) for name, value in errors._asdict().items()}


@given(st.integers(0, 10**6), st.booleans())
def test_the_loss_sees_the_joints_that_ship(seed, tracked):
    rough = WALK + np.random.default_rng(seed).normal(0, 0.1, WALK.shape).astype(np.float32)
    body = body_loss.body_of(torch.tensor(rough[None]), ANCHORING, torch.tensor([tracked]))
    features.anchor_heading(rough)
    if tracked:
        features.anchor_track(rough)
    shipped = features.decode(rough).world_pose(BODY_JOINT_COUNT)[1]
    assert body.over_floor(slice(None))[:, :, 0].permute(2, 0, 1).numpy() == pytest.approx(shipped[..., ::2], abs=2e-3)
    assert body.joints[:, 1, 0].T.numpy() == pytest.approx(shipped[..., 1], abs=2e-3)


def test_a_bias_in_the_turn_rate_does_not_add_up():
    biased = features.encode(built.walk(frames=150))
    biased[:, COLUMNS["turn_rate"]] += 0.05
    assert features.decode(biased).root_position[-1, 0] > 0.5
    features.anchor_heading(biased)
    assert features.decode(biased).root_position[-1, 0] == pytest.approx(0, abs=0.08)


def test_a_bias_in_the_velocity_does_not_add_up():
    biased = features.encode(built.walk(frames=150))
    end = features.decode(biased).root_position[-1]
    biased[:, COLUMNS["velocity"]] += 0.1
    assert quat.length(features.decode(biased).root_position[-1] - end) > 0.6
    features.anchor_track(biased)
    assert quat.length(features.decode(biased).root_position[-1] - end) < 0.07


def test_sliding_sinking_and_missing_each_cost_and_standing_still_is_no_way_out():
    assert scored(WALK, 59) == pytest.approx(dict.fromkeys(body_loss.BodyErrors._fields, 0), abs=1e-6)
    hurried, sunk, frozen = WALK.copy(), WALK.copy(), np.tile(WALK[:1], (len(WALK), 1))
    hurried[:, COLUMNS["velocity"]] *= 1.3
    sunk[:, COLUMNS["height"]] -= 0.05
    frozen[:, COLUMNS["velocity"]] = 0
    assert scored(hurried)["feet"] > 0.05
    assert scored(hurried, 59)["goals"] == pytest.approx(0.56, abs=0.05)
    assert scored(sunk)["floor"] > 4 * 0.04**2 / 2
    assert scored(frozen)["feet"] > 0.03


@given(st.integers(0, 10**6), st.booleans())
def test_a_clip_meets_the_goals_that_are_drawn_from_it(seed, seated):
    clip = WALK.copy()
    goals = game_goals.draw(clip, 10, np.random.default_rng(seed), seated)
    rotations, positions = features.decode(clip).world_pose()
    assert goals
    assert not goals[:10]
    assert np.nan_to_num(np.abs(goals.positions - positions)).max() < 0.06
    assert np.nan_to_num(1 - np.abs(quat.dot(goals.rotations, rotations))).max() < 1e-4
    assert np.nan_to_num(np.abs(goals.features[:, :300] - clip)).max() < 1e-4
