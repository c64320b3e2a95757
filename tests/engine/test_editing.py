"""A span that is made anew fits the take around it."""

from dataclasses import replace

import built
import numpy as np
import pytest

from omnimotion_motion import quaternions as quat
from omnimotion_motion import splicing, transforms
from omnimotion_motion.motion import joined
from omnimotion_motion.skeleton import both

ANKLES = both("ankle")


def jerk(motion):
    return np.linalg.norm(np.diff(motion.joint_positions()[:, :22].astype(float), 3, axis=0), axis=-1).mean(1)


@pytest.mark.parametrize(("text", "fps"), [(None, 30), ("a person walks", 24), ("walk", 120)])
def test_a_repaired_walk_joins_smoothly_and_steps_no_higher_than_the_take(generator, text, fps):
    take = transforms.resample(built.walk(frames=150), fps)
    first, end = 2 * fps, round(3.5 * fps)
    motion = generator.generate(text, edit=take, between=(2, 3.5), seed=1)
    assert max(built.apart(motion[:first], take[:first]), built.apart(motion[end:], take[end:])) < 1e-5
    assert built.apart(motion, take) > 0.01
    assert max(jerk(motion)[edge - 3 : edge].mean() for edge in (first, end)) < np.percentile(jerk(take), 95)
    assert motion.joint_positions()[:, ANKLES, 1].max() < take.joint_positions()[:, ANKLES, 1].max() + 1e-4


def test_a_cycle_in_place_is_repaired_in_place_and_keeps_striding(generator):
    walk = built.walk(frames=150)
    take = replace(walk, root_position=walk.root_position * quat.Y)
    positions = generator.generate(edit=take, between=(1.5, 3.5), seed=2).joint_positions()[55:95]
    assert np.abs(positions[:, 0, ::2]).max() < 0.25
    assert np.ptp(positions[:, ANKLES, 2] - positions[:, :1, 2], axis=0).min() > 0.35


def test_a_repaired_idle_is_as_quiet_as_the_take(generator):
    take = built.stand(120, lift=0.004 * np.sin(np.arange(120) / 8) - 0.004)
    motion = generator.generate(edit=take, between=(1.5, 2.5), seed=1)
    assert built.apart(motion, take) < 0.025
    assert built.apart(generator.generate("jump", edit=take, between=(1, 3), seed=1), take) > 0.15


def test_a_stream_of_an_edit_is_the_same_motion(generator):
    take = built.walk(frames=330)
    arguments = {"edit": take, "between": (4.5, 6.2), "seed": 3, "fps": 50}
    assert built.apart(joined(list(generator.stream(**arguments))), generator.generate(**arguments)) < 1e-5


@pytest.mark.parametrize(("motion", "most_lowered"), [(built.kick(), 0.06), (built.jump(0.4), np.inf)])
def test_feet_that_are_high_on_purpose_stay_high(motion, most_lowered):
    mended = splicing.mended(motion, slice(15, 75), 0.17, most_lowered)
    assert splicing.ankle_heights(mended).max() == pytest.approx(splicing.ankle_heights(motion).max(), abs=0.01)


@pytest.mark.parametrize("span", [slice(0, 10), slice(10, 30), slice(0, 30), slice(5, 6), slice(7, 7)])
def test_easing_leaves_a_steady_movement_as_it_is(span):
    values = np.outer(np.arange(30.0), [1, -2])
    assert splicing.eased(values, span, 60) == pytest.approx(values)


@pytest.mark.parametrize("strayed", [0.02, 0.04])
def test_a_span_that_strays_from_a_smooth_idle_joins_it_as_smoothly(strayed):
    take = built.stand(90, lift=0.03 * np.sin(np.arange(90) / 6) - 0.03)
    span = slice(27, 63)
    root = take.root_position.copy()
    root[span, 2] += strayed
    mended = splicing.mended(replace(take, root_position=root), span, 1, 0, splicing.roughness(take))
    assert max(jerk(mended)[edge - 3 : edge].mean() for edge in (span.start, span.stop)) < 1.3 * jerk(take).mean()
    assert built.apart(mended[:27], take[:27]) == 0
