"""From volumes to grams and nutrients: by a scale if there was one, else by density."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from ..files.errors import InputError
from ..files.spreadsheet import Row, key, read_table
from ..foods.menu import ASSUMED_DENSITY_SD, Menu, MenuFood, name_key, read_density
from .meal import NUTRIENTS, Amount, Food, Meal, Portion

UNKNOWN_DENSITY_SD = 0.25  # of a food weighed with others: cooked foods run from 0.5 to 1.1 g/mL
USUAL_G_PER_ML = (0.1, 1.6)  # outside this, the scale and the camera disagree
SCALE_NOISE_G = 2.0
WHOLE_MEAL = {"", "all", "total", "meal", "plate", "everything"}
COLUMNS = {
    "food": ["name", "food name", "item"],
    "food_id": ["id"],
    "dish_id": ["dish"],
    "before_g": ["before", "weight before", "weight before g", "pre", "pre_g", "served_g"],
    "after_g": ["after", "weight after", "weight after g", "post", "post_g", "left_g"],
    "added_g": ["added"],
    "eaten_g": ["eaten", "intake_g"],
    "density_g_per_ml": ["density", "density g/ml", "density g/cm3", "g/ml"],
}


class Weight(Struct, frozen=True, omit_defaults=True):
    """What a scale, or a density, says of some foods."""

    food_ids: tuple[int, ...]
    eaten_g: float | None = None
    added_g: float | None = None
    density_g_per_ml: float | None = None
    from_manifest: bool = False  # a study put it there, and may take it away


@dataclass(frozen=True)
class Density:
    g_per_ml: float
    relative_sd: float
    source: str


def read_weights(path: Path, meal: Meal) -> list[Weight]:
    """A row is of a food, of a dish or, if it names neither, of the whole meal."""
    rows = read_table(path, COLUMNS, [("before_g", "eaten_g", "density_g_per_ml")])
    weights, lines = [], {}
    for row in rows:
        density = read_density(row)
        weight = Weight(foods_of(row, meal), eaten_g(row), row.number("added_g", "g"), density)
        for kind in ("eaten_g", "density_g_per_ml"):
            for food_id in weight.food_ids if getattr(weight, kind) is not None else ():
                if (first := lines.setdefault((kind, food_id), row.line)) != row.line:
                    label = meal.foods[food_id].label
                    raise row.error("food", f"row {first} covers {label!r} too. Keep one of them.")
        weights += [weight] if weight.eaten_g is not None or density else []
    if not lines:
        raise InputError(f"{path} gives no weight or density of any food in this meal. Fill it in.")
    return weights


def eaten_g(row: Row) -> float | None:
    before, after, added, eaten = (
        row.number(column, "g", minimum=0)
        for column in ("before_g", "after_g", "added_g", "eaten_g")
    )
    if eaten is not None or (before is None and after is None):
        return eaten
    if before is None or after is None:
        raise row.error(
            "after_g" if after is None else "before_g", "it is empty. Give both weights."
        )
    if (eaten := before + (added or 0.0) - after) < -SCALE_NOISE_G:
        raise row.error("after_g", "it is above the weight before. Swap them, or give added_g.")
    return max(eaten, 0.0)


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
        raise row.error(column, f"there is no food {row.text(column)!r}. Use one of: {known}.")
    return tuple(food.id for food in named or foods)


def with_grams(meal: Meal, weights: list[Weight], menu: Menu | None = None) -> Meal:
    """The meal with grams and nutrients wherever they have a source."""
    entries = {n: menu.find(f.name) if menu and f.name else None for n, f in meal.foods.items()}
    densities = {}
    for food_id, entry in entries.items():
        if entry and (known := entry.density(meal.foods[food_id].solid)):
            densities[food_id] = Density(known[0], known[1] / known[0], "menu")
    for weight in weights:
        if weight.density_g_per_ml:
            density = Density(weight.density_g_per_ml, ASSUMED_DENSITY_SD, "density")
            densities |= dict.fromkeys(weight.food_ids, density)

    portions, notes, weighed = list(meal.portions), list(meal.notes), []
    for weight in _weighings(weights):
        foods, grams = [meal.foods[n] for n in weight.food_ids], weight.eaten_g or 0.0
        labels = ", ".join(food.label for food in foods)
        if any("g" in food.units for food in foods):
            notes.append(f"The weights of {labels} were not used: its bites have their own grams.")
            continue
        if not all("ml" in food.units for food in foods):
            notes.append(f"The weights of {labels} were not used: its bites have no volumes.")
            continue
        weighed.append(frozenset(weight.food_ids))
        if scaled := _scale(meal, weight, densities):
            densities |= scaled
            if not all(USUAL_G_PER_ML[0] < d.g_per_ml < USUAL_G_PER_ML[1] for d in scaled.values()):
                notes.append(f"The scale and the camera disagree on {labels}: see its density.")
        else:  # the scale is believed, although the camera saw nothing go
            densities |= dict.fromkeys(weight.food_ids, Density(0.0, 0.0, "scale"))
            if grams:
                last_s = max((each.time_s for each in portions), default=0.0)
                portions.append(_unseen(foods[0], grams, last_s))
                notes.append(f"The scale lost {grams:g} g of {labels}, and the camera saw none go.")
        added = [food.label for food in foods if food.balance and food.balance.added.ml > 0]
        if added and weight.added_g is None:
            notes.append(f"More of {', '.join(added)} was added, and the weights give no added_g.")

    foods = {n: _food(food, densities.get(n), entries[n]) for n, food in meal.foods.items()}
    portions = [_portion(p, densities.get(p.food_id), entries[p.food_id]) for p in portions]
    return Meal(foods, portions, weighed, notes)


def _weighings(weights: list[Weight]) -> list[Weight]:
    """The scale's readings, joined where a merge of two foods has made them overlap."""
    joined: list[Weight] = []
    for weight in [each for each in weights if each.eaten_g is not None and each.food_ids]:
        group = [weight, *(each for each in joined if set(each.food_ids) & set(weight.food_ids))]
        food_ids = tuple(sorted({n for each in group for n in each.food_ids}))
        added_g = next((each.added_g for each in group if each.added_g is not None), None)
        joined = [each for each in joined if each not in group]
        joined.append(Weight(food_ids, sum(each.eaten_g or 0.0 for each in group), added_g))
    return joined


def _scale(meal: Meal, weight: Weight, densities: dict[int, Density]) -> dict[int, Density]:
    """The densities that make the volumes eaten add up to what the scale lost."""
    if len(weight.food_ids) == 1:
        guesses = {weight.food_ids[0]: Density(1.0, 0.0, "scale")}
    elif all(n in densities for n in weight.food_ids):
        guesses = {n: replace(densities[n], source="shared scale") for n in weight.food_ids}
    else:
        guesses = dict.fromkeys(weight.food_ids, Density(1.0, UNKNOWN_DENSITY_SD, "shared scale"))
    guessed_g = sum(
        each.amounts["ml"].value * guesses[each.food_id].g_per_ml
        for each in meal.portions
        if each.food_id in guesses and "ml" in each.amounts
    )
    if guessed_g <= 0:
        return {}
    factor = (weight.eaten_g or 0.0) / guessed_g
    return {n: replace(guess, g_per_ml=guess.g_per_ml * factor) for n, guess in guesses.items()}


def _unseen(food: Food, grams: float, time_s: float) -> Portion:
    doubt = "weighed, but not seen to go"
    return Portion(
        -food.id, time_s, food.id, {"g": Amount(grams)}, False, food.dish_id, doubt=doubt
    )


def _food(food: Food, density: Density | None, entry: MenuFood | None) -> Food:
    if density and "ml" in food.units and "g" not in food.units:
        known = density.g_per_ml or None
        food = replace(food, units=food.units | {"g"}, grams_from=density.source)
        food = replace(food, density_g_per_ml=known)
        if known and food.balance:
            served_g, left_g = (
                Amount.of(volume).times(known, density.relative_sd)
                for volume in (food.balance.served, food.balance.left)
            )
            food = replace(food, served_g=served_g, left_g=left_g)
    return replace(food, units=food.units.union(_per_gram(entry))) if "g" in food.units else food


def _portion(portion: Portion, density: Density | None, entry: MenuFood | None) -> Portion:
    amounts = dict(portion.amounts)
    if density and "ml" in amounts:
        amounts.setdefault("g", amounts["ml"].times(density.g_per_ml, density.relative_sd))
    if "g" in amounts:
        amounts = {
            unit: amounts["g"].times(per) for unit, per in _per_gram(entry).items()
        } | amounts
    return replace(portion, amounts=amounts)


def _per_gram(entry: MenuFood | None) -> dict[str, float]:
    gram = entry.weighed(1.0) if entry else None
    held = {unit: getattr(gram, unit, None) for unit in ("kcal", *NUTRIENTS)}
    return {unit: value for unit, value in held.items() if value is not None}
