import built
import numpy as np
import pytest

from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, PARTS, RELAXED
from omnimotion_training.evaluation import physics
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure


def test_one_seed_gives_one_motion_and_another_seed_another(generator):
    first = generator.generate("a person dances")
    assert built.apart(generator.generate("a person dances", seed=first.seed), first) == 0
    assert built.apart(generator.generate("a person dances", seed=first.seed + 1), first) > 0.1


@pytest.mark.parametrize(
    ("text", "action", "opposite"),
    [
        ("a person walks in a circle", "walk-circle", "walk-backward"),
        ("a person walks backwards", "walk-backward", "walk"),
        ("walk slowly", "walk-slow", "walk-brisk"),
        ("kick with the left foot", "kick-left", "kick-right"),
        ("raise the left hand", "raise-left-hand", "raise-right-hand"),
        pytest.param(
            "wave the right hand",
            "wave-right",
            "wave-left",
            marks=pytest.mark.xfail(reason="the starter raises the hand, but seldom swings it enough"),
        ),
        ("sit down", "sit-down", "stand-up"),
    ],
)
def test_the_figure_does_what_it_is_told(generator, text, action, opposite):
    figures = [Figure(generator.generate(text, seed=seed)) for seed in range(6)]
    assert sum(CHECKS[action](figure) for figure in figures) >= 4
    assert sum(CHECKS[opposite](figure) for figure in figures) <= 1


@pytest.mark.parametrize("text", ["a person walks", "a person runs", "a person dances", "a person lies down"])
def test_feet_hold_and_nothing_sinks(generator, text):
    motion = generator.generate(text, seed=0)
    assert physics.slides(motion).sum() <= 0.02 * len(physics.slides(motion))
    assert physics.penetration(motion) < 0.01


def test_raw_skips_the_clean_up(generator):
    raw, cleaned = (generator.generate("a person walks", seed=0, raw=raw) for raw in (True, False))
    assert physics.slides(raw).mean() > 3 * physics.slides(cleaned).mean()


def test_a_walkers_fingers_are_loosely_curled(generator):
    fingers = PARTS["left_hand"] + PARTS["right_hand"]
    rotations = generator.generate("a person walks", seed=0).local_rotations[:, fingers]
    off = quat.length(quat.to_axis_angle(quat.multiply(quat.inverse(RELAXED[fingers]), rotations)))
    assert np.degrees(off).mean() < 15


def test_a_timelines_seams_are_as_smooth_as_the_rest(generator):
    texts = ["walk", "wave", "jog", "turn left", "punch", "walk backward", "dance", "crouch"]
    motions = [generator.generate(texts, seconds=2 * len(texts), seed=seed) for seed in range(3)]
    from_mid_prompt = np.concatenate([physics.jerks(motion)[30:450].reshape(-1, 60) for motion in motions])
    assert from_mid_prompt[:, 27:30].mean() < 1.2 * from_mid_prompt.mean()


def test_prompts_play_in_order_with_no_jump_between_them(generator):
    motion = generator.generate(["a person walks forward", "sit down"], seconds=9, seed=0)
    assert motion.frames == 270
    assert motion.root_position[130, 2] > 1.5
    assert motion.root_position[-1, 1] < 0.75 < motion.root_position[:130, 1].min()
    assert np.abs(np.diff(motion.joint_positions()[115:150, JOINT["head"]], 2, axis=0)).max() < 0.015


def test_a_long_walk_keeps_walking(generator):
    motion = generator.generate("a person walks forward", seconds=20, seed=0)
    assert motion.frames == 600
    assert Figure(motion[450:]).speed.mean() > 0.4


def test_arguments_override_the_request(generator):
    request = {"timeline": [{"text": "sit"}], "seconds": 4, "seed": 5, "output": {"fps": 60, "raw": True}}
    motion = generator.generate("jump", request=request, seconds=2, raw=False)
    assert built.apart(motion, generator.generate("jump", seconds=2, seed=5, fps=60)) == 0


def test_progress_is_told_after_each_clip_and_can_cancel(generator, folder):
    told = []
    motion = generator.generate("walk", seconds=12, on_progress=lambda *progress: told.append(progress))
    assert len(told) == 3
    assert told[-1] == pytest.approx((12, 12))
    with pytest.raises(ZeroDivisionError):
        motion.save("walk.mp4", on_progress=lambda share: 1 / 0)
    assert list(folder.iterdir()) == []
