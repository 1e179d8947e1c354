"""A study's tidy tables, its page and its draft of the methods."""

from pathlib import Path

from ...analysis import dictionary, ward, waste
from ...analysis.comparison import CONDITIONS, compare_conditions, is_included
from ...analysis.methods import methods_paragraph
from ...analysis.summary import to_review
from ...analysis.tables import Record, why_empty
from ...files.atomic import replace_file
from ...files.writing import write_table
from ...viz.pages.study import study_page
from ...viz.pages.ward import ward_page
from .manifest import Entry
from .meal import Outcome
from .plan import relative
from .reports import report_file

PAGE, WARD_PAGE, METHODS = "study.html", "ward.html", "methods-draft.txt"
TABLES = (*dictionary.STUDY, "conditions", "dictionary")
SOMETIMES = ("ratings", "review_log")  # written only for a study that has some


def write_study(
    out: Path, title: str, results: list[tuple[Entry, Outcome]]
) -> dict[str, list[Record]]:
    """Returns the tables, by the names of their files."""
    tables: dict[str, list[Record]] = {name: [] for name in dictionary.STUDY}
    trays, meals = [], []  # without the user's own columns, which may be called anything
    for entry, outcome in results:
        keys = {name: getattr(entry, name) for name in dictionary.KEYS}
        own = meal_row(entry, outcome, out) | keys
        meals.append(outcome.figures | own | {"intake": outcome.intake, "excluded": entry.excluded})
        if entry.pair or outcome.figures.get("pictures") == 2:
            needs = {"need_kcal": None, "need_protein_g": None} | entry.needs
            trays.append(meals[-1] | needs | {"day": entry.day})
        tables["meals"].append(outcome.figures | entry.others | own)
        parts = {name: outcome.figures.get(name, []) for name in SOMETIMES}
        for name, rows in {"foods": outcome.foods, "bites": outcome.bites, **parts}.items():
            tables[name] += [row | keys for row in rows]
    tables["conditions"] = compare_conditions(list(filter(is_included, meals)))
    others = dict.fromkeys(results[0][0].others, ("", "From the manifest"))
    columns = dictionary.STUDY | {"meals": dictionary.KEYS | others | dictionary.MEALS}
    columns["conditions"] = CONDITIONS
    if trays:
        tables |= ward.ward_tables(trays)
        filmed = columns["foods"] if len(trays) < len(meals) else dictionary.KEYS
        columns |= ward.TABLES | {"foods": filmed | waste.FOODS}
        replace_file(out / WARD_PAGE, ward_page(title, tables))
    tables["dictionary"] = [
        {"table": table, "column": name, "unit": unit, "meaning": meaning}
        for table in tables
        for name, (unit, meaning) in columns[table].items()
    ]
    names = columns | {"dictionary": tables["dictionary"][0]}
    for name, rows in tables.items():
        if rows or name not in SOMETIMES or _is_ours(out / f"{name}.csv"):
            write_table(out / f"{name}.csv", names[name], rows)
    if filmed_meals := [
        m for m, (e, _) in zip(meals, results, strict=True) if not (e.pair or "pictures" in m)
    ]:
        methods = methods_paragraph(filmed_meals)
        replace_file(out / METHODS, f"{methods}\n".encode())
        replace_file(out / PAGE, study_page(title, filmed_meals, methods))
    return {
        name: [{n: r.get(n) for n in names[name]} for r in rows] for name, rows in tables.items()
    }


def meal_row(entry: Entry, outcome: Outcome, out: Path) -> Record:
    review = [outcome.error] if outcome.error else to_review(outcome.figures)
    return {
        "status": "failed" if outcome.error else "review" if review else "ok",
        "review": " ".join(review),
        "recording": entry.recording,
        "session_folder": relative(outcome.session, out) if outcome.session else "",
        "dish_ids": " ".join(map(str, entry.dish_ids)),
        "scale_g": entry.scale_g,
        "weights": relative(entry.weights, out) if entry.weights else "",
        "report_file": report_file(entry),
        "why_empty": why_empty(outcome.figures.get("empty", {})),
    }


def _is_ours(path: Path) -> bool:
    return path.is_file() and b"meal_id,participant" in path.read_bytes()[:30]
