"""Doubts, and errors that bites share, as they reach the eaten total."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mealscope.analysis.meal import Meal
from mealscope.analysis.quality import assess
from mealscope.intake.doubts import at_the_end, of_food_out_of_sight
from mealscope.intake.events import Account, Doubt, Ended, Gap, Served, Transfer, Volume
from mealscope.intake.handling import MOUTHFUL_ML, NO_HAND, NOT_PUT_BACK, REARRANGED
from mealscope.intake.ledger import Ledger
from mealscope.scene.findings import FASTEST_ML_PER_S, OutOfSight


def taken(number, ml, sd_ml=0.0, to=Account.EATEN, **more):
    return Transfer(5.0 * number, number, 1, 1, Account.DISH, to, Volume.around(ml, sd_ml), **more)


def ledger_of(*events):
    return Ledger.of([Served(0, 1, 1, (0, 0, 0), Volume.around(200, 0)), *events, Ended(90, 9, 9)])


def told(ledger, events):
    """The interval of the eaten total, and the review, once these are entered."""
    for event in list(events):
        ledger.enter(event)
    meal = Meal.of(ledger)
    return (meal.eaten("ml").low, meal.eaten("ml").high), assess(ledger, meal).review


@pytest.mark.parametrize(
    ("span", "more_ml"),
    [
        (OutOfSight(1, 20, 90, seen_again=True), 0),
        (OutOfSight(1, 20, 90, seen_again=False, visits=0), 0),
        (OutOfSight(1, 20, 90, seen_again=False, hidden_ml=190, visits=2), 2 * MOUTHFUL_ML),
        (OutOfSight(1, 80, 90, seen_again=False, hidden_ml=190), 10 * FASTEST_ML_PER_S),
        (OutOfSight(1, 20, 90, False, hidden_ml=190, visits=30), 190),  # all that was left
    ],
)
def test_a_food_out_of_sight_is_a_gap_and_may_have_lost_what_hands_could_take(span, more_ml):
    ledger = ledger_of(taken(1, 10))
    interval, review = told(ledger, of_food_out_of_sight(span, ledger))
    assert ledger.gaps == [Gap(span.start_s, 90, "food 1 was out of sight", 1)]
    assert interval == pytest.approx((10, 10 + more_ml))
    assert [f"{more_ml:.0f} mL" in each for each in review] == [True] * bool(more_ml)


def test_a_doubt_is_settled_when_the_food_is_seen_again():
    ledger = ledger_of(taken(1, 10))
    told(ledger, of_food_out_of_sight(OutOfSight(1, 20, 30, False, visits=1), ledger))
    back = of_food_out_of_sight(OutOfSight(1, 20, 40, seen_again=True), ledger)
    assert told(ledger, back) == ((10, 10), [])


def test_food_in_hand_at_the_end_may_have_been_eaten():
    ledger = ledger_of(taken(1, 10), taken(2, 80, to=Account.HAND))
    interval, (entry,) = told(ledger, at_the_end(ledger))
    assert interval == pytest.approx((10, 90))
    assert "0:10" in entry and "80 mL" in entry and "in hand" in entry


def test_food_that_was_not_put_back_may_not_have_been_eaten():
    ledger = ledger_of(taken(1, 10), taken(2, 80, doubt=NOT_PUT_BACK))
    interval, (entry,) = told(ledger, at_the_end(ledger))
    assert interval == pytest.approx((10, 90)) and "not put back" in entry


@pytest.mark.parametrize(
    ("how", "high_ml"),
    [
        ({"doubt": NO_HAND}, 10 + 7 + 1.96 * 2),
        ({"doubt": REARRANGED, "unobserved_s": (4, 9)}, 10 + 7 + 1.96 * 2),
        ({"doubt": REARRANGED}, 10),
    ],
)
def test_a_loss_that_nobody_saw_may_have_been_eaten_and_one_from_stirring_was_not(how, high_ml):
    ledger = ledger_of(taken(1, 10), taken(2, 7, 2, to=Account.UNEXPLAINED, **how))
    interval, review = told(ledger, at_the_end(ledger))
    assert interval == pytest.approx((10, high_ml), abs=0.01)
    assert bool(review) == (high_ml > 10)


def test_a_later_doubt_on_a_topic_replaces_the_earlier():
    doubts = [Doubt(5, "a", "First.", 30), Doubt(6, "b", "Other.", 1), Doubt(7, "a", "Then.", 4)]
    interval, review = told(ledger_of(taken(1, 10)), doubts)
    assert interval == (10, 15) and sorted(review) == ["At 0:06: Other.", "At 0:07: Then."]


@given(st.integers(1, 18), st.floats(0, 1), st.floats(0.01, 1))
def test_own_errors_average_out_of_a_total_and_shared_ones_do_not(count, own_ml, common_ml):
    sd_ml = (own_ml**2 + common_ml**2) ** 0.5
    ledger = ledger_of(*(taken(n + 1, 10, sd_ml, common_sd_ml=common_ml) for n in range(count)))
    reach_ml = 1.96 * (count * own_ml**2 + (count * common_ml) ** 2) ** 0.5
    interval = pytest.approx((10 * count - reach_ml, 10 * count + reach_ml), abs=0.02)
    eaten = ledger.balance(1).eaten
    assert (eaten.low_ml, eaten.high_ml) == interval and told(ledger, [])[0] == interval
