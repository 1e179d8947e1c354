"""A meal from anyone's table of bites, a coder's export, or the trace of a scale."""

import statistics
from itertools import pairwise
from pathlib import Path

from ..files.errors import InputError
from ..files.headings import key, label_key
from ..files.row import Row
from ..files.unread import name_unread, unread
from . import clock, coding, dictionary, trace
from .coding import Choice, Coded
from .meal import Amount, Food, Meal, Portion

MOST_FOODS = 100  # a long meal has 10
LONGEST_S = 24 * 3600
USUAL_SIZE, LARGEST_USUAL_G = 30, 100  # a mouthful is 5 to 30 g, mL or kcal
TELLING_BITES = 4  # fewer are in order of size too often by chance
TOTAL_OVER_FIRST = 2.5  # a running total of that many bites is at least this times its first
SIZES = {"grams": "g", "volume_ml": "ml", "kcal": "kcal"}
TRACES = ("reading_g", "grams")
COLUMNS = {
    **{name: more for name, more in coding.COLUMNS.items() if name != "code"},
    "grams": ["g", "gram", "weight", "mass", "bite_g", "bite weight", "size_g", "BiteGrams"],
    "cumulative_g": ["CumulativeGrams", "cumulative weight", "cumulative intake g", "total_g"],
    "reading_g": ["reading", "scale reading", "plate weight", "scale weight"],
    "volume_ml": ["ml", "volume", "bite_ml", "size_ml"],
    "kcal": ["calories", "energy_kcal", "bite_kcal"],
    "name": ["food", "food name", "item", "food item", "component"],
    "food_id": [],
    "meal": ["meal_id"],
    "participant": ["participant_id"],
    "id": [],
}


def read_bite_table(path: Path, choice: Choice | None = None) -> Meal:
    return as_meal(path, coding.read_events(path, COLUMNS), choice or Choice())


def as_meal(path: Path, every: list[Coded], choice: Choice) -> Meal:
    if traced := _from_trace(path, every):
        return traced
    events = coding.choose_bites(path, every, choice)
    rows = sorted((each.row for each in events if each.row), key=lambda row: row.line)
    _check_one_meal(rows)
    names: dict[str, str] = {}  # the first spelling of each food, in order of appearance
    for row in rows or [None]:
        names.setdefault(label_key(_food(row)), _food(row))
    if len(names) > MOST_FOODS:
        raise InputError(
            f"{path} names {len(names)} foods. Give one meal, of {MOST_FOODS} at most."
        )
    ids = {folded: number for number, folded in enumerate(names, 1)}
    bites = [
        Portion(n, each.start_s, ids[label_key(_food(each.row))], amounts, end_s=each.end_s)
        for n, (each, amounts) in enumerate(zip(events, _amounts(events), strict=True), 1)
    ]
    units = frozenset(unit for bite in bites for unit in bite.amounts)
    source = "table" if "g" in units else ""
    foods = {ids[k]: Food(ids[k], name, units, grams_from=source) for k, name in names.items()}
    if not rows:
        return Meal(foods, bites)

    _check_sizes(rows[0], bites)
    _check_times(events, bites)
    read, notes = {*COLUMNS, *dictionary.BITES}, _left_out(every, events)
    read |= {c for c in rows[0].cells if all(e.row and e.row.text(c) == e.behaviour for e in every)}
    if not units and not events[0].behaviour and (others := unread(rows, read)):
        listed = ", ".join(map(repr, others))
        notes.append(f"No sizes were read: name one of {listed} grams or volume_ml, if it is so.")
    else:
        name_unread(rows, read)
    return Meal(foods, bites, notes=notes)


def _from_trace(path: Path, every: list[Coded]) -> Meal | None:
    """None if the rows are not the readings of a scale."""
    rows = [each.row for each in every if each.row and not each.behaviour]
    if not rows or not (column := next((c for c in TRACES if c in rows[0].cells), "")):
        return None
    read = [(e.start_s, e.row.number(column, "g")) for e in every if e.row]
    times_s = [time_s for time_s, grams in read if grams is not None]
    readings_g = [grams for _, grams in read if grams is not None]
    if column != "reading_g" and not trace.is_trace(times_s, readings_g):
        return None
    _check_one_meal(rows)
    name_unread(rows, COLUMNS)
    steps, notes = trace.find_bites(times_s, readings_g)
    if not 0 < len(steps) <= coding.MOST_BITES:
        raise InputError(
            f"{path} reads as a scale's trace, with {len(steps)} falls between spells of "
            f"{trace.STEADY_S:g} s at rest. Check its units: head them time_s and reading_g."
        )
    clock.check_unit(rows[0], [each.start_s for each in steps])
    bites = [
        Portion(n, each.start_s, 1, {"g": Amount(each.grams)}, end_s=each.end_s)
        for n, each in enumerate(steps, 1)
    ]
    return Meal({1: Food(1, "", frozenset({"g"}), grams_from="table")}, bites, notes=notes)


def _left_out(every: list[Coded], bites: list[Coded]) -> list[str]:
    """Chews can go unsaid. A nibble that has a size cannot."""
    counted = {key(each.behaviour) for each in bites}
    sized = (each for each in every if each.row and any(map(each.row.text, SIZES)))
    return [
        f"The sizes of {behaviour!r} are in no total, since it is not taken for a bite."
        for behaviour in dict.fromkeys(each.behaviour for each in sized)
        if key(behaviour) not in counted
    ]


def _food(row: Row | None) -> str:
    if row is None:
        return ""
    return " ".join(row.text("name").split()) or (
        row.text("food_id") and f"Food {row.text('food_id')}"
    )


def _amounts(events: list[Coded]) -> list[dict[str, Amount]]:
    amounts, so_far_g = [], 0.0
    for row in (each.row for each in events):
        sizes = {u: row.number(name, u, minimum=0) for name, u in SIZES.items()} if row else {}
        if (
            row
            and "grams" not in row.cells
            and (now_g := row.number("cumulative_g", "g")) is not None
        ):
            if now_g < so_far_g:
                raise row.error("cumulative_g", "a running total cannot fall. Correct it.")
            sizes["g"], so_far_g = now_g - so_far_g, now_g
        amounts.append({unit: Amount(size) for unit, size in sizes.items() if size is not None})
    return amounts


def _check_one_meal(rows: list[Row]) -> None:
    for column in ("meal", "participant", "id"):
        named = [row for row in rows if row.text(column)]
        if column == "id" and len({row.text(column) for row in named}) == len(named):
            continue  # each bite has its own
        if other := next((r for r in named if r.text(column) != named[0].text(column)), None):
            raise other.error(column, "another meal starts here. Give each a table of its own.")


def _check_sizes(row: Row, bites: list[Portion]) -> None:
    for column, unit in SIZES.items():
        sizes = [bite.amounts[unit].value for bite in bites if unit in bite.amounts]
        if not sizes or column not in row.cells:
            continue
        usual, steps = statistics.median(sizes), [b - a for a, b in pairwise(sizes)]
        if unit == "g" and usual > LARGEST_USUAL_G:
            problem = "these look like a scale's readings or a running total."
            remedy = "Give each bite's weight, or head it reading_g or cumulative_g."
            raise row.error(column, f"{problem} {remedy}")
        if len(sizes) < TELLING_BITES or "bite" in row.headings[column].lower():
            continue
        remedy = f"Give each bite's own size, and head it bite_{unit}."
        if min(steps) >= 0 and sizes[-1] > max(TOTAL_OVER_FIRST * sizes[0], USUAL_SIZE):
            total = " A running total of grams is read as cumulative_g." * (unit == "g")
            raise row.error(column, f"it never falls, like a running total. {remedy}{total}")
        if max(steps) < 0 and usual > USUAL_SIZE:
            raise row.error(column, f"it always falls, like a scale's readings. {remedy}")


def _check_times(events: list[Coded], bites: list[Portion]) -> None:
    later_g = sum(bite.amounts["g"].value for bite in bites[1:] if "g" in bite.amounts)
    if first := events[0].row:
        clock.check_unit(first, [bite.time_s for bite in bites], later_g)
    for each in (events[0], events[-1]):
        if each.row and not 0 <= each.start_s <= LONGEST_S:
            problem = f"{each.start_s:g} s is not within a day. Give seconds from the start."
            raise each.row.error(clock.time_column(each.row), problem)
