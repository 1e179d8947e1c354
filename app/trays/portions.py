"""The menu's standard portions, in place of a first picture."""

import math
from collections.abc import Sequence

from ...analysis.grams import contents
from ...analysis.helpings import PORTION_SD
from ...files.errors import InputError
from ...foods.menu import Menu, MenuFood, name_key
from ...intake.events import Volume
from ...intake.ledger import total
from ..stills.result import Still, StillFood
from .amounts import Amount
from .compare import REFUSE, SCRAPS_SD, STRANGER, Comparison, Fate

METHOD = "standard portion"
NO_DISH = "no dish was found in the picture"


def served_menu(menu: Menu | None, names: Sequence[str]) -> Menu:
    """The foods that were served, each with all that it takes to stand in for a picture."""
    if not (menu and names):
        raise InputError(
            "There is no first picture. Give one, or the foods that were served and a menu with "
            "their portion_g."
        )
    foods = []
    for name in names:
        if not (food := menu.find(name)):
            raise InputError(f"{name!r} is not on the menu. Add it, with its portion_g.")
        if lacking := [n for n in ("portion_g", "density_g_per_ml") if not getattr(food, n)]:
            raise InputError(f"The menu has no {' or '.join(lacking)} for {name!r}. Fill it in.")
        if food in foods:
            raise InputError(f"{name!r} is listed twice. Put a double portion on the menu.")
        foods.append(food)
    return Menu(tuple(foods))


def compare_with_portions(served: Menu, after: Still, refuse: set[int]) -> Comparison:
    """The leftovers go by their names. If one food was served, they are all that food."""
    if not all(food.volume for food in after.foods):
        raise InputError(
            "A standard portion needs the volume of what is left. Give --plate-mm with a photo."
        )
    entries = dict(enumerate(served.foods, 1))
    ids = {name_key(entry.name): n for n, entry in entries.items()}
    origins = {f.food_id: ids.get(name_key(f.name), int(len(ids) == 1)) for f in after.foods}
    fates, left = {}, {}
    for food_id, entry in entries.items():
        portion_g = entry.portion_g or 0.0
        own = [food for food in after.foods if origins[food.food_id] == food_id]
        grams = [_weight(food, entry) for food in own]
        sd_g = math.hypot(SCRAPS_SD * portion_g, *(sd_g for _, sd_g in grams))
        left_g = sum(each for each, _ in grams)
        fates[food_id] = Fate(Amount(portion_g, PORTION_SD * portion_g), left_g, sd_g)
        pairs = zip(own, grams, strict=True)
        fates[food_id].doubt_left(
            sum(g for food, (g, _) in pairs if food.food_id in refuse), REFUSE
        )
        left[food_id] = total((1, food.volume) for food in own if food.volume)

    notes = [f"Check what is left: {food.note}." for food in after.foods if food.note]
    for food in [each for each in after.foods if not origins[each.food_id]]:
        missing_g = {n: fate.missing for n, fate in fates.items() if fate.missing}
        for food_id, grams in missing_g.items():
            share = grams / sum(missing_g.values())
            fates[food_id].hold(share * _weight(food, entries[food_id])[0], STRANGER)
    for fate in fates.values() if not (after.foods or after.rims_px) else ():
        fate.hold(math.inf, NO_DISH)
    foods = [StillFood(n, name=entry.name, method=METHOD) for n, entry in entries.items()]
    return Comparison(foods, "weight", fates, origins, list(dict.fromkeys(notes)), left)


def _weight(food: StillFood, entry: MenuFood) -> tuple[float, float]:
    """In grams, with its standard deviation."""
    grams = contents(entry, food.volume or Volume(0, 0, 0), food.solid)["g"]
    return grams.value, ((grams.high or grams.value) - grams.value) / 1.96
