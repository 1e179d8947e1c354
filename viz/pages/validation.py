"""The page on agreement with a coder and a scale."""

from ...analysis.agreement import match
from ...analysis.tables import Record
from ...analysis.validation import PAIRING_S, Case, Validation
from .page import GREY, INK, WARNING, Figure, figure, literal, render, titled

BLUE = "#0072b2"
MOST_TIMELINES = 12
TITLES = {
    "bite": "Weight of a bite",
    "food": "Weight of a food eaten",
    "meal": "Weight of a meal eaten",
    "count": "Bites in a meal",
}


def validation_page(title: str, cases: list[Case], found: Validation) -> bytes:
    plots = {}
    for level in [each for each in found.agreement if each["n"] > 1]:
        pairs = [each for each in found.pairs if each["level"] == level["level"]]
        plots[f"{level['level']}-bland-altman"] = _bland_altman(pairs, level)
        plots[f"{level['level']}-identity"] = _identity(pairs, level["unit"])
    timed = [case for case in cases if case.reference_s][:MOST_TIMELINES]
    plots |= {f"timeline-{number}": _timeline(case) for number, case in enumerate(timed, 1)}
    return render(
        "validation.html",
        title=title,
        found=found,
        cases=cases,
        timed=timed,
        plots=plots,
        titles=TITLES,
        pairing_s=PAIRING_S,
    )


def _dots(pairs: list[Record], x: list[float], y: list[float]) -> Figure:
    words = [literal(f"{each['meal']} {each['item']}") for each in pairs]
    marker = {"color": BLUE, "size": 7, "opacity": 0.7}
    return {"x": x, "y": y, "mode": "markers", "marker": marker, "hovertext": words}


def _bland_altman(pairs: list[Record], level: Record) -> Figure:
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
    y = titled(f"Camera − reference ({level['unit']})", range=[low - margin, high + margin])
    return figure([_dots(pairs, means, errors)], x, y, 300, shapes=shapes)


def _identity(pairs: list[Record], unit: str) -> Figure:
    x, y = [each["reference"] for each in pairs], [each["measured"] for each in pairs]
    ends = [min(x + y), max(x + y)]
    line = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "width": 1}}
    axes = titled(f"Reference ({unit})"), titled(f"Camera ({unit})")
    return figure([line, _dots(pairs, x, y)], *axes, 300)


def _timeline(case: Case) -> Figure:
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
    y = {"tickvals": [0, 1], "ticktext": ["Reference ", "Camera "], "range": [-0.5, 1.5]}
    return figure(traces, titled("Time (s)"), y | {"fixedrange": True}, 160)
