"""A meal as rows. `dictionary.py` defines their columns."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .dictionary import SWITCHES
from .meal import NUTRIENTS, UNITS, Amount, Meal, Portion
from .measures import Empty, Measures

Record = dict[str, Any]
DECIMALS = 4
BITE_SPREAD = 0.4  # one eater's bites vary by about this share of their mean
ACCOUNTS = ("served", "added", "eaten", "left", "in_hand", "discarded", "unexplained")
SIZE_COLUMNS = {
    "ml": ("volume_ml", "volume_low_ml", "volume_high_ml"),
    "g": ("grams", "grams_low", "grams_high"),
    "kcal": ("kcal", "kcal_low", "kcal_high"),
}


def values(measures: Mapping[str, Any]) -> Record:
    """Fit to be written: rounded, and None for what is empty."""
    return {name: _plain(value) for name, value in measures.items()}


def reasons(measures: Measures) -> dict[str, str]:
    return {name: value.reason for name, value in measures.items() if isinstance(value, Empty)}


def why_empty(reasons: Mapping[str, str]) -> str:
    """The reasons in one cell: each once, after the first column that it explains."""
    columns = defaultdict(list)
    for name, reason in reasons.items():
        columns[reason].append(name)
    return "; ".join(
        f"{names[0]}{' etc.' * (len(names) > 1)}: {reason}" for reason, names in columns.items()
    )


def food_rows(meal: Meal, measures: dict[int, Measures], diners: dict[int, str]) -> list[Record]:
    order = list(dict.fromkeys(bite.food_id for bite in meal.bites))
    rows = []
    for food in meal.foods.values():
        own = {name: value for name, value in measures[food.id].items() if name not in SWITCHES}
        row = {
            "food_id": food.id,
            "dish_id": food.dish_id,
            "name": food.name,
            "diner": diners.get(food.dish_id or 0, ""),
            "first_seen_s": food.first_seen_s,
            **dict(zip(("x_m", "y_m", "z_m"), food.centre_m or (), strict=False)),
            **_interval("served", "g", food.served_g),
            **_interval("left", "g", food.left_g),
            "density_g_per_ml": food.density_g_per_ml,
            "grams_from": food.grams_from,
            "first_bite_order": order.index(food.id) + 1 if food.id in order else None,
            "mixed_with": " ".join(map(str, food.mixed_with)),
            "doubt": food.doubt,
            "correction": food.corrected,
            "why_empty": why_empty(reasons(own)),
        }
        for account in ACCOUNTS if food.balance else ():
            volume = getattr(food.balance, account)
            names = _interval(account, "ml", None)
            row |= dict(zip(names, (volume.ml, volume.low_ml, volume.high_ml), strict=True))
        rows.append(values(own | row))
    return rows


def bite_rows(meal: Meal, diners: dict[int, str]) -> list[Record]:
    rows = []
    for number, bite in enumerate(meal.bites, 1):
        row = {
            "bite": number,
            "bite_id": bite.id,
            "end_s": bite.end_s,
            "interval_s": bite.time_s - meal.bites[number - 2].time_s if number > 1 else None,
            "shared": bite.shared,
            "correction": bite.corrected,
            **_describe(meal, bite, diners),
        }
        for unit, names in SIZE_COLUMNS.items():
            if size := bite_size(bite, unit):
                row |= dict(zip(names, (size.value, size.low, size.high), strict=True))
        row |= {name: bite.amounts[name].value for name in NUTRIENTS if name in bite.amounts}
        rows.append(values(row))
    return rows


def bite_size(bite: Portion, unit: str) -> Amount | None:
    """One bite by itself. In a sum, the errors of even shares cancel; here they do not."""
    size = bite.amounts.get(unit)
    if size and "added" in bite.corrected:
        return Amount(size.value)
    if size and bite.shared and size.above is not None:
        reach = max(size.above, 1.96 * BITE_SPREAD * size.value)
        return replace(size, below=reach, above=reach)
    return size


def intake_rows(meal: Meal, diners: dict[int, str]) -> list[Record]:
    """A row for everything eaten, with the running totals of its food and of the meal."""
    rows = {
        each.id: {"is_bite": each.bite, **_describe(meal, each, diners)} for each in meal.portions
    }
    scopes = [("total", meal)] + [("eaten", meal.of_food(food_id)) for food_id in meal.foods]
    for prefix, scope in scopes:
        for unit in filter(scope.knows, UNITS):
            for portion, total in scope.cumulative(unit):
                rows[portion.id] |= _interval(prefix, unit, total)
    return [values(row) for row in rows.values()]


def _describe(meal: Meal, portion: Portion, diners: dict[int, str]) -> Record:
    unseen_from_s, unseen_to_s = portion.unobserved_s or (None, None)
    return {
        "time_s": portion.time_s,
        "food_id": portion.food_id,
        "name": meal.foods[portion.food_id].name,
        "dish_id": portion.dish_id,
        "diner": diners.get(portion.dish_id or 0, ""),
        "unseen_from_s": unseen_from_s,
        "unseen_to_s": unseen_to_s,
        "doubt": portion.doubt,
    }


def _interval(name: str, unit: str, amount: Amount | None) -> Record:
    figures = (amount.value, amount.low, amount.high) if amount else (None, None, None)
    names = f"{name}_{unit}", f"{name}_low_{unit}", f"{name}_high_{unit}"
    return dict(zip(names, figures, strict=True))


def _plain(value: object) -> object:
    if isinstance(value, float):
        return round(float(value), DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0
    return None if isinstance(value, Empty) else value
