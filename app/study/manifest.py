"""A study's manifest: a row for each meal."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...analysis.dictionary import MEALS
from ...analysis.weights import ROW_COLUMNS, ROW_SUSPECTS, eaten_g, is_food_only
from ...files.errors import InputError
from ...files.headings import key
from ...files.spreadsheet import Row, read_table
from ...files.unread import name_unread, refuse_suspects
from .labels import read_labels

MOST_MEALS = 20_000
COLUMNS = {
    "participant": ["participant_id", "subject", "subject_id", "pid"],
    "condition": ["treatment"],
    "meal": [],
    "recording": ["session", "file", "path"],
    "dish_id": ["dish_ids"],
    "weights": [],
    **ROW_COLUMNS,
}
LABELS = ("participant", "condition", "meal")
FOR_VALIDATE = ("events", "scale", "offset_s", "scale_offset_s", "observation", "log")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True)
class Entry:
    meal_id: str
    participant: str
    condition: str
    meal: str
    recording: str  # as written, so that a study can be moved with its recordings
    path: Path  # of a recording, a finished session or a bite table
    dish_ids: tuple[int, ...]  # none for all
    weights: Path | None
    scale_g: float | None
    added_g: float | None
    food_only: bool  # the row says what was drunk from the scale
    others: dict[str, str | float]  # the user's own columns


def read_manifest(path: Path) -> list[Entry]:
    rows = read_table(path, COLUMNS, ["participant", "recording"], others=True)
    if not 0 < len(rows) <= MOST_MEALS:
        raise InputError(f"{path} lists {len(rows)} meals. List from 1 to {MOST_MEALS}.")
    own = {key(name) for name in MEALS}
    if clash := next((n for n in rows[0].cells if n not in COLUMNS and key(n) in own), None):
        raise InputError(f"{path}: the study writes its own column {clash!r}. Rename yours.")
    _check_unread(rows)

    seats: dict[Path, list[tuple[int, set[int]]]] = {}
    entries: dict[str, Entry] = {}
    for row, *labels in zip(rows, *(read_labels(rows, each) for each in LABELS), strict=True):
        entry = _entry(row, labels)
        for line, dish_ids in seats.setdefault(entry.path, []):
            if not dish_ids or not entry.dish_ids or dish_ids.intersection(entry.dish_ids):
                problem = f"row {line} has it too. Remove one, or give each diner's dish_id."
                raise row.error("recording", problem)
        seats[entry.path].append((row.line, set(entry.dish_ids)))
        meal_id, repeat = entry.meal_id, 1
        while meal_id in entries:
            meal_id = f"{entry.meal_id}-{(repeat := repeat + 1)}"
        entries[meal_id] = replace(entry, meal_id=meal_id)
    return list(entries.values())


def path_in(row: Row, column: str, folder: Path | None = None) -> Path | None:
    """A path in a table counts from the table's folder, and may have been typed on Windows."""
    text = _path_text(row, column)
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    return ((folder or row.path.parent) / path).resolve() if text else None


def dish_ids_in(row: Row) -> tuple[int, ...]:
    words = row.text("dish_id").replace(",", " ").replace(";", " ").replace("+", " ").split()
    if not all(word.isdecimal() for word in words):
        raise row.error("dish_id", f"{row.text('dish_id')!r} is unclear. Write ids, such as 1 3.")
    return tuple(map(int, words))


def _check_unread(rows: list[Row]) -> None:
    refuse_suspects(rows, COLUMNS, ROW_SUSPECTS)
    for heading in [each for each in rows[0].cells if "menu" in key(each)]:
        for row in rows:
            if row.text(heading).lower().endswith(TABLE_SUFFIXES):
                problem = "a study has one menu. Put all foods in one, and give it with --menu."
                raise row.error(heading, problem)
    name_unread(rows, [*COLUMNS, *FOR_VALIDATE], "only copied to meals.csv")


def _path_text(row: Row, column: str) -> str:
    return row.text(column).strip('"').replace("\\", "/")


def _entry(row: Row, labels: list[str]) -> Entry:
    participant, condition, meal = labels
    path, weights, scale_g = path_in(row, "recording"), path_in(row, "weights"), eaten_g(row)
    if not participant or not path:
        column = "recording" if participant else "participant"
        raise row.error(column, "it is empty. Fill it in, or remove the row.")
    if weights and scale_g is not None:
        raise row.error("weights", "this row has weights of its own too. Keep one or the other.")
    return Entry(
        meal_id="-".join(filter(None, labels)),
        participant=participant,
        condition=condition,
        meal=meal,
        recording=_path_text(row, "recording"),
        path=path,
        dish_ids=dish_ids_in(row),
        weights=weights,
        scale_g=scale_g,
        added_g=row.number("added_g", "g"),
        food_only=is_food_only(row),
        others={name: row.plain(name) for name in row.cells if name not in COLUMNS},
    )
