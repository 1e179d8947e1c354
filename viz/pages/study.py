"""A study's page: its conditions side by side, and the meals to review."""

from urllib.parse import quote

from ...analysis.comparison import (
    COMPARED,
    Scores,
    compare_conditions,
    is_included,
    mean,
    mean_curves,
    scores,
)
from ...analysis.dictionary import MEASURES, SYMBOL
from ...analysis.tables import Record
from ..palette import food_colour
from .meal_plots import DASHES, MINUTES_FROM_S, colour
from .page import GREY, INK, Figure, figure, legend_entry, literal, render, titled, wrapped

# Each in the meals' best unit.
PLOTTED = ["{}_per_min", "bite_mean_{}", "kcal_per_min", "eaten_{}", "bites_per_min", "duration_s"]
PLOTTED += ["chews_per_g", "oral_exposure_s_per_g"]


def study_page(title: str, meals: list[Record], methods: str) -> bytes:
    included = list(filter(is_included, meals))
    known = {u: [each for each in included if u in each["intake"]] for u in ("g", "ml")}
    unit = max(known, key=lambda each: len(known[each]))
    conditions = list(dict.fromkeys(meal["condition"] for meal in included))
    plots = {"cumulative": _cumulative(known[unit], unit, conditions)} if known[unit] else {}
    for name in [each.format(unit) for each in PLOTTED]:
        if any((found := scores(included, name)).values()):
            plots[name] = _plot(name, found)
    table: dict[str, dict[tuple[str, bool], Record]] = {}
    for row in compare_conditions(included):
        table.setdefault(row["measure"], {})[row["condition"], row["kind"] != "mean"] = row
    return render(
        "study.html",
        title=title,
        meals=meals,
        measured=len(included),
        drawn=len(known[unit]),
        participants=len({meal["participant"] for meal in included}),
        conditions=conditions,
        table=table,
        plots=plots,
        labels=COMPARED,
        dictionary=MEASURES,
        methods=methods,
        quote=quote,
    )


def _cumulative(meals: list[Record], unit: str, conditions: list[str]) -> Figure:
    times_s, curves = mean_curves(meals, unit)
    tick_s = 60 if times_s[-1] > MINUTES_FROM_S else 1
    along, bands, lines = {"x": [each / tick_s for each in times_s], "mode": "lines"}, [], []
    for condition, means in curves.items():
        number = conditions.index(condition)
        rgb, name = food_colour(number + 1), f"{condition or 'No condition'} (n = {means[0].n})"
        line = {"color": f"rgb{rgb}", "width": 2.5, "dash": DASHES[number % len(DASHES)]}
        lines.append(
            along | {"y": [each.value for each in means], "name": wrapped(name), "line": line}
        )
        if means[0].low is not None:
            edge = along | {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
            fill = {"fill": "tonexty", "fillcolor": f"rgba{(*rgb, 0.2)}"}
            bands.append(edge | {"y": [max(each.low or 0.0, 0.0) for each in means]})
            bands.append(edge | fill | {"y": [each.high for each in means]})
    band = {"symbol": "square", "size": 12, "color": "#d3d9df"}
    lines += [legend_entry("95% interval of the mean", marker=band)] * bool(bands)
    x = titled(f"Time from the first bite ({'min' if tick_s == 60 else 's'})")
    return figure(bands + lines, x, titled(f"Eaten ({SYMBOL[unit]})", rangemode="tozero"), 360)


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
    traces = [each | {"showlegend": False} for each in traces]
    traces.append(legend_entry("Participant", marker={"color": GREY, "size": 8}))
    traces.append(legend_entry("Mean, 95% interval", marker={"color": INK, "symbol": "square"}))
    x_axis = titled("Condition", tickvals=list(range(len(found))), range=[-0.5, len(found) - 0.4])
    x_axis["ticktext"] = [wrapped(condition or "No condition") for condition in found]
    unit = MEASURES[name][0]
    return figure(traces, x_axis, titled(COMPARED[name] + f" ({unit})" * bool(unit)), 280)
