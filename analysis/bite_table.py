"""A meal from anyone's table of bites."""

import statistics
from itertools import pairwise
from pathlib import Path

from ..files.errors import InputError
from ..files.spreadsheet import Row, read_table
from .meal import Amount, Food, Meal, Portion

MOST_BITES, MOST_FOODS = 5000, 100  # a long meal has 300 bites of 10 foods
LONGEST_S = 24 * 3600
LARGEST_USUAL_G = 100  # a mouthful is 5 to 30 g
SHORTEST_INTERVAL_S = 0.5  # nobody keeps this up, so such times are in minutes
TELLING_INTERVALS = 4  # fewer say nothing of the unit of time
COLUMNS = {
    "start_s": ["start", "onset", "onset_s", "start time", "start time s", "start sec"],
    "time_s": ["time", "t", "t_s", "time sec", "seconds", "timestamp", "Time_Relative_sf"],
    "time_min": ["minutes", "start_min", "t_min"],
    "end_s": ["end", "stop", "stop_s", "end time", "end time s", "offset", "offset_s"],
    "grams": [
        "g",
        "gram",
        "weight",
        "weight_g",
        "mass",
        "mass_g",
        "bite_g",
        "bite weight",
        "bite weight g",
        "size_g",
    ],
    "bitegrams": [],  # bitemodelr's, whose Time is in minutes
    "volume_ml": ["ml", "volume", "bite_ml", "size_ml"],
    "kcal": ["calories", "energy_kcal"],
    "name": ["food", "food name", "item"],
    "food_id": [],
    "meal": ["meal_id"],
    "participant": ["participant_id", "subject"],
    "id": [],
}
SIZES = {"grams": "g", "bitegrams": "g", "volume_ml": "ml", "kcal": "kcal"}
TIMES = ("start_s", "time_s", "time_min")


def read_bite_table(path: Path) -> Meal:
    rows = read_table(path, COLUMNS, [TIMES], others=True)
    if not 0 < len(rows) <= MOST_BITES:
        raise InputError(f"{path} has {len(rows)} bites. Give one meal, of 1 to {MOST_BITES}.")
    _check_one_meal(rows)
    names: dict[str, str] = {}  # the first spelling of each food, in order of appearance
    for row in rows:
        names.setdefault(_food(row).casefold(), _food(row))
    if len(names) > MOST_FOODS:
        raise InputError(
            f"{path} names {len(names)} foods. Give one meal, of {MOST_FOODS} at most."
        )
    ids = {folded: number for number, folded in enumerate(names, 1)}
    bites = [_bite(row, n, ids[_food(row).casefold()]) for n, row in enumerate(rows, 1)]
    bites.sort(key=lambda bite: bite.time_s)
    _check_sizes(rows[0], [bite.amounts["g"].value for bite in bites if "g" in bite.amounts])
    _check_times(rows[0], [bite.time_s for bite in bites])

    units = frozenset(unit for bite in bites for unit in bite.amounts)
    source = "table" if "g" in units else ""
    foods = {ids[k]: Food(ids[k], name, units, grams_from=source) for k, name in names.items()}
    unread = [repr(name) for name in rows[0].cells if name not in COLUMNS]
    notes = [
        f"No sizes were read: name one of {', '.join(unread)} grams or volume_ml, if it is so."
    ]
    return Meal(foods, bites, notes=notes if unread and not units else [])


def _food(row: Row) -> str:
    return " ".join(row.text("name").split()) or (
        row.text("food_id") and f"Food {row.text('food_id')}"
    )


def _time_column(row: Row) -> str:
    return next(column for column in TIMES if column in row.cells)


def _bite(row: Row, number: int, food_id: int) -> Portion:
    column = _time_column(row)
    if column == "time_min" or (
        "bitegrams" in row.cells and row.headings[column].lower() == "time"
    ):
        minutes = row.number(column, "min")
        time_s = None if minutes is None else 60 * minutes
    else:
        time_s = row.seconds(column)
    if time_s is None:
        raise row.error(column, "it is empty. Give the bite's time, or remove the row.")
    if not 0 <= time_s <= LONGEST_S:
        raise row.error(column, f"{time_s:g} s is not within a day. Give seconds from the start.")
    if (end_s := row.seconds("end_s")) is not None and end_s < time_s:
        raise row.error("end_s", "the bite ends before it starts. Correct one of its times.")
    sizes = {
        unit: size
        for name, unit in SIZES.items()
        if (size := row.number(name, unit, minimum=0)) is not None
    }
    amounts = {unit: Amount(size) for unit, size in sizes.items()}
    return Portion(number, time_s, food_id, amounts, end_s=end_s)


def _check_one_meal(rows: list[Row]) -> None:
    for column in ("meal", "participant", "id"):
        named = [row for row in rows if row.text(column)]
        if column == "id" and len({row.text(column) for row in named}) == len(named):
            continue  # each bite has its own
        if other := next((r for r in named if r.text(column) != named[0].text(column)), None):
            raise other.error(column, "another meal starts here. Give each a table of its own.")


def _check_sizes(row: Row, grams: list[float]) -> None:
    if grams and statistics.median(grams) > LARGEST_USUAL_G:
        problem = "these look like a scale's readings or a running total. Give each bite's weight."
        raise row.error("grams", problem)


def _check_times(row: Row, times_s: list[float]) -> None:
    intervals_s = [later - earlier for earlier, later in pairwise(times_s)]
    if len(intervals_s) < TELLING_INTERVALS:
        return
    column = _time_column(row)
    if 0 < statistics.median(intervals_s) < SHORTEST_INTERVAL_S:
        problem = "bites are too close for seconds. If these are minutes, head it time_min."
        raise row.error(column, problem)
    if ":" in row.text(column) and not any(each % 60 for each in times_s):
        problem = "every time is a whole minute, as when a spreadsheet takes 1:30 for 1 h 30 min."
        raise row.error(column, f"{problem} Write 0:01:30, or give seconds.")
