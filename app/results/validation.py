"""Gathering sessions and their references, and writing how they agree."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from msgspec.structs import replace as revise

from ...analysis.bite_table import read_bite_table
from ...analysis.coding import Choice, read_coded_bites
from ...analysis.grams import with_grams
from ...analysis.validation import Case, Validation
from ...analysis.weights import ROW_COLUMNS, ROW_SUSPECTS, Weight, eaten_g, read_weights
from ...files.atomic import replace_file
from ...files.errors import InputError
from ...files.spreadsheet import read_table, write_table
from ...files.unread import name_unread, refuse_suspects
from ...foods.menu import Menu
from ...viz.pages.validation import validation_page
from ..output import write_json
from ..session import load_session
from ..study.manifest import dish_ids_in, path_in
from .analysis import Additions, analyse, read_json

VERSION, PAGE = 1, "validation.html"
CHOSEN = ("subject", "observation", "log")
COLUMNS = {
    "session_folder": ["session"],
    "meal_id": [],
    "events": [],
    "scale": [],
    "weights": [],
    "offset_s": ["offset"],
    "scale_offset_s": ["scale offset"],
    **{label: [] for label in CHOSEN},
    "dish_id": ["dish_ids"],
    "status": [],
    "scale_g": [],
    **ROW_COLUMNS,
}


@dataclass(frozen=True)
class Reference:
    """What one session is compared with."""

    session: Path
    events: Path | None
    scale: Path | None  # bite by bite
    weights: Path | None  # before and after
    offset_s: float  # added to the reference's times, it gives the session's
    choice: Choice
    scale_offset_s: float | None = None  # the same for the scale, if it has a clock of its own
    name: str = ""
    scale_g: float | None = None
    dish_ids: tuple[int, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.events or self.scale or self.weights) and self.scale_g is None


def read_references(source: Path, usual: Reference) -> list[Reference]:
    """From a table with a row for each session, or from a study, whose meals.csv is one."""
    table, folder = source, source.parent
    if source.is_dir():
        from ..study.run import INFO, StudyInfo

        table = source / "meals.csv"
        folder = (source / read_json(source / INFO, StudyInfo).manifest).resolve().parent
    rows = read_table(table, COLUMNS, ["session_folder"], others=True)
    # In a study's table, eaten_g is a result, and scale_g is what the manifest gave.
    of_a_study = bool(rows) and "scale_g" in rows[0].cells and "status" in rows[0].cells
    if not of_a_study:
        refuse_suspects(rows, COLUMNS, ROW_SUSPECTS)
        name_unread(rows, COLUMNS)
    references = []
    for row in [each for each in rows if any(map(each.text, COLUMNS))]:
        if not (session := path_in(row, "session_folder")):
            if row.text("status"):  # a study's meal that failed, or that was a bite table
                continue
            raise row.error("session_folder", "it is empty. Give the session's folder.")
        offset_s, scale_g = row.seconds("offset_s"), row.number("scale_g", "g", minimum=0)
        chosen = {label: row.text(label) for label in CHOSEN if row.text(label)}
        scale_offset_s = row.seconds("scale_offset_s")
        reference = Reference(
            session,
            events=path_in(row, "events", folder),
            scale=path_in(row, "scale", folder),
            weights=path_in(row, "weights"),
            offset_s=usual.offset_s if offset_s is None else offset_s,
            choice=replace(usual.choice, **chosen),
            scale_offset_s=usual.scale_offset_s if scale_offset_s is None else scale_offset_s,
            name=row.text("meal_id") or row.text("session_folder"),
            scale_g=scale_g if of_a_study or scale_g is not None else eaten_g(row),
            dish_ids=dish_ids_in(row),
        )
        references += [] if reference.is_empty else [reference]
    if not references:
        raise InputError(f"{source} names no reference. Add a column events, scale or weights.")
    return references


def load_case(reference: Reference, menu: Menu | None, density_g_per_ml: float | None) -> Case:
    folder, by_s = reference.session, reference.offset_s
    old = Additions.read(folder)
    # Grams that were scaled to a scale would agree with it by construction.
    densities = [revise(each, eaten_g=None) for each in old.choices.weights]
    additions = replace(old, choices=revise(old.choices, weights=densities), menu=menu or old.menu)
    meal = analyse(load_session(folder), additions).meal
    meal.require_dishes(reference.dish_ids, folder)
    meal = meal.of_dishes(reference.dish_ids) if reference.dish_ids else meal

    weights = read_weights(reference.weights, meal) if reference.weights else []
    if reference.scale_g is not None and not weights:
        weights = [Weight(tuple(meal.foods), reference.scale_g)]
    usual = Weight(tuple(meal.foods), density_g_per_ml=density_g_per_ml)
    meal = with_grams(meal, [usual, *(revise(each, eaten_g=None) for each in weights)])

    coded_s, weighed = None, []
    if reference.events:
        coded_s = [
            (a + by_s, b + by_s) for a, b in read_coded_bites(reference.events, reference.choice)
        ]
    if reference.scale_offset_s is not None:
        by_s = reference.scale_offset_s
    for bite in read_bite_table(reference.scale).bites if reference.scale else ():
        span_s = bite.time_s + by_s, (bite.end_s or bite.time_s) + by_s
        weighed.append((span_s, bite.amounts["g"].value if "g" in bite.amounts else None))
    name = reference.name or folder.resolve().name
    assumed = bool(reference.events and reference.scale) and reference.scale_offset_s is None
    return Case(name, meal, bool(old.corrections.edits), coded_s, weighed, weights, assumed)


def write_validation(out: Path, title: str, cases: list[Case], found: Validation) -> None:
    tables = {"detection": found.detection, "pairs": found.pairs, "agreement": found.agreement}
    for name, rows in tables.items():
        if rows:
            write_table(out / f"{name}.csv", rows[0], rows)
    write_json(out / "validation.json", {"format_version": VERSION, **asdict(found)})
    replace_file(out / PAGE, validation_page(title, cases, found))
