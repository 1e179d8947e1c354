"""A study's manifest: a row for each meal."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ...analysis.coding import Choice
from ...analysis.dictionary import MEALS
from ...analysis.drinks import Drink, parse_drinks
from ...analysis.weights import ROW_COLUMNS, ROW_SUSPECTS, eaten_g, is_food_only
from ...files.errors import InputError
from ...files.headings import key, label_key
from ...files.row import DECIMAL, MISSING, Row
from ...files.spreadsheet import read_table
from ...files.unread import name_unread, refuse_suspects
from ...scene.photos.scale import Scale
from ..session import EVENTS
from ..trays.columns import PARTICIPANT, TRAY_COLUMNS
from ..trays.days import read_days
from .labels import read_labels
from .pairs import Pair, needs_in, pair_in, scale_in

MOST_MEALS = 20_000
COLUMNS = {
    "participant": PARTICIPANT,
    "condition": ["treatment"],
    "meal": [],
    "recording": ["session", "file", "path"],
    "dish_id": ["dish_ids"],
    "weights": [],
    **ROW_COLUMNS,
}
# These are copied to meals.csv as well, as the user's own columns are.
COPIED = {
    "menu": ["menu file"],
    "foods": ["foods served", "served foods"],
    "drinks": [],
    "ratings": ["ratings file"],
    "exclude": ["excluded"],
    "events": [],
    "offset_s": ["offset"],
    **{name: [] for name in ("observation", "log")},
    "behaviour": ["behavior"],
    **TRAY_COLUMNS,
}
LABELS = ("participant", "condition", "meal")
FOR_VALIDATE = ("scale", "scale_offset_s", "subject")
NO = {"", "0", "no", "n", "false", "keep", "include", "included", "ok"}
YES = {"1", "yes", "y", "true", "x", "exclude", "excluded"}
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
    drink_g: float | None
    menu: Path | None
    foods: list[str]  # that were served; none if the row does not say
    drinks: list[Drink]
    ratings: Path | None
    events: Path | None
    offset_s: float
    choice: Choice
    excluded: str  # why, if it is
    pair: Pair | None  # a tray's pictures, in place of a recording
    scale: Scale | None  # of a plain video
    day: str
    needs: dict[str, float | None]

    @property
    def is_table(self) -> bool:
        is_table = self.path.suffix.lower() in TABLE_SUFFIXES and not self.path.is_dir()
        return is_table and not self.pair

    @property
    def is_recording(self) -> bool:
        """And neither a table nor a session that was made elsewhere, which are only read."""
        return bool(self.pair) or not (self.is_table or (self.path / EVENTS).exists())


def read_manifest(path: Path) -> list[Entry]:
    rows = read_table(
        path, COLUMNS | COPIED, ["participant", ("recording", "before", "after")], others=True
    )
    if not 0 < len(rows) <= MOST_MEALS:
        raise InputError(f"{path} lists {len(rows)} meals. List from 1 to {MOST_MEALS}.")
    own = {key(name) for name in MEALS}
    if clash := next((n for n in rows[0].cells if n not in COLUMNS and key(n) in own), None):
        raise InputError(f"{path}: the study writes its own column {clash!r}. Rename yours.")
    _check_unread(rows)
    is_ward = any(row.text("before") or row.text("after") for row in rows)
    days = read_days(rows, "day") if is_ward else [""] * len(rows)

    seats: dict[Path, list[tuple[int, set[int]]]] = {}
    entries: dict[str, Entry] = {}
    labelled = zip(rows, days, *(read_labels(rows, each) for each in LABELS), strict=True)
    for row, day, *labels in labelled:
        if is_ward and not any(map(row.text, ("recording", "before", "after"))):
            continue  # typed ahead, for its needs
        entry = _entry(row, labels, day)
        for line, dish_ids in seats.setdefault(entry.path, []):
            if not dish_ids or not entry.dish_ids or dish_ids.intersection(entry.dish_ids):
                problem = f"row {line} has it too. Remove one, or give each diner's dish_id."
                if entry.pair:
                    raise row.error("after", f"row {line} has this picture too. Remove one.")
                raise row.error("recording", problem)
        seats[entry.path].append((row.line, set(entry.dish_ids)))
        meal_id, repeat = entry.meal_id, 1
        while meal_id in entries:
            meal_id = f"{entry.meal_id}-{(repeat := repeat + 1)}"
        entries[meal_id] = replace(entry, meal_id=meal_id)
    return _with_needs(list(entries.values()), rows) if is_ward else list(entries.values())


def _with_needs(entries: list[Entry], rows: list[Row]) -> list[Entry]:
    """A row with no picture may give the needs of a patient whose trays give none."""
    usual = {}
    for row in [each for each in rows if not (each.text("before") or each.text("after"))]:
        given = {name: need for name, need in needs_in(row).items() if need}
        usual.setdefault(label_key(row.text("participant")), {}).update(given)
    for entry in entries:
        own = {name: need for name, need in entry.needs.items() if need}
        entry.needs.update(usual.get(label_key(entry.participant), {}) | own)
    return entries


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


def file_in(row: Row, column: str, folder: Path | None = None) -> Path | None:
    """Unless the cell is a label of the user's own, such as menu A."""
    is_file = _path_text(row, column).lower().endswith(TABLE_SUFFIXES)
    return path_in(row, column, folder) if is_file else None


def foods_in(row: Row) -> list[str]:
    """Parted by semicolons or, where there is none, by commas or plus signs."""
    text = "" if row.text("foods").lower() in MISSING else row.text("foods")
    parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", text) else r"[,+]", text)
    names = [" ".join(each.split()) for each in parts if each.strip()]
    if any(map(DECIMAL.fullmatch, names)):
        raise row.error("foods", "name what was served, as in rice; peas, or rename the column.")
    return names


def choice_in(row: Row, usual: Choice) -> Choice:
    """Which of a coder's events are this row's. `subject` counts only beside `participant`."""
    subject = next((row.text(name) for name in row.cells if key(name) == "subject"), "")
    return Choice(
        tuple(filter(None, map(str.strip, row.text("behaviour").split(";")))) or usual.behaviours,
        subject or usual.subject,
        row.text("observation") or usual.observation,
        row.text("log") or usual.log,
    )


def _check_unread(rows: list[Row]) -> None:
    refuse_suspects(rows, COLUMNS | COPIED, ROW_SUSPECTS)
    for heading in [each for each in rows[0].cells if "menu" in key(each) and each != "menu"]:
        if row := next((each for each in rows if file_in(each, heading)), None):
            raise row.error(heading, "it names a file. Head it menu, if that is the row's menu.")
    labels = {n for n in ("menu", "ratings") if not any(file_in(row, n) for row in rows)}
    if not any(row.text("before") or row.text("after") for row in rows):
        labels |= TRAY_COLUMNS.keys() - {"plate_mm", "coin_mm"}  # these scale a video too
    name_unread(rows, {*COLUMNS, *COPIED, *FOR_VALIDATE} - labels, "only copied to meals.csv")


def _drinks_in(row: Row) -> list[Drink]:
    try:
        return [] if row.text("drinks").lower() in MISSING else parse_drinks(row.text("drinks"))
    except ValueError as error:
        raise row.error("drinks", str(error)) from None


def _exclusion(row: Row) -> str:
    said = row.text("exclude")
    if key(said) in NO or said.lower() in MISSING:
        return ""
    return "[reason]" if key(said) in YES else said


def _path_text(row: Row, column: str) -> str:
    return row.text(column).strip('"').replace("\\", "/")


def _entry(row: Row, labels: list[str], day: str) -> Entry:
    participant, condition, meal = labels
    pair = pair_in(row, path_in)
    source = "recording" if not pair else "after" if pair.after else "before"
    path, weights, scale_g = path_in(row, source), path_in(row, "weights"), eaten_g(row)
    if not participant or not path:
        column = "recording" if participant else "participant"
        raise row.error(column, "it is empty. Fill it in, or remove the row.")
    if weights and scale_g is not None:
        raise row.error("weights", "this row has weights of its own too. Keep one or the other.")
    return Entry(
        meal_id="-".join(filter(None, [participant, day, condition, meal])),
        participant=participant,
        condition=condition,
        meal=meal,
        recording=_path_text(row, source),
        path=path,
        dish_ids=dish_ids_in(row),
        weights=weights,
        scale_g=scale_g,
        added_g=row.number("added_g", "g"),
        food_only=is_food_only(row),
        others={
            row.headings[name] if name in COPIED else name: row.plain(name)
            for name in row.cells
            if name not in COLUMNS
        },
        drink_g=row.number("drink_g", "g"),
        menu=file_in(row, "menu"),
        foods=foods_in(row),
        drinks=_drinks_in(row),
        ratings=file_in(row, "ratings"),
        events=path_in(row, "events"),
        offset_s=row.seconds("offset_s") or 0.0,
        choice=choice_in(row, Choice()),
        excluded=_exclusion(row),
        pair=pair,
        scale=None if pair else scale_in(row),
        day=day,
        needs=needs_in(row) if day or pair else {},
    )
