"""The files that are derived from a session's log. Writing them again replaces them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...analysis import waste
from ...analysis.corrections import latest_s
from ...analysis.summary import TABLES, Summary
from ...analysis.tables import Record
from ...files.atomic import replace_file
from ...files.writing import write_table
from ...intake.update import DishState
from ..output import write_json
from ..session import Session, changing
from .analysis import Analysis, analyse, log_digest

if TYPE_CHECKING:
    from ...viz.pages.report import Applied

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


def write_table_results(folder: Path, summary: Summary) -> Record:
    from ...viz.pages.report import meal_report

    _write_tables(folder, summary)
    replace_file(folder / REPORT, meal_report(summary, Path(summary.figures["source"]).stem))
    return summary.figures


def title_of(figures: Record) -> str:
    return " · ".join(filter(None, map(figures.get, ("participant", "meal", "condition"))))


def applied_to(analysis: Analysis, folder: str) -> "Applied":
    """`folder` is the session's, as the page should name it."""
    from ...viz.pages.report import Applied

    corrected, measured = analysis.corrected, analysis.session.ledger
    return Applied(
        folder=shlex.quote(folder),
        log=log_digest(analysis.session.folder),
        edits=msgspec.to_builtins(analysis.additions.corrections.edits),
        ids={each.id for each in corrected.ledger.eaten},
        flagged={each.id for each in measured.eaten if each.doubt},
        origins=corrected.origins,
        next_id=corrected.next_id,
        latest_s=latest_s(corrected.ledger),
    )


def _write_tables(folder: Path, summary: Summary) -> None:
    for name, columns in ({"foods": waste.FOODS} if summary.is_tray else TABLES).items():
        path = folder / f"{name}.csv"
        if summary.tables[name] or name not in ("dishes", "diners") or path.exists():
            write_table(path, columns, summary.tables[name])
    write_json(folder / SUMMARY, summary.figures)


def _session_report(analysis: Analysis) -> bytes:
    from ...viz.pages.report import meal_report

    session, name = analysis.session, analysis.session.folder.resolve().name
    title = title_of(analysis.facts) or name
    return meal_report(analysis.summary, title, session, applied_to(analysis, name))
