import numpy as np
import pytest
from mealscope.analysis import curves
from mealscope.analysis.meal import Amount, Food, Meal, Portion
from mealscope.analysis.measures import Empty, measure
from scipy.optimize import curve_fit

T_MIN = np.arange(1, 41) / 4


def thomas(t, theta, r, emax):
    growth = np.exp((r + theta / emax) * t)
    return emax * (growth - 1) / (growth + emax * r / theta)


def measures_of(totals):
    sizes = np.diff(totals, prepend=0.0)
    bites = [Portion(n, 100 + 60 * t, 1, {"g": Amount(sizes[n])}) for n, t in enumerate(T_MIN)]
    return measure(Meal({1: Food(1, "", frozenset({"g"}))}, bites))


def test_the_logistic_curve_has_its_published_value():
    assert curves.logistic(np.array(3.0), 30, 0.25, 300) == pytest.approx(104.0186, abs=1e-4)


def test_a_meal_gives_back_its_quadratic():
    found = measures_of(5 + 60 * T_MIN - 2 * T_MIN**2)
    names = ["a_g", "b_g_per_min", "c_g_per_min2", "r2_g", "rmse_g"]
    assert [found[f"quadratic_{n}"] for n in names] == pytest.approx([5, 60, -2, 1, 0], abs=1e-6)


@pytest.mark.parametrize("truth", [(30, 0.25, 300), (120, -0.05, 500), (5, 0.9, 200)])
def test_a_meal_gives_back_its_logistic_curve(truth):
    found = measures_of(thomas(T_MIN, *truth))
    names = ["theta_g_per_min", "r_per_min_g", "emax_g"]
    assert [found[f"logistic_free_{n}"] for n in names] == pytest.approx(truth, rel=1e-4)


def test_noisy_bites_give_the_least_squares_fit_near_the_truth():
    totals = thomas(T_MIN, 30, 0.25, 300) + np.random.default_rng(0).normal(0, 3, len(T_MIN))
    best, _ = curve_fit(lambda t, theta, r: thomas(t, theta, r, 300), T_MIN, totals, (10, 0.1))
    fit = curves.fit_logistic(T_MIN, totals, 300)
    assert fit.parameters[:2] == pytest.approx(best, rel=1e-4)
    assert fit.parameters[:2] == pytest.approx((30, 0.25), rel=0.05)
    assert fit.rmse == pytest.approx(3, rel=0.3)


def test_a_steady_eater_has_no_ceiling_to_fit():
    found = measures_of(40 * T_MIN)
    assert isinstance(found["logistic_free_emax_g"], Empty)
    assert found["logistic_emax_g"] == pytest.approx(400)
