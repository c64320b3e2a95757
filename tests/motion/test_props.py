from dataclasses import replace

import built
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from omnimotion_motion import grips, props, transforms
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.props import Spot
from omnimotion_motion.skeleton import JOINT, PARTS
from omnimotion_motion.things import Scene, Thing
from omnimotion_motion.transforms import Placement

MUG = np.array([0.08, 0.1, 0.08])
BOX = np.array([0.3, 0.2, 0.25])
HERE = Spot(np.array([-0.05, 1.05, 0.36]), 0.0)
THERE = Spot(np.array([0.0, 1.15, 0.34]), 0.2)


def holding(motion, *holds):
    return Overlay(holds=holds).laid_on(motion, 0, lambda joints: np.ones(motion.frames))


def gaps(track, points):
    """How far (frames, points, 3) are outside the prop's box, or less than 0."""
    turns = Rotation.from_quat(track.rotations).as_matrix()
    beyond = np.abs((points - track.centres[:, None]) @ turns) - track.size / 2
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)


@pytest.mark.parametrize(("size", "sides"), [(MUG, ("right",)), (MUG, ("left",)), (BOX, ("left", "right"))])
def test_a_prop_goes_from_spot_to_spot_in_closed_fingers(size, sides):
    motion = holding(built.stand(150), grips.hold("it", size, sides, 1, 4, facing=0, taken=HERE, left=THERE))
    track = motion.props["it"]
    assert np.allclose(track.positions[:31], HERE.position, atol=1e-4)
    assert np.allclose(track.positions[120:], THERE.position, atol=1e-4)
    assert np.flatnonzero(track.held).tolist() == list(range(30, 120))
    for side in sides:
        finger_gaps = gaps(track, motion.joint_positions()[:, PARTS[f"{side}_hand"]])[track.held]
        assert 0 < finger_gaps.min() < 0.015
        assert np.ptp(finger_gaps, axis=0).max() < 0.002


def test_a_hanging_hand_carries_a_prop_upright_and_a_raised_one_takes_it_along():
    hold = grips.hold("mug", MUG, ("right",), -np.inf, np.inf, facing=0, taken=None, left=None)
    carried = holding(built.walk(), hold).props["mug"]
    assert Rotation.from_quat(carried.rotations).apply([0, 1, 0])[:, 1].min() > 0.99
    wave = built.wave("right")
    wrists = [motion.joint_positions()[:, JOINT["right_wrist"]] for motion in (wave, holding(wave, hold))]
    highest = wrists[0][:, 1].argmax()
    assert np.allclose(wrists[0][highest], wrists[1][highest], atol=1e-4)


def test_a_track_survives_a_cut_and_another_frame_rate():
    motion = holding(built.stand(150), grips.hold("mug", MUG, ("right",), 1, 4, facing=0, taken=HERE, left=THERE))
    whole = motion.props["mug"].positions
    assert np.allclose(motion[45:].props["mug"].positions, whole[45:], atol=1e-4)
    assert np.allclose(transforms.resample(motion, 60).props["mug"].positions[::2], whole, atol=1e-4)


def test_a_prop_passes_from_one_character_to_another_without_a_jump():
    between = Spot(np.array([0, 1.1, 0.38]), 0.0)
    gives = grips.hold("mug", MUG, ("right",), -np.inf, 2, facing=0, taken=None, left=between)
    takes = grips.hold("mug", MUG, ("right",), 2, np.inf, facing=np.pi, taken=between, left=None)
    opposite = Placement(np.pi, np.array([0, 0, 0.76])).apply(built.stand(120))
    giver, taker = holding(built.stand(120), gives), holding(opposite, takes)
    track = props.shared([taker.props, giver.props])["mug"]
    assert track.held.all()
    assert np.allclose(track.positions[:60], giver.props["mug"].positions[:60])
    assert np.allclose(track.positions[60:], taker.props["mug"].positions[60:])
    assert np.abs(np.diff(track.positions[57:63], axis=0)).max() < 1e-4


def test_a_hand_that_falls_short_does_not_make_the_prop_jump():
    far = replace(HERE, position=np.array([0, 1.0, 0.8]))
    track = holding(
        built.stand(90), grips.hold("mug", MUG, ("right",), 1, np.inf, facing=0, taken=far, left=None)
    ).props
    assert np.abs(np.diff(track["mug"].positions[27:34], axis=0)).max() < 1e-4


def test_a_prop_is_carried_over_a_counter_and_not_through_it():
    counter = Thing("counter", "obstacle", [0, 0, 0.6], [2, 1.15, 0.7])
    hold = grips.hold("mug", MUG, ("right",), -np.inf, np.inf, facing=0, taken=None, left=None)
    assert holding(built.stand(), hold).props["mug"].positions[:, 1].max() < 1.15
    assert holding(replace(built.stand(), scene=Scene((counter,))), hold).props["mug"].positions[:, 1].min() > 1.15
