"""A stick, and changes that come as often as a stick's."""

import numpy as np
import pytest

from omnimotion import OmniMotionError
from omnimotion_engine.stick import Stick
from omnimotion_motion import quaternions as quat
from omnimotion_motion import transforms
from omnimotion_motion.motion import joined
from omnimotion_training.evaluation import physics


def played(maker, text, seconds, each_tick, hertz=60, **arguments):
    with maker.steer(text, seed=1, **arguments) as live:
        pieces = []
        for tick in range(seconds * hertz):
            each_tick(live, tick / hertz)
            pieces.append(live.advance(tick / hertz))
    return joined([piece for piece in pieces if piece])


def velocity_at(motion, second):
    first, last = (round(time * motion.fps) for time in (second, second + 0.5))
    return (motion.root_position[last] - motion.root_position[first])[::2] * 2


def check_whole(motion):
    assert 0.6 < motion.root_position[:, 1].min() < motion.root_position[:, 1].max() < 1.2
    assert quat.length(np.diff(motion.world_pose(22)[1], 2, axis=0)).max() < 0.3


def test_a_stick_is_followed_through_a_reversal_a_strafe_and_a_stop(generator):
    sticks = [((0, 2.5), None), ((0, -2.5), None), ((1, 0), 180), ((0, 0), None)]
    motion = played(generator, None, 8, lambda live, second: live.drive(*sticks[int(second / 2)]))
    for number, (velocity, _) in enumerate(sticks):
        assert quat.length(velocity_at(motion, 2 * number + 1.2) - velocity) < 0.3
    assert np.cos(transforms.headings(motion)[[50, 110, 170, 230]]) == pytest.approx([1, -1, -1, -1], abs=0.1)
    assert physics.slides(motion).mean() < 0.05
    check_whole(motion)


def test_text_is_laid_on_top_and_a_path_takes_over(generator):
    def each_tick(live, second):
        if second == 0.5:
            live.drive((0, 1))
        if second == 2:
            live.change("crouched")
        if second == 5:
            live.change("walk", request={"path": [{"time": 8, "x": 2, "z": 6}]})

    motion = played(generator, "a person stands still", 9, each_tick, hertz=10, fps=60)
    assert quat.length(velocity_at(motion, 4) - [0, 1]) < 0.2
    assert motion.joint_positions()[200:300, 15, 1].mean() < motion.joint_positions()[80:120, 15, 1].mean() - 0.05
    assert np.allclose(motion.root_position[480, ::2], [2, 6], atol=0.02)


@pytest.mark.parametrize("hertz", [3, 10, 60])
def test_a_path_that_is_sent_again_and_again_keeps_a_runner_whole(generator, hertz):
    def each_tick(live, second):
        live.change(request={"path": [{"time": second + ahead, "x": 0, "z": 3 * (second + ahead)} for ahead in (1, 2)]})

    motion = played(generator, "a person runs", 4, each_tick, hertz)
    assert quat.length(velocity_at(motion, 3) - [0, 3]) < 0.3
    check_whole(motion)


@pytest.mark.parametrize(
    ("velocity", "facing", "text", "prompt"),
    [
        ((0, 0, 3), None, "a person stands still", "run"),
        ((-1, 0, 0), 0, "crouched", "strafe right crouched"),
        ((0, 0, -1), 0, "a person walks like a zombie", "walk backward like a zombie"),
        ((0, 0, 0), None, "waving", "stand while waving"),
    ],
)
def test_the_stick_chooses_the_gait_and_the_prompt_the_rest(velocity, facing, text, prompt):
    assert Stick(np.array(velocity, float), facing).prompt(text) == prompt


def test_a_bad_stick_is_refused_and_the_motion_goes_on(generator):
    with generator.steer("walk") as live:
        for stick in (((np.nan, 0), None), ((0, 99), None), ((0, 1), np.inf), ((1, 2, 3), None), (1, None)):
            with pytest.raises(OmniMotionError, match=r"velocity|facing"):
                live.drive(*stick)
        assert live.advance(0).frames == 7
