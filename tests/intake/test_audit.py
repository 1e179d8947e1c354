"""What is left, measured afresh, against the books."""

import numpy as np
import pytest
from mealscope.completion.shape import Shape
from mealscope.intake.audit import Stock, discrepancy
from mealscope.scene.grid.surface import CELL_ML_PER_M, Layout, Snapshot

FLAT = np.zeros((50, 50))


def slab(ml, rows=50, sd_ml=0.5):
    top_m = FLAT.copy()
    top_m[:rows] = ml / (rows * 50 * CELL_ML_PER_M)
    return Shape(top_m, FLAT, sd_ml, "symmetry")


def audit(stocks, left, floor_sd_m=0.0):
    layout = Layout(FLAT == 0, FLAT, FLAT + floor_sd_m, FLAT, FLAT > 0)
    by_id = (dict(enumerate(each, 1)) for each in (stocks, left))
    return discrepancy(*by_id, Snapshot(None, layout, (), 0.001))


@pytest.mark.parametrize("left_ml", [80, 78, 82])
def test_accounts_that_agree_to_within_a_small_bite_need_nothing(left_ml):
    assert audit([Stock(slab(100), -20)], [slab(left_ml)]) is None


@pytest.mark.parametrize("extra_ml", [-12, 12])
def test_a_difference_is_put_down_to_the_food_that_is_most_off(extra_ml):
    stocks = [Stock(slab(100), -20), Stock(slab(50))]
    found = audit(stocks, [slab(80), slab(50 + extra_ml)])
    assert found == pytest.approx((2, extra_ml, 0.5 * 2**0.5))


def test_a_border_that_shifts_between_foods_is_no_difference():
    assert audit([Stock(slab(100)), Stock(slab(50))], [slab(85), slab(65)]) is None


def test_a_difference_must_exceed_the_error_of_what_was_booked():
    assert audit([Stock(slab(100), -20, variance_ml2=5**2)], [slab(70)]) is None


def test_the_floors_error_counts_only_where_the_food_has_gone():
    assert audit([Stock(slab(100))], [slab(90)], floor_sd_m=0.002)[1] == pytest.approx(-10)
    assert audit([Stock(slab(100))], [slab(90, rows=25)], floor_sd_m=0.002) is None
