"""The contact sheet: one page, with no need of a network, on which a person judges photos."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

if TYPE_CHECKING:
    from .lesson import Outcome

DOUBTFUL = (0.1, 0.85)  # scores
MOST_SHOWN = 4000  # some 30 MB; the surest photos are left out first


def write_sheet(path: Path, summary: list[dict], outcomes: dict[str, list["Outcome"]]) -> None:
    tags = [row for row in summary if row["learned"] or row["photos"] > 1]
    share = MOST_SHOWN // max(len(tags), 1)
    sections = []
    for row in tags:
        groups = {"Doubtful": [], "Kept": [], "Dropped": [], "Judged before": []}
        for rank, each in enumerate(sorted(outcomes[row["tag"]], key=lambda e: abs(e.score - 0.5))):
            if each.tagged.verdict is not None:  # always there, so that it is saved again
                groups["Judged before"].append(each)
            elif each.thumbnail and rank < share:
                sure = "Kept" if each.kept else "Dropped"
                groups["Doubtful" if DOUBTFUL[0] < each.score < DOUBTFUL[1] else sure].append(each)
        sections.append((row, groups))
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = pages.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    path.write_text(template.render(sections=sections), encoding="utf-8")
