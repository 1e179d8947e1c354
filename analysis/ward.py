"""A ward's trays: one by one, by patient and day, and by food."""

import math
from collections import defaultdict
from statistics import fmean

from ..foods.menu import name_key
from . import dictionary, waste
from .dictionary import YES, Columns
from .tables import Record, values

HALF = 0.5  # a patient who eats less of what is served is at risk
UNTOUCHED = 0.1  # of a serving: at most a taste
UNNAMED = "(unnamed)"
NEEDS = {"kcal": "eaten_kcal", "protein_g": "eaten_protein_g"}

_DAY: Columns = {"day": ("", "From the manifest; a date is written year first")}
_NEED: Columns = {
    "need_kcal": ("kcal", "The day's need, from that day's rows or else the patient's last before"),
    "need_protein_g": ("g", "The same, of protein"),
}
TRAYS: Columns = {
    **dictionary.KEYS,
    **_DAY,
    "status": dictionary.MEALS["status"],
    **waste.TOTALS,
    **{name: dictionary.MEALS[name] for name in ("corrected", "review", "why_empty")},
    **{name: dictionary.MEALS[name] for name in ("session_folder", "report_file")},
}
DAYS: Columns = {
    "participant": dictionary.KEYS["participant"],
    **_DAY,
    "trays": ("", "Trays that are listed and not excluded"),
    "failed": ("", "Of those, how many have no result"),
    "to_review": ("", "How many a person should look at"),
    **{name: waste.SHARES[name] for name in waste.SHARES if name.startswith("eaten")},
    "under_half": (YES, "Whether less than half of the measured trays was eaten"),
    **{name: waste.EATEN[name] for name in waste.EATEN if not name.endswith("_ml")},
    "known_kcal": ("kcal", "From the foods that have an energy: at least this was eaten"),
    "known_protein_g": ("g", "The same, of protein"),
    **_NEED,
    "kcal_of_need": ("0 to 1", "eaten_kcal over need_kcal"),
    "protein_g_of_need": ("0 to 1", "eaten_protein_g over need_protein_g"),
    **dictionary.WHY_EMPTY,
}
WASTE: Columns = {
    "name": dictionary.FOODS["name"],
    "servings": ("", "Trays that it was on"),
    "untouched": ("", "Those from which under a tenth of it was eaten, and none is unexplained"),
    "eaten_share": ("0 to 1", "The mean over its servings"),
    "left_share": ("0 to 1", "The mean share that was seen to come back"),
    **{name: waste.FOODS[name] for name in ("served_g", "left_g", "left_kcal")},
}
TABLES = {"trays": TRAYS, "days": DAYS, "waste": WASTE}


def ward_tables(trays: list[Record]) -> dict[str, list[Record]]:
    """Each tray has its figures, if it did not fail, and its day and needs."""
    counted = [tray for tray in trays if not tray["excluded"]]
    days: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for tray in counted:
        days[tray["participant"], tray["day"]].append(tray)
    rows = [_day(own) for own in days.values()]
    for participant in {row["participant"] for row in rows}:
        _set_against_needs([row for row in rows if row["participant"] == participant])
    return {"trays": trays, "days": list(map(values, rows)), "waste": _waste(counted)}


def _day(trays: list[Record]) -> Record:
    measured = [tray for tray in trays if tray.get("eaten_share") is not None]
    foods = [food for tray in measured for food in tray["foods"]]
    row = {
        "participant": trays[0]["participant"],
        "day": trays[0]["day"],
        "trays": len(trays),
        "failed": len(trays) - len(measured),
        "to_review": sum(tray["status"] == "review" for tray in trays),
        **{name: next((t[name] for t in trays if t[name] is not None), None) for name in _NEED},
    }
    for name, column in NEEDS.items():
        known = [food[column] for food in foods if food[column] is not None]
        row[f"known_{name}"] = sum(known) if known else None
    if measured:
        # By weight or else by volume, if all trays have it. Otherwise each counts alike.
        sizes = [[tray[name] for tray in measured] for name in ("served_g", "served_ml")]
        sizes = next(filter(all, sizes), [1.0] * len(measured))
        row |= _total(measured, "share", [size / sum(sizes) for size in sizes])
        row["under_half"] = row["eaten_share"] < HALF
    if not row["failed"]:
        for unit in ("g", "kcal", "protein_g", "fat_g", "carbohydrate_g"):
            row |= _total(trays, unit, [1.0] * len(trays))
    why = "a tray has no result" if row["failed"] else "a food has no name or energy in the menu"
    return row | {"why_empty": "" if "eaten_kcal" in row else f"eaten_kcal: {why}"}


def _total(trays: list[Record], unit: str, weights: list[float]) -> Record:
    """The errors of different trays add in quadrature."""
    name = f"eaten_{unit}"
    if any(tray[name] is None for tray in trays):
        return {}
    pairs = list(zip(weights, trays, strict=True))
    total: Record = {name: sum(weight * tray[name] for weight, tray in pairs)}
    for end, sign in ((f"eaten_low_{unit}", -1), (f"eaten_high_{unit}", 1)):
        if all(tray.get(end) is not None for tray in trays):
            reach = math.hypot(*(weight * (tray[end] - tray[name]) for weight, tray in pairs))
            total[end] = total[name] + sign * reach
    return total


def _set_against_needs(days: list[Record]) -> None:
    """Of one patient. A need holds until another is given, and the first holds from the start."""
    for name, column in NEEDS.items():
        need = next((day[f"need_{name}"] for day in days if day[f"need_{name}"]), None)
        for day in days:
            day[f"need_{name}"] = need = day[f"need_{name}"] or need
            if need and column in day:
                day[f"{name}_of_need"] = day[column] / need


def _waste(trays: list[Record]) -> list[Record]:
    """Those that come back most come first."""
    servings, names = defaultdict(list), {}
    for tray in trays:
        parts = defaultdict(list)
        for food in [each for each in tray.get("foods", []) if each["eaten_share"] is not None]:
            name = food["name"] or UNNAMED
            parts[names.setdefault(name_key(name), name)].append(food)
        for name, own in parts.items():
            servings[name].append(_serving(own))
    rows = [
        {
            "name": name,
            "servings": len(own),
            "untouched": sum(each["left_share"] > 1 - UNTOUCHED for each in own),
            **{n: fmean(each[n] for each in own) for n in ("eaten_share", "left_share")},
            **_sums(own),
        }
        for name, own in servings.items()
    ]
    return sorted(map(values, rows), key=lambda row: -row["left_share"])


def _serving(parts: list[Record]) -> Record:
    """One food may have several outlines on a tray."""
    sizes = [each["served_ml"] or each["served_g"] or 1.0 for each in parts]
    eaten, held = (
        fmean([each[name] for each in parts], sizes)
        for name in ("eaten_share", "unexplained_share")
    )
    return {"eaten_share": eaten, "left_share": max(1 - eaten - held, 0.0), **_sums(parts)}


def _sums(rows: list[Record]) -> Record:
    return {n: waste.sum_of(row[n] for row in rows) for n in ("served_g", "left_g", "left_kcal")}
