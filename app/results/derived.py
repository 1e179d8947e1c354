"""The files that are derived from a session's log. Writing them again replaces them."""

import shlex
from pathlib import Path

import msgspec

from ...analysis.bite_table import read_bite_table
from ...analysis.coding import Choice
from ...analysis.corrections import Add, latest_s
from ...analysis.grams import with_grams
from ...analysis.measures import Timing
from ...analysis.summary import TABLES, Summary, summarise
from ...analysis.tables import Record
from ...analysis.weights import read_weights
from ...files.atomic import replace_file
from ...files.spreadsheet import write_table
from ...foods.menu import read_menu
from ...intake.update import DishState
from ..output import write_json
from ..session import Session, changing
from .analysis import Analysis, analyse, log_digest

SUMMARY, REPORT = "summary.json", "report.html"


def warm_up() -> None:
    """Load what `write_results` needs, so that a thread can do it while frames are analysed."""
    import scipy.optimize  # noqa: F401

    from ...viz.pages.page import environment

    environment().get_template("meal.html")


def write_results(folder: Path | str, report: bool = True) -> Record:
    """Write the tables, the summary and the report, and return the summary."""
    with changing(Path(folder)) as session:
        return write_analysis(analyse(session), report)


def write_analysis(analysis: Analysis, report: bool = True) -> Record:
    folder = analysis.session.folder
    _write_tables(folder, analysis.summary)
    if report:
        replace_file(folder / REPORT, _session_report(analysis))
    return analysis.summary.figures


def write_served_pictures(session: Session, served: dict[int, DishState]) -> None:
    """Show which food each id is. `served` holds its dish as it was when it was first measured."""
    from PIL import Image

    from ...viz.overlay import point_out

    for food_id, dish in served.items():
        path = session.served_picture(food_id)
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(point_out(dish.snapshot, food_id)).save(path, quality=85)


def summarise_table(
    table: Path,
    timing: Timing,
    weights: Path | None = None,
    menu: Path | None = None,
    choice: Choice | None = None,
) -> Summary:
    meal = read_bite_table(table, choice)
    meal = with_grams(
        meal, read_weights(weights, meal) if weights else [], read_menu(menu) if menu else None
    )
    return summarise(meal, table_facts(table), timing, {})


def table_facts(table: Path) -> Record:
    return {"source": table.name, "time_means": "as in the table", "corrected": False}


def write_table_results(folder: Path, summary: Summary) -> Record:
    from ...viz.pages.report import meal_report

    _write_tables(folder, summary)
    replace_file(folder / REPORT, meal_report(summary, Path(summary.figures["source"]).stem))
    return summary.figures


def _write_tables(folder: Path, summary: Summary) -> None:
    for name, columns in TABLES.items():
        path = folder / f"{name}.csv"
        if summary.tables[name] or name not in ("dishes", "diners") or path.exists():
            write_table(path, columns, summary.tables[name])
    write_json(folder / SUMMARY, summary.figures)


def _session_report(analysis: Analysis) -> bytes:
    from ...viz.pages.report import Applied, meal_report

    session, edits = analysis.session, analysis.additions.corrections.edits
    about, name = session.info.about, session.folder.resolve().name
    added = [edit.bite_id for edit in edits if isinstance(edit, Add)]  # even if deleted since
    applied = Applied(
        folder=shlex.quote(name),
        log=log_digest(session.folder),
        edits=msgspec.to_builtins(edits),
        sentences=analysis.sentences,
        ids={each.id for each in analysis.ledger.eaten},
        next_id=max([0, *analysis.ledger.transfers, *added]) + 1,
        latest_s=latest_s(analysis.ledger),
    )
    title = " · ".join(filter(None, [about.participant, about.meal, about.condition]))
    return meal_report(analysis.summary, title or name, session, applied)
