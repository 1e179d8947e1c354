"""Tables out: CSV that any program reads, and that no spreadsheet runs."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from .atomic import replace_file

FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with these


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
