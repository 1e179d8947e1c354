import numpy as np
import pytest
from mealscope.analysis.agreement import (
    agreement,
    detections,
    icc,
    likeliest_lag_s,
    match,
    proportion,
)
from mealscope.analysis.comparison import difference, mean_curves, scores
from scipy import stats


def points(*times_s):
    return [(each, each) for each in times_s]


def test_matching_is_one_to_one_and_makes_every_pair_it_can():
    assert match([9.2, 10.1], points(10), 1) == [(1, 0)]
    assert match([10.0, 11.0], points(9.1, 10.1), 1) == [(0, 0), (1, 1)]  # nearest first makes one
    assert match([], points(1), 1) == []


def test_each_rule_counts_its_own_matches():
    found = detections([10.5, 21.5, 34, 48, 90], [(10, 12), (20, 22), (30, 32), (40, 42)])
    assert [each.matched for each in found.values()] == [1, 2, 3, 4, 2]
    inside = found["inside the interval"]
    assert (inside.precision, inside.recall, inside.f1) == pytest.approx((0.4, 0.5, 4 / 9))
    assert "inside the interval" not in detections([1.0], points(1))
    assert detections([], points(1))["within 1 s"].precision is None


def test_a_wrong_clock_is_found():
    times_s = np.cumsum(np.random.default_rng(0).uniform(3, 20, 30))
    assert likeliest_lag_s(list(times_s), points(*(times_s[3:] - 42))) == pytest.approx(42)


def test_limits_of_agreement_equal_those_worked_out_on_paper():
    found = agreement([11, 19, 33], [10, 20, 30])  # errors 1, -1, 3: mean 1, SD 2
    assert (found.bias, found.lower_limit, found.upper_limit) == pytest.approx((1, -2.92, 4.92))
    assert found.bias_high == pytest.approx(1 + 4.302653 * 2 / 3**0.5)
    assert agreement([1], [2]).lower_limit is agreement([1, 2], [2, 4]).icc is None
    assert agreement([1, 2, 3], [1, 2, 3]).icc == 1


def test_icc_agrees_with_pingouin():
    pandas, pingouin = pytest.importorskip("pandas"), pytest.importorskip("pingouin")
    rng = np.random.default_rng(1)
    for n, noise in [(6, 3), (25, 1), (40, 8)]:
        ratings = rng.normal(20, 5, (n, 1)) + rng.normal([0, 2], noise, (n, 2))
        long = pandas.DataFrame(ratings).reset_index().melt("index")
        theirs = pingouin.intraclass_corr(long, "index", "variable", "value").iloc[1]
        value, *interval = icc(ratings)
        assert theirs["Type"] in ("ICC2", "ICC(A,1)")
        assert value == pytest.approx(theirs["ICC"])
        assert interval == pytest.approx(list(theirs.iloc[-1]), abs=0.0051)  # it rounds them


def test_conditions_are_compared_by_participant():
    meals = [("a", "P1", 1), ("a", "P1", 3), ("b", "P1", 5), ("a", "P2", None)]
    rows = [{"condition": c, "participant": p, "bites": n} for c, p, n in meals]
    assert scores(rows, "bites") == {"a": {"P1": 2}, "b": {"P1": 5}}


def test_differences_agree_with_scipy():
    a, b = [3.0, 5, 9, 4], [1.0, 4, 4, 4.5]
    paired = difference(dict(zip("pqrs", a, strict=True)), dict(zip("pqrs", b, strict=True)))
    apart = difference(dict(zip("pqrs", a, strict=True)), dict(zip("wxyz", b, strict=True)))
    assert (paired.low, paired.high) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert (apart.low, apart.high) == pytest.approx(welch)


def test_proportional_bias_agrees_with_scipy():
    rng = np.random.default_rng(2)
    reference = rng.uniform(100, 600, 15)
    measured = 0.9 * reference + rng.normal(5, 12, 15)
    found, errors = proportion(list(measured), list(reference)), measured - reference
    line = stats.linregress((measured + reference) / 2, errors)
    assert (found.slope, found.slope_p) == pytest.approx((line.slope, line.pvalue))
    assert (found.slope_low, found.slope_high) == pytest.approx(
        stats.t.interval(0.95, 13, line.slope, line.stderr)
    )
    percent = stats.ttest_1samp(100 * errors / reference, 0).confidence_interval()
    assert (found.bias_percent_low, found.bias_percent_high) == pytest.approx(percent)
    assert proportion([1, 2], [0, 2]) == type(found)()


def test_a_mean_curve_is_of_participants_and_a_meal_that_is_over_keeps_its_total():
    curves = [
        ("P1", [0, 60], [10, 20]),
        ("P1", [0, 60], [10, 40]),
        ("P2", [0, 120], [4, 50]),
        ("P3", [0], [7]),
    ]
    meals = [{"condition": "a", "participant": p, "intake": {"g": (t, g)}} for p, t, g in curves]
    times_s, found = mean_curves(meals, "g")
    for at, totals in [(0, [10, 4, 7]), (times_s.index(90), [30, 4, 7]), (-1, [30, 50, 7])]:
        mean = found["a"][at]
        assert (mean.low, mean.high) == pytest.approx(
            stats.ttest_1samp(totals, 0).confidence_interval()
        )
