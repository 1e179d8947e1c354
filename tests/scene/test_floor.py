"""Floors, outlines and colours, on layers made by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.scene.dishes.floor import refit_floor
from mealscope.scene.dishes.outline import Outline, outline_of
from mealscope.scene.grid.colour import SAME_FOOD, distance, tones
from mealscope.scene.grid.surface import Layout, Surface, cell_centres_m

CELLS = 150
X_M, Y_M = cell_centres_m(CELLS)
REACH = np.hypot(X_M, Y_M) / 0.1
INSIDE = REACH <= 1
BOWL_M = (0.012 + 0.04 * REACH**2) * INSIDE


def refitted(height_m, bare, floor_sd_m=0.005 * REACH):
    noise_m = np.random.default_rng(1).normal(0, 0.0005, height_m.shape)
    surface = Surface((height_m + noise_m).astype(np.float32), np.zeros((CELLS, CELLS, 3)))
    food = (INSIDE & ~bare).astype(np.int32)
    return refit_floor(surface, Layout(INSIDE, BOWL_M + 0.004, floor_sd_m, food, food < 0), bare)


def test_the_floor_grows_surer_and_truer_as_more_is_bare():
    errors_m, sds_m = [], []
    for covered in (0.85, 0.5, 0.1):
        layout = refitted(BOWL_M, covered < REACH)
        errors_m.append(abs((layout.floor_m - BOWL_M)[REACH < 0.5].mean()))
        sds_m.append(layout.floor_sd_m[REACH < 0.5].mean())
    assert sds_m == sorted(sds_m, reverse=True)
    assert errors_m[-1] < 0.0002 and np.all(np.array(errors_m) < 2.5 * np.array(sds_m))


def test_one_bare_half_gives_the_floor_all_round():
    layout = refitted(BOWL_M + 0.02 * (Y_M > 0), Y_M < 0)
    assert abs((layout.floor_m - BOWL_M)[(Y_M > 0) & (REACH < 0.8)].mean()) < 0.0005


def test_the_floor_follows_a_scoop():
    scoop = (X_M > 0.07) & INSIDE
    layout = refitted(BOWL_M + 0.015 * scoop, INSIDE)
    assert np.median((layout.floor_m - BOWL_M)[scoop]) == pytest.approx(0.015, abs=0.001)


def test_a_scanned_floor_and_a_floor_with_nothing_bare_are_left_alone():
    for layout in (
        refitted(BOWL_M, INSIDE, np.full_like(REACH, 3e-4)),
        refitted(BOWL_M, REACH < 0),
    ):
        assert np.array_equal(layout.floor_m, BOWL_M + 0.004)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.06, 0.1), st.floats(0.6, 1), st.floats(-3, 3), st.floats(2, 8))
def test_an_outline_is_recovered_from_its_cells(half_length_m, aspect, angle, power):
    inside = (
        Outline(0, 0, half_length_m, aspect * half_length_m, angle, power).reach_layer(CELLS) <= 1
    )
    again = outline_of(inside).reach_layer(CELLS) <= 1
    assert (again ^ inside).sum() < 0.06 * inside.sum()


@given(st.tuples(*[st.floats(60, 255)] * 3), st.floats(0.6, 1))
def test_shade_does_not_make_another_food(colour, shade):
    lit = np.array(colour)
    assert distance(tones(lit), tones(shade * lit)) < SAME_FOOD
