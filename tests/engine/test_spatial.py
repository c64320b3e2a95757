import built
import numpy as np
import pytest
import sounds
from hypothesis import given
from hypothesis import strategies as st

from omnimotion import OmniMotionError
from omnimotion.asking import make_request
from omnimotion_engine import planning
from omnimotion_engine.assets import Assets
from omnimotion_engine.lengths import ClipLengths

WALK = built.walk()


def plan(**fields):
    return planning.plan(make_request(assets := Assets(), None, {"text": "walk"} | fields), assets)


def target(time=1, joint="head", position=(0, 1.5, 1), **fields):
    return {"time": time, "joint": joint, "position": position, **fields}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"seconds": 3, "path": [{"time": 4, "x": 0, "z": 1}]},
            r"path\[0\].time: 4 s is past the end of the motion, at 3",
        ),
        ({"path": [{"time": -1, "x": 0, "z": 1}]}, "must be a time from 0 on"),
        ({"path": [{"time": "NaN", "x": 0, "z": 1}]}, "must be a time from 0 on"),
        ({"path": [{"time": 1, "x": 0}]}, r"path\[0\]: z is missing"),
        ({"path": [{"time": 1, "x": "Infinity", "z": 0}]}, "must be from -10,000 to 10,000"),
        ({"targets": [target(joint="right_hand")]}, 'no joint .right_hand.; did you mean "right_wrist"'),
        ({"targets": [target(position=[1, 2])]}, r"targets\[0\].position: must be 3 numbers, not 2"),
        ({"targets": [target(position=[1, "up", 2])]}, r"position\[1\]: must be a number"),
        ({"targets": [target(rotation=[0, 90, 0, 0])]}, "must be a quaternion of length 1"),
        ({"targets": [target(), target(2), target(position=[1, 1.5, 1])]}, r"targets\[0\] and targets\[2\] contradict"),
        ({"path": [{"time": 1, "x": 2, "z": 0}], "targets": [target(joint="pelvis")]}, r"path\[0\] and targets\[0\]"),
        ({"start": {"position": [1, 0, 0]}, "path": [{"time": 0, "x": 2, "z": 0}]}, "start.position contradicts"),
        ({"keep": [{"motion": WALK, "end": 9}]}, r"keep\[0\].end: must be within the motion's 4 s"),
        ({"keep": [{"motion": WALK, "start": 2, "end": 1}]}, "before it starts"),
        ({"keep": [{"motion": WALK, "end": 2, "at": 2}], "seconds": 3}, "lasts until 4 s, past the end"),
        ({"keep": [{"motion": WALK, "end": 2}, {"motion": WALK, "end": 2, "at": 1}]}, "contradict each other"),
        ({"keep": [{"motion": WALK, "parts": ["tail"]}]}, "there is no part 'tail'"),
        ({"keep": [{"end": 1}]}, r"keep\[0\].motion: must name a file"),
        ({"reference": "nowhere.bvh"}, "nowhere.bvh"),
        ({"edit": {"motion": WALK, "start": 2, "end": 2}}, "is empty"),
        ({"edit": {"motion": WALK, "start": 2, "end": 7}}, "edit.end: 7 s is past the end"),
        ({"edit": {"motion": WALK, "start": 1, "end": 2}, "seconds": 3}, "give one prompt and no seconds"),
    ],
)
def test_bad_goals_are_refused_by_field(fields, message):
    with pytest.raises(OmniMotionError, match=message):
        plan(**fields)


@pytest.mark.parametrize("typed", ["RightWrist", "right wrist", " Right_Wrist"])
def test_a_joint_is_found_however_it_is_typed(typed):
    assert plan(targets=[target(joint=typed)]).constraints.aims["joint"].tolist() == [21]


def test_a_path_finer_than_the_frames_is_no_contradiction_and_its_first_point_is_the_start():
    made = plan(path=[{"time": n / 120, "x": 5, "z": n / 60} for n in range(240)])
    assert np.allclose(made.constraints.goals(0, 60).positions[:, 0, 2], np.arange(60) / 15)
    assert made.start.shift.tolist() == [5, 0, 0]


def test_a_default_length_stretches_to_the_last_goal():
    assert plan(targets=[target(8)]).frames == 240


def test_audio_sets_the_length_and_what_the_body_does(folder):
    song, line = (
        sounds.write(folder / "song.wav", sounds.drums(120, 3)),
        sounds.write(folder / "a.wav", sounds.voice(2)),
    )
    made = plan(text=None, music=[{"audio": song}], speech=[{"audio": line, "at": 6}])
    assert [(entry.text.split()[-1], entry.frames) for entry in made.timeline] == [
        ("dances", 90),
        ("still", 90),
        ("talks", 60),
    ]
    assert (plan(music=[{"audio": song}]).frames, plan(music=[{"audio": song}], seconds=1).frames) == (90, 30)
    with pytest.raises(OmniMotionError, match=r"speech\[0\].at: 6 s is past the end"):
        plan(speech=[{"audio": line, "at": 6}], seconds=4)


@given(
    st.lists(st.floats(0.5, 14), min_size=1, max_size=5),
    st.lists(st.floats(0, 1), max_size=12),
    st.sampled_from([ClipLengths(), ClipLengths(clip_frames=60, history_frames=20)]),
)
def test_clips_fit_the_model_add_up_to_the_length_and_see_each_goal_coming(lengths, shares, model):
    timeline = [{"text": f"walk {'on ' * n}", "seconds": seconds} for n, seconds in enumerate(lengths)]
    made = plan(text=None, timeline=timeline, targets=[target(share * sum(lengths)) for share in shares])
    pieces = list(made.pieces(model))
    assert [piece.start for piece in pieces] == [0, *(piece.end for piece in pieces[:-1])]
    assert abs(pieces[-1].end - 30 * sum(lengths)) <= 0.51
    for piece in pieces:
        assert (
            piece.start
            < piece.end
            <= piece.made_end
            <= piece.start + model.longest_frames - model.history_frames * bool(piece.start)
        )
        assert not any(piece.made_end <= frame < piece.end + 30 for frame in made.constraints.onsets)
