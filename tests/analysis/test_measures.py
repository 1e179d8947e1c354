from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mealscope.analysis import dictionary
from mealscope.analysis.meal import Amount, Food, Meal, Portion
from mealscope.analysis.measures import Empty, Timing, measure, transitions
from mealscope.analysis.summary import summarise
from mealscope.viz.pages.report import meal_report

FOODS = {n: Food(n, name, frozenset({"g"}), first_seen_s=4.0) for n, name in [(1, "a"), (2, "b")]}


def meal(*bites, **marks):
    portions = [
        Portion(n, float(t), food, {} if g is None else {"g": Amount(g)}, **marks.get(f"b{n}", {}))
        for n, (t, food, g) in enumerate(bites, 1)
    ]
    return Meal(FOODS, portions)


SIX = [(10, 1, 12), (13, 1, 10), (22, 2, 8), (62, 1, 6), (66, 2, 8), (70, 2, 4)]


def test_measures_equal_those_worked_out_on_paper():
    # Intervals: 3, 9, 40, 4, 4. Times less their mean of 40.5: -30.5 -27.5 -18.5 21.5 25.5 29.5.
    expected = {
        "bites": 6,
        "latency_s": 6,
        "duration_s": 60,
        "pauses": 1,
        "active_s": 20,
        "bouts": 3,
        "bites_per_bout": 2,
        "interval_mean_s": 12,
        "interval_median_s": 4,
        "interval_sd_s": (1002 / 4) ** 0.5,
        "interval_iqr_s": 5,
        "bites_per_min": 6,
        "bites_per_active_min": 18,
        "eaten_g": 48,
        "g_per_min": 48,
        "g_per_active_min": 144,
        "bite_mean_g": 8,
        "bite_sd_g": 8**0.5,
        "bite_trend_g_per_min": 60 * -338 / 4011.5,
        "switches": 3,
        "switches_per_min": 3,
        "switches_per_bite": 0.5,
        "quarter_1_share": 30 / 48,
        "quarter_2_share": 0,
        "quarter_3_share": 0,
        "quarter_4_share": 18 / 48,
        "curve_start_s": 6,
    }
    found = measure(meal(*SIX))
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert transitions(meal(*SIX)) == {(1, 1): 1, (1, 2): 2, (2, 1): 1, (2, 2): 1}


def test_a_food_has_measures_of_its_own():
    found = measure(meal(*SIX).of_food(2))
    assert [found[n] for n in ("bites", "latency_s", "duration_s", "eaten_g")] == [3, 18, 48, 20]


def test_the_bout_gap_and_the_pause_are_settings():
    found = measure(meal(*SIX), Timing(bout_gap_s=4, pause_s=9))
    assert (found["bouts"], found["pauses"], found["active_s"]) == (5, 2, 11)


def test_too_few_bites_give_a_reason_and_never_zero():
    found = measure(meal(SIX[0]))
    assert found["duration_s"] == found["g_per_min"] == Empty("needs 2 bites")
    assert found["quadratic_b_g_per_min"] == Empty("needs 5 bites with a size")
    assert found["eaten_ml"] == Empty("no volumes")
    assert measure(meal())["latency_s"] == Empty("no bites")


def test_a_bite_with_no_weight_counts_as_a_bite_only():
    found = measure(meal(*SIX, (75, 1, None)))
    assert (found["bites"], found["eaten_g"], found["bite_mean_g"]) == (7, 48, 8)


def test_even_shares_say_nothing_of_spread():
    found = measure(meal(*SIX, b1={"shared": True}, b2={"shared": True}, b3={"shared": True}))
    assert (found["bite_mean_g"], found["bite_sd_g"]) == (8, 2)


def test_time_in_which_food_went_unseen_is_no_pause():
    unseen = {"bite": False, "unobserved_s": (30.0, 55.0)}
    found = measure(meal(*SIX[:3], (40, 1, 20), *SIX[3:], b4=unseen))
    assert [found[n] for n in ("bites", "eaten_g", "pauses", "interval_mean_s")] == [6, 68, 0, 5]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(4, 12), st.integers(1, 2), st.none() | st.sampled_from([0, 0.5, 9])),
        max_size=12,
    )
)
def test_any_meal_has_a_report_and_for_each_measure_a_number_or_a_reason(bites):
    facts = {"corrected": False, "source": "", "time_means": ""}
    summary = summarise(meal(*sorted(bites, key=lambda each: each[0])), facts, Timing(), {})
    for name in dictionary.MEASURES:
        value = summary.figures[name]
        assert name in summary.figures["empty"] if value is None else abs(value) < float("inf")
    assert meal_report(summary, "meal")


def test_the_dictionary_defines_every_measure():
    assert measure(meal(*SIX)).keys() == dictionary.MEASURES.keys() - dictionary.ORAL.keys()
    assert all(meaning for table in dictionary.STUDY.values() for _, meaning in table.values())


def test_the_docs_name_every_column():
    docs = (Path(__file__).parents[2] / "docs/measures.md").read_text(encoding="utf-8")
    names = {*dictionary.FOODS, *dictionary.BITES, *dictionary.INTAKE, *dictionary.MEASURES}
    patterns = ("_low", "_high", "kcal", "_g", "g_per", "logistic_free", "quarter_")
    spelled_out = [name for name in names if not any(each in name for each in patterns)]
    assert [name for name in [*spelled_out, *dictionary.QUALITY] if f"`{name}`" not in docs] == []
