"""Several characters on one stage, with the shipped model."""

import json

import foreign
import numpy as np
import pytest
import rigged
import sounds
from scipy.spatial import ConvexHull, KDTree

import omnimotion
from omnimotion import OmniMotionError
from omnimotion_characters.formats import props_of
from omnimotion_characters.formats.portraits import figure_of
from omnimotion_engine.assets import Assets
from omnimotion_engine.requests import parse_as
from omnimotion_engine.staging import pairs
from omnimotion_engine.staging.production import Production
from omnimotion_motion import hands
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.props import shared
from omnimotion_motion.skeleton import JOINT, joints
from omnimotion_proto.v1.request_pb2 import StageRequest

TRUNK = joints("pelvis", "spine1", "spine2", "spine3")
CHAIR = {"name": "chair", "kind": "seat", "position": [-1.5, 0, -1], "size": [0.45, 0.45, 0.45]}
TABLE = {"name": "table", "position": [0, 0, 0.9], "size": [0.6, 0.8, 0.4]}
MUG = {"name": "mug", "kind": "prop", "position": [0, 0.8, 0.8], "size": [0.07, 0.12, 0.07]}


def two(ann=None, bo=None, apart=2, **fields):
    ann = {"name": "ann", "start": {"position": [0, 0, 0]}, **(ann or {})}
    return {"seed": 1, "cast": [ann, {"name": "bo", "start": {"position": [apart, 0, 0]}, **(bo or {})}], **fields}


def paired(action, time, **fields):
    return [{"action": action, "who": ["ann", "bo"], "time": time, **fields}]


def planned(request):
    return Production(parse_as(StageRequest, request), Assets())


def nearest_metres(one, other):
    return quat.length((one.root_position - other.root_position)[:, ::2]).min()


def test_partners_walk_up_shake_hands_and_go_on_with_their_timelines(generator):
    timeline = [{"text": "waits", "seconds": 2}, {"text": "sits down", "on": "chair"}]
    request = two({"timeline": timeline}, apart=3, together=paired("handshake", 2), scene={"things": [CHAIR]})
    staged = generator.stage(request)
    ann, bo = staged["ann"], staged["bo"]
    assert (list(staged), ann.frames, staged.misses) == (["ann", "bo"], bo.frames, ())
    poses = [motion[85:108].world_pose() for motion in (ann, bo)]
    wrist = JOINT["right_wrist"]
    palms = [places[:, wrist] + quat.rotate(turns[:, wrist], hands.PALMS[1]) for turns, places in poses]
    assert quat.length(palms[0] - palms[1]).max() < 0.03
    assert np.allclose(palms[0][:, 0], 1.5, atol=0.1)
    assert np.ptp(palms[0][:, 1]) > 0.04
    assert CHAIR["size"][1] < ann.root_position[-1, 1] < 0.7
    assert np.allclose(ann.root_position[-1, ::2], CHAIR["position"][::2], atol=0.2)


@pytest.fixture(scope="module")
def unequal(tmp_path_factory):
    """Rigs that are 1.4 m and 1.9 m tall, the second with a belly."""
    folder = tmp_path_factory.mktemp("unequal")
    short, tall = rigged.mannequin(), rigged.mannequin()
    rigged.stylised(tall, belly=1.3, head=1, feet=1)
    rigged.scale(short, 0.8, 1)
    rigged.scale(tall, 1.1, 0.01)
    return [omnimotion.load_rig(body.save(folder / f"{number}.glb")) for number, body in enumerate((short, tall))]


@pytest.mark.parametrize("action", ["hug", "high-five", "punch"])
def test_rigs_of_different_heights_touch_and_do_not_overlap(generator, unequal, action):
    ann, bo = ({"output": {"rig": rig}} for rig in unequal)
    staged = generator.stage(two(ann, bo, 1.2, together=paired(action, 1)), seconds=1 + pairs.load()[action].seconds)
    assert staged.misses == ()
    figures = [figure_of(rig, motion).scaled(rig.size) for rig, motion in zip(unequal, staged.values(), strict=True)]
    owners = [rig.following.drivers[rig.skin.nodes[:, 0]] for rig in unequal]
    touches = [key.t for key in pairs.load()[action].first.right if key.touches]
    for frame in np.linspace(30 + 30 * touches[0], 30 + 30 * touches[-1], 3).round().astype(int):
        first, second = (figure.pose(frame)[0] for figure in figures)
        surface = np.einsum(
            "pc,tci->tpi", np.random.default_rng(0).dirichlet([1] * 3, 12), second[figures[1].triangles]
        )
        assert KDTree(surface.reshape(-1, 3)).query(first[owners[0] == JOINT["right_wrist"]])[0].min() < 0.03
        planes = ConvexHull(second[np.isin(owners[1], TRUNK)]).equations
        assert (first[np.isin(owners[0], TRUNK)] @ planes[:, :3].T + planes[:, 3]).max(1).min() > -0.01


@pytest.mark.parametrize("action", pairs.load())
def test_every_action_is_planned_at_any_tempo_and_has_a_touch(action):
    usual = pairs.load()[action]
    assert any(key.touches for role in usual.roles for key in role.right)
    for seconds in (usual.seconds / 1.45, usual.seconds * 1.9):
        assert planned(two(together=paired(action, 2, seconds=seconds))).frames >= 30 * (2 + seconds)


@pytest.mark.parametrize("taller_first", [False, True])
def test_the_taller_has_the_upper_hands_in_a_slow_dance_whoever_leads(generator, unequal, taller_first):
    rigs = unequal[::-1] if taller_first else unequal
    ann, bo = ({"output": {"rig": rig}} for rig in rigs)
    staged = generator.stage(two(ann, bo, 1, together=paired("slow-dance", 0.5)), seconds=5)
    names = ("bo", "ann") if taller_first else ("ann", "bo")
    short, tall = (staged[name].joint_positions()[80, :, 1] * staged.rigs[name].size for name in names)
    assert staged.misses == ()
    assert tall[JOINT["right_wrist"]] > short[JOINT["left_shoulder"]]
    assert short[JOINT["right_wrist"]] < tall[JOINT["spine2"]]
    assert tall[0] > 0.92 * unequal[1].size, "the taller does not squat"


def test_a_prop_goes_from_hand_to_hand_with_no_jump(generator, unequal):
    together = paired("hand-over", 4.5, **{"with": "mug"})
    request = two({"start": {"heading": 0}}, {"output": {"rig": unequal[1]}}, together=together)
    staged = generator.stage(request | {"scene": {"things": [TABLE, MUG]}}, seconds=7.5)
    mug = shared(props_of(staged[name], staged.rigs[name]) for name in staged)["mug"]
    assert np.allclose(mug.positions[0], MUG["position"])
    assert quat.length(np.diff(mug.positions[165:185], axis=0)).max() < 0.02
    taker = staged["bo"].joint_positions()[-1, JOINT["right_wrist"]] * unequal[1].size
    assert quat.length(mug.centres[-1] - taker) < 0.2
    assert not staged["ann"].props["mug"].held[-1]


def test_a_prop_is_found_where_another_left_it():
    shelf = {"name": "shelf", "position": [2, 0, 1.5], "size": [0.6, 0.9, 0.4]}
    carries = {"timeline": [{"text": "carries it", "with": "mug", "onto": "shelf"}, {"text": "goes", "to": "table"}]}
    fetches = {"timeline": [{"text": "waits", "seconds": 11}, {"text": "picks it up", "with": "mug"}]}
    request = two(carries, fetches, 4, scene={"things": [TABLE, MUG, shelf]})
    left, taken = (plan.constraints.overlay.holds[0] for plan in planned(request).plans)
    assert np.allclose(left.left.position, taken.taken.position, atol=0.01)
    assert taken.taken.position[1] == pytest.approx(0.9)
    fetches["timeline"][0]["seconds"] = 0.5
    with pytest.raises(OmniMotionError, match=r"\(bo\): timeline\[1\].with: ann holds 'mug'"):
        planned(request)


def test_two_who_walk_at_each_other_pass_by(generator):
    ann = {"text": "walks", "path": [{"time": 4, "x": 4, "z": 0}], "start": {"heading": 90}}
    bo = {"text": "walks", "path": [{"time": 4, "x": 0, "z": 0}], "start": {"position": [4, 0, 0], "heading": -90}}
    staged = generator.stage(two(ann, bo, seconds=4))
    assert nearest_metres(*staged.values()) > 0.5
    assert np.allclose(staged["ann"].root_position[-1, ::2], [4, 0], atol=0.05)
    assert staged.misses == ()


def test_a_walker_goes_round_a_sitter_on_the_side_that_has_room(generator):
    stool = CHAIR | {"position": [0.45, 0, 2], "heading": -90}
    wall = {"name": "door", "position": [0, 0, 4.6], "size": [1, 2, 0.1]}
    ann = {"timeline": [{"text": "walks", "to": "door"}]}
    bo = {"timeline": [{"text": "sits", "on": "chair"}], "start": None}
    cy = {"name": "cy", "text": "stands still", "start": {"position": [-0.15, 0, 3]}}
    request = two(ann, bo, seconds=5, scene={"things": [stool, wall]})
    staged = generator.stage(request | {"cast": [*request["cast"], cy]})
    assert min(nearest_metres(staged["ann"], staged[other]) for other in ("bo", "cy")) > 0.45
    assert np.ptp(staged["bo"].root_position, axis=0).max() < 0.02


def test_a_rig_with_no_eyes_misses_what_only_the_eyes_can_see(generator, folder):
    # A model that was taught gazes would turn round, so the trunk is held.
    watcher = {
        "text": "stands still",
        "path": [{"time": half_seconds / 2, "x": 0, "z": 0, "heading": 0} for half_seconds in range(1, 5)],
        "keep": [{"motion": Motion.at_rest()[np.zeros(60, int)], "end": 2, "parts": ["torso"]}],
        "look": [{"position": [-3, 1.6, -1], "time": 0.5, "until": 1.5}],
    }
    with_eyes = max((miss.degrees for miss in generator.stage(two(watcher, seconds=2)).misses), default=0)
    rigged.tubes().save(folder / "blind.glb")
    (miss,) = generator.stage(two(watcher | {"output": {"rig": "blind.glb"}}, seconds=2)).misses
    assert miss.goal == "cast[0].look[0]"
    assert miss.degrees > with_eyes + 15


def test_listeners_look_at_the_speaker_and_turn_round_if_they_must(generator, folder):
    sounds.write(folder / "line.wav", sounds.voice(3))
    speaker = {"speech": [{"audio": "line.wav", "at": 1}]}
    away = {"text": "stands still", "start": {"position": [2, 0, 0], "heading": 100}}
    aside = {"name": "cy", "text": "stands still", "start": {"position": [0, 0, 2], "heading": 130}}
    request = two(speaker, away)
    staged = generator.stage(request | {"cast": [*request["cast"], aside]})
    assert staged.seconds == pytest.approx(4, abs=0.1)
    eye = JOINT["left_eye_smplhf"]
    face = staged["ann"].joint_positions()[60:, eye]
    for name in ("bo", "cy"):
        turns, places = staged[name][60:].world_pose()
        cosines = quat.dot(quat.rotate(turns[:, eye], quat.Z), quat.unit(face - places[:, eye]))
        assert np.degrees(np.arccos(cosines.min())) < 6
    assert np.ptp(staged["ann"].face[:, omnimotion.FACE_SHAPES.index("jawOpen")]) > 0.1


def test_the_command_writes_one_file_again_from_its_seed(command, folder):
    (folder / "room").mkdir()
    sounds.write(folder / "room/line.wav", sounds.voice(1))
    request = two({"speech": [{"audio": "line.wav"}]}, scene={"things": [CHAIR]}, seed=None)
    (folder / "room/scene.json").write_text(json.dumps(request))
    facts = json.loads(command("stage", "room/scene.json", "-o", "scene.glb", "--seconds", 1, "--fps", 24, "--json"))
    content = (folder / "scene.glb").read_bytes()
    document, _ = foreign.split_glb(content)
    tops = {document["nodes"][node]["name"] for node in document["scenes"][0]["nodes"]}
    assert tops >= {"ann", "bo", "chair"}
    assert (facts["fps"], document["extensionsUsed"]) == (24, ["KHR_audio_emitter"])
    command("stage", "room/scene.json", "-o", "scene.glb", "--seconds", 1, "--fps", 24, "--seed", facts["seed"])
    assert (folder / "scene.glb").read_bytes() == content


HOLDING = {"timeline": [{"text": "picks it up", "with": "mug"}, {"text": "waits", "with": "mug"}]}
REFUSED = {
    "cast: must have from 1 to 32": {},
    "cast[1].name: another character is already called 'Ann'": two(bo={"name": "Ann"}),
    "cast[0].name: give one": two({"name": None}),
    "cast[0].loop: not on a stage": two({"loop": True}),
    "cast[0].output.fps: a character gives only its rig": two({"output": {"fps": 24}}),
    "cast[1] (bo): timeline[0].to: there is no thing 'door'": two(bo={"timeline": [{"text": "walks", "to": "door"}]}),
    "cast[0] (ann): look[0].at: there is no other character": two({"look": [{"at": "cy"}]}),
    "bo would be inside ann, and neither can give way": two(
        *[{"timeline": [{"text": "sits down", "on": "chair"}]}] * 2, scene={"things": [CHAIR]}
    ),
    "bo would start inside ann": two(apart=0.1),
    "cast[0] (ann): timeline: it lasts until 5.0 s": two({"text": "waves", "seconds": 5}, seconds=3),
    "there is no action 'kiss'; there are handshake, hug": two(together=paired("kiss", 2)),
    "who: the cast has no 'cy'": two(together=paired("hug", 2, who=["ann", "cy"])),
    "together[1].time: ann is busy with together[0] until 5.8 s": two(together=paired("hug", 2) + paired("hug", 3)),
    "together[0]: it lasts until": two(together=paired("hug", 2), seconds=3),
    "together[0].time: it is too soon": two(together=paired("hug", 1), apart=20),
    "together[0].with: only a hand-over": two(together=paired("hug", 2, **{"with": "mug"})),
    "there is no room for it at its position": two(
        together=paired("hug", 3, position=[0, 0, 0.9]), scene={"things": [TABLE]}
    ),
    "the right hand holds 'mug'; put it down first, or give": two(
        HOLDING | {"start": {"heading": 0}}, together=paired("handshake", 8), scene={"things": [TABLE, MUG]}
    ),
    "path[0]: together[0] says where the body is": two(
        {"path": [{"time": 3, "x": 0, "z": 1}]}, together=paired("hug", 2)
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_stage_is_refused_with_its_cause(refusal, folder, cause):
    (folder / "scene.json").write_text(json.dumps(REFUSED[cause]))
    assert cause in refusal("stage", "scene.json", "-o", "scene.glb")


def prompts(request):
    return [[segment.text for segment in plan.timeline] for plan in planned(request).plans]


def test_prompts_after_a_meeting_are_put_off_and_one_that_stands_for_it_is_not_done_again():
    ann = {"timeline": [{"text": text, "seconds": 2} for text in ("waits", "waves", "jumps")]}
    bo = {"timeline": [{"text": text, "seconds": 2} for text in ("waits", "shakes hands", "bows")]}
    first, second = prompts(two(ann, bo, together=paired("handshake", 2)))
    assert first[first.index("shake hands") :][:3] == ["shake hands", "waves", "jumps"]
    assert "bows" in second
    assert "shakes hands" not in second


def test_prompts_with_no_length_share_what_the_others_leave():
    timeline = [{"text": "waves"}, {"text": "walks"}, {"text": "sits down", "on": "chair"}, {"text": "waves"}]
    plan = planned(two({"timeline": timeline}, seconds=30, scene={"things": [CHAIR]})).plans[0]
    first, *_, last = plan.timeline
    assert plan.frames == 900
    assert first.frames == pytest.approx(last.frames, abs=2)


def test_a_sitter_gets_up_for_a_meeting_and_goes_back():
    ann = {"timeline": [{"text": "reads", "on": "chair", "seconds": 11}], "start": None}
    plan = planned(two(ann, together=paired("hug", 6), scene={"things": [CHAIR]})).plans[0]
    first, second = plan.blocking.sittings
    assert first.end < 6 * 30 < 9.8 * 30 < second.first
    assert np.allclose(plan.start.shift[::2], CHAIR["position"][::2], atol=0.2)


def test_one_who_walks_away_from_a_partner_turns_round():
    ann = {"timeline": [{"text": "waits", "seconds": 4.4}, {"text": "walks away", "seconds": 4}]}
    plan = planned(two(ann, together=paired("handshake", 2))).plans[0]
    assert plan.blocking.pelvis_at(plan.frames - 1)[0][0] < -1.5


def test_partners_with_no_start_can_begin_at_once():
    request = {"cast": [{"name": "ann"}, {"name": "bo"}], "together": paired("slow dance", 0, seconds=8), "seconds": 8}
    assert prompts(request) == [["slow dance with a partner"]] * 2


@pytest.mark.parametrize(("width", "fits"), [(1.0, True), (0.7, False)])
def test_two_squeeze_past_in_a_corridor_or_say_that_they_cannot(generator, width, fits):
    walls = [{"name": f"wall{z}", "position": [1.5, 0, z * (width + 0.1) / 2], "size": [6, 2, 0.1]} for z in (-1, 1)]
    ends = [{"name": f"end{x}", "position": [x, 0, 0], "size": [0.1, 2, width]} for x in (-1, 4)]
    ann, bo = ({"timeline": [{"text": "walks", "to": end}]} for end in ("end4", "end-1"))
    staged = generator.stage(two(ann, bo, 3, scene={"things": walls + ends}))
    assert nearest_metres(*staged.values()) > 0.35
    assert any(miss.goal.startswith("room for") for miss in staged.misses) != fits
    assert not fits or np.abs(staged["ann"].root_position[:, 2]).max() < width / 2 - 0.2


def test_a_child_with_a_huge_head_and_short_arms_hugs_an_adult(generator, shared):
    child, adult = (
        {"output": {"rig": str(shared / "samples/rigs" / name)}}
        for name in ("cesium_man.gltf", "rpm_mixamo_names_blendshapes.glb")
    )
    assert not generator.stage(two(child, adult, together=paired("hug", 2))).misses
