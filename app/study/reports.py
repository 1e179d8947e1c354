"""A report for each row of a study."""

import hashlib
import re
from pathlib import Path

from ...files.atomic import replace_file
from ...viz.pages.page import plotly_script
from ...viz.pages.report import failure_page, meal_report
from ..results.derived import applied_to, title_of
from .manifest import Entry
from .plan import Plan, relative
from .rows import Result

REPORTS, SCRIPT = "meal-reports", "plotly.min.js"  # they share the script, which takes 5 MB


def report_file(entry: Entry) -> str:
    """From the study's folder."""
    name = re.sub(r"[^A-Za-z0-9-]+", "-", entry.meal_id)[:60]
    if name != entry.meal_id:
        name += "-" + hashlib.sha256(entry.meal_id.encode()).hexdigest()[:8]
    return f"{REPORTS}/{name}.html"


def write_report(result: Result, plan: Plan) -> None:
    summary, analysis = result.summary, result.analysis
    session = analysis and analysis.session
    applied = analysis and applied_to(analysis, relative(analysis.session.folder, plan.out))
    page = meal_report(summary, title_of(summary.figures), session, applied, SCRIPT)
    _write(plan.out / report_file(result.entry), page)


def write_failure(entry: Entry, cause: str, plan: Plan) -> None:
    _write(plan.out / report_file(entry), failure_page(title_of(vars(entry)), cause))


def tidy_reports(entries: list[Entry], plan: Plan) -> None:
    """A report of a row that is gone, or was relabelled, would pass for a current one."""
    _write(plan.out / REPORTS / SCRIPT, plotly_script().read_bytes())
    current = {plan.out / report_file(each) for each in entries}
    for path in set((plan.out / REPORTS).glob("*.html")) - current:
        path.unlink()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content)
