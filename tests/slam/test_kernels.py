"""Each kernel against plain NumPy."""

from itertools import pairwise

import numpy as np
import pytest
from mealscope.slam.dense import kernels
from mealscope.slam.dense.pyramid import halve
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates, minimum_filter

N = 300
TILES = np.array([0, 7, 100, 101, N])
SPANS = [slice(a, b) for a, b in pairwise(TILES)]


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    return lambda low, high, *shape: rng.uniform(low, high, shape).astype(np.float32)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_halving_averages_the_known_pixels(draw, dtype):
    picture = (draw(1, 255, 21, 35) * (draw(0, 1, 21, 35) > 0.4)).astype(dtype)
    halve(picture, out := np.empty((10, 17), np.float32))
    blocks = picture[:20, :34].reshape(10, 2, 17, 2).astype(float)
    known = (blocks > 0).sum((1, 3))
    assert_allclose(out, blocks.sum((1, 3)) / np.maximum(known, 1) * (known > 1), rtol=1e-5)


def test_look_up_samples_each_row_at_its_own_moment(draw):
    picture = draw(1, 2, 30, 40) * (draw(0, 1, 30, 40) > 0.05)
    points = np.vstack([draw(-1, 1, 2, N), draw(-0.5, 2, 1, N)])
    middle = np.array([[30, 0, 20, 1], [0, 30, 15, -1], [0, 0, 1, 0.01]], np.float32)
    change = draw(-1, 1, 3, 4) * np.float32([[1], [1], [0.01]])
    kernels.look_up(points, np.array([middle, change]), picture, out := np.empty((2, N), "f"))

    lifted = np.vstack([points, np.ones(N)])
    _, v, z = middle @ lifted
    u, v, z = middle @ lifted + np.clip(v / z / 30 - 0.5, -0.5, 0.5) * (change @ lifted)
    u, v = u / z, v / z
    inside = (z > 0) & (u >= 0) & (u < 39) & (v >= 0) & (v < 29)
    whole = map_coordinates(minimum_filter(picture, 2, origin=-1), np.floor([v, u]), order=0) > 0
    assert 50 < (inside & whole).sum() < inside.sum() < N
    assert_allclose(out[0], map_coordinates(picture, [v, u], order=1) * inside * whole, atol=1e-3)
    assert_allclose(out[1, inside], z[inside], atol=1e-5)


def test_look_up_stays_inside_the_picture_for_a_pose_that_is_not_a_number(draw):
    broken = np.full((2, 3, 4), np.nan, np.float32)
    kernels.look_up(draw(1, 2, 3, N), broken, draw(1, 2, 30, 40), out := np.empty((2, N), "f"))
    assert not out[0].any()


def test_depth_residuals_are_distances_from_the_planes(draw):
    points, planes, eye = draw(0.4, 1, 3, N), draw(0.2, 1, 3, N), draw(-0.1, 0.1, 3)
    planes /= (planes * points).sum(0)
    depths = draw(0.4, 1, 2, N)
    depths[0, ::5] = 0
    kernels.depth_residuals(points, planes, eye, depths, 1.01, out := np.empty(N, "f"))
    measured = eye[:, None] + (points - eye[:, None]) * 1.01 * depths[0] / depths[1]
    assert_allclose(out, ((planes * measured).sum(0) - 1) / points[2] * (depths[0] > 0), atol=1e-5)


def test_grey_residuals_ignore_each_tiles_exposure(draw):
    (expected, found), usable = draw(20, 200, 2, N), draw(0, 1, N) > 0.2
    kernels.grey_residuals(expected, found, usable, TILES, out := np.empty(N, "f"))
    for span in SPANS:
        a, b = expected[span] * usable[span], found[span] * usable[span]
        assert_allclose(out[span], a - b * a.sum() / max(b.sum(), 1), atol=1e-3)


def test_median_size_is_the_weighted_median(draw):
    values, weights = draw(-9, 9, N), draw(0, 1, N)
    median = np.quantile(np.abs(values), 0.5, weights=weights, method="inverted_cdf")
    assert kernels.median_size(values, weights, 0.5, 40.0) == pytest.approx(median, rel=0.02)


def test_robust_fit_counts_a_points_tile_against_it(draw):
    seen, widths = draw(0, 1, 2, N) > 0.3, np.float32([3, 5])
    residuals = draw(-9, 9, 2, N)
    kernels.robust_fit(residuals, seen, widths, TILES, out := np.empty(N, "f"))
    own = seen.any(0) / (1 + ((residuals / widths[:, None]) ** 2).sum(0))
    for span in SPANS:
        tile = own[span].sum() / max(np.count_nonzero(own[span]), 1)
        assert_allclose(out[span], own[span] ** 2 * tile, atol=1e-5)


def test_normal_equations(draw):
    jacobians, residuals, weights = draw(-1, 1, 7, N), draw(-1, 1, N), draw(0, 1, N)
    kernels.normal_equations(jacobians, residuals, weights, out := np.zeros((7, 8)))
    assert_allclose(out, jacobians * weights @ np.vstack([jacobians, residuals]).T, atol=1e-3)


def test_correlations(draw):
    (expected, found), usable = draw(20, 200, 2, N), draw(0, 1, N) > 0.2
    kernels.correlations(expected, found, usable, TILES, out := np.empty((4, len(SPANS))))
    for moments, span in zip(out.T[[0, 1, 3]], SPANS[:2] + SPANS[3:], strict=True):
        a, b = expected[span][usable[span]], found[span][usable[span]]
        assert_allclose(moments, [len(a), a.std(), b.std(), np.cov(a, b, bias=True)[0, 1]], 1e-4)
