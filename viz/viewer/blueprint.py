"""How the viewer's window is laid out."""

import rerun.blueprint as rrb
from rerun.blueprint.encodings import TextLogColumn, TimelineColumn

TIMELINE = "meal"
BACKGROUND = (16, 18, 22)


def blueprint(title: str) -> rrb.Blueprint:
    camera = rrb.Spatial2DView(origin="picture", name=title, background=BACKGROUND)
    foods = _scene(
        "Seen, completed (blue) and, above, each closed shape",
        ["scene/dishes/**", "scene/lifted/**"],
        eye_m=(0.04, -0.25, 0.18),
        look_at_height_m=0.04,
    )
    path = _scene(
        "Camera path, keyframes and loops",
        ["scene/**", "- scene/lifted/**"],
        eye_m=(0.62, -0.38, 0.42),
        look_at_height_m=0.2,
    )
    ledger = rrb.TextDocumentView(origin="ledger", name="Ledger, mL")
    events = rrb.TextLogView(
        origin="events",
        name="Events",
        columns=rrb.TextLogColumns(
            text_log_columns=[TextLogColumn("Body")],
            timeline_columns=[TimelineColumn(TIMELINE, visible=False)],
        ),
    )
    tracking = rrb.StateTimelineView(origin="tracking", name="Tracking")
    upper = rrb.Horizontal(camera, foods, rrb.Vertical(ledger, events), column_shares=[7, 7, 6])
    lower = rrb.Horizontal(
        rrb.Vertical(path, tracking, row_shares=[5, 2]),
        _plot("left", "Left on the dish, mL"),
        _plot("eaten", "Cumulative intake, mL", rrb.Corner2D.LeftTop),
        rrb.Vertical(
            _plot("bites", "Bites, mL", None),
            _plot("speed", "Eating speed", rrb.Corner2D.LeftTop),
        ),
    )
    return rrb.Blueprint(
        rrb.Vertical(upper, lower, row_shares=[6, 5]),
        rrb.BlueprintPanel(state="collapsed"),
        rrb.SelectionPanel(state="collapsed"),
        rrb.TimePanel(state="collapsed", timeline=TIMELINE),
    )


def _scene(
    name: str, contents: list[str], eye_m: tuple[float, float, float], look_at_height_m: float
) -> rrb.Spatial3DView:
    return rrb.Spatial3DView(
        origin="/",
        name=name,
        contents=contents,
        background=BACKGROUND,
        line_grid=False,
        eye_controls=rrb.EyeControls3D(
            position=eye_m, look_target=(0, 0, look_at_height_m), eye_up=(0, 0, 1)
        ),
    )


def _plot(
    origin: str, name: str, legend: rrb.Corner2D | None = rrb.Corner2D.LeftBottom
) -> rrb.TimeSeriesView:
    return rrb.TimeSeriesView(
        origin=origin,
        name=name,
        plot_legend=rrb.PlotLegend(legend, visible=legend is not None),
        axis_x=rrb.TimeAxis(link="LinkToGlobal"),
    )
