from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.analysis.corrections import Corrected, correct
from mealscope.analysis.edits import (
    Accept,
    Add,
    Bound,
    Delete,
    Merge,
    Reassign,
    Recode,
    Rename,
    Retime,
    Split,
)
from mealscope.analysis.meal import Meal
from mealscope.analysis.measures import totals_at_bites
from mealscope.files.errors import InputError
from mealscope.intake.events import Account, Volume
from mealscope.intake.ledger import Ledger
from mealscope.intake.log import read_log
from msgspec.structs import replace

EVENTS = read_log(Path(__file__).parents[1] / "app/lunch/events.jsonl")
BITE_1 = Ledger.of(EVENTS).transfers[1]
# The first bite of rice has 3 mL of the second food on its fork, and both have a common error.
FORKFUL = [
    replace(BITE_1, common_sd_ml=0.4),
    replace(
        BITE_1,
        id=15,
        food_id=2,
        volume=Volume.around(3, 0.2),
        bite=False,
        part_of=1,
        common_sd_ml=0.1,
    ),
]
BITE, FOOD, TIME = st.integers(1, 17), st.integers(1, 4), st.floats(0, 100)
EDITS = st.one_of(
    st.builds(Delete, BITE),
    st.builds(Add, BITE, TIME, FOOD, st.none() | st.floats(1, 20)),
    st.builds(Retime, BITE, TIME),
    st.builds(Reassign, BITE, FOOD),
    st.builds(Rename, FOOD, st.text(max_size=3)),
    st.builds(Merge, FOOD, FOOD),
    st.builds(Split, BITE, st.lists(TIME, min_size=1, max_size=3), BITE),
    st.builds(Recode, FOOD, st.lists(TIME, min_size=1, max_size=6), st.integers(15, 40)),
    st.builds(Bound, st.none() | TIME, st.none() | TIME),
    st.builds(Accept, BITE),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(EDITS, max_size=12))
def test_no_corrections_make_or_lose_food(edits):
    corrected = Corrected(Ledger.of([*EVENTS, *FORKFUL]))
    for edit in edits:
        with suppress(InputError):
            corrected.apply(edit)
    corrected.leave_out_what_is_beyond_the_meal()
    meal = Meal.of(corrected.ledger)
    balances = [food.balance for food in meal.foods.values()]
    for b in balances:
        went = b.eaten.ml + b.left.ml + b.in_hand.ml + b.discarded.ml + b.unexplained.ml
        assert b.served.ml + b.added.ml == pytest.approx(went, abs=0.01)
    assert sum(b.served.ml + b.added.ml for b in balances) == 420
    assert meal.eaten("ml").value == pytest.approx(sum(b.eaten.ml for b in balances), abs=0.01)


def test_deleting_a_bite_that_was_added_leaves_no_trace():
    corrected = correct(Ledger.of(EVENTS), [Add(20, 80.0, 1, 15.0), Delete(20)])
    assert corrected.ledger.balance(1) == Ledger.of(EVENTS).balance(1)


def test_corrections_are_told_by_time_and_food():
    corrected = correct(Ledger.of(EVENTS), [Retime(1, 8.5), Delete(1), Merge(3, 1)])
    assert corrected.sentences == [
        "Moved the bite of rice at 10.0 s to 8.5 s",
        "Deleted the bite of rice at 8.5 s",
        "Merged =1+1 into rice",
    ]


def bites(*edits, events=EVENTS):
    meal = Meal.of(correct(Ledger.of(events), list(edits)).ledger)
    return meal, [(b.time_s, b.amounts["ml"].value, b.shared) for b in meal.of_food(1).bites]


def test_a_split_keeps_the_total_and_its_interval():
    meal, found = bites(Split(8, [46.0, 49.0, 53.0], 20))
    assert found[-3:] == [(46, 5, True), (49, 5, True), (53, 5, True)]
    assert meal.eaten("ml").high == pytest.approx(bites()[0].eaten("ml").high)


def test_at_a_coders_times_a_bite_that_both_have_keeps_its_size():
    _, found = bites(Recode(1, [11.0, 15.0, 38.0, 47.0, 52.0], 20))
    assert found == [
        (11, 12, False),
        (15, 10, False),
        (38, 18, True),
        (47, 7.5, True),
        (52, 7.5, True),
    ]


def test_a_coders_times_leave_the_hand_and_the_dish_as_they_were():
    from_hand = replace(Ledger.of(EVENTS).transfers[14], id=15, source=Account.HAND, time_s=71.0)
    before, after = (
        bites(*e, events=[*EVENTS, from_hand])[0] for e in ([], [Recode(3, [70.0], 20)])
    )
    for account in ("eaten", "left", "in_hand"):
        old, new = (getattr(each.foods[3].balance, account).ml for each in (before, after))
        assert old == new


def test_what_is_outside_the_meal_is_not_eaten_whenever_the_bounds_were_set():
    meal, found = bites(Bound(12.0, 65.0), Retime(2, 11.0))
    assert [time_s for time_s, *_ in found] == [36, 38]
    assert meal.eaten("ml").value == 80 - 12 - 10 - 4


@pytest.mark.parametrize(
    ("edit", "first", "eaten_ml"),
    [
        (Retime(1, 12.0), [(12, 15), (14, 10)], 83),
        (Delete(1), [(14, 10), (22, 8)], 68),
        (Split(1, [8.0, 11.0], 20), [(8, 7.5), (11, 7.5)], 83),
        (Recode(1, [12.0, 37.0], 20), [(12, 25), (22, 8)], 83),
        (Recode(2, [23.0, 61.0], 20), [(10, 15), (14, 10)], 83),
    ],
)
def test_a_bite_takes_along_the_other_food_on_its_fork(edit, first, eaten_ml):
    before, after = (bites(*edits, events=[*EVENTS, *FORKFUL])[0] for edits in ([], [edit]))
    assert [(bite.time_s, bite.amounts["ml"].value) for bite in after.bites[:2]] == first
    assert totals_at_bites(after, "ml")[0][1] == first[0][1]
    assert after.eaten("ml").value == eaten_ml
    if eaten_ml == 83:
        assert after.eaten("ml").high == pytest.approx(before.eaten("ml").high, abs=0.01)
