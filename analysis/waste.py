"""The figures of a tray: served, left and eaten, with no bites and no times."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from ..foods.menu import Menu, MenuFood
from ..intake.events import Doubt, Volume
from ..intake.ledger import total
from . import dictionary
from .corrections import Corrected
from .dictionary import Columns
from .grams import with_grams
from .meal import NUTRIENTS, UNSIZED, Amount, Food, Meal, Portion
from .measures import UNKNOWN
from .tables import Record, values
from .tray import Helping, Share, Tray
from .weights import Weight

PORTION_SD = 0.1  # of a standard portion, as kitchens serve it
SPLIT_SD = 0.25  # of one food's part in a weight that it shares with others
SPECK = 0.01  # of a tray: a smaller food is worth no review
ONE_PICTURE = "there is only one picture"
NO_VOLUME = "the first picture gives no volumes"


def _ends(name: str, unit: str) -> list[str]:
    return [f"{name}_{end}{unit}" for end in ("", "low_", "high_")]


def _of_foods(*names: str) -> Columns:
    return {name: dictionary.FOODS[name] for name in names}


SHARES: Columns = {
    "eaten_share": ("0 to 1", "Eaten over served"),
    "eaten_low_share": ("0 to 1", "Lower end of the 95% interval of eaten_share"),
    "eaten_high_share": ("0 to 1", "Upper end of the 95% interval of eaten_share"),
    "unexplained_share": ("0 to 1", "Missing or hidden, and not counted as eaten"),
}
EATEN = _of_foods(*(n for unit in ("g", "kcal", "ml") for n in _ends("eaten", unit)))
EATEN |= _of_foods(*(f"eaten_{name}" for name in NUTRIENTS))
FOODS: Columns = {
    **_of_foods("food_id", "dish_id", "name"),
    **{f"{axis}_m": ("m", f"Its centre, {axis} in the first camera's frame") for axis in "xyz"},
    **_of_foods(*_ends("served", "ml"), *_ends("served", "g")),
    "served_kcal": ("kcal", "Energy served"),
    "dish": ("", "The scanned dish that it lies on"),
    "note": dictionary.FOODS["doubt"],
    "method": ("", "How the served amount was measured"),
    **SHARES,
    **EATEN,
    **_of_foods(*_ends("left", "ml"), *_ends("left", "g")),
    "left_kcal": ("kcal", "Energy left"),
    **_of_foods("unexplained_ml", "density_g_per_ml"),
    "grams_from": ("", "scale, shared scale (with other foods), density, menu or standard portion"),
    **_of_foods("corrected", "correction", "why_empty"),
}
SUMS = ("served_ml", "served_g", "served_kcal", "left_ml", "left_g", "left_kcal")
TOTALS: Columns = {
    **SHARES,
    "share_of": ("", "What the shares are of: weight, volume or area"),
    **EATEN,
    **{name: FOODS[name] for name in SUMS},
}


def weigh_tray(
    meal: Meal, tray: Tray, corrected: Corrected, weights: list[Weight], menu: Menu | None
) -> tuple[Meal, Record]:
    """The meal with its grams, and the facts that `tray_figures` needs.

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


def tray_figures(meal: Meal, figures: Record) -> Record:
    """From the figures of any meal, those that hold for a tray, and its shares."""
    figures = dict(figures)
    helpings, kcal_per_g = figures.pop("helpings"), figures.pop("kcal_per_g")
    compared, doubts, foods = figures["pictures"] == 2, figures.pop("doubts"), []
    for row in map(dict, figures["foods"]):
        food_id = row["food_id"]
        for doubt in [each for each in doubts if each.food_id == food_id]:
            _widen([row, figures], doubt, _per_ml(row, kcal_per_g[food_id]))
        foods.append(_food_row(row, helpings[food_id], kcal_per_g[food_id], compared))
    sums = {name: sum_of(row[name] for row in foods) for name in SUMS}
    by_weight = bool(sums["served_g"])
    sizes = [row["served_g"] if by_weight else helpings[row["food_id"]].size for row in foods]
    shares = _shares(_pooled([helpings[n] for n in meal.foods], sizes)) if any(sizes) else {}
    eaten = {name: figures[name] for name in EATEN} if compared else {}
    share_of = "weight" if by_weight else figures["share_of"]
    figures |= dict.fromkeys([*dictionary.MEASURES, *dictionary.QUALITY, *TOTALS])
    figures |= values(sums | shares | eaten) | {"foods": foods, "dishes": [], "diners": []}
    return figures | {"share_of": share_of, "empty": _reasons(figures, compared)}


def _per_ml(row: Record, kcal_per_g: float | None) -> dict[str, float]:
    """A food that was weighed is in no doubt, except for its volume."""
    g_per_ml = 0.0 if "scale" in row["grams_from"] else row["density_g_per_ml"] or 0.0
    return {"ml": 1.0, "g": g_per_ml, "kcal": g_per_ml * (kcal_per_g or 0.0)}


def _widen(rows: list[Record], doubt: Doubt, per_ml: dict[str, float]) -> None:
    """Unlike noise, what may be hidden or gone lies to one side, and adds whole."""
    for row, (unit, factor) in product(rows, per_ml.items()):
        _, low, high = _ends("eaten", unit)
        if row[low] is not None:
            row[low] = max(row[low] - factor * doubt.less_ml, 0.0)
            row[high] += factor * doubt.more_ml


def _helping(food: Food, tray: Tray, corrected: Corrected) -> Helping:
    """Of a food and all that were merged into it, as a person may have judged them."""
    parts = []
    for each in tray.helpings:
        if corrected.merged.get(each.food_id, each.food_id) == food.id:
            if (share := corrected.judged.get(each.food_id)) is not None:
                each = Helping(each.food_id, each.size, each.method, each.dish, Share(*[share] * 3))
            parts.append(each)
    return _pooled(parts, [each.size for each in parts]) if parts else Helping(food.id, 0.0)


def _pooled(parts: list[Helping], sizes: list[float]) -> Helping:
    """Errors add in quadrature, and what is unexplained adds whole."""
    first, size = parts[0], sum(sizes)
    known = [
        (own / size, p.eaten, p.unexplained)
        for own, p in zip(sizes, parts, strict=True)
        if p.eaten and own
    ]
    if len(parts) == 1 or not known:
        return Helping(
            first.food_id,
            size,
            first.method,
            first.dish,
            first.eaten,
            first.unexplained,
            first.left,
        )
    value = sum(weight * share.value for weight, share, _ in known)
    held = sum(weight * unexplained for weight, _, unexplained in known)
    below = math.hypot(*(weight * (share.value - share.low) for weight, share, _ in known))
    above = math.hypot(*(w * (share.high - share.value - more) for w, share, more in known))
    eaten = Share(min(value, 1.0), max(value - below, 0.0), min(value + held + above, 1.0))
    left = total((1, each.left) for each in parts if each.left)
    whole = all(each.left for each in parts)
    return Helping(
        first.food_id, size, first.method, first.dish, eaten, held, left if whole else None
    )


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


def _food_row(row: Record, helping: Helping, kcal_per_g: float | None, compared: bool) -> Record:
    row = {name: row.get(name) for name in FOODS} | {"note": row["doubt"]}
    row |= {"dish": helping.dish, "method": helping.method, **_shares(helping)}
    if left := helping.left:
        row |= dict(zip(_ends("left", "ml"), (left.ml, left.low_ml, left.high_ml), strict=True))
    if not compared and row["eaten_g"] is not None and "scale" in row["grams_from"]:
        row |= dict(zip(_ends("served", "g"), map(row.get, _ends("eaten", "g")), strict=True))
    for name in ("served", "left"):
        if kcal_per_g is not None and row[f"{name}_g"] is not None:
            row[f"{name}_kcal"] = kcal_per_g * row[f"{name}_g"]
    if not compared:
        row |= {name: None for name in FOODS if name.startswith(("eaten", "left", "unexplained"))}
    reasons = _reasons(row, compared)
    return values(row) | {"why_empty": "; ".join(f"{name}: {why}" for name, why in reasons.items())}


def _shares(helping: Helping) -> Record:
    share = helping.eaten
    figures = (share.value, share.low, share.high, helping.unexplained) if share else ()
    return dict(zip(SHARES, figures, strict=False))


def sum_of(figures: Iterable[float | None]) -> float | None:
    figures = list(figures)
    return sum(filter(None, figures), 0.0) if figures and None not in figures else None


def _reasons(figures: Record, compared: bool) -> dict[str, str]:
    reasons = {
        "served_ml": NO_VOLUME,
        "eaten_share": "nothing was served" if compared else ONE_PICTURE,
        "eaten_g" if compared else "served_g": "needs weights, or a name that the menu can weigh",
        "eaten_kcal" if compared else "served_kcal": UNKNOWN[""],
    }
    return {name: reason for name, reason in reasons.items() if figures[name] is None}
