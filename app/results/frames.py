"""Tables as data frames."""

from collections.abc import Iterable

import pandas as pd

from ...analysis import dictionary, waste
from ...analysis.summary import TABLES, to_review
from ...analysis.tables import Record
from ..session import Session
from .analysis import analyse

MEAL = [*dictionary.MEASURES, *dictionary.DRINKS, *dictionary.QUALITY, "corrected", "review"]


def frame(rows: list[Record], columns: Iterable[str] | None = None) -> pd.DataFrame:
    """A measure that is empty throughout is still a column of numbers."""
    table = pd.DataFrame(rows, columns=pd.Index(list(columns)) if columns else None)
    return table.astype({name: float for name in table if table[name].isna().to_numpy().all()})


def session_frames(session: Session) -> dict[str, pd.DataFrame]:
    summary = analyse(session).summary
    meal = summary.figures | {"review": " ".join(to_review(summary.figures))}
    if summary.is_tray:
        totals = frame([meal], [*waste.TOTALS, "corrected", "review"])
        return {"meal": totals, "foods": frame(summary.tables["foods"], waste.FOODS)}
    tables = {name: frame(summary.tables[name], columns) for name, columns in TABLES.items()}
    return {"meal": frame([meal], MEAL), **tables}
