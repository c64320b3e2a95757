import built
import numpy as np
import pytest
import rigged
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion import OmniMotionError
from omnimotion.asking import make_request
from omnimotion_engine import planning
from omnimotion_engine.assets import Assets
from omnimotion_engine.checkpoints import Checkpoint
from omnimotion_motion import hands
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.gazes import Gaze
from omnimotion_motion.motion import joined
from omnimotion_motion.overlays import Overlay
from omnimotion_motion.skeleton import JOINT, PARTS

HEAD = JOINT["head"]
EYES = [JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]
POINT = [1.5, 1.2, 1.5]
LOOK = {"time": 1, "until": 5.5, "position": POINT}
FIST = {"time": 1, "until": 2, "side": "left", "shape": "fist"}


def plan(**fields):
    return planning.plan(make_request(assets := Assets(), None, {"text": "waits"} | fields), assets)


def degrees_off(rotations, places, point):
    ways = point - places
    cosines = (Rotation.from_quat(rotations).apply([0, 0, 1]) * ways).sum(1) / np.linalg.norm(ways, axis=1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


@pytest.fixture(scope="module")
def watching(generator):
    return generator.generate("a person stands", seconds=7, seed=0, request={"look": [LOOK]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"look": [{"time": 1}]}, r"look\[0\]: give either at"),
        ({"look": [{"at": "mug"}]}, r"look\[0\].at: there is no thing 'mug'"),
        ({"look": [LOOK | {"until": 0.5}]}, r"look\[0\].until: must not be before its time"),
        ({"look": [LOOK], "seconds": 3}, r"look\[0\].until: 5.5 s is past the end"),
        ({"look": [LOOK], "loop": True}, "add output.in_place"),
        ({"hands": [FIST | {"shape": "fsit"}]}, 'no shape .fsit.; did you mean "fist"'),
        ({"hands": [FIST | {"side": "middle"}]}, r"hands\[0\].side: there is no side"),
        ({"targets": [{"time": 2, "until": 1, "joint": "head", "position": POINT}]}, r"targets\[0\].until: must not"),
        (
            {
                "targets": [
                    {"time": 1, "until": 3, "joint": "head", "position": POINT},
                    {"time": 2.01, "joint": "head", "position": [0, 1, 0]},
                ]
            },
            r"targets\[0\] and targets\[1\] contradict",
        ),
        ({"targets": [{"time": 0, "until": 3600, "joint": "head", "position": POINT}] * 10}, "over the limit"),
    ],
)
def test_bad_spans_are_refused_by_field(fields, message):
    with pytest.raises(OmniMotionError, match=message):
        plan(**fields)


def test_a_motion_lasts_until_its_last_span_ends():
    assert plan(hands=[FIST | {"until": 8}]).frames == 240


def test_the_head_and_the_eyes_hold_a_gaze_and_come_to_it_smoothly(watching):
    rotations, positions = watching.world_pose()
    held = slice(30, 166)
    assert degrees_off(rotations[held, HEAD], positions[held][:, EYES].mean(1), POINT).max() < 1
    assert degrees_off(rotations[held, EYES[0]], positions[held, EYES[0]], POINT).max() < 5
    assert np.abs(np.diff(positions[:, EYES[0]], 2, axis=0)).max() < 0.015
    assert not watching.misses


def test_a_short_character_looks_from_its_own_eyes(watching, folder):
    character = rigged.tubes()
    character.move_branch("spine1", 0.6 * np.eye(3))
    rig = omnimotion.load_rig(character.save(folder / "short.glb"))
    head = rig.humanoid.found[HEAD]
    moves = rig.moves(rig.clip(watching, ""), slice(30, 166))[:, head]
    eyes = moves @ [*(character.places["head"] + [0, 0.04, 0.07]), 1]
    turns = Rotation.from_matrix(moves[:, :3, :3]).as_quat()
    assert degrees_off(turns, eyes[:, :3], np.array(POINT) * rig.size).max() < 2


def test_a_rig_with_no_eyes_misses_what_only_the_eyes_can_see(folder):
    overhead = Gaze(0.5, 1.5, np.array([0, 4, 0.8]), goal="look[0]")
    motion = Overlay((overhead,)).laid_on(built.stand(60), 0, lambda joints: np.full(60, float(HEAD in joints)))
    assert not motion.misses
    built.stand().save(folder / "eyes.glb")
    assert not omnimotion.load_rig(folder / "eyes.glb").misses(motion)
    [miss] = omnimotion.load_rig(rigged.tubes().save(folder / "blind.glb")).misses(motion)
    assert (miss.goal, miss.degrees) == ("look[0]", pytest.approx(26, abs=6))


def test_a_point_that_cannot_be_seen_is_reported(generator):
    request = {"look": [{"time": 1, "position": [0, 1.6, -3]}], "path": [{"time": 2, "x": 0, "z": 0, "heading": 0}]}
    assert "look[0]" in [miss.goal for miss in generator.generate("stands", seconds=2, seed=0, request=request).misses]


def test_a_gaze_leaves_a_held_hand_where_it_is_and_streams_the_same(generator):
    place = [0.25, 1.1, 0.35]
    request = {"look": [LOOK], "targets": [{"time": 2, "until": 6, "joint": "left_wrist", "position": place}]}
    motion = generator.generate("a person stands", seconds=7, seed=0, request=request)
    assert np.abs(motion.joint_positions()[60:181, JOINT["left_wrist"]] - place).max() < 0.005
    streamed = joined(list(generator.stream("a person stands", seconds=7, seed=0, request=request)))
    assert np.allclose(streamed.local_rotations, motion.local_rotations, atol=1e-5)


def test_a_held_target_that_is_missed_is_reported_once(generator):
    request = {"targets": [{"time": 1, "until": 2, "joint": "head", "position": [0, 5, 0]}]}
    assert [miss.goal for miss in generator.generate("stands", seconds=2, seed=0, request=request).misses] == [
        "targets[0]"
    ]


def test_a_steered_target_holds_through_a_change(generator):
    place = [0.25, 1.1, 0.35]
    request = {"targets": [{"time": 1, "until": 3, "joint": "left_wrist", "position": place}]}
    with generator.steer("a person stands", request=request, seed=0) as live:
        live.advance(1.5)
        live.change("a person talks")
        later = live.advance(2.7)
    assert np.abs(later.joint_positions()[-8:, JOINT["left_wrist"]] - place).max() < 0.01


@pytest.mark.parametrize("fields", [{"seconds": 3}, {"cycle": True, "hands": [{"side": "left", "shape": "fist"}]}])
def test_a_hand_takes_its_shape(generator, fields):
    motion = generator.generate("a person walks", seed=0, request={"hands": [FIST]} | fields)
    frames = slice(None) if motion.lap else slice(30, 61)
    fist = hands.rotations("fist", "left")
    assert np.abs((motion.local_rotations[frames][:, PARTS["left_hand"]] * fist).sum(-1)).min() > 0.9999
    assert (
        np.abs((motion.local_rotations[:, PARTS["right_hand"]] * hands.rotations("fist", "right")).sum(-1)).min() < 0.95
    )


def test_the_model_is_shown_the_head_and_the_fingers_as_it_was_taught():
    path = [{"time": frame / 30, "x": 0, "z": 0, "heading": 0} for frame in range(180)]
    constraints = plan(look=[LOOK], hands=[FIST], path=path).constraints
    goals = constraints.goals(0, 150)
    assert not constraints.floats(0, 150)
    assert np.flatnonzero(~np.isnan(goals.features[:, COLUMNS["left_hand"].start])).tolist() == list(range(30, 61))
    assert np.isnan(goals.rotations[:30, HEAD]).all()
    assert degrees_off(goals.rotations[30:, HEAD], np.array([[0.05, 1.6, 0.05]]), POINT).max() < 3


def test_with_no_path_the_head_is_shown_as_a_sketch_would_turn_it(watching):
    constraints = plan(look=[LOOK]).constraints
    assert constraints.floats(0, 150)
    goals = constraints.anchored(watching[:150], 0).goals(0, 150)
    assert degrees_off(goals.rotations[30:, HEAD], watching.joint_positions()[30:150, EYES].mean(1), POINT).max() < 1


def test_a_gaze_is_held_by_a_model_that_is_shown_it(generator, watching, monkeypatch):
    monkeypatch.setattr(Checkpoint, "takes_hints", True)
    motion = generator.generate("a person stands", seconds=7, seed=0, request={"look": [LOOK], "hands": [FIST]})
    rotations, positions = motion.world_pose()
    assert degrees_off(rotations[30:166, HEAD], positions[30:166][:, EYES].mean(1), POINT).max() < 1
    assert not np.allclose(motion.root_position, watching.root_position, atol=1e-3)
