"""Files laid out as trackers of video, and other generators, save them."""

import json
import pickle
import sys
from collections import defaultdict

import built
import foreign
import joblib
import numpy as np
import pytest
import torch

from omnimotion import OmniMotionError, load
from omnimotion_characters import formats
from omnimotion_characters.formats import kimodo, pickles
from omnimotion_motion import kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, MODEL_PELVIS, OFFSETS, both

WALK = built.walk(frames=90)
SQUAT = built.stand(60, lift=-0.45 * np.sin(np.linspace(0, np.pi / 2, 60)) ** 2)


def filmed(motion, pitch=0, roll=0):
    """As a camera 4 m away sees it."""
    turn = quat.multiply(quat.about(quat.Z, np.radians(roll)), quat.about(quat.X, np.radians(180 + pitch)))
    rotations = motion.local_rotations.copy()
    rotations[:, 0] = quat.multiply(turn, rotations[:, 0])
    return motion.posed(rotations, quat.rotate(turn, motion.root_position) + np.array([0, 1, 4]))


def smpl(motion):
    poses = quat.to_axis_angle(motion.local_rotations[:, :24]).reshape(motion.frames, 72)
    return {"pose": poses, "trans": motion.root_position - MODEL_PELVIS}


def assert_like(motion, expected, metres=0.05, travel=0.15):
    """The same heights, and about the same way travelled."""
    assert motion.frames == expected.frames
    assert np.abs(motion.joint_positions() - expected.joint_positions())[:, :22, 1].max() < metres
    ways = [each.root_position[-1] - each.root_position[0] for each in (motion, expected)]
    assert quat.length(ways[0] - ways[1]) < travel


def test_whams_people_are_read_from_their_world_coordinates(folder, command):
    people = defaultdict(dict)
    for number, motion in enumerate((SQUAT, WALK)):
        world = {f"{name}_world": values for name, values in smpl(motion).items()}
        people[number] = smpl(filmed(motion, 35)) | world | {"frame_ids": np.arange(motion.frames) + 7}
    joblib.dump(people, "wham_output.pkl")
    assert "person0, person1" in command("convert", "wham_output.pkl", "-o", "out.npz")
    assert_like(load("wham_output.pkl", take=1), SQUAT, 0.01)
    assert_like(load("wham_output.pkl", take="person1"), WALK, 0.01)


@pytest.mark.parametrize("zipped", [True, False])
def test_gvhmr_is_read_without_torch(folder, monkeypatch, zipped):
    def tensors(motion):
        return {name: torch.tensor(values)[None][0] for name, values in foreign.smplx(motion).items()}

    saved = {"smpl_params_incam": tensors(filmed(WALK, 30)), "smpl_params_global": tensors(WALK)}
    torch.save(saved | {"net_outputs": {"decode_dict": tensors(SQUAT)}}, "a.pt", _use_new_zipfile_serialization=zipped)
    monkeypatch.setitem(sys.modules, "torch", None)
    (recording,) = formats.read("a.pt")
    assert_like(recording.motion, WALK, 0.01)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pt_file_keeps_its_views_and_is_refused_if_it_holds_code_or_is_cut(folder, refusal, zipped):
    view = torch.arange(24.0).reshape(4, 6)[1:, ::2]
    torch.save({"view": view, "count": torch.tensor([3])}, "a.pt", _use_new_zipfile_serialization=zipped)
    assert pickles.load((folder / "a.pt").read_bytes())["view"].tolist() == view.tolist()
    (folder / "cut.pt").write_bytes((folder / "a.pt").read_bytes()[:-40])
    assert "cut off" in refusal("convert", "cut.pt", "-o", "out.npz")
    torch.save(torch.nn.Linear(2, 2), "model.pt", _use_new_zipfile_serialization=zipped)
    assert "holds code" in refusal("convert", "model.pt", "-o", "out.npz")


def test_4d_humans_tracks_are_followed_by_their_ids_across_a_loss(folder):
    def fields(motion, frame):
        matrices = quat.to_matrix(filmed(motion, 15).local_rotations[frame, :24])
        return {"global_orient": matrices[:1], "body_pose": matrices[1:], "betas": np.zeros(10)}

    frames = {}
    for frame in range(90):
        lost = 40 <= frame < 43
        seen = [(4, fields(WALK, 39 if lost else frame), frame - 39 if lost else 0)]
        seen = [(9, fields(SQUAT, frame), 0), *seen] if frame < 60 else seen
        tracks, poses, ages = map(list, zip(*seen, strict=True))
        frames[f"img/{frame:06}.jpg"] = {"time": frame, "tid": tracks, "smpl": poses, "tracked_time": ages}
        frames[f"img/{frame:06}.jpg"]["pose"] = [np.zeros(229)] * len(seen)
    joblib.dump(frames, "demo.pkl", compress=3)
    assert_like(load("demo.pkl", take="person4"), WALK, 0.07, 0.3)
    assert_like(load("demo.pkl", take="person9"), SQUAT, 0.07)


@pytest.mark.parametrize("with_travel", [True, False])
@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (20, 0), (-40, 0), (12, 15), (200, 0)])
def test_a_tilted_cameras_take_comes_upright(folder, pitch, roll, with_travel):
    seen = smpl(filmed(WALK, pitch, roll))
    np.savez("take.npz", **(seen if with_travel else {"pose": seen["pose"]}))
    motion = load("take.npz")
    assert_like(motion, WALK, 0.06, 0.4)


def test_a_runner_who_leans_over_a_level_floor_is_left_leaning(folder):
    rotations = WALK.local_rotations.copy()
    rotations[:, 0] = quat.about(quat.X, np.radians(18))
    np.savez("take.npz", **smpl(WALK.posed(rotations, WALK.root_position)))
    assert np.allclose(load("take.npz").local_rotations[:, 0], rotations[:, 0], atol=1e-5)


def landmarks(motion):
    """MediaPipe's 33, about the hips, with Y down."""
    rotations, positions = filmed(motion).world_pose(22)

    def on(joints, *offset):
        sides = np.array([offset, offset]) * [[1, 1, 1], [-1, 1, 1]]
        return positions[:, joints] + quat.rotate(rotations[:, joints], sides)

    head, wrists, ankles = [JOINT["head"]] * 2, both("wrist"), both("ankle")
    face = on(head, 0, 0.03, 0.1)[:, [0] * 7], on(head, 0.07, 0.05, 0), on(head, 0.02, 0, 0.09)
    arms = positions[:, both("shoulder") + both("elbow") + wrists]
    hands = on(wrists, 0.08, 0, -0.03), on(wrists, 0.08, 0, 0.03), on(wrists, 0.04, 0, 0.04)
    legs = positions[:, both("hip") + both("knee") + ankles]
    points = np.concatenate([*face, arms, *hands, legs, on(ankles, 0, -0.05, -0.04), on(ankles, 0, -0.07, 0.16)], 1)
    return points - positions[:, both("hip")].mean(1, keepdims=True)


@pytest.mark.parametrize("form", ["array", "with visibility", "flat", "json", "tasks json"])
def test_mediapipes_squat_keeps_its_feet_down_across_lost_frames(folder, form):
    points = landmarks(SQUAT)
    lost = [0, 20, 21, 22]
    listed = [[dict(zip("xyz", point, strict=True)) for point in frame] for frame in points.tolist()]
    listed = [[] if number in lost else frame for number, frame in enumerate(listed)]
    points[lost] = 0 if form == "flat" else np.nan
    rated = np.concatenate([points, np.ones((60, 33, 1))], 2)
    name = "take.json" if "json" in form else "take.npy"
    np.save("take.npy", {"with visibility": rated, "flat": rated.reshape(60, -1)}.get(form, points))
    listed = [{"worldLandmarks": [frame] if frame else []} for frame in listed] if form == "tasks json" else listed
    (folder / "take.json").write_text(json.dumps(listed))
    motion = load(name)
    assert_like(motion, SQUAT[1:], 0.07)
    assert motion.contacts.mean() > 0.9


def test_mediapipes_landmarks_in_the_picture_are_refused(folder):
    np.save("take.npy", landmarks(WALK) * [0.25, 0.4, 0.25] + [0.5, 0.5, 0])
    with pytest.raises(OmniMotionError, match="save its pose_world_landmarks"):
        load("take.npy")


def test_several_peoples_positions_are_all_listed(folder):
    np.save("take.npy", np.stack([WALK[:60].joint_positions(), SQUAT.joint_positions()], 1))
    first, second = formats.read("take.npy")
    assert_like(first.motion, WALK[:60])
    assert_like(second.motion, SQUAT)


def test_a_short_gap_in_parameters_is_bridged_and_a_long_one_parts_two_takes(folder):
    motion = built.walk(frames=150)
    fields = smpl(motion)
    fields["pose"][[10, 11, 12, *range(60, 100)]] = np.nan
    (folder / "take.pkl").write_bytes(pickle.dumps(fields))
    first, second = formats.read("take.pkl")
    assert (first.name, second.name) == ("frames 0-59", "frames 100-149")
    assert_like(first.motion, motion[:60])
    assert_like(second.motion, motion[100:])


@pytest.mark.parametrize("count", [22, 30, 77])
def test_kimodos_skeletons_are_read_with_their_rotations(folder, count):
    motion = built.lively()
    names, parents = kimodo._SKELETONS[count]
    ours = {"Hips": 0, "Spine1": 3, "Spine2": 6, "Chest": 9, "Neck1": 12, "Head": 15}
    limbs = {"Shoulder": "collar", "Arm": "shoulder", "ForeArm": "elbow", "Hand": "wrist"}
    limbs |= {"Leg": "hip", "Shin": "knee", "Foot": "ankle", "ToeBase": "foot"}
    ours |= JOINT | {side + a: JOINT[f"{side.lower()}_{b}"] for a, b in limbs.items() for side in ("Left", "Right")}
    local = np.stack(
        [motion.local_rotations[:, ours[name]] if name in ours else quat.identity(60) for name in names], 1
    )
    tips = [np.array([0.02 * (1 - 2 * ("Right" in name)), 0, -0.002 * place]) for place, name in enumerate(names)]
    offsets = np.array(
        [OFFSETS[ours[name]] if name in ours else tip * 0.1 for name, tip in zip(names, tips, strict=True)]
    )
    world = kinematics.to_world(local, parents)
    positions = kinematics.positions(world, motion.root_position, offsets, parents)
    np.savez("motion.npz", posed_joints=positions, global_rot_mats=quat.to_matrix(world))
    read = load("motion.npz")
    assert (len(names), read.fps) == (count, 30)
    assert foreign.limb_error(read, motion.joint_positions()) < 1
    assert_like(read, motion)


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("wham.pkl", 150),
        ("gvhmr.pt", 150),
        ("camera_pitched.npz", 70),
        ("phalp_full.pkl", 30),
        ("mediapipe_squat.npy", 150),
    ],
)
def test_the_shared_takes_are_the_walk_and_squat(shared, name, frames):
    motion, right = (load(shared.parent / "failing" / each) for each in (name, "walk_squat.npz"))
    assert_like(motion, right[:frames], 0.08, 0.3)
