"""Tables in: the header and the rows of CSV and xlsx files, as people save them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from .errors import InputError, remark
from .grids import MAX_COLUMNS, Cell, Delimited, Grid, Limits, read_grids, too_large
from .headings import UNITS, Columns, Meaning, Vocabulary, key, words
from .row import MISSING, Row, marks_of

LIMITS = Limits()
HEADER_WITHIN_ROWS = 100  # BORIS puts some 20 rows about the observation above its header
TOTAL = re.compile(r"(grand |sub ?)?(totals?|sum|summe|gesamt)( n \d+)?")
STATISTIC = re.compile(r"mean|average|median|sd")
LONGEST_LABEL = 40  # of such a row, or of a figure with its unit. Longer text needs no closer look

Line = tuple[int, list[Cell]]  # a row's number, and its cells
HeaderFor = Callable[[list[Cell]], list[Cell] | None]


def read_table(
    path: Path,
    columns: Columns,
    required: Iterable[str | tuple[str, ...]],
    others: bool = False,
    totals: bool = False,
    header_for: HeaderFor | None = None,
) -> list[Row]:
    """The rows under the header, which is the first row that names every required column.

    `columns` gives each column's name and its other spellings; case, spaces and punctuation never
    matter. Of a tuple in `required`, one is enough. `others` keeps the columns not asked for, and
    `totals` the Total rows. `header_for` gives the header of a tabbed export that has none, from
    its first row.
    """
    return list(stream_table(path, columns, required, LIMITS, others, totals, header_for))


def stream_table(
    path: Path,
    columns: Columns,
    required: Iterable[str | tuple[str, ...]],
    limits: Limits,
    others: bool = False,
    totals: bool = False,
    header_for: HeaderFor | None = None,
) -> Iterator[Row]:
    """As `read_table`, but row by row, for a table too long to keep.

    How it writes its numbers is judged from as many rows as `read_table` would take.
    """
    vocabulary = Vocabulary(columns)
    needs = [(each,) if isinstance(each, str) else each for each in required]
    grids = read_grids(path, limits)
    own_header = _find_header(path, grids, vocabulary, needs)
    if not (found := own_header or _supply_header(grids, header_for)):
        wanted = " and ".join(" or ".join(need) for need in needs)
        raise InputError(f"{path} has no header with {wanted}. Name the columns in the first row.")
    grid, above, header = found
    delimiter = ""
    if isinstance(grid, Delimited):
        delimiter = grid.delimiter
        grid.check_quotes()
    lines = _lines(path, grid, above, header, delimiter)
    lines = _naming_unheaded(path, header, lines) if own_header else lines
    first = list(islice(lines, 1))
    headings = list(map(str, header[:MAX_COLUMNS]))
    meanings = list(map(vocabulary.meaning, headings))
    if first and _is_units(first[0][1], meanings, vocabulary):
        meanings = _with_units(path, first.pop(), headings, meanings, vocabulary)
    places = _places(f"{path}, row {above}", headings, meanings, others)

    most = min(limits.rows, limits.cells // len(places))
    if isinstance(grid, Delimited) and grid.holds_over(limits.rows + HEADER_WITHIN_ROWS):
        raise too_large(path, f"{most:,} rows")
    body = _body(path, chain(first, lines), places, totals, most)
    start = list(islice(body, LIMITS.rows))
    spelled = {name: headings[at] for name, at in places.items()}
    units = {n: m.unit for n, at in places.items() if (m := meanings[at]) and m.unit}
    marks, thousands = marks_of(cell for _, own, _ in start for cell in own.values())
    whole = frozenset(n for _, own, _ in start for n, cell in own.items() if str(cell).isdecimal())
    for line, own, is_total in chain(start, body):
        yield Row(path, line, own, spelled, units, marks, thousands, whole, delimiter, is_total)


def _find_header(
    path: Path, grids: list[Grid], vocabulary: Vocabulary, needs: list[tuple[str, ...]]
) -> tuple[Grid, int, list[Cell]] | None:
    """The grid that makes most sense, the number of its rows above the body, and its header."""
    found = []
    for grid in grids:
        for line, cells in enumerate(islice(grid, HEADER_WITHIN_ROWS), 1):
            known = {m.column for m in map(vocabulary.meaning, cells[:MAX_COLUMNS]) if m}
            if all(known.intersection(need) for need in needs):
                found.append((len(known), (grid, line, cells)))
                break
    if sum(isinstance(grid, list) for _, (grid, _, _) in found) > 1:
        raise InputError(f"{path} has several sheets with these columns. Save one by itself.")
    return max(found, key=lambda each: each[0])[1] if found else None


def _supply_header(
    grids: list[Grid], header_for: HeaderFor | None
) -> tuple[Grid, int, list[Cell]] | None:
    for grid in grids:
        if header_for and isinstance(grid, Delimited) and grid.delimiter == "\t":
            for above, cells in enumerate(islice(grid, HEADER_WITHIN_ROWS)):
                if header := header_for(cells):
                    return grid, above, header
    return None


def _lines(
    path: Path, grid: Grid, above: int, header: list[Cell], delimiter: str
) -> Iterator[Line]:
    for line, cells in enumerate(islice(grid, above, None), above + 1):
        if delimiter and any(cells[len(header) :]):
            raise InputError(
                f"{path}, row {line}, column {len(header) + 1}: more cells than the header has. "
                f"Put quotes round a value that holds {delimiter!r}."
            )
        if cells != header and cells.count("") < len(cells):
            yield line, cells


def _body(
    path: Path, lines: Iterable[Line], places: dict[str, int], totals: bool, most: int
) -> Iterator[tuple[int, dict[str, Cell], bool]]:
    """Each row's number, its cells by column, and whether it is a total."""
    count = 0
    for line, cells in lines:
        own = {name: cells[at] if at < len(cells) else "" for name, at in places.items()}
        label = _summary_label(cells)
        is_total = bool(label and TOTAL.fullmatch(label))
        if any(cell != "" for cell in own.values()) and (not label or (totals and is_total)):
            if (count := count + 1) > most:
                raise too_large(path, f"{most:,} rows")
            yield line, own, is_total


def _naming_unheaded(path: Path, header: list[Cell], lines: Iterator[Line]) -> Iterator[Line]:
    blank, filled = [at for at, heading in enumerate(header) if heading == ""], set()
    for line, cells in lines:
        filled.update(
            at + 1
            for at in chain(blank, range(len(header), len(cells)))
            if at < len(cells) and str(cells[at]).lower() not in MISSING
        )
        yield line, cells
    if filled:
        listed = ", ".join(map(str, sorted(filled)[:20]))
        remark(f"{path}: these columns have no heading, so they are not used: {listed}.")


def _is_units(cells: list[Cell], meanings: list[Meaning | None], vocabulary: Vocabulary) -> bool:
    stated = [
        key(cell)
        for cell, meaning in zip(cells, meanings, strict=False)
        if meaning and vocabulary.is_quantity(meaning.column) and str(cell).lower() not in MISSING
    ]
    return bool(stated) and all(each in UNITS and each != "100g" for each in stated)


def _with_units(
    path: Path,
    units: Line,
    headings: list[str],
    meanings: list[Meaning | None],
    vocabulary: Vocabulary,
) -> list[Meaning | None]:
    """A row of units under the header says what it would say in the headings."""
    (line, cells), meanings = units, list(meanings)
    for at, (cell, heading) in enumerate(zip(cells, headings, strict=False)):
        unit, old = UNITS.get(key(cell)), meanings[at]
        if not unit or (old and not vocabulary.is_quantity(old.column)):
            continue
        if old and old.unit:
            new = old if vocabulary.takes(old.column, unit) else None
            new = new if unit.factor == old.unit.factor else None
        else:
            new = vocabulary.meaning(f"{heading} {cell}")
        if old and not new:
            raise InputError(
                f"{path}, row {line}, column {heading!r}: it cannot be in {cell}. "
                "Correct the heading or the unit."
            )
        meanings[at] = Meaning(new.column, (old or new).rank, unit) if new else None
    return meanings


def _places(
    where: str, headings: list[str], meanings: list[Meaning | None], others: bool
) -> dict[str, int]:
    """Where each column is. One that is not understood goes by its heading."""
    best = {m.column: m.rank for m in sorted(filter(None, meanings), key=lambda m: -m.rank)}
    places: dict[str, int] = {}
    for at, (heading, meaning) in enumerate(zip(headings, meanings, strict=True)):
        if meaning and meaning.rank == best[meaning.column]:
            name = meaning.column
        elif others and heading:
            name = f"{heading} ({at + 1})" if heading in places else heading
        else:
            continue
        if name in places:
            raise InputError(
                f"{where}: columns {headings[places[name]]!r} and {heading!r} mean the same. "
                "Remove or rename one."
            )
        places[name] = at
    return places


def _summary_label(cells: list[Cell]) -> str:
    """Such as "total", if the row sums up the others: that word, and nothing but figures."""
    for cell in cells:
        if isinstance(cell, str) and len(cell) > LONGEST_LABEL and cell[0] != "=":
            return ""
    filled = (each for each in cells if isinstance(each, str) and each.lower() not in MISSING)
    texts = (each for each in filled if not _is_figure(each))
    label = " ".join(words(next(texts, "")))
    return (
        label if (TOTAL.fullmatch(label) or STATISTIC.fullmatch(label)) and not any(texts) else ""
    )


def _is_figure(text: str) -> bool:
    rest = text.lstrip("0123456789.,:+-−'’ \u00a0\u202f")
    return text.startswith("=") or (rest != text and key(rest) in ("", *UNITS))
