"""What each meal of a validation is compared with."""

from dataclasses import dataclass, field
from pathlib import Path

from ...analysis.coding import Choice
from ...analysis.weights import ROW_COLUMNS, ROW_SUSPECTS, eaten_g
from ...files.errors import InputError
from ...files.spreadsheet import read_table
from ...files.unread import name_unread, refuse_suspects
from ..study.manifest import COPIED, choice_in, dish_ids_in, file_in, foods_in, path_in
from ..study.plan import INFO, StudyInfo
from .analysis import read_json

COLUMNS = {
    "session_folder": ["session"],
    "meal_id": [],
    "participant": ["participant_id"],
    "condition": [],
    **{name: COPIED[name] for name in ("events", "menu", "foods", "behaviour")},
    "scale": [],
    "weights": [],
    "offset_s": ["offset"],
    "scale_offset_s": ["scale offset"],
    **{label: [] for label in ("subject", "observation", "log", "first_log")},
    "recording": [],
    "dish_id": ["dish_ids"],
    "status": [],
    "scale_g": [],
    **ROW_COLUMNS,
}


@dataclass(frozen=True)
class Reference:
    """What one session is compared with."""

    session: Path  # or a first coder's file
    events: Path | None
    scale: Path | None  # bite by bite
    weights: Path | None  # before and after
    offset_s: float  # added to the reference's times, it gives the session's
    choice: Choice
    scale_offset_s: float | None = None  # the same for the scale, if it has a clock of its own
    first_log: str = ""  # whose events, in a first coder's file
    name: str = ""
    scale_g: float | None = None
    dish_ids: tuple[int, ...] = ()
    participant: str = ""
    condition: str = ""
    menu: Path | None = None
    served: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.events or self.scale or self.weights) and self.scale_g is None


def gather(given: Reference) -> list[Reference]:
    """The one that is given or, if it names no reference, those that its study or table lists."""
    source = given.session
    is_study = (source / INFO).exists()
    if given.is_empty and (is_study or source.is_file()):
        return _read_references(source, given)
    if given.is_empty:
        raise InputError("There is nothing to compare with. Give --events, --scale or --weights.")
    if is_study or (source.is_file() and _lists_sessions(source)):
        raise InputError(
            f"{source} is not one session, which --events, --scale and --weights are for. "
            "Give a session's folder first, or put those files in the table's columns."
        )
    return [given]


def _lists_sessions(table: Path) -> bool:
    try:
        rows = read_table(table, {"session_folder": COLUMNS["session_folder"]}, ["session_folder"])
    except InputError:
        return False
    return any((path := path_in(row, "session_folder")) and path.exists() for row in rows)


def _read_references(source: Path, usual: Reference) -> list[Reference]:
    """From a table with a row for each session, or from a study, whose meals.csv is one."""
    table, folder = source, source.parent
    menu = None
    if source.is_dir():
        table, info = source / "meals.csv", read_json(source / INFO, StudyInfo)
        folder, menu = (source / info.manifest).resolve().parent, info.settings.menu
    rows = read_table(table, COLUMNS, ["session_folder"], others=True)
    # In a study's table, eaten_g is a result, and scale_g is what the manifest gave.
    of_a_study = bool(rows) and "scale_g" in rows[0].cells and "status" in rows[0].cells
    if not of_a_study:
        refuse_suspects(rows, COLUMNS, ROW_SUSPECTS)
        name_unread(rows, COLUMNS)
    references = []
    for row in [each for each in rows if any(map(each.text, COLUMNS))]:
        session = path_in(row, "session_folder")
        if not session and row.text("status"):  # a study's meal that failed, or was a bite table
            if row.text("status") == "failed" or not (row.text("events") or row.text("scale")):
                continue
            session = path_in(row, "recording", folder)
        if not session:
            raise row.error("session_folder", "it is empty. Give the session's folder.")
        offset_s, scale_g = row.seconds("offset_s"), row.number("scale_g", "g", minimum=0)
        scale_offset_s = row.seconds("scale_offset_s")
        reference = Reference(
            session,
            events=path_in(row, "events", folder),
            scale=path_in(row, "scale", folder),
            weights=path_in(row, "weights"),
            offset_s=usual.offset_s if offset_s is None else offset_s,
            choice=choice_in(row, usual.choice),
            scale_offset_s=usual.scale_offset_s if scale_offset_s is None else scale_offset_s,
            name=row.text("meal_id") or row.text("session_folder"),
            scale_g=scale_g if of_a_study or scale_g is not None else eaten_g(row),
            dish_ids=dish_ids_in(row),
            first_log=row.text("first_log") or usual.first_log,
            participant=row.text("participant"),
            condition=row.text("condition"),
            menu=file_in(row, "menu", folder)
            or (Path(menu) if menu and Path(menu).exists() else None),
            served=foods_in(row),
        )
        references += [] if reference.is_empty else [reference]
    if not references:
        raise InputError(f"{source} names no reference. Add a column events, scale or weights.")
    return references
