import numpy as np
import pytest

from omnimotion_engine.scenes.courses import course_along
from omnimotion_engine.scenes.paces import pace_of
from omnimotion_engine.scenes.routes import NoWayError, length_of, route, route_up_to
from omnimotion_motion.things import Thing

START = np.zeros(3)


def box(x, z, size, name="box", heading=0.0, y=0.0, kind="obstacle"):
    return Thing(name, kind, [x, y, z], size, heading)


def cell_with_a_door(width):
    """Four walls round the origin, with a gap in the one at z = 2."""
    jamb = 2 - width / 2
    front = [box(side * (2 - jamb / 2), 2, [jamb, 2.5, 0.1]) for side in (-1, 1)]
    return [*front, box(0, -2, [4, 2.5, 0.1]), box(-2, 0, [0.1, 2.5, 4]), box(2, 0, [0.1, 2.5, 4])]


def least_gap(points, things):
    return min(thing.distances(points).min() for thing in things)


def test_a_free_way_is_straight():
    assert length_of(route([box(5, 0, [1, 1, 1])], START, np.array([1, 0, 4]))) == pytest.approx(17**0.5)


@pytest.mark.parametrize("seed", range(8))
def test_a_route_keeps_a_bodys_room_and_has_no_corners(seed):
    random = np.random.default_rng(seed)
    things = [
        box(*random.uniform([-3, 1.5], [3, 6.5]), random.uniform(0.3, 1.4, 3), heading=random.uniform(0, 3))
        for _ in range(8)
    ]
    points = route(things, START, np.array([0, 0, 8]))
    assert np.allclose(points[[0, -1]], [START, [0, 0, 8]], atol=1e-6)
    assert least_gap(points, things) > 0.27
    steps = np.diff(points, axis=0)
    assert np.abs(np.diff(np.unwrap(np.arctan2(steps[:, 0], steps[:, 2])))).max() < np.radians(20)


def test_it_takes_the_middle_of_a_door_and_refuses_a_slit():
    walls = cell_with_a_door(0.7)
    assert least_gap(route(walls, np.array([1, 0, 0]), np.array([-3, 0, 0])), walls) > 0.3
    with pytest.raises(NoWayError, match="blocked"):
        route(cell_with_a_door(0.45), START, np.array([0, 0, 4]))


def test_it_goes_far_round_a_long_wall():
    assert 40 < length_of(route([box(0, 2, [40, 2, 0.2])], START, np.array([0, 0, 4]))) < 44


def test_rugs_and_what_hangs_overhead_are_not_in_the_way():
    things = [box(0, 2, [3, 0.02, 1]), box(0, 3, [3, 0.3, 1], y=2.1)]
    assert length_of(route(things, START, np.array([0, 0, 4]))) == pytest.approx(4)


def test_a_start_inside_a_thing_names_it():
    with pytest.raises(NoWayError, match="starts in or against 'crate'"):
        route([box(0, 0, [1, 1, 1], "crate")], START, np.array([0, 0, 4]))


def test_a_prop_is_reached_at_the_nearest_edge_of_its_table_and_not_through_a_wall():
    mug = box(0, 3.35, [0.08, 0.1, 0.08], "mug", y=0.75, kind="prop")
    things = [box(0, 3, [2, 0.75, 1], "table"), mug]
    assert np.allclose(route_up_to(things, START, mug)[-1], [0, 0, 3.85], atol=0.11)
    safe = box(0, 1.6, [0.4, 0.4, 0.4], "safe")
    with pytest.raises(NoWayError):
        route_up_to([*cell_with_a_door(0.1), safe], np.array([0, 0, 5]), safe)


def test_above_the_floor_it_keeps_to_the_platforms():
    platforms = [box(0, 1.5, [1.2, 1, 4.2]), box(1.5, 3, [4.2, 1, 1.2])]
    points = route(platforms, np.array([0, 1, 0]), np.array([3, 1, 3]))
    assert not np.min([platform.distances(points) for platform in platforms], 0).any()


@pytest.mark.parametrize(("text", "speed"), [("walks", 1.25), ("a man runs", 3), ("sneaks up", 0.7), ("waves", 1.25)])
def test_a_course_goes_at_the_prompts_pace_and_ends_facing_as_asked(text, speed):
    course = course_along(route([], START, np.array([0, 0, 9])), pace_of(text), np.pi, np.pi / 2)
    speeds = np.linalg.norm(np.diff(course.places, axis=0), axis=1) * 30
    assert speeds.max() == pytest.approx(speed, rel=0.01)
    assert speeds[[0, -1]].max() < 0.1
    assert np.allclose(np.sin(course.headings[[0, -1]]), [0, 1], atol=1e-3)
