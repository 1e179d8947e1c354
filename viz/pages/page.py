"""Pages that are one offline file each.

Figures are Plotly's plain JSON, which the browser draws: a page takes Python a few milliseconds.
"""

import base64
import html
import importlib.util
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

Figure = dict[str, Any]
INK, GREY, FAINT, WARNING = "#1d2733", "#66717e", "#e4e8ec", "#b3500f"
LABEL_LETTERS = 22  # in a line of a legend or an axis


def render(template: str, script: str = "", **context: object) -> bytes:
    """Plotly is part of the page, unless `script` says where the page finds it."""
    plotly = "" if script else _plotly()
    page = environment().get_template(template).render(plotly=plotly, script=script, **context)
    return page.encode(errors="replace")  # a file's name need not be valid Unicode


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": _figure}
    return templates


def figure(traces: list[Figure], x: Figure, y: Figure, height: int = 280, **more: Any) -> Figure:
    """A figure in the pages' one style."""
    axis = {"gridcolor": FAINT, "linecolor": GREY, "zeroline": False, "automargin": True}
    layout = {
        "height": height + _legend_px(traces),
        "margin": {"l": 55, "r": 15, "t": 25, "b": 45},
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
            "maxheight": 0.8,
        },
        "showlegend": any("name" in each for each in traces),
        "hovermode": "closest",
        "xaxis": axis | {"showgrid": False, "showline": True, "ticks": "outside"} | x,
        "yaxis": axis | y,
    }
    return {"data": traces, "layout": layout | more}


def _legend_px(traces: list[Figure]) -> int:
    """Room for a legend of many or long names, which would otherwise squeeze the plot."""
    names = [each["name"] for each in traces if "name" in each and each.get("showlegend", True)]
    lines = max((1 + name.count("<br>") for name in names), default=1)
    columns = 2 if max(map(len, names), default=0) > LABEL_LETTERS / 2 else 4
    return (-(-len(names) // columns) - 1) * (10 + 10 * lines) if names else 0


def titled(text: str, **more: object) -> Figure:
    return {"title": {"text": text, "standoff": 8, "font": {"size": 12}}, **more}


def literal(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return html.escape(text, quote=False)


def wrapped(text: str) -> str:
    """A long name, whole."""
    return "<br>".join(map(literal, textwrap.wrap(text, LABEL_LETTERS)))


def legend_entry(name: str, **style: object) -> Figure:
    """A trace that draws nothing, and explains a mark of another."""
    return {"x": [None], "y": [None], "mode": "markers", "name": wrapped(name), **style}


def embedded(path: Path) -> str:
    """A picture as the `src` of a page that is one file; empty if there is none."""
    if not path.is_file():
        return ""
    kind = "svg+xml" if path.suffix == ".svg" else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def plotly_script() -> Path:
    spec = importlib.util.find_spec("plotly")  # found, not imported: only its script is needed
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


@cache
def _plotly() -> Markup:
    return Markup(plotly_script().read_text(encoding="utf-8"))


def _figure(value: float | None, digits: int = 3) -> str:
    """A number to about this many significant digits, and never in powers of ten."""
    if value is None:
        return "–"
    if isinstance(value, int) or value == 0:
        return f"{value:.0f}"
    whole = len(str(int(abs(value)))) if abs(value) >= 0.1 else 0
    return f"{value:z.{max(digits - whole, 0)}f}".replace("-", "−")
