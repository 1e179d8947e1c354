"""Days, as a ward writes them: dates in any spelling, or labels such as 1 and Monday."""

import re
from contextlib import suppress
from datetime import date, timedelta

from dateutil import parser

from ...files.row import Row

YEAR_FIRST = re.compile(r"\d{4}\D")
SERIAL = re.compile(r"[45]\d{4}")  # a spreadsheet's count of days, from 2009 to 2064
SERIAL_ZERO = date(1899, 12, 30)
DATE = re.compile(r"\d+[-/.] ?\d+[-/.] ?\d+|\d[ -]?[^\W\d]{3,}\.?[ -]\d{2}|[^\W\d]{3,} \d+,? \d{4}")


def readings(text: str) -> tuple[str, str]:
    """As an ISO date with the day first, and with the month first. A label is itself."""
    if SERIAL.fullmatch(text):
        text = str(SERIAL_ZERO + timedelta(int(text)))
    with suppress(ValueError, OverflowError):
        if DATE.search(text):
            day_first = parser.parse(text, dayfirst=not YEAR_FIRST.match(text), ignoretz=True)
            return str(day_first.date()), str(parser.parse(text, ignoretz=True).date())
    return text, text


def read_days(rows: list[Row], column: str) -> list[str]:
    """A date such as 03/04/2026 is read as the column's other dates are, or stays as it is."""
    texts = [" ".join(row.text(column).split()) for row in rows]
    found = {text: readings(text) for text in texts}
    unclear = {text for text, (one, other) in found.items() if one != other}
    orders = {
        int(int(numbers[1]) > 12)
        for text in found.keys() - unclear
        if (numbers := re.match(r"(\d\d?)[-/.] ?(\d\d?)[-/.]", text) and re.findall(r"\d+", text))
        and int(numbers[0]) != int(numbers[1])
    }
    if len(orders) == 1 or not unclear:
        order = orders.pop() if orders else 0
        return [found[text][order] for text in texts]
    first = {readings: text for text, readings in reversed(found.items()) if text in unclear}
    clear = {found[text][0] for text in found.keys() - unclear}
    for row, text in zip(rows, texts, strict=True):
        if text in unclear and clear.intersection(found[text]):
            one, other = found[text]
            raise row.error(column, f"{text} may be {one} or {other}. Write it in that way.")
    return [first[found[text]] if text in unclear else found[text][0] for text in texts]
