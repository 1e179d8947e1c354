"""Tables in and out: CSV and xlsx as people save them, and CSV that any program reads."""

import codecs
import csv
import datetime
import io
import itertools
import json
import logging
import math
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .atomic import replace_file
from .errors import InputError

MAX_BYTES = 50_000_000  # unpacked; a year of bites is a tenth of this
MAX_COLUMNS = 500  # a formatted but empty sheet can claim 16,384
HEADER_WITHIN_ROWS = 100  # BORIS puts some 20 rows about the observation above its header
DELIMITERS = ";\t|,"  # the comma last: in a table of one column it is a decimal mark
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."}
FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with these
DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?P<tail>[.,]\d+)?")
CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
BAD_WORKBOOK = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError),  # from the archive
    *(LookupError, SyntaxError, TypeError, ValueError),  # from the XML in it
)

Cell = str | float
Grid = list[list[Cell]]
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Row:
    """One row. A column that the table lacks reads as empty."""

    path: Path
    line: int  # as a spreadsheet numbers it
    cells: dict[str, Cell]
    headings: dict[str, str]  # each column as the user spelled it
    marks: frozenset[str]  # the decimal marks of the table's numbers that read only one way
    whole: frozenset[str]  # the columns that hold a whole number
    delimiter: str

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
        cell = self.cells.get(column, "")
        if isinstance(cell, str):
            text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-").lstrip("'")
            if text in MISSING:
                return None
            cell = self._parse(column, text.removesuffix(unit).strip())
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
        if not self.marks and column not in self.whole and GROUPED.fullmatch(text):
            with suppress(ValueError):
                return float(text.replace(",", "."))
        return self.number(column, "s")

    def error(self, column: str, problem: str) -> InputError:
        heading = self.headings.get(column, column)
        return InputError(f"{self.path}, row {self.line}, column {heading!r}: {problem}")

    def _parse(self, column: str, text: str) -> float:
        if grouped := GROUPED.fullmatch(text):
            mark, plain = grouped["mark"], text.replace(grouped["mark"], "")
            if mark not in ".," or grouped["tail"] or text.count(mark) > 1:
                if not (grouped["tail"] or "").startswith(mark):
                    text = plain
            elif self.decimal_mark != mark:
                either = f"{float(text.replace(',', '.')):g} or {plain}"
                raise self.error(column, f"{text} may be {either}. Write {text}0 or {plain}.")
        if not DECIMAL.fullmatch(text):
            raise self.error(column, f"{self.text(column)[:40]!r} is not a number. Correct it.")
        return float(text.replace(",", "."))


def read_table(
    path: Path, columns: Columns, required: Iterable[str | tuple[str, ...]], others: bool = False
) -> list[Row]:
    """The rows under the header, which is the first row that names every required column.

    `columns` gives each column's name and its other spellings; case, spaces and punctuation never
    matter. Of a tuple in `required`, one is enough. `others` keeps the columns not asked for.
    """
    names = {key(each): name for name, more in columns.items() for each in (name, *more)}
    needs = [(each,) if isinstance(each, str) else each for each in required]
    found = []
    text, grids = _grids(path)
    for delimiter, grid in grids:
        for index, cells in enumerate(grid[:HEADER_WITHIN_ROWS]):
            known = {names.get(key(cell)) for cell in cells} - {None}
            if all(known.intersection(need) for need in needs):
                found.append((len(known), delimiter, index, grid))
                break
    if not found:
        wanted = " and ".join(" or ".join(need) for need in needs)
        raise InputError(f"{path} has no header with {wanted}. Name the columns in the first row.")
    if sum(not delimiter for _, delimiter, _, _ in found) > 1:
        raise InputError(f"{path} has several sheets with these columns. Save one by itself.")
    _, delimiter, index, grid = max(found, key=lambda each: each[0])
    if '"' in text:
        _check_quotes(path, text, delimiter)
    return _rows(path, grid, index, names, delimiter, others)


def key(text: Cell) -> str:
    """What is left of a heading or a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV in which None is an empty cell and text is never a formula."""
    columns, text = list(columns), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_written, columns))
    writer.writerows([_written(row.get(column)) for column in columns] for row in rows)
    # Excel needs a byte-order mark to read "Käse"; without such a name it is only in the way.
    encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
    replace_file(path, text.getvalue().encode(encoding))


def _written(value: object) -> object:
    if isinstance(value, str):
        text = f"'{value}" if value.startswith(FORMULA) else value
        return re.sub(r"\r\n?", "\n", text)  # left unquoted, a lone \r would start a new row
    return int(value) if isinstance(value, bool) else value


def _rows(
    path: Path, grid: Grid, index: int, names: dict[str, str], delimiter: str, others: bool
) -> list[Row]:
    header, places, headings = grid[index], {}, {}
    # Beside a column's own name, another spelling of it is something else: a "session" number.
    exact = {names[each] for each in map(key, header) if each in names and key(names[each]) == each}
    names = {each: name for each, name in names.items() if name not in exact or key(name) == each}
    for place, heading in enumerate(map(str, header)):
        if name := names.get(key(heading), heading if others else ""):
            if name in places:
                raise InputError(
                    f"{path}, row {index + 1}: columns {headings[name]!r} and {heading!r} "
                    "mean the same. Remove or rename one."
                )
            places[name], headings[name] = place, heading
    body = []
    for line, cells in enumerate(grid[index + 1 :], index + 2):
        if delimiter and any(cell != "" for cell in cells[len(header) :]):
            raise InputError(
                f"{path}, row {line}, column {len(header) + 1}: more cells than the header has. "
                f"Put quotes round a value that holds {delimiter!r}."
            )
        own = {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
        if cells != header and any(cell != "" for cell in own.values()):
            body.append((line, own))
    marks = _decimal_marks(cell for _, cells in body for cell in cells.values())
    whole = frozenset(n for _, cells in body for n, cell in cells.items() if str(cell).isdecimal())
    return [Row(path, line, cells, headings, marks, whole, delimiter) for line, cells in body]


def _decimal_marks(cells: Iterable[Cell]) -> frozenset[str]:
    marks = set()
    for cell in cells:
        if isinstance(cell, str) and (mark := re.search(r"[.,](?=\d+$)", cell)):
            grouped = GROUPED.fullmatch(cell)
            if grouped["tail"] if grouped else DECIMAL.fullmatch(cell):
                marks.add(mark[0])
    return frozenset(marks)


def _check_quotes(path: Path, text: str, delimiter: str) -> None:
    """A quote that is never closed swallows the rows after it. A stray one in a row is harmless."""
    lines = io.StringIO(text + "\n\n", newline="")  # so that the last row too has some after it
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    for number in itertools.count(1):
        first_line = rows.line_num + 1
        try:
            next(rows)
        except StopIteration:
            return
        except csv.Error:
            if rows.line_num > first_line:
                problem = "a quote is not closed. Close it, or remove it."
                raise InputError(f"{path}, row {number}: {problem}") from None


def _grids(path: Path) -> tuple[str, list[tuple[str, Grid]]]:
    """The file's text, if any, and each way to read it: by every delimiter, or sheet by sheet."""
    from bs4.dammit import UnicodeDammit

    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        raise InputError(f"{path} is empty. Save the table again.")
    if data.startswith(b"PK\x03\x04"):
        return "", [("", grid) for grid in _sheets(path, data)]
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # we say what is wrong ourselves
    encodings = [json.detect_encoding(data), "windows-1252"]  # UTF-8 or 16, else Excel's "CSV"
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a table that can be read. Save it as CSV UTF-8 or xlsx.")
    grids = []
    for delimiter in [each for each in DELIMITERS if each in text or each == ";"]:
        lines = io.StringIO(text, newline="")
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            grids.append((delimiter, [[_cell(cell) for cell in row] for row in rows]))
        except csv.Error as error:
            raise InputError(f"{path}, row {rows.line_num}: {error}. Close its quotes.") from error
    return text, grids


def _sheets(path: Path, data: bytes) -> list[Grid]:
    from openpyxl import load_workbook

    def sheets(values: bool) -> list[list[tuple]]:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=values)
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in shown:
            sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]
        return [[row[:MAX_COLUMNS] for row in sheet.values] for sheet in shown]

    try:
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).filelist) > MAX_BYTES:
            raise _too_large(path)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            values, formulas = sheets(True), sheets(False)
    except BAD_WORKBOOK as error:
        raise InputError(
            f"{path} is not an xlsx workbook, or is damaged. Save it as xlsx or CSV."
        ) from error
    # A formula that was never worked out stays as its text, rather than pass for an empty cell.
    return [
        [
            [
                _cell(formula if value is None else value)
                for value, formula in zip(*row, strict=True)
            ]
            for row in zip(*sheet, strict=True)
        ]
        for sheet in zip(values, formulas, strict=True)
    ]


def _cell(value: object) -> Cell:
    match value:
        case None:
            return ""
        case datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case int() | float() if not isinstance(value, bool):
            return float(value)
    return unicodedata.normalize("NFC", str(value)).strip().strip("\u200b\ufeff")


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds over {MAX_BYTES // 10**6} MB. Split it into smaller tables.")
