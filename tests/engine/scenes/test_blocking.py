"""What a timeline's ``to`` and ``on`` become, before any model."""

import pytest
from furnished import seat, stairs, thing

from omnimotion_engine import planning, requests
from omnimotion_motion.errors import OmniMotionError

DOOR = thing("door", [-6, 0, 0], [0.1, 2, 1])
LANDING = thing("landing", [0, 0, 5.2], [4, 0.85, 3])
THINGS = [seat(0.45) | {"position": [3, 0, 0]}, stairs(), DOOR, LANDING, thing("bust", [1, 0.85, 6], [0.3, 1.5, 0.3])]


def plan(*timeline, things=THINGS, **fields):
    return planning.plan(requests.parse({"scene": {"things": things}, "timeline": timeline, **fields}))


def test_an_entry_takes_as_long_as_its_gait_needs():
    sneak, walk, run = (plan({"text": text, "to": "door"}).frames for text in ("sneaks", "walks", "runs"))
    assert sneak > 1.4 * walk > 1.4**2 * run
    assert plan({"text": "walks", "to": "door"}, speed=3).frames == run


def test_with_time_to_spare_it_arrives_and_waits():
    made = plan({"text": "goes to the door", "to": "door", "seconds": 12})
    assert [segment.text for segment in made.timeline] == ["walks", "stand still"]
    assert made.frames == 360
    assert made.timeline[0].frames < 200


def test_a_total_is_shared_among_entries_with_a_pace():
    made = plan({"text": "walks", "to": "door"}, {"text": "waves"}, {"text": "runs", "to": "chair"}, seconds=20)
    assert made.frames == made.entry_ends[-1] == 600
    assert made.entry_ends[0] == plan({"text": "walks", "to": "door"}).frames


def test_it_sits_down_once_and_stands_up_to_leave():
    on_the_chair = [{"text": text, "on": "chair"} for text in ("sits down", "drinks", "waits")]
    made = plan(*on_the_chair, {"text": "runs", "to": "door"})
    assert made.prompts[:5] == ["sits down", "drinks while sitting", "sit still", "stand up", "runs"]


def test_a_body_that_starts_over_a_seat_is_sitting_on_it():
    assert plan({"text": "walks", "to": "door"}, start={"position": [3, 0, 0]}).prompts[:2] == ["stand up", "walks"]


def test_steps_lead_to_their_landing_and_back():
    up, down = ({"text": text, "on": "stairs"} for text in ("climbs", "goes down"))
    made = plan(up, {"text": "walks", "to": "bust"}, down, {"text": "walks", "to": "door"})
    levels = [made.blocking.level(end - 1, end) for end in made.entry_ends]
    assert levels == pytest.approx([0.85, 0.85, 0, 0])


@pytest.mark.parametrize(
    ("timeline", "fields", "message"),
    [
        ([{"to": "dor"}], {}, r"timeline\[0\].to: the scene has no thing 'dor'; did you mean \"door\""),
        ([{"to": "door"}], {"things": []}, "the request has no scene"),
        ([{"on": "door"}], {}, 'of the kind "obstacle", not "seat" or "steps"'),
        ([{"to": "door", "seconds": 1}], {}, r"seconds: 1 is too short, as it takes \d.\d s"),
        ([{"to": "bust"}], {}, "no way to 'bust': it is on another level"),
        ([{"to": "door"}], {"start": {"position": [2, 0, 3.6]}}, "starts in or against 'landing'"),
        ([{"to": "chair"}], {"things": [seat(0.45), thing("desk", [0.5, 0, 1.3], [1, 0.7, 0.8])]}, "against 'desk'"),
        ([{"on": "chair"}], {"things": [seat(2)]}, "'chair' is 2.00 m high"),
        ([{"on": "stairs"}], {"things": [stairs(2, 0.5)]}, "a step 0.50 m high"),
        ([{"on": "stairs"}], {"things": [stairs(5, 0.17, 0.1)]}, "a tread 0.10 m deep"),
        ([{"to": "stairs"}, {"text": "goes down", "on": "stairs"}], {}, "already at the foot"),
        ([{"to": "door"}], {"loop": True}, "loop: it sets its own course"),
        ([{"to": "door"}], {"path": [{"time": 1, "x": 0, "z": 1}]}, r"path\[0\]: timeline\[0\] already says"),
        ([{}], {"things": [DOOR, DOOR]}, "already called 'door'"),
        ([{}], {"things": [DOOR | {"kind": "seet"}]}, 'did you mean "seat"'),
        ([{}], {"things": [DOOR | {"size": [1, 0, 1]}]}, r"things\[0\].size: must be over 0"),
        ([{}], {"things": [DOOR | {"position": [1, 0]}]}, "position: must be 3 numbers"),
        ([{}], {"things": [DOOR | {"steps": 3}]}, "only a thing of the kind"),
        ([{}], {"things": [stairs() | {"steps": 0}]}, "from 1 to 200 steps"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(timeline, fields, message):
    with pytest.raises(OmniMotionError, match=message):
        plan(*({"text": "walks"} | entry for entry in timeline), **fields)
