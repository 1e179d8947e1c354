"""A row of a table, and its numbers and times as people type them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError
from .grids import Cell
from .headings import Unit
from .writing import FORMULA

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."}
DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?P<tail>[.,]\d+)?")
LAST_MARK = re.compile(r"[+-]?[\d., '’]*([.,])\d+")
CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


@dataclass(frozen=True, slots=True)
class Row:
    """One row. A column that the table lacks reads as empty."""

    path: Path
    line: int  # as a spreadsheet numbers it
    cells: dict[str, Cell]
    headings: dict[str, str]  # each column as the user spelled it
    units: dict[str, Unit]  # of the columns that state one
    marks: frozenset[str]  # the decimal marks of the table's numbers that read only one way
    thousands: frozenset[str]  # the marks that part the thousands of such numbers
    whole: frozenset[str]  # the columns that hold a whole number
    delimiter: str
    is_total: bool = False

    @property
    def decimal_mark(self) -> str:
        """The one that the table shows or, failing that, the one usual with its delimiter."""
        return "".join(self.marks) or {",": ".", ";": ","}.get(self.delimiter, "")

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if not isinstance(cell, str):
            return f"{cell:.15g}"
        return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA) else cell

    def plain(self, column: str) -> str | float:
        """A cell to pass on: as typed, unless a decimal comma or a minus would make it text."""
        text = self.text(column)
        if DECIMAL.fullmatch(text) and (
            text[0] == "-" or ("," in text and self.decimal_mark == ",")
        ):
            return float(text.replace(",", "."))
        return text

    def number(self, column: str, unit: str = "", minimum: float = -math.inf) -> float | None:
        """The cell's number, which may be followed by `unit`, or None if it is empty."""
        cell, stated = self.cells.get(column, ""), self.units.get(column)
        unit, factor = (
            (stated.symbol, stated.factor) if stated and stated.factor != 1 else (unit, 1)
        )
        if isinstance(cell, str):
            text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-").lstrip("'")
            if text in MISSING:
                return None
            cell = self._parse(column, text.removesuffix(unit).strip())
        cell *= factor
        if not math.isfinite(cell):
            raise self.error(column, f"{self.text(column)!r} is too large. Correct it.")
        if cell < minimum:
            raise self.error(column, f"{cell:g} is below {minimum:g}. Correct it or empty it.")
        return float(cell)

    def seconds(self, column: str) -> float | None:
        """A time, in seconds or as [h:]mm:ss."""
        text = unicodedata.normalize("NFKC", self.text(column)).removesuffix("s").strip()
        if clock := CLOCK.fullmatch(text):
            hours, minutes, seconds = clock.groups("0")
            return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        # Three digits after every mark, and no whole number: milliseconds, rather than thousands.
        in_seconds = column not in self.units or self.units[column].factor == 1
        if in_seconds and not self.marks and column not in self.whole and GROUPED.fullmatch(text):
            with suppress(ValueError):
                return float(text.replace(",", "."))
        return self.number(column, "s")

    def error(self, column: str, problem: str) -> InputError:
        heading = self.headings.get(column, column)
        return InputError(f"{self.path}, row {self.line}, column {heading!r}: {problem}")

    def _parse(self, column: str, text: str) -> float:
        if grouped := GROUPED.fullmatch(text):
            mark, plain = grouped["mark"], text.replace(grouped["mark"], "")
            shown = mark in self.thousands - self.marks
            if mark not in ".," or grouped["tail"] or text.count(mark) > 1 or shown:
                if not (grouped["tail"] or "").startswith(mark):
                    text = plain
            elif self.decimal_mark != mark:
                either = f"{float(text.replace(',', '.')):g} or {plain}"
                raise self.error(column, f"{text} may be {either}. Write {text}0 or {plain}.")
        if not DECIMAL.fullmatch(text):
            raise self.error(column, f"{self.text(column)[:40]!r} is not a number. Correct it.")
        return float(text.replace(",", "."))


def marks_of(cells: Iterable[Cell]) -> tuple[frozenset[str], frozenset[str]]:
    """Those of decimals and of thousands, in the numbers that read only one way."""
    decimals, thousands = set(), set()
    for cell in cells:
        if isinstance(cell, str) and (mark := LAST_MARK.fullmatch(cell)):
            grouped = GROUPED.fullmatch(cell)
            if grouped["tail"] if grouped else DECIMAL.fullmatch(cell):
                decimals.add(mark[1])
                thousands.update(grouped["mark"] if grouped else "")
    return frozenset(decimals), frozenset(thousands)
