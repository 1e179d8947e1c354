"""The page on agreement with a coder and a scale."""

from ...analysis.agreement import match
from ...analysis.tables import Record
from ...analysis.validation import PAIRING_S, Case, Validation
from .meal_plots import colour
from .page import GREY, INK, WARNING, Figure, figure, legend_entry, literal, render, titled, wrapped

BLUE = "#0072b2"
MOST_TIMELINES = 12
TITLES = {
    "bite": "Weight of a bite",
    "food": "Weight of a food eaten",
    "meal": "Weight of a meal eaten",
    "count": "Bites in a meal",
    "energy": "Energy of a meal",
    "rate": "Eating rate",
    "duration": "Duration",
    "chews": "Chews in a meal",
}


def validation_page(title: str, cases: list[Case], found: Validation) -> bytes:
    coded = {case.is_coded for case in cases}
    who = "Measured" if len(coded) > 1 else "First coder" if coded.pop() else "Camera"
    conditions = list(dict.fromkeys(case.condition for case in cases))
    plots = {}
    for level in [each for each in found.agreement if each["n"] > 1]:
        pairs = [each for each in found.pairs if each["level"] == level["level"]]
        plots[f"{level['level']}-bland-altman"] = _bland_altman(pairs, level, who, conditions)
        plots[f"{level['level']}-identity"] = _identity(pairs, level["unit"], who, conditions)
    timed = [case for case in cases if case.reference_s][:MOST_TIMELINES]
    plots |= {f"timeline-{number}": _timeline(case, who) for number, case in enumerate(timed, 1)}
    return render(
        "validation.html",
        title=title,
        found=found,
        cases=cases,
        who=who,
        timed=timed,
        plots=plots,
        titles=TITLES,
        pairing_s=PAIRING_S,
    )


def _dots(
    pairs: list[Record], x: list[float], y: list[float], conditions: list[str]
) -> list[Figure]:
    """A trace for each condition."""
    traces = []
    for number, condition in enumerate(conditions):
        if own := [at for at, each in enumerate(pairs) if each["condition"] == condition]:
            marker = {
                "color": colour(number + 1) if len(conditions) > 1 else BLUE,
                "symbol": number % 20,
            }
            trace = {"x": [x[at] for at in own], "y": [y[at] for at in own], "mode": "markers"}
            trace["hovertext"] = [literal(f"{pairs[at]['meal']} {pairs[at]['item']}") for at in own]
            traces.append(
                trace
                | {
                    "name": wrapped(condition or "A pair"),
                    "marker": marker | {"size": 7, "opacity": 0.8},
                }
            )
    return traces


def _bland_altman(pairs: list[Record], level: Record, who: str, conditions: list[str]) -> Figure:
    means = [(each["measured"] + each["reference"]) / 2 for each in pairs]
    errors = [each["measured"] - each["reference"] for each in pairs]
    lines = {"upper_limit": "+1.96 SD", "bias": "Bias", "lower_limit": "−1.96 SD"}
    shapes = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level[name], "y1": level[name]}
        | {"line": {"color": INK, "width": 1, "dash": "solid" if name == "bias" else "dash"}}
        | {"label": {"text": f"{text}: {level[name]:.1f}", "textposition": "end"}}
        for name, text in lines.items()
    ]
    low, high = min(*errors, level["lower_limit"]), max(*errors, level["upper_limit"])
    margin = 0.15 * (high - low) or 1
    x = titled(f"Mean of the two ({level['unit']})")
    y = titled(f"{who} − reference ({level['unit']})", range=[low - margin, high + margin])
    return figure(_dots(pairs, means, errors, conditions), x, y, 300, shapes=shapes)


def _identity(pairs: list[Record], unit: str, who: str, conditions: list[str]) -> Figure:
    x, y = [each["reference"] for each in pairs], [each["measured"] for each in pairs]
    ends = [min(x + y), max(x + y)]
    line = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "width": 1}}
    line["name"] = "Equal"
    axes = titled(f"Reference ({unit})"), titled(f"{who} ({unit})")
    return figure([line, *_dots(pairs, x, y, conditions)], *axes, 300)


def _timeline(case: Case, who: str) -> Figure:
    times_s, spans_s = case.times_s, case.reference_s or []
    pairs = match(times_s, spans_s, PAIRING_S)

    def lane(y: int, x: list[float], matched: set[int]) -> Figure:
        colours = [BLUE if index in matched else WARNING for index in range(len(x))]
        symbols = ["circle" if index in matched else "x" for index in range(len(x))]
        marker = {"color": colours, "symbol": symbols, "size": 8}
        return {"x": x, "y": [y] * len(x), "mode": "markers", "marker": marker, "hoverinfo": "x"}

    def strokes(ends: list[tuple[float, float]], y: tuple[int, int], width: int) -> Figure:
        points = {"x": [x for pair in ends for x in (*pair, None)], "y": [*y, None] * len(ends)}
        line = {"color": "#c3cad2", "width": width}
        return points | {"mode": "lines", "line": line, "hoverinfo": "skip"}

    traces = [
        strokes(spans_s, (0, 0), 8),
        strokes([(times_s[a], spans_s[b][0]) for a, b in pairs], (1, 0), 1),
        lane(1, times_s, {a for a, _ in pairs}),
        lane(0, [start for start, _ in spans_s], {b for _, b in pairs}),
    ]
    traces = [each | {"showlegend": False} for each in traces]
    traces.append(legend_entry("Matched", marker={"color": BLUE}))
    traces.append(legend_entry("No partner", marker={"color": WARNING, "symbol": "x"}))
    y = titled("Bites", tickvals=[0, 1], ticktext=["Reference ", f"{who} "], range=[-0.5, 1.5])
    return figure(traces, titled("Time (s)"), y | {"fixedrange": True}, 170)
