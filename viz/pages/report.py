"""A meal's report.html."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...analysis.dictionary import DRINKS, MEASURES, SYMBOL
from ...analysis.meal import NUTRIENTS, UNITS, Meal
from ...analysis.measures import curve_columns, takings, transitions
from ...analysis.summary import Summary, to_review
from ...analysis.tables import ACCOUNTS, Record, bite_size
from .meal_plots import MealPlots, colour
from .page import embedded, render

TIMING = {
    "bites": "Bites",
    "latency_s": "Latency",
    "duration_s": "Duration",
    "active_s": "Active time",
    "pauses": "Pauses",
    "bouts": "Bouts",
    "interval_mean_s": "Interval, mean",
    "interval_median_s": "Interval, median",
    "interval_sd_s": "Interval, SD",
    "bites_per_min": "Bite rate",
    "bites_per_active_min": "Bite rate while active",
    "switches_per_min": "Switches",
    "switches_per_bite": "Switches a bite",
}

ORAL = {
    "chews": "Chews",
    "chews_per_bite": "Chews a bite",
    "chews_per_g": "Chews a gram",
    "swallows": "Swallows",
    "oral_exposure_s": "Oral exposure",
    "oral_exposure_s_per_bite": "Oral exposure a bite",
    "oral_exposure_s_per_g": "Oral exposure a gram",
}
DRUNK = {"drunk_g": "Drunk", "drunk_kcal": "Energy drunk", "sips": "Sips", "sip_mean_g": "Mean sip"}


class Pictures(Protocol):
    def transfer_picture(self, transfer_id: int, side: Any) -> Path: ...
    def change_outline(self, transfer_id: int) -> Path: ...
    def dish_picture(self, dish_id: int, moment: Any) -> Path: ...
    def served_picture(self, food_id: int) -> Path: ...
    def tray_picture(self, moment: Any) -> Path: ...


@dataclass(frozen=True)
class Applied:
    """What the page needs in order to save corrections."""

    folder: str  # as a shell takes it
    log: str
    edits: list[Record]
    ids: set[int]  # of all that can be corrected
    flagged: set[int]  # as measured, whether or not they were accepted since
    origins: dict[int, int]  # a new bite, and whose pictures it has
    next_id: int
    latest_s: float  # that a bite can be given


@dataclass(frozen=True)
class Live:
    """What the page needs when a server shows it, and saves each correction."""

    reviewer: str
    blind: bool
    film_s: list[float]  # the time of each of its pictures
    links: dict[str, str]  # to other pages, by their text


def meal_report(
    summary: Summary,
    title: str,
    session: Pictures | None = None,
    applied: Applied | None = None,
    script: str = "",
    live: Live | None = None,
) -> bytes:
    meal, figures = summary.meal, summary.figures
    common = {
        "title": title,
        "review": to_review(figures),
        "live": live,
        "src": _served if live else embedded,
        "s": figures,
        "foods": meal.foods,
        "session": session,
        "applied": applied,
        "symbols": SYMBOL,
        "colour": colour,
    }
    if summary.is_tray:
        return render("tray.html", script, plots={}, **common)
    plots = MealPlots(summary)
    units = [u for u in UNITS if any(u in food.units for food in meal.foods.values())]
    foods = [("", row) for row in figures["foods"] if len(meal.foods) > 1]
    places = [(row["diner"], row) for row in figures["diners"]]
    if len(figures["dishes"]) > 1:
        places += [(f"Dish {row['dish_id']}", row) for row in figures["dishes"]]
    measured = [("Measures", [("Whole meal", figures), *foods])]
    if places:
        measured.append(("By diner and dish" if figures["diners"] else "By dish", places))
    return render(
        "meal.html",
        script,
        **common,
        coded=summary.observed.coding,
        mouthfuls={row["bite_id"]: row for row in summary.tables["bites"]},
        plots=plots.all(),
        unit=plots.unit,
        units=units,
        dish_ids=meal.dish_ids,
        portions=takings(meal),
        beside=_beside(meal),
        moment_s=_moment_s,
        numbers={bite.id: number for number, bite in enumerate(meal.bites, 1)},
        transitions=transitions(meal),
        measured=measured,
        shown=_shown(units, figures),
        curves=curve_columns(plots.unit),
        accounts=ACCOUNTS,
        dictionary=MEASURES | DRINKS,
        bite_size=bite_size,
    )


def failure_page(title: str, cause: str) -> bytes:
    return render("failure.html", title=title, cause=cause, plots={})


def _beside(meal: Meal) -> dict[int | None, list[str]]:
    """By a bite's id, the other foods on its fork."""
    labels: dict[int | None, list[str]] = {}
    for part in [each for each in meal.portions if each.part_of]:
        labels.setdefault(part.part_of, []).append(meal.foods[part.food_id].label)
    return labels


def _moment_s(sentence: str) -> int | None:
    """The first time that an entry of `review` names."""
    clock = re.search(r"\b(\d+):(\d\d)\b", sentence)
    return 60 * int(clock[1]) + int(clock[2]) if clock else None


def _served(path: Path) -> str:
    return f"pictures/{path.name}" if path.is_file() else ""


def _shown(units: list[str], figures: Record) -> dict[str, dict[str, str]]:
    shown = {"Timing": TIMING}
    for unit in units:
        shown[{"ml": "Volume", "g": "Weight", "kcal": "Energy"}[unit]] = {
            f"eaten_{unit}": "Eaten",
            f"{unit}_per_min": "Eating rate",
            f"{unit}_per_active_min": "Eating rate while active",
            f"bite_mean_{unit}": "Bite size, mean",
            f"bite_trend_{unit}_per_min": "Bite size, trend",
        }
    if "Energy" in shown:
        shown["Energy"] |= {f"eaten_{name}": name[:-2].capitalize() for name in NUTRIENTS}
    if units:
        shown["Share of the intake"] = {f"quarter_{n}_share": f"Quarter {n}" for n in (1, 2, 3, 4)}
    for group, labels in {"In the mouth, by the coder": ORAL, "Drinks": DRUNK}.items():
        if any(figures[name] is not None for name in labels):
            shown[group] = labels
    return shown
