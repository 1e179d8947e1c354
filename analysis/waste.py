"""The figures of a tray: served, left and eaten, with no bites and no times."""

from collections.abc import Iterable
from itertools import product

from ..intake.events import Doubt
from . import dictionary
from .dictionary import Columns
from .meal import NUTRIENTS, Meal
from .measures import UNKNOWN
from .tables import Record, values
from .tray import Helping, pooled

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
    shares = _shares(pooled([helpings[n] for n in meal.foods], sizes)) if any(sizes) else {}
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
