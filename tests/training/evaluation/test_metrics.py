import built
import numpy as np
import pytest
from scipy.linalg import sqrtm

from omnimotion_training.evaluation import metrics, physics


def test_fid_matches_the_textbook_formula():
    random = np.random.default_rng(0)
    first, second = random.normal(size=(200, 6)), 1 + random.normal(size=(150, 6)) @ random.normal(size=(6, 6))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert metrics.frechet_distance(first, second) == pytest.approx(expected)


def test_r_precision_is_one_for_a_match_and_chance_for_noise():
    texts, noise = np.random.default_rng(0).normal(size=(2, 3200, 8))
    assert metrics.r_precision(texts, texts, np.arange(3200)) == [1, 1, 1]
    assert metrics.r_precision(texts, noise, np.arange(3200)) == pytest.approx([1 / 32, 2 / 32, 3 / 32], abs=0.02)


def test_skate_speed_and_stride_read_true():
    walk = built.walk(speed=1.1, frames=300)
    sliding = walk.posed(walk.local_rotations, walk.root_position + np.arange(300)[:, None] / 30 * [0.1, 0, 0])
    assert physics.measure([sliding], ["slides"])["skate_cm_per_s"] == pytest.approx(10, abs=0.5)
    figures = physics.measure([walk], ["walks"])
    assert (figures["walk_speed_m_per_s"], figures["walk_stride_m"]) == pytest.approx((1.1, 1.1), rel=0.07)
