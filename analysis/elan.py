"""ELAN's tab-delimited export, which has no header.

A row is a tier, perhaps a participant and an annotator, the begin, end and duration, each in every
format that was ticked, and the annotation.
"""

import math
import re

from ..files.grids import Cell
from ..files.row import CLOCK

LABELS = ("behaviour", "subject", "log")


def header_for(cells: list[Cell]) -> list[Cell] | None:
    """The headings of an export whose first row this is."""
    times = [_time(str(cell)) for cell in cells]
    if not cells or not cells[0] or times[0]:
        return None
    for begin in range(min(len(LABELS), len(cells) - 1), 0, -1):  # a participant may be a number
        if not (first := times[begin]):
            continue
        # The first time in the same format is the end. Those between say the begin again.
        end = next((at for at, t in enumerate(times) if at > begin and t and t[0] == first[0]), 0)
        repeats = all(t and math.isclose(t[1], first[1]) for t in times[begin:end])
        if end and repeats and (last := times[end]) and last[1] > first[1]:
            header: list[Cell] = [*LABELS[:begin], *[""] * (len(cells) - begin)]
            header[begin], header[end] = f"start_{first[0]}", f"end_{first[0]}"
            if at := next((at for at in range(end, len(cells)) if not times[at]), 0):
                header[at] = "annotation"
            return header
    return None


def _time(text: str) -> tuple[str, float] | None:
    """Its unit, and its seconds."""
    if (clock := CLOCK.fullmatch(text)) and clock[1]:
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups())
        return "hh:mm:ss", 3600 * hours + 60 * minutes + seconds
    if re.fullmatch(r"\d+[.,]\d+", text):
        return "s", float(text.replace(",", "."))
    return ("ms", int(text) / 1000) if re.fullmatch(r"\d{1,9}", text) else None
