from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.analysis.corrections import (
    Add,
    Corrected,
    Delete,
    Merge,
    Reassign,
    Rename,
    Retime,
    correct,
)
from mealscope.analysis.meal import Meal
from mealscope.files.errors import InputError
from mealscope.intake.ledger import Ledger
from mealscope.intake.log import read_log

EVENTS = read_log(Path(__file__).parents[1] / "app/lunch/events.jsonl")
BITE, FOOD, TIME = st.integers(1, 17), st.integers(1, 4), st.floats(0, 100)
EDITS = st.one_of(
    st.builds(Delete, BITE),
    st.builds(Add, BITE, TIME, FOOD, st.none() | st.floats(1, 20)),
    st.builds(Retime, BITE, TIME),
    st.builds(Reassign, BITE, FOOD),
    st.builds(Rename, FOOD, st.text(max_size=3)),
    st.builds(Merge, FOOD, FOOD),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(EDITS, max_size=12))
def test_no_corrections_make_or_lose_food(edits):
    corrected = Corrected(Ledger.of(EVENTS))
    for edit in edits:
        with suppress(InputError):
            corrected.apply(edit)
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
