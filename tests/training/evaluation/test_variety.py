import built
import numpy as np

from omnimotion_motion.motion import joined
from omnimotion_motion.transforms import Placement
from omnimotion_training.evaluation import variety


def test_a_take_that_is_only_later_or_elsewhere_is_the_same_take():
    kick = built.kick()
    later = Placement(1.0, np.array([2, 0, 1])).apply(joined([kick[np.zeros(20, int)], kick]))
    same, different, _ = variety.between_takes([kick, later, built.wave()])
    assert same < 0.001
    assert different > 0.1


def test_a_passage_that_comes_again_is_found():
    first, second, third = (built.tumbling(seed, 130) for seed in range(3))
    assert variety.between_passages(joined([first, second, third])).min() > 0.1
    assert variety.between_passages(joined([first, second, first])).min() < 0.001


def test_genres_are_told_apart_in_clips_that_the_judge_has_not_seen():
    walks = [built.walk(speed) for speed in (0.6, 0.9, 1.2)]
    judge = variety.Genres({"walk": walks, "wave": [built.wave(hertz=hertz) for hertz in (1, 2, 3)]})
    assert [judge.of(built.walk(1.0)), judge.of(built.wave("left", 1.5))] == ["walk", "wave"]
