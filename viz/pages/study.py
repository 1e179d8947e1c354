"""A study's page: its conditions side by side, and the meals to review."""

from pathlib import Path
from urllib.parse import quote

from ...analysis.comparison import Scores, difference, mean, scores
from ...analysis.dictionary import MEASURES
from ...analysis.tables import Record
from .meal_plots import colour
from .page import INK, Figure, figure, literal, render, titled

MOST_PLOTS = 8
COMPARED = {
    "eaten_g": "Weight eaten",
    "eaten_ml": "Volume eaten",
    "eaten_kcal": "Energy eaten",
    "bites": "Bites",
    "duration_s": "Duration",
    "g_per_min": "Eating rate by weight",
    "ml_per_min": "Eating rate by volume",
    "bites_per_min": "Bite rate",
    "bite_mean_g": "Bite weight",
    "bite_mean_ml": "Bite volume",
    "kcal_per_min": "Energy intake rate",
    "latency_s": "Latency",
    "active_s": "Active time",
    "interval_median_s": "Median interval",
    "switches_per_bite": "Switches a bite",
    "quadratic_c_g_per_min2": "Quadratic c by weight",
    "quadratic_c_ml_per_min2": "Quadratic c by volume",
}


def study_page(title: str, meals: list[Record]) -> bytes:
    # A meal in which no food was seen has no bites, but that is not a count of none.
    measured = [meal for meal in meals if meal.get("bites") or meal.get("eaten_ml") is not None]
    compared = {name: scores(measured, name) for name in COMPARED}
    compared = {name: found for name, found in compared.items() if any(found.values())}
    rows = []
    for name, found in compared.items():
        first, *others = found.values()
        means = [mean(list(each.values())) for each in found.values()]
        rows.append((name, means, [difference(each, first) for each in others]))
    return render(
        "study.html",
        title=title,
        meals=meals,
        measured=len(measured),
        participants=len({meal["participant"] for meal in meals}),
        conditions=list(dict.fromkeys(meal["condition"] for meal in measured)),
        rows=rows,
        plots={name: _plot(name, compared[name]) for name in list(compared)[:MOST_PLOTS]},
        labels=COMPARED,
        dictionary=MEASURES,
        link=_link,
    )


def _link(session: str) -> str:
    report = Path(session, "report.html")
    return report.as_uri() if report.is_absolute() else "./" + quote(report.as_posix())


def _plot(name: str, found: dict[str, Scores]) -> Figure:
    """A dot for each participant, joined across conditions, beside each mean and its interval."""
    people = list(dict.fromkeys(person for own in found.values() for person in own))
    spread = {person: 0.16 * (n * 0.618 % 1 - 0.5) for n, person in enumerate(people)}
    joins = []
    for person in people:
        places = [(x, own[person]) for x, own in enumerate(found.values()) if person in own]
        joins += [(x + spread[person], y) for x, y in places] + [(None, None)]
    line = {"mode": "lines", "line": {"color": "#d3d9df", "width": 1}, "hoverinfo": "skip"}
    traces = [line | {"x": [x for x, _ in joins], "y": [y for _, y in joins]}]
    for x, own in enumerate(found.values()):
        if centre := mean(list(own.values())):
            dots = {"x": [x + spread[person] for person in own], "y": list(own.values())}
            dots |= {"hovertext": list(map(literal, own)), "hoverinfo": "text+y", "mode": "markers"}
            reach = {"array": [centre.high and centre.high - centre.value], "color": INK}
            middle = {"x": [x + 0.22], "y": [centre.value], "error_y": reach, "hoverinfo": "y"}
            traces += [
                dots | {"marker": {"color": colour(x + 1), "size": 8, "opacity": 0.85}},
                middle
                | {"mode": "markers", "marker": {"color": INK, "symbol": "square", "size": 8}},
            ]
    x_axis = {"tickvals": list(range(len(found))), "range": [-0.5, len(found) - 0.4]}
    x_axis["ticktext"] = [literal(condition or "No condition") for condition in found]
    return figure(traces, x_axis, titled(MEASURES[name][0] or COMPARED[name]), 250)
