"""Rims in a plan of the table that is made by hand."""

import numpy as np
import pytest
from mealscope.scene.dishes.outline import Outline
from mealscope.scene.dishes.plan import PLAN_CELL_M, plan_centres_m
from mealscope.scene.dishes.rims import find_rims

X_M, Y_M = plan_centres_m()
PLATE = Outline(0.05, -0.03, 0.12, 0.12)


def rims(*dishes, chance=0.9, seen=X_M < 1):
    """Each dish is its outline and its rim's height. A later one stands on an earlier."""
    height_m = np.zeros_like(X_M)
    for outline, rim_m in dishes:
        reach = outline.reach(X_M, Y_M)
        height_m = np.where(reach < 1, rim_m * (0.4 + 0.6 * reach**4), height_m)
    dish = np.where(seen, chance * (height_m > 0), np.nan).astype(np.float32)
    height_m += np.random.default_rng(1).normal(0, 0.0007, X_M.shape)
    return find_rims(np.where(seen, height_m, np.nan).astype(np.float32), dish, 0 * dish)


def off_m(found, true):
    return np.abs(true.reach(*found.outline.points(48).T) - 1).max() * true.radius_m


@pytest.mark.parametrize(
    "true",
    [PLATE, Outline(0, 0, 0.15, 0.105, 0.5), Outline(-0.1, 0.1, 0.11, 0.08, 0.3, 8)],
    ids=["round", "oval", "oblong"],
)
def test_a_rim_is_traced_and_is_round_only_if_it_is(true):
    (rim,) = rims((true, 0.025))
    assert off_m(rim, true) < 1.5 * PLAN_CELL_M
    assert rim.outline.is_round == true.is_round
    assert rim.height_m == pytest.approx(0.025, abs=0.003)


@pytest.mark.parametrize(
    ("other", "rim_m"),
    [(Outline(-0.15, -0.03, 0.08, 0.08), 0.02), (Outline(0.06, -0.02, 0.06, 0.06), 0.06)],
    ids=["beside it", "on it"],
)
def test_a_second_dish_has_a_rim_of_its_own(other, rim_m):
    large, small = rims((PLATE, 0.02), (other, rim_m))
    assert max(off_m(large, PLATE), off_m(small, other)) < 1.5 * PLAN_CELL_M


def test_half_of_a_plate_gives_the_whole():
    (rim,) = rims((PLATE, 0.02), seen=X_M < 0.06)
    assert off_m(rim, PLATE) < 2 * PLAN_CELL_M


def test_what_is_no_dish_to_the_model_or_is_too_flat_or_small_has_no_rim():
    assert rims((PLATE, 0.02), chance=0.05) == []
    assert rims((PLATE, 0.002)) == []
    assert rims((Outline(0, 0, 0.02, 0.02), 0.03)) == []
