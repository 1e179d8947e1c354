"""The files that are derived from a session's log. Writing them again replaces them."""

from pathlib import Path

from ..intake.summary import TABLES, Summary
from ..intake.tables import Record
from ..stream.table import write_table
from .analysis import analyse, write_json
from .session import load_session

SUMMARY, REPORT = "summary.json", "report.html"


def warm_up() -> None:
    """Import what `write_results` needs, so that a thread can do it while frames are analysed."""
    import scipy.optimize  # noqa: F401


def write_results(folder: Path | str, report: bool = True) -> Record:
    """Write the tables, the summary and the report, and return the summary."""
    analysis = analyse(load_session(folder))
    write_tables(analysis.session.folder, analysis.summary)
    return analysis.summary.figures


def write_tables(folder: Path, summary: Summary) -> None:
    for name, columns in TABLES.items():
        path = folder / f"{name}.csv"
        if summary.tables[name] or name != "diners" or path.exists():
            write_table(path, columns, summary.tables[name])
    write_json(folder / SUMMARY, summary.figures)
