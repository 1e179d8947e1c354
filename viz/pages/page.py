"""Pages that are one offline file each.

Figures are Plotly's plain JSON, which the browser draws: a page takes Python a few milliseconds.
"""

import base64
import html
import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

Figure = dict[str, Any]
INK, GREY, FAINT, WARNING = "#1d2733", "#66717e", "#e4e8ec", "#b3500f"


def render(template: str, **context: object) -> bytes:
    page = environment().get_template(template).render(plotly=_plotly(), **context)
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
    templates.filters |= {"figure": _figure, "picture": _picture}
    return templates


def figure(traces: list[Figure], x: Figure, y: Figure, height: int = 280, **more: Any) -> Figure:
    """A figure in the pages' one style."""
    axis = {"gridcolor": FAINT, "linecolor": GREY, "zeroline": False, "automargin": True}
    layout = {
        "height": height,
        "margin": {"l": 55, "r": 15, "t": 25, "b": 45},
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": False,
        "hovermode": "closest",
        "xaxis": axis | {"showgrid": False, "showline": True, "ticks": "outside"} | x,
        "yaxis": axis | y,
    }
    return {"data": traces, "layout": layout | more}


def titled(text: str, **more: object) -> Figure:
    return {"title": {"text": text, "standoff": 8, "font": {"size": 12}}, **more}


def literal(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return html.escape(text, quote=False)


@cache
def _plotly() -> Markup:
    spec = importlib.util.find_spec("plotly")  # found, not imported: only its script is needed
    assert spec and spec.origin
    script = Path(spec.origin).with_name("package_data") / "plotly.min.js"
    return Markup(script.read_text(encoding="utf-8"))


def _figure(value: float | None, digits: int = 3) -> str:
    """A number to about this many significant digits, and never in powers of ten."""
    if value is None:
        return "–"
    if isinstance(value, int) or value == 0:
        return f"{value:.0f}"
    whole = len(str(int(abs(value)))) if abs(value) >= 0.1 else 0
    return f"{value:z.{max(digits - whole, 0)}f}".replace("-", "−")


def _picture(path: Path) -> str:
    if not path.is_file():
        return ""
    return "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()
