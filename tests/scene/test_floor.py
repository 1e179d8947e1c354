"""Floors and outlines, on layers made by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.scene.dishes.floor import add_relief, fit_floor, ground_under
from mealscope.scene.dishes.outline import Outline, outline_of
from mealscope.scene.grid.surface import cell_centres_m

CELLS = 150
X_M, Y_M = cell_centres_m(CELLS)
REACH = np.hypot(X_M, Y_M) / 0.1
INSIDE = REACH <= 1
BOWL_M = (0.012 + 0.04 * REACH**2) * INSIDE
OUTLINE = Outline(0, 0, 0.1, 0.1)


def noisy(height_m):
    return (height_m + np.random.default_rng(1).normal(0, 0.0005, X_M.shape)).astype(np.float32)


def fitted(floor_m, food, outline=OUTLINE, inside=INSIDE):
    """The floor that is found under 2 cm of food."""
    return fit_floor(noisy(floor_m + 0.02 * food), inside & ~food, food, outline, 0.0)


def test_the_floor_grows_surer_and_truer_as_more_is_bare():
    errors_m, sds_m = [], []
    for covered in (0.85, 0.5, 0.1):
        floor = fitted(BOWL_M, covered > REACH)
        errors_m.append(abs((floor.height_m - BOWL_M)[REACH < 0.5].mean()))
        sds_m.append(floor.sd_m[REACH < 0.5].mean())
    assert sds_m == sorted(sds_m, reverse=True)
    assert errors_m[-1] < 0.0002 and np.all(np.array(errors_m) < 2.5 * np.array(sds_m))


def test_one_bare_half_gives_the_floor_all_round_and_the_cameras_noise():
    floor = fitted(BOWL_M, INSIDE & (Y_M > 0))
    assert abs((floor.height_m - BOWL_M)[(Y_M > 0) & (REACH < 0.8)].mean()) < 0.0005
    assert floor.noise_m == pytest.approx(0.0005, rel=0.2)


def test_the_floor_follows_a_scoop():
    scoop = (X_M > 0.07) & INSIDE
    true_m = BOWL_M + 0.015 * scoop
    floor = add_relief(fitted(true_m, REACH < 0), noisy(true_m), INSIDE)
    assert np.median((floor.height_m - BOWL_M)[scoop]) == pytest.approx(0.015, abs=0.001)


def test_with_no_rim_the_floor_is_the_bare_surface_around_each_food():
    board_m = 0.015 * (X_M > 0)
    food = np.hypot(np.abs(X_M) - 0.06, Y_M) < 0.025
    floor = fitted(board_m, food, None, X_M < 1)
    assert np.abs(floor.height_m - board_m)[food].mean() < 0.0003


def test_each_well_of_a_divided_tray_has_its_own_floor():
    tray = Outline(0, 0, 0.12, 0.09, 0, 8)
    reach = tray.reach_layer(CELLS)
    wells_m = np.where(X_M < 0, 0.004, 0.016)
    tray_m = np.where((reach > 0.9) | (np.abs(X_M) < 0.006), 0.03, wells_m) * (reach <= 1)
    food = np.hypot(np.abs(X_M) - 0.055, Y_M) < 0.03
    assert np.abs(fitted(tray_m, food, tray, reach <= 1).height_m - tray_m)[food].mean() < 0.0005


def test_a_dish_stands_on_what_lies_round_it():
    on_a_mat_m = noisy(BOWL_M + 0.008)
    assert ground_under(on_a_mat_m, INSIDE) == pytest.approx(0.008, abs=0.0006)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.06, 0.1), st.floats(0.6, 1), st.floats(-3, 3), st.floats(2, 8))
def test_an_outline_is_recovered_from_its_cells(half_length_m, aspect, angle, power):
    inside = (
        Outline(0, 0, half_length_m, aspect * half_length_m, angle, power).reach_layer(CELLS) <= 1
    )
    again = outline_of(inside).reach_layer(CELLS) <= 1
    assert (again ^ inside).sum() < 0.06 * inside.sum()
