"""From volumes to grams and nutrients: by a scale if there was one, else by density."""

import math
from dataclasses import dataclass, replace

from ..foods.menu import ASSUMED_DENSITY_SD, Menu, MenuFood
from ..intake.events import Volume
from .meal import NUTRIENTS, Amount, Food, Meal, Portion
from .tables import BITE_SPREAD
from .weights import SCALE_NOISE_G, Weight

UNKNOWN_DENSITY_SD = 0.25  # of a food weighed with others: cooked foods run from 0.5 to 1.1 g/mL
USUAL_G_PER_ML = (0.1, 1.3)  # outside this, the scale and the camera disagree
DISAGREEMENT_SD = 2.5  # by chance, in one meal of 80


@dataclass(frozen=True)
class Density:
    g_per_ml: float
    relative_sd: float
    source: str


def with_grams(meal: Meal, weights: list[Weight], menu: Menu | None = None) -> Meal:
    """The meal with grams and nutrients wherever they have a source."""
    entries = {n: menu.find(f.name) if menu and f.name else None for n, f in meal.foods.items()}
    densities = {n: d for n, e in entries.items() if (d := _on_menu(e, meal.foods[n].solid))}
    for weight in weights:
        if weight.density_g_per_ml:
            density = Density(weight.density_g_per_ml, ASSUMED_DENSITY_SD, "density")
            densities |= dict.fromkeys(weight.food_ids, density)

    portions, notes, weighed = list(meal.portions), list(meal.notes), []
    even: set[int] = set()
    last_s = max((each.time_s for each in portions), default=0.0)
    for weight in _weighings(weights):
        foods, grams = [meal.foods[n] for n in weight.food_ids], weight.eaten_g or 0.0
        labels = ", ".join(food.label for food in foods)
        if any("g" in food.units for food in foods):
            notes.append(f"The weights of {labels} were not used: its bites have their own grams.")
            continue
        if not all("ml" in food.units for food in foods):
            portions = _evenly(portions, weight)
            even |= set(weight.food_ids)
            weighed.append(frozenset(weight.food_ids))
            continue
        weighed.append(frozenset(weight.food_ids))
        seen_g, reach_g = _seen_g(meal, weight, densities)
        disagree = (
            f"The scale lost {grams:.0f} g of {labels}, and the camera saw {seen_g:.0f} g go."
        )
        # One food of several, by itself on the scale, had no glass beside it.
        food_only = weight.food_only or len(foods) == 1 < len(meal.foods)
        if grams > seen_g + reach_g and not food_only:
            portions += _surplus(meal, weight, densities, entries, last_s)
            notes.append(
                f"{disagree} The rest may be a drink, so it is in no bite and adds no energy. "
                "Give drink_g with the weights, or 0 if no drink was weighed."
            )
        elif scaled := _scale(meal, weight, densities):
            densities |= scaled
            if not all(USUAL_G_PER_ML[0] < d.g_per_ml < USUAL_G_PER_ML[1] for d in scaled.values()):
                notes.append(f"The scale and the camera disagree on {labels}: see its density.")
            elif abs(grams - seen_g) > reach_g:
                notes.append(f"{disagree} The scale is believed: check it, and the density.")
        else:  # the scale is believed, although the camera saw nothing go
            densities |= dict.fromkeys(weight.food_ids, Density(0.0, 0.0, "scale"))
            if grams:
                portions.append(_unseen(foods[0], {"g": Amount(grams)}, last_s))
                notes.append(f"The scale lost {grams:g} g of {labels}, and the camera saw none go.")
        added = [food.label for food in foods if food.balance and food.balance.added.ml > 0]
        if added and weight.added_g is None:
            notes.append(f"More of {', '.join(added)} was added, and the weights give no added_g.")

    foods = {
        n: replace(food, units=food.units | {"g"}, grams_from="even shares") if n in even else food
        for n, food in meal.foods.items()
    }
    foods = {n: _food(food, densities.get(n), entries[n]) for n, food in foods.items()}
    portions = [
        replace(p, amounts=_amounts(p.amounts, densities.get(p.food_id), entries[p.food_id]))
        for p in portions
    ]
    return replace(meal, foods=foods, portions=portions, weighed=weighed, notes=notes)


def contents(entry: MenuFood | None, volume: Volume, solid: bool | None) -> dict[str, Amount]:
    """What a volume holds by the menu alone, by unit: "ml", then "g", "kcal" and so on if known."""
    return _amounts({"ml": Amount.of(volume)}, _on_menu(entry, solid), entry)


def _on_menu(entry: MenuFood | None, solid: bool | None) -> Density | None:
    known = entry.density(solid) if entry else None
    return Density(known[0], known[1] / known[0], "menu") if known else None


def _weighings(weights: list[Weight]) -> list[Weight]:
    """The scale's readings, joined where a merge of two foods has made them overlap."""
    joined: list[Weight] = []
    for weight in [each for each in weights if each.eaten_g is not None and each.food_ids]:
        group = [weight, *(each for each in joined if set(each.food_ids) & set(weight.food_ids))]
        food_ids = tuple(sorted({n for each in group for n in each.food_ids}))
        added_g = next((each.added_g for each in group if each.added_g is not None), None)
        joined = [each for each in joined if each not in group]
        grams, food_only = sum(e.eaten_g or 0.0 for e in group), all(e.food_only for e in group)
        joined.append(Weight(food_ids, grams, added_g, food_only=food_only))
    return joined


def _evenly(portions: list[Portion], weight: Weight) -> list[Portion]:
    """Coded bites have no sizes, so each gets an even share of what the scale lost."""
    own = [each for each in portions if each.food_id in weight.food_ids]
    grams = (weight.eaten_g or 0.0) / max(len(own), 1)
    reach_g = 1.96 * BITE_SPREAD * grams
    # One food's bites may all be larger than another's.
    share = Amount(grams, reach_g, reach_g, reach_g * (len(weight.food_ids) > 1))
    return [
        replace(each, amounts=each.amounts | {"g": share}, shared=True)
        if each.food_id in weight.food_ids
        else each
        for each in portions
    ]


def _volumes(meal: Meal, weight: Weight) -> dict[int, Amount]:
    """Of the weighed foods that were seen to go."""
    volumes = {n: meal.of_food(n).eaten("ml") for n in weight.food_ids}
    return {n: volume for n, volume in volumes.items() if volume and volume.value > 0}


def _seen_g(meal: Meal, weight: Weight, densities: dict[int, Density]) -> tuple[float, float]:
    """What the camera says that the scale lost, and how far from that the scale may well be."""
    volumes = _volumes(meal, weight)
    if not volumes or not volumes.keys() <= densities.keys():
        return 0.0, math.inf
    grams = [ml.times(densities[n].g_per_ml, densities[n].relative_sd) for n, ml in volumes.items()]
    sds_g = [
        (each.high - each.value) / 1.96 if each.high else ASSUMED_DENSITY_SD * each.value
        for each in grams
    ]
    return sum(each.value for each in grams), DISAGREEMENT_SD * math.hypot(*sds_g) + SCALE_NOISE_G


def _surplus(
    meal: Meal,
    weight: Weight,
    densities: dict[int, Density],
    entries: dict[int, MenuFood | None],
    time_s: float,
) -> list[Portion]:
    """What the scale lost beyond what was seen. It holds from no energy to that of the foods."""
    seen_g = {n: ml.value * densities[n].g_per_ml for n, ml in _volumes(meal, weight).items()}
    all_seen_g, portions = sum(seen_g.values()), []
    surplus_g = (weight.eaten_g or 0.0) - all_seen_g
    for food_id, grams in seen_g.items():
        share = grams / all_seen_g
        reach_g = surplus_g * math.sqrt(share)  # in quadrature, these add up to the whole surplus
        held = {
            u: Amount(0.0, 0.0, reach_g * per) for u, per in _per_gram(entries[food_id]).items()
        }
        amounts = {"g": Amount(share * surplus_g, 0.0, 0.0), **held}
        portions.append(_unseen(meal.foods[food_id], amounts, time_s))
    return portions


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


def _unseen(food: Food, amounts: dict[str, Amount], time_s: float) -> Portion:
    doubt = "weighed, but not seen to go"
    return Portion(-food.id, time_s, food.id, amounts, False, food.dish_id, doubt=doubt)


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


def _amounts(
    known: dict[str, Amount], density: Density | None, entry: MenuFood | None
) -> dict[str, Amount]:
    amounts = dict(known)
    if density and "ml" in amounts:
        amounts.setdefault("g", amounts["ml"].times(density.g_per_ml, density.relative_sd))
    if "g" in amounts:
        amounts = {
            unit: amounts["g"].times(per) for unit, per in _per_gram(entry).items()
        } | amounts
    return amounts


def _per_gram(entry: MenuFood | None) -> dict[str, float]:
    gram = entry.weighed(1.0) if entry else None
    held = {unit: getattr(gram, unit, None) for unit in ("kcal", *NUTRIENTS)}
    return {unit: value for unit, value in held.items() if value is not None}
