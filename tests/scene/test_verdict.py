"""Is it food? The model's votes and the heights are both made by hand."""

import numpy as np
import pytest
from mealscope.scene.grid.surface import cell_centres_m
from mealscope.scene.segment.head import FOOD
from mealscope.scene.segment.masks import Masks
from mealscope.scene.segment.opinion import Opinion
from mealscope.scene.segment.verdict import (
    food_in_photo,
    sort_out,
    spoon_bowls,
    with_both_looks,
    with_known_food,
)

CELLS, NOISE_M = 90, 0.0005
X_M, Y_M = cell_centres_m(CELLS)
EVERYWHERE = np.ones((CELLS, CELLS), bool)
THING = np.hypot(X_M, Y_M) < 0.02
SPOON = (np.abs(X_M) < 0.07) & (np.abs(Y_M) < 0.006)


def opinion(*things):
    """Each thing is its cells, and its chances of food and of other. The rest is dish."""
    food, other = np.zeros((2, CELLS, CELLS))
    for cells, *chances in things:
        food[cells], other[cells] = chances
    return Opinion(food, 1 - food - other, other, np.ones((CELLS, CELLS, 1)), np.empty(0))


def share(cells, of):
    return cells[of].mean()


@pytest.mark.parametrize(
    ("for_food", "for_other", "height_m", "food", "doubtful", "clutter"),
    [
        pytest.param(0.95, 0.0, 0.015, 1, 0, 0, id="a potato"),
        pytest.param(0.95, 0.0, 0.0, 1, 0, 0, id="a slice of ham"),
        pytest.param(0.7, 0.0, 0.0, 0, 0, 0, id="a film of sauce"),
        pytest.param(0.3, 0.2, 0.015, 1, 1, 0, id="a food that the model does not know"),
        pytest.param(0.05, 0.9, 0.015, 0, 0, 1, id="a napkin"),
        pytest.param(0.01, 0.02, 0.015, 0, 0, 0, id="a boss in the dish"),
    ],
)
def test_votes_and_heights_decide(for_food, for_other, height_m, food, doubtful, clutter):
    verdict = sort_out(opinion((THING, for_food, for_other)), height_m * THING, NOISE_M, EVERYWHERE)
    found = verdict.food, verdict.doubtful, verdict.clutter
    assert [share(each, THING) for each in found] == pytest.approx([food, doubtful, clutter])
    assert not np.any(found, axis=0)[np.hypot(X_M, Y_M) > 0.026].any()


def test_a_few_votes_on_a_spoons_bowl_do_not_make_it_food():
    votes = opinion((SPOON, 0.02, 0.95), (SPOON & (X_M > 0.05), 0.7, 0.3))
    verdict = sort_out(votes, 0.006 * SPOON, NOISE_M, EVERYWHERE)
    assert not verdict.food.any() and verdict.clutter[SPOON].all()


def test_a_thing_that_a_hand_has_made_smaller_is_likelier_to_be_food():
    given = opinion((THING, 0.15, 0.6)), 0.015 * THING, NOISE_M, EVERYWHERE
    assert not sort_out(*given).food.any()
    assert sort_out(*given, shrunk=THING).food[THING].all()


def test_only_the_cells_that_were_asked_about_are_judged():
    verdict = sort_out(opinion((THING, 0.95, 0)), 0.015 * THING, NOISE_M, X_M > 0)
    assert (verdict.food == THING & (X_M > 0)).all()


def test_a_hole_in_a_foods_depth_is_still_food():
    above_m = np.where(np.hypot(X_M, Y_M) < 0.008, np.nan, 0.015 * THING)
    assert sort_out(opinion((THING, 0.8, 0)), above_m, NOISE_M, EVERYWHERE).food[THING].all()


def test_in_a_photo_the_model_must_be_sure_of_a_crumb_of_it():
    chance = np.zeros((30, 60))
    chance[5:25, 5:25] = chance[5:25, 35:55] = 0.6
    chance[10:14, 10:14] = chance[10, 40] = 0.95
    food = food_in_photo(chance, crumb_px=9)
    assert food[5:25, 5:25].all() and food.sum() == 400


def test_on_a_bare_table_a_foods_flank_is_food_and_a_spoon_that_touches_it_is_not():
    roll, spoon = np.hypot(X_M, Y_M) < 0.034, (np.abs(X_M - 0.036) < 0.006) & (Y_M < 0)
    top = roll & (X_M > -0.024)
    votes = opinion((EVERYWHERE, 0.01, 0.98), (spoon, 0.08, 0.9), (top, 0.95, 0.05))
    verdict = sort_out(votes, np.maximum(0.03 * roll, 0.008 * spoon), NOISE_M, EVERYWHERE)
    assert share(verdict.food, roll) > 0.97 and verdict.clutter[spoon & (Y_M < -0.04)].all()


def test_votes_on_a_spoons_bowl_do_not_carry_because_the_spoon_lies_in_the_food():
    heap, bowl = np.hypot(X_M + 0.04, Y_M - 0.04) < 0.04, SPOON & (X_M > 0.05)
    votes = opinion((heap, 0.99, 0), (SPOON, 0.02, 0.95), (bowl, 0.7, 0.3))
    verdict = sort_out(votes, np.maximum(0.02 * heap, 0.006 * SPOON), NOISE_M, EVERYWHERE)
    assert verdict.food[heap & ~SPOON].all() and not verdict.food[bowl].any()


def test_a_close_look_finds_a_fork_in_the_food_but_cannot_deny_a_mound_or_what_it_left_out():
    other, food = (0.85, 0, 0.15), (0.02, 0, 0.98)
    glance, close = np.full((2, 100, 100, 3), other, np.float32)
    mound, heap, fork, beyond = (
        np.s_[5:30, 5:30],
        np.s_[50:90, :40],
        np.s_[60:64, :40],
        np.s_[:, 80:],
    )
    glance[mound] = glance[heap] = glance[beyond] = close[heap] = food
    close[fork] = other
    patches = np.ones((10, 10, 1))
    both = with_both_looks(
        Masks(glance, patches, (0, 0, 100, 100)), Masks(close, patches, (0, 0, 70, 100))
    )
    likely = both.chances[..., FOOD] > 0.5
    assert likely[mound].all() and likely[beyond].all() and not likely[fork].any()


def test_a_known_food_is_no_drink_although_its_bowl_is_taken_for_a_cup():
    wall = (np.hypot(X_M, Y_M) < 0.035) & ~THING
    unsure, above_m = opinion((THING, 0.8, 0.0), (wall, 0.0, 0.9)), 0.03 * THING + 0.05 * wall
    assert not sort_out(unsure, above_m, NOISE_M, EVERYWHERE).food.any()
    assert sort_out(with_known_food(unsure, THING), above_m, NOISE_M, EVERYWHERE).food[THING].all()
    assert not with_known_food(opinion(), THING).food.any(), "a bared floor is no food"


@pytest.mark.parametrize(
    ("clutter", "colour", "is_a_bowl"),
    [
        pytest.param(SPOON & (X_M > 0), (150, 110, 60), True, id="a wooden spoon"),
        pytest.param(SPOON & (X_M > 0), (170, 170, 175), False, id="a potato on a fork"),
        pytest.param(X_M > 0, (150, 110, 60), False, id="a potato by a brown napkin"),
    ],
)
def test_a_small_food_that_ends_a_handle_of_its_colour_is_a_spoon(clutter, colour, is_a_bowl):
    rgb = np.where(THING[..., None], (157, 112, 64), colour)
    assert (spoon_bowls(np.int32(THING), clutter & ~THING, rgb) == THING * is_a_bowl).all()


def test_a_spoon_is_told_though_only_the_end_of_its_bowl_passes_for_food():
    end, rgb = THING & (X_M[THING].mean() > X_M), np.full((CELLS, CELLS, 3), (150, 110, 60))
    clutter = (THING | SPOON & (X_M > 0)) & ~end
    assert (spoon_bowls(np.int32(end), clutter, rgb) == end).all()
