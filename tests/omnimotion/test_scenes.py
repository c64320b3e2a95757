"""Walking, sitting and climbing with the starter, measured on the joints and on the written skin."""

import built
import furnished
import glb_player
import numpy as np
import pytest
import rigged

import omnimotion
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import JOINT


@pytest.fixture(scope="module")
def child(tmp_path_factory):
    character = rigged.tubes()
    rigged.scale(character, 0.8, 1)
    return omnimotion.load_rig(character.save(tmp_path_factory.mktemp("rig") / "child.glb"))


def played(generator, folder, things, timeline, rig):
    request = {"seed": 1, "scene": {"things": things}, "timeline": timeline, "output": {"rig": rig}}
    motion = generator.generate(request=request)
    assert not motion.misses
    motion.save(folder / "made.glb", rig=rig)
    return glb_player.Played(folder / "made.glb", slice(None, None, 5))


@pytest.mark.parametrize("seed", range(3))
def test_a_walk_crosses_a_room_and_arrives_facing_right(generator, seed):
    request = furnished.room(seed)
    measures = furnished.walk(request, generator.generate(request=request).joint_positions())
    assert furnished.is_good(measures), measures


@pytest.mark.parametrize(("height", "on_a_rig"), [(0.3, False), (0.58, False), (0.8, False), (0.45, True)])
def test_a_body_rests_on_its_seat_keeps_still_and_stands_up(generator, folder, child, height, on_a_rig):
    chair = furnished.seat(height)
    timeline = [
        {"text": "sits down", "on": "chair", "seconds": 2},
        {"text": "talks", "on": "chair", "seconds": 6},
        {"text": "stands up", "seconds": 2},
    ]
    skin = played(generator, folder, [chair], timeline, child if on_a_rig else None).skin()
    seated = skin[12:48]
    assert np.abs(furnished.rest_gaps(chair, seated)).max() < 0.01
    assert furnished.depths(chair, skin).max() < 0.02
    touching = furnished.depths(chair, seated[0]) > -0.01
    assert np.linalg.norm(seated[:, touching] - seated[0, touching], axis=-1).mean(1).max() < 0.01
    assert abs(skin[-1, :, 1].min()) < 0.02
    assert skin[-1, :, 1].max() > 1.2


def test_a_sitter_leans_over_her_feet_before_she_leaves_the_seat(generator):
    timeline = [{"text": "waits", "on": "chair", "seconds": 1}, {"text": "stands up", "seconds": 2}]
    request = {"seed": 1, "scene": {"things": [furnished.seat(0.45, 0)]}, "timeline": timeline}
    joints = generator.generate(request=request).joint_positions()
    trunk = joints[:, JOINT["neck"]] - joints[:, 0]
    degrees = np.degrees(np.arctan2(trunk[:, 2], trunk[:, 1]))
    leaves = np.argmax(joints[:, 0, 1] > joints[30, 0, 1] + 0.03)
    assert degrees[leaves] > 25
    assert degrees[-1] < 15
    assert np.abs(np.diff(degrees, 2)).max() < 2


@pytest.mark.parametrize("on_a_rig", [False, True])
def test_a_sitter_keeps_out_of_the_back_of_her_chair(generator, folder, child, on_a_rig):
    size = 0.8 if on_a_rig else 1
    chair = furnished.thing("chair", [0, 0, 0], size * np.array([0.45, 0.36, 0.36]), "seat")
    back = furnished.thing("back", [0, 0, -0.68 * size], size * np.array([0.45, 1, 1]))
    timeline = [{"text": text, "on": "chair", "seconds": 3} for text in ("leans back", "lies back")]
    depths = furnished.depths(
        back, played(generator, folder, [chair, back], timeline, child if on_a_rig else None).skin()
    )
    assert -0.05 < depths.max() < 0.03


@pytest.mark.parametrize("on_a_rig", [False, True])
def test_each_foot_comes_down_on_a_tread_going_up_and_down(generator, folder, child, on_a_rig):
    stairs = furnished.stairs(7, heading=30)
    timeline = [{"text": text, "on": "stairs"} for text in ("climbs", "descends")]
    skin = played(generator, folder, [stairs], timeline, child if on_a_rig else None).skin()
    heights = set()
    for foot in furnished.feet_of(skin):
        gaps, depths = furnished.sole_gaps(stairs, foot)
        is_planted = furnished.is_planted(foot, 0.003)
        assert np.abs(gaps[is_planted]).max() < 0.02
        assert depths.max() < 0.02
        heights |= set(np.rint(foot[is_planted][..., 1].min(1) / 0.17).astype(int).tolist())
    assert heights == set(range(8))


def test_on_a_landing_the_feet_are_planted_as_on_the_floor(generator):
    scene = {"things": [furnished.thing("stage", [0, 0, 0], [20, 3, 20])]}
    request = {"scene": scene, "start": {"position": [0, 3, 0]}}
    joints = generator.generate("walks", seed=1, seconds=7, request=request).joint_positions()
    assert np.abs(joints[..., 1].min(1) - 3.02).max() < 0.03
    assert furnished.sliding(joints) < 1


def test_a_stream_is_the_same_motion(generator):
    request = {"seed": 1, "scene": {"things": [furnished.seat(0.45)]}, "timeline": [{"text": "walks", "on": "chair"}]}
    assert built.apart(joined(list(generator.stream(request=request))), generator.generate(request=request)) < 1e-6


@pytest.mark.parametrize("text", ["climbs a ladder", "walks up the stairs", "walks down the stairs"])
def test_with_no_scene_a_motion_starts_on_the_floor(generator, text):
    for seed in range(3):
        lowest = generator.generate(text, seed=seed, seconds=3).joint_positions()[..., 1].min(1)
        assert lowest[:10].min() < 0.08
        assert lowest.min() > -0.01
