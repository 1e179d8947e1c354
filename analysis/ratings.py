"""Ratings of appetite, such as hunger on a line of 100 mm."""

from pathlib import Path

from msgspec import Struct

from ..files.errors import InputError
from ..files.headings import key
from ..files.row import Row
from ..files.spreadsheet import read_table
from ..files.unread import name_unread, unread

MOST_RATINGS = 1000
COLUMNS = {
    "time_s": ["time", "t", "when", "timepoint", "seconds", "minutes"],
    "scale": ["question", "item", "name"],
    "value": ["rating", "score"],
    **{label: [f"{label}_id"] for label in ("participant", "subject", "condition", "meal")},
    "id": [],
}
MOMENTS = {"before": "before", "pre": "before", "after": "after", "post": "after"}


class Rating(Struct, frozen=True, omit_defaults=True):
    scale: str
    value: float
    time_s: float | None = None
    moment: str = ""  # "before" or "after" the meal, in place of a time


def read_ratings(path: Path) -> list[Rating]:
    """A row for each time, with a column for each scale or with the columns scale and value."""
    rows = read_table(path, COLUMNS, ["time_s"], others=True)
    long = bool(rows) and "value" in rows[0].cells
    columns = ["value"] if long else unread(rows, COLUMNS)
    if long:
        name_unread(rows, COLUMNS)
    ratings: dict[tuple, Rating] = {}
    for row in rows:
        for column in columns:
            if (value := row.number(column, "mm")) is None:
                continue
            scale, when = (long and row.text("scale")) or row.headings[column], _when(row)
            if (key(scale), when) in ratings:
                raise row.error(
                    "time_s", f"{scale!r} is rated twice then. Give one meal's ratings."
                )
            ratings[key(scale), when] = Rating(scale, value, *when)
    if not 0 < len(ratings) <= MOST_RATINGS:
        raise InputError(f"{path} holds {len(ratings)} ratings. Give from 1 to {MOST_RATINGS}.")
    return list(ratings.values())


def _when(row: Row) -> tuple[float | None, str]:
    text = row.text("time_s")
    if moment := MOMENTS.get(key(text).removesuffix("meal")):
        return None, moment
    if (time_s := row.seconds("time_s")) is None:
        raise row.error("time_s", "it is empty. Give a time, or write before or after.")
    if time_s and "time_s" not in row.units and ":" not in text:
        raise row.error("time_s", "these may be minutes. Head it time_min or time_s.")
    return time_s, ""
