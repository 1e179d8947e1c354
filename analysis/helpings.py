"""A tray as a meal: its helpings, with their corrections, their grams and what to review."""

from collections.abc import Iterable
from dataclasses import replace

from ..foods.menu import Menu, MenuFood
from ..intake.events import UNSIZED, Volume
from .corrections import Corrected
from .grams import with_grams
from .meal import Amount, Food, Meal, Portion
from .tables import Record
from .tray import Helping, Share, Tray, pooled
from .weights import Weight

PORTION_SD = 0.1  # of a standard portion, as kitchens serve it
SPLIT_SD = 0.25  # of one food's part in a weight that it shares with others
SPECK = 0.01  # of a tray: a smaller food is worth no review


def weigh_tray(
    meal: Meal, tray: Tray, corrected: Corrected, weights: list[Weight], menu: Menu | None
) -> tuple[Meal, Record]:
    """The meal with its grams, and the facts that `waste.tray_figures` needs.

    The portions of a single still are its helpings, so that a weight or a validation is of those.
    """
    helpings = {n: _helping(food, tray, corrected) for n, food in meal.foods.items()}
    foods = {n: _as_found(food, helpings[n], corrected) for n, food in meal.foods.items()}
    portions = meal.portions if tray.compared else list(map(_whole, foods.values()))
    entries = {n: menu.find(food.name) if menu and food.name else None for n, food in foods.items()}
    unsized = {n for n, food in foods.items() if not food.balance}
    by_share = [w for w in weights if w.eaten_g is not None and set(w.food_ids) <= unsized]

    grams = _by_portion({n: helpings[n] for n in unsized}, entries) if tray.compared else {}
    for n, portion_g in [(n, _portion_g(n, helpings, entries)) for n in grams]:
        served = Amount(portion_g, 0.0, 0.0).times(1.0, PORTION_SD)
        left = served.times(1 - _eaten(helpings[n]) - helpings[n].unexplained)
        reach_g = grams[n].above
        left = replace(left, below=reach_g, above=reach_g)
        foods[n] = replace(foods[n], served_g=served, left_g=left, grams_from="standard portion")
    for weight in by_share:
        grams |= _by_scale(weight, helpings, entries)
        source = "scale" if len(weight.food_ids) == 1 else "shared scale"
        foods |= {n: replace(foods[n], grams_from=source) for n in weight.food_ids}
    foods |= {n: replace(foods[n], units=frozenset({"g"})) for n in grams}
    portions = [each for each in portions if each.food_id not in unsized] + [
        Portion(-n, 0.0, n, {"g": grams[n]} if n in grams else {}, False, foods[n].dish_id)
        for n in sorted(unsized)
    ]

    weighed = with_grams(
        replace(meal, foods=foods, portions=portions, doubts=[]),
        [each for each in weights if each not in by_share],
        menu,
    )
    groups = [*weighed.weighed, *(frozenset(each.food_ids) for each in by_share)]
    return replace(weighed, weighed=groups), {
        "pictures": 1 + tray.compared,
        "share_of": tray.sized_by,
        "helpings": helpings,
        "doubts": meal.doubts,
        "kcal_per_g": {n: e and e.weighed(1.0).kcal for n, e in entries.items()},
        "review": [
            *_review(weighed, tray, helpings, entries, menu),
            *(d.text for d in meal.doubts),
        ],
    }


def _helping(food: Food, tray: Tray, corrected: Corrected) -> Helping:
    """Of a food and all that were merged into it, as a person may have judged them."""
    parts = []
    for each in tray.helpings:
        if corrected.merged.get(each.food_id, each.food_id) == food.id:
            if (share := corrected.judged.get(each.food_id)) is not None:
                each = Helping(each.food_id, each.size, each.method, each.dish, Share(*[share] * 3))
            parts.append(each)
    return pooled(parts, [each.size for each in parts]) if parts else Helping(food.id, 0.0)


def _as_found(food: Food, helping: Helping, corrected: Corrected) -> Food:
    """What is left was measured afresh, so it is surer than served less eaten."""
    assert food.balance
    if food.balance.served == UNSIZED:
        return replace(food, balance=None, units=frozenset(), centre_m=None)
    left = helping.left
    if food.id in corrected.judged and helping.eaten and not left:
        served, kept = food.balance.served, 1 - helping.eaten.value
        left = Volume.around(kept * served.ml, kept * served.sd_ml)
    centre_m = food.centre_m if any(food.centre_m or ()) else None
    return replace(
        food, balance=replace(food.balance, left=left or food.balance.left), centre_m=centre_m
    )


def _whole(food: Food) -> Portion:
    amounts = {"ml": Amount.of(food.balance.served)} if food.balance else {}
    return Portion(-food.id, 0.0, food.id, amounts, False, food.dish_id)


def _eaten(helping: Helping) -> float:
    return helping.eaten.value if helping.eaten else 1.0


def _portion_g(
    food_id: int, helpings: dict[int, Helping], entries: dict[int, MenuFood | None]
) -> float:
    """Foods of one name are the parts of one portion."""
    entry = entries[food_id]
    size = sum(each.size for n, each in helpings.items() if entries[n] == entry)
    return (entry.portion_g or 0.0) * helpings[food_id].size / size if entry and size else 0.0


def _by_portion(
    helpings: dict[int, Helping], entries: dict[int, MenuFood | None]
) -> dict[int, Amount]:
    grams = {}
    for food_id, helping in helpings.items():
        if (share := helping.eaten) and (portion_g := _portion_g(food_id, helpings, entries)):
            reach = max(share.value - share.low, share.high - share.value)
            grams[food_id] = Amount(share.value, reach, reach).times(portion_g, PORTION_SD)
    return grams


def _by_scale(
    weight: Weight, helpings: dict[int, Helping], entries: dict[int, MenuFood | None]
) -> dict[int, Amount]:
    """What the scale lost, parted as the pictures suggest."""
    sizes = {n: _portion_g(n, helpings, entries) for n in weight.food_ids}
    sizes = sizes if all(sizes.values()) else {n: helpings[n].size for n in sizes}
    gone = {n: size * _eaten(helpings[n]) for n, size in sizes.items()}
    gone = gone if any(gone.values()) else dict.fromkeys(gone, 1.0)
    whole, sd = Amount(weight.eaten_g or 0.0, 0.0, 0.0), SPLIT_SD * (len(gone) > 1)
    return {n: whole.times(each / sum(gone.values()), sd) for n, each in gone.items()}


def _review(
    meal: Meal,
    tray: Tray,
    helpings: dict[int, Helping],
    entries: dict[int, MenuFood | None],
    menu: Menu | None,
) -> Iterable[str]:
    if not meal.foods:
        yield f"No food was seen{' in the first picture' * tray.compared}. Check the picture."
    speck = SPECK * sum(each.size for each in helpings.values())
    for food in [each for each in meal.foods.values() if helpings[each.id].size > speck]:
        if food.doubt and food.balance:
            yield f"Check the outline of {food.label}: {food.doubt}."
        if not food.name and (menu or tray.named):
            yield f"{food.label} has no name{', so no grams' * bool(menu)}. Name it."
        elif menu and not entries[food.id]:
            yield f"{food.label} is not on the menu. Add it there, or rename it."
        elif menu and "g" not in food.units and (food.balance or tray.compared):
            lacking = "density_g_per_ml" if food.balance else "portion_g"
            yield f"{food.label} has no grams. Give it a {lacking} in the menu."
