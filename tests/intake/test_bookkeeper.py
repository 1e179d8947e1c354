"""The ledger's law, and what the bookkeeper makes of each kind of handling."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.analysis.meal import Meal
from mealscope.intake.bookkeeper import Bookkeeper
from mealscope.intake.events import Account, Served, Transfer, Volume, Withdrawn
from mealscope.intake.gaps import Gaps
from mealscope.intake.ledger import Ledger
from mealscope.intake.movement import Movement, ServedVolume
from mealscope.scene.findings import Cause
from mealscope.scene.track.hands import Visit

FOODS = (1, 2, 3)
times = st.floats(0, 600)
volumes = st.builds(Volume.around, st.floats(0, 500), st.floats(0, 20))
food_ids, ids, accounts = st.sampled_from(FOODS), st.integers(1, 12), st.sampled_from(Account)
servings = st.builds(Served, times, food_ids, st.just(1), st.just((0.0, 0.0, 0.0)), volumes)
transfers = st.builds(Transfer, times, ids, food_ids, st.just(1), accounts, accounts, volumes)


def imbalance_ml(ledger, food_id):
    b = ledger.balance(food_id)
    went = (b.eaten, b.left, b.in_hand, b.discarded, b.unexplained)
    return b.served.ml + b.added.ml - sum(each.ml for each in went)


def books():
    keeper = Bookkeeper()
    for food_id in FOODS:
        keeper.serve(ServedVolume(food_id, 1, 0.0, (0.0, 0.0, 0.0), 200.0, 5.0))
    return keeper


def move(keeper, ml, *at_s, food_id=1, dish_id=1, **extra):
    cause = Cause(at_s[-1], tuple(Visit(time_s - 0.5, time_s) for time_s in at_s))
    return keeper.explain([Movement(food_id, dish_id, cause, ml, 0.5, 0.03, **extra)], at_s[-1] + 1)


def bites_ml(keeper):
    return [each.volume.ml for each in keeper.ledger.bites]


@settings(derandomize=True, deadline=None)
@given(st.lists(servings | transfers | st.builds(Withdrawn, times, ids)))
def test_the_ledger_balances_under_any_events(events):
    ledger = Ledger.of(events)
    for food_id in ledger.foods:
        assert imbalance_ml(ledger, food_id) == pytest.approx(0, abs=0.01)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.floats(0, 30), food_ids, st.floats(-60, 60), st.floats(0, 30), st.booleans()),
        max_size=25,
    )
)
def test_whatever_moves_the_log_accounts_for_it_and_rebuilds_the_ledger(steps):
    keeper, now_s = books(), 0.0
    log = list(keeper.ledger.foods.values())
    for wait_s, food_id, ml, turnover_ml, visited in steps:
        now_s += wait_s
        cause = Cause(now_s, (Visit(now_s - 0.5, now_s),) if visited else ())
        log += keeper.explain([Movement(food_id, 1, cause, ml, 0.5, 0.03, turnover_ml)], now_s)
        log += keeper.review(now_s)
    left_ml = sum(keeper.ledger.balance(food_id).left.ml for food_id in FOODS)
    moved_ml = sum(step[2] for step in steps)
    assert left_ml == pytest.approx(600 + moved_ml, abs=0.3 * len(steps) + 0.01)
    log += keeper.close(FOODS, now_s)
    assert Ledger.of(log) == keeper.ledger
    for food_id in FOODS:
        assert imbalance_ml(keeper.ledger, food_id) == pytest.approx(0, abs=0.01)
        assert keeper.ledger.balance(food_id).left.ml > -0.01


def test_a_loss_is_a_bite_dated_by_when_the_utensil_left():
    (bite,) = move(books(), -9.0, 5.0)
    assert (bite.time_s, bite.volume.ml, bite.bite, bite.target) == (5.0, 9.0, True, Account.EATEN)
    assert bite.volume.low_ml < 9 < bite.volume.high_ml


def test_a_gain_during_the_same_visit_withdraws_the_bite():
    keeper = books()
    (bite,) = move(keeper, -9.0, 5.0)
    assert [type(each) for each in move(keeper, 9.1, 5.4)] == [Withdrawn]
    assert bite.id not in keeper.ledger.transfers


def test_food_that_shows_from_under_a_napkin_withdraws_its_bite_however_late():
    keeper = books()
    move(keeper, -9.0, 5.0)
    move(keeper, -12.0, 400.0, food_id=2)
    pushed = Movement(1, 1, Cause(5.0, (Visit(4.5, 5.0),)), 9.1, 0.5, 0.03)
    keeper.explain([pushed], 900.0)
    assert bites_ml(keeper) == [12.0]
    assert keeper.ledger.balance(1).added.ml == 0


def test_a_piece_that_comes_back_smaller_revises_its_entry_to_the_difference():
    keeper = books()
    (held,) = move(keeper, -80.0, 5.0)
    assert held.target is Account.HAND
    (bite,) = move(keeper, 69.0, 8.0)
    assert (bite.id, bite.time_s, bite.volume.ml, bite.shared) == (held.id, 5.0, 11.0, False)
    assert keeper.ledger.balance(1).in_hand.ml == keeper.ledger.balance(1).added.ml == 0


def test_a_piece_that_was_long_in_the_hand_gives_only_a_total():
    keeper = books()
    move(keeper, -80.0, 5.0)
    (eaten,) = move(keeper, 50.0, 20.0)
    assert (eaten.target, eaten.volume.ml, eaten.bite) == (Account.EATEN, 30, False)
    assert "only the total" in eaten.doubt


def test_trips_to_the_mouth_share_what_went_from_a_held_piece():
    keeper = books()
    keeper.mouth_s += [3.0, 7.0, 12.0, 17.0, 23.0]
    move(keeper, -80.0, 5.0)
    move(keeper, 50.0, 20.0)
    bites = [(each.time_s, each.volume.ml, each.shared) for each in keeper.ledger.bites]
    assert bites == [(7, 10, True), (12, 10, True), (17, 10, True)]


def test_the_error_of_a_change_is_the_same_however_many_bites_share_it():
    one, three = books(), books()
    move(one, -24.0, 5.0)
    move(three, -24.0, 5.0, 6.5, 8.0)
    sd_ml = one.ledger.balance(1).eaten.sd_ml
    assert three.ledger.balance(1).eaten.sd_ml == pytest.approx(sd_ml, abs=0.01)


def test_a_piece_picked_up_as_the_meal_ends_is_still_in_hand():
    keeper = books()
    move(keeper, -80.0, 5.0)
    keeper.close(FOODS, 7.0)
    assert keeper.ledger.balance(1).in_hand.ml == 80
    assert not keeper.ledger.eaten
    assert ["in hand" in each.text for each in keeper.ledger.doubts.values()] == [True]


def test_more_than_was_taken_is_a_second_helping():
    keeper = books()
    move(keeper, -9.0, 5.0)
    move(keeper, 40.0, 9.0)
    assert bites_ml(keeper) == [9]
    assert keeper.ledger.balance(1).added.ml == 40


@pytest.mark.parametrize(("solid", "eaten_ml", "added_ml"), [(True, 5, 0), (False, 20, 15)])
def test_a_piece_may_come_back_late_and_a_spoonful_may_not(solid, eaten_ml, added_ml):
    keeper = books()
    move(keeper, -20.0, 5.0, solid=solid)
    move(keeper, 15.0, 10.0, solid=solid)
    assert (bites_ml(keeper), keeper.ledger.balance(1).added.ml) == ([eaten_ml], added_ml)


def test_quick_trips_share_their_total():
    keeper = books()
    move(keeper, -24.0, 5.0, 6.5, 8.0)
    assert [(each.time_s, each.volume.ml) for each in keeper.ledger.bites] == [
        (5, 8),
        (6.5, 8),
        (8, 8),
    ]
    assert all(each.shared for each in keeper.ledger.bites)


def test_one_forkful_of_two_foods_is_one_bite_and_counts_for_both():
    keeper = books()
    move(keeper, -9.0, 5.0, food_id=1)
    move(keeper, -4.0, 5.2, food_id=2)
    assert [each.food_id for each in keeper.ledger.bites] == [1]
    assert [keeper.ledger.balance(food_id).eaten.ml for food_id in (1, 2)] == [9, 4]
    assert keeper.ledger.eaten[1].part_of == keeper.ledger.bites[0].id


def test_a_loss_with_no_hand_is_unexplained_and_one_unseen_is_eaten_but_no_bite():
    keeper = books()
    keeper.explain([Movement(1, 1, Cause(5.0), -9.0, 0.5, 0.03)], 6.0)
    keeper.explain([Movement(2, 1, Cause(20.0, (), (10.0, 20.0)), -7.0, 0.5, 0.03)], 21.0)
    assert keeper.ledger.balance(1).unexplained.ml == 9
    assert [(each.unobserved_s, each.bite) for each in keeper.ledger.eaten] == [((10, 20), False)]


def test_a_mixture_goes_down_in_proportion_and_its_bites_are_flagged():
    keeper = books()
    keeper.mix((1, 2), 1.0)
    for time_s in range(5, 45, 5):
        move(keeper, -10.0, time_s)
    assert [keeper.ledger.balance(food_id).eaten.ml for food_id in (1, 2)] == [40, 40]
    assert all("mixture" in each.doubt for each in keeper.ledger.bites)


def test_a_gap_is_reported_when_it_ends_and_a_blink_is_not():
    gaps = Gaps()
    frames = [
        (0.0, ""),
        (0.1, "lost"),
        (0.2, ""),
        (0.3, "lost"),
        (1.0, "away"),
        (2.0, ""),
        (5.0, ""),
    ]
    found = [(g.time_s, g.end_s, g.reason) for frame in frames for g in gaps.note(*frame)]
    assert found == [(0.2, 2.0, "lost"), (2.0, 5.0, "frames are missing")]


def test_a_fork_that_passed_for_food_is_neither_a_helping_nor_a_part_of_the_bite():
    keeper = books()
    move(keeper, 3, 10)
    move(keeper, -12, 11.4)
    assert bites_ml(keeper) == [9] and keeper.ledger.balance(1).added.ml == 0


def test_the_guess_at_the_rest_of_a_piece_widens_each_bite_and_the_total_only_once():
    def intervals(far_side_ml):
        keeper = books()
        for n in range(4):
            for ml, at_s, side_ml in (
                (-100 + 10 * n, 10 * n + 5, 0),
                (90 - 10 * n, 10 * n + 8, far_side_ml),
            ):
                cause = Cause(at_s, (Visit(at_s - 0.5, at_s),))
                noise_ml = (0.25 + side_ml**2) ** 0.5
                moved = Movement(1, 1, cause, ml, noise_ml, 0.03, far_side_ml=side_ml, solid=True)
                keeper.explain([moved], at_s + 1)
        total, reported = keeper.ledger.balance(1).eaten, Meal.of(keeper.ledger).eaten("ml")
        assert bites_ml(keeper) == [10] * 4
        assert reported.high == pytest.approx(total.high_ml, abs=0.02)
        return keeper.ledger.bites[0].volume.sd_ml ** 2, total.sd_ml**2

    for unsure, sure in zip(intervals(2.0), intervals(0.0), strict=True):
        assert unsure - sure == pytest.approx(2.0**2, abs=0.05)


@pytest.mark.parametrize(("visits_s", "doubts"), [((5.0,), 0), ((5.0, 8.0), 1)])
def test_a_helping_that_is_not_seen_before_the_next_visit_may_hide_a_bite(visits_s, doubts):
    keeper = books()
    move(keeper, 40.0, *visits_s)
    keeper.close(FOODS, 60.0)
    assert [each.more_ml > 10 for each in keeper.ledger.doubts.values()] == [True] * doubts
