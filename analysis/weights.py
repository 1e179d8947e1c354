"""What a scale said, as people type it: in a table of weights, or in a row of a manifest."""

import re
from pathlib import Path

from msgspec import Struct

from ..files.errors import InputError
from ..files.headings import key, split_unit
from ..files.row import Row
from ..files.spreadsheet import read_table
from ..files.unread import name_unread, refuse_suspects, unread
from ..foods.menu import name_key, read_density
from .meal import Meal

SCALE_NOISE_G = 2.0
WHOLE_MEAL = {"", "all", "total", "meal", "plate", "tray", "everything"}
READINGS = {
    "before_g": ["before", "weight before", "pre", "served_g"],
    "after_g": ["after", "weight after", "post", "left_g"],
    "added_g": ["added", "weight added", "added weight", "second helping", "refill"],
    "drink_g": [],  # drunk from a glass that was weighed with the food
    "eaten_g": ["eaten", "intake_g"],
}
COLUMNS = {
    "food": ["name", "food name", "item", "food item", "component"],
    "food_id": ["id"],
    "dish_id": ["dish"],
    **READINGS,
    "density_g_per_ml": ["density", "g/ml"],
}
# Beside a study's own variables, "before" may be a rating: only a column's own name is a weight.
ROW_COLUMNS = {name: [] for name in READINGS}
_WHEN = "before|after|pre|post|add|added|extra|second|seconds|helping|refill|eaten|served|left"
_WHEN += "|leftover|leftovers|remaining|waste|wasted|spilled|spilt|spill|tare"
_WHAT = "weight|mass|food|plate|tray|meal|g|gram|grams|kg|oz|in|of"
_REMEDY = f"Head it as one of {', '.join(READINGS)}"
SUSPECTS = {rf"\b({_WHEN}|weight|mass|g|grams?|kg|oz|ml|water|drinks?|density)\b": _REMEDY}
ROW_SUSPECTS = {rf"^(({_WHAT}) )*({_WHEN})( ({_WHEN}|{_WHAT}))*$": _REMEDY}


class UnknownFoodError(InputError):
    """It may be mended by naming a food, as well as in the table."""


class Weight(Struct, frozen=True, omit_defaults=True):
    """What a scale, or a density, says of some foods."""

    food_ids: tuple[int, ...]
    eaten_g: float | None = None
    added_g: float | None = None
    density_g_per_ml: float | None = None
    from_manifest: bool = False  # a study put it there, and may take it away
    food_only: bool = False  # the user named the food, or said what was drunk
    drink_g: float | None = None  # drunk from a glass on the scale, and not in `eaten_g`


def read_weights(path: Path, meal: Meal) -> list[Weight]:
    """A row is of a food, of a dish or, if it names neither, of the whole meal."""
    required = [("before_g", "eaten_g", "density_g_per_ml")]
    rows = read_table(path, COLUMNS, required, others=True, totals=True)
    _check_unread(rows, meal)
    weights, lines = [], {}
    for row in _without_sums([row for row in rows if any(map(row.text, COLUMNS))]):
        weight = Weight(
            tuple(meal.foods) if row.is_total else foods_of(row, meal),
            eaten_g(row),
            row.number("added_g", "g"),
            None if row.is_total else read_density(row),
            food_only=is_food_only(row),
            drink_g=row.number("drink_g", "g"),
        )
        for kind in ("eaten_g", "density_g_per_ml"):
            for food_id in weight.food_ids if getattr(weight, kind) is not None else ():
                if (first := lines.setdefault((kind, food_id), row.line)) != row.line:
                    label = meal.foods[food_id].label
                    problem = f"row {first} covers {label!r} too. Name each food, once."
                    raise row.error("food", problem)
        weights += [weight] if weight.eaten_g is not None or weight.density_g_per_ml else []
    if not lines:
        raise InputError(f"{path} gives no weight or density of any food in this meal. Fill it in.")
    return weights


def eaten_g(row: Row) -> float | None:
    """Of food, so without what was drunk."""
    before, after, added, drunk, eaten = (row.number(name, "g", minimum=0) for name in READINGS)
    if eaten is None:
        if before is None and after is None:
            return None
        if before is None or after is None:
            column = "after_g" if after is None else "before_g"
            raise row.error(column, "it is empty. Give both weights.")
        if (eaten := before + (added or 0.0) - after) < -SCALE_NOISE_G:
            raise row.error("after_g", "it is above the weight before. Swap them, or give added_g.")
    if (eaten := eaten - (drunk or 0.0)) < -SCALE_NOISE_G:
        raise row.error("drink_g", "it is more than the scale lost. Correct it.")
    return max(eaten, 0.0)


def is_food_only(row: Row) -> bool:
    named = key(row.text("food_id") or row.text("food")) not in WHOLE_MEAL and not row.is_total
    return named or row.number("drink_g", "g") is not None


def foods_of(row: Row, meal: Meal) -> tuple[int, ...]:
    """The foods that a row means, by id, name or dish."""
    foods = list(meal.foods.values())
    column = "food_id" if row.text("food_id") else "food"
    if dish := row.text("dish_id"):
        foods = [food for food in foods if key(dish) in (f"{food.dish_id}", f"dish{food.dish_id}")]
        if not foods:
            known = ", ".join(map(str, meal.dish_ids)) or "none"
            raise row.error("dish_id", f"there is no dish {dish!r}. Use one of: {known}.")
    text = name_key(row.text(column))
    named = [f for f in foods if text in (str(f.id), f"food{f.id}", name_key(f.label))]
    if not named and key(text) not in WHOLE_MEAL:
        known = ", ".join(f"{food.id} {food.name}".strip() for food in foods) or "none"
        problem = f"there is no food {row.text(column)!r}. Use one of: {known}."
        raise UnknownFoodError(*row.error(column, problem).args)
    return tuple(food.id for food in named or foods)


def _check_unread(rows: list[Row], meal: Meal) -> None:
    suspects = dict(SUSPECTS)
    if rows and rows[0].cells.keys().isdisjoint({"food", "food_id"}):
        names = {name_key(food.label) for food in meal.foods.values()}
        for heading in unread(rows, COLUMNS):
            if any(name_key(row.text(heading)) in names for row in rows):
                suspects[f"^{re.escape(split_unit(heading)[0])}"] = "Head the foods' names food"
    refuse_suspects(rows, COLUMNS, suspects)
    name_unread(rows, COLUMNS)


def _without_sums(rows: list[Row]) -> list[Row]:
    """A Total row that only adds up the others says nothing more. Any other is the whole meal."""
    parts = [grams for row in rows if not row.is_total and (grams := eaten_g(row)) is not None]

    def is_sum(row: Row) -> bool:
        filled = {name for name in READINGS if row.text(name)[:1] not in ("", "=")}
        if "eaten_g" not in filled and not {"before_g", "after_g"} <= filled:
            return True
        return abs((eaten_g(row) or 0.0) - sum(parts)) <= SCALE_NOISE_G

    return [row for row in rows if not (row.is_total and parts and is_sum(row))]
