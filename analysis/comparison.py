"""Conditions side by side. The participant is the unit: one person's meals are averaged first."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .dictionary import MEASURES, Columns
from .meal import Meal
from .tables import Record, values

Scores = dict[str, float]  # by participant
Curve = tuple[list[float], list[float]]  # seconds from the first bite, and the total by then
CURVE_POINTS = 121
COMPARED = {
    "eaten_g": "Weight eaten",
    "eaten_ml": "Volume eaten",
    "eaten_kcal": "Energy eaten",
    "g_per_min": "Eating rate by weight",
    "ml_per_min": "Eating rate by volume",
    "kcal_per_min": "Energy intake rate",
    "bite_mean_g": "Bite weight",
    "bite_mean_ml": "Bite volume",
    "bites": "Bites",
    "bites_per_min": "Bite rate",
    "duration_s": "Duration",
    "latency_s": "Latency",
    "active_s": "Active time",
    "interval_median_s": "Median interval",
    "switches_per_bite": "Switches a bite",
    "chews_per_bite": "Chews a bite",
    "chews_per_g": "Chews a gram",
    "oral_exposure_s_per_g": "Oral exposure a gram",
    "quadratic_c_g_per_min2": "Quadratic c by weight",
    "quadratic_c_ml_per_min2": "Quadratic c by volume",
}
CONDITIONS: Columns = {
    "measure": ("", "A column of meals.csv"),
    "unit": ("", "Its unit"),
    "condition": ("", "From the manifest"),
    "minus": ("", "Empty for the condition's mean; else the condition that is subtracted"),
    "kind": ("", "mean, paired difference or Welch difference"),
    "participants": ("", "How many it rests on"),
    "value": ("", "The mean of the participants' means, or the difference"),
    "low": ("", "Lower end of its 95% t interval"),
    "high": ("", "Upper end of its 95% t interval"),
}


@dataclass(frozen=True)
class Mean:
    value: float
    n: int
    low: float | None = None  # of the 95% interval
    high: float | None = None
    paired: bool = False


def is_included(meal: Record) -> bool:
    """A meal in which no food was seen has no bites, but that is not a count of none."""
    seen = (
        meal.get("bites") or meal.get("eaten_ml") is not None or meal.get("eaten_share") is not None
    )
    return bool(seen) and not meal.get("excluded")


def compare_conditions(meals: list[Record]) -> list[Record]:
    """For each measure, every condition's mean and then its difference from the first."""
    rows = []
    for measure in COMPARED:
        found = scores(meals, measure)
        first = next(iter(found), "")
        centres = [(name, False, mean(list(own.values()))) for name, own in found.items()]
        centres += [
            (n, True, difference(own, found[first])) for n, own in found.items() if n != first
        ]
        for name, is_difference, centre in centres:
            if centre:
                kind = f"{'paired' if centre.paired else 'Welch'} difference"
                labels = name, first * is_difference, kind if is_difference else "mean"
                row = (
                    measure,
                    MEASURES[measure][0],
                    *labels,
                    centre.n,
                    centre.value,
                    centre.low,
                    centre.high,
                )
                rows.append(values(dict(zip(CONDITIONS, row, strict=True))))
    return rows


def intake_curves(meal: Meal) -> dict[str, Curve]:
    """By unit. What was eaten before the first bite counts at that bite."""
    first_s = next((each.time_s for each in [*meal.bites, *meal.portions]), 0.0)
    times_s = [max(each.time_s - first_s, 0.0) for each in meal.portions]
    order = np.argsort(times_s, kind="stable").tolist()
    curves = {}
    for unit in filter(meal.knows, ("g", "ml")):
        sizes = [a.value if (a := meal.portions[at].amounts.get(unit)) else 0.0 for at in order]
        curves[unit] = sorted(times_s), np.cumsum(sizes).tolist()
    return curves


def mean_curves(meals: list[Record], unit: str) -> tuple[list[float], dict[str, list[Mean]]]:
    """Times, and each condition's mean total at each. A meal that is over keeps its total."""
    longest_s = max(max(meal["intake"][unit][0], default=0.0) for meal in meals)
    times_s = np.linspace(0, longest_s, CURVE_POINTS)
    rows = []
    for meal in meals:
        own_s, totals = meal["intake"][unit]
        rows.append(
            meal | {"totals": np.array([0.0, *totals])[np.searchsorted(own_s, times_s, "right")]}
        )
    return times_s.tolist(), {
        condition: list(filter(None, map(mean, np.array(list(people.values())).T.tolist())))
        for condition, people in scores(rows, "totals").items()
    }


def scores(meals: list[Record], measure: str) -> dict[str, Scores]:
    """By condition, in the manifest's order."""
    found = {meal["condition"]: defaultdict(list) for meal in meals}
    for meal in meals:
        if meal.get(measure) is not None:
            found[meal["condition"]][meal["participant"]].append(meal[measure])
    return {
        condition: {participant: sum(own) / len(own) for participant, own in people.items()}
        for condition, people in found.items()
    }


def mean(numbers: list[float], paired: bool = False) -> Mean | None:
    if len(numbers) < 2:
        return Mean(numbers[0], 1, paired=paired) if numbers else None
    n, centre = len(numbers), float(np.mean(numbers))
    reach = float(stdtrit(n - 1, 0.975) * np.std(numbers, ddof=1) / n**0.5)
    return Mean(centre, n, centre - reach, centre + reach, paired)


def difference(own: Scores, reference: Scores) -> Mean | None:
    """Paired, on those who ate in both conditions. If nobody did, by Welch's interval."""
    if both := [own[each] - reference[each] for each in own if each in reference]:
        return mean(both, paired=True)
    if not own or not reference:
        return None
    groups = [np.array(list(each.values())) for each in (own, reference)]
    centre, n = float(groups[0].mean() - groups[1].mean()), len(own) + len(reference)
    if min(map(len, groups)) < 2 or not any(np.ptp(group) for group in groups):
        return Mean(centre, n)
    variances = np.array([group.var(ddof=1) / len(group) for group in groups])
    freedom = variances.sum() ** 2 / (variances**2 / [len(group) - 1 for group in groups]).sum()
    reach = float(stdtrit(freedom, 0.975) * variances.sum() ** 0.5)
    return Mean(centre, n, centre - reach, centre + reach)
