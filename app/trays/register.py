"""A ward's manifest, as `snap` adds to it. Whatever else people have typed in it stays."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from ...files.atomic import replace_file
from ...files.errors import InputError
from ...files.grids import Delimited, Limits, read_grids
from ...files.headings import Vocabulary, label_key
from ...files.lock import exclusive
from ...files.spreadsheet import HEADER_WITHIN_ROWS
from ...files.writing import FORMULA
from .columns import PARTICIPANT, TRAY_COLUMNS
from .days import readings

NEEDED = ("participant", "day", "meal", "before", "after")
VOCABULARY = Vocabulary({"participant": PARTICIPANT, "meal": [], **TRAY_COLUMNS})


@dataclass(frozen=True)
class Slot:
    participant: str
    day: str
    meal: str


@dataclass
class _Sheet:
    rows: list[list[str]]
    delimiter: str
    header: int
    places: dict[str, int]

    def cell(self, row: list[str], column: str) -> str:
        return row[self.places[column]].removeprefix("'")

    def row_of(self, slot: Slot) -> list[str] | None:
        """The latest. A row that was typed ahead may leave the day and the meal open."""
        for row in reversed(self.rows[self.header + 1 :]):
            who, day, meal, before, after = (self.cell(row, name) for name in NEEDED)
            blank = not (before or after)
            if (
                label_key(who) == label_key(slot.participant)
                and (slot.day in readings(day) or (blank and not day))
                and (label_key(meal) == label_key(slot.meal) or (blank and not meal))
            ):
                return row
        return None


class Register:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".csv":
            raise InputError(f"`snap` adds only to CSV. Save {path} as CSV, and give that file.")
        self.path, self.pictures = path, path.with_name(f"{path.stem}-pictures")
        self._read()  # whatever is wrong with it is said before the camera starts

    def holds(self, slot: Slot, side: str) -> bool:
        sheet = self._read()
        return bool((row := sheet.row_of(slot)) and sheet.cell(row, side))

    def enter(self, slot: Slot, side: str, picture: Path) -> str:
        """Returns what is worth saying about the row."""
        with exclusive(self.path):
            sheet = self._read()
            if (row := sheet.row_of(slot)) is None:
                sheet.rows.append(row := [""] * len(sheet.rows[sheet.header]))
            cells = {name: text for name, text in vars(slot).items() if not sheet.cell(row, name)}
            cells[side] = picture.relative_to(self.path.parent).as_posix()
            for name, text in cells.items():
                row[sheet.places[name]] = "'" * text.startswith(FORMULA) + text
            text = io.StringIO()
            csv.writer(text, delimiter=sheet.delimiter).writerows(sheet.rows)
            try:
                replace_file(self.path, text.getvalue().encode("utf-8-sig"))
            except PermissionError as error:
                raise InputError(f"Close {self.path}, and give the label again.") from error
        return "" if sheet.cell(row, "before") else " It has no first picture: check the label."

    def _read(self) -> _Sheet:
        if not self.path.exists():
            return _Sheet([[*NEEDED]], ",", 0, {name: at for at, name in enumerate(NEEDED)})
        grids = [each for each in read_grids(self.path, Limits()) if isinstance(each, Delimited)]
        for grid in sorted(grids, key=lambda each: -each.text.count(each.delimiter)):
            rows = [list(map(str, row)) for row in grid]
            for header, headings in enumerate(rows[:HEADER_WITHIN_ROWS]):
                found = [(m, at) for at, m in enumerate(map(VOCABULARY.meaning, headings)) if m]
                places = {m.column: at for m, at in sorted(found, key=lambda each: -each[0].rank)}
                if "participant" in places:
                    grid.check_quotes()
                    width, new = max(map(len, rows)), [n for n in NEEDED if n not in places]
                    places |= {name: at for at, name in enumerate(new, width)}
                    rows = [row + [""] * (width + len(new) - len(row)) for row in rows]
                    rows[header][width:] = new
                    return _Sheet(rows, grid.delimiter, header, places)
        raise InputError(f"{self.path} has no column participant. Add it, or give a new file.")
