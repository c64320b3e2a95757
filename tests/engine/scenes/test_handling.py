import built
import foreign
import numpy as np
import pytest
import rigged
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion import OmniMotionError
from omnimotion.asking import make_request
from omnimotion_backend.rpc import motions
from omnimotion_engine import planning, rigged_stream
from omnimotion_engine.assets import Assets
from omnimotion_motion.skeleton import JOINT, PARTS

MUG = {"name": "mug", "kind": "prop", "position": [0.55, 0.75, 1.3], "size": [0.08, 0.1, 0.08]}
BOX = {"name": "box", "kind": "prop", "position": [-1, 0, 1], "size": [0.35, 0.25, 0.25]}
TABLE = {"name": "table", "position": [0.75, 0, 1.4], "size": [0.6, 0.75, 0.6]}
SHELF = {"name": "shelf", "position": [2, 0, -1], "size": [0.4, 1.1, 1]}
CHAIR = {"name": "chair", "kind": "seat", "position": [0, 0, 1.7], "size": [0.45, 0.45, 0.45], "heading": 180}
ROOM = [MUG, BOX, TABLE, SHELF, CHAIR]
WAIT = {"text": "waits", "seconds": 1}


def asking(*timeline, things=ROOM, **fields):
    return {"scene": {"things": things}, "timeline": list(timeline), **fields}


def plan(request):
    return planning.plan(make_request(assets := Assets(), None, request), assets)


def holding(name="mug", text="waits", **fields):
    return {"text": text, "with": name, **fields}


def only_hold(*timeline, **fields):
    (hold,) = plan(asking(*timeline, **fields)).constraints.overlay.holds
    return hold


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (asking(holding("mugg")), r'timeline\[0\].with: .*did you mean "mug"'),
        (asking(holding("table")), 'is of the kind "obstacle", not "prop"'),
        (asking(WAIT | {"onto": "table"}), r"timeline\[0\].onto: it is for a prop"),
        (asking(holding(onto="table", place=[0, 0, 0])), "either onto or place"),
        (asking(holding(hand="left"), holding(hand="right")), r"timeline\[1\].hand: 'mug' is already in another"),
        (asking(holding(seconds=1)), r"timeline\[0\].seconds: 1 is too short"),
        (asking(holding(), things=[MUG | {"position": [0, 2.5, 1]}]), "no way to 'mug': it is 2.50 m up"),
        (
            asking(
                holding(), things=[MUG | {"position": [0, 1, 3]}, TABLE | {"position": [0, 0, 3], "size": [2, 1, 2]}]
            ),
            "out of its reach",
        ),
        (asking(holding("box"), things=[BOX | {"size": [1.2, 0.3, 1.2]}]), "hands span 0.90 m"),
        (asking(holding("box", onto="mug")), "no room on 'mug'"),
        (asking(holding(), keep=[{"motion": built.walk()}]), "keep: a kept span would not"),
        (asking(holding(), loop=True), "loop: it sets its own course"),
        (asking(holding(), output={"in_place": True}), "output.in_place"),
        (asking(holding(), path=[{"time": 3, "x": 3, "z": 0}]), r"path\[0\]: .*busy with 'mug'"),
    ],
)
def test_what_cannot_be_done_with_a_prop_is_refused_by_field(request_, message):
    with pytest.raises(OmniMotionError, match=message):
        plan(request_)


def test_a_prop_is_kept_to_the_end_unless_a_later_prompt_is_without_it():
    assert only_hold(holding(), holding()).left is None
    put_back = only_hold(holding(), WAIT).left
    assert np.allclose(put_back.position, MUG["position"])
    assert abs(put_back.heading) < 1e-6


def test_a_last_prompt_that_says_so_puts_the_prop_down():
    assert only_hold(holding(), holding(text="puts it down")).left


@pytest.mark.parametrize("seed", range(3))
def test_an_arm_does_not_snap_on_its_way_to_a_high_shelf_and_back(generator, seed):
    shelf = {"name": "shelf", "position": [0, 0, 1.6], "size": [1, 1.8, 0.4]}
    timeline = holding(text="picks it up"), holding(seconds=1.5)
    motion = generator.generate(
        request=asking(*timeline, things=[shelf, MUG | {"position": [0, 1.8, 1.48]}]), seed=seed
    )
    arm = motion.joint_positions()[:, [JOINT["right_elbow"], JOINT["right_wrist"]]]
    assert not motion.misses
    assert np.linalg.norm(np.diff(arm, 2, axis=0), axis=-1).max() < 0.065


def test_a_prop_is_put_on_what_it_was_taken_to_and_else_on_the_floor():
    assert only_hold(holding(text="walks", to="shelf"), WAIT).left.position[1] == pytest.approx(1.1)
    path = [{"time": 12, "x": -3, "z": -3}]
    left = only_hold(holding(seconds=6), holding(text="walks", seconds=9), WAIT, path=path).left
    assert left.position[1] == 0
    assert np.hypot(*left.position[::2] + 3) < 0.7


def test_a_prop_is_put_beside_what_is_there_and_found_there_again():
    timeline = [holding("box", onto="shelf"), holding(onto="shelf"), holding("box", place=[0, 0, -2])]
    box, mug, box_again = plan(asking(*timeline)).constraints.overlay.holds
    assert np.linalg.norm(mug.left.position - box.left.position) > 0.17
    assert np.allclose(box_again.taken.position, box.left.position)
    assert np.allclose(box_again.left.position, [0, 0, -2])


def test_the_hand_follows_from_the_size_and_the_side():
    def sides(*timeline, **fields):
        return [grip.side for grip in only_hold(*timeline, **fields).grips]

    assert sides(holding("box")) == ["left", "right"]
    assert sides(holding()) == ["right"]
    assert sides(holding(on="chair"), things=[CHAIR, MUG | {"position": [-0.5, 0.7, 1.4]}]) == ["left"]


def test_a_sitter_takes_what_is_in_reach_and_gets_up_for_what_is_not():
    seated = {"text": "waits", "on": "chair", "seconds": 1}
    assert "stand up" not in plan(asking(seated, holding(on="chair"))).prompts
    assert "stand up" in plan(asking(seated, holding("box", on="chair"))).prompts


def test_a_sitter_does_not_put_a_box_where_she_will_stand_up():
    prompts = plan(
        asking(holding("box", on="chair"), {"text": "walks", "to": "shelf"}, things=[BOX, CHAIR, SHELF])
    ).prompts
    assert prompts.index("stand up") < prompts.index("set a box down")


def check_held(track, wrists, turns):
    """The prop keeps its place in a hand, and is still as it is taken and left."""
    held = np.flatnonzero(track.held)
    in_hand = Rotation.from_matrix(turns[held]).inv().apply(track.positions[held] - wrists[held])
    assert np.linalg.norm(in_hand - np.median(in_hand, 0), axis=1).max() < 0.01
    steps = np.linalg.norm(np.diff(track.positions, axis=0), axis=1)
    assert steps[np.r_[held[0] - 2 : held[0] + 2, held[-1] - 1 : held[-1] + 3]].max() < 0.003


@pytest.mark.parametrize(
    "first", [holding(text="picks it up"), holding("box", "picks it up"), holding(on="chair", seconds=3)]
)
def test_a_prop_stays_in_the_hand_from_its_place_to_a_shelf(generator, first):
    name = first["with"]
    motion = generator.generate(request=asking(first, holding(name, "walks", onto="shelf")), seed=0)
    track = motion.props[name]
    rotations, positions = motion.world_pose()
    wrist = JOINT["right_wrist"]
    check_held(track, positions[:, wrist], Rotation.from_quat(rotations[:, wrist]).as_matrix())
    to_own = Rotation.from_quat(track.rotations).as_matrix()
    beyond = np.abs((positions[:, PARTS["right_hand"]] - track.centres[:, None]) @ to_own) - track.size / 2
    assert 0 < beyond.max(2).min(1)[track.held].min() <= beyond.max(2).min(1)[track.held].max() < 0.02
    assert track.positions[-1, 1] == pytest.approx(1.1)
    assert not motion.misses


def keyed_places(path, name):
    document, binary = foreign.split_glb(path.read_bytes())
    node = [node.get("name") for node in document["nodes"]].index(name)
    (animation,) = document["animations"]
    channel = next(each for each in animation["channels"] if each["target"] == {"node": node, "path": "translation"})
    accessor = document["accessors"][animation["samplers"][channel["sampler"]]["output"]]
    offset = document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
    return np.frombuffer(binary, "<f4", 3 * accessor["count"], offset).reshape(-1, 3)


def test_a_prop_stays_in_the_hands_of_a_rig_with_short_arms_in_files_and_streams(generator, folder):
    character = rigged.tubes()
    for side in ("left", "right"):
        character.move_branch(f"{side}_shoulder", 0.85 * np.eye(3))
    rigged.scale(character, 0.9, 1)
    rig = omnimotion.load_rig(character.save(folder / "rig.glb"))
    request = asking(holding("box", "picks it up", onto="table"), things=[BOX, TABLE], output={"rig": rig, "fps": 60})
    motion = generator.generate(request=request, seed=0)
    clip = rig.clip(motion, "")
    track = clip.props["box"]
    assert np.allclose(track.positions[0], BOX["position"], atol=1e-4)
    for side in ("left", "right"):
        moves = rig.moves(clip, slice(None))[:, rig.humanoid.found[JOINT[f"{side}_wrist"]]]
        check_held(track, (moves @ [*character.places[f"{side}_wrist"], 1])[:, :3], moves[:, :3, :3])

    pieces = rigged_stream.planted(generator.stream(request=request, seed=0), rig, motion.frames)
    sent = [message.props[0] for tracks, _ in pieces for message in motions.packed(tracks, 0, ())]
    streamed = np.concatenate([prop.positions for prop in sent]).reshape(-1, 3)
    assert np.linalg.norm(streamed - track.positions, axis=1).max() < 0.05
    assert np.allclose(streamed[-1], track.positions[-1], atol=1e-4)

    motion.save("motion.glb", rig=rig)
    assert np.allclose(keyed_places(folder / "motion.glb", "box"), track.positions, atol=1e-4)

    motion.save("motion.npz")
    with np.load("motion.npz") as stored:
        assert stored["prop_names"].tolist() == ["box"]
        assert np.allclose(stored["prop_positions"][0], motion.props["box"].positions)


def test_a_rig_that_sits_lower_than_our_body_leans_for_a_prop(generator, shared):
    rig = omnimotion.load_rig(shared / "samples" / "rigs" / "rpm_mixamo_names_blendshapes.glb")
    mug = MUG | {"position": [0.45, 1.1, 1.25]}
    request = asking(holding(on="chair", seconds=2.5), things=[mug, CHAIR], output={"rig": rig})
    assert not rig.misses(generator.generate(request=request, seed=0))
