"""The measures of a meal, a dish or a food. `dictionary.py` defines each of them."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct

from . import curves
from .meal import NUTRIENTS, UNITS, Amount, Meal, Portion

MIN_CURVE_BITES = 5  # three parameters, and two degrees of freedom to judge the fit by
MIN_QUARTER_BITES = 4
CURVE_UNITS = ("ml", "g")
UNKNOWN = {
    "ml": "no volumes",
    "g": "needs weights or a density for every food eaten",
    "": "needs grams and a menu entry for every food eaten",
}


class Timing(Struct, frozen=True):
    bout_gap_s: float = 5.0  # bites closer than this are one bout
    pause_s: float = 30.0  # well over the 10 to 15 s between an adult's bites


@dataclass(frozen=True)
class Empty:
    """Stands for a measure that cannot be given."""

    reason: str


Value = float | Empty
Measures = dict[str, Value]


def measure(meal: Meal, timing: Timing = Timing(), began_s: float | None = None) -> Measures:  # noqa: B008
    """`began_s` is the start that a person gave the meal."""
    times = _times(meal, timing, began_s)
    found = times | _switches(meal, times["duration_s"]) | _quarters(meal)
    for unit in UNITS:
        found |= _amounts(meal, unit, times["duration_s"], times["active_s"])
    for nutrient in NUTRIENTS:
        eaten = meal.eaten(nutrient)
        found[f"eaten_{nutrient}"] = eaten.value if eaten else _unknown(meal, nutrient)
    found["curve_start_s"] = start_s = _too_few(meal, MIN_CURVE_BITES) or _curve_start_s(meal)
    for unit in CURVE_UNITS:
        found |= _curves(meal, unit, start_s)
    return found


def transitions(meal: Meal) -> Counter[tuple[int, int]]:
    """How often a bite of one food was followed by a bite of each."""
    return Counter(pairwise(bite.food_id for bite in meal.bites))


def takings(meal: Meal) -> list[Portion]:
    """The bites, each with all that was on its fork, and what was eaten in no bite."""
    bites = {bite.id: bite for bite in meal.bites}
    return [bites.get(p.id, p) for p in meal.portions if p.bite or p.part_of not in bites]


def totals_at_bites(meal: Meal, unit: str) -> list[tuple[Portion, float]]:
    """Each bite, and all that was eaten up to and with it."""
    total, totals = 0.0, []
    for each in takings(meal):
        total += each.amounts[unit].value if unit in each.amounts else 0.0
        totals += [(each, total)] if each.bite else []
    return totals


def _times(meal: Meal, timing: Timing, began_s: float | None) -> Measures:
    times_s = [bite.time_s for bite in meal.bites]
    # Across food that went unseen, the time between two bites is neither an interval nor a pause.
    unseen = [each.unobserved_s for each in takings(meal) if each.unobserved_s and not each.bite]
    intervals_s = [
        later - earlier
        for earlier, later in pairwise(times_s)
        if not any(start < later and earlier < end for start, end in unseen)
    ]
    pauses_s = [each for each in intervals_s if each >= timing.pause_s]
    bouts = len(times_s) - sum(each < timing.bout_gap_s for each in intervals_s)
    served_s = [food.first_seen_s for food in meal.foods.values() if food.first_seen_s is not None]
    served_s = served_s if began_s is None else [began_s]

    none, one = _too_few(meal, 1), _too_few(meal, 2)
    unserved = None if served_s else Empty("the time of serving is not known")
    no_interval = one or (None if intervals_s else Empty("no interval was seen whole"))
    no_spread = _too_few(meal, 3) or (Empty("too few intervals") if len(intervals_s) < 2 else None)
    duration_s = one or times_s[-1] - times_s[0]
    active_s = one or max(times_s[-1] - times_s[0] - sum(pauses_s), 0.0)
    return {
        "bites": len(times_s),
        "first_bite_s": none or times_s[0],
        "last_bite_s": none or times_s[-1],
        "latency_s": none or unserved or times_s[0] - min(served_s),
        "duration_s": duration_s,
        "active_s": active_s,
        "pauses": one or len(pauses_s),
        "paused_s": one or float(sum(pauses_s)),
        "bouts": bouts,
        "bites_per_bout": none or len(times_s) / bouts,
        "interval_mean_s": no_interval or statistics.fmean(intervals_s),
        "interval_median_s": no_interval or statistics.median(intervals_s),
        "interval_sd_s": no_spread or float(np.std(intervals_s, ddof=1)),
        "interval_iqr_s": no_spread or _iqr(intervals_s),
        "bites_per_min": _per_minute(len(times_s), duration_s),
        "bites_per_active_min": _per_minute(len(times_s), active_s),
    }


def _switches(meal: Meal, duration_s: Value) -> Measures:
    told_apart = any(food.name or food.was_seen for food in meal.foods.values())
    why = _too_few(meal, 2) or (None if told_apart else Empty("the bites name no food"))
    switches = sum(count for (a, b), count in transitions(meal).items() if a != b)
    return {
        "switches": why or switches,
        "switches_per_min": why or _per_minute(switches, duration_s),
        "switches_per_bite": why or switches / len(meal.bites),
    }


def _quarters(meal: Meal) -> Measures:
    names = [f"quarter_{n}_share" for n in (1, 2, 3, 4)]
    unit = "g" if meal.knows("g") else "ml"
    if why := _too_few(meal, MIN_QUARTER_BITES) or _nothing(meal, meal.eaten(unit), unit):
        return dict.fromkeys(names, why)
    first_s, last_s = meal.bites[0].time_s, meal.bites[-1].time_s
    sums = [0.0] * 4
    for portion in meal.portions:
        if amount := portion.amounts.get(unit):
            quarter = int(4 * (portion.time_s - first_s) / (last_s - first_s))
            sums[min(max(quarter, 0), 3)] += amount.value
    return {name: each / sum(sums) for name, each in zip(names, sums, strict=True)}


def _amounts(meal: Meal, unit: str, duration_s: Value, active_s: Value) -> Measures:
    eaten = meal.eaten(unit)
    sized = [bite for bite in meal.bites if unit in bite.amounts]
    # An even share of a sum has the right mean, but says nothing of spread or trend.
    single = [(bite.time_s / 60, bite.amounts[unit].value) for bite in sized if not bite.shared]
    unknown = None if eaten else _unknown(meal, unit)
    total = eaten.value if eaten else _unknown(meal, unit)
    unbounded = unknown or Empty("weighed or typed in, so it has no interval")
    no_size = unknown or (None if sized else Empty("no bite has a size"))
    few = len({minute for minute, _ in single}) < 3
    no_trend = unknown or (Empty("needs 3 bites measured one by one") if few else None)
    minutes, sizes = [minute for minute, _ in single], [size for _, size in single]
    return {
        f"eaten_{unit}": total,
        f"eaten_low_{unit}": eaten.low if eaten and eaten.low is not None else unbounded,
        f"eaten_high_{unit}": eaten.high if eaten and eaten.high is not None else unbounded,
        f"{unit}_per_min": _per_minute(total, duration_s),
        f"{unit}_per_active_min": _per_minute(total, active_s),
        f"bite_mean_{unit}": no_size or statistics.fmean(b.amounts[unit].value for b in sized),
        f"bite_sd_{unit}": no_trend or float(np.std(sizes, ddof=1)),
        f"bite_trend_{unit}_per_min": no_trend or statistics.linear_regression(minutes, sizes)[0],
    }


def _curve_start_s(meal: Meal) -> float:
    """One usual interval before the first bite, so that a steady eater's line starts from zero."""
    times_s = [bite.time_s for bite in meal.bites]
    usual_s = statistics.median(later - earlier for earlier, later in pairwise(times_s))
    served_s = min(food.first_seen_s or 0.0 for food in meal.foods.values())
    return max(times_s[0] - usual_s, min(served_s, times_s[0]))


def curve_columns(unit: str) -> dict[str, list[str]]:
    """For each curve, the names of its three parameters, its R² and its RMSE."""
    logistic = [f"theta_{unit}_per_min", f"r_per_min_{unit}", f"emax_{unit}"]
    parameters = {
        "quadratic": [f"a_{unit}", f"b_{unit}_per_min", f"c_{unit}_per_min2"],
        "logistic": logistic,
        "logistic_free": logistic,
    }
    return {
        curve: [f"{curve}_{name}" for name in (*names, f"r2_{unit}", f"rmse_{unit}")]
        for curve, names in parameters.items()
    }


def _curves(meal: Meal, unit: str, start_s: Value) -> Measures:
    found = {}
    for names, fit in zip(curve_columns(unit).values(), _fits(meal, unit, start_s), strict=True):
        values = [fit] * 5 if isinstance(fit, Empty) else [*fit.parameters, fit.r2, fit.rmse]
        found |= dict(zip(names, values, strict=True))
    return found


def _fits(meal: Meal, unit: str, start_s: Value) -> Iterator[curves.Fit | Empty]:
    eaten = meal.eaten(unit)
    points = [(b.time_s, total) for b, total in totals_at_bites(meal, unit) if unit in b.amounts]
    distinct = min(map(len, map(set, zip(*points, strict=True))), default=0)
    if not eaten or isinstance(start_s, Empty) or distinct < MIN_CURVE_BITES or eaten.value <= 0:
        few = Empty(f"needs {MIN_CURVE_BITES} bites with a size")
        yield from [few if eaten else _unknown(meal, unit)] * 3
        return
    times_s, totals = np.array(points).T
    t_min = (times_s - start_s) / 60
    yield curves.fit_quadratic(t_min, totals)
    held = curves.fit_logistic(t_min, totals, eaten.value)
    yield held or Empty("the fit did not converge")
    free = held and curves.fit_free_logistic(t_min, totals, held)
    yield free or Empty("the intake does not level off enough to fit Emax")


def _too_few(meal: Meal, needed: int) -> Empty | None:
    if len(meal.bites) >= needed:
        return None
    return Empty(f"needs {needed} bites" if meal.bites else "no bites")


def _nothing(meal: Meal, eaten: Amount | None, unit: str) -> Empty | None:
    if not eaten:
        return _unknown(meal, "g" if meal.foods else unit)
    if meal.bites[0].time_s == meal.bites[-1].time_s:
        return Empty("all bites have the same time")
    return None if eaten.value > 0 else Empty("nothing was eaten")


def _unknown(meal: Meal, unit: str) -> Empty:
    return Empty(UNKNOWN.get(unit, UNKNOWN[""]) if meal.foods else "no food was seen")


def _per_minute(amount: Value, span_s: Value) -> Value:
    if isinstance(amount, Empty) or isinstance(span_s, Empty):
        return amount if isinstance(amount, Empty) else span_s
    return 60 * amount / span_s if span_s > 1e-6 else Empty("no time to divide by")


def _iqr(values: list[float]) -> float:
    lower, _, upper = statistics.quantiles(values, method="inclusive")  # as R and NumPy do
    return upper - lower
