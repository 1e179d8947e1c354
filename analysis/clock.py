"""The times in anyone's table of events, and whether their unit can be believed."""

import statistics
from itertools import pairwise

from ..files.row import Row

COLUMNS = {
    "start_s": ["start", "onset", "start time", "begin", "begin time"],
    "time_s": ["time", "t", "seconds", "minutes", "timestamp", "Time_Relative_sf"],
    "time_relative_hmsf": [],  # The Observer's, which it may give beside the seconds
    "end_s": ["end", "stop", "end time", "stop time", "offset"],
}
TIMES = ("start_s", "time_s", "time_relative_hmsf")
BITEMODELR = {"bitegrams", "cumulativegrams"}  # beside these, Time is in minutes
TELLING_INTERVALS = 4  # fewer say nothing of how close bites usually are
SHORTEST_INTERVAL_S = 0.5  # nobody keeps this up, so such times are in minutes
USUAL_INTERVALS_S = (1.0, 600.0)  # times with no unit are seconds only if bites are so far apart
FASTEST_G_PER_S = 10.0  # three times a fast eater's rate


def time_column(row: Row) -> str:
    return next(column for column in TIMES if column in row.cells)


def start_s(row: Row) -> float:
    column = time_column(row)
    if (time := row.seconds(column)) is None:
        raise row.error(column, "it is empty. Give the time, or remove the row.")
    return 60 * time if _is_bitemodelr(row) else time


def check_unit(row: Row, times_s: list[float], grams: float = 0.0) -> None:
    """Refuse bites' times that are likely in another unit. `grams` were eaten after the first."""
    intervals_s = [later - earlier for earlier, later in pairwise(times_s) if later > earlier]
    if not intervals_s:
        return
    column, usual_s = time_column(row), statistics.median(intervals_s)
    telling, on_a_clock = len(intervals_s) >= TELLING_INTERVALS, ":" in row.text(column)
    stated = on_a_clock or column in row.units or row.headings[column].lower().endswith("_sf")
    stated = stated or _is_bitemodelr(row)
    if telling and on_a_clock and not any(each % 60 for each in times_s):
        problem = "every time is a whole minute, as when a spreadsheet takes 1:30 for 1 h 30 min."
        raise row.error(column, f"{problem} Write 0:01:30, or give seconds.")
    if telling and usual_s < SHORTEST_INTERVAL_S:
        problem = "bites are too close for seconds. If these are minutes, head it time_min."
        raise row.error(column, problem)
    if stated:
        return
    if (telling and usual_s < USUAL_INTERVALS_S[0]) or grams > FASTEST_G_PER_S * sum(intervals_s):
        raise row.error(column, "these may be minutes. Head it time_min or time_s.")
    if usual_s > USUAL_INTERVALS_S[1]:
        raise row.error(column, "these may be milliseconds. Head it time_ms or time_s.")


def _is_bitemodelr(row: Row) -> bool:
    heading = row.headings[time_column(row)].lower()
    return heading == "time" and not BITEMODELR.isdisjoint(map(str.lower, row.headings.values()))
