"""Conditions side by side. The participant is the unit: one person's meals are averaged first."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .tables import Record

Scores = dict[str, float]  # by participant


@dataclass(frozen=True)
class Mean:
    value: float
    n: int
    low: float | None = None  # of the 95% interval
    high: float | None = None
    paired: bool = False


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


def mean(values: list[float], paired: bool = False) -> Mean | None:
    if len(values) < 2:
        return Mean(values[0], 1, paired=paired) if values else None
    n, centre = len(values), float(np.mean(values))
    reach = float(stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / n**0.5)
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
