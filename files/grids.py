"""The cells of a CSV file or a workbook, before anything is known of what they mean."""

import codecs
import csv
import datetime
import io
import itertools
import json
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from .errors import InputError

MAX_BYTES = 50_000_000  # a year of bites is a tenth of this
LONGEST_LINE = 500_000
MAX_COLUMNS = 500  # a formatted but empty sheet can claim 16,384
DELIMITERS = ";\t|,"  # the comma last: in a table of one column it is a decimal mark
BAD_WORKBOOK = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError),  # from the archive
    *(LookupError, SyntaxError, TypeError, ValueError),  # from the XML in it
)

Cell = str | float


@dataclass(frozen=True)
class Limits:
    """The most that one kind of table may hold. The defaults suit one that is kept whole."""

    rows: int = 200_000  # every chew of a hundred meals takes half of this
    cells: int = 3_000_000  # of the columns that are read
    lines: int = 2**20  # a spreadsheet has no more, and may save them all though they are empty
    text_bytes: int = MAX_BYTES
    workbook_bytes: int = MAX_BYTES  # unpacked


@dataclass(frozen=True)
class Delimited:
    """A text, as one delimiter parts it. Rows are made only as they are asked for."""

    path: Path
    text: str
    delimiter: str

    def __iter__(self) -> Iterator[list[Cell]]:
        rows = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True)
        try:
            yield from (list(map(_cell, row)) for row in rows)
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {rows.line_num}: {error}. Close its quotes."
            ) from error

    def holds_over(self, rows: int) -> bool:
        """Whether more rows than that are filled. Many times quicker than reading them."""
        if max(self.text.count("\n"), self.text.count("\r")) < rows:
            return False
        found = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # reading the rows will say where
            return any(itertools.islice(filter(any, found), rows, None))
        return False

    def check_quotes(self) -> None:
        """A quote that is never closed swallows the rows after it. A stray one is harmless."""
        if '"' not in self.text:
            return
        lines = itertools.chain(self._lines(), "\n\n")  # so that the last row too has some after it
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        for number in itertools.count(1):
            first_line = rows.line_num + 1
            try:
                next(rows)
            except StopIteration:
                return
            except csv.Error:
                if rows.line_num > first_line:
                    problem = "a quote is not closed. Close it, or remove it."
                    raise InputError(f"{self.path}, row {number}: {problem}") from None

    def _lines(self) -> Iterator[str]:
        for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", self.text):
            if line.end() - line.start() > LONGEST_LINE:
                raise _no_table(self.path)
            yield line[0]


Grid = Delimited | list[list[Cell]]


def read_grids(path: Path, limits: Limits) -> list[Grid]:
    """Each way to read the file: by every delimiter, or sheet by sheet."""
    try:
        if path.stat().st_size > limits.text_bytes:
            raise too_large(path, f"{limits.text_bytes // 10**6} MB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not data.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        raise InputError(f"{path} is empty. Save the table again.")
    if data.startswith(b"PK\x03\x04"):
        return [*_sheets(path, data, limits.workbook_bytes)]
    text = _decode(data)
    if "\0" in text:
        raise _no_table(path)
    if max(text.count("\n"), text.count("\r")) > limits.lines:
        raise too_large(path, f"{limits.lines:,} lines")
    return [Delimited(path, text, each) for each in DELIMITERS if each in text or each == ";"]


def too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} holds over {limit}. Split it into smaller tables.")


def _decode(data: bytes) -> str:
    """UTF-8 or 16, or else what Excel saves as "CSV"."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("windows-1252", "replace")


def _no_table(path: Path) -> InputError:
    return InputError(f"{path} is not a table that can be read. Save it as CSV UTF-8 or xlsx.")


def _sheets(path: Path, data: bytes, most_bytes: int) -> list[list[list[Cell]]]:
    from openpyxl import load_workbook

    def sheets(values: bool) -> list[list[tuple]]:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=values)
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in shown:
            sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]
        return [[row[:MAX_COLUMNS] for row in sheet.values] for sheet in shown]

    try:
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).filelist) > most_bytes:
            raise too_large(path, f"{most_bytes // 10**6} MB")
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


@lru_cache(4096, typed=True)  # a long export repeats most of its cells, which then share memory
def _cell(value: object) -> Cell:
    match value:
        case str():  # first, as nearly every cell is
            return unicodedata.normalize("NFC", value).strip().strip("\u200b\ufeff")
        case None:
            return ""
        case datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case int() | float() if not isinstance(value, bool):
            return float(value)
    return str(value)
